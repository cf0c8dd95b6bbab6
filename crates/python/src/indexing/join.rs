//! Copies and joins.

use ordinate::{Fault, PreparedCat, Tensor, TensorView};
use pyo3::prelude::*;

use super::{delivered, output};
use crate::{
    call::{Call, Object},
    error::Result,
    int::Int,
};

/// Returns `input` in row-major order with no gaps: itself if it is so already, and else a copy.
///
/// Args:
///     input: A PyTorch tensor or a NumPy array, with any strides.
///     out: An array of the same shape and dtype, with any strides, to copy into.
#[pyfunction]
#[pyo3(signature = (input, *, out = None))]
pub fn contiguous<'py>(input: &Object<'py>, out: Option<Object<'py>>) -> Result<Object<'py>> {
    let call = Call::new("contiguous", input)?;
    let tensor = call.first()?;
    if out.is_none() && tensor.is_contiguous() {
        return Ok(input.clone());
    }
    let (object, mut view) = output(&call, ("out", out), tensor.shape(), tensor.dtype())?;
    view.as_raw().expect_dtype("contiguous", "out", &[tensor.dtype()])?;
    view.as_raw().expect_shape("contiguous", "out", tensor.shape())?;
    call.run_in_context(|| view.copy_from(&tensor))?;
    delivered(&call, object)
}

/// Returns the arrays one after another along `dim`.
///
/// Args:
///     tensors: PyTorch tensors or NumPy arrays with any strides, one dtype and device, and the
///         same sizes outside `dim`. The result is the same kind of array as the first.
///     dim: The dim to join along.
///     out: An array to write, with the result's shape. It must not overlap any of `tensors`.
#[pyfunction]
#[pyo3(signature = (tensors, dim = Int(0), *, out = None), text_signature = "(tensors, dim=0, *, out=None)")]
pub fn cat<'py>(
    tensors: Vec<Object<'py>>,
    dim: Int,
    out: Option<Object<'py>>,
) -> Result<Object<'py>> {
    join("cat", &tensors, out, |tensors| Tensor::prepare_cat(tensors, dim.0))
}

/// Returns the arrays, which have one shape, one after another along a new `dim`.
///
/// The arguments are those of `cat`.
#[pyfunction]
#[pyo3(signature = (tensors, dim = Int(0), *, out = None), text_signature = "(tensors, dim=0, *, out=None)")]
pub fn stack<'py>(
    tensors: Vec<Object<'py>>,
    dim: Int,
    out: Option<Object<'py>>,
) -> Result<Object<'py>> {
    join("stack", &tensors, out, |tensors| Tensor::prepare_stack(tensors, dim.0))
}

fn join<'py>(
    op: &'static str,
    tensors: &[Object<'py>],
    out: Option<Object<'py>>,
    prepare: impl for<'a> FnOnce(&'a [TensorView<'a>]) -> ordinate::Result<PreparedCat<'a>>,
) -> Result<Object<'py>> {
    let call = Call::new(op, tensors.first().ok_or_else(|| Fault::NoTensors.of(op))?)?;
    let mut views = Vec::with_capacity(tensors.len());
    views.push(call.first()?);
    for tensor in &tensors[1..] {
        views.push(call.required("tensors", tensor)?);
    }
    call.finish_values(call.prepare(|| prepare(&views))?, out)
}

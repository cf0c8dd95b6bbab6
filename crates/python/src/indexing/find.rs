//! Operations that read elements and give indices or counts.

use ordinate::{BincountOptions, DType, SearchSortedOptions, Side, Tensor};
use pyo3::{exceptions::PyValueError, intern, prelude::*, types::PyTuple};

use super::{Form, delivered, number, output, tensor_or_scalar};
use crate::{
    call::{Call, NamedTuple, Object},
    error::Result,
    int::Int,
};

static NONZERO: NamedTuple = NamedTuple::new("Nonzero");

/// Returns, for each value of `input`, the place at which it would keep a row ascending.
///
/// The order is that of `sort`: -0 equals +0, and all NaNs are equal and above +inf.
///
/// Args:
///     sorted_sequence: One ascending row, or a row along the last dim for each row of `input`.
///     input: A number, or an array of the same dtype and device.
///     out_int32: Gives int32, and not int64.
///     right: Gives the place after equal elements, and not before them.
///     side: "left" or "right", which says the same.
///     out: An array of int64, int32 or uint32 to write, with the shape of `input`.
///     sorter: Indices that put the rows in order, as from `argsort`. The rows are then copied,
///         and the check of these indices waits for the GPU.
#[pyfunction]
#[pyo3(signature = (sorted_sequence, input, *, out_int32 = false, right = false, side = None, out = None, sorter = None))]
pub fn searchsorted<'py>(
    sorted_sequence: &Object<'py>,
    input: &Object<'py>,
    out_int32: bool,
    right: bool,
    side: Option<&str>,
    out: Option<Object<'py>>,
    sorter: Option<&Object<'py>>,
) -> Result<Object<'py>> {
    let first = if number(input)?.is_some() { sorted_sequence } else { input };
    let call = Call::new("searchsorted", first)?;
    let side = match (side, right) {
        (None | Some("left"), false) => Side::Left,
        (None, true) | (Some("right"), _) => Side::Right,
        (Some(side), _) => {
            return Err(call.argument("side").refuse::<PyValueError>(format_args!(
                "is {side:?}; use \"right\", or \"left\" without `right`"
            )));
        }
    };
    let dtype = if out_int32 { DType::I32 } else { DType::I64 };
    let options = SearchSortedOptions::side(side).index_dtype(dtype);
    let sequence = call.required("sorted_sequence", sorted_sequence)?;
    let sorted = call.input("sorter", sorter)?.map(|sorter| {
        sorter.as_raw().expect_shape("searchsorted", "sorter", sequence.shape())?;
        call.run_in_context(|| sequence.gather(-1, &sorter))
    });
    let sorted = sorted.transpose()?;
    let sequence = sorted.as_ref().map_or(sequence, Tensor::as_view);
    let values = tensor_or_scalar(&call, "input", input)?;
    call.finish_values(call.prepare(|| sequence.prepare_searchsorted(values, options))?, out)
}

/// Returns the coordinates of the elements that are not zero, as rows of int64 in row-major order.
///
/// -0 is zero, and a NaN is not. This waits for the GPU to learn how many there are.
///
/// Args:
///     input: A PyTorch tensor or a NumPy array, with any strides.
///     as_tuple: Returns a tuple with a row of coordinates for each dim, which can index `input`.
///     out: An array of int64, int32 or uint32 to write, with exactly the result's shape.
#[pyfunction]
#[pyo3(signature = (input, *, as_tuple = false, out = None))]
pub fn nonzero<'py>(
    input: &Object<'py>,
    as_tuple: bool,
    out: Option<Object<'py>>,
) -> Result<Object<'py>> {
    let call = Call::new("nonzero", input)?;
    let mut tensor = call.first()?;
    if as_tuple && tensor.rank() == 0 {
        tensor = tensor.unsqueeze(0)?;
    }
    let (prepared, rows) = call.run_in_context(|| {
        let prepared = tensor.prepare_nonzero()?;
        prepared.count().map(|rows| (prepared, rows))
    })?;
    let shape = [rows, tensor.rank()];
    let (indices, view) = output(&call, ("out", out), &shape, DType::I64)?;
    view.as_raw().expect_shape("nonzero", "out", &shape)?;
    call.run(|| prepared.run(view, None))?;
    let indices = delivered(&call, indices)?;
    if !as_tuple {
        return Ok(indices);
    }
    let columns = indices.getattr(intern!(call.py(), "T"))?.try_iter()?;
    Ok(PyTuple::new(call.py(), columns.collect::<PyResult<Vec<_>>>()?)?.into_any())
}

/// `nonzero` into exactly `size` rows, without the wait. Returns a named tuple (indices, count).
///
/// Rows that are left over hold -1. The count, an int64 scalar on the device, includes the elements
/// that had no room.
#[pyfunction]
#[pyo3(signature = (input, size, *, out = None))]
pub fn nonzero_ex<'py>(
    input: &Object<'py>,
    size: Int,
    out: Option<Object<'py>>,
) -> Result<Object<'py>> {
    let call = Call::new("nonzero_ex", input)?;
    let tensor = call.first()?;
    let shape = [call.count("size", size.0)?, tensor.rank()];
    let (indices, view) = output(&call, ("out", out), &shape, DType::I64)?;
    view.as_raw().expect_shape("nonzero_ex", "out", &shape)?;
    let (count, count_view) = output(&call, ("count", None), &[], DType::I64)?;
    call.run_in_context(|| tensor.prepare_nonzero()?.run(view, Some(count_view)))?;
    NONZERO.of(call.py(), (delivered(&call, indices)?, delivered(&call, count)?))
}

/// Returns how often each number from 0 up occurs in `input`, as int64.
///
/// The bins reach to the largest element, so this waits for the GPU. A negative element raises
/// IndexError.
///
/// Args:
///     input: Integers with one dim, as a PyTorch tensor or a NumPy array.
///     weights: A number to add for each element, in place of 1. The result is then float32 for
///         float32 weights and float64 for others, and has the same bits on every run.
///     minlength: The least number of bins.
#[pyfunction]
#[pyo3(signature = (input, weights = None, minlength = Int(0)), text_signature = "(input, weights=None, minlength=0)")]
pub fn bincount<'py>(
    input: &Object<'py>,
    weights: Option<&Object<'py>>,
    minlength: Int,
) -> Result<Object<'py>> {
    let call = Call::new("bincount", input)?;
    count(&call, Form::Waits, call.count("minlength", minlength.0)?, weights, None)
}

/// `bincount` into exactly `bins` bins, without the wait. Returns a named tuple (values, status).
///
/// An element that names no bin is left out, and makes the status, an int32 scalar on the device, 1.
#[pyfunction]
#[pyo3(signature = (input, bins, weights = None, *, out = None))]
pub fn bincount_ex<'py>(
    input: &Object<'py>,
    bins: Int,
    weights: Option<&Object<'py>>,
    out: Option<Object<'py>>,
) -> Result<Object<'py>> {
    let call = Call::new("bincount_ex", input)?;
    count(&call, Form::Ex, call.count("bins", bins.0)?, weights, out)
}

fn count<'py>(
    call: &Call<'py>,
    form: Form,
    bins: usize,
    weights: Option<&Object<'py>>,
    out: Option<Object<'py>>,
) -> Result<Object<'py>> {
    let (input, weights) = (call.first()?, call.input("weights", weights)?);
    let options = weights.iter().fold(BincountOptions::bins(bins), BincountOptions::weights);
    let guarded = match form {
        Form::Waits => call.run_in_context(|| input.prepare_bincount(options)),
        Form::Ex => call.prepare(|| input.prepare_bincount_ex(options)),
    };
    form.finish(call, guarded?, out)
}

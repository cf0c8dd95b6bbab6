//! The mode. Its doc comment is the docstring, and `_native.pyi` has its type.

use ordinate::ModeOptions;
use pyo3::prelude::*;

use crate::{
    call::{Object, Pair},
    error::Result,
    int::Int,
    rank::SELECTED,
    recorded::call_or_record,
};

/// Returns the most frequent value of each row along `dim`, as a named tuple (values, indices).
///
/// The smallest value wins a tie, and the index is that of its last occurrence. Both zeros count
/// as one value, and so do all NaNs, which are above +inf. The results are the same kind of array
/// as `input`, on its device.
///
/// Args:
///     input: A PyTorch tensor or a NumPy array, with any strides.
///     dim: The dim that rows run along.
///     keepdim: Keeps that dim in the results, with a size of 1.
///     index_dtype: int64 (the default), int32 or uint32.
///     out: A tuple (values, indices) of arrays to write, with the results' shape. None in
///         either place has that one allocated. They must not overlap `input` or each other.
#[pyfunction]
#[pyo3(
    signature = (input, dim = Int(-1), keepdim = false, *, index_dtype = None, out = None),
    text_signature = "(input, dim=-1, keepdim=False, *, index_dtype=None, out=None)"
)]
pub fn mode<'py>(
    input: &Object<'py>,
    dim: Int,
    keepdim: bool,
    index_dtype: Option<&Object<'py>>,
    out: Option<Pair<'py>>,
) -> Result<Object<'py>> {
    let call = call_or_record!("mode", input, dim, keepdim, index_dtype, out);
    let (tensor, mut options) = (call.first()?, ModeOptions::dim(dim.0));
    if keepdim {
        options = options.keepdim();
    }
    if let Some(dtype) = index_dtype {
        options = options.index_dtype(call.index_dtype(dtype)?);
    }
    let mode = call.prepare(|| tensor.prepare_mode(options))?;
    SELECTED.of(input.py(), call.finish(mode, (true, true), out.unwrap_or_default())?)
}

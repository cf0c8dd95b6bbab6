//! Top-k. Its doc comment is the docstring, and `_native.pyi` has its type.

use ordinate::TopKOptions;
use pyo3::prelude::*;

use crate::{
    call::{NamedTuple, Object, Pair},
    error::Result,
    int::Int,
    recorded::call_or_record,
};

/// Returns the k largest elements of each row along `dim`, as a named tuple (values, indices).
///
/// They are the first k of a stable sort, so ties go to the lowest index. -0 equals +0, and NaN
/// is above +inf. The results are the same kind of array as `input`, on its device.
///
/// Args:
///     input: A PyTorch tensor or a NumPy array, with any strides.
///     k: From 0 to the size of `dim`.
///     dim: The dim that rows run along.
///     largest: False takes the smallest elements, smallest first.
///     sorted: False gives the same elements in the order of their positions.
///     by_magnitude: Compares absolute values. The results keep their signs.
///     starts: Where each row's window starts: int32 or int64, on the device of `input`, and
///         broadcast to its shape without `dim`. Indices still count from the row's beginning.
///     lengths: The length of each row's window, given like `starts`. Windows are clamped to
///         their rows. A place with no element has index -1 and value 0.
///     index_dtype: int64 (the default), int32 or uint32.
///     return_values: False leaves the values out, and gives None in their place.
///     return_indices: The same for the indices.
///     out: A tuple (values, indices) of arrays to write, with the results' shape. None in
///         either place has that one allocated. They must not overlap an input or each other.
#[pyfunction]
#[pyo3(
    signature = (
        input, k, dim = Int(-1), largest = true, sorted = true, *, by_magnitude = false,
        starts = None, lengths = None, index_dtype = None, return_values = true,
        return_indices = true, out = None
    ),
    text_signature = "(input, k, dim=-1, largest=True, sorted=True, *, by_magnitude=False, \
        starts=None, lengths=None, index_dtype=None, return_values=True, return_indices=True, \
        out=None)"
)]
#[allow(clippy::too_many_arguments, reason = "they are keywords in Python")]
pub fn topk<'py>(
    input: &Object<'py>,
    k: Int,
    dim: Int,
    largest: bool,
    sorted: bool,
    by_magnitude: bool,
    starts: Option<&Object<'py>>,
    lengths: Option<&Object<'py>>,
    index_dtype: Option<&Object<'py>>,
    return_values: bool,
    return_indices: bool,
    out: Option<Pair<'py>>,
) -> Result<Object<'py>> {
    static RESULT: NamedTuple = NamedTuple::new("TopK");

    let call = call_or_record!(
        "topk",
        input,
        k,
        dim,
        largest,
        sorted,
        by_magnitude,
        starts,
        lengths,
        index_dtype,
        return_values,
        return_indices,
        out
    );
    let (tensor, k) = (call.first()?, call.count("k", k.0)?);
    let (starts, lengths) = (call.input("starts", starts)?, call.input("lengths", lengths)?);
    let mut options = TopKOptions::dim(dim.0);
    if !largest {
        options = options.smallest();
    }
    if !sorted {
        options = options.unsorted();
    }
    if by_magnitude {
        options = options.by_magnitude();
    }
    if let Some(starts) = &starts {
        options = options.starts(starts);
    }
    if let Some(lengths) = &lengths {
        options = options.lengths(lengths);
    }
    if let Some(dtype) = index_dtype {
        options = options.index_dtype(call.index_dtype(dtype)?);
    }
    let topk = call.prepare(|| tensor.prepare_topk(k, options))?;
    RESULT.of(
        input.py(),
        call.finish(topk, (return_values, return_indices), out.unwrap_or_default())?,
    )
}

//! The sorts. Their doc comments are the docstrings, and `_native.pyi` has their types.

use ordinate::SortOptions;
use pyo3::prelude::*;

use crate::{
    axis::NoAxis,
    call::{Call, NamedTuple, Object, Pair},
    error::Result,
    int::Int,
    recorded::call_or_record,
};

/// Returns each row along `dim` in order, as a named tuple (values, indices).
///
/// Equal elements keep their order, ascending or descending. -0 equals +0, and NaN is above +inf.
/// The results are the same kind of array as `input`, on its device.
///
/// Args:
///     input: A PyTorch tensor or a NumPy array, with any strides.
///     dim: The dim that rows run along.
///     descending: True puts the largest element first.
///     stable: Accepted for compatibility. Every sort is stable.
///     index_dtype: int64 (the default), int32 or uint32.
///     out: A tuple (values, indices) of arrays to write, with the shape of `input`. None in either
///         place has that one allocated. They must not overlap `input` or each other.
#[pyfunction]
#[pyo3(
    signature = (
        input, dim = Int(-1), descending = false, *, stable = None, index_dtype = None, out = None,
        axis = NoAxis
    ),
    text_signature = "(input, dim=-1, descending=False, *, stable=None, index_dtype=None, out=None)"
)]
pub fn sort<'py>(
    input: &Object<'py>,
    dim: Int,
    descending: bool,
    #[allow(unused_variables, reason = "every sort is stable")] stable: Option<bool>,
    index_dtype: Option<&Object<'py>>,
    out: Option<Pair<'py>>,
    #[allow(unused_variables, reason = "no value converts")] axis: NoAxis,
) -> Result<Object<'py>> {
    static RESULT: NamedTuple = NamedTuple::new("Sorted");

    let call = call_or_record!("sort", input, dim, descending, index_dtype, out);
    let out = out.unwrap_or_default();
    RESULT.of(input.py(), run(&call, dim, descending, index_dtype, (true, true), out)?)
}

/// Returns the indices of `sort` alone. `out` is the array to write them to.
#[pyfunction]
#[pyo3(
    signature = (
        input, dim = Int(-1), descending = false, *, stable = None, index_dtype = None, out = None,
        axis = NoAxis
    ),
    text_signature = "(input, dim=-1, descending=False, *, stable=None, index_dtype=None, out=None)"
)]
pub fn argsort<'py>(
    input: &Object<'py>,
    dim: Int,
    descending: bool,
    #[allow(unused_variables, reason = "every sort is stable")] stable: Option<bool>,
    index_dtype: Option<&Object<'py>>,
    out: Option<Object<'py>>,
    #[allow(unused_variables, reason = "no value converts")] axis: NoAxis,
) -> Result<Object<'py>> {
    let call = call_or_record!("argsort", input, dim, descending, index_dtype, out);
    let (_, indices) = run(&call, dim, descending, index_dtype, (false, true), (None, out))?;
    Ok(indices.expect("an output that is wanted exists"))
}

/// Returns the values of `sort` alone, which is faster. `out` is the array to write them to.
///
/// The order among equal elements with different bits, the zeros and the NaNs, is open.
#[pyfunction]
#[pyo3(
    signature = (input, dim = Int(-1), descending = false, *, out = None),
    text_signature = "(input, dim=-1, descending=False, *, out=None)"
)]
pub fn sort_values<'py>(
    input: &Object<'py>,
    dim: Int,
    descending: bool,
    out: Option<Object<'py>>,
) -> Result<Object<'py>> {
    let call = call_or_record!("sort_values", input, dim, descending, out);
    let (values, _) = run(&call, dim, descending, None, (true, false), (out, None))?;
    Ok(values.expect("an output that is wanted exists"))
}

fn run<'py>(
    call: &Call<'py>,
    dim: Int,
    descending: bool,
    index_dtype: Option<&Object<'py>>,
    wanted: (bool, bool),
    out: Pair<'py>,
) -> Result<Pair<'py>> {
    let tensor = call.first()?;
    let mut options = SortOptions::dim(dim.0);
    if descending {
        options = options.descending();
    }
    if let Some(dtype) = index_dtype {
        options = options.index_dtype(call.index_dtype(dtype)?);
    }
    call.finish(call.prepare(|| tensor.prepare_sort(options))?, wanted, out)
}

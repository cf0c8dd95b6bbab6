//! Scans and softmax. Their doc comments are the docstrings, and `_native.pyi` has their types.

use ordinate::{ScanOp, ScanOptions};
use pyo3::prelude::*;

use crate::{
    call::{Call, NamedTuple, Object, Pair},
    error::Result,
    int::Int,
    library::parse_dtype,
    recorded::call_or_record,
};

fn options(dim: Int, exclusive: bool) -> ScanOptions {
    let options = ScanOptions::dim(dim.0);
    if exclusive { options.exclusive() } else { options }
}

fn values<'py>(
    call: &Call<'py>,
    op: ScanOp,
    mut options: ScanOptions,
    dtype: Option<&Object<'py>>,
    out: Option<Object<'py>>,
) -> Result<Object<'py>> {
    let tensor = call.first()?;
    if let Some(dtype) = dtype {
        options = options.dtype(parse_dtype(call.argument("dtype"), dtype)?);
    }
    call.finish_values(call.prepare(|| tensor.prepare_scan(op, options))?, out)
}

fn running<'py>(
    op: ScanOp,
    input: &Object<'py>,
    dim: Int,
    index_dtype: Option<&Object<'py>>,
    out: Option<Pair<'py>>,
) -> Result<Object<'py>> {
    static RESULT: NamedTuple = NamedTuple::new("Running");

    let call = Call::new(op.name(), input)?;
    let (tensor, mut options) = (call.first()?, ScanOptions::dim(dim.0));
    if let Some(dtype) = index_dtype {
        options = options.index_dtype(call.index_dtype(dtype)?);
    }
    let scan = call.prepare(|| tensor.prepare_scan(op, options))?;
    RESULT.of(input.py(), call.finish(scan, (true, true), out.unwrap_or_default())?)
}

fn in_place<'py>(op: ScanOp, input: &Object<'py>, options: ScanOptions) -> Result<Object<'py>> {
    let call = Call::new(op.name(), input)?;
    call.update_first(|mut view| view.scan_in_place(op, options))?;
    Ok(input.clone())
}

macro_rules! totals {
    ($($(#[$doc:meta])* $name:ident $in_place:ident $op:ident;)*) => {$(
        $(#[$doc])*
        ///
        /// Integers and bool give int64, but uint64 stays uint64. Halves are carried in float32 or
        /// wider. The result is the same kind of array as `input`, on its device.
        ///
        /// Args:
        ///     input: A PyTorch tensor or a NumPy array, with any strides.
        ///     dim: The dim that rows run along.
        ///     exclusive: Leaves each element out of its own result.
        ///     dtype: The dtype of the result, which the elements are cast to first.
        ///     out: An array to write, with the result's shape and dtype. It must not overlap
        ///         `input`.
        #[pyfunction]
        #[pyo3(signature = (input, dim, *, exclusive = false, dtype = None, out = None))]
        pub fn $name<'py>(
            input: &Object<'py>,
            dim: Int,
            exclusive: bool,
            dtype: Option<&Object<'py>>,
            out: Option<Object<'py>>,
        ) -> Result<Object<'py>> {
            let call = call_or_record!(stringify!($name), input, dim, exclusive, dtype, out);
            values(&call, ScanOp::$op, options(dim, exclusive), dtype, out)
        }

        #[doc = concat!("Replaces `input` by its `", stringify!($name), "`, and returns it.")]
        ///
        /// Integers wrap in their own dtype.
        #[pyfunction]
        #[pyo3(signature = (input, dim, *, exclusive = false))]
        pub fn $in_place<'py>(
            input: &Object<'py>,
            dim: Int,
            exclusive: bool,
        ) -> Result<Object<'py>> {
            in_place(ScanOp::$op, input, options(dim, exclusive))
        }
    )*};
}

totals! {
    /// Returns the running sums of each row along `dim`.
    cumsum cumsum_ Sum;
    /// Returns the running products of each row along `dim`.
    cumprod cumprod_ Product;
}

macro_rules! extremes {
    ($($(#[$doc:meta])* $name:ident $in_place:ident $op:ident;)*) => {$(
        $(#[$doc])*
        ///
        /// The last one wins a tie, and a NaN wins over all numbers. The results are the same kind
        /// of array as `input`, on its device.
        ///
        /// Args:
        ///     input: A PyTorch tensor or a NumPy array, with any strides.
        ///     dim: The dim that rows run along.
        ///     index_dtype: int64 (the default), int32 or uint32.
        ///     out: A tuple (values, indices) of arrays to write, with the shape of `input`. None
        ///         in either place has that one allocated. They must not overlap `input` or each
        ///         other.
        #[pyfunction]
        #[pyo3(signature = (input, dim, *, index_dtype = None, out = None))]
        pub fn $name<'py>(
            input: &Object<'py>,
            dim: Int,
            index_dtype: Option<&Object<'py>>,
            out: Option<Pair<'py>>,
        ) -> Result<Object<'py>> {
            running(ScanOp::$op, input, dim, index_dtype, out)
        }

        #[doc = concat!("Replaces `input` by the values of its `", stringify!($name), "`.")]
        ///
        /// Returns `input`.
        #[pyfunction]
        pub fn $in_place<'py>(input: &Object<'py>, dim: Int) -> Result<Object<'py>> {
            in_place(ScanOp::$op, input, dim.0.into())
        }
    )*};
}

extremes! {
    /// Returns the largest element so far along `dim`, as a named tuple (values, indices).
    cummax cummax_ Max;
    /// Returns the smallest element so far along `dim`, as a named tuple (values, indices).
    cummin cummin_ Min;
}

/// Returns the exponential of each element, over the sum of those of its row along `dim`.
///
/// An element of -inf gives 0. A row that holds a NaN or +inf, or only -inf, gives NaNs. The
/// result is the same kind of array as `input`, on its device.
///
/// Args:
///     input: A PyTorch tensor or a NumPy array, with any strides. Without `dtype`, of floats.
///     dim: The dim that rows run along.
///     dtype: The float dtype of the result, which the elements are cast to first.
///     out: An array to write, with the result's shape and dtype. It must not overlap `input`.
#[pyfunction]
#[pyo3(signature = (input, dim, dtype = None, *, out = None))]
pub fn softmax<'py>(
    input: &Object<'py>,
    dim: Int,
    dtype: Option<&Object<'py>>,
    out: Option<Object<'py>>,
) -> Result<Object<'py>> {
    values(&Call::new("softmax", input)?, ScanOp::Softmax, dim.0.into(), dtype, out)
}

/// Replaces `input` by its `softmax`, and returns it.
#[pyfunction]
pub fn softmax_<'py>(input: &Object<'py>, dim: Int) -> Result<Object<'py>> {
    in_place(ScanOp::Softmax, input, dim.0.into())
}

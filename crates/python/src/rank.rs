//! The k-th value and the medians. Their doc comments are the docstrings, and `_native.pyi` has
//! their types.

use ordinate::{Along, Kth, PreparedRank, RankOptions};
use pyo3::{
    exceptions::{PyTypeError, PyValueError},
    prelude::*,
    types::PyInt,
};

use crate::{
    axis::NoAxis,
    call::{Call, NamedTuple, Object},
    error::{Argument, Result},
    int::Int,
    library::Library,
    recorded::call_or_record,
};

pub static SELECTED: NamedTuple = NamedTuple::new("Selected");

/// A `dim` argument that is not None.
#[derive(IntoPyObject)]
pub enum Dim {
    One(isize),
    Several(Vec<isize>),
}

impl FromPyObject<'_, '_> for Dim {
    type Error = PyErr;

    fn extract(dim: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let one = dim.extract().map(|Int(dim)| Self::One(dim));
        let several = |dims: Vec<Int>| Self::Several(dims.into_iter().map(|dim| dim.0).collect());
        one.or_else(|_| dim.extract().map(several)).map_err(|_| {
            PyTypeError::new_err(format!("`dim` is {}; use an int, a tuple of ints or None", *dim))
        })
    }
}

/// None stands for all dims.
pub fn along(dim: &Option<Dim>) -> Along {
    match dim {
        Some(Dim::One(dim)) => Along::from(*dim),
        Some(Dim::Several(dims)) => Along::from(&dims[..]),
        None => Along::from(..),
    }
}

/// Returns element k of each row's stable ascending sort, as a named tuple (values, indices).
///
/// -0 equals +0, and NaN is above +inf. The results are the same kind of array as `input`, on its
/// device.
///
/// Args:
///     input: A PyTorch tensor or a NumPy array, with any strides.
///     k: From 1 to the length of a row, or an array with a k per row, given like `starts`. A k
///         in an array that is outside its row or window gives index -1 and value 0.
///     dim: The dim that rows run along. With a tuple of dims, or None for all, the result is
///         the values alone.
///     keepdim: Keeps those dims in the results, with a size of 1.
///     by_magnitude: Compares absolute values. The results keep their signs.
///     starts: Where each row's window starts: int32 or int64, on the device of `input`, and
///         broadcast to its shape without `dim`. Indices still count from the row's beginning.
///     lengths: The length of each row's window, given like `starts`. Windows are clamped to
///         their rows.
///     index_dtype: int64 (the default), int32 or uint32.
///     return_indices: False leaves the indices out, which is faster, and gives None in their
///         place.
///     out: A tuple (values, indices) of arrays to write, or one array where the result is the
///         values alone. None in a tuple has that one allocated.
#[pyfunction]
#[pyo3(
    signature = (
        input, k, dim = Some(Dim::One(-1)), keepdim = false, *, by_magnitude = false, starts = None,
        lengths = None, index_dtype = None, return_indices = true, out = None
    ),
    text_signature = "(input, k, dim=-1, keepdim=False, *, by_magnitude=False, starts=None, \
        lengths=None, index_dtype=None, return_indices=True, out=None)"
)]
#[allow(clippy::too_many_arguments, reason = "they are keywords in Python")]
pub fn kthvalue<'py>(
    input: &Object<'py>,
    k: &Object<'py>,
    dim: Option<Dim>,
    keepdim: bool,
    by_magnitude: bool,
    starts: Option<&Object<'py>>,
    lengths: Option<&Object<'py>>,
    index_dtype: Option<&Object<'py>>,
    return_indices: bool,
    out: Option<Object<'py>>,
) -> Result<Object<'py>> {
    let call = call_or_record!(
        "kthvalue",
        input,
        k,
        dim,
        keepdim,
        by_magnitude,
        starts,
        lengths,
        index_dtype,
        return_indices,
        out
    );
    let is_array = !k.is_instance_of::<PyInt>() && Library::of(call.argument("k"), k).is_ok();
    let (tensor, per_row) = (call.first()?, call.input("k", is_array.then_some(k))?);
    let k = match &per_row {
        Some(k) => Kth::from(k),
        None => Kth::from(one_k(call.argument("k"), k)?),
    };
    let (starts, lengths) = (call.input("starts", starts)?, call.input("lengths", lengths)?);
    let arguments = Arguments { dim, keepdim, by_magnitude, index_dtype, return_indices, out };
    let mut options = arguments.options(&call)?;
    if let Some(starts) = &starts {
        options = options.starts(starts);
    }
    if let Some(lengths) = &lengths {
        options = options.lengths(lengths);
    }
    arguments.finish(&call, call.prepare(|| tensor.prepare_kthvalue(k, options))?)
}

fn one_k(argument: Argument, k: &Object<'_>) -> Result<usize> {
    let Ok(Int(number)) = k.extract() else {
        return Err(argument.refuse::<PyTypeError>(format_args!(
            "is {k}; use an int, or an array with one per row"
        )));
    };
    usize::try_from(number)
        .map_err(|_| argument.refuse::<PyValueError>(format_args!("is {k}; use 1 or more")))
}

/// Defines a median whose checks are the method `$prepare`.
macro_rules! median {
    ($(#[$doc:meta])* $name:ident, $prepare:ident) => {
        $(#[$doc])*
        #[pyfunction]
        #[pyo3(
            signature = (
                input, dim = None, keepdim = false, *, by_magnitude = false, index_dtype = None,
                return_indices = true, out = None, axis = NoAxis
            ),
            text_signature = "(input, dim=None, keepdim=False, *, by_magnitude=False, \
                index_dtype=None, return_indices=True, out=None)"
        )]
        #[allow(clippy::too_many_arguments, reason = "they are keywords in Python")]
        pub fn $name<'py>(
            input: &Object<'py>,
            dim: Option<Dim>,
            keepdim: bool,
            by_magnitude: bool,
            index_dtype: Option<&Object<'py>>,
            return_indices: bool,
            out: Option<Object<'py>>,
            #[allow(unused_variables, reason = "no value converts")] axis: NoAxis,
        ) -> Result<Object<'py>> {
            let call = call_or_record!(
                stringify!($name), input, dim, keepdim, by_magnitude, index_dtype, return_indices, out
            );
            let arguments =
                Arguments { dim, keepdim, by_magnitude, index_dtype, return_indices, out };
            let (tensor, options) = (call.first()?, arguments.options(&call)?);
            arguments.finish(&call, call.prepare(|| tensor.$prepare(options))?)
        }
    };
}

median! {
    /// Returns the lower middle element of each row's stable ascending sort.
    ///
    /// Along one `dim` the result is a named tuple (values, indices). With a tuple of dims, or
    /// None for all, it is the values alone. A row that holds a NaN gives its first NaN, and all
    /// of an empty float array gives NaN. The other arguments are those of `kthvalue`.
    median, prepare_median
}

median! {
    /// Returns the `median` of the elements that are not NaN, or else the first NaN.
    nanmedian, prepare_nanmedian
}

/// What the three functions share.
struct Arguments<'a, 'py> {
    dim: Option<Dim>,
    keepdim: bool,
    by_magnitude: bool,
    index_dtype: Option<&'a Object<'py>>,
    return_indices: bool,
    out: Option<Object<'py>>,
}

impl<'py> Arguments<'_, 'py> {
    fn options<'a>(&self, call: &Call<'py>) -> Result<RankOptions<'a>> {
        let mut options = RankOptions::dim(along(&self.dim));
        if self.keepdim {
            options = options.keepdim();
        }
        if self.by_magnitude {
            options = options.by_magnitude();
        }
        if let Some(dtype) = self.index_dtype {
            options = options.index_dtype(call.index_dtype(dtype)?);
        }
        Ok(options)
    }

    fn finish(self, call: &Call<'py>, prepared: PreparedRank<'_>) -> Result<Object<'py>> {
        let Some(Dim::One(_)) = self.dim else { return call.finish_values(prepared, self.out) };
        let out = self.out.map_or(Ok((None, None)), |out| out.extract()).map_err(|_| {
            call.argument("out")
                .refuse::<PyTypeError>("must be a tuple (values, indices) along one dim")
        })?;
        SELECTED.of(call.py(), call.finish(prepared, (true, self.return_indices), out)?)
    }
}

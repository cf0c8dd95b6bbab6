//! The reductions. Their doc comments are the docstrings, and `_native.pyi` has their types.

use ordinate::{DType, PreparedReduce, ReduceOptions, Reduction};
use pyo3::{
    exceptions::{PyTypeError, PyValueError},
    prelude::*,
    types::{IntoPyDict, PyBool, PyInt},
};

use crate::{
    axis::NoAxis,
    call::{Call, Object},
    error::{Argument, Result},
    library::{Library, parse_dtype},
    rank::{Dim, SELECTED, along},
};

/// What all the functions share. Each fills in those that it has.
#[derive(Default)]
struct Arguments<'a, 'py> {
    dim: Option<Dim>,
    keepdim: bool,
    dtype: Option<&'a Object<'py>>,
    index_dtype: Option<&'a Object<'py>>,
}

impl<'py> Arguments<'_, 'py> {
    /// Checks a reduction, and hands it to `finish`.
    fn run(
        self,
        op: &'static str,
        input: &Object<'py>,
        reduction: Reduction,
        finish: impl FnOnce(&Call<'py>, PreparedReduce<'_>) -> Result<Object<'py>>,
    ) -> Result<Object<'py>> {
        let call = Call::new(op, input)?;
        let mut options = ReduceOptions::dim(along(&self.dim));
        if self.keepdim {
            options = options.keepdim();
        }
        if let Some(dtype) = self.dtype {
            options = options.dtype(parse_dtype(call.argument("dtype"), dtype)?);
        }
        if let Some(dtype) = self.index_dtype {
            options = options.index_dtype(call.index_dtype(dtype)?);
        }
        let tensor = call.first()?;
        // PyTorch keeps this one dtype.
        if matches!(reduction, Reduction::Any | Reduction::All) && tensor.dtype() == DType::U8 {
            options = options.dtype(DType::U8);
        }
        finish(&call, call.prepare(|| tensor.prepare_reduce(op, reduction, options))?)
    }

    fn values(
        self,
        op: &'static str,
        input: &Object<'py>,
        reduction: Reduction,
        out: Option<Object<'py>>,
    ) -> Result<Object<'py>> {
        self.run(op, input, reduction, |call, prepared| call.finish_values(prepared, out))
    }

    fn indices(
        self,
        op: &'static str,
        input: &Object<'py>,
        reduction: Reduction,
        out: Option<Object<'py>>,
    ) -> Result<Object<'py>> {
        self.run(op, input, reduction, |call, prepared| {
            let (_, indices) = call.finish(prepared, (false, true), (None, out))?;
            Ok(indices.expect("an output that is wanted exists"))
        })
    }

    /// Values and indices along one dim, and otherwise the values alone.
    fn selected(
        self,
        op: &'static str,
        input: &Object<'py>,
        reduction: Reduction,
        out: Option<Object<'py>>,
    ) -> Result<Object<'py>> {
        let Some(Dim::One(_)) = self.dim else { return self.values(op, input, reduction, out) };
        self.run(op, input, reduction, |call, prepared| {
            let out = out.map_or(Ok((None, None)), |out| out.extract()).map_err(|_| {
                call.argument("out")
                    .refuse::<PyTypeError>("must be a tuple (values, indices) along one dim")
            })?;
            SELECTED.of(call.py(), call.finish(prepared, (true, true), out)?)
        })
    }
}

/// Defines functions that give `$result`, and may have one keyword of [`Arguments`].
macro_rules! reductions {
    ($($(#[$doc:meta])* $name:ident($($keyword:ident)?) = $result:ident of $Reduction:ident;)*) => {$(
        reductions!(@signed ($($keyword)?) $(#[$doc])* $name = $result of $Reduction);
    )*};
    // The signature that Python shows must be a literal.
    (@signed () $($rest:tt)*) => {
        reductions!(@one () "(input, dim=None, keepdim=False, *, out=None)" $($rest)*);
    };
    (@signed (dtype) $($rest:tt)*) => {
        reductions!(@one (dtype) "(input, dim=None, keepdim=False, *, dtype=None, out=None)" $($rest)*);
    };
    (@signed (index_dtype) $($rest:tt)*) => {
        reductions!(
            @one (index_dtype) "(input, dim=None, keepdim=False, *, index_dtype=None, out=None)"
            $($rest)*
        );
    };
    (
        @one ($($keyword:ident)?) $signature:tt
        $(#[$doc:meta])* $name:ident = $result:ident of $Reduction:ident
    ) => {
        $(#[$doc])*
        #[pyfunction]
        #[pyo3(
            signature = (
                input, dim = None, keepdim = false, *, $($keyword = None,)? out = None,
                axis = NoAxis
            ),
            text_signature = $signature
        )]
        pub fn $name<'py>(
            input: &Object<'py>,
            dim: Option<Dim>,
            keepdim: bool,
            $($keyword: Option<&Object<'py>>,)?
            out: Option<Object<'py>>,
            #[allow(unused_variables, reason = "no value converts")] axis: NoAxis,
        ) -> Result<Object<'py>> {
            Arguments { dim, keepdim, $($keyword,)? ..Arguments::default() }
                .$result(stringify!($name), input, Reduction::$Reduction, out)
        }
    };
}

reductions! {
    /// Returns the sum over `dim`, as the same kind of array as `input`, on its device.
    ///
    /// Integers and bool give int64 and wrap, but uint64 stays uint64. Halves add up in float32,
    /// and are rounded once. Every run gives the same bits.
    ///
    /// Args:
    ///     input: A PyTorch tensor or a NumPy array, with any strides.
    ///     dim: A dim, a tuple of at least one, or None for all.
    ///     keepdim: Keeps those dims in the result, with a size of 1.
    ///     dtype: The dtype of the result. The elements count as if they had been cast to it.
    ///     out: An array to write, with the result's shape and dtype, apart from `input`.
    sum(dtype) = values of Sum;
    /// Returns the `sum` of the elements that are not NaN.
    nansum(dtype) = values of NanSum;
    /// Returns the product over `dim`. The arguments and the dtypes are those of `sum`.
    prod(dtype) = values of Prod;
    /// Returns the mean over `dim`. The arguments are those of `sum`. Integers need a float `dtype`.
    mean(dtype) = values of Mean;
    /// Returns the `mean` of the elements that are not NaN.
    nanmean(dtype) = values of NanMean;
    /// Returns the values of `max`.
    amax() = values of Max;
    /// Returns the values of `min`.
    amin() = values of Min;
    /// Returns the indices of `max`. Over several dims or all, they count in row-major order.
    argmax(index_dtype) = indices of Max;
    /// Returns the indices of `min`. Over several dims or all, they count in row-major order.
    argmin(index_dtype) = indices of Min;
    /// Returns whether any element over `dim` is not 0, as bool, or as uint8 for uint8.
    any() = values of Any;
    /// Returns whether no element over `dim` is 0, in the dtype of `any`.
    all() = values of All;
}

/// Defines extremes, which are the function `$pairwise` if they are given two arrays.
macro_rules! extremes {
    ($($(#[$doc:meta])* $name:ident = $Reduction:ident or $pairwise:literal;)*) => {$(
        $(#[$doc])*
        #[pyfunction]
        #[pyo3(
            signature = (
                input, dim = None, keepdim = false, *, other = None, index_dtype = None,
                out = None, axis = NoAxis
            ),
            text_signature = "(input, dim=None, keepdim=False, *, other=None, index_dtype=None, \
                out=None)"
        )]
        pub fn $name<'py>(
            input: &Object<'py>,
            dim: Option<&Object<'py>>,
            keepdim: bool,
            other: Option<&Object<'py>>,
            index_dtype: Option<&Object<'py>>,
            out: Option<Object<'py>>,
            #[allow(unused_variables, reason = "no value converts")] axis: NoAxis,
        ) -> Result<Object<'py>> {
            let (py, op) = (input.py(), stringify!($name));
            let has_options = keepdim || index_dtype.is_some();
            if let Some(other) = second_array(op, dim, other, has_options)? {
                let pairwise = py.import("ordinate._native")?.getattr($pairwise)?;
                return Ok(pairwise.call((input, other), Some(&[("out", out)].into_py_dict(py)?))?);
            }
            let dim = dim.map(|dim| dim.extract()).transpose()?;
            let arguments = Arguments { dim, keepdim, dtype: None, index_dtype };
            arguments.selected(op, input, Reduction::$Reduction, out)
        }
    )*};
}

/// The array to compare with, which PyTorch also takes in the place of `dim`.
fn second_array<'a, 'py>(
    op: &'static str,
    dim: Option<&'a Object<'py>>,
    other: Option<&'a Object<'py>>,
    has_options: bool,
) -> Result<Option<&'a Object<'py>>> {
    let argument = Argument { op, name: "other" };
    let is_array =
        |dim: &&Object<'_>| !dim.is_instance_of::<PyInt>() && Library::of(argument, dim).is_ok();
    let array = other.or(dim.filter(is_array));
    if array.is_some() && (has_options || (other.is_some() && dim.is_some())) {
        let problem = "is given with `dim`, `keepdim` or `index_dtype`; leave those out";
        return Err(argument.refuse::<PyTypeError>(problem));
    }
    Ok(array)
}

extremes! {
    /// Returns the first largest element over `dim`, or the first NaN.
    ///
    /// Along one `dim` the result is a named tuple (values, indices), and `out` is such a tuple.
    /// With a tuple of dims, or None for all, it is the values alone. `index_dtype` is int64 (the
    /// default), int32 or uint32. The other arguments are those of `sum`. With a second array, as
    /// `other` or in the place of `dim`, this is `maximum`.
    max = Max or "maximum";
    /// Returns the first smallest element over `dim`, or the first NaN, as `max` does.
    min = Min or "minimum";
}

/// Defines functions of a reduction that has a correction.
macro_rules! spreads {
    ($($(#[$doc:meta])* $name:ident as $op:literal = $Reduction:ident;)*) => {$(
        $(#[$doc])*
        #[pyfunction(name = $op)]
        #[pyo3(
            signature = (
                input, dim = None, unbiased = None, keepdim = false, *, correction = None,
                out = None, axis = NoAxis
            ),
            text_signature = "(input, dim=None, unbiased=None, keepdim=False, *, correction=None, \
                out=None)"
        )]
        pub fn $name<'py>(
            input: &Object<'py>,
            dim: Option<&Object<'py>>,
            unbiased: Option<bool>,
            keepdim: bool,
            correction: Option<f64>,
            out: Option<Object<'py>>,
            #[allow(unused_variables, reason = "no value converts")] axis: NoAxis,
        ) -> Result<Object<'py>> {
            // PyTorch also takes `unbiased` in the place of `dim`.
            let (dim, unbiased) = match dim {
                Some(flag) if flag.is_instance_of::<PyBool>() => (None, Some(flag.is_truthy()?)),
                _ => (dim.map(|dim| dim.extract()).transpose()?, unbiased),
            };
            let reduction = Reduction::$Reduction(one_correction($op, unbiased, correction)?);
            Arguments { dim, keepdim, ..Arguments::default() }.values($op, input, reduction, out)
        }
    )*};
}

fn one_correction(
    op: &'static str,
    unbiased: Option<bool>,
    correction: Option<f64>,
) -> Result<f64> {
    if unbiased.is_some() && correction.is_some() {
        let argument = Argument { op, name: "unbiased" };
        return Err(argument.refuse::<PyValueError>("is given with `correction`; use one of them"));
    }
    Ok(correction.or(unbiased.map(f64::from)).unwrap_or(1.0))
}

spreads! {
    /// Returns the variance of floats over `dim`.
    ///
    /// That is their squared deviations from the mean, divided by their count less `correction`,
    /// which is 1 by default. `unbiased=False` stands for a correction of 0. The other arguments
    /// are those of `sum`.
    variance as "var" = Var;
    /// Returns the square root of `var`.
    standard_deviation as "std" = Std;
}

/// Returns the vector norm of floats over `dim`, as `torch.linalg.vector_norm` does.
///
/// `p` is any number, or "fro" or None for 2. A `p` of 0 counts the elements that are not 0, and
/// the two infinities give the largest and the smallest magnitude. The other arguments are those
/// of `sum`.
#[pyfunction]
#[pyo3(
    signature = (
        input, p = None, dim = None, keepdim = false, *, dtype = None, out = None, axis = NoAxis
    ),
    text_signature = "(input, p=None, dim=None, keepdim=False, *, dtype=None, out=None)"
)]
pub fn norm<'py>(
    input: &Object<'py>,
    p: Option<&Object<'py>>,
    dim: Option<Dim>,
    keepdim: bool,
    dtype: Option<&Object<'py>>,
    out: Option<Object<'py>>,
    #[allow(unused_variables, reason = "no value converts")] axis: NoAxis,
) -> Result<Object<'py>> {
    let p = match p.map(|p| (p, p.extract())) {
        None => 2.0,
        Some((_, Ok(number))) => number,
        Some((p, _)) if p.eq("fro")? => 2.0,
        Some((p, _)) => {
            let argument = Argument { op: "norm", name: "p" };
            return Err(
                argument.refuse::<PyValueError>(format_args!("is {p}; use a number or \"fro\""))
            );
        }
    };
    let arguments = Arguments { dim, keepdim, dtype, index_dtype: None };
    arguments.values("norm", input, Reduction::Norm(p), out)
}

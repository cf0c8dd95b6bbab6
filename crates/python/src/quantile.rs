//! The quantiles. Their doc comments are the docstrings, and `_native.pyi` has their types.

use ordinate::{Device, Interpolation, QuantileOptions, TensorView, raw::q_as_written};
use pyo3::{
    exceptions::{PyTypeError, PyValueError},
    intern,
    prelude::*,
    types::{PyFloat, PyList},
};

use crate::{
    array::Use,
    axis::NoAxis,
    call::{Call, Object},
    error::Result,
    library::Library,
    rank::{Dim, along},
    recorded::call_or_record,
};

/// Defines a quantile whose checks are the method `$prepare`.
macro_rules! quantile {
    ($(#[$doc:meta])* $name:ident, $prepare:ident) => {
        $(#[$doc])*
        #[pyfunction]
        #[pyo3(
            signature = (
                input, q, dim = None, keepdim = false, *, interpolation = "linear",
                by_magnitude = false, out = None, axis = NoAxis
            ),
            text_signature = "(input, q, dim=None, keepdim=False, *, interpolation='linear', \
                by_magnitude=False, out=None)"
        )]
        #[allow(clippy::too_many_arguments, reason = "they are keywords in Python")]
        pub fn $name<'py>(
            input: &Object<'py>,
            q: &Object<'py>,
            dim: Option<Dim>,
            keepdim: bool,
            interpolation: &str,
            by_magnitude: bool,
            out: Option<Object<'py>>,
            #[allow(unused_variables, reason = "no value converts")] axis: NoAxis,
        ) -> Result<Object<'py>> {
            let call = call_or_record!(
                stringify!($name), input, q, dim, keepdim, interpolation, by_magnitude, out
            );
            let tensor = call.first()?;
            let q = Q::read(&call, q, tensor.device())?;
            let options = options(&call, &dim, keepdim, interpolation, by_magnitude)?;
            let prepared = call.prepare(|| match &q {
                Q::One(q) => tensor.$prepare(q, options),
                Q::List(q) => tensor.$prepare(q, options),
                Q::OnGpu(q) => tensor.$prepare(q, options),
            })?;
            call.finish_values(prepared, out)
        }
    };
}

quantile! {
    /// Returns the value at rank q * (n - 1) of each row's ascending sort.
    ///
    /// It is computed in float64 and rounded once. Floats keep their dtype, and the rest give
    /// float64. A row that holds a NaN gives NaN. The result is the same kind of array as `input`, on
    /// its device.
    ///
    /// Args:
    ///     input: A PyTorch tensor or a NumPy array, with any strides and of any length.
    ///     q: From 0 to 1: a float, or a sequence or 1-D array, which gives the result a first
    ///         dim with one place per q. A float32 or float64 tensor on the GPU of `input` is read
    ///         there, with no wait, and a q in it that is out of range gives NaN.
    ///     dim: The dim that rows run along, a tuple of dims, or None for all.
    ///     keepdim: Keeps those dims in the result, with a size of 1.
    ///     interpolation: What lies between two elements: "linear", "lower", "higher",
    ///         "midpoint" or "nearest".
    ///     by_magnitude: Gives quantiles of the absolute values.
    ///     out: The array to write, with the result's shape and dtype.
    quantile, prepare_quantile
}

quantile! {
    /// Returns the `quantile` of the elements that are not NaN, or else NaN.
    nanquantile, prepare_nanquantile
}

enum Q<'a> {
    One(f64),
    List(Vec<f64>),
    OnGpu(TensorView<'a>),
}

impl<'a> Q<'a> {
    fn read<'py>(call: &'a Call<'py>, q: &Object<'py>, device: Device) -> Result<Self> {
        if let Ok(q) = q.cast::<PyFloat>() {
            return Ok(Self::One(q.value()));
        }
        let argument = call.argument("q");
        if !q.is_instance_of::<PyList>()
            && let Ok(library @ Library::Torch(_)) = Library::of(argument, q)
            // Borrowing refuses a q that needs a gradient, wherever it is.
            && library.borrow(argument, q, Use::Read)?.device == device
            && device != Device::Cpu
        {
            return call.required("q", q).map(Self::OnGpu);
        }
        // An array with one element converts to a float, which would lose its dim.
        let plain = match q.getattr_opt(intern!(q.py(), "tolist"))? {
            Some(tolist) => tolist.call0()?,
            None => q.clone(),
        };
        let itemsize = q.getattr_opt(intern!(q.py(), "itemsize"))?;
        let is_f32 = itemsize.is_some_and(|size| matches!(size.extract::<usize>(), Ok(4)));
        let widen = |q: f64| if is_f32 { q_as_written(q as f32) } else { q };
        let one = plain.extract().map(|q| Self::One(widen(q)));
        let list = |qs: Vec<f64>| Self::List(qs.into_iter().map(widen).collect());
        one.or_else(|_| plain.extract().map(list)).map_err(|_| {
            argument.refuse::<PyTypeError>("must be a float, or a sequence or 1-D array of floats")
        })
    }
}

fn options(
    call: &Call<'_>,
    dim: &Option<Dim>,
    keepdim: bool,
    interpolation: &str,
    by_magnitude: bool,
) -> Result<QuantileOptions> {
    let mut options = QuantileOptions::dim(along(dim)).interpolation(match interpolation {
        "linear" => Interpolation::Linear,
        "lower" => Interpolation::Lower,
        "higher" => Interpolation::Higher,
        "midpoint" => Interpolation::Midpoint,
        "nearest" => Interpolation::Nearest,
        other => {
            return Err(call.argument("interpolation").refuse::<PyValueError>(format_args!(
                "is {other:?}; use linear, lower, higher, midpoint or nearest"
            )));
        }
    });
    if keepdim {
        options = options.keepdim();
    }
    if by_magnitude {
        options = options.by_magnitude();
    }
    Ok(options)
}

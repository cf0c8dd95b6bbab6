//! The array libraries. None is imported here: a caller that has an array has done that.

use ordinate::{Context, DType};
use pyo3::{exceptions::PyTypeError, intern, prelude::*};

use crate::{
    array::{Array, Use, python_name},
    cupy,
    error::{Argument, Exception, Result},
    jax,
    numpy::NumPy,
    torch::Torch,
};

#[derive(Clone, Copy)]
pub enum Library {
    Torch(&'static Torch),
    NumPy(&'static NumPy),
    CuPy,
    Jax,
}

impl Library {
    /// The library that `object` is an array of.
    pub fn of(argument: Argument, object: &Bound<'_, PyAny>) -> Result<Self> {
        let py = object.py();
        if let Some(library) = Self::known(object) {
            return Ok(library);
        }
        if is_instance_of(object, "torch", "Tensor")? {
            Ok(Self::Torch(Torch::load(py)?))
        } else if is_instance_of(object, "numpy", "ndarray")? {
            Ok(Self::NumPy(NumPy::load(py)?))
        } else if is_instance_of(object, "cupy", "ndarray")? {
            Ok(Self::CuPy)
        } else if is_instance_of(object, "jax", "Array")? {
            Ok(Self::Jax)
        } else {
            let found = object.get_type().fully_qualified_name()?;
            Err(argument.refuse::<PyTypeError>(format_args!(
                "is a {found}; pass an array of PyTorch, NumPy, CuPy or JAX"
            )))
        }
    }

    /// [`of`](Self::of), among the libraries that have been used already.
    pub fn known(object: &Bound<'_, PyAny>) -> Option<Self> {
        let py = object.py();
        let known = [Torch::known(py).map(Self::Torch), NumPy::known(py).map(Self::NumPy)];
        known.into_iter().flatten().find(|library| library.owns(object))
    }

    fn owns(self, object: &Bound<'_, PyAny>) -> bool {
        let class = match self {
            Self::Torch(torch) => &torch.tensor,
            Self::NumPy(numpy) => &numpy.ndarray,
            Self::CuPy | Self::Jax => return false,
        };
        object.get_type().is_subclass(class.bind(object.py())).unwrap_or(false)
    }

    /// Finds the memory of one of this library's arrays, or says why it cannot be used.
    pub fn borrow<'py>(
        self,
        argument: Argument,
        object: &Bound<'py, PyAny>,
        usage: Use,
    ) -> Result<Array<'py>> {
        match self {
            Self::Torch(torch) => torch.borrow(argument, object),
            Self::NumPy(numpy) => numpy.borrow(argument, object, usage),
            Self::CuPy => cupy::borrow(argument, object),
            Self::Jax => jax::borrow(argument, object, usage),
        }
    }

    /// Where work on one of this library's arrays goes.
    pub fn context(self, argument: Argument, array: &Array<'_>) -> Result<Context> {
        let py = array.object.py();
        match self {
            Self::Torch(torch) => {
                torch.check_not_traced(argument, py)?;
                torch.context(py, array.device)
            }
            Self::CuPy => cupy::context(py, array.device),
            Self::NumPy(_) | Self::Jax => Ok(Context::current(array.device)?),
        }
    }

    /// A new row-major array for a result of this library, on the device of `like`.
    pub fn empty<'py>(
        self,
        argument: Argument,
        like: &Array<'py>,
        shape: &[usize],
        dtype: DType,
    ) -> Result<Array<'py>> {
        match self {
            Self::Torch(torch) => torch.empty(argument, like, shape, dtype),
            Self::NumPy(numpy) => numpy.empty(argument, like.object.py(), shape, dtype),
            Self::CuPy => cupy::empty(argument, like, shape, dtype),
            Self::Jax => jax::stage(argument, like, shape, dtype),
        }
    }
}

/// A member of a module, if that has been imported already.
pub fn imported<'py>(
    py: Python<'py>,
    module: &str,
    name: &str,
) -> PyResult<Option<Bound<'py, PyAny>>> {
    py.import("sys")?.getattr("modules")?.call_method1("get", (module,))?.getattr_opt(name)
}

/// Whether `object` is an instance of a class, without importing the module of that class.
pub fn is_instance_of(object: &Bound<'_, PyAny>, module: &str, class: &str) -> PyResult<bool> {
    imported(object.py(), module, class)?.map_or(Ok(false), |class| object.is_instance(&class))
}

/// A library's object for each of our dtypes that it has.
pub struct DTypes(Vec<(DType, Py<PyAny>)>);

impl DTypes {
    pub fn new<'py>(by_name: impl Fn(&str) -> PyResult<Bound<'py, PyAny>>) -> Self {
        let find = |&dtype: &DType| Some((dtype, by_name(python_name(dtype)).ok()?.unbind()));
        Self(DType::ALL.iter().filter_map(find).collect())
    }

    pub fn theirs(&self, argument: Argument, dtype: DType) -> Result<&Py<PyAny>> {
        let found = self.0.iter().find(|(ours, _)| *ours == dtype);
        found.map(|(_, theirs)| theirs).ok_or_else(|| unsupported(argument, python_name(dtype)))
    }

    fn ours(&self, object: &Bound<'_, PyAny>) -> Option<DType> {
        self.0.iter().find(|(_, theirs)| theirs.is(object)).map(|&(ours, _)| ours)
    }
}

/// Reads a dtype of either library, a NumPy scalar type, or a name such as "int32".
pub fn parse_dtype(argument: Argument, object: &Bound<'_, PyAny>) -> Result<DType> {
    let py = object.py();
    if let Some(dtype) = Torch::known(py).and_then(|torch| torch.dtypes.ours(object)) {
        return Ok(dtype);
    }
    let name = match object.getattr_opt(intern!(py, "__name__"))? {
        Some(name) => name.str()?,
        None => object.str()?,
    };
    let name = name.to_str()?;
    let name = name.trim_start_matches("torch.");
    DType::ALL.iter().copied().find(|&dtype| python_name(dtype) == name).ok_or_else(|| {
        argument.refuse::<PyTypeError>(format_args!("is {object}; use a dtype such as int32"))
    })
}

pub fn unsupported(argument: Argument, dtype: impl std::fmt::Display) -> Exception {
    argument.refuse::<PyTypeError>(format_args!(
        "has dtype {dtype}; convert it to bool, an integer or a float of 16, 32 or 64 bits"
    ))
}

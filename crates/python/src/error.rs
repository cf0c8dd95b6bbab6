//! Errors as ordinary Python exceptions.

use std::fmt::{self, Display};

use ordinate::{Error, Fault, storage::StorageError};
use pyo3::{
    PyErr, PyTypeInfo, Python,
    exceptions::{PyIndexError, PyMemoryError, PyRuntimeError, PyTypeError, PyValueError},
};

use crate::torch::ScratchError;

pub type Result<T> = std::result::Result<T, Exception>;

/// An exception that `?` can make from Python's errors and from ours.
pub struct Exception(PyErr);

impl From<Exception> for PyErr {
    fn from(exception: Exception) -> Self {
        exception.0
    }
}

impl From<PyErr> for Exception {
    fn from(error: PyErr) -> Self {
        Self(error)
    }
}

impl From<Error> for Exception {
    fn from(error: Error) -> Self {
        let message = error.to_string();
        Self(match (&error, error.fault()) {
            (_, Some(Fault::Dim { .. } | Fault::Index { .. } | Fault::IndexValue { .. })) => {
                PyIndexError::new_err(message)
            }
            (_, Some(Fault::DType { .. })) => PyTypeError::new_err(message),
            (_, Some(Fault::OutOfMemory { .. })) => PyMemoryError::new_err(message),
            (_, Some(_)) => PyValueError::new_err(message),
            (Error::Storage(StorageError::OutOfHostMemory { .. }), _) => {
                PyMemoryError::new_err(message)
            }
            (Error::Storage(StorageError::Foreign(cause)), _)
                if let Some(scratch) = cause.downcast_ref::<ScratchError>() =>
            {
                scratch.to_exception()
            }
            (Error::Storage(StorageError::Foreign(cause)), _)
                if let Some(raised) = cause.downcast_ref::<PyErr>() =>
            {
                Python::attach(|py| raised.clone_ref(py))
            }
            _ => PyRuntimeError::new_err(message),
        })
    }
}

impl From<ordinate::raw::Error> for Exception {
    fn from(error: ordinate::raw::Error) -> Self {
        Error::from(error).into()
    }
}

impl From<StorageError> for Exception {
    fn from(error: StorageError) -> Self {
        Error::from(error).into()
    }
}

/// An argument of an operation, as messages name it.
#[derive(Clone, Copy)]
pub struct Argument {
    pub op: &'static str,
    pub name: &'static str,
}

impl Display for Argument {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: `{}`", self.op, self.name)
    }
}

impl Argument {
    /// An exception of type `E`. `problem` completes a sentence about the argument.
    #[cold]
    pub fn refuse<E: PyTypeInfo>(self, problem: impl Display) -> Exception {
        Exception(PyErr::new::<E, _>(format!("{self} {problem}")))
    }
}

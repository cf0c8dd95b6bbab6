//! The one error type of the public API.

use ordinate_storage::StorageError;

use crate::Fault;

/// The result of an operation.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an operation failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An operation refused its arguments.
    #[error(transparent)]
    Argument(#[from] ordinate_tensor::Error),

    /// A device, a stream or an allocation failed.
    #[error(transparent)]
    Storage(#[from] StorageError),

    /// A GPU kernel could not be compiled, loaded or launched.
    #[cfg(feature = "cuda")]
    #[error(transparent)]
    Kernel(ordinate_kernels_cuda::Error),

    /// cuBLAS or cuSOLVER is missing, or has failed.
    #[cfg(feature = "linalg")]
    #[error(transparent)]
    Library(ordinate_blas::Error),

    /// A tensor file could not be read.
    #[cfg(any(feature = "npy", feature = "safetensors"))]
    #[error("cannot load {}: {fault}", path.display())]
    File {
        /// The file.
        path: std::path::PathBuf,
        /// What is wrong with it.
        fault: crate::FileFault,
    },

    /// A tensor file could not be written. One that was there before is unchanged.
    #[cfg(any(feature = "npy", feature = "safetensors"))]
    #[error("cannot save {}: {fault}", path.display())]
    Save {
        /// The file.
        path: std::path::PathBuf,
        /// What stood in the way.
        fault: crate::FileFault,
    },
}

impl Error {
    /// What was wrong with the arguments, if that is why the operation failed.
    ///
    /// ```
    /// # use ordinate::*;
    /// let error = Tensor::from_vec(vec![1, 2], &[2])?.topk(3, 0).unwrap_err();
    /// assert!(matches!(error.fault(), Some(Fault::K { most: 2, .. })));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn fault(&self) -> Option<&Fault> {
        match self {
            Error::Argument(error) => Some(error.fault()),
            _ => None,
        }
    }
}

#[cfg(feature = "cuda")]
impl From<ordinate_kernels_cuda::Error> for Error {
    fn from(error: ordinate_kernels_cuda::Error) -> Self {
        // Running out of memory looks the same whether it was for an output or for scratch.
        match error {
            ordinate_kernels_cuda::Error::Storage(error) => Error::Storage(error),
            error => Error::Kernel(error),
        }
    }
}

#[cfg(feature = "linalg")]
impl From<ordinate_blas::Error> for Error {
    fn from(error: ordinate_blas::Error) -> Self {
        match error {
            ordinate_blas::Error::Argument(error) => error.into(),
            ordinate_blas::Error::Storage(error) => error.into(),
            #[cfg(feature = "cuda")]
            ordinate_blas::Error::Kernel(error) => error.into(),
            error => Error::Library(error),
        }
    }
}

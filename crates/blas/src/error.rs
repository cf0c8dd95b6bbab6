use ordinate_storage::StorageError;

/// The result of linear algebra.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why linear algebra failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant and fields")]
pub enum Error {
    #[error(transparent)]
    Argument(#[from] ordinate_tensor::Error),
    #[error(transparent)]
    Storage(#[from] StorageError),
    #[cfg(feature = "cuda")]
    #[error(transparent)]
    Kernel(#[from] ordinate_kernels_cuda::Error),
    #[error(
        "{op}: {library} from CUDA 12 or 13 is needed, and {problem}; install it (the CUDA \
         toolkit, or `pip install {package}`) and put its folder on the library path or in \
         ORDINATE_NVRTC"
    )]
    NoLibrary { op: &'static str, library: &'static str, package: &'static str, problem: String },
    #[error("{op}: {call} failed with status {status}")]
    Library { op: &'static str, call: &'static str, status: i32 },
}

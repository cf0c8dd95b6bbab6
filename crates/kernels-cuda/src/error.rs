use ordinate_storage::{DeviceLimits, StorageError};

use crate::{
    ModeProblem, ModeStrategy, RankProblem, RankStrategy, SortProblem, SortStrategy, TopKProblem,
    TopKStrategy,
};

/// The result of queueing GPU work.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why GPU work could not be queued.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant and fields")]
pub enum Error {
    #[error(transparent)]
    Storage(#[from] StorageError),
    #[error(
        "NVRTC {}.{} or newer is needed to compile kernels, and {}; install it (the CUDA toolkit, or \
         `pip install nvidia-cuda-nvrtc`) and put its folder on the library path or in ORDINATE_NVRTC",
        needed.0, needed.1,
        found.map_or("none was found".into(), |(major, minor)| format!("the one found is {major}.{minor}"))
    )]
    NoNvrtc { needed: (i32, i32), found: Option<(i32, i32)> },
    #[error(
        "there is no prebuilt `{file}` (write it with `cargo xtask build-kernels` from these \
         sources, and set ORDINATE_KERNELS to its folder), and {cause}"
    )]
    NoCode { file: String, cause: Box<Error> },
    #[error("NVRTC could not compile `{file}`:\n{log}")]
    Compile { file: String, log: String },
    #[error("`{0}` is not a target; use one such as sm_90 or compute_80, from 75 up")]
    Target(String),
    #[error("the GPU has compute capability {0}.{1}, and the kernels need 7.5 or newer")]
    OldGpu(u32, u32),
    #[error(
        "`limits` needs a multiprocessor with 1024 threads and 48 KiB of shared memory for a \
         block, but is {0:?}; start from `Device::limits`"
    )]
    Limits(DeviceLimits),
    #[error("mode: {strategy:?} cannot serve {problem:?} on this GPU")]
    ModeStrategy { strategy: ModeStrategy, problem: ModeProblem },
    #[error("sort: {strategy:?} cannot serve {problem:?} on this GPU")]
    SortStrategy { strategy: SortStrategy, problem: SortProblem },
    #[error("{strategy:?} cannot select the ranks of {problem:?}")]
    RankStrategy { strategy: RankStrategy, problem: RankProblem },
    #[error("topk: {strategy:?} cannot serve {problem:?} on this GPU")]
    Strategy { strategy: TopKStrategy, problem: TopKProblem },
}

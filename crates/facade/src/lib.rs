#![doc = include_str!("../README.md")]

mod backend;
mod create;
mod display;
mod error;
#[cfg(any(feature = "npy", feature = "safetensors"))]
mod files;
mod generate;
mod host;
#[cfg(feature = "linalg")]
mod linalg;
mod neighbours;
mod ops;
#[cfg(feature = "cuda")]
mod streams;
mod strided;
mod tensor;
mod views;

pub use error::{Error, Result};
#[cfg(any(feature = "npy", feature = "safetensors"))]
pub use files::{Entry, FileFault, TensorFile};
pub use host::{dim_apply, par_dim_apply};
#[cfg(feature = "linalg")]
pub use linalg::*;
pub use ops::*;
pub use ordinate_kernels_cpu::{num_threads, set_num_threads};
#[cfg(feature = "cuda")]
pub use ordinate_kernels_cuda::add_nvrtc_directory;
pub use ordinate_storage::{self as storage, Context, Device};
#[cfg(feature = "cuda")]
pub use ordinate_storage::{DeviceAllocator, Event, MemoryStats, Priority, Stream};
pub use ordinate_tensor::{
    self as raw, DType, Element, Fault, Interpolation, Layout, Reduction, Scalar, bf16, f16,
    with_element,
};
#[cfg(feature = "cuda")]
pub use streams::Graph;
pub use tensor::{Data, SharedData, Tensor, TensorBase, TensorView, TensorViewMut};

#[cfg(doctest)]
#[doc = include_str!("../../../README.md")]
struct Readme;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/operations.md")]
struct Manual;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/indexing.md")]
struct Indexing;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/reductions.md")]
struct Reductions;

#[cfg(all(doctest, feature = "cudarc", feature = "ndarray"))]
#[doc = include_str!("../../../docs/neighbours.md")]
struct Neighbours;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/pointwise.md")]
struct PointwiseManual;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/scans.md")]
struct Scans;

#[cfg(all(doctest, feature = "cuda"))]
#[doc = include_str!("../../../docs/streams-and-memory.md")]
struct StreamsAndMemory;

#[cfg(all(doctest, feature = "linalg"))]
#[doc = include_str!("../../../docs/linear-algebra.md")]
struct LinearAlgebra;

#![doc = include_str!("../README.md")]

#[cfg(feature = "cuda")]
mod allocator;
mod context;
mod copy;
#[cfg(feature = "cuda")]
mod cuda;
mod device;
mod error;
mod host;
#[cfg(feature = "cuda")]
mod lock;
mod span;
mod storage;

#[cfg(feature = "cuda")]
pub use allocator::MemoryStats;
pub use context::Context;
pub use copy::copy;
#[cfg(feature = "cuda")]
pub use cuda::{
    DeviceAllocator, Event, ForeignAllocator, ForeignBlock, Function, Graph, Launch, LaunchShape,
    Module, Priority, Stream, empty_pinned_cache, with_cuda_slice, with_cuda_slice_mut,
};
pub use device::{Device, DeviceLimits};
pub use error::{Result, StorageError};
pub use host::{advise_huge_pages, empty_host_cache};
pub use span::{StorageMut, StorageRef};
pub use storage::Storage;

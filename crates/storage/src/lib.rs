#![doc = include_str!("../README.md")]

mod context;
mod copy;
#[cfg(feature = "cuda")]
mod cuda;
mod device;
mod error;
mod host;
mod span;
mod storage;

pub use context::Context;
pub use copy::copy;
#[cfg(feature = "cuda")]
pub use cuda::{
    Event, ForeignAllocator, ForeignBlock, Function, Launch, LaunchShape, Module, Priority, Stream,
};
pub use device::{Device, DeviceLimits};
pub use error::{Result, StorageError};
pub use host::advise_huge_pages;
pub use span::{StorageMut, StorageRef};
pub use storage::Storage;

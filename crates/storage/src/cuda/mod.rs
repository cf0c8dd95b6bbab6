//! Everything that talks to the CUDA driver.

mod capture;
mod device_allocator;
mod driver;
mod event;
mod gpu;
mod graph;
mod launch;
mod memory;
mod module;
mod pages;
mod pinned;
mod pinned_cache;
mod queue;
mod slices;
mod stream;
mod target;
mod transfer;
mod usage;

use crate::lock::lock;

pub use device_allocator::DeviceAllocator;
pub use event::Event;
pub(crate) use gpu::{card, cards};
pub use graph::Graph;
pub use launch::{Launch, LaunchShape};
pub(crate) use memory::DeviceMemory;
pub use module::{Function, Module};
pub(crate) use pinned::PinnedMemory;
pub use pinned::empty_pinned_cache;
pub(crate) use queue::Queue;
pub use slices::{with_cuda_slice, with_cuda_slice_mut};
pub use stream::{Priority, Stream};
pub(crate) use target::Target;
pub use target::{ForeignAllocator, ForeignBlock};
pub(crate) use transfer::transfer;

//! Everything that talks to the CUDA driver.

mod driver;
mod event;
mod gpu;
mod launch;
mod memory;
mod module;
mod queue;
mod stream;
mod target;
mod transfer;
mod usage;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use event::Event;
pub(crate) use gpu::{card, cards};
pub use launch::{Launch, LaunchShape};
pub(crate) use memory::DeviceMemory;
pub use module::{Function, Module};
pub(crate) use queue::Queue;
pub use stream::{Priority, Stream};
pub(crate) use target::Target;
pub use target::{ForeignAllocator, ForeignBlock};
pub(crate) use transfer::transfer;

/// Locks a mutex. No caller's code runs under these locks, so poison means nothing here.
#[inline]
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

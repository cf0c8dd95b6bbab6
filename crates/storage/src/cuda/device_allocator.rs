use std::{fmt, sync::atomic::Ordering};

use super::{gpu::Gpu, pages::Pages};
use crate::{Device, MemoryStats, Result, allocator::Allocator};

/// The caching allocator of one GPU, which serves all [`Storage`](crate::Storage) on it.
///
/// ```no_run
/// use ordinate_storage::{Device, DeviceAllocator};
///
/// let allocator = DeviceAllocator::of(Device::Cuda(0))?;
/// allocator.set_limit(Some(8 << 30))?;
/// println!("at most {} bytes in use", allocator.stats()?.peak_in_use);
/// # Ok::<(), ordinate_storage::StorageError>(())
/// ```
#[derive(Clone, Copy)]
pub struct DeviceAllocator(&'static Gpu);

impl DeviceAllocator {
    /// The allocator of `device`.
    pub fn of(device: Device) -> Result<DeviceAllocator> {
        Gpu::get(device.ordinal("the caching allocator")?).map(DeviceAllocator)
    }

    fn allocator(self) -> Result<&'static Allocator<Pages>> {
        self.0.allocator()
    }

    /// What it holds now, and has held at most.
    pub fn stats(self) -> Result<MemoryStats> {
        Ok(self.allocator()?.stats())
    }

    /// Lowers the peaks to the present figures.
    pub fn reset_peaks(self) -> Result<()> {
        self.allocator().map(Allocator::reset_peaks)
    }

    /// Refuses to grow past `bytes` of reserved memory, or lifts the limit.
    pub fn set_limit(self, bytes: Option<u64>) -> Result<()> {
        self.allocator().map(|allocator| allocator.set_limit(bytes))
    }

    /// Returns cached memory to the driver, after waiting for the streams that used it.
    pub fn empty_cache(self) -> Result<()> {
        self.allocator()?.empty_cache()
    }

    /// Turns the cache on or off for later requests.
    ///
    /// With it off, each storage is a driver allocation of its exact size, so `compute-sanitizer`
    /// sees every access out of bounds, and each drop waits for the GPU. It starts off if
    /// `ORDINATE_CUDA_CACHE` is `0`, and stays off on a GPU with no virtual memory management.
    pub fn set_caching(self, on: bool) -> Result<()> {
        let supported = self.allocator()?.driver.are_supported();
        self.0.caching.store(on && supported, Ordering::Relaxed);
        Ok(())
    }
}

impl fmt::Debug for DeviceAllocator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "DeviceAllocator(cuda:{})", self.0.ordinal)
    }
}

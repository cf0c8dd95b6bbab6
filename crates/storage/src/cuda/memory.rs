//! A block of device memory: where it came from, who uses it, and how it goes back.

use std::sync::{Arc, Mutex, PoisonError, atomic::Ordering};

use super::{
    Queue, Target,
    driver::{check_not_forked, fetch, sys, unless_out_of_memory},
    gpu::Gpu,
    lock,
    usage::Usage,
};
use crate::{
    Device, Result,
    allocator::{Allocation, Driver, PoolId},
};

/// Shared by a storage and the graphs that use it.
pub(crate) struct DeviceMemory {
    pub address: u64,
    pub(super) len: usize,
    pub(super) gpu: &'static Gpu,
    /// The stream that can reuse the block with no wait. A graph's results have none.
    home: Option<&'static Queue>,
    pub(super) usage: Mutex<Usage>,
    source: Source,
}

enum Source {
    Cache(Allocation),
    Driver,
    Foreign(Box<dyn Send + Sync>),
}

impl DeviceMemory {
    /// Allocates a non-zero number of bytes.
    #[inline]
    pub fn new(target: &Target, len: usize) -> Result<Arc<DeviceMemory>> {
        let queue = target.stream.queue;
        let build = |(address, source), home| {
            let usage = Mutex::new(Usage::new(home));
            Arc::new(DeviceMemory { address, len, gpu: queue.gpu, home, usage, source })
        };
        if let Some(capture) = &queue.capture {
            return capture.with(|recording| {
                let memory = build(allocate(queue.gpu, recording.pool, len)?, None);
                recording.adopt(&memory, matches!(memory.source, Source::Cache(_)));
                Ok(memory)
            });
        }
        let block = match &target.allocator {
            Some(allocator) => {
                let block = allocator.allocate(len, &target.stream)?;
                (block.address, Source::Foreign(block.owner))
            }
            None => allocate(queue.gpu, queue.pool()?, len)?,
        };
        Ok(build(block, Some(queue)))
    }

    #[inline]
    pub fn device(&self) -> Device {
        Device::Cuda(self.gpu.ordinal)
    }

    pub fn record_stream(&self, queue: &'static Queue) -> Result<()> {
        check_not_forked()?;
        queue.check_not_for_capture("record_stream")?;
        lock(&self.usage).record_stream(queue);
        Ok(())
    }

    fn free_uncached(&self, users: &[&'static Queue]) -> Result<()> {
        let allocator = self.gpu.allocator()?;
        for &queue in self.home.iter().chain(users) {
            allocator.driver.record(queue)?.synchronize()?;
        }
        let _bound = self.gpu.bind_outside_capture()?;
        // SAFETY: the address is from `cuMemAlloc`, and all work that used it has finished.
        unsafe { sys::cuMemFree_v2(self.address) };
        allocator.remove_uncached(self.len as u64);
        Ok(())
    }
}

#[inline]
fn allocate(gpu: &'static Gpu, pool: PoolId, len: usize) -> Result<(u64, Source)> {
    if gpu.caching.load(Ordering::Relaxed) {
        let allocation = gpu.allocator()?.allocate(pool, len as u64)?;
        Ok((allocation.address, Source::Cache(allocation)))
    } else {
        Ok((allocate_uncached(gpu, len)?, Source::Driver))
    }
}

#[cold]
fn allocate_uncached(gpu: &'static Gpu, len: usize) -> Result<u64> {
    let (allocator, _bound) = (gpu.allocator()?, gpu.bind_outside_capture()?);
    allocator.allocate_uncached(len as u64, || {
        // SAFETY: the context is current.
        unless_out_of_memory(unsafe { fetch!(cuMemAlloc_v2(len)) })
    })
}

impl Drop for DeviceMemory {
    #[inline]
    fn drop(&mut self) {
        // Memory that cannot be freed safely, in a forked child or after a failure, is leaked.
        let Ok(allocator) = self.gpu.allocator() else { return };
        let usage = self.usage.get_mut().unwrap_or_else(PoisonError::into_inner);
        let users = usage.other_users(self.home);
        match std::mem::replace(&mut self.source, Source::Driver) {
            Source::Cache(allocation) => allocator.free(allocation, &users),
            Source::Driver => drop(self.free_uncached(&users)),
            Source::Foreign(owner) => {
                let precedes = |&user| self.home.is_some_and(|home| home.wait_for(user).is_ok());
                if !users.iter().all(precedes) {
                    std::mem::forget(owner);
                }
            }
        }
    }
}

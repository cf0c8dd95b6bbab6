//! A block of device memory: where it came from, who uses it, and how it goes back.

use std::sync::{Arc, OnceLock};

use super::{
    Queue, Target,
    driver::{check_not_forked, fetch, sys, unless_out_of_memory},
    gpu::Gpu,
    usage::Usage,
};
use crate::{
    Device, Result,
    allocator::{Allocation, Driver},
    lock::QuickLock,
};

/// The memory of a storage, or of scratch.
pub(crate) struct DeviceMemory {
    pub address: u64,
    pub(super) len: usize,
    pub(super) gpu: &'static Gpu,
    /// The block, until a graph wants to keep it and it moves to `shared`. All other memory is
    /// spared the cost of a reference count.
    block: QuickLock<Option<Block>>,
    shared: OnceLock<Arc<DeviceMemory>>,
}

struct Block {
    gpu: &'static Gpu,
    /// The stream that can reuse the block with no wait. A graph's results have none.
    home: Option<&'static Queue>,
    usage: Usage,
    source: Option<Source>,
}

enum Source {
    Cache(Allocation),
    Driver { address: u64, len: usize },
    Foreign(Box<dyn Send + Sync>),
}

impl DeviceMemory {
    /// Allocates a non-zero number of bytes.
    #[inline]
    pub fn new(target: &Target, len: usize) -> Result<Box<DeviceMemory>> {
        let queue = target.stream.queue;
        let gpu = queue.gpu;
        if queue.capture.is_some() || target.allocator.is_some() || !gpu.is_caching() {
            return DeviceMemory::from_elsewhere(target, len);
        }
        let allocation = gpu.allocator()?.allocate(queue.pool()?, len as u64)?;
        Ok(DeviceMemory::boxed(
            gpu,
            allocation.address,
            len,
            Some(queue),
            Source::Cache(allocation),
        ))
    }

    /// Allocates from anywhere but the stream's own pool.
    #[inline(never)]
    fn from_elsewhere(target: &Target, len: usize) -> Result<Box<DeviceMemory>> {
        let queue = target.stream.queue;
        let gpu = queue.gpu;
        if let Some(capture) = &queue.capture {
            return capture.with(|recording| {
                let in_pool = gpu.is_caching();
                let (address, source) = if in_pool {
                    let allocation = gpu.allocator()?.allocate(recording.pool, len as u64)?;
                    (allocation.address, Source::Cache(allocation))
                } else {
                    allocate_uncached(gpu, len)?
                };
                let memory = DeviceMemory::boxed(gpu, address, len, None, source);
                recording.adopt(memory.share(), in_pool);
                Ok(memory)
            });
        }
        let (address, source) = match &target.allocator {
            Some(allocator) => {
                let block = allocator.allocate(len, &target.stream)?;
                (block.address, Source::Foreign(block.owner))
            }
            None => allocate_uncached(gpu, len)?,
        };
        Ok(DeviceMemory::boxed(gpu, address, len, Some(queue), source))
    }

    #[inline]
    fn boxed(
        gpu: &'static Gpu,
        address: u64,
        len: usize,
        home: Option<&'static Queue>,
        source: Source,
    ) -> Box<DeviceMemory> {
        // Allocating first lets the fields be written in place.
        Box::write(Box::new_uninit(), {
            let block = Block { gpu, home, usage: Usage::new(home), source: Some(source) };
            DeviceMemory {
                address,
                len,
                gpu,
                block: QuickLock::new(Some(block)),
                shared: OnceLock::new(),
            }
        })
    }

    #[inline]
    pub fn device(&self) -> Device {
        Device::Cuda(self.gpu.ordinal)
    }

    /// The same memory, which now lasts until `self` and every clone of the result are dropped.
    pub(super) fn share(&self) -> &Arc<DeviceMemory> {
        self.shared.get_or_init(|| {
            let block = QuickLock::new(self.block.lock().take());
            Arc::new(DeviceMemory { block, shared: OnceLock::new(), ..*self })
        })
    }

    /// The result of `share`, if it has been called.
    pub(super) fn shared(&self) -> Option<&Arc<DeviceMemory>> {
        self.shared.get()
    }

    #[inline]
    pub(super) fn with_usage<R>(&self, work: impl FnOnce(&mut Usage) -> R) -> R {
        let mut memory = self;
        loop {
            if let Some(block) = memory.block.lock().as_mut() {
                return work(&mut block.usage);
            }
            memory = memory.share();
        }
    }

    pub fn record_stream(&self, queue: &'static Queue) -> Result<()> {
        check_not_forked()?;
        queue.check_not_for_capture("record_stream")?;
        self.with_usage(|usage| usage.record_stream(queue));
        Ok(())
    }
}

fn allocate_uncached(gpu: &'static Gpu, len: usize) -> Result<(u64, Source)> {
    let (allocator, _bound) = (gpu.allocator()?, gpu.bind_outside_capture()?);
    let address = allocator.allocate_uncached(len as u64, || {
        // SAFETY: the context is current.
        unless_out_of_memory(unsafe { fetch!(cuMemAlloc_v2(len)) })
    })?;
    Ok((address, Source::Driver { address, len }))
}

impl Block {
    /// Memory that cannot be freed safely, in a forked child or after a failure, is leaked.
    #[inline(never)]
    fn free(&self, source: Source) -> Result<()> {
        let allocator = self.gpu.allocator()?;
        let users = self.usage.other_users(self.home);
        match source {
            Source::Cache(allocation) => allocator.free(&allocation, &users),
            Source::Driver { address, len } => {
                for &queue in self.home.iter().chain(&users) {
                    allocator.driver.record(queue)?.synchronize()?;
                }
                let _bound = self.gpu.bind_outside_capture()?;
                // SAFETY: the address is from `cuMemAlloc`, and all work on it has finished.
                unsafe { sys::cuMemFree_v2(address) };
                allocator.remove_uncached(len as u64);
            }
            Source::Foreign(owner) => {
                let precedes = |&user| self.home.is_some_and(|home| home.wait_for(user).is_ok());
                if !users.iter().all(precedes) {
                    std::mem::forget(owner);
                }
            }
        }
        Ok(())
    }
}

impl Drop for Block {
    #[inline]
    fn drop(&mut self) {
        if let Some(Source::Cache(allocation)) = &self.source
            && self.usage.stayed_on(self.home)
            && let Ok(allocator) = self.gpu.allocator()
        {
            allocator.free(allocation, &[]);
        } else if let Some(source) = self.source.take() {
            let _ = self.free(source);
        }
    }
}

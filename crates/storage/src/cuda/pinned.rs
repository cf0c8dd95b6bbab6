//! Page-locked host memory, which a GPU copies to and from while the host carries on.

use std::{
    ptr::NonNull,
    sync::{Mutex, MutexGuard, PoisonError},
};

use smallvec::SmallVec;

use super::{
    Event, Queue,
    driver::{call, check_not_forked, sys, unless_out_of_memory},
    gpu::Gpu,
    lock,
    pinned_cache::{PinnedCache, capacity_for},
    usage::Access,
};
use crate::{Result, StorageError};

/// Past this, the cache gives up idle buffers before it pins more.
const CACHE_BYTES: usize = 1 << 30;

/// One cache serves all GPUs.
static CACHE: Mutex<PinnedCache<Buffer>> = Mutex::new(PinnedCache::new());

pub(crate) struct PinnedMemory {
    pub start: NonNull<u8>,
    capacity: usize,
    gpu: &'static Gpu,
    copies: Mutex<Copies>,
}

// SAFETY: the memory is owned, and reached only through spans that borrow it.
unsafe impl Send for PinnedMemory {}
// SAFETY: as above.
unsafe impl Sync for PinnedMemory {}

/// The copies that may still be running: the last of each kind on each stream.
#[derive(Default)]
pub(super) struct Copies(SmallVec<[(&'static Queue, Access, Event); 1]>);

impl Copies {
    /// Orders `queue` after the copies that conflict with `access`.
    pub fn precede(&self, queue: &'static Queue, access: Access) -> Result<()> {
        let mut conflicts =
            self.0.iter().filter(|copy| copy.0 != queue && conflict(copy.1, access));
        conflicts.try_for_each(|(_, _, event)| queue.wait_event(event))
    }

    pub fn add(&mut self, queue: &'static Queue, access: Access, event: Event) {
        self.0.retain(|copy| (copy.0, copy.1) != (queue, access));
        self.0.push((queue, access, event));
    }

    fn are_complete(&self) -> bool {
        self.0.iter().all(|(_, _, event)| matches!(event.is_complete(), Ok(true)))
    }
}

fn conflict(a: Access, b: Access) -> bool {
    a.max(b) == Access::Write
}

/// A cached allocation.
struct Buffer {
    start: NonNull<u8>,
    gpu: &'static Gpu,
    copies: Copies,
}

// SAFETY: the memory is owned.
unsafe impl Send for Buffer {}

impl Buffer {
    fn pin(gpu: &'static Gpu, capacity: usize) -> Result<Option<Buffer>> {
        let _bound = gpu.bind_outside_capture()?;
        let mut start = std::ptr::null_mut();
        // SAFETY: the context is current, and the pointer is to a local.
        let pinned =
            unsafe { call!(cuMemHostAlloc(&mut start, capacity, sys::CU_MEMHOSTALLOC_PORTABLE)) };
        let start = unless_out_of_memory(pinned)?.and(NonNull::new(start.cast::<u8>()));
        Ok(start.map(|start| {
            // SAFETY: these bytes have just been allocated.
            unsafe { start.write_bytes(0, capacity) };
            Buffer { start, gpu, copies: Copies::default() }
        }))
    }

    fn unpin(self) -> Result<()> {
        self.copies.0.iter().try_for_each(|(_, _, event)| event.synchronize())?;
        let _bound = self.gpu.bind_outside_capture()?;
        // SAFETY: the memory is from `cuMemHostAlloc`, and its copies have finished.
        unsafe { call!(cuMemFreeHost(self.start.as_ptr().cast())) }
    }
}

impl PinnedMemory {
    /// Allocates at least `len` bytes, which hold zeros or what an earlier owner left.
    pub fn new(queue: &'static Queue, len: usize) -> Result<PinnedMemory> {
        check_not_forked()?;
        let too_large = || StorageError::OutOfHostMemory { requested: len };
        let capacity = capacity_for(len).ok_or_else(too_large)?;
        let is_idle = |buffer: &Buffer| buffer.copies.are_complete();
        let mut buffer = lock(&CACHE).take(capacity, is_idle);
        if buffer.is_none() {
            let surplus = lock(&CACHE).shrink_to(CACHE_BYTES, is_idle);
            surplus.into_iter().try_for_each(Buffer::unpin)?;
            buffer = Buffer::pin(queue.gpu, capacity)?;
        }
        if buffer.is_none() {
            empty_pinned_cache()?;
            buffer = Buffer::pin(queue.gpu, capacity)?;
        }
        let Buffer { start, gpu, .. } = buffer.ok_or_else(too_large)?;
        Ok(PinnedMemory { start, capacity, gpu, copies: Mutex::default() })
    }

    pub(super) fn copies(&self) -> MutexGuard<'_, Copies> {
        lock(&self.copies)
    }

    /// Waits until the host may read the memory or, if `writing`, write it.
    pub fn wait_for_copies(&self, writing: bool) -> Result<()> {
        check_not_forked()?;
        let access = if writing { Access::Write } else { Access::Read };
        let mut copies = self.copies();
        while let Some(index) = copies.0.iter().position(|copy| conflict(copy.1, access)) {
            copies.0[index].2.synchronize()?;
            copies.0.swap_remove(index);
        }
        Ok(())
    }
}

impl Drop for PinnedMemory {
    fn drop(&mut self) {
        if check_not_forked().is_ok() {
            let copies =
                std::mem::take(self.copies.get_mut().unwrap_or_else(PoisonError::into_inner));
            lock(&CACHE).put(self.capacity, Buffer { start: self.start, gpu: self.gpu, copies });
        }
    }
}

/// Returns the cache of pinned host memory to the system, after waiting for its copies.
pub fn empty_pinned_cache() -> Result<()> {
    check_not_forked()?;
    let buffers = lock(&CACHE).shrink_to(0, |_| true);
    buffers.into_iter().try_for_each(Buffer::unpin)
}

//! What is known about one CUDA stream: how far it has been ordered after each of the others.
//!
//! A stream's work is counted in epochs. Recording an event ends an epoch, and whoever waits for
//! that event has seen the epoch, along with all that the stream itself had seen.

use std::{
    ptr,
    sync::{
        Mutex, OnceLock,
        atomic::{AtomicU64, Ordering::SeqCst},
    },
};

use smallvec::SmallVec;

use super::{
    Event,
    capture::Capture,
    driver::{call, sys},
    gpu::Gpu,
    lock,
};
use crate::{Device, Result, StorageError, allocator::PoolId};

/// The low bits of the clock count open launches, and the rest is the epoch.
const OPEN_BITS: u32 = 16;

/// A stream and its counters. It lives as long as the process, so storage can name it freely.
pub(crate) struct Queue {
    pub(super) gpu: &'static Gpu,
    pub(super) handle: sys::CUstream,
    clock: AtomicU64,
    seen: Mutex<Marks>,
    pool: OnceLock<PoolId>,
    /// Set on the streams that are kept for capturing graphs.
    pub(super) capture: Option<Capture>,
}

// SAFETY: a stream handle can be used from any thread.
unsafe impl Send for Queue {}
// SAFETY: as above.
unsafe impl Sync for Queue {}

impl PartialEq for Queue {
    #[inline]
    fn eq(&self, other: &Queue) -> bool {
        ptr::eq(self, other)
    }
}

/// A stream's work up to the end of an epoch.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    pub queue: &'static Queue,
    epoch: u64,
}

/// The latest known mark of each stream.
#[derive(Clone, Default)]
pub(super) struct Marks(SmallVec<[Mark; 4]>);

impl Marks {
    pub fn covers(&self, mark: Mark) -> bool {
        self.0.iter().any(|known| known.queue == mark.queue && known.epoch >= mark.epoch)
    }

    fn add(&mut self, mark: Mark) {
        match self.0.iter_mut().find(|known| known.queue == mark.queue) {
            Some(known) => known.epoch = known.epoch.max(mark.epoch),
            None => self.0.push(mark),
        }
    }
}

impl Queue {
    pub(super) fn new(gpu: &'static Gpu, handle: sys::CUstream, capture: Option<Capture>) -> Queue {
        let clock = AtomicU64::new(1 << OPEN_BITS);
        Queue { gpu, handle, clock, seen: Mutex::default(), pool: OnceLock::new(), capture }
    }

    /// The stream's pool in the caching allocator.
    #[inline]
    pub(super) fn pool(&'static self) -> Result<PoolId> {
        let allocator = self.gpu.allocator()?;
        Ok(*self.pool.get_or_init(|| allocator.add_stream_pool(self)))
    }

    pub(super) fn check_not_for_capture(&self, operation: &'static str) -> Result<()> {
        if self.capture.is_some() { Err(StorageError::NotCapturable { operation }) } else { Ok(()) }
    }

    /// Also asks the driver, since the owner of a borrowed stream may be capturing it.
    pub(super) fn check_nobody_captures(&self, operation: &'static str) -> Result<()> {
        use sys::CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE as NONE;

        self.check_not_for_capture(operation)?;
        let _bound = self.gpu.bind()?;
        let mut status = NONE;
        // SAFETY: the handle is live, and the pointer is to a local.
        unsafe { call!(cuStreamIsCapturing(self.handle, &mut status))? };
        if status == NONE { Ok(()) } else { Err(StorageError::NotCapturable { operation }) }
    }

    #[inline]
    pub fn device(&self) -> Device {
        Device::Cuda(self.gpu.ordinal)
    }

    /// A mark that covers all work queued so far.
    #[inline]
    pub(super) fn now(&'static self) -> Mark {
        Mark { queue: self, epoch: self.clock.load(SeqCst) >> OPEN_BITS }
    }

    /// A mark that also covers all work queued until [`Queue::close`]: the epoch cannot end
    /// before then, whatever events other threads record.
    #[inline]
    pub(super) fn open(&'static self) -> Mark {
        Mark { queue: self, epoch: self.clock.fetch_add(1, SeqCst) >> OPEN_BITS }
    }

    #[inline]
    pub(super) fn close(&self) {
        self.clock.fetch_sub(1, SeqCst);
    }

    /// Ends the epoch if it can, and returns what an event recorded next is sure to cover.
    pub(super) fn end_epoch(&'static self) -> Marks {
        let advance =
            |clock: u64| (clock.trailing_zeros() >= OPEN_BITS).then_some(clock + (1 << OPEN_BITS));
        let epoch = match self.clock.fetch_update(SeqCst, SeqCst, advance) {
            Ok(clock) => clock >> OPEN_BITS,
            Err(clock) => (clock >> OPEN_BITS) - 1,
        };
        let mut covered = lock(&self.seen).clone();
        covered.add(Mark { queue: self, epoch });
        covered
    }

    /// Whether work queued here from now on runs after `mark`.
    #[inline]
    pub(super) fn is_after(&self, mark: Mark) -> bool {
        mark.queue == self || lock(&self.seen).covers(mark)
    }

    pub(super) fn wait_event(&self, event: &Event) -> Result<()> {
        self.check_not_for_capture("waiting for an event")?;
        let _bound = self.gpu.bind()?;
        // SAFETY: both handles are live.
        unsafe { call!(cuStreamWaitEvent(self.handle, event.raw().cast(), 0))? };
        let mut seen = lock(&self.seen);
        event.covered().0.iter().for_each(|&mark| seen.add(mark));
        Ok(())
    }

    /// Orders later work here after all that `other` has queued.
    pub(super) fn wait_for(&self, other: &'static Queue) -> Result<()> {
        self.wait_event(&Event::record(other, false)?)
    }

    pub(super) fn synchronize(&self) -> Result<()> {
        self.check_nobody_captures("waiting for the GPU")?;
        let _bound = self.gpu.bind()?;
        // SAFETY: the handle is live.
        unsafe { call!(cuStreamSynchronize(self.handle)) }
    }
}

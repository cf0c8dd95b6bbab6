use std::{
    ffi::c_void,
    fmt,
    sync::{Arc, Mutex},
    time::Duration,
};

use super::{
    Queue,
    driver::{call, check, check_not_forked, completed, fetch, sys},
    lock,
    queue::{Mark, Marks},
};
use crate::Result;

/// A point in a stream's work, from [`Stream::record_event`](crate::Stream::record_event).
#[derive(Clone)]
pub struct Event(Arc<Recorded>);

struct Recorded {
    queue: &'static Queue,
    handle: Handle,
    timed: bool,
    covered: Marks,
}

#[derive(Clone, Copy)]
struct Handle(sys::CUevent);

// SAFETY: an event handle can be used from any thread.
unsafe impl Send for Handle {}
// SAFETY: as above.
unsafe impl Sync for Handle {}

/// Dropped events, untimed and timed. Recording one again does not affect earlier waits for it.
#[derive(Default)]
pub(super) struct SpareEvents([Mutex<Vec<Handle>>; 2]);

impl Event {
    pub(super) fn record(queue: &'static Queue, timed: bool) -> Result<Event> {
        use sys::CUevent_flags::{CU_EVENT_DEFAULT, CU_EVENT_DISABLE_TIMING};

        queue.check_not_for_capture("recording an event")?;
        let gpu = queue.gpu;
        let _bound = gpu.bind()?;
        let spare = lock(&gpu.spare_events.0[usize::from(timed)]).pop();
        let flags = if timed { CU_EVENT_DEFAULT } else { CU_EVENT_DISABLE_TIMING };
        let handle = match spare {
            Some(handle) => handle,
            // SAFETY: the context is current.
            None => Handle(unsafe { fetch!(cuEventCreate(flags as u32))? }),
        };
        let event = Recorded { queue, handle, timed, covered: queue.end_epoch() };
        // SAFETY: both handles are live, and of the same context.
        unsafe { call!(cuEventRecord(handle.0, queue.handle))? };
        Ok(Event(Arc::new(event)))
    }

    pub(super) fn covered(&self) -> &Marks {
        &self.0.covered
    }

    /// Whether this was recorded on the stream of `mark`, after all of its work.
    pub(super) fn ends(&self, mark: Mark) -> bool {
        self.0.queue == mark.queue && self.0.covered.covers(mark)
    }

    /// The `CUevent`, for others to wait on while `self` lives. It must not be recorded again.
    pub fn raw(&self) -> *mut c_void {
        self.0.handle.0.cast()
    }

    /// Whether the work before the event has finished. This does not wait.
    pub fn is_complete(&self) -> Result<bool> {
        let _bound = self.0.queue.gpu.bind_outside_capture()?;
        // SAFETY: the handle is live.
        completed("cuEventQuery", unsafe { sys::cuEventQuery(self.0.handle.0) })
    }

    /// Waits for the work before the event.
    pub fn synchronize(&self) -> Result<()> {
        let _bound = self.0.queue.gpu.bind_outside_capture()?;
        // SAFETY: the handle is live.
        unsafe { call!(cuEventSynchronize(self.0.handle.0)) }
    }

    /// Waits for both events, and returns the GPU time from `start` to this one, or zero if this
    /// one came first.
    pub fn elapsed_since(&self, start: &Event) -> Result<Duration> {
        start.synchronize()?;
        self.synchronize()?;
        let _bound = self.0.queue.gpu.bind()?;
        // cudarc binds only the version of this function that CUDA 12.8 added.
        type Elapsed = unsafe extern "C" fn(*mut f32, sys::CUevent, sys::CUevent) -> sys::CUresult;
        let mut milliseconds = 0.0;
        // SAFETY: this is the function's signature, and both handles are live.
        let status = unsafe {
            match sys::culib().get::<Elapsed>(b"cuEventElapsedTime") {
                Ok(elapsed) => elapsed(&mut milliseconds, start.0.handle.0, self.0.handle.0),
                Err(_) => sys::CUresult::CUDA_ERROR_NOT_FOUND,
            }
        };
        check("cuEventElapsedTime", status)?;
        Ok(Duration::try_from_secs_f64(f64::from(milliseconds) / 1e3).unwrap_or_default())
    }
}

impl Drop for Recorded {
    fn drop(&mut self) {
        if check_not_forked().is_ok() {
            lock(&self.queue.gpu.spare_events.0[usize::from(self.timed)]).push(self.handle);
        }
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Event").field(&self.raw()).finish()
    }
}

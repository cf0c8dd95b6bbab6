use std::{cell::Cell, collections::HashMap, ffi::c_void, fmt, sync::Arc};

use super::{
    Event, Queue,
    driver::{call, check_not_forked, fetch, sys},
    gpu::Gpu,
};
use crate::{Context, Device, Result, StorageError};

/// The driver's `CU_STREAM_LEGACY` and `CU_STREAM_PER_THREAD`.
const LEGACY_HANDLE: usize = 1;
const PER_THREAD_HANDLE: usize = 2;

/// A queue of GPU work that runs in order. Clones are the same stream.
#[derive(Clone)]
pub struct Stream {
    pub(crate) queue: &'static Queue,
    _lease: Option<Arc<Lease>>,
}

/// Which stream's blocks the GPU starts first when several are ready.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Priority {
    /// The priority of the default stream.
    #[default]
    Normal,
    /// The highest that the GPU has.
    High,
}

/// What a stream was created for. It is reused only for the same.
#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Work(Priority),
    Capture,
}

/// The streams of one GPU.
#[derive(Default)]
pub(super) struct Streams {
    by_handle: HashMap<usize, &'static Queue>,
    /// Dropped streams. Storage may still name them, so they are reused, along with their cached
    /// memory, and never destroyed.
    spare: Vec<(&'static Queue, Purpose)>,
}

impl Streams {
    fn take_spare(&mut self, purpose: Purpose) -> Option<&'static Queue> {
        let index = self.spare.iter().rposition(|spare| spare.1 == purpose)?;
        Some(self.spare.remove(index).0)
    }

    fn borrowed(&mut self, gpu: &'static Gpu, handle: sys::CUstream) -> &'static Queue {
        let create = || &*Box::leak(Box::new(Queue::new(gpu, handle, None)));
        self.by_handle.entry(handle.addr()).or_insert_with(create)
    }
}

struct Lease {
    queue: &'static Queue,
    purpose: Purpose,
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let Ok(mut streams) = self.queue.gpu.streams() {
            streams.spare.push((self.queue, self.purpose));
        }
    }
}

impl Stream {
    /// A stream that runs alongside all others, the default stream included.
    ///
    /// Dropped streams are reused, so it may still be finishing the work of one.
    pub fn new(device: Device) -> Result<Stream> {
        Stream::with_priority(device, Priority::Normal)
    }

    /// A new stream with the given priority.
    pub fn with_priority(device: Device, priority: Priority) -> Result<Stream> {
        Stream::lease(Gpu::get(device.ordinal("creating a stream")?)?, Purpose::Work(priority))
    }

    pub(super) fn for_capture(gpu: &'static Gpu) -> Result<Stream> {
        Stream::lease(gpu, Purpose::Capture)
    }

    fn lease(gpu: &'static Gpu, purpose: Purpose) -> Result<Stream> {
        let spare = gpu.streams()?.take_spare(purpose);
        let queue = spare.map_or_else(|| create_queue(gpu, purpose), Ok)?;
        Ok(Stream { queue, _lease: Some(Arc::new(Lease { queue, purpose })) })
    }

    /// Uses a `CUstream` that someone else owns. Null is the legacy default stream.
    ///
    /// # Safety
    /// - `handle` is a stream of the device's primary context.
    /// - It is destroyed only after the result, its clones, and the storage and graphs used on it
    ///   are dropped, its work has finished, and the device's cache has been emptied.
    /// - While its owner captures it into a graph, memory comes from a
    ///   [`ForeignAllocator`](crate::ForeignAllocator) that keeps it for that graph.
    #[inline]
    pub unsafe fn borrow_raw(device: Device, handle: *mut c_void) -> Result<Stream> {
        thread_local!(static LAST: Cell<Option<&'static Queue>> = const { Cell::new(None) });

        check_not_forked()?;
        if let Some(last) = LAST.get()
            && last.handle == handle.cast()
            && last.device() == device
        {
            return Ok(Stream::of(last));
        }
        let gpu = Gpu::get(device.ordinal("borrowing a stream")?)?;
        let queue = match handle.addr() {
            0 | LEGACY_HANDLE => gpu.default_queue(),
            PER_THREAD_HANDLE => return Err(StorageError::PerThreadStream),
            _ => gpu.streams()?.borrowed(gpu, handle.cast()),
        };
        LAST.set(Some(queue));
        Ok(Stream::of(queue))
    }

    #[inline]
    pub(super) fn of(queue: &'static Queue) -> Stream {
        Stream { queue, _lease: None }
    }

    /// The GPU that runs the work.
    #[inline]
    pub fn device(&self) -> Device {
        self.queue.device()
    }

    /// The `CUstream`, which stays valid while `self` lives.
    #[inline]
    pub fn raw(&self) -> *mut c_void {
        self.queue.handle.cast()
    }

    /// Waits for the work queued so far.
    pub fn synchronize(&self) -> Result<()> {
        self.queue.synchronize()
    }

    /// Marks the end of the work queued so far, and the time at which the GPU gets there.
    pub fn record_event(&self) -> Result<Event> {
        Event::record(self.queue, true)
    }

    /// Makes later work on this stream wait for `event`. The host does not wait.
    pub fn wait_event(&self, event: &Event) -> Result<()> {
        self.queue.wait_event(event)
    }

    /// Runs `work` with this as the thread's current stream for its device.
    pub fn enter<R>(&self, work: impl FnOnce() -> R) -> R {
        Context::new(self.clone()).enter(work)
    }
}

fn create_queue(gpu: &'static Gpu, purpose: Purpose) -> Result<&'static Queue> {
    let _bound = gpu.bind_outside_capture()?;
    let (mut lowest, mut highest) = (0, 0);
    // SAFETY: the context is current, and the pointers are to locals.
    let handle = unsafe {
        call!(cuCtxGetStreamPriorityRange(&mut lowest, &mut highest))?;
        let level = if purpose == Purpose::Work(Priority::High) { highest } else { 0 };
        let flags = sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32;
        fetch!(cuStreamCreateWithPriority(flags, level))?
    };
    let capture = (purpose == Purpose::Capture).then(Default::default);
    let queue = &*Box::leak(Box::new(Queue::new(gpu, handle, capture)));
    gpu.streams()?.by_handle.insert(handle.addr(), queue);
    Ok(queue)
}

impl PartialEq for Stream {
    fn eq(&self, other: &Stream) -> bool {
        self.queue == other.queue
    }
}

impl Eq for Stream {}

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Stream({:p} on {})", self.raw(), self.device())
    }
}

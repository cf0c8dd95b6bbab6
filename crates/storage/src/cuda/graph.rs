use std::{fmt, ptr, sync::Arc};

use smallvec::SmallVec;

use super::{
    DeviceMemory, Launch, Queue, Stream,
    capture::{Capture, Held},
    driver::{call, fetch, sys},
    gpu::Gpu,
    usage::Access,
};
use crate::{
    Context, Device, Result, StorageError, StorageMut, StorageRef, allocator::PoolId, span::Origin,
};

/// GPU work that was captured once and can be replayed with a single launch.
///
/// The graph keeps all the memory that it uses: storage from before the capture, its results,
/// and the intermediate results and scratch that were dropped in it.
///
/// ```no_run
/// use ordinate_storage::{Context, Device, Graph, Storage, StorageError, copy};
///
/// let context = Context::current(Device::Cuda(0))?;
/// let input = Storage::zeroed(&context, 1024)?;
/// let (mut graph, mut output) = Graph::capture(context.device(), |capturing| {
///     let mut output = Storage::zeroed(capturing, 1024)?;
///     copy(capturing, output.as_mut(), input.as_ref())?;
///     Ok::<_, StorageError>(output)
/// })?;
/// graph.replay(&context, &[input.as_ref()], &mut [output.as_mut()])?;
/// # Ok::<(), StorageError>(())
/// ```
pub struct Graph {
    executable: sys::CUgraphExec,
    held: Vec<Held>,
    pool: ReservedPool,
}

// SAFETY: the handle can be used from any thread, and is used only through `&mut self`.
unsafe impl Send for Graph {}
// SAFETY: as above.
unsafe impl Sync for Graph {}

/// The graph's own blocks, which go back to the allocator when this drops.
struct ReservedPool {
    gpu: &'static Gpu,
    id: PoolId,
    /// CUDA runs each replay after the one before, so this stream's is the last to finish.
    last_user: &'static Queue,
}

impl Drop for ReservedPool {
    fn drop(&mut self) {
        if let Ok(allocator) = self.gpu.allocator() {
            allocator.retire(self.id, self.last_user);
        }
    }
}

/// A capture under way, which ends when this drops, after an error or a panic too.
struct Capturing {
    queue: &'static Queue,
    capture: &'static Capture,
}

impl Capturing {
    fn begin(queue: &'static Queue, pool: PoolId) -> Result<Capturing> {
        let capture = queue.capture.as_ref().ok_or(StorageError::CaptureEnded)?;
        let _bound = queue.gpu.bind()?;
        // The stream is private, so there is no need to restrict what else this thread does.
        let mode = sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED;
        // SAFETY: the handle is live.
        unsafe { call!(cuStreamBeginCapture_v2(queue.handle, mode))? };
        capture.begin(pool);
        Ok(Capturing { queue, capture })
    }

    fn end(&self) -> Result<(Template, Vec<Held>)> {
        let _bound = self.queue.gpu.bind()?;
        let held = self.capture.end();
        let mut graph = Template(ptr::null_mut());
        // SAFETY: the handle is live, and the pointer is to a local.
        unsafe { call!(cuStreamEndCapture(self.queue.handle, &mut graph.0))? };
        Ok((graph, held))
    }

    fn instantiate(self, pool: ReservedPool) -> Result<Graph> {
        let (template, held) = std::mem::ManuallyDrop::new(self).end()?;
        let _bound = pool.gpu.bind_outside_capture()?;
        // SAFETY: the template is a live graph.
        let executable = unsafe { fetch!(cuGraphInstantiateWithFlags(template.0, 0))? };
        Ok(Graph { executable, held, pool })
    }
}

impl Drop for Capturing {
    fn drop(&mut self) {
        let _ = self.end();
    }
}

struct Template(sys::CUgraph);

impl Drop for Template {
    fn drop(&mut self) {
        if !self.0.is_null() {
            // SAFETY: the graph is owned, and an executable does not depend on it.
            unsafe { sys::cuGraphDestroy(self.0) };
        }
    }
}

impl Graph {
    /// Captures what `work` queues on the context that it is given, which is also the thread's
    /// current one meanwhile. None of it runs until [`Graph::replay`], and until then storage
    /// that was allocated in the capture cannot be used outside it.
    ///
    /// Host memory, raw device spans, events and waiting cannot be captured, and are errors.
    pub fn capture<T, E: From<StorageError>>(
        device: Device,
        work: impl FnOnce(&Context) -> Result<T, E>,
    ) -> Result<(Graph, T), E> {
        let gpu = Gpu::get(device.ordinal("capturing a graph")?)?;
        let id = gpu.allocator()?.add_graph_pool();
        let pool = ReservedPool { gpu, id, last_user: gpu.default_queue() };
        let stream = Stream::for_capture(gpu)?;
        let (queue, context) = (stream.queue, Context::new(stream));
        let capturing = Capturing::begin(queue, id)?;
        let value = context.enter(|| work(&context))?;
        Ok((capturing.instantiate(pool)?, value))
    }

    /// Queues the captured work on the context's stream, ordered like any other launch.
    ///
    /// The work always uses the memory that it was captured with. Each such storage that is still
    /// alive must be lent here, in `writes` if the graph writes it: the borrows prove that nobody
    /// else is using it.
    pub fn replay(
        &mut self,
        context: &Context,
        reads: &[StorageRef<'_>],
        writes: &mut [StorageMut<'_>],
    ) -> Result<()> {
        self.check_lent(reads, writes)?;
        let launch = Launch::begin(context)?;
        launch.check_device(Device::Cuda(self.pool.gpu.ordinal))?;
        let (mark, queue) = (launch.mark, launch.mark.queue);
        queue.check_nobody_captures("replaying a graph")?;
        for held in &self.held {
            held.memory.with_usage(|usage| {
                let is_first_write = held.is_result && !usage.is_computed();
                if is_first_write { Ok(()) } else { usage.order(mark, held.access) }
            })?;
        }
        // SAFETY: all the graph's memory is reserved or held, and ordered before this launch.
        unsafe { call!(cuGraphLaunch(self.executable, queue.handle))? };
        self.pool.last_user = queue;
        for held in self.held.iter().filter(|held| held.is_result) {
            held.memory.with_usage(|usage| usage.set_computed(mark));
        }
        Ok(())
    }

    fn check_lent(&self, reads: &[StorageRef<'_>], writes: &[StorageMut<'_>]) -> Result<()> {
        let reads = reads.iter().map(|&span| (memory_of(span), Access::Read));
        let writes = writes.iter().map(|span| (memory_of(span.as_ref()), Access::Write));
        let mut lent: SmallVec<[_; 8]> = reads.chain(writes).collect();
        lent.sort_unstable();
        for Held { memory, access, .. } in &self.held {
            let lent_for = |how| lent.binary_search(&(Some(Arc::as_ptr(memory)), how)).is_ok();
            if Arc::strong_count(memory) > 1 && !lent_for(*access) && !lent_for(Access::Write) {
                let written = *access == Access::Write;
                return Err(StorageError::NotLent { bytes: memory.len, written });
            }
        }
        Ok(())
    }
}

fn memory_of(span: StorageRef<'_>) -> Option<*const DeviceMemory> {
    match span.origin {
        Origin::Device(memory) => memory.shared().map(Arc::as_ptr),
        _ => None,
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        if let Ok(_bound) = self.pool.gpu.bind_outside_capture() {
            // SAFETY: the executable is owned. The driver lets a replay in flight finish.
            unsafe { sys::cuGraphExecDestroy(self.executable) };
        }
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Graph({:p} on cuda:{})", self.executable, self.pool.gpu.ordinal)
    }
}

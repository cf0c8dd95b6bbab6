//! The gateway that all GPU work goes through.

use std::ptr;

use smallvec::SmallVec;

use super::{
    DeviceMemory, Function, Queue, Stream, Target,
    driver::{call, sys},
    gpu::Bound,
    queue::Mark,
    usage::Access,
};
use crate::{Context, Device, Result, StorageError, StorageMut, StorageRef, span::Origin};

/// The grid of a kernel, in one dimension.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LaunchShape {
    /// Blocks in the grid.
    pub blocks: u32,
    /// Threads in a block.
    pub threads: u32,
    /// Dynamic shared memory of a block.
    pub shared_bytes: u32,
    /// Blocks in a cluster, or 1 for no clusters. More needs compute capability 9.0.
    pub cluster: u32,
    /// Lets the kernel start before the previous one ends. It must then run `griddepcontrol.wait`
    /// before it touches global memory. Needs compute capability 9.0.
    pub overlaps_previous: bool,
}

impl LaunchShape {
    /// A plain grid, with no dynamic shared memory.
    pub const fn new(blocks: u32, threads: u32) -> LaunchShape {
        LaunchShape { blocks, threads, shared_bytes: 0, cluster: 1, overlaps_previous: false }
    }
}

/// One operation on a stream, and the only source of device addresses.
///
/// Declare what the operation reads and writes, then queue its kernels. The launch orders them
/// after conflicting work on other streams, and keeps the memory from being reused too early.
/// While it lives the GPU's primary context is current, so another library can be given the
/// addresses and [`Launch::stream`]. So launches on different GPUs must nest: the later one is used
/// and dropped first.
pub struct Launch {
    target: Target,
    pub(super) mark: Mark,
    scratch: SmallVec<[Box<DeviceMemory>; 4]>,
    /// The streams of foreign spans, which have to wait for this work.
    lenders: Vec<&'static Queue>,
    _bound: Bound,
}

impl Launch {
    /// Starts an operation on the context's stream.
    #[inline]
    pub fn begin(context: &Context) -> Result<Launch> {
        let target = context.target("launching a kernel")?.clone();
        let queue = target.stream.queue;
        let _bound = queue.gpu.bind()?;
        let (scratch, lenders) = Default::default();
        Ok(Launch { target, mark: queue.open(), scratch, lenders, _bound })
    }

    /// The GPU that runs the operation.
    #[inline]
    pub fn device(&self) -> Device {
        self.target.stream.device()
    }

    /// The stream that runs the operation.
    #[inline]
    pub fn stream(&self) -> &Stream {
        &self.target.stream
    }

    /// Declares that the operation reads `span`, and returns its device address.
    #[inline]
    pub fn read(&mut self, span: StorageRef<'_>) -> Result<u64> {
        self.check_device(span.device())?;
        self.declare(span, Access::Read)
    }

    /// Declares that the operation writes, and may read, `span`, and returns its device address.
    #[inline]
    pub fn write(&mut self, span: &mut StorageMut<'_>) -> Result<u64> {
        self.check_device(span.device())?;
        self.declare(span.0, Access::Write)
    }

    #[inline]
    pub(super) fn check_device(&self, memory: Device) -> Result<()> {
        let stream = self.device();
        if memory == stream { Ok(()) } else { Err(StorageError::WrongDevice { memory, stream }) }
    }

    pub(super) fn declare(&mut self, span: StorageRef<'_>, access: Access) -> Result<u64> {
        let queue = self.mark.queue;
        match (span.origin, &queue.capture) {
            _ if span.is_empty() => {}
            (Origin::Device(memory), None) => {
                memory.with_usage(|usage| usage.order(self.mark, access))?
            }
            (Origin::Device(memory), Some(capture)) => capture.with(|recording| {
                recording.declare(memory.share(), access);
                Ok(())
            })?,
            (_, Some(_)) => {
                return Err(StorageError::NotCapturable { operation: "borrowed memory" });
            }
            (Origin::Stream(lender), None)
                if lender != queue && !self.lenders.contains(&lender) =>
            {
                queue.wait_for(lender)?;
                self.lenders.push(lender);
            }
            (Origin::Stream(_) | Origin::Host(_) | Origin::Pinned { .. }, None) => {}
        }
        Ok(span.start.addr() as u64)
    }

    /// Queues work. What was declared to a capture must not run for real because it has ended.
    #[inline]
    pub(super) fn submit(&self, work: impl FnOnce(sys::CUstream) -> Result<()>) -> Result<()> {
        let queue = self.mark.queue;
        match &queue.capture {
            None => work(queue.handle),
            Some(capture) => capture.with(|_| work(queue.handle)),
        }
    }

    /// Lets another library queue work on the `CUstream` that `work` is given, unless that is the
    /// stream of a capture that has ended.
    pub fn library_call<R>(&self, work: impl FnOnce(*mut std::ffi::c_void) -> R) -> Result<R> {
        let mut result = None;
        self.submit(|stream| {
            result = Some(work(stream.cast()));
            Ok(())
        })?;
        Ok(result.expect("work that was submitted has run"))
    }

    /// Runs another library's set-up, which may allocate even while a graph is being captured.
    pub fn library_setup<R>(&self, work: impl FnOnce() -> R) -> Result<R> {
        let _bound = self.mark.queue.gpu.bind_outside_capture()?;
        Ok(work())
    }

    /// The address of `bytes` arbitrary bytes, aligned to 256, for the work of this launch.
    pub fn scratch(&mut self, bytes: usize) -> Result<u64> {
        if bytes == 0 {
            return Ok(0);
        }
        let memory = DeviceMemory::new(&self.target, bytes)?;
        let address = memory.address;
        self.scratch.push(memory);
        Ok(address)
    }

    /// Queues the zeroing of `bytes` bytes.
    ///
    /// # Safety
    /// They lie in this launch's scratch, or in a span that it writes and that is still borrowed.
    pub unsafe fn zero(&mut self, address: u64, bytes: usize) -> Result<()> {
        if bytes == 0 {
            return Ok(());
        }
        // SAFETY: the caller vouches for the range.
        self.submit(|stream| unsafe { call!(cuMemsetD8Async(address, 0, bytes, stream)) })
    }

    /// Queues a kernel that takes `params` as its one parameter, by value.
    ///
    /// # Safety
    /// `P` has the layout of that parameter. With this shape, the kernel touches only this launch's
    /// scratch and the spans declared to it, in the way declared, and those are still borrowed.
    #[inline]
    pub unsafe fn kernel<P>(
        &mut self,
        function: &Function,
        shape: LaunchShape,
        params: &P,
    ) -> Result<()> {
        // SAFETY: passed on to the caller.
        unsafe { self.queue_kernel(function, shape, ptr::from_ref(params).cast()) }
    }

    unsafe fn queue_kernel(
        &mut self,
        function: &Function,
        shape: LaunchShape,
        params: *const std::ffi::c_void,
    ) -> Result<()> {
        use sys::CUlaunchAttributeID::*;

        self.check_device(function.device)?;
        let attribute = |id| {
            // SAFETY: zeros are valid for this union of integers and pointers.
            sys::CUlaunchAttribute { id, pad: [0; 4], value: unsafe { std::mem::zeroed() } }
        };
        let mut attributes = SmallVec::<[_; 2]>::new();
        if shape.cluster > 1 {
            let mut cluster = attribute(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION);
            cluster.value.clusterDim.x = shape.cluster;
            cluster.value.clusterDim.y = 1;
            cluster.value.clusterDim.z = 1;
            attributes.push(cluster);
        }
        if shape.overlaps_previous {
            let mut overlap = attribute(CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION);
            overlap.value.programmaticStreamSerializationAllowed = 1;
            attributes.push(overlap);
        }
        let config = sys::CUlaunchConfig {
            gridDimX: shape.blocks,
            gridDimY: 1,
            gridDimZ: 1,
            blockDimX: shape.threads,
            blockDimY: 1,
            blockDimZ: 1,
            sharedMemBytes: shape.shared_bytes,
            hStream: self.mark.queue.handle,
            attrs: attributes.as_mut_ptr(),
            numAttrs: attributes.len() as u32,
        };
        let mut params = params.cast_mut();
        // SAFETY: the caller vouches for the kernel. The driver copies the parameter at once.
        self.submit(|_| unsafe {
            call!(cuLaunchKernelEx(&config, function.handle, &mut params, ptr::null_mut()))
        })
    }
}

impl Drop for Launch {
    #[inline]
    fn drop(&mut self) {
        let queue = self.mark.queue;
        queue.close();
        for lender in &self.lenders {
            if lender.wait_for(queue).is_err() {
                // If this fails too, the context is lost and runs nothing more.
                let _ = queue.synchronize();
            }
        }
    }
}

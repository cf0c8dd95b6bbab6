#[cfg(feature = "cuda")]
use crate::cuda::{ForeignAllocator, Stream, Target};
use crate::{Device, Result, StorageError};

/// Where work goes, and where its outputs and scratch come from: the CPU, or a stream and an
/// allocator.
#[derive(Clone, Debug)]
pub struct Context {
    #[cfg(feature = "cuda")]
    target: Option<Target>,
}

impl Context {
    /// The context of the CPU.
    pub const CPU: Context = Context {
        #[cfg(feature = "cuda")]
        target: None,
    };

    /// The innermost context entered on this thread for `device`, or else the device's default
    /// stream and allocator.
    #[inline]
    pub fn current(device: Device) -> Result<Context> {
        match device {
            Device::Cpu => Ok(Context::CPU),
            #[cfg(feature = "cuda")]
            Device::Cuda(ordinal) => Ok(Context { target: Some(Target::current(ordinal)?) }),
            #[cfg(not(feature = "cuda"))]
            Device::Cuda(_) => Err(StorageError::CudaDisabled),
        }
    }

    /// Runs `work` with this as the thread's current context for its device.
    #[inline]
    pub fn enter<R>(&self, work: impl FnOnce() -> R) -> R {
        #[cfg(feature = "cuda")]
        if let Some(target) = &self.target {
            return target.enter(work);
        }
        work()
    }

    /// The device that work goes to.
    #[inline]
    pub fn device(&self) -> Device {
        #[cfg(feature = "cuda")]
        if let Some(stream) = self.stream() {
            return stream.device();
        }
        Device::Cpu
    }

    /// Waits for the work queued so far. On the CPU there is none.
    pub fn synchronize(&self) -> Result<()> {
        #[cfg(feature = "cuda")]
        if let Some(stream) = self.stream() {
            return stream.synchronize();
        }
        Ok(())
    }
}

#[cfg(feature = "cuda")]
impl Context {
    /// Sends work to `stream`, with memory from its device's caching allocator.
    #[inline]
    pub fn new(stream: Stream) -> Context {
        Context { target: Some(Target { stream, allocator: None }) }
    }

    /// Takes device memory from `allocator` instead. The CPU's context stays as it is.
    ///
    /// # Safety
    /// The allocator keeps the promises of [`ForeignAllocator::allocate`].
    #[inline]
    pub unsafe fn with_allocator(
        mut self,
        allocator: std::sync::Arc<dyn ForeignAllocator>,
    ) -> Self {
        if let Some(target) = &mut self.target {
            target.allocator = Some(allocator);
        }
        self
    }

    /// The stream that work goes to, or `None` on the CPU.
    #[inline]
    pub fn stream(&self) -> Option<&Stream> {
        self.target.as_ref().map(|target| &target.stream)
    }

    #[inline]
    pub(crate) fn target(&self, operation: &'static str) -> Result<&Target> {
        match &self.target {
            Some(target) => Ok(target),
            None => Err(StorageError::NotAGpu { operation }),
        }
    }
}

//! The GPU side of a context: a stream, an allocator, and each thread's current choice of them.

use std::{cell::Cell, fmt, ptr, sync::Arc};

use super::{Stream, driver::check_not_forked, gpu::Gpu};
use crate::Result;

/// Someone else's allocator of device memory, such as PyTorch's.
pub trait ForeignAllocator: Send + Sync {
    /// Returns `bytes` bytes on the stream's device, aligned to 256, that work queued on `stream`
    /// from now on has to itself. `bytes` is never 0.
    fn allocate(&self, bytes: usize, stream: &Stream) -> Result<ForeignBlock>;
}

/// Memory from a [`ForeignAllocator`].
pub struct ForeignBlock {
    /// The device address.
    pub address: u64,
    /// Dropping this frees the memory after the work queued so far on the block's stream.
    pub owner: Box<dyn Send + Sync>,
}

#[derive(Clone)]
pub(crate) struct Target {
    pub stream: Stream,
    pub allocator: Option<Arc<dyn ForeignAllocator>>,
}

/// A link in the list of entered contexts, which lives in the frames of [`Target::enter`].
struct Entered {
    target: *const Target,
    outer: *const Entered,
}

thread_local!(static INNERMOST: Cell<*const Entered> = const { Cell::new(ptr::null()) });

impl Target {
    #[inline]
    pub fn current(ordinal: u32) -> Result<Target> {
        check_not_forked()?;
        let mut link = INNERMOST.get();
        // SAFETY: a link is in the list only while `enter` holds it and borrows its target.
        while let Some((target, outer)) = unsafe { link.as_ref().map(|l| (&*l.target, l.outer)) } {
            if target.stream.queue.gpu.ordinal == ordinal {
                return Ok(target.clone());
            }
            link = outer;
        }
        Ok(Target { stream: Stream::of(Gpu::get(ordinal)?.default_queue()), allocator: None })
    }

    #[inline]
    pub fn enter<R>(&self, work: impl FnOnce() -> R) -> R {
        let entered = Entered { target: self, outer: INNERMOST.get() };
        INNERMOST.set(&entered);
        work()
    }
}

impl Drop for Entered {
    #[inline]
    fn drop(&mut self) {
        INNERMOST.set(self.outer);
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let allocator = if self.allocator.is_some() { "a foreign" } else { "the caching" };
        write!(f, "{:?} with {allocator} allocator", self.stream)
    }
}

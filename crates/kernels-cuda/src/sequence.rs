//! The kernels of one operation, queued one after another.

use ordinate_storage::{Context, DeviceLimits, Launch, LaunchShape};
use ordinate_tensor::DType;

use crate::{
    Error, Result,
    code::{self, Kernel},
};

/// The most blocks in one launch. More rows than that allows take several.
pub const MOST_BLOCKS: u64 = 1 << 24;

/// Whether a GPU has clusters and overlapped launches.
pub fn is_hopper(limits: &DeviceLimits) -> bool {
    limits.compute_capability.0 >= 9
}

/// Fails if `limits` are too low for the plans to count on.
pub fn check_limits(limits: &DeviceLimits) -> Result<()> {
    let suffice = limits.multiprocessors > 0
        && limits.threads_per_multiprocessor >= 1024
        && limits.shared_bytes_per_block >= 48 << 10
        && limits.shared_bytes_per_multiprocessor >= limits.shared_bytes_per_block;
    if suffice { Ok(()) } else { Err(Error::Limits(limits.clone())) }
}

/// Cuts `rows` rows from `first_row` into batches of at most `most`: each one's first row and rows.
pub fn batches(first_row: u64, rows: u64, most: u64) -> impl Iterator<Item = (u64, u64)> {
    (0..rows)
        .step_by(most as usize)
        .map(move |before| (first_row + before, most.min(rows - before)))
}

/// A launch over elements of one dtype.
pub struct Sequence {
    pub launch: Launch,
    pub width: usize,
    dtype: DType,
    can_overlap: bool,
    started: bool,
}

impl Sequence {
    pub fn begin(context: &Context, dtype: DType, limits: &DeviceLimits) -> Result<Self> {
        Ok(Self {
            launch: Launch::begin(context)?,
            width: dtype.size(),
            dtype,
            can_overlap: is_hopper(limits),
            started: false,
        })
    }

    /// The addresses of several pieces of scratch, each aligned to 256, from one allocation.
    pub fn scratch<const N: usize>(&mut self, bytes: [u64; N]) -> Result<[u64; N]> {
        let mut total = 0u64;
        let offsets = bytes.map(|bytes| {
            let offset = total;
            total = total.saturating_add(bytes.div_ceil(256).saturating_mul(256));
            offset
        });
        let first = self.launch.scratch(total as usize)?;
        Ok(offsets.map(|offset| first + offset))
    }

    /// Queues a kernel that opens with `follow_previous_kernel`, so that it can be launched while
    /// the previous one of this sequence still runs.
    ///
    /// # Safety
    ///
    /// As for [`run`](Self::run).
    pub unsafe fn follow<P>(
        &mut self,
        kernel: Kernel,
        shape: LaunchShape,
        params: &P,
    ) -> Result<()> {
        let overlaps_previous = self.can_overlap && self.started;
        // SAFETY: passed on to the caller.
        unsafe { self.run(kernel, LaunchShape { overlaps_previous, ..shape }, params) }
    }

    /// Queues a kernel.
    ///
    /// # Safety
    ///
    /// `P` is the kernel's parameter. It describes only tensors and scratch of this launch, and
    /// with `shape` it meets what the kernel's source assumes.
    pub unsafe fn run<P>(&mut self, kernel: Kernel, shape: LaunchShape, params: &P) -> Result<()> {
        let function = code::function(&self.launch, kernel, self.dtype)?;
        self.started = true;
        // SAFETY: passed on to the caller.
        unsafe { self.launch.kernel(function, shape, params) }.map_err(Into::into)
    }
}

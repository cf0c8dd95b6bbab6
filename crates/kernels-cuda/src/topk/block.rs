//! Launches of a block per row or per part of a row, and of the merges that follow.

use std::iter;

use ordinate_storage::{DeviceLimits, LaunchShape};

use super::{MOST_BLOCKS, Meeting, batches, entry_bytes};
use crate::{
    Result,
    code::Kernel,
    params::{
        rows::Nesting,
        topk::{BlockParams, Job},
    },
    sequence::Sequence,
};

/// An upper bound on the kernel's static shared memory.
const STATIC_SHARED_BYTES: u32 = 4096;
/// One block merges no more entries than this, unless two lists are longer.
const MERGED_ENTRIES: u32 = 16384;

/// One launch.
#[derive(Clone, Copy)]
pub struct Level {
    pub threads: u32,
    pub pool: u32,
    pub parts: u32,
}

/// The fewest entries that a block's pool may have.
pub fn least_pool(k: u32, threads: u32) -> u32 {
    (2 * k).max(2 * threads).max(256)
}

/// The most entries that a block's pool can have. Slots are numbered in 16 bits.
pub fn largest_pool(width: usize, limits: &DeviceLimits) -> u32 {
    (limits.shared_bytes_per_block.saturating_sub(STATIC_SHARED_BYTES) / entry_bytes(width))
        .min(1 << 16)
}

/// The launches that merge `lists` lists per row into one.
pub fn merges(
    lists: u32,
    k: u32,
    width: usize,
    limits: &DeviceLimits,
) -> impl Iterator<Item = Level> + use<> {
    let largest = largest_pool(width, limits);
    let fan_in = (MERGED_ENTRIES.min(largest) / k).max(2);
    let mut lists = lists;
    iter::from_fn(move || {
        (lists > 1).then(|| {
            let parts = lists.div_ceil(fan_in);
            let entries = lists.div_ceil(parts) * k;
            let threads = (entries / 2).next_multiple_of(32).clamp(128, 1024);
            lists = parts;
            Level { threads, pool: entries.max(least_pool(k, 0)), parts }
        })
    })
}

/// # Safety
///
/// The job describes tensors of the sequence, and a block strategy of these numbers serves it.
pub unsafe fn run(
    sequence: &mut Sequence,
    job: Job,
    nesting: &Nesting,
    first: Level,
    meeting: Meeting,
    prefetch_bytes: u32,
    limits: &DeviceLimits,
) -> Result<()> {
    let (k, width) = (job.k as u32, sequence.width);
    let (cluster, lists) =
        if meeting == Meeting::Cluster { (first.parts, 1) } else { (1, first.parts) };
    let levels = || iter::once(first).chain(merges(lists, k, width, limits));
    let batch_rows = job.rows.min(MOST_BLOCKS / u64::from(first.parts));

    // Levels take turns at two buffers, and each leaves fewer lists than the one before.
    let mut buffers = [0; 2];
    if lists > 1 {
        let list_bytes = batch_rows * u64::from(k * entry_bytes(width));
        let left = |level| {
            levels().nth(level).map_or(0, |level| if level.parts > 1 { level.parts } else { 0 })
        };
        buffers = sequence.scratch([0, 1].map(|level| u64::from(left(level)) * list_bytes))?;
    }
    for job in batches(job, batch_rows) {
        let mut params =
            BlockParams { job, prefetch_bytes, nesting: *nesting, ..Default::default() };
        for (turn, level) in levels().enumerate() {
            (params.lists_in, params.lists_per_row) = (params.lists_out, params.parts);
            params.lists_out = if level.parts > cluster { buffers[turn % 2] } else { 0 };
            (params.parts, params.capacity) = (level.parts, level.pool);
            let shape = LaunchShape {
                shared_bytes: level.pool * entry_bytes(width),
                cluster,
                ..LaunchShape::new(job.rows as u32 * level.parts, level.threads)
            };
            // SAFETY: each pool holds what its level gathers, and the buffers hold its lists.
            unsafe { sequence.follow(Kernel::TopKBlock, shape, &params)? };
        }
    }
    Ok(())
}

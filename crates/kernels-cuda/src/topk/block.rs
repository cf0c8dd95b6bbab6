//! Launches of a block per row or per part of a row, and of the merges that follow.

use std::iter;

use ordinate_storage::{DeviceLimits, LaunchShape};

use super::{MOST_BLOCKS, Meeting, entry_bytes};
use crate::{
    Result,
    code::Kernel,
    params::{
        job::Job,
        rows::Nesting,
        topk::{BlockParams, MOST_MAXIMA},
    },
    sequence::Sequence,
};

/// An upper bound on the kernel's static shared memory.
const STATIC_SHARED_BYTES: u32 = 5 << 10;
/// One block merges no more entries than this, unless two lists are longer.
const MERGED_ENTRIES: u32 = 24576;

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

/// A list's slack usually saves a pass of the select. Two lists must fit in a pool.
fn list_len(k: u32, width: usize, limits: &DeviceLimits) -> u32 {
    (k + k / 8).min(largest_pool(width, limits) / 2)
}

/// The launches that merge `lists` lists per row into one: as few as can be, and evenly loaded.
pub fn merges(
    mut lists: u32,
    k: u32,
    width: usize,
    limits: &DeviceLimits,
) -> impl Iterator<Item = Level> + use<> {
    let list_len = list_len(k, width, limits);
    let most = (MERGED_ENTRIES.min(largest_pool(width, limits)) / list_len).max(2);
    iter::from_fn(move || {
        let levels = lists.checked_sub(1)?.checked_ilog(most)? + 1;
        let fan_in = if levels == 1 {
            lists
        } else {
            (2..most).find(|n| n.pow(levels) >= lists).unwrap_or(most)
        };
        let parts = lists.div_ceil(fan_in);
        let entries = lists.div_ceil(parts) * list_len;
        let threads = (entries / 4).next_multiple_of(32).clamp(128, 1024);
        lists = parts;
        Some(Level { threads, pool: entries.max(least_pool(k, 0)), parts })
    })
}

/// How many lanes pool their maxima, as a power of two, in a team of `blocks` blocks. Twice k
/// maxima give a tight cutoff, and a quarter more than k still a useful one.
pub fn run_bits(k: u64, threads: u32, blocks: u32) -> Option<u32> {
    let maxima = |bits: u32| u64::from(blocks * (threads >> bits));
    let usable = |&bits: &u32| {
        maxima(bits).is_multiple_of(4) && (k + k / 4..=MOST_MAXIMA.into()).contains(&maxima(bits))
    };
    (1..=5).filter(usable).min_by_key(|&bits| (maxima(bits) < 2 * k, maxima(bits).abs_diff(2 * k)))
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
    maxima: bool,
    limits: &DeviceLimits,
) -> Result<()> {
    let (k, width) = (job.k as u32, sequence.width);
    let (cluster, lists) =
        if meeting == Meeting::Cluster { (first.parts, 1) } else { (1, first.parts) };
    let levels = || iter::once(first).chain(merges(lists, k, width, limits));
    let list_len = list_len(k, width, limits);
    let run_bits = run_bits(job.k, first.threads, cluster).filter(|_| maxima).unwrap_or(0);
    let batch_rows = job.rows.min(MOST_BLOCKS / u64::from(first.parts));

    // Levels take turns at two buffers, and each leaves fewer lists than the one before.
    let mut buffers = [0; 2];
    if lists > 1 {
        let list_bytes = batch_rows * u64::from(list_len * entry_bytes(width));
        let left = |level| {
            levels().nth(level).map_or(0, |level| if level.parts > 1 { level.parts } else { 0 })
        };
        buffers = sequence.scratch([0, 1].map(|level| u64::from(left(level)) * list_bytes))?;
    }
    for job in job.batches(batch_rows) {
        let mut params =
            BlockParams { job, run_bits, list_len, nesting: *nesting, ..Default::default() };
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

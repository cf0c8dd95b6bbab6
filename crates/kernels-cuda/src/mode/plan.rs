//! The choice of a strategy, and the numbers that tune it.

use ordinate_storage::DeviceLimits;

use super::strategy::{
    BLOCK_LEN, ModeProblem, ModeSegments, ModeStrategy, THREAD_LEN, comfortable_keys,
};
use crate::params::mode::{MODE_ITEMS, MODE_SEGMENT_BLOCK};

/// A longer row is worth splitting, even if its values fit in one table.
const ONE_BLOCK_LEN: u64 = 1 << 15;
const LEAST_SEGMENT_LEN: u64 = 1 << 13;
const SEGMENTS_PER_MULTIPROCESSOR: u64 = 2;
/// A list has this many slots, or more if its segment is so many times longer still.
const LIST_SLOTS: u64 = 4096;
const LIST_SHRINKAGE: u64 = 16;
/// Each partition may read the whole row, so more of them cost more than a sort does.
const MOST_PARTS: u64 = 6;
/// One block reads a row of this length in about the time that a sort takes to start.
const PARTITION_LEN: u64 = 1 << 18;
/// Where there is a sort, partitions read at most one in so many of a row's elements.
const UNLISTED_SHARE: u64 = 64;
const MOST_LIST_PARTS: u64 = 64;
/// The most rows, and the most elements to sort, that share one set of scratch.
const BATCH_ROWS: u64 = 2048;
const BATCH_LEN: u64 = 1 << 26;

impl ModeStrategy {
    /// The strategy that [`mode`](super::mode) uses.
    ///
    /// # Panics
    ///
    /// If the problem is empty, or the GPU has no multiprocessors.
    pub fn choose(problem: &ModeProblem, limits: &DeviceLimits) -> Self {
        let (values, most_slots) = (problem.most_values(), problem.most_slots(limits));
        let parts = values.div_ceil(comfortable_keys(most_slots).into());
        if problem.len <= THREAD_LEN {
            Self::Thread
        } else if parts == 1 && problem.len <= ONE_BLOCK_LEN {
            let warps = (problem.len as u32).div_ceil(32 * MODE_ITEMS);
            let slots = (2 * values as u32).next_multiple_of(32);
            Self::Block { threads: 32 * warps.min(32), slots: slots.min(most_slots) }
        } else {
            Self::Segments(in_segments(problem, limits, parts))
        }
    }
}

/// `parts` partitions have room for the row, whatever it holds.
fn in_segments(problem: &ModeProblem, limits: &DeviceLimits, parts: u64) -> ModeSegments {
    let &ModeProblem { rows, len, width } = problem;
    let (multiprocessors, slots) = (u64::from(limits.multiprocessors), problem.most_slots(limits));
    let is_quick = len <= PARTITION_LEN || rows.saturating_mul(parts) >= multiprocessors / 2;
    // Bytes always fit in lists.
    let is_counted = width == 1 || (parts <= MOST_PARTS && is_quick);
    let batch_rows = if is_counted { BATCH_ROWS } else { (BATCH_LEN / len).clamp(1, BATCH_ROWS) };
    let batch_rows = rows.div_ceil(rows.div_ceil(batch_rows));
    let segments = (SEGMENTS_PER_MULTIPROCESSOR * multiprocessors / batch_rows).max(1);
    let segment_len = len.div_ceil(segments).clamp(LEAST_SEGMENT_LEN, BLOCK_LEN);
    let roomy = (segment_len / LIST_SHRINKAGE).min(u64::from(slots) / SEGMENTS_PER_MULTIPROCESSOR);
    let list_slots = roomy.min(4 * problem.most_values()).max(LIST_SLOTS).min(slots.into()) / 4 * 4;

    let (parts, most_unlisted) = if is_counted {
        (parts, len)
    } else {
        let keys = u64::from(comfortable_keys(slots));
        let unlisted = (len / UNLISTED_SHARE).min(MOST_LIST_PARTS * keys);
        let listed = len.div_ceil(segment_len) * u64::from(comfortable_keys(list_slots as u32));
        ((listed + unlisted).div_ceil(keys).min(MOST_LIST_PARTS), unlisted)
    };
    ModeSegments {
        threads: MODE_SEGMENT_BLOCK,
        segment_len: segment_len.next_multiple_of(32) as u32,
        list_slots: list_slots as u32,
        batch_rows: batch_rows as u32,
        parts: parts as u32,
        slots,
        most_unlisted,
    }
}

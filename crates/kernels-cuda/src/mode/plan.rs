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
const LIST_SLOTS: u32 = 4096;
/// Each partition may read the whole row, so more of them cost more than a sort does.
const MOST_PARTS: u64 = 6;
/// One block reads a row of this length in about the time that a sort takes to start.
const PARTITION_LEN: u64 = 1 << 18;
/// Where there is a sort, partitions join lists that are this many times shorter than their row.
const LIST_SHRINKAGE: u64 = 64;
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
    // Bytes always fit in lists.
    let is_quick =
        len <= PARTITION_LEN || width == 1 || rows.saturating_mul(parts) >= multiprocessors / 2;
    let (parts, most_entries, batch_rows) = if len > u32::MAX.into() {
        (1, 0, 1)
    } else if parts <= MOST_PARTS && is_quick {
        (parts, len, BATCH_ROWS)
    } else {
        let keys = u64::from(comfortable_keys(slots));
        let entries = (len / LIST_SHRINKAGE).min(MOST_LIST_PARTS * keys);
        (entries.div_ceil(keys), entries, (BATCH_LEN / len).clamp(1, BATCH_ROWS))
    };
    let batch_rows = rows.div_ceil(rows.div_ceil(batch_rows));
    let segments = (SEGMENTS_PER_MULTIPROCESSOR * multiprocessors / batch_rows).max(1);
    let segment_len = len.div_ceil(segments).clamp(LEAST_SEGMENT_LEN, BLOCK_LEN);
    ModeSegments {
        threads: MODE_SEGMENT_BLOCK,
        segment_len: segment_len.next_multiple_of(32) as u32,
        list_slots: LIST_SLOTS.min(slots),
        batch_rows: batch_rows as u32,
        parts: parts as u32,
        slots,
        most_entries: most_entries as u32,
    }
}

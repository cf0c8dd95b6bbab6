//! The choice of a strategy, and the numbers that tune it.

use ordinate_storage::DeviceLimits;

use super::strategy::{
    BLOCK_LEN, ModeJoin, ModeProblem, ModeStrategy, THREAD_LEN, comfortable_keys, tile_slots,
};
use crate::params::mode::{MODE_ITEMS, MODE_SEGMENT_BLOCK};

/// A longer row is worth splitting, even if its values fit in one table.
const ONE_BLOCK_LEN: u64 = 1 << 15;
const LEAST_SEGMENT_LEN: u64 = 1 << 13;
const SEGMENTS_PER_MULTIPROCESSOR: u64 = 2;
const LIST_SLOTS: u32 = 4096;
/// Each partition reads the whole row, so more of them cost more than a global table does.
const MOST_PARTS: u64 = 16;
/// Rows are taken in batches whose scratch is no larger than this, or else one at a time.
const SCRATCH_BYTES: u64 = 256 << 20;

impl ModeStrategy {
    /// The strategy that [`mode`](super::mode) uses.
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
            in_segments(problem, limits, parts)
        }
    }
}

fn in_segments(problem: &ModeProblem, limits: &DeviceLimits, parts: u64) -> ModeStrategy {
    let &ModeProblem { rows, len, .. } = problem;
    let (multiprocessors, slots) = (u64::from(limits.multiprocessors), problem.most_slots(limits));
    let fills_gpu = rows.saturating_mul(parts) >= multiprocessors / 2 || len <= ONE_BLOCK_LEN;
    let (join, join_bytes) = if parts <= MOST_PARTS && fills_gpu && len <= u32::MAX.into() {
        (ModeJoin::Partitions { parts: parts as u32, slots }, 0)
    } else {
        let slot_bytes = problem.key_bytes() + 8;
        (ModeJoin::Global, problem.global_slots().saturating_mul(slot_bytes.into()))
    };
    let row_bytes = join_bytes.saturating_add((LIST_SLOTS * problem.slot_bytes()).into());
    let batches = rows.div_ceil((SCRATCH_BYTES / row_bytes).max(1));
    let batch_rows = rows.div_ceil(batches);
    let segments = (SEGMENTS_PER_MULTIPROCESSOR * multiprocessors / batch_rows).max(1);
    let threads = MODE_SEGMENT_BLOCK >> u32::from(tile_slots(MODE_SEGMENT_BLOCK) > slots);
    ModeStrategy::Segments {
        threads,
        segment_len: len.div_ceil(segments).clamp(LEAST_SEGMENT_LEN, BLOCK_LEN).next_multiple_of(32)
            as u32,
        list_slots: LIST_SLOTS.min(slots),
        batch_rows: batch_rows as u32,
        join,
    }
}

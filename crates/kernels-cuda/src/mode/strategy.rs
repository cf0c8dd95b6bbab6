//! The ways to find a mode, and what each one can serve.

use ordinate_storage::DeviceLimits;

use crate::params::{mode::MODE_SEGMENT_BLOCK, order::key_bits};

/// The longest row that one thread takes.
pub(super) const THREAD_LEN: u64 = 64;
/// A block keeps positions in 31 bits, and counts a little past the end of what it reads.
pub(super) const BLOCK_LEN: u64 = 1 << 30;
/// The most blocks that share a row.
const MOST_PER_ROW: u64 = 1 << 16;
/// Room for what kernels declare beside their tables.
const STATIC_SHARED_BYTES: u32 = 2048;

/// All that the choice of a [`ModeStrategy`] depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ModeProblem {
    /// The number of rows.
    pub rows: u64,
    /// The length of a row.
    pub len: u64,
    /// Bytes per element.
    pub width: usize,
}

/// How a mode is spread over the GPU. Every count of slots is a multiple of 4.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ModeStrategy {
    /// A thread per row of up to 64 elements, which compares all pairs.
    Thread,
    /// A block per row, with a table in shared memory that has room for all its values.
    Block {
        /// Threads per block.
        threads: u32,
        /// The table's size.
        slots: u32,
    },
    /// A block per segment of a row, which lists its values if they are few.
    Segments(ModeSegments),
}

/// The numbers of [`ModeStrategy::Segments`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ModeSegments {
    /// Threads per segment.
    pub threads: u32,
    /// Elements per segment.
    pub segment_len: u32,
    /// The most values in a list.
    pub list_slots: u32,
    /// The rows that share one set of scratch. Later rows use it again.
    pub batch_rows: u32,
    /// The blocks that join a row's lists, and its segments that have none. Each counts one range
    /// of hashes, and reads all those segments. Too few take several reads each.
    pub parts: u32,
    /// The size of each one's table.
    pub slots: u32,
    /// A row with more elements than this in segments that have no list is sorted instead.
    pub most_unlisted: u64,
}

impl ModeProblem {
    /// The most distinct values that a row can have.
    pub(super) fn most_values(&self) -> u64 {
        self.len.min(1u64.checked_shl(8 * self.width as u32).unwrap_or(u64::MAX))
    }

    pub(super) fn key_bytes(&self) -> u32 {
        key_bits(self.width) / 8
    }

    /// Whether a count can pass 32 bits.
    pub(super) fn has_wide_counts(&self) -> bool {
        self.len > u32::MAX.into()
    }

    /// The bytes of a slot that counts within a segment.
    pub(super) fn slot_bytes(&self) -> u32 {
        self.key_bytes() + 4
    }

    /// The bytes of a slot that counts over a whole row.
    pub(super) fn row_slot_bytes(&self) -> u32 {
        self.slot_bytes() + if self.has_wide_counts() { 4 } else { 0 }
    }

    /// The slots of the largest table in shared memory.
    pub(super) fn most_slots(&self, limits: &DeviceLimits) -> u32 {
        (limits.shared_bytes_per_block - STATIC_SHARED_BYTES) / self.row_slot_bytes() / 4 * 4
    }
}

/// The keys that a table in shared memory takes before its probes grow long.
pub(super) fn comfortable_keys(slots: u32) -> u32 {
    slots * 5 / 8
}

impl ModeStrategy {
    /// Whether this strategy can find that mode on that GPU.
    pub fn serves(&self, problem: &ModeProblem, limits: &DeviceLimits) -> bool {
        let warps =
            |threads: u32, most| threads.is_multiple_of(32) && (32..=most).contains(&threads);
        let fits = |slots: u32| {
            slots.is_multiple_of(4) && (4..=problem.most_slots(limits)).contains(&slots)
        };
        match *self {
            Self::Thread => problem.len <= THREAD_LEN,
            Self::Block { threads, slots } => {
                warps(threads, 1024)
                    && fits(slots)
                    && problem.most_values() < slots.into()
                    && problem.len <= BLOCK_LEN
            }
            Self::Segments(plan) => {
                warps(plan.threads, MODE_SEGMENT_BLOCK)
                    && (1..=BLOCK_LEN).contains(&plan.segment_len.into())
                    && problem.len.div_ceil(plan.segment_len.into()) <= MOST_PER_ROW
                    && (1..=MOST_PER_ROW).contains(&plan.parts.into())
                    && (1..1 << 15).contains(&plan.batch_rows)
                    && fits(plan.list_slots)
                    && fits(plan.slots)
            }
        }
    }
}

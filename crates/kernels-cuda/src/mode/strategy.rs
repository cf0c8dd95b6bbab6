//! The ways to find a mode, and what each one can serve.

use ordinate_storage::DeviceLimits;

use crate::params::{
    mode::{MODE_ITEMS, MODE_SEGMENT_BLOCK},
    order::key_bits,
};

/// The longest row that one thread takes.
pub(super) const THREAD_LEN: u64 = 32;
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
    /// A thread per row of up to 32 elements, which compares all pairs.
    Thread,
    /// A block per row, with a table in shared memory that has room for all its values.
    Block {
        /// Threads per block.
        threads: u32,
        /// The table's size.
        slots: u32,
    },
    /// A block per segment of a row, which lists its values if they are few.
    Segments {
        /// Threads per block.
        threads: u32,
        /// Elements per segment.
        segment_len: u32,
        /// The most values in a list.
        list_slots: u32,
        /// The rows that are in scratch at one time.
        batch_rows: u32,
        /// Where the lists, and the segments that have none, are counted together.
        join: ModeJoin,
    },
}

/// Where the segments of a row are counted together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ModeJoin {
    /// In shared memory, by blocks that each read them all and keep one range of hashes.
    Partitions {
        /// Blocks per row. Too few take several reads each.
        parts: u32,
        /// The size of each one's table.
        slots: u32,
    },
    /// In a table in global memory.
    Global,
}

impl ModeProblem {
    /// The most distinct values that a row can have.
    pub(super) fn most_values(&self) -> u64 {
        self.len.min(u64::MAX >> (64 - 8 * self.width)).saturating_add(1).min(self.len)
    }

    pub(super) fn key_bytes(&self) -> u32 {
        key_bits(self.width) / 8
    }

    /// The bytes of a slot in shared memory, or in a list.
    pub(super) fn slot_bytes(&self) -> u32 {
        self.key_bytes() + 4
    }

    /// The slots of the largest table in shared memory.
    pub(super) fn most_slots(&self, limits: &DeviceLimits) -> u32 {
        (limits.shared_bytes_per_block - STATIC_SHARED_BYTES) / self.slot_bytes() / 4 * 4
    }

    /// The slots of a row's table in global memory.
    pub(super) fn global_slots(&self) -> u64 {
        self.most_values().saturating_add(self.most_values() / 2 + 2)
    }
}

/// The keys that a table in shared memory takes before its probes grow long.
pub(super) fn comfortable_keys(slots: u32) -> u32 {
    slots * 5 / 8
}

/// The slots that sum up a tile on its way to the global table.
pub(super) fn tile_slots(threads: u32) -> u32 {
    threads * MODE_ITEMS * 3 / 2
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
            Self::Segments { threads, segment_len, list_slots, batch_rows, join } => {
                let joins = || match join {
                    ModeJoin::Partitions { parts, slots } => {
                        (1..=MOST_PER_ROW).contains(&parts.into())
                            && fits(slots)
                            && problem.len <= u32::MAX.into()
                    }
                    ModeJoin::Global => fits(tile_slots(threads)),
                };
                warps(threads, MODE_SEGMENT_BLOCK)
                    && (1..=BLOCK_LEN).contains(&segment_len.into())
                    && problem.len.div_ceil(segment_len.into()) <= MOST_PER_ROW
                    && fits(list_slots)
                    && (1..1 << 15).contains(&batch_rows)
                    && joins()
            }
        }
    }
}

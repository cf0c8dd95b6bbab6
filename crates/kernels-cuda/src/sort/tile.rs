//! The sizes of the tiles that blocks rank in shared memory.

use ordinate_storage::DeviceLimits;

use super::SortProblem;
use crate::params::{
    order::key_bits,
    sort::{
        COUNTER_BYTES, DIGITS, MOST_NARROW_THREADS, MOST_WIDE_THREADS, PASS_QUADS_2, PASS_QUADS_4,
        PASS_QUADS_8, RUN_MARGIN, TABLE_LEN, THREAD_QUADS, TileLayout,
    },
};

/// A quad for each lane. A tile is an odd number of these.
pub const STEP: u32 = 128;
/// What the kernels declare for themselves, and what the driver adds to each block.
const FIXED_SHARED_BYTES: u32 = 6 << 10;

/// A tile's keys and what travels with them.
#[derive(Clone, Copy)]
pub struct Tile {
    pub len: u32,
    /// The most groups of four elements that a thread takes.
    pub quads: u32,
    /// Of a block, and of a multiprocessor.
    most_threads: u32,
    key_width: u32,
    payload_width: u32,
    table_bytes: u32,
}

impl Tile {
    /// For `len` elements that are sorted on chip, as keys with tags and perhaps with positions.
    fn on_chip(len: u32, width: usize, carries: bool) -> Self {
        Self {
            len: padded(len),
            quads: THREAD_QUADS,
            most_threads: most_threads(width),
            key_width: key_bits(width) / 8,
            payload_width: if carries { 8 } else { 4 },
            table_bytes: 0,
        }
    }

    /// For a block's rows of a problem.
    pub fn of_rows(problem: &SortProblem, rows: u32) -> Self {
        let carries = !problem.whole_rows && problem.position_width > 0;
        Self::on_chip(rows * pitch(problem, rows), problem.width, carries)
    }

    /// For the runs that start in a stretch of a long row.
    pub fn of_runs(problem: &SortProblem, stretch_len: u32) -> Self {
        Self::on_chip(stretch_len + RUN_MARGIN, problem.width, problem.position_width > 0)
    }

    /// For `len` elements that pass through, with their positions.
    pub fn passing(problem: &SortProblem, len: u32) -> Self {
        let &SortProblem { width, position_width, .. } = problem;
        Self {
            len: padded(len),
            quads: match width {
                8 => PASS_QUADS_8,
                4 => PASS_QUADS_4,
                _ => PASS_QUADS_2,
            },
            most_threads: if width >= 4 { MOST_WIDE_THREADS } else { MOST_NARROW_THREADS },
            key_width: width as u32,
            payload_width: position_width as u32,
            table_bytes: 0,
        }
    }

    /// For `len` elements that are gathered as words of 4 bytes, which positions then replace.
    pub fn gathering(problem: &SortProblem, len: u32) -> Self {
        Self { payload_width: 4, ..Self::passing(problem, len) }
    }

    pub fn with_table(self) -> Self {
        Self { table_bytes: TABLE_LEN, ..self }
    }

    /// The counters lie over the keys.
    pub fn layout(self) -> TileLayout {
        TileLayout { len: self.len, key_bytes: (self.len * self.key_width).max(COUNTER_BYTES) }
    }

    pub fn shared_bytes(self) -> u32 {
        self.layout().key_bytes + self.len * self.payload_width + self.table_bytes
    }

    /// The fewest threads that can rank it.
    pub fn threads(self) -> u32 {
        (32 * (self.len / STEP).div_ceil(self.quads)).max(DIGITS)
    }

    pub fn fits(self, threads: u32, limits: &DeviceLimits) -> bool {
        threads.is_multiple_of(32)
            && (self.threads()..=self.most_threads).contains(&threads)
            && self.shared_bytes() + FIXED_SHARED_BYTES <= limits.shared_bytes_per_block
    }

    /// How many such blocks a multiprocessor holds.
    pub fn resident(self, threads: u32, limits: &DeviceLimits) -> u32 {
        let by_memory =
            limits.shared_bytes_per_multiprocessor / (self.shared_bytes() + FIXED_SHARED_BYTES);
        by_memory.min(self.most_threads / threads).max(1)
    }
}

/// The most threads of a block that sorts on chip.
pub fn most_threads(width: usize) -> u32 {
    if width == 8 { MOST_WIDE_THREADS } else { MOST_NARROW_THREADS }
}

/// The distance between a block's rows in its tile. Rows walked together start in different banks.
pub fn pitch(problem: &SortProblem, block_rows: u32) -> u32 {
    let len = problem.len as u32;
    if problem.is_across() && block_rows > 1 { (len.div_ceil(2) | 1) * 2 } else { len.max(2) }
}

/// The shortest tile that holds `len` elements.
fn padded(len: u32) -> u32 {
    (len.div_ceil(STEP) | 1) * STEP
}

/// The longest tile that `threads` can rank, with up to `quads` each.
pub fn capacity(threads: u32, quads: u32) -> u32 {
    ((threads / 32 * quads - 1) | 1) * STEP
}

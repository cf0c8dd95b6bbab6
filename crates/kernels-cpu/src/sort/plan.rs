//! Which algorithm a sort gets, as a pure function of its sizes.

use super::{columns, counting};
use crate::{
    parallel,
    path::{Path, Plan},
    simd::CACHE_LINE,
};

/// Every number that the choice depends on.
#[derive(Clone, Copy, Debug)]
pub struct Tuning {
    /// The fewest elements that are worth waking a thread for.
    pub elements_per_thread: usize,
    /// The speed of threads that share a row, in percent of threads that have a row each.
    pub shared_speed: usize,

    /// Rows are sorted across lanes up to this length for each lane of a vector: without
    /// positions, and with them.
    pub column_len_per_lane: [usize; 2],
    /// The size of a batch of such rows, if more than a vector of them fit.
    pub column_bytes: usize,
    /// The size of the copy that makes a batch of strided rows contiguous, if a few rows fit.
    pub tile_bytes: usize,
    /// The input is at least this many times as large as all such copies together.
    pub tile_share: usize,

    /// Up to this length, values alone are sorted with no search for the bits that they use.
    pub max_unsurveyed_len: usize,
    /// Values alone are counted if a row has this many for each word that there can be.
    pub counted_ratio: usize,
    /// Words of fewer bits than this are split faster than they are counted.
    pub min_counted_bits: u32,
    /// Words up to this size are sorted whole, where there are many rows.
    pub whole_bytes: usize,
    /// The size of a chunk and of a bucket, and of words that are always sorted whole.
    pub chunk_bytes: usize,
    /// Chunks grow so that each has this many bytes for each bucket, or for the sake of more
    /// threads a quarter as many.
    pub fragment_bytes: usize,
    /// The chunks per thread that even out their work and bound their scratch. None gets
    /// under half as many.
    pub chunks_per_thread: usize,
    /// The fewest bits that a position takes in a word. More make short rows act as long ones.
    pub least_position_bits: u32,
}

pub const TUNING: Tuning = Tuning {
    elements_per_thread: 1 << 14,
    shared_speed: 75,

    column_len_per_lane: [3, 24],
    column_bytes: 4 << 10,
    tile_bytes: 64 << 10,
    tile_share: 4,

    max_unsurveyed_len: 1024,
    counted_ratio: 2,
    min_counted_bits: 4,
    whole_bytes: 2 << 20,
    chunk_bytes: 256 << 10,
    fragment_bytes: 512,
    chunks_per_thread: 16,
    least_position_bits: 1,
};

/// What a plan is made from.
#[derive(Clone, Copy, Debug)]
pub struct Problem {
    pub rows: usize,
    pub len: usize,
    /// How many rows are evenly spaced.
    pub run: usize,
    /// Whether the rows of some tensor are not contiguous.
    pub is_strided: bool,
    pub has_positions: bool,
    pub element_bytes: usize,
    /// The elements in a vector.
    pub lanes: usize,
    pub threads: usize,
}

/// How the words of a row are divided. They are sorted whole if they fit one chunk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cut {
    pub chunk_len: usize,
    pub threads: usize,
}

impl Tuning {
    #[inline]
    pub fn threads_for(&self, elements: usize, available: usize) -> usize {
        parallel::threads_for(elements, self.elements_per_thread, available)
    }

    fn max_column_len(&self, lanes: usize, has_positions: bool) -> usize {
        (self.column_len_per_lane[usize::from(has_positions)] * lanes).min(columns::MAX_LEN)
    }

    /// How many evenly spaced rows are worth more than the input's memory order.
    pub fn wanted_run(&self, len: usize, lanes: usize, has_positions: bool) -> usize {
        if len <= self.max_column_len(lanes, has_positions) { lanes } else { 1 }
    }

    pub fn plan(&self, problem: &Problem) -> Plan {
        let &Problem { rows, len, run, is_strided, element_bytes, lanes, .. } = problem;
        let threads = self.threads_for(rows * len, problem.threads);
        let row_bytes = len.saturating_mul(element_bytes);
        // A network costs the same however few of its lanes have a row.
        if len <= self.max_column_len(lanes.min(run), problem.has_positions) && run >= 4 {
            let width = (self.column_bytes / row_bytes / lanes).max(1) * lanes;
            return Plan { path: Path::Columns, width, threads };
        }
        let wanted = (self.tile_bytes / row_bytes).max(CACHE_LINE / element_bytes);
        let affordable = (rows / (threads * self.tile_share)).max(self.tile_bytes / row_bytes);
        let width = wanted.min(affordable).min(run);
        if is_strided && width > 1 {
            return Plan { path: Path::Tiles, width, threads };
        }
        // Threads with a strided row each would write to the same cache lines.
        let sharing = self.threads_for(len, threads);
        let is_shared =
            sharing * self.shared_speed * rows.div_ceil(threads) > rows.saturating_mul(100);
        if sharing > 1 && (is_shared || (is_strided && sharing == threads)) {
            Plan { path: Path::Rows { threads: sharing }, width: run, threads: 1 }
        } else {
            let width = parallel::task_size(rows, threads).min(run);
            Plan { path: Path::Rows { threads: 1 }, width, threads }
        }
    }

    /// Whether to count `len` words of this many bits, which hold no positions.
    #[inline]
    pub fn counts(&self, len: usize, bits: u32) -> bool {
        (self.min_counted_bits..=counting::MAX_BITS).contains(&bits)
            && self.counted_ratio << bits <= len
    }

    /// Divides `len` words of this size among up to `threads` threads.
    #[inline]
    pub fn cut(&self, len: usize, word_bytes: usize, threads: usize, has_room: bool) -> Cut {
        let threads = self.threads_for(len, threads);
        let whole_bytes = if has_room { self.whole_bytes } else { self.chunk_bytes };
        if threads == 1 && len <= whole_bytes / word_bytes {
            return Cut { chunk_len: len, threads };
        }
        // With as many buckets as chunks, a fragment is a chunk's length squared over `len`.
        let with_fragments = |bytes: usize| len.isqrt() * (bytes / word_bytes).max(1).isqrt();
        let wanted = with_fragments(self.fragment_bytes).max(self.chunk_bytes / word_bytes);
        let fair = len / (threads * self.chunks_per_thread);
        // Places within a chunk have 32 bits.
        let chunk_len = wanted.min(fair).max(with_fragments(self.fragment_bytes / 4)).min(1 << 31);
        let threads = parallel::threads_for(2 * len / chunk_len, self.chunks_per_thread, threads);
        Cut { chunk_len: chunk_len.next_multiple_of(CACHE_LINE / word_bytes), threads }
    }
}

//! Which algorithm a top-k gets, as a pure function of its sizes.

use crate::{
    panel::Axis,
    parallel,
    path::{Path, Plan},
    simd::CACHE_LINE,
};

/// Every number that the choice depends on. Work is counted in bytes read at memory speed.
#[derive(Clone, Copy, Debug)]
pub struct Tuning {
    /// The least work that is worth waking a thread for.
    pub work_per_thread: usize,
    /// The work that each row costs besides being read.
    pub work_per_row: usize,
    /// The work that each result costs.
    pub work_per_result: usize,
    /// With fewer rows per thread than this, long rows are shared between threads.
    pub rows_per_thread: usize,
    /// How many pieces a shared row has per thread.
    pub pieces_per_thread: usize,
    /// The longest piece of a row. Positions within it have 32 bits.
    pub max_piece: usize,

    /// The largest k for which short rows are kept in order by insertion. Long ones get half.
    pub max_inserted: usize,
    /// What it costs to turn an element of a row into a column, in steps of an insertion.
    pub turn_cost: usize,
    /// What it costs to take a short row by itself, in such steps.
    pub row_cost: usize,
    /// What it costs to sort each result of such a row, in such steps.
    pub sort_cost: usize,
    /// Rows are turned into columns up to this length.
    pub max_turned_len: usize,
    /// The size of the lists that a batch of columns keeps, or of a batch of turned rows.
    pub column_bytes: usize,
    /// The size of the copy that makes a batch of strided rows contiguous, if a few rows fit.
    pub tile_bytes: usize,
    /// The size of the copy that makes a cache line's worth of long columns contiguous.
    pub max_tile_bytes: usize,
    /// The input is at least this many times as large as all such copies together.
    pub tile_share: usize,
    /// From this k, the results of such a batch go through a copy too.
    pub min_tiled_results: usize,

    /// Rows up to this many times k long are sorted whole, if the results are to be in order.
    pub sorted_ratio: usize,
    /// Rows shorter than this are not, since a survey of their keys would not pay.
    pub min_sorted_len: usize,
    /// Rows up to this many times k long are not filtered.
    pub unfiltered_ratio: usize,
    /// From this length, a row is read only once and its scratch is kept small.
    pub long_len: usize,
    /// Long rows up to this many times k long are sampled. Minima would let too much through.
    pub sampled_ratio: usize,
    /// The fewest minima to keep per result.
    pub minima_per_result: usize,
    /// The cost of selecting among minima, over that of filtering as many elements.
    pub select_cost: f32,
    /// The fewest vectors in a block of a long row.
    pub min_long_depth: usize,
    /// The most vectors in a block.
    pub max_depth: usize,
    /// How many standard deviations a sampled bound lies past its expected rank.
    pub sample_margin: f64,
}

pub const TUNING: Tuning = Tuning {
    work_per_thread: 1 << 20,
    work_per_row: 256,
    work_per_result: 128,
    rows_per_thread: 4,
    pieces_per_thread: 4,
    max_piece: 1 << 31,

    max_inserted: 64,
    turn_cost: 6,
    row_cost: 450,
    sort_cost: 12,
    max_turned_len: 512,
    column_bytes: 32 << 10,
    tile_bytes: 256 << 10,
    max_tile_bytes: 64 << 20,
    tile_share: 8,
    min_tiled_results: 32,

    sorted_ratio: 2,
    min_sorted_len: 128,
    unfiltered_ratio: 6,
    long_len: 1 << 16,
    sampled_ratio: 2048,
    minima_per_result: 2,
    select_cost: 3.0,
    min_long_depth: 32,
    max_depth: 256,
    sample_margin: 3.0,
};

/// What a plan is made from.
#[derive(Clone, Copy, Debug)]
pub struct Problem {
    pub rows: usize,
    /// The length and stride of a row.
    pub along: Axis,
    /// How many rows are evenly spaced, and how far apart.
    pub across: Axis,
    pub k: usize,
    pub sorted: bool,
    pub has_windows: bool,
    pub element_bytes: usize,
    /// The elements in a vector.
    pub lanes: usize,
    pub threads: usize,
}

/// How a row finds a key that k of its elements do not exceed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bound {
    /// The largest key there is.
    Loosest,
    /// The k-th of the minima of each lane in each block of `depth` vectors. It cannot miss.
    Minima { depth: usize },
    /// The key of this rank among `count` sampled elements. It can miss.
    Sample { count: usize, rank: usize },
}

impl Tuning {
    pub fn plan(&self, problem: &Problem) -> Plan {
        let &Problem { rows, along: (len, stride), across: (run, step), k, lanes, .. } = problem;
        let bytes = problem.element_bytes;
        let row_work = self.row_work(len, k, bytes);
        let work = row_work.saturating_mul(rows);
        let threads = parallel::threads_for(work, self.work_per_thread, problem.threads);
        let row_bytes = len.saturating_mul(bytes);
        let batched = |path, width: usize, unit: usize| {
            let share = rows.div_ceil(threads).next_multiple_of(unit);
            Plan { path, width: (width / unit * unit).clamp(unit, share), threads }
        };

        // A lane keeps positions in words as wide as its keys.
        let positions_fit = bytes == 8 || len as u64 <= 1 << (8 * bytes);
        if k <= self.max_inserted && run >= lanes && positions_fit && !problem.has_windows {
            // Sorted input makes every element an insertion, which a large k cannot afford.
            if step == 1 && k <= self.max_inserted / 2 {
                return batched(Path::Columns, self.column_bytes / (2 * k * bytes), lanes);
            }
            // Columns come out sorted and rows in index order. The other order costs extra.
            let (column_extra, row_extra) =
                if problem.sorted { (0, k * self.sort_cost) } else { (2 * k * k, 0) };
            if len <= self.max_turned_len
                && len * (k + self.turn_cost) + column_extra <= (self.row_cost + row_extra) * lanes
            {
                return batched(
                    Path::Columns,
                    self.column_bytes / (row_bytes + 2 * k * bytes),
                    lanes,
                );
            }
        }
        if stride != 1 {
            // Adjacent rows are copied together, so that each cache line is fetched once.
            let line = if step == 1 { run.min(CACHE_LINE / bytes) } else { 1 };
            if row_bytes <= self.tile_bytes / line {
                // The fewer rows share a tile, the less of it lies outside their windows.
                let width = if problem.has_windows { line } else { self.tile_bytes / row_bytes };
                return batched(Path::Tiles, width, line);
            }
            let affordable =
                (self.max_tile_bytes / row_bytes).min(rows / threads / self.tile_share);
            if line.min(affordable) > 1 {
                return batched(Path::Tiles, 0, 1 << line.min(affordable).ilog2());
            }
        }
        let sharing = parallel::threads_for(row_work, self.work_per_thread, problem.threads);
        if rows < self.rows_per_thread * threads && sharing >= threads.min(rows).max(2) {
            return Plan { path: Path::Rows { threads: sharing }, width: run, threads: 1 };
        }
        Plan { path: Path::Rows { threads: 1 }, width: parallel::task_size(rows, threads), threads }
    }

    /// The fewest evenly spaced rows that are worth leaving the order of memory for.
    pub fn wanted_run(&self, len: usize, lanes: usize) -> usize {
        if len <= self.max_turned_len { lanes } else { 1 }
    }

    #[inline]
    pub fn sorts_whole_row(&self, len: usize, k: usize) -> bool {
        len >= self.min_sorted_len && len / self.sorted_ratio <= k
    }

    pub fn row_work(&self, len: usize, k: usize, element_bytes: usize) -> usize {
        let results = k.saturating_mul(self.work_per_result);
        len.saturating_mul(element_bytes).saturating_add(results).saturating_add(self.work_per_row)
    }

    /// The best way to bound the first `k` of `len` elements, with `k` from 1 to `len`.
    pub fn bound(&self, len: usize, k: usize, lanes: usize) -> Bound {
        if len < self.long_len || k <= len / self.sampled_ratio {
            return self.sure_bound(len, k, lanes);
        }
        // A larger sample costs more to draw, and lets fewer surplus elements through.
        let count = (k as f64 * len as f64).cbrt().ceil();
        let share = k as f64 / len as f64;
        let deviation = (count * share * (1.0 - share)).sqrt();
        let rank = count * share + self.sample_margin * (deviation + 0.5);
        if rank < count {
            Bound::Sample { count: count as usize, rank: rank as usize }
        } else {
            Bound::Loosest
        }
    }

    /// Like [`bound`](Self::bound), among the ways that cannot miss.
    pub fn sure_bound(&self, len: usize, k: usize, lanes: usize) -> Bound {
        if len / self.unfiltered_ratio < k || len < 2 * lanes {
            return Bound::Loosest;
        }
        let vectors = len.div_ceil(lanes);
        let deepest = vectors.div_ceil((self.minima_per_result * k).div_ceil(lanes));
        // Up to k blocks are read again. Shallow blocks make that cheap, at the cost of more minima.
        let balanced = (self.select_cost * vectors as f32 / k as f32).sqrt() as usize;
        let depth = match balanced {
            _ if len >= self.long_len => balanced.max(self.min_long_depth),
            _ if 2 * balanced * k < vectors => balanced,
            _ => deepest,
        };
        Bound::Minima { depth: depth.min(deepest).clamp(1, self.max_depth) }
    }
}

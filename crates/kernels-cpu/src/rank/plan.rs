//! Which algorithm the rows of a rank selection or a mode get, as a pure function of their sizes.

use crate::{panel::Axis, parallel, simd::CACHE_LINE};

/// Every number that the choice depends on. Work is counted in bytes.
#[derive(Clone, Copy, Debug)]
pub struct Tuning {
    /// The least work that is worth waking a thread for.
    pub work_per_thread: usize,
    /// The work that each row costs besides being read.
    pub work_per_row: usize,
    /// With fewer batches per thread than this, long rows are shared between threads.
    pub batches_per_thread: usize,
    /// The part of a row that is handled at a time.
    pub chunk_bytes: usize,
    /// The size of the copy that makes strided rows contiguous, if a few of them fit.
    pub tile_bytes: usize,
    /// The largest such copy, for rows that must be held whole.
    pub max_tile_bytes: usize,

    /// The longest rows that are sorted as columns.
    pub max_column_len: usize,
    /// The size of a batch of columns.
    pub column_bytes: usize,
    /// What it costs to take a short row by itself, in exchanges of two vectors.
    pub row_cost: usize,
    /// What it costs to select from each vector of such a row, in exchanges.
    pub vector_cost: usize,

    /// From this length a row is sieved and not copied.
    pub sieved_len: usize,
    /// The most ranks, far from one another, that share a sieve.
    pub max_brackets: usize,
    /// The largest share of a row that a sieve may expect to keep.
    pub max_kept: f64,
    /// What it costs to keep an element, over what it costs to sample one.
    pub keep_cost: f64,
    /// How many standard deviations a bracket reaches to each side of its expected rank.
    pub sample_margin: f64,
    /// How many standard deviations past its expected size a bracket has room for.
    pub room_margin: f64,
    /// A bracket is sparse up to this product of the lanes and the cube of its share of the row.
    pub sparse_limit: f64,
    /// The bytes of adjacent long rows that are sieved together at each position.
    pub group_bytes: usize,
    /// The segments of a long row. Finding an index reads one of them again.
    pub segments: usize,

    /// From this length, a mode is first sought by counting.
    pub counted_len: usize,
    /// Counting gives up at one distinct key per this many elements,
    pub elements_per_key: usize,
    /// but not below this many keys,
    pub min_keys: usize,
    /// and always above this many.
    pub max_keys: usize,
    /// Up to this many keys per lane of a vector, each is counted by a comparison with all elements.
    pub compared_per_lane: usize,
}

pub const TUNING: Tuning = Tuning {
    work_per_thread: 256 << 10,
    work_per_row: 32,
    batches_per_thread: 4,
    chunk_bytes: 16 << 10,
    tile_bytes: 256 << 10,
    max_tile_bytes: 64 << 20,

    max_column_len: 512,
    column_bytes: 8 << 10,
    row_cost: 100,
    vector_cost: 8,

    sieved_len: 1 << 15,
    max_brackets: 12,
    max_kept: 0.5,
    keep_cost: 0.125,
    sample_margin: 4.0,
    room_margin: 4.0,
    sparse_limit: 0.005,
    group_bytes: 256,
    segments: 128,

    counted_len: 256,
    elements_per_key: 128,
    min_keys: 48,
    max_keys: 1 << 15,
    compared_per_lane: 4,
};

/// What a plan is made from.
#[derive(Clone, Copy, Debug)]
pub struct Problem {
    pub rows: usize,
    pub len: usize,
    /// Whether each row is one slice.
    pub is_contiguous: bool,
    /// How many rows are evenly spaced, and how far apart.
    pub across: Axis,
    /// How many ranks are wanted, or `None` for a mode.
    pub ranks: Option<usize>,
    pub has_windows: bool,
    pub element_bytes: usize,
    /// The elements in a vector.
    pub lanes: usize,
    pub threads: usize,
}

/// How rows are mapped to vectors and threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Plan {
    pub path: Path,
    /// The rows in a batch. For columns, a multiple of the lanes.
    pub width: usize,
    /// The threads that take batches.
    pub threads: usize,
    /// The threads that share each batch. Either they or the others are 1.
    pub sharing: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Path {
    /// Each lane of a vector sorts a row of its own.
    Columns,
    /// Each batch is copied so that its rows are contiguous, and then taken row by row.
    Tiles,
    /// Each row is taken by itself, from where it lies.
    Rows,
    /// The rows of a batch are long, and are sieved in one read.
    Sieve,
}

impl Tuning {
    pub fn plan(&self, problem: &Problem) -> Plan {
        let &Problem { rows, len, across: (run, step), lanes, element_bytes, .. } = problem;
        let row_bytes = len.saturating_mul(element_bytes);
        let work = row_bytes.saturating_add(self.work_per_row).saturating_mul(rows);
        let threads = parallel::threads_for(work, self.work_per_thread, problem.threads);
        let batched = |path, width: usize, unit: usize| {
            let share = rows.div_ceil(threads).next_multiple_of(unit);
            Plan { path, width: (width / unit * unit).clamp(unit, share), threads, sharing: 1 }
        };
        let shared = |path, width: usize| {
            let sharing = self.threads_for(row_bytes.saturating_mul(width), threads);
            let batches = rows.div_ceil(width);
            (batches < self.batches_per_thread * threads
                && sharing >= threads.min(batches + 1).max(2))
            .then_some(Plan { path, width, threads: 1, sharing })
        };
        if self.suits_columns(problem) {
            return batched(Path::Columns, self.column_bytes / row_bytes, lanes);
        }

        // Rows that share cache lines are read together, so that each line is fetched once.
        let adjacent = |bytes: usize| match problem.is_contiguous {
            true => 1,
            false => (bytes / element_bytes / step.unsigned_abs().max(1)).clamp(1, run),
        };
        let is_sieved = problem.ranks.is_some_and(|ranks| self.sample_len(len, ranks).is_some());
        if is_sieved && !problem.has_windows {
            let (path, width) = (Path::Sieve, adjacent(self.group_bytes));
            return shared(path, width).unwrap_or(Plan { path, width, threads, sharing: 1 });
        }
        let line = adjacent(CACHE_LINE);
        if !problem.is_contiguous && row_bytes <= self.tile_bytes / line {
            // The fewer rows share a tile, the less of it lies outside their windows.
            let width = if problem.has_windows { line } else { self.tile_bytes / row_bytes };
            return batched(Path::Tiles, width, line);
        }
        // A row that is sieved needs no copy of itself, so its tile must not spoil that.
        let affordable = rows / threads / if is_sieved { 8 } else { 1 };
        let tiled = line.min(affordable).min(self.max_tile_bytes / row_bytes);
        if tiled > 1 {
            return batched(Path::Tiles, 0, 1 << tiled.ilog2());
        }
        shared(Path::Rows, 1).unwrap_or(batched(Path::Rows, parallel::task_size(rows, threads), 1))
    }

    fn suits_columns(&self, problem: &Problem) -> bool {
        let &Problem { rows, len, across: (run, _), lanes, .. } = problem;
        // A lane keeps positions in words as wide as its keys, and the largest stands for none.
        let positions_fit = problem.element_bytes > 1 || len <= u8::MAX.into();
        if run < lanes || len > self.max_column_len || !positions_fit {
            return false;
        }
        let depth = len.next_power_of_two().ilog2() as usize;
        let cost = len * depth * depth / 4;
        // Making the network costs about as much as running it.
        let cost = cost + cost * lanes / rows;
        let effort = if problem.ranks == Some(1) && problem.is_contiguous { 1 } else { 2 };
        cost <= effort * (self.row_cost * lanes + self.vector_cost * len)
    }

    /// The fewest evenly spaced rows that are worth leaving the order of memory for.
    pub fn wanted_run(&self, len: usize, lanes: usize) -> usize {
        if len <= self.max_column_len { lanes } else { 1 }
    }

    /// How many of the `available` threads this many bytes are worth.
    pub fn threads_for(&self, bytes: usize, available: usize) -> usize {
        parallel::threads_for(bytes, self.work_per_thread, available)
    }

    /// How many elements to sample for this many ranks of a row, if it is to be sieved.
    pub fn sample_len(&self, len: usize, ranks: usize) -> Option<usize> {
        if len < self.sieved_len || ranks > self.max_brackets {
            return None;
        }
        // A bracket keeps up to margin / √sample of the row. This balances the two costs.
        let reach = self.sample_margin.max(1.0) * ranks.max(1) as f64;
        let root = (reach * len as f64 * self.keep_cost / 2.0).cbrt();
        (reach / root <= self.max_kept).then_some(((root * root) as usize).clamp(1, len))
    }

    /// The length of the segments that a long row is counted in, and shared between threads in.
    pub fn segment_len(&self, len: usize, chunk_len: usize, threads: usize) -> usize {
        let segments = self.segments.max(8 * threads);
        len.div_ceil(segments).next_multiple_of(chunk_len)
    }

    /// The most distinct keys to count in search of a row's mode, if it is to be counted.
    pub fn counted_keys(&self, len: usize) -> Option<usize> {
        let keys = (len / self.elements_per_key).clamp(self.min_keys, self.max_keys);
        (len >= self.counted_len).then_some(keys)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The path, the threads across batches and those within one, for f32 on 8 threads.
    fn plan_of(rows: usize, len: usize, step: isize, ranks: Option<usize>) -> (Path, usize, usize) {
        let plan = TUNING.plan(&Problem {
            rows,
            len,
            is_contiguous: step != 1,
            across: (rows, step),
            ranks,
            has_windows: false,
            element_bytes: 4,
            lanes: 16,
            threads: 8,
        });
        (plan.path, plan.threads, plan.sharing)
    }

    #[test]
    fn the_plan_fits_the_shape() {
        assert_eq!(plan_of(1, 100, 0, Some(1)), (Path::Rows, 1, 1));
        assert_eq!(plan_of(1 << 20, 9, 9, Some(1)), (Path::Columns, 8, 1));
        assert_eq!(plan_of(1 << 20, 101, 1, None), (Path::Columns, 8, 1));
        assert_eq!(plan_of(1000, 2000, 2000, Some(1)), (Path::Rows, 8, 1));
        assert_eq!(plan_of(1000, 2000, 1, Some(1)), (Path::Tiles, 8, 1));
        assert_eq!(plan_of(1000, 1 << 20, 1 << 20, Some(1)), (Path::Sieve, 8, 1));
        assert_eq!(plan_of(1, 1 << 24, 0, Some(5)), (Path::Sieve, 1, 8));
        assert_eq!(plan_of(3, 1 << 24, 1, Some(1)), (Path::Sieve, 1, 8));
        assert_eq!(plan_of(1, 1 << 24, 0, Some(1000)), (Path::Rows, 1, 8));
        assert_eq!(plan_of(1, 1 << 24, 0, None), (Path::Rows, 1, 8));
    }
}

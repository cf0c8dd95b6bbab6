//! The choice of a kernel and its geometry, and the numbers that tune it.

use ordinate_storage::DeviceLimits;

use crate::{
    params::reduce::{
        REDUCE_CLUSTER_BLOCKS, REDUCE_COLUMN_LANES, REDUCE_MOST_THREADS, REDUCE_THREADS,
    },
    sequence::{MOST_BLOCKS, is_hopper},
};

const VECTOR_BYTES: u64 = 16;
const LINE_BYTES: u64 = 128;
const WARP: u64 = 32;
const THREADS: u64 = REDUCE_THREADS as u64;
const MOST_THREADS: u64 = REDUCE_MOST_THREADS as u64;
const CLUSTER_BLOCKS: u64 = REDUCE_CLUSTER_BLOCKS as u64;
/// The longest rows and the largest matrices that are staged.
const PACKED_ROW_BYTES: u64 = 512;
const PACKED_MATRIX_BYTES: u64 = 8 << 10;
/// What a block stages, and a thread's share of a staged row.
const PACKED_BYTES: u64 = 20 << 10;
const PACKED_SHARE: u64 = 32;
/// The loads that a thread makes: as few as this to fill the GPU, and then as many as this.
const LEAST_LOADS: u64 = 4;
const EASY_LOADS: u64 = 16;
/// The loads that pay for finding a piece.
const PIECE_LOADS: u64 = 8;
/// The most loads that a thread makes. That bounds the error of its running total.
const MOST_LOADS: u64 = 128;
const MOST_LONG_LOADS: u64 = 24;
const MOST_COLUMN_LOADS: u64 = 384;
/// The threads that keep a multiprocessor's share of memory busy. For columns that is two waves.
const BUSY_THREADS: u64 = 1024;
const BUSY_LONG_THREADS: u64 = 640;
const BUSY_COLUMN_THREADS: u64 = 1536;
/// Threads go along another dim than the innermost if that is shorter than this.
const SHORT_RUN: u64 = 64;

/// A size, and its stride in elements.
pub type Dim = (u64, i64);

/// All that a plan depends on.
#[derive(Clone, Copy, Debug)]
pub struct Problem<'a> {
    /// The merged dims of the rows, and of a row's elements, outermost first.
    pub rows: &'a [Dim],
    pub elements: &'a [Dim],
    pub width: u64,
    /// Of the first element.
    pub address: u64,
}

/// Which kernel reads the input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Path {
    Long { in_cluster: bool },
    Rows,
    Packed { rows: u32, columns: u32 },
    Columns,
}

/// The first launch of a reduction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Plan {
    pub path: Path,
    pub in_vectors: bool,
    /// The blocks that take the same part of all rows.
    pub groups: u64,
    pub split: Split,
}

/// How a row is shared. Its runs are cut into pieces. A team takes a part, which is some pieces,
/// and a crew within it takes one piece at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Split {
    /// Which of the elements' dims runs lie along, if they have any.
    pub run_dim: usize,
    pub team: u64,
    pub crew: u64,
    pub piece_len: u64,
    pub pieces: u64,
    pub parts: u64,
    pub part_pieces: u64,
}

fn count(dims: &[Dim]) -> u64 {
    dims.iter().map(|dim| dim.0).product()
}

fn inner(dims: &[Dim]) -> Dim {
    dims.last().copied().unwrap_or((1, 0))
}

/// The threads in a block whose teams lie along rows.
pub fn block_threads(team: u64) -> u64 {
    if team > WARP { team } else { THREADS }
}

/// The threads that join a row's parts.
pub fn joining_team(parts: u64) -> u64 {
    parts.div_ceil(LEAST_LOADS).next_power_of_two().min(MOST_THREADS)
}

/// How many threads should share each of `jobs` jobs of `loads` loads, where `busy` fill the GPU.
fn sharing(loads: u64, jobs: u64, busy: u64, most_loads: u64) -> u64 {
    let to_fill = (busy / jobs).min(loads.div_ceil(LEAST_LOADS));
    let at_ease = loads.div_ceil(EASY_LOADS).min(THREADS);
    to_fill.max(at_ease).max(loads.div_ceil(most_loads)).max(1)
}

impl Problem<'_> {
    /// Whether the inner dim of `side` falls into aligned vectors of this size.
    fn is_aligned(&self, side: &[Dim], other: &[Dim], bytes: u64) -> bool {
        let Some((&(len, 1), outer)) = side.split_last() else { return false };
        let steps = outer.iter().chain(other).fold(len, |all, dim| all | dim.1.unsigned_abs());
        (self.address | (steps * self.width)).is_multiple_of(bytes)
    }

    /// If the input is small matrices one after another, with the rows as columns: their sizes.
    fn packed_matrix(&self) -> Option<(u64, u64)> {
        let &[(len, stride)] = self.elements else { return None };
        let (columns, pitch, most_bytes) = match *self.rows {
            [(_, pitch)] => (1, pitch, PACKED_ROW_BYTES),
            [(_, pitch), (columns, 1)] if columns < WARP => (columns, pitch, PACKED_MATRIX_BYTES),
            _ => return None,
        };
        let is_packed = (stride, pitch) == (columns as i64, (len * columns) as i64);
        (is_packed && len > 0 && len * columns * self.width <= most_bytes).then_some((len, columns))
    }

    /// Shares a row between about `sharing` threads, whose loads take `unit` elements.
    fn split(&self, run_dim: usize, sharing: u64, team: u64, crew: u64, unit: u64) -> Split {
        let len = self.elements.get(run_dim).map_or(1, |dim| dim.0);
        let runs = count(self.elements).checked_div(len).unwrap_or(0);
        let crew = if runs > 1 { crew.next_power_of_two().min(team) } else { team };
        let parts = (sharing / team).max(1);
        let cuts = (parts * (team / crew) / runs.max(1)).max(1);
        let piece_len = len.div_ceil(cuts).max(1).next_multiple_of(crew * unit);
        let pieces = runs * len.div_ceil(piece_len);
        let part_pieces = pieces.div_ceil(parts).max(1);
        let parts = pieces.div_ceil(part_pieces).max(1);
        Split { run_dim, team, crew, piece_len, pieces, parts, part_pieces }
    }

    /// The innermost dim of the elements, or the longest if that is short.
    fn long_dim(&self) -> usize {
        (0..self.elements.len()).max_by_key(|&dim| self.elements[dim].0.min(SHORT_RUN)).unwrap_or(0)
    }
}

impl Plan {
    pub fn choose(problem: &Problem, limits: &DeviceLimits) -> Self {
        let (rows, elements) = (inner(problem.rows), inner(problem.elements));
        let rows_are_denser = rows.1.unsigned_abs() < elements.1.unsigned_abs() || elements.0 <= 1;
        let multiprocessors = limits.multiprocessors.into();
        if let Some(matrix) = problem.packed_matrix() {
            Self::packed(problem, matrix, multiprocessors)
        } else if rows.0 > 1 && rows_are_denser {
            Self::columns(problem, multiprocessors)
        } else {
            Self::long(problem, limits).unwrap_or_else(|| Self::rows(problem, multiprocessors))
        }
    }

    fn packed(problem: &Problem, (len, columns): (u64, u64), multiprocessors: u64) -> Self {
        let (all_rows, bytes) = (count(problem.rows), len * columns * problem.width);
        // Rows of an even number of words start in the same banks, unless threads share them.
        let against_conflicts = (1 << bytes.trailing_zeros()) / VECTOR_BYTES / columns;
        let team = len.div_ceil(PACKED_SHARE).max(against_conflicts).next_power_of_two().min(WARP);
        let (teams, most) = (THREADS / team, PACKED_BYTES / bytes * columns);
        let wanted = most.min((all_rows / (4 * multiprocessors)).max(teams));
        // Whole rounds of the block's teams, and whole matrices.
        let rounded = if wanted > teams { wanted / teams * teams } else { wanted };
        let rows = (rounded / columns).max(1) * columns;
        let path = Path::Packed { rows: rows as u32, columns: columns as u32 };
        let split = problem.split(0, team, team, team, 1);
        Self { path, in_vectors: true, groups: all_rows.div_ceil(rows), split }
    }

    fn long(problem: &Problem, limits: &DeviceLimits) -> Option<Self> {
        let (&[(len, 1)], [] | [_]) = (problem.elements, problem.rows) else { return None };
        let (rows, vector) = (count(problem.rows), VECTOR_BYTES / problem.width);
        let busy = BUSY_LONG_THREADS * u64::from(limits.multiprocessors);
        let sharing = sharing(len.div_ceil(vector), rows, busy, MOST_LONG_LOADS);
        let split = problem.split(0, sharing, THREADS, THREADS, vector);
        let in_cluster = is_hopper(limits) && (2..=CLUSTER_BLOCKS).contains(&split.parts);
        // Its kernel takes only one launch.
        let plan = Self { path: Path::Long { in_cluster }, in_vectors: true, groups: rows, split };
        (sharing >= THREADS && rows * split.parts <= MOST_BLOCKS / 2).then_some(plan)
    }

    fn rows(problem: &Problem, multiprocessors: u64) -> Self {
        let &Problem { rows, elements, width, .. } = problem;
        let ((len, stride), vector) = (inner(elements), VECTOR_BYTES / width);
        let is_aligned = problem.is_aligned(elements, rows, VECTOR_BYTES);
        // A thread takes at most one element beside the aligned vectors.
        let has_edges = !is_aligned && stride == 1 && len >= (2 * vector * vector).max(SHORT_RUN);
        let in_vectors = has_edges || (is_aligned && (elements.len() == 1 || len >= 4 * vector));
        let unit = if in_vectors { vector } else { 1 };
        let loads = count(elements).div_ceil(unit);
        let sharing = sharing(loads, count(rows), BUSY_THREADS * multiprocessors, MOST_LOADS);
        // A team's loads should fill sectors, and cache lines if they can.
        let wide = (LINE_BYTES / (unit * width)).min(len / unit / 2);
        let wide = wide.max(if has_edges { 2 * vector } else { 1 });
        let team = sharing.max(wide).next_power_of_two().min(THREADS);

        let inner_dim = elements.len().saturating_sub(1);
        let run_dim = if in_vectors { inner_dim } else { problem.long_dim() };
        let crew = match run_dim == inner_dim {
            true => len.div_ceil(unit * PIECE_LOADS).max(wide),
            // Neighbouring crews lie along the inner dim.
            false => (WARP / len.next_power_of_two()).max(1),
        };
        let split = problem.split(run_dim, sharing, team, crew, unit);
        let groups = count(rows).div_ceil(block_threads(team) / team);
        Self { path: Path::Rows, in_vectors, groups, split }
    }

    fn columns(problem: &Problem, multiprocessors: u64) -> Self {
        let &Problem { rows, elements, width, .. } = problem;
        let lanes = (VECTOR_BYTES / width).min(REDUCE_COLUMN_LANES.into());
        let in_vectors = problem.is_aligned(rows, elements, lanes * width);
        // Threads lie across the rows that are neighbours, and what is left of a block along them.
        let across = inner(rows).0.div_ceil(lanes).next_power_of_two().min(WARP);
        let jobs = count(rows).div_ceil(lanes).next_multiple_of(across);
        let (len, busy) = (count(elements), BUSY_COLUMN_THREADS * multiprocessors);
        let sharing = sharing(len, jobs, busy, MOST_COLUMN_LOADS);
        let useful = if across < WARP { len.div_ceil(LEAST_LOADS) } else { sharing };
        let team = useful.next_power_of_two().min(THREADS / across);
        let run_dim = problem.long_dim();
        let crew = elements.get(run_dim).map_or(1, |dim| dim.0 / (4 * PIECE_LOADS));
        let split = problem.split(run_dim, sharing, team, crew, 1);
        let groups = count(rows).div_ceil(THREADS / team * lanes);
        Self { path: Path::Columns, in_vectors, groups, split }
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    /// The dims of a row-major tensor, of which every second one is reduced.
    fn any_dims(rng: &mut Rng) -> [Vec<Dim>; 2] {
        let (mut sides, mut stride, first) = ([Vec::new(), Vec::new()], 1, rng.usize(..2));
        for dim in 0..rng.usize(1..=4) {
            let most = 2 << rng.u32(..36 - u64::ilog2(stride).min(35));
            let size = rng.u64(2..=most);
            sides[(first + dim) % 2].insert(0, (size, stride as i64));
            stride *= size;
        }
        sides
    }

    #[test]
    fn every_plan_meets_what_the_kernels_assume() {
        let mut rng = Rng::with_seed(0);
        for _ in 0..100_000 {
            let limits = DeviceLimits {
                compute_capability: (rng.u32(7..=9), 0),
                multiprocessors: rng.u32(1..200),
                threads_per_multiprocessor: 1024,
                shared_bytes_per_block: 48 << 10,
                shared_bytes_per_multiprocessor: 64 << 10,
                l2_bytes: 1 << 20,
            };
            let ([rows, elements], width) = (&any_dims(&mut rng), 1 << rng.u32(..4));
            let problem = Problem { rows, elements, width, address: width * rng.u64(..2) };
            let plan = Plan::choose(&problem, &limits);
            let Split { run_dim, team, crew, piece_len, pieces, parts, part_pieces } = plan.split;
            let (len, vector) = (elements.get(run_dim).map_or(1, |dim| dim.0), 16 / width);
            let what = (problem, plan);
            assert!(crew.is_power_of_two() && team.is_power_of_two() && crew <= team, "{what:?}");
            assert_eq!(pieces, count(elements) / len * len.div_ceil(piece_len), "{what:?}");
            assert_eq!(parts, pieces.div_ceil(part_pieces), "{what:?}");
            let unit = match plan.path {
                Path::Long { in_cluster } => {
                    assert!(part_pieces == 1 && (is_hopper(&limits) || !in_cluster), "{what:?}");
                    vector
                }
                Path::Rows if plan.in_vectors => {
                    let is_aligned = problem.is_aligned(elements, rows, VECTOR_BYTES);
                    assert!(is_aligned || crew >= 2 * vector, "{what:?}");
                    vector
                }
                Path::Packed { rows, .. } => {
                    assert!(team <= WARP && u64::from(rows) * len * width < 32 << 10, "{what:?}");
                    1
                }
                _ => 1,
            };
            let loads =
                part_pieces.div_ceil(team / crew) * piece_len.min(len).div_ceil(crew * unit);
            assert!(loads <= 4 * MOST_COLUMN_LOADS, "{loads} loads: {what:?}");
        }
    }
}

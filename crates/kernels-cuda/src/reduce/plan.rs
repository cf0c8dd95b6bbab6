//! The choice of a kernel and its geometry, and the numbers that tune it.

use ordinate_storage::DeviceLimits;

use crate::{
    params::reduce::{REDUCE_COLUMN_LANES, REDUCE_MOST_THREADS, REDUCE_THREADS},
    sequence::is_hopper,
};

const VECTOR_BYTES: u64 = 16;
const WARP: u64 = 32;
const THREADS: u64 = REDUCE_THREADS as u64;
/// The longest rows that are staged, the bytes that a block stages, and a thread's share of a row.
const PACKED_ROW_BYTES: u64 = 512;
const PACKED_BYTES: u64 = 24 << 10;
const PACKED_SHARE: u64 = 32;
/// The loads that a thread makes: as few as this to fill the GPU, and then as many as this.
const LEAST_LOADS: u64 = 4;
const EASY_LOADS: u64 = 16;
/// The most loads that a thread makes, which bounds the error of its running total.
const MOST_LOADS: u64 = 128;
/// The threads that keep a multiprocessor's share of memory busy.
const BUSY_THREADS: u64 = 1024;
const MOST_CLUSTER_BLOCKS: u64 = 8;

/// The size of a walk, and its innermost dim.
#[derive(Clone, Copy, Debug)]
pub struct Side {
    pub count: u64,
    pub inner: u64,
    /// In elements.
    pub stride: i64,
    /// All bits of the other dims' strides, in bytes.
    pub outer_strides: u64,
}

/// All that a plan depends on.
#[derive(Clone, Copy, Debug)]
pub struct Problem {
    pub rows: Side,
    pub elements: Side,
    pub width: u64,
    /// Of the first element.
    pub address: u64,
}

/// Which way neighbouring threads go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Path {
    Rows { in_cluster: bool },
    Packed { rows: u32 },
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
    pub team: u64,
    pub crew: u64,
    /// The pieces of a run.
    pub cuts: u64,
    pub piece_len: u64,
    pub pieces: u64,
    pub parts: u64,
    pub part_pieces: u64,
}

impl Split {
    /// Between about `sharing` threads, whose loads take `unit` elements.
    fn new(elements: &Side, sharing: u64, team: u64, least_crew: u64, unit: u64) -> Self {
        let runs = elements.count.checked_div(elements.inner).unwrap_or(0);
        let for_run = elements.inner.div_ceil(unit * LEAST_LOADS).max(least_crew);
        let crew = if runs > 1 { for_run.next_power_of_two().min(team) } else { team };
        let cuts = (sharing / crew / runs.max(1)).max(1);
        let piece_len = elements.inner.div_ceil(cuts).max(1).next_multiple_of(crew * unit);
        let cuts = elements.inner.div_ceil(piece_len).max(1);
        let pieces = runs * cuts;
        let part_pieces = pieces.div_ceil((sharing / team).max(1)).max(1);
        let parts = pieces.div_ceil(part_pieces).max(1);
        Self { team, crew, cuts, piece_len, pieces, parts, part_pieces }
    }
}

impl Side {
    fn is_one_dim(&self) -> bool {
        self.inner == self.count
    }

    /// All bits of all strides, in bytes.
    fn strides(&self, width: u64) -> u64 {
        self.outer_strides | if self.count > 1 { self.stride.unsigned_abs() * width } else { 0 }
    }
}

impl Problem {
    /// Whether `side` falls into aligned vectors of this size, wherever the `other` side is.
    fn is_aligned(&self, side: &Side, other: &Side, bytes: u64) -> bool {
        let starts = self.address | side.outer_strides | other.strides(self.width);
        side.stride == 1 && (starts | (side.inner * self.width)).is_multiple_of(bytes)
    }
}

/// The threads in a block whose teams lie along rows.
pub fn block_threads(team: u64) -> u64 {
    if team > WARP { team } else { THREADS }
}

/// The threads that join a row's parts.
pub fn joining_team(parts: u64) -> u64 {
    parts.div_ceil(LEAST_LOADS).next_power_of_two().min(REDUCE_MOST_THREADS.into())
}

impl Plan {
    pub fn choose(problem: &Problem, limits: &DeviceLimits) -> Self {
        let Problem { rows, elements, width, .. } = problem;
        let is_packed = rows.is_one_dim()
            && elements.is_one_dim()
            && (elements.stride, rows.stride) == (1, elements.count as i64)
            && (2 * width..=PACKED_ROW_BYTES).contains(&(elements.count * width));
        let is_denser = rows.stride.unsigned_abs() < elements.stride.unsigned_abs();
        if rows.count > 1 && (is_denser || elements.count <= 1) {
            Self::columns(problem, limits)
        } else if is_packed {
            Self::packed(problem, limits)
        } else {
            Self::rows(problem, limits)
        }
    }

    fn packed(problem: &Problem, limits: &DeviceLimits) -> Self {
        let (len, bytes) = (problem.elements.count, problem.elements.count * problem.width);
        // Rows of an even number of words start in the same banks, unless threads share them.
        let against_conflicts = (1 << bytes.trailing_zeros()) / 16;
        let team = len.div_ceil(PACKED_SHARE).next_power_of_two().max(against_conflicts).min(WARP);
        let teams = THREADS / team;
        let spread = problem.rows.count / (4 * u64::from(limits.multiprocessors));
        let rows = ((PACKED_BYTES / bytes).min(spread) / teams).max(1) * teams;
        let rows = rows.min((40 << 10) / bytes);
        let (path, groups) =
            (Path::Packed { rows: rows as u32 }, problem.rows.count.div_ceil(rows));
        Self {
            path,
            in_vectors: true,
            groups,
            split: Split::new(&problem.elements, team, team, 1, 1),
        }
    }

    fn rows(problem: &Problem, limits: &DeviceLimits) -> Self {
        let Problem { rows, elements, width, .. } = problem;
        let vector = VECTOR_BYTES / width;
        let is_aligned = problem.is_aligned(elements, rows, VECTOR_BYTES);
        // A thread takes at most one element beside the aligned vectors.
        let has_edges =
            !is_aligned && elements.stride == 1 && elements.inner >= 4 * vector * vector;
        let in_vectors = is_aligned || has_edges;
        let unit = if in_vectors { vector } else { 1 };
        let loads = elements.count.div_ceil(unit);
        let sharing = sharing(loads, rows.count, limits);
        // A team's loads should fill sectors, and cache lines if they can.
        let wide = (128 / (unit * width)).min(elements.inner / unit / 2).max(if has_edges {
            2 * vector
        } else {
            1
        });
        let team = sharing.max(wide).next_power_of_two().min(THREADS);
        let split = Split::new(elements, sharing, team, wide, unit);
        let in_cluster = is_hopper(limits) && (2..=MOST_CLUSTER_BLOCKS).contains(&split.parts);
        let groups = rows.count.div_ceil(block_threads(team) / team);
        Self { path: Path::Rows { in_cluster }, in_vectors, groups, split }
    }

    fn columns(problem: &Problem, limits: &DeviceLimits) -> Self {
        let Problem { rows, elements, width, .. } = problem;
        let lanes = (VECTOR_BYTES / width).min(REDUCE_COLUMN_LANES.into());
        let in_vectors = problem.is_aligned(rows, elements, lanes * width);
        let sharing = sharing(elements.count, rows.count.div_ceil(lanes), limits);
        // Threads lie across the rows that are neighbours, and what is left of a block along them.
        let across = rows.inner.div_ceil(lanes).next_power_of_two().min(WARP);
        let useful = elements.count.div_ceil(LEAST_LOADS).next_power_of_two();
        let team = if across < WARP { useful } else { sharing.next_power_of_two() };
        let team = team.min(THREADS / across);
        let groups = rows.count.div_ceil(THREADS / team * lanes);
        Self {
            path: Path::Columns,
            in_vectors,
            groups,
            split: Split::new(elements, sharing, team, 1, 1),
        }
    }
}

/// How many threads should share each of `jobs` jobs of `loads` loads.
fn sharing(loads: u64, jobs: u64, limits: &DeviceLimits) -> u64 {
    let to_fill = BUSY_THREADS * u64::from(limits.multiprocessors) / jobs;
    let at_ease = loads.div_ceil(EASY_LOADS).min(THREADS);
    to_fill.min(loads.div_ceil(LEAST_LOADS)).max(at_ease).max(loads.div_ceil(MOST_LOADS)).max(1)
}

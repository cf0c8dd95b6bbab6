//! Chooses a strategy.

use ordinate_storage::DeviceLimits;

use super::{
    Passes, SortProblem, SortStrategy, long, short,
    tile::{self, Tile},
};
use crate::params::sort::{DIGITS, GATHERED_TILES, LONGEST_RUN, NETWORK_WARPS, THREAD_QUADS};

/// The tuning numbers, measured on an H100.
mod tuning {
    /// The longest row to sort by counting.
    pub const COUNTING_LEN: u64 = 7;
    /// The most lanes of a network for a column. More would leave a block too few neighbours.
    pub const COLUMN_LANES: u32 = 16;
    /// The longest row for one lane of a network. Past it, the lanes' loads lie too far apart.
    pub const ONE_LANE_LEN: u64 = 20;
    /// The most keys per lane where a row can take more lanes instead.
    pub const SHARED_WARP_ITEMS: u32 = 32;
    /// The threads of a block in a long sort: of elements up to 2 bytes wide, and of wider ones.
    pub const THREADS: [u32; 2] = [512, 384];
    /// Longer tiles of values paired with positions take the L1 cache that they are loaded through.
    pub const PAIRED_TILE_LEN: u32 = 12_160;
    /// The bytes of adjacent rows that a block should read together.
    pub const ADJACENT_BYTES: u32 = 32;
    /// Tiles shrink to this to reach more multiprocessors.
    pub const LEAST_TILE_LEN: u64 = 2048;
    /// The elements that share one set of scratch.
    pub const BATCH_LEN: u64 = 64 << 20;
}

impl SortStrategy {
    /// The fastest strategy known for that sort on that GPU.
    ///
    /// # Panics
    ///
    /// If the problem is empty, or the GPU has no multiprocessors.
    pub fn choose(problem: &SortProblem, limits: &DeviceLimits) -> Self {
        let is_tiny = problem.len <= tuning::COUNTING_LEN;
        let serves = |strategy: &Self| strategy.serves(problem, limits);
        (is_tiny.then_some(Self::Counting).filter(serves))
            .or_else(|| by_network(problem, limits).filter(serves))
            .or_else(|| in_blocks(problem, limits))
            .or_else(|| by_gathering(problem, limits).filter(serves))
            .or_else(|| by_merging(problem, limits).filter(serves))
            .unwrap_or_else(|| by_passes(problem, limits))
    }
}

/// The network with the least padding, and of those the one with the fewest lanes.
fn by_network(problem: &SortProblem, limits: &DeviceLimits) -> Option<SortStrategy> {
    // A few long rows are done sooner by a block each than by a warp each.
    let fills = problem.rows >= u64::from(NETWORK_WARPS) * u64::from(limits.multiprocessors);
    let size = |lanes| {
        let (items, _) = short::network(problem.len, lanes)?;
        (items <= tuning::SHARED_WARP_ITEMS || (lanes == 32 && fills))
            .then_some((items * lanes, lanes))
    };
    let fewest = u32::from(problem.len > tuning::ONE_LANE_LEN);
    let sizes = (fewest..=5).filter_map(|power| size(1 << power));
    let most = if problem.is_across() { tuning::COLUMN_LANES } else { 32 };
    let (_, lanes) = sizes.filter(|&(_, lanes)| lanes <= most).min()?;
    Some(SortStrategy::Network { lanes })
}

fn in_blocks(problem: &SortProblem, limits: &DeviceLimits) -> Option<SortStrategy> {
    let width = problem.width;
    let capacity = |threads| tile::capacity(threads, THREAD_QUADS);
    if problem.len > capacity(tile::most_threads(width)).into() {
        return None;
    }
    let filling = capacity(DIGITS) / tile::pitch(problem, 2);
    // Each warp takes the same number of rows.
    let warps = DIGITS / 32;
    let filling = if filling > warps { filling / warps * warps } else { filling };
    let together = problem.adjacent_rows.min((tuning::ADJACENT_BYTES / width as u32).into()) as u32;
    let spread = problem.rows.div_ceil(limits.multiprocessors.into()).min(DIGITS.into()) as u32;
    (1..=filling.max(together).min(spread))
        .rev()
        .map(|rows| {
            let tile = Tile::of_rows(problem, rows);
            // Wide keys gain from more warps where a block has its multiprocessor to itself.
            let is_alone = width == 8 && tile.resident(tile.threads(), limits) == 1;
            let threads = if is_alone { tile::most_threads(width) } else { tile.threads() };
            SortStrategy::Block { threads, rows }
        })
        .find(|strategy| strategy.serves(problem, limits))
}

/// The rows of equal batches that share one set of scratch.
fn batch_rows(problem: &SortProblem) -> u64 {
    problem.rows.div_ceil(problem.rows.div_ceil((tuning::BATCH_LEN / problem.len).max(1)))
}

fn long_threads(problem: &SortProblem) -> u32 {
    tuning::THREADS[usize::from(problem.width >= 4)]
}

/// The length of tile that keeps the most elements on a multiprocessor.
fn longest(
    problem: &SortProblem,
    threads: u32,
    limits: &DeviceLimits,
    tile_of: impl Fn(&SortProblem, u32) -> Tile,
) -> u32 {
    let lens = (1..=tile::capacity(threads, tile_of(problem, 1).quads) / tile::STEP)
        .map(|steps| steps * tile::STEP);
    let fitting = lens.filter(|&len| tile_of(problem, len).fits(threads, limits));
    fitting
        .max_by_key(|&len| len * tile_of(problem, len).resident(threads, limits))
        .unwrap_or(tile::STEP)
}

/// Equal tiles of up to `most`, so that a row's last is not nearly empty.
fn even(problem: &SortProblem, limits: &DeviceLimits, most: u32) -> u32 {
    let spread = batch_rows(problem) * problem.len / u64::from(limits.multiprocessors);
    let most = spread.max(tuning::LEAST_TILE_LEN).min(most.into());
    problem.len.div_ceil(problem.len.div_ceil(most)) as u32
}

fn by_gathering(problem: &SortProblem, limits: &DeviceLimits) -> Option<SortStrategy> {
    if problem.width != 2 {
        return None;
    }
    let threads = long_threads(problem);
    let most = longest(problem, threads, limits, Tile::gathering);
    let least = problem.len.div_ceil(GATHERED_TILES.into());
    let tile_len = least.max(even(problem, limits, most).into()).try_into().ok()?;
    Some(SortStrategy::Gathered { threads, tile_len, batch_rows: batch_rows(problem) })
}

/// For rows a little too long for a block, where there are enough of them to fill the GPU.
fn by_merging(problem: &SortProblem, limits: &DeviceLimits) -> Option<SortStrategy> {
    let &SortProblem { rows, len, width, .. } = problem;
    if width == 1 || rows < limits.multiprocessors.into() {
        return None;
    }
    let head_len = longest(problem, tile::most_threads(width), limits, |problem, len| {
        Tile::of_rows(&SortProblem { len: len.into(), ..*problem }, 1)
    });
    (len <= 2 * u64::from(head_len))
        .then(|| SortStrategy::Merged { head_len, batch_rows: batch_rows(problem) })
}

fn by_passes(problem: &SortProblem, limits: &DeviceLimits) -> SortStrategy {
    let &SortProblem { len, width, .. } = problem;
    let (threads, batch_rows) = (long_threads(problem), batch_rows(problem));
    let even = |most| even(problem, limits, most);
    let stretch_len = even(longest(problem, threads, limits, Tile::of_runs));
    let has_table = long::suits_a_table(problem, stretch_len);
    let tile_len = longest(problem, threads, limits, |problem, len| {
        let tile = Tile::passing(problem, len);
        if has_table { tile.with_table() } else { tile }
    });
    let is_paired = width == 4 && problem.position_width == 4;
    let tile_len = even(if is_paired { tile_len.min(tuning::PAIRED_TILE_LEN) } else { tile_len });
    let passes = Passes { threads, tile_len, batch_rows, leading: 0, stretch_len };
    // The finish must save two passes, or three of 8-byte keys, and the runs must be able to fit.
    let leading = match width {
        4 if len <= u64::from(DIGITS * DIGITS) * u64::from(LONGEST_RUN) => 2,
        8 => 5,
        _ => 0,
    };
    let finishing = SortStrategy::Passes(Passes { leading, ..passes });
    if finishing.serves(problem, limits) { finishing } else { SortStrategy::Passes(passes) }
}

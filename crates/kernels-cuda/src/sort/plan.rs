//! Chooses a strategy.

use ordinate_storage::DeviceLimits;

use super::{
    Passes, SortProblem, SortStrategy,
    tile::{self, Tile},
};
use crate::params::sort::{DIGITS, LONGEST_RUN};

/// The tuning numbers, measured on an H100.
mod tuning {
    /// The longest row to sort by counting, for each element width.
    pub const COUNTING_LEN: [u64; 4] = [48, 80, 120, 120];
    /// The threads of a block that ranks a tile: of elements up to 4 bytes wide, and of 8.
    pub const THREADS: [u32; 2] = [512, 384];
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
        let is_tiny = problem.len <= tuning::COUNTING_LEN[problem.width.ilog2() as usize];
        let serves = |strategy: &Self| strategy.serves(problem, limits);
        (is_tiny.then_some(Self::Counting).filter(serves))
            .or_else(|| in_blocks(problem, limits))
            .unwrap_or_else(|| by_passes(problem, limits))
    }
}

fn usual_threads(width: usize) -> u32 {
    tuning::THREADS[usize::from(width == 8)]
}

fn in_blocks(problem: &SortProblem, limits: &DeviceLimits) -> Option<SortStrategy> {
    let width = problem.width;
    if problem.len > tile::capacity(tile::most_threads(width)).into() {
        return None;
    }
    let filling = tile::capacity(DIGITS) / tile::pitch(problem, 2);
    // Each warp takes the same number of rows.
    let warps = DIGITS / 32;
    let filling = if filling > warps { filling / warps * warps } else { filling };
    let together = problem.adjacent_rows.min((tuning::ADJACENT_BYTES / width as u32).into()) as u32;
    let spread = problem.rows.div_ceil(limits.multiprocessors.into()).min(DIGITS.into()) as u32;
    (1..=filling.max(together).min(spread))
        .rev()
        .map(|rows| {
            let threads = Tile::of_rows(problem, rows).threads();
            SortStrategy::Block { threads, rows }
        })
        .find(|strategy| strategy.serves(problem, limits))
}

fn by_passes(problem: &SortProblem, limits: &DeviceLimits) -> SortStrategy {
    let &SortProblem { rows, len, width, .. } = problem;
    let threads = usual_threads(width);
    let batches = rows.div_ceil((tuning::BATCH_LEN / len).max(1));
    let batch_rows = rows.div_ceil(batches);
    let spread = (batch_rows * len / u64::from(limits.multiprocessors)).max(tuning::LEAST_TILE_LEN);
    // The longest that leaves room for as many blocks as their threads allow, or else for one.
    let longest = |tile_of: fn(&SortProblem, u32) -> Tile| {
        let lens = (1..=tile::capacity(threads) / tile::STEP).map(|steps| steps * tile::STEP);
        let fitting = lens.filter(|&len| tile_of(problem, len).fits(threads, limits));
        fitting
            .max_by_key(|&len| tile_of(problem, len).resident(threads, limits))
            .unwrap_or(tile::STEP)
    };
    // Equal pieces, so that a row's last is not nearly empty.
    let even = |most: u32| len.div_ceil(len.div_ceil(spread.min(most.into()))) as u32;
    let tile_len = even(longest(Tile::passing));
    let stretch_len = even(longest(Tile::of_runs));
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

//! The ways to sort, and what each one can serve.

use ordinate_storage::DeviceLimits;

use super::{short, tile::Tile};
use crate::params::sort::{COUNTING_THREADS, DIGITS, GATHERED_TILES, NETWORK_WARPS};

/// More than any block can rank, and little enough for sums in 32 bits.
const MOST_TILE_LEN: u32 = 1 << 15;
/// The most tiles of one launch, which keeps tickets within 32 bits.
const MOST_TILES: u64 = 1 << 30;
/// Far more than a merge is good for, and little enough for its sums in 32 bits.
const MOST_MERGED_LEN: u64 = 1 << 24;

/// All that the choice of a strategy depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SortProblem {
    /// The number of rows.
    pub rows: u64,
    /// The length of a row.
    pub len: u64,
    /// Bytes per element.
    pub width: usize,
    /// The bytes that hold any position, 4 or 8, or 0 if no indices are wanted.
    pub position_width: usize,
    /// How many consecutive rows lie closer to each other than a row's own elements do.
    pub adjacent_rows: u64,
    /// Whether rows have no windows, and bring no positions of their own.
    pub whole_rows: bool,
}

/// How a sort is spread over the GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SortStrategy {
    /// Each element is compared with its whole row, of up to 1024.
    Counting,
    /// A bitonic network in registers, of up to 64 elements in each lane.
    Network {
        /// Lanes per row: a power of two up to 32.
        lanes: u32,
    },
    /// Radix passes in shared memory.
    Block {
        /// Threads per block.
        threads: u32,
        /// Rows per block.
        rows: u32,
    },
    /// The head and the rest of each row are sorted apart, each by the strategy that is chosen
    /// for it, and then merged.
    Merged {
        /// The length of the head.
        head_len: u32,
        /// The rows that share one set of scratch.
        batch_rows: u64,
    },
    /// For elements of 2 bytes, in up to 32 tiles per row. Each tile is ordered by its low digit,
    /// and one pass gathers them and sorts by the high digit.
    Gathered {
        /// Threads per block.
        threads: u32,
        /// The length of a tile. It is rounded up to an odd multiple of 128.
        tile_len: u32,
        /// The rows that share one set of scratch.
        batch_rows: u64,
    },
    /// Radix passes through global memory, for anything.
    Passes(Passes),
}

/// The numbers of [`SortStrategy::Passes`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Passes {
    /// Threads per block.
    pub threads: u32,
    /// The elements that a block moves at a time. It is rounded up to an odd multiple of 128.
    pub tile_len: u32,
    /// The rows that share one set of scratch. Later rows use it again.
    pub batch_rows: u64,
    /// The most passes by leading digits before a finish on chip, or 0 for no such finish.
    pub leading: u32,
    /// The elements that a block of that finish takes at a time.
    pub stretch_len: u32,
}

impl SortStrategy {
    /// Whether this strategy can do that sort on that GPU.
    pub fn serves(&self, problem: &SortProblem, limits: &DeviceLimits) -> bool {
        let &SortProblem { len, width, position_width, .. } = problem;
        let on_chip = |tile: Tile, threads| position_width <= 4 && tile.fits(threads, limits);
        match *self {
            Self::Counting => problem.whole_rows && len <= (4 * COUNTING_THREADS).into(),
            Self::Network { lanes } => {
                let fits = |(items, _)| {
                    short::network_bytes(items, width) <= limits.shared_bytes_per_block
                };
                problem.whole_rows
                    && lanes.is_power_of_two()
                    && lanes <= 32
                    && short::network(len, lanes).is_some_and(fits)
            }
            Self::Block { threads, rows } => {
                (1..=DIGITS).contains(&rows)
                    && len <= MOST_TILE_LEN.into()
                    && on_chip(Tile::of_rows(problem, rows), threads)
            }
            Self::Merged { head_len, batch_rows } => {
                problem.whole_rows
                    && position_width <= 4
                    && (1..len).contains(&head_len.into())
                    && len <= MOST_MERGED_LEN
                    && (1..=MOST_TILES / len).contains(&batch_rows)
            }
            Self::Gathered { threads, tile_len, batch_rows } => {
                problem.whole_rows
                    && width == 2
                    && (1..=MOST_TILE_LEN).contains(&tile_len)
                    && len.div_ceil(tile_len.into()) <= GATHERED_TILES.into()
                    && (1..=MOST_TILES / len).contains(&batch_rows)
                    && on_chip(Tile::gathering(problem, tile_len), threads)
            }
            Self::Passes(Passes { threads, tile_len, batch_rows, leading, stretch_len }) => {
                let divides = |each: u32| {
                    (1..=MOST_TILE_LEN).contains(&each)
                        && len.div_ceil(each.into()).saturating_mul(batch_rows) <= MOST_TILES
                };
                let finishes = || {
                    (leading as usize) < width
                        && len < u32::MAX.into()
                        && divides(stretch_len)
                        && on_chip(Tile::of_runs(problem, stretch_len), threads)
                };
                batch_rows > 0
                    && divides(tile_len)
                    && Tile::passing(problem, tile_len).fits(threads, limits)
                    && (leading == 0 || finishes())
            }
        }
    }

    /// Whether a block writes enough of the sink's neighbouring rows to fill half a sector, or all.
    pub(super) fn writes_sectors(&self, problem: &SortProblem, neighbours: u64) -> bool {
        let fill = |rows: u32| rows as usize * problem.width >= 16 || u64::from(rows) >= neighbours;
        match *self {
            Self::Counting => true,
            Self::Network { lanes } => fill(NETWORK_WARPS * 32 / lanes),
            Self::Block { rows, .. } => problem.is_across() && fill(rows),
            Self::Merged { .. } | Self::Gathered { .. } | Self::Passes(_) => false,
        }
    }
}

impl SortProblem {
    /// Whether neighbouring threads should take neighbouring rows.
    pub(super) fn is_across(&self) -> bool {
        self.adjacent_rows > 1
    }
}

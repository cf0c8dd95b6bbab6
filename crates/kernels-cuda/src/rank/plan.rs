//! The ways to select ranks, what each can serve, and which to choose.

use ordinate_storage::DeviceLimits;

use super::on_chip::THREAD_LEN;
use crate::{SearchShape, search::plane_capacity};

/// The tuning numbers, measured on an H100.
mod tuning {
    /// Past this many places, sorting the rows is faster.
    pub const MOST_UNSORTED_PLACES: u64 = 12;
    /// A network over 64-bit keys beats bit planes only up to this length.
    pub const WIDE_THREAD_LEN: u64 = 24;
}

/// All that the choice of a strategy depends on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RankProblem {
    /// The number of rows.
    pub rows: u64,
    /// The length of a row, which bounds its window.
    pub len: u64,
    /// Bytes per element.
    pub width: usize,
    /// The results per row: one per quantile, and otherwise one.
    pub places: u64,
    /// The furthest that a rank can lie from the nearer end, as a share of the row.
    pub share: f64,
}

/// How a rank selection is spread over the GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RankStrategy {
    /// A thread sorts a row of up to 40 elements in its registers.
    Thread,
    /// Some lanes or a block hold a row of up to 128 KiB in registers, as bit planes.
    Planes,
    /// One read keeps what lies near each rank, and a radix select finishes on that.
    Search(SearchShape),
    /// The rows are sorted, for several quantiles.
    Sorted,
}

impl RankStrategy {
    /// The fastest strategy known for that selection on that GPU.
    pub fn choose(problem: &RankProblem, limits: &DeviceLimits) -> Self {
        let &RankProblem { len, width, places, .. } = problem;
        if Self::Thread.serves(problem) && (width < 8 || len <= tuning::WIDE_THREAD_LEN) {
            Self::Thread
        } else if places > tuning::MOST_UNSORTED_PLACES {
            Self::Sorted
        } else if Self::Planes.serves(problem) {
            Self::Planes
        } else {
            Self::Search(SearchShape::choose(problem, limits))
        }
    }

    /// Whether this strategy can do that selection.
    pub fn serves(&self, problem: &RankProblem) -> bool {
        let (items, threads) = plane_capacity(problem.width);
        match self {
            Self::Thread => problem.len <= THREAD_LEN,
            Self::Planes => problem.len <= items * threads,
            Self::Search(shape) => shape.serves(problem.len, problem.width, problem.places),
            Self::Sorted => problem.places > 1,
        }
    }
}

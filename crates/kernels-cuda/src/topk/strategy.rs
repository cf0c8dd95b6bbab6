//! The ways to do a top-k, and what each one can serve.

use ordinate_storage::DeviceLimits;

use super::{block, searched, short};
use crate::{SearchShape, params::topk::THREAD_ROW_LEN, sequence::is_hopper};

/// On-chip strategies keep positions in 31 bits, and count a little past a row's end.
pub(super) const ON_CHIP_LEN: u64 = (1 << 31) - (1 << 20);
/// The largest cluster that every GPU with clusters can run.
pub(super) const MOST_CLUSTERED: u32 = 8;
pub(super) const MOST_PARTS: u32 = 4096;

/// All that the choice of a strategy depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TopKProblem {
    /// The number of rows.
    pub rows: u64,
    /// The length of a row, which bounds its window.
    pub len: u64,
    /// The elements to keep per row.
    pub k: u64,
    /// Bytes per element.
    pub width: usize,
    /// Whether results are ordered by key.
    pub sorted: bool,
    /// Whether the elements of a row lie side by side.
    pub dense: bool,
    /// How many consecutive rows lie closer to each other than a row's own elements do.
    pub adjacent_rows: u64,
}

/// Where the parts of a row are joined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Meeting {
    /// In the first block of a cluster, within the same launch.
    Cluster,
    /// In further launches, through lists in global memory.
    Lists,
}

/// How a top-k is spread over the GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TopKStrategy {
    /// A thread per row of up to 64 elements.
    Thread,
    /// A warp per row, for k up to 32.
    Warp,
    /// The same, with neighbouring rows loaded together.
    Columns {
        /// Rows per block: 4, 8, 16 or 32.
        columns: u32,
    },
    /// One read by a block per row, or by several, for a k that fits on chip.
    Block {
        /// Threads per block.
        threads: u32,
        /// The candidates that a block can hold.
        pool: u32,
        /// Blocks per row.
        parts: u32,
        /// Where they are joined.
        meeting: Meeting,
        /// Whether to take the cutoff from each thread's best key, and not from a sample. That
        /// reads a little of the row twice, and waits less.
        maxima: bool,
    },
    /// A search for the k-th element, and a pass that collects the k, for anything.
    Search(SearchShape),
}

impl TopKStrategy {
    /// Whether this strategy can do that top-k on that GPU.
    pub fn serves(&self, problem: &TopKProblem, limits: &DeviceLimits) -> bool {
        let &TopKProblem { len, k, width, .. } = problem;
        let whole_warps =
            |threads: u32| threads.is_multiple_of(32) && (32..=1024).contains(&threads);
        let warp_sized = k <= 32 && len <= ON_CHIP_LEN;
        match *self {
            Self::Thread => {
                len <= THREAD_ROW_LEN.into()
                    && short::thread_shared_bytes(len, width) <= limits.shared_bytes_per_block
            }
            Self::Warp => warp_sized,
            Self::Columns { columns } => {
                warp_sized
                    && [4, 8, 16, 32].contains(&columns)
                    && short::columns_shared_bytes(k, width, columns)
                        <= limits.shared_bytes_per_block
            }
            Self::Block { threads, pool, parts, meeting, maxima } => {
                let team = if meeting == Meeting::Cluster { parts } else { 1 };
                let joins = || match meeting {
                    Meeting::Cluster => {
                        is_hopper(limits) && parts <= MOST_CLUSTERED && u64::from(pool / parts) >= k
                    }
                    Meeting::Lists => parts <= MOST_PARTS,
                };
                len <= ON_CHIP_LEN
                    && whole_warps(threads)
                    && k <= pool.into()
                    && pool <= block::largest_pool(width, limits)
                    && pool >= block::least_pool(k as u32, threads)
                    && parts >= 1
                    && joins()
                    && (!maxima || (problem.dense && block::run_bits(k, threads, team).is_some()))
            }
            Self::Search(shape) => {
                shape.serves(len, width, 1) && searched::collecting_blocks(len) < 1 << 31
            }
        }
    }
}

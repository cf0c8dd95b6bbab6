//! Chooses a strategy. `benches/strategies.rs` times the choice against the alternatives.

use ordinate_storage::DeviceLimits;

use super::{
    Meeting, TopKProblem, TopKStrategy, block, entry_bytes,
    strategy::{MOST_CLUSTERED, MOST_PARTS},
};
use crate::{RankProblem, SearchShape, sequence::is_hopper};

/// The tuning numbers, measured on an H100.
mod tuning {
    /// A thread takes a row if that is at most this many comparisons, and it has this many peers
    /// per multiprocessor.
    pub const THREAD_WORK: u64 = 1024;
    pub const THREAD_ROWS: u64 = 64;
    /// A warp takes rows up to this long, for k up to this.
    pub const WARP_LEN: u64 = 2048;
    pub const WARP_K: u64 = 16;
    /// The threads of the block kernel that a multiprocessor holds.
    pub const RESIDENT_THREADS: u64 = 1024;
    /// What a thread of the block kernel reads, where there are rows enough.
    pub const THREAD_BYTES: u64 = 512;
    /// The least that it reads before a row is spread further.
    pub const LEAST_THREAD_BYTES: u64 = 32;
    /// The least that a block reads, and how many times k its share must be.
    pub const LEAST_PART_BYTES: u64 = 64 << 10;
    pub const LEAST_PART_KS: u64 = 8;
    /// Pool entries per thread.
    pub const THREAD_ENTRIES: u32 = 8;
    /// Maxima serve while a block reads no more than this. A cluster costs as much time as
    /// reading `CLUSTER_BYTES`, and its blocks read at least `CLUSTER_PART_BYTES`.
    pub const MAXIMA_BYTES: u64 = 448 << 10;
    pub const CLUSTER_BYTES: u64 = 224 << 10;
    pub const CLUSTER_PART_BYTES: u64 = 56 << 10;
    /// Past this many merges, a search is faster.
    pub const MOST_MERGES: usize = 2;
}

fn floor_power_of_two(value: u64) -> u64 {
    1 << value.max(1).ilog2()
}

impl TopKStrategy {
    /// The fastest strategy known for that top-k on that GPU.
    ///
    /// # Panics
    ///
    /// If the problem is empty, or the GPU has no multiprocessors.
    pub fn choose(problem: &TopKProblem, limits: &DeviceLimits) -> Self {
        let serving =
            |strategy: Option<Self>| strategy.filter(|strategy| strategy.serves(problem, limits));
        serving(by_thread(problem, limits))
            .or_else(|| serving(by_columns(problem, limits)))
            .or_else(|| serving(by_warp(problem)))
            .or_else(|| serving(by_maxima(problem, limits)))
            .or_else(|| serving(by_block(problem, limits)))
            .unwrap_or_else(|| by_search(problem, limits))
    }
}

fn by_thread(problem: &TopKProblem, limits: &DeviceLimits) -> Option<TopKStrategy> {
    let many = problem.rows >= tuning::THREAD_ROWS * u64::from(limits.multiprocessors);
    (many && problem.len.saturating_mul(problem.k) <= tuning::THREAD_WORK)
        .then_some(TopKStrategy::Thread)
}

fn by_columns(problem: &TopKProblem, limits: &DeviceLimits) -> Option<TopKStrategy> {
    let per_multiprocessor = problem.rows / u64::from(limits.multiprocessors);
    if problem.adjacent_rows < 4 || (per_multiprocessor < 4 && problem.len > tuning::WARP_LEN) {
        return None;
    }
    let columns = floor_power_of_two(per_multiprocessor.clamp(8, 16).min(problem.adjacent_rows));
    Some(TopKStrategy::Columns { columns: columns as u32 })
}

fn by_warp(problem: &TopKProblem) -> Option<TopKStrategy> {
    let suits =
        problem.len <= 64 || (problem.len <= tuning::WARP_LEN && problem.k <= tuning::WARP_K);
    suits.then_some(TopKStrategy::Warp)
}

/// A large cluster needs its multiprocessors close together, so not all of them can be used.
fn clusters_fit(rows: u64, parts: u32, limits: &DeviceLimits) -> bool {
    parts <= 2
        || (parts <= MOST_CLUSTERED
            && 4 * rows * u64::from(parts) <= 3 * u64::from(limits.multiprocessors))
}

fn by_maxima(problem: &TopKProblem, limits: &DeviceLimits) -> Option<TopKStrategy> {
    let &TopKProblem { rows, len, width, .. } = problem;
    let bytes = len.saturating_mul(width as u64);
    let spare = u64::from(limits.multiprocessors) / rows;
    if spare == 0 || len < 1024 {
        return None;
    }
    let most = if bytes < tuning::CLUSTER_BYTES {
        1
    } else {
        spare.min(bytes / tuning::CLUSTER_PART_BYTES) as u32
    };
    let cluster =
        [8, 4, 2].into_iter().find(|&parts| parts <= most && clusters_fit(rows, parts, limits));
    let (parts, meeting) = match cluster.filter(|_| is_hopper(limits)) {
        Some(parts)
            if bytes / u64::from(parts) <= tuning::MAXIMA_BYTES * 2 / 3 || parts == most =>
        {
            (parts, Meeting::Cluster)
        }
        _ => (most, Meeting::Lists),
    };
    let share = bytes / u64::from(parts);
    let threads = floor_power_of_two(share / 96).clamp(256, 1024) as u32;
    let pool = block::least_pool(0, threads).max(1024);
    (share <= tuning::MAXIMA_BYTES).then_some(TopKStrategy::Block {
        threads,
        pool,
        parts,
        meeting,
        maxima: true,
    })
}

fn by_block(problem: &TopKProblem, limits: &DeviceLimits) -> Option<TopKStrategy> {
    let &TopKProblem { rows, len, k, width, .. } = problem;
    let largest_pool = block::largest_pool(width, limits);
    if k > (largest_pool / 2).into() {
        return None;
    }
    let bytes = len.saturating_mul(width as u64);
    let multiprocessors = u64::from(limits.multiprocessors);
    let available = multiprocessors * tuning::RESIDENT_THREADS / rows;

    let busy = floor_power_of_two(bytes / tuning::THREAD_BYTES)
        .clamp(32, 256)
        .max(k.next_power_of_two() / 8);
    let spread = floor_power_of_two(available.min((bytes / tuning::LEAST_THREAD_BYTES).max(k)));
    let threads = busy.max(spread).min(1024) as u32;

    // The lists stay under a quarter of the input.
    let least_part =
        (tuning::LEAST_PART_KS * k * u64::from(entry_bytes(width))).max(tuning::LEAST_PART_BYTES);
    let parts =
        (available / u64::from(threads)).min(bytes / least_part).clamp(1, MOST_PARTS.into()) as u32;
    let k = k as u32;
    let wanted_pool = (threads * tuning::THREAD_ENTRIES).min(len.min(1 << 16) as u32);
    let pool = wanted_pool.min(largest_pool).max(block::least_pool(k, threads));
    let with =
        |parts, meeting| TopKStrategy::Block { threads, pool, parts, meeting, maxima: false };

    let cluster = with(parts, Meeting::Cluster);
    if parts > 1 && clusters_fit(rows, parts, limits) && cluster.serves(problem, limits) {
        return Some(cluster);
    }
    let starved =
        4 * rows * u64::from(parts) < multiprocessors && bytes / u64::from(parts) > 1 << 20;
    let merges = block::merges(parts, k, width, limits).count();
    (!starved && merges <= tuning::MOST_MERGES).then(|| with(parts, Meeting::Lists))
}

fn by_search(problem: &TopKProblem, limits: &DeviceLimits) -> TopKStrategy {
    let &TopKProblem { rows, len, k, width, .. } = problem;
    // In a shorter window, k is a larger share, but no more candidates pass than if it stayed.
    let share = (k as f64 / len as f64).min(0.5);
    TopKStrategy::Search(SearchShape::choose_marking(
        &RankProblem { rows, len, width, places: 1, share },
        limits,
    ))
}

//! Launches of the kernels that hold whole rows in registers.
//!
//! Each function is unsafe for one reason: the job must describe tensors of the sequence, and the
//! strategy of the same name must serve it.

use ordinate_storage::LaunchShape;

use super::for_places;
use crate::{
    Result,
    code::Kernel::{self, *},
    params::rank::*,
    search::{plane_capacity, plane_threads},
    sequence::{MOST_BLOCKS, Sequence},
};

/// For rows of up to 4, 8, 12 and so on elements.
const THREAD_KERNELS: [Kernel; 10] = [
    RankThread4,
    RankThread8,
    RankThread12,
    RankThread16,
    RankThread20,
    RankThread24,
    RankThread28,
    RankThread32,
    RankThread36,
    RankThread40,
];
/// For 1, 2, 4 and so on lanes per row.
const LANE_KERNELS: [Kernel; 6] =
    [RankLanes1, RankLanes2, RankLanes4, RankLanes8, RankLanes16, RankLanes32];
pub const THREAD_LEN: u64 = 4 * THREAD_KERNELS.len() as u64;

pub unsafe fn by_thread(sequence: &mut Sequence, ranks: RankJob, q: &[f64]) -> Result<()> {
    let kernel = THREAD_KERNELS[(ranks.job.source.len as usize - 1) / 4];
    // SAFETY: passed on to the caller.
    unsafe { run(sequence, kernel, 1, ranks, q) }
}

pub unsafe fn by_planes(sequence: &mut Sequence, ranks: RankJob, q: &[f64]) -> Result<()> {
    let len = ranks.job.source.len;
    let lanes = len.div_ceil(plane_capacity(sequence.width).0).next_power_of_two() as u32;
    let (kernel, team) = match LANE_KERNELS.get(lanes.ilog2() as usize) {
        Some(&kernel) => (kernel, lanes),
        None => (RankBlock, plane_threads(len, sequence.width)),
    };
    // SAFETY: passed on to the caller.
    unsafe { run(sequence, kernel, team, ranks, q) }
}

/// How teams of `team` threads load their rows.
fn loading(ranks: &RankJob, team: u32, width: usize) -> ChipParams {
    let (data, len) = (ranks.job.source.data, ranks.job.source.len as u32);
    if ranks.pieces.dims > 0 {
        return ChipParams { loader: LOADS_PIECES, ..Default::default() };
    }
    let row_bytes = len * width as u32;
    if team > MOST_TURNED_LANES || data.stride != 1 || data.inner_dims > 0 || row_bytes <= 16 {
        return ChipParams { loader: LOADS_DIRECTLY, ..Default::default() };
    }
    // An odd number of units from row to row spreads the rows over the banks.
    let unit = width.max(4) as u32;
    let (loader, pitch_bytes, units) =
        match data.row_bytes == row_bytes.into() && data.address.is_multiple_of(16) {
            true if row_bytes.is_multiple_of(32) => {
                (LOADS_PACKED, row_bytes + 16, Some(row_bytes / 16))
            }
            true => (LOADS_PACKED, row_bytes, None),
            false => (LOADS_TURNED, (row_bytes.div_ceil(unit) | 1) * unit, Some(len)),
        };
    ChipParams {
        loader,
        pitch: pitch_bytes / width as u32,
        warp_bytes: 32 / team * pitch_bytes,
        unit_reciprocal: units.map_or(0, |units| u32::MAX / units + 1),
        ..Default::default()
    }
}

unsafe fn run(
    sequence: &mut Sequence,
    kernel: Kernel,
    team: u32,
    ranks: RankJob,
    q: &[f64],
) -> Result<()> {
    let threads = if kernel == RankBlock { team } else { CHIP_THREADS };
    let block_rows = u64::from(threads / team);
    let mut params = loading(&ranks, team, sequence.width);
    let shared_bytes = threads / 32 * params.warp_bytes;
    for_places(ranks, q, MOST_PLACES, |ranks| {
        ranks.job.batches(MOST_BLOCKS * block_rows).try_for_each(|job| {
            params.ranks = RankJob { job, ..*ranks };
            let shape = LaunchShape {
                shared_bytes,
                ..LaunchShape::new(job.rows.div_ceil(block_rows) as u32, threads)
            };
            // SAFETY: each team holds its row, and the caller vouches for the job.
            unsafe { sequence.run(kernel, shape, &params) }
        })
    })
}

//! Launches for rows that fit on chip.
//!
//! Each function is unsafe for one reason: the job must describe memory of the sequence, and the
//! strategy of the same name must serve it.

use ordinate_storage::LaunchShape;

use super::{
    SortProblem,
    tile::{Tile, pitch},
};
use crate::{
    Result,
    code::Kernel,
    params::{
        rows::Nesting,
        sort::{
            COUNTING_THREADS, NETWORK_WARPS, ShortSortParams, SmallDivisor, SortJob, TURNED_ROWS,
        },
    },
    sequence::{MOST_BLOCKS, Sequence},
};

/// The keys that a lane can hold, and the kernel for each.
const NETWORKS: [(u32, Kernel); 8] = [
    (12, Kernel::SortNetwork12),
    (16, Kernel::SortNetwork16),
    (20, Kernel::SortNetwork20),
    (24, Kernel::SortNetwork24),
    (32, Kernel::SortNetwork32),
    (40, Kernel::SortNetwork40),
    (48, Kernel::SortNetwork48),
    (64, Kernel::SortNetwork64),
];

/// The smallest network by which `lanes` lanes can sort a row.
pub fn network(len: u64, lanes: u32) -> Option<(u32, Kernel)> {
    NETWORKS.into_iter().find(|&(items, _)| len <= u64::from(items) * u64::from(lanes))
}

/// A block's shared memory for a network: each warp's elements with a gap per lane, and a u16 each.
pub fn network_bytes(items: u32, width: usize) -> u32 {
    NETWORK_WARPS * 32 * ((items + 1) * width as u32 + items * 2)
}

/// Whether the sink's rows follow each other with no gap.
fn is_packed(job: &SortJob) -> bool {
    [job.sink.values, job.sink.indices].iter().all(|output| {
        let follows = output.row_bytes == job.source.len as i64 * i64::from(output.width);
        output.width == 0 || (output.stride == 1 && output.inner_dims == 0 && follows)
    })
}

/// Whether to write a job's rows across. Reads forgive the wrong direction more than writes do.
fn is_strided(job: &SortJob) -> bool {
    [job.sink.values, job.sink.indices].iter().any(|output| output.width > 0 && output.stride != 1)
}

pub unsafe fn by_network(
    sequence: &mut Sequence,
    job: SortJob,
    nesting: &Nesting,
    lanes: u32,
) -> Result<()> {
    let (items, kernel) = network(job.source.len, lanes).expect("the strategy serves the job");
    let (block_rows, across) = (NETWORK_WARPS * 32 / lanes, is_strided(&job));
    let params = ShortSortParams {
        job,
        block_rows,
        across: across.into(),
        thread_divisor: SmallDivisor::new(if across { block_rows } else { lanes }),
        packed: is_packed(&job).into(),
        element_divisor: SmallDivisor::new(job.source.len as u32),
        team_size: lanes,
        teams: 32 / lanes,
        nesting: *nesting,
        ..Default::default()
    };
    let shared_bytes = network_bytes(items, sequence.width);
    // SAFETY: the shared memory is what the kernel lays out, and the caller vouches for the job.
    unsafe { run(sequence, kernel, NETWORK_WARPS * 32, shared_bytes, params) }
}

pub unsafe fn by_counting(sequence: &mut Sequence, job: SortJob, nesting: &Nesting) -> Result<()> {
    let (len, across) = (job.source.len as u32, is_strided(&job));
    let quads = len.div_ceil(4);
    let block_rows = COUNTING_THREADS / quads;
    let params = ShortSortParams {
        job,
        block_rows,
        pitch: quads | 1,
        packed: is_packed(&job).into(),
        across: across.into(),
        thread_divisor: SmallDivisor::new(if across { block_rows } else { quads }),
        element_divisor: SmallDivisor::new(if across { block_rows } else { len }),
        nesting: *nesting,
        ..Default::default()
    };
    // SAFETY: passed on to the caller.
    unsafe { run(sequence, Kernel::SortByCounting, COUNTING_THREADS, 0, params) }
}

pub unsafe fn in_blocks(
    sequence: &mut Sequence,
    job: SortJob,
    nesting: &Nesting,
    problem: &SortProblem,
    threads: u32,
    block_rows: u32,
) -> Result<()> {
    let (pitch, across) = (pitch(problem, block_rows), problem.is_across());
    let tile = Tile::of_rows(problem, block_rows);
    let (teams, team_size) = if across {
        (block_rows, threads / block_rows)
    } else {
        let teams = block_rows.min(threads / 32);
        (teams, threads / 32 / teams * 32)
    };
    let params = ShortSortParams {
        job,
        block_rows,
        pitch,
        across: across.into(),
        thread_divisor: SmallDivisor::new(if across { teams } else { team_size }),
        team_size,
        teams,
        layout: tile.layout(),
        nesting: *nesting,
        ..Default::default()
    };
    // SAFETY: the shared memory is what the kernel lays out, and the caller vouches for the job.
    unsafe { run(sequence, Kernel::SortInBlock, threads, tile.shared_bytes(), params) }
}

/// Copies fewer than 2^32 rows, from a source and positions in scratch, across to the sink.
pub unsafe fn turn(sequence: &mut Sequence, job: SortJob, nesting: &Nesting) -> Result<()> {
    let block_rows = job.rows.min(TURNED_ROWS.into()) as u32;
    let places = 4 * COUNTING_THREADS / block_rows;
    let params = ShortSortParams {
        job,
        block_rows,
        pitch: places + 1,
        thread_divisor: SmallDivisor::new(places),
        element_divisor: SmallDivisor::new(block_rows),
        nesting: *nesting,
        ..Default::default()
    };
    let blocks = job.rows.div_ceil(block_rows.into()) * job.source.len.div_ceil(places.into());
    // SAFETY: passed on to the caller. Rows for 2^31 blocks would not fit in memory.
    unsafe {
        sequence.follow(
            Kernel::SortTurn,
            LaunchShape::new(blocks as u32, COUNTING_THREADS),
            &params,
        )
    }
}

unsafe fn run(
    sequence: &mut Sequence,
    kernel: Kernel,
    threads: u32,
    shared_bytes: u32,
    mut params: ShortSortParams,
) -> Result<()> {
    let block_rows = u64::from(params.block_rows);
    for job in params.job.batches(MOST_BLOCKS * block_rows) {
        params.job = job;
        let blocks = job.rows.div_ceil(block_rows) as u32;
        let shape = LaunchShape { shared_bytes, ..LaunchShape::new(blocks, threads) };
        // SAFETY: passed on to the caller.
        unsafe { sequence.follow(kernel, shape, &params)? };
    }
    Ok(())
}

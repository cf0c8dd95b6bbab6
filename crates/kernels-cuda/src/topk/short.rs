//! Launches of a thread or a warp per row.
//!
//! Each function is unsafe for one reason: the job must describe tensors of the sequence, and the
//! strategy of the same name must serve it.

use ordinate_storage::LaunchShape;

use super::{MOST_BLOCKS, entry_bytes};
use crate::{
    Result,
    code::Kernel,
    params::{
        job::Job,
        order::key_bits,
        rows::Nesting,
        topk::{COLUMN_ITEMS, ShortParams, THREAD_BLOCK},
    },
    sequence::Sequence,
};

/// Keys per lane in a tile, and the kernel that takes as many.
const WARP_KERNELS: [(u32, Kernel); 7] = [
    (4, Kernel::TopKWarp4),
    (5, Kernel::TopKWarp5),
    (6, Kernel::TopKWarp6),
    (8, Kernel::TopKWarp8),
    (10, Kernel::TopKWarp10),
    (12, Kernel::TopKWarp12),
    (16, Kernel::TopKWarp16),
];
const WARP_BLOCK_ROWS: u32 = 4;

/// A kernel and how it divides rows among blocks.
struct Tiling {
    kernel: Kernel,
    block_rows: u32,
    threads: u32,
    shared_bytes: u32,
    warp_entries: u32,
}

/// The room that `WarpList` needs.
fn warp_entries(k: u64, items: u32) -> u32 {
    (k as u32 * (items + 4) + 32 + 10).next_multiple_of(2)
}

pub fn thread_shared_bytes(len: u64, width: usize) -> u32 {
    len as u32 * THREAD_BLOCK * key_bits(width) / 8
}

pub fn columns_shared_bytes(k: u64, width: usize, columns: u32) -> u32 {
    let tile_keys = columns * 32 * COLUMN_ITEMS + 32;
    columns * warp_entries(k, COLUMN_ITEMS) * entry_bytes(width)
        + 2 * tile_keys * key_bits(width) / 8
}

pub unsafe fn by_thread(sequence: &mut Sequence, job: Job, nesting: &Nesting) -> Result<()> {
    let shared_bytes = thread_shared_bytes(job.source.len, sequence.width);
    let tiling = Tiling {
        kernel: Kernel::TopKThread,
        block_rows: THREAD_BLOCK,
        threads: THREAD_BLOCK,
        shared_bytes,
        warp_entries: 0,
    };
    // SAFETY: passed on to the caller.
    unsafe { tiling.run(sequence, job, nesting) }
}

pub unsafe fn by_warp(sequence: &mut Sequence, job: Job, nesting: &Nesting) -> Result<()> {
    // The fewest tiles, and of those the smallest.
    let tiles = |items: u32| job.source.len.div_ceil(32 * u64::from(items));
    let (items, kernel) =
        WARP_KERNELS.into_iter().min_by_key(|&(items, _)| tiles(items)).expect("there are kernels");
    let warp_entries = warp_entries(job.k, items);
    let shared_bytes = WARP_BLOCK_ROWS * warp_entries * entry_bytes(sequence.width);
    let tiling = Tiling {
        kernel,
        block_rows: WARP_BLOCK_ROWS,
        threads: 32 * WARP_BLOCK_ROWS,
        shared_bytes,
        warp_entries,
    };
    // SAFETY: passed on to the caller.
    unsafe { tiling.run(sequence, job, nesting) }
}

pub unsafe fn by_columns(
    sequence: &mut Sequence,
    job: Job,
    nesting: &Nesting,
    columns: u32,
) -> Result<()> {
    let tiling = Tiling {
        kernel: Kernel::TopKColumns,
        block_rows: columns,
        threads: 32 * columns,
        shared_bytes: columns_shared_bytes(job.k, sequence.width, columns),
        warp_entries: warp_entries(job.k, COLUMN_ITEMS),
    };
    // SAFETY: passed on to the caller.
    unsafe { tiling.run(sequence, job, nesting) }
}

impl Tiling {
    unsafe fn run(&self, sequence: &mut Sequence, job: Job, nesting: &Nesting) -> Result<()> {
        for job in job.batches(MOST_BLOCKS * u64::from(self.block_rows)) {
            let blocks = job.rows.div_ceil(self.block_rows.into()) as u32;
            let shape = LaunchShape {
                shared_bytes: self.shared_bytes,
                ..LaunchShape::new(blocks, self.threads)
            };
            let params = ShortParams { job, warp_entries: self.warp_entries, nesting: *nesting };
            // SAFETY: the shared memory is what the kernel lays out, and the caller vouches for the job.
            unsafe { sequence.run(self.kernel, shape, &params)? };
        }
        Ok(())
    }
}

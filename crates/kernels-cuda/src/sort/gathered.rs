//! Launches and scratch for 2-byte elements, whose two digits take one launch each.

use ordinate_storage::LaunchShape;

use super::{SortProblem, tile::Tile};
use crate::{
    Result,
    code::Kernel,
    params::{
        rows::Nesting,
        sort::{DIGITS, LongSortParams, SortJob, SortProgress},
    },
    sequence::Sequence,
};

pub struct Scratch {
    /// The rows of a batch.
    rows: u64,
    tile: Tile,
    /// All but the job and its nesting.
    params: LongSortParams,
}

impl Scratch {
    /// `batch` has the rows of one batch.
    pub fn new(sequence: &mut Sequence, batch: SortProblem, tile_len: u32) -> Result<Self> {
        let tile = Tile::gathering(&batch, tile_len);
        let tiles = batch.len.div_ceil(tile.len.into());
        let tile_bytes = [4 * tile.len, 4 * DIGITS, 8 * DIGITS];
        let [words, tallies, chains] =
            tile_bytes.map(|bytes| batch.rows * tiles * u64::from(bytes));
        let [words, histograms, chains, progress] =
            sequence.scratch([words, tallies, chains, size_of::<SortProgress>() as u64])?;
        let mut params = LongSortParams {
            progress,
            histograms,
            chains,
            tiles: tiles as u32,
            layout: tile.layout(),
            ..Default::default()
        };
        params.buffers[0].values.address = words;
        Ok(Self { rows: batch.rows, tile, params })
    }

    /// # Safety
    ///
    /// As for [`Sorter::run`](super::Sorter::run). The strategy serves the job.
    pub unsafe fn run(
        &self,
        sequence: &mut Sequence,
        job: SortJob,
        nesting: &Nesting,
        threads: u32,
    ) -> Result<()> {
        for job in job.batches(self.rows) {
            let params = LongSortParams { job, nesting: *nesting, ..self.params };
            let shape = LaunchShape {
                shared_bytes: self.tile.shared_bytes(),
                ..LaunchShape::new(job.rows as u32 * params.tiles, threads)
            };
            for kernel in [Kernel::SortTiles, Kernel::SortGather] {
                // SAFETY: the scratch holds the batch's tiles, and the caller vouches for the job.
                unsafe { sequence.follow(kernel, shape, &params)? };
            }
        }
        Ok(())
    }
}

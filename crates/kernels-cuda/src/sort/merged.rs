//! Sorts the head and the rest of each row into scratch, and merges them into the sink.

use ordinate_storage::{DeviceLimits, LaunchShape};

use super::{SortProblem, Sorter, staged::Staging};
use crate::{
    Result,
    code::Kernel,
    params::{
        rows::{Nesting, Operand, Sink, Source},
        sort::{MERGE_ITEMS, MERGE_THREADS, MergeParams, SortJob},
    },
    sequence::Sequence,
};

pub struct Parts<'a> {
    /// The rows of a batch.
    rows: u64,
    /// Of the head, and of the rest.
    sorters: [Sorter<'a>; 2],
    staging: Staging,
}

/// An operand without the first `count` elements of each row.
fn skipping(operand: Operand, count: u64) -> Operand {
    let bytes = count as i64 * operand.stride * i64::from(operand.width);
    Operand { address: operand.address.wrapping_add_signed(bytes), ..operand }
}

impl<'a> Parts<'a> {
    /// `batch` has the rows of one batch.
    pub fn new(
        sequence: &mut Sequence,
        batch: SortProblem,
        head_len: u32,
        limits: &'a DeviceLimits,
    ) -> Result<Box<Self>> {
        let SortProblem { rows, len, width, position_width, .. } = batch;
        let sorters = [head_len.into(), len - u64::from(head_len)]
            .map(|len| Sorter::new(SortProblem { len, ..batch }, limits));
        let staging = Staging::new(sequence, rows, len, [width, position_width])?;
        Ok(Box::new(Self { rows, sorters, staging }))
    }

    /// # Safety
    ///
    /// As for [`Sorter::run`].
    pub unsafe fn run(
        &mut self,
        sequence: &mut Sequence,
        job: SortJob,
        nesting: &Nesting,
    ) -> Result<()> {
        let (len, head_len) = (job.source.len as u32, self.sorters[0].problem.len);
        let tiles = len.div_ceil(MERGE_THREADS * MERGE_ITEMS);
        for job in job.batches(self.rows) {
            let (staged, sorted) = self.staging.halves(job);
            for (sorter, start) in self.sorters.iter_mut().zip([0, head_len]) {
                let [data, values, indices] =
                    [job.source.data, staged.sink.values, staged.sink.indices]
                        .map(|operand| skipping(operand, start));
                let source = Source { data, len: sorter.problem.len, ..job.source };
                let part = SortJob { source, sink: Sink { values, indices }, ..job };
                // SAFETY: the part lies within the job's rows and the scratch's.
                unsafe { sorter.run(sequence, part, nesting)? };
            }
            let params = MergeParams {
                job: sorted,
                head_len: head_len as u32,
                tiles,
                tile_len: len.div_ceil(tiles).next_multiple_of(32),
                nesting: *nesting,
            };
            let shape = LaunchShape::new(job.rows as u32 * tiles, MERGE_THREADS);
            // SAFETY: the scratch holds the sorted parts, and the caller vouches for the sink.
            unsafe { sequence.follow(Kernel::SortMerge, shape, &params)? };
        }
        Ok(())
    }
}

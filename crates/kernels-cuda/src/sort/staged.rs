//! Sorts into dense rows in scratch, and then turns them into a sink whose rows lie side by side.
//!
//! A write that fills only part of a 32-byte sector costs many times a whole one, so a block that
//! holds too few neighbouring columns must not write them itself.

use super::{SortProblem, Sorter, short};
use crate::{
    Result,
    params::{
        rows::{Nesting, Operand, Sink},
        sort::{SECTOR_BYTES, SortJob},
    },
    sequence::Sequence,
};

/// The most elements that are staged at a time, where the rows allow.
const BATCH_LEN: u64 = 32 << 20;

/// The rows that are staged at a time: at most half of them, to bound the scratch, and whole
/// sectors where there are that many.
pub fn batch_rows(problem: &SortProblem) -> u64 {
    let sector = u64::from(SECTOR_BYTES) / problem.width as u64;
    let rows = (problem.rows / 2).clamp(1, sector.max(BATCH_LEN / problem.len));
    if rows < sector { rows } else { rows / sector * sector }
}

/// # Safety
///
/// As for [`Sorter::run`]. The job's rows are whole, and the sorter's problem has `rows` rows.
pub unsafe fn run(
    sorter: &mut Sorter<'_>,
    rows: u64,
    sequence: &mut Sequence,
    job: SortJob,
    nesting: &Nesting,
) -> Result<()> {
    let widths = [job.sink.values.width, job.sink.indices.width].map(|width| width as usize);
    let row_bytes = widths.map(|width| (job.source.len * width as u64).next_multiple_of(128));
    let planes = sequence.scratch(row_bytes.map(|bytes| bytes.saturating_mul(rows)))?;
    for job in job.batches(rows) {
        let [values, indices] = [0, 1].map(|plane| {
            Operand::scratch(planes[plane], widths[plane], row_bytes[plane], job.first_row)
        });
        let mut sorted = SortJob { positions: indices, ..job };
        sorted.source.data = values;
        // SAFETY: the scratch holds the batch's rows, and the caller vouches for the rest.
        unsafe {
            sorter.run(sequence, SortJob { sink: Sink { values, indices }, ..job }, nesting)?;
            short::turn(sequence, sorted, nesting)?;
        }
    }
    Ok(())
}

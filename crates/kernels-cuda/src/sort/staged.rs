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

/// Scratch for a batch's dense rows of values and of positions, either of which may be absent.
pub struct Staging {
    planes: [u64; 2],
    widths: [usize; 2],
    row_bytes: [u64; 2],
}

impl Staging {
    pub fn new(sequence: &mut Sequence, rows: u64, len: u64, widths: [usize; 2]) -> Result<Self> {
        let row_bytes = widths.map(|width| (len * width as u64).next_multiple_of(128));
        let planes = sequence.scratch(row_bytes.map(|bytes| bytes.saturating_mul(rows)))?;
        Ok(Self { planes, widths, row_bytes })
    }

    /// A batch's job in two steps: from its source to the scratch, and from there to its sink.
    pub fn halves(&self, job: SortJob) -> (SortJob, SortJob) {
        let Self { planes, widths, row_bytes } = self;
        let [values, indices] = [0, 1].map(|plane| {
            Operand::scratch(planes[plane], widths[plane], row_bytes[plane], job.first_row)
        });
        let mut sorted = SortJob { positions: indices, ..job };
        sorted.source.data = values;
        (SortJob { sink: Sink { values, indices }, ..job }, sorted)
    }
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
    let staging = Staging::new(sequence, rows, job.source.len, widths)?;
    for job in job.batches(rows) {
        let (staged, sorted) = staging.halves(job);
        // SAFETY: the scratch holds the batch's rows, and the caller vouches for the rest.
        unsafe {
            sorter.run(sequence, staged, nesting)?;
            short::turn(sequence, sorted, nesting)?;
        }
    }
    Ok(())
}

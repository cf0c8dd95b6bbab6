//! Launches that sort each row into scratch and read the ranks off it.

use ordinate_storage::{DeviceLimits, LaunchShape};

use super::for_places;
use crate::{
    Result,
    code::Kernel,
    params::{
        job::Job,
        rank::{CHIP_THREADS, MOST_PLACES, RankJob},
        rows::{Operand, Pieces, Sink, Source},
        sort::SortJob,
    },
    sequence::{MOST_BLOCKS, Sequence},
    sort::{SortProblem, Sorter, position_width},
};

/// Rows are sorted in batches of about this many elements, which bounds the scratch.
const BATCH_ELEMENTS: u64 = 1 << 26;

/// # Safety
///
/// The job describes tensors of the sequence, and asks for quantiles.
pub unsafe fn run(
    sequence: &mut Sequence,
    ranks: RankJob,
    q: &[f64],
    limits: &DeviceLimits,
) -> Result<()> {
    let (len, width) = (ranks.job.source.len, sequence.width);
    let rows = ranks.job.rows.min(BATCH_ELEMENTS.div_ceil(len));
    let in_pieces = ranks.pieces.dims > 0;
    // Only a sort with indices keeps the two zeros in order, and a quantile can be either.
    let has_signed_zeros = ranks.question.minds_nan != 0 && ranks.question.by_magnitude == 0;
    let position_width = if has_signed_zeros { position_width(len) } else { 0 };
    let widths = [width, position_width, if in_pieces { width } else { 0 }];
    let row_bytes = widths.map(|width| len.saturating_mul(width as u64));
    let scratch = sequence.scratch(row_bytes.map(|bytes| bytes.saturating_mul(rows)))?;
    let problem =
        SortProblem { rows, len, width, position_width, adjacent_rows: 1, whole_rows: true };
    let mut sorter = Sorter::new(problem, limits);

    for job in ranks.job.batches(rows) {
        let Job { mut source, order, first_row, rows, .. } = job;
        let [values, indices, flat] = [0, 1, 2].map(|plane| {
            Operand::scratch(scratch[plane], widths[plane], row_bytes[plane], first_row)
        });
        let rows_of = |data| Source { data, len, ..Source::default() };
        let per_thread = |threads: u64| {
            LaunchShape::new(
                threads.div_ceil(CHIP_THREADS.into()).min(2 * MOST_BLOCKS) as u32,
                CHIP_THREADS,
            )
        };
        let sorted = RankJob {
            job: Job { source: rows_of(values), ..job },
            pieces: Pieces::default(),
            ..ranks
        };
        // SAFETY: the scratch holds a batch, whose places take fewer blocks than the limit, and
        // the caller vouches for the job.
        unsafe {
            if in_pieces {
                let job = Job { sink: Sink { values: flat, ..Sink::default() }, ..job };
                sequence.follow(
                    Kernel::RankFlatten,
                    per_thread(rows * len),
                    &RankJob { job, ..ranks },
                )?;
                source = rows_of(flat);
            }
            let job = SortJob {
                source,
                positions: Operand::default(),
                sink: Sink { values, indices },
                order,
                first_row,
                rows,
            };
            sorter.run(sequence, job, &ranks.nesting)?;
            for_places(sorted, q, MOST_PLACES, |ranks| {
                sequence.follow(
                    Kernel::RankReadOff,
                    per_thread(rows * u64::from(ranks.question.places)),
                    ranks,
                )
            })?;
        }
    }
    Ok(())
}

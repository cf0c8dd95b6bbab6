//! Launches that sort each row into scratch and read the ranks off it.

use ordinate_storage::{DeviceLimits, LaunchShape};

use super::for_places;
use crate::{
    Result,
    code::Kernel,
    params::{
        job::Job,
        rank::{CHIP_THREADS, MOST_PLACES, RankJob, ZeroTally, ZerosParams},
        rows::{Operand, Pieces, Sink, Source},
        sort::SortJob,
    },
    sequence::{MOST_BLOCKS, Sequence},
    sort::{SortProblem, Sorter},
};

/// Rows are sorted in batches of about this many elements, which bounds the scratch.
const BATCH_ELEMENTS: u64 = 1 << 26;
/// The zeros of a row are put in order in segments: at least this long, and at most this many
/// unless their counts would pass 32 bits.
const SEGMENT_LEN: u64 = 2048;
const MOST_SEGMENTS: u64 = 4096;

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
    let has_signed_zeros = ranks.question.minds_nan != 0 && ranks.question.by_magnitude == 0;
    let segment_len = len.div_ceil(MOST_SEGMENTS).next_multiple_of(SEGMENT_LEN).min(1 << 31);
    let segments = len.div_ceil(segment_len);
    let row_bytes = len.saturating_mul(width as u64);
    let tally_bytes = segments * size_of::<ZeroTally>() as u64;
    let [values, flat, tallies] = sequence.scratch(
        [row_bytes, row_bytes * u64::from(in_pieces), tally_bytes * u64::from(has_signed_zeros)]
            .map(|bytes| bytes.saturating_mul(rows)),
    )?;
    let problem =
        SortProblem { rows, len, width, position_width: 0, adjacent_rows: 1, whole_rows: true };
    let mut sorter = Sorter::new(problem, limits);

    for job in ranks.job.batches(rows) {
        let Job { mut source, order, first_row, rows, .. } = job;
        let [values, flat] =
            [values, flat].map(|address| Operand::scratch(address, width, row_bytes, first_row));
        let sink = Sink { values, ..Sink::default() };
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
            let positions = Operand::default();
            let sort = SortJob { source, positions, sink, order, first_row, rows };
            sorter.run(sequence, sort, &ranks.nesting)?;
            if has_signed_zeros {
                let job = Job { source, sink, ..job };
                let (per_segment, segments) = (per_thread(32 * rows * segments), segments as u32);
                let params =
                    ZerosParams { job, tallies, segments, segment_len, nesting: ranks.nesting };
                sequence.follow(Kernel::RankCountZeros, per_segment, &params)?;
                sequence.follow(Kernel::RankOrderZeros, per_segment, &params)?;
            }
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

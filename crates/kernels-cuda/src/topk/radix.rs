//! Launches of the radix select across blocks, and of the sort of its results.

use ordinate_storage::{DeviceLimits, LaunchShape};

use super::{MOST_BLOCKS, batches};
use crate::{
    Result,
    code::Kernel,
    params::{
        order::key_bits,
        rows::{Nesting, Operand, Sink, Source},
        sort::SortJob,
        topk::{Job, RADIX_BINS, RadixParams, RowSearch},
    },
    sequence::Sequence,
    sort::{SortProblem, Sorter, position_width},
};

/// The most rows that share one set of scratch. Later rows use it again.
const BATCH_ROWS: u64 = 2048;
const START_THREADS: u32 = 1024;
/// The pool that the sample is drawn into: one entry of at most 16 bytes per thread.
const START_SHARED_BYTES: u32 = START_THREADS * 16;

pub fn blocks_per_row(len: u64, threads: u32, segment_len: u32) -> u64 {
    len.div_ceil(u64::from(threads / 32 * segment_len))
}

/// The shift of each digit of a key, from the top. The last digit may be short.
fn digit_shifts(width: usize) -> impl Iterator<Item = u32> {
    let (bits, digit) = (8 * width as u32, RADIX_BINS.ilog2());
    (1..=bits.div_ceil(digit)).map(move |digits| key_bits(width) - bits.min(digits * digit))
}

/// # Safety
///
/// The job describes tensors of the sequence, and a radix strategy of these numbers serves it.
pub unsafe fn run(
    sequence: &mut Sequence,
    job: Job,
    nesting: &Nesting,
    threads: u32,
    segment_len: u32,
    capacity: u32,
    limits: &DeviceLimits,
) -> Result<()> {
    let blocks_per_row = blocks_per_row(job.source.len, threads, segment_len);
    let rows = job.rows.min(BATCH_ROWS).min(MOST_BLOCKS.div_ceil(blocks_per_row));
    let blocks = rows * blocks_per_row;
    let segments = blocks * u64::from(threads / 32);
    let slots = segments * u64::from(capacity);
    let search_bytes = size_of::<RowSearch>() as u64;
    let [
        searches,
        histograms,
        block_counts,
        segment_counts,
        candidate_counts,
        candidates,
        candidate_offsets,
    ] = sequence.scratch([
        rows * search_bytes,
        rows * u64::from(RADIX_BINS) * 8,
        blocks * 16,
        segments * 8,
        segments * 4,
        slots * sequence.width as u64,
        slots * 2,
    ])?;
    // Results that are to be sorted wait in scratch.
    let (width, position_width) = (sequence.width, position_width(job.source.len));
    let widths = [width, if job.sink.indices.width > 0 { position_width } else { 0 }];
    let row_bytes = widths.map(|width| (job.k * width as u64).next_multiple_of(16));
    let unsorted = sequence.scratch(row_bytes.map(|bytes| bytes * rows * u64::from(job.sorted)))?;
    let problem = SortProblem {
        rows,
        len: job.k,
        width,
        position_width: widths[1],
        adjacent_rows: 1,
        whole_rows: false,
    };
    let mut sorter = (job.sorted != 0).then(|| Sorter::new(problem, limits));

    for job in batches(job, rows) {
        let [values, indices] = [0, 1].map(|plane| {
            Operand::scratch(unsorted[plane], widths[plane], row_bytes[plane], job.first_row)
        });
        let mut params = RadixParams {
            job,
            selected: if sorter.is_some() { Sink { values, indices } } else { job.sink },
            segment_len,
            blocks_per_row: blocks_per_row as u32,
            capacity,
            shift: 0,
            searches,
            histograms,
            block_counts,
            segment_counts,
            candidate_counts,
            candidates,
            candidate_offsets,
            nesting: *nesting,
        };
        let per_row = LaunchShape {
            shared_bytes: START_SHARED_BYTES,
            ..LaunchShape::new(job.rows as u32, START_THREADS)
        };
        let per_segment = LaunchShape::new((job.rows * blocks_per_row) as u32, threads);
        // SAFETY: the scratch is sized as `RadixParams` says, and the caller vouches for the job.
        unsafe {
            sequence.follow(Kernel::RadixStart, per_row, &params)?;
            if capacity > 0 {
                sequence.follow(Kernel::RadixFilter, per_segment, &params)?;
            }
            for shift in digit_shifts(sequence.width) {
                params.shift = shift;
                sequence.follow(Kernel::RadixDigit, per_segment, &params)?;
            }
            sequence.follow(Kernel::RadixCount, per_segment, &params)?;
            sequence.follow(Kernel::RadixWrite, per_segment, &params)?;
            if let Some(sorter) = &mut sorter {
                let found = searches + std::mem::offset_of!(RowSearch, found) as u64;
                let lengths = Operand::scratch(found, 8, search_bytes, job.first_row);
                let source = Source { data: values, lengths, len: job.k, ..Source::default() };
                let Job { sink, order, first_row, rows, .. } = job;
                let job = SortJob { source, positions: indices, sink, order, first_row, rows };
                sorter.run(sequence, job, nesting)?;
            }
        }
    }
    Ok(())
}

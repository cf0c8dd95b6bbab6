//! Launches of a search for each row's k-th element, of the collection of the k, and of their sort.

use ordinate_storage::{DeviceLimits, LaunchShape};

use crate::{
    Result, SearchShape,
    code::Kernel,
    params::{
        job::Job,
        rank::{ASKS_LAST_OF_TOP_K, Question, RankJob},
        rows::{Nesting, Operand, Sink, Source},
        search::{COLLECT_SLICE, COLLECT_THREADS, CollectParams, RowState},
        sort::SortJob,
    },
    sequence::Sequence,
    sort::{SortProblem, Sorter, position_width},
};

/// The blocks that collect a row.
pub fn collecting_blocks(len: u64) -> u64 {
    SearchShape::mark_words(len).div_ceil((COLLECT_THREADS / 32 * COLLECT_SLICE / 32).into())
}

/// # Safety
///
/// The job describes tensors of the sequence, and a search of this shape serves it.
pub unsafe fn run(
    sequence: &mut Sequence,
    job: Job,
    nesting: &Nesting,
    shape: SearchShape,
    limits: &DeviceLimits,
) -> Result<()> {
    let (len, width) = (job.source.len, sequence.width);
    let blocks = collecting_blocks(len);
    let rows = shape.batch_rows(&job).min(u64::from(u32::MAX / 2) / blocks);
    let question = Question { kind: ASKS_LAST_OF_TOP_K, places: 1, ..Default::default() };
    let ranks = RankJob { job, question, nesting: *nesting, ..Default::default() };

    // Results that are to be sorted wait where the candidates were, which are done with by then.
    let widths = [width, if job.sink.indices.width > 0 { position_width(len) } else { 0 }];
    let row_bytes = widths.map(|width| (job.k * width as u64).next_multiple_of(16));
    let waiting = row_bytes.map(|bytes| bytes.saturating_mul(rows * u64::from(job.sorted)));
    let mut search = shape.prepare(sequence, ranks, waiting)?;
    let unsorted = [search.candidates, search.candidate_offsets];
    (search.marks_per_row, search.cleared_per_row) = (SearchShape::mark_words(len), blocks);
    [search.marks, search.cleared] = sequence
        .scratch([search.marks_per_row * 4, blocks * 8].map(|bytes| bytes.saturating_mul(rows)))?;
    let problem = SortProblem {
        rows,
        len: job.k,
        width,
        position_width: widths[1],
        adjacent_rows: 1,
        whole_rows: false,
    };
    let mut sorter = (job.sorted != 0).then(|| Sorter::new(problem, limits));

    for job in job.batches(rows) {
        search.ranks.job = job;
        let [values, indices] = [0, 1].map(|plane| {
            Operand::scratch(unsorted[plane], widths[plane], row_bytes[plane], job.first_row)
        });
        let selected = if sorter.is_some() { Sink { values, indices } } else { job.sink };
        let params = CollectParams { selected, search };
        let per_chunk = LaunchShape::new(job.rows as u32 * search.chunks, shape.threads);
        let per_slices = LaunchShape::new((job.rows * blocks) as u32, COLLECT_THREADS);
        // SAFETY: the scratch is sized for a batch, and the caller vouches for the job.
        unsafe {
            shape.run(sequence, &search)?;
            sequence.follow(Kernel::TopKUnmark, per_chunk, &params)?;
            sequence.follow(Kernel::TopKCollect, per_slices, &params)?;
            if let Some(sorter) = &mut sorter {
                let found = search.states + std::mem::offset_of!(RowState, found) as u64;
                let lengths =
                    Operand::scratch(found, 8, size_of::<RowState>() as u64, job.first_row);
                let source = Source { data: values, lengths, len: job.k, ..Source::default() };
                let Job { sink, order, first_row, rows, .. } = job;
                sorter.run(
                    sequence,
                    SortJob { source, positions: indices, sink, order, first_row, rows },
                    nesting,
                )?;
            }
        }
    }
    Ok(())
}

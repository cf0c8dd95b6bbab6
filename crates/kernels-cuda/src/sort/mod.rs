//! Sort: from a checked request, or from another operation's rows, to the launches of a strategy.

mod gathered;
mod long;
mod merged;
mod plan;
mod short;
mod staged;
mod strategy;
mod tile;

use ordinate_storage::{Context, DeviceLimits};
use ordinate_tensor::{MergedDims, SortRequest};
pub use strategy::{Passes, SortProblem, SortStrategy};

use crate::{
    Error, Result,
    params::{
        order::KeyOrder,
        rows::{Nesting, Operand, Rows, Sink, Source, adjacent_rows},
        sort::SortJob,
    },
    sequence::{Sequence, check_limits},
};

/// Queues a sort on the context's stream.
pub fn sort(context: &Context, request: SortRequest<'_>) -> Result<()> {
    sort_with(context, request, context.device().limits()?, SortStrategy::choose)
}

/// Queues a sort by a strategy of the caller's choice, to tune or to test.
///
/// `limits` may be below the GPU's own. The result is the same for every strategy that
/// [serves](SortStrategy::serves).
pub fn sort_with(
    context: &Context,
    request: SortRequest<'_>,
    limits: &DeviceLimits,
    choose: impl FnOnce(&SortProblem, &DeviceLimits) -> SortStrategy,
) -> Result<()> {
    check_limits(limits)?;
    let Some(mut parts) = request.into_parts() else { return Ok(()) };
    let input = &parts.input;
    let [values, indices] =
        [&parts.values, &parts.indices].map(|output| output.as_ref().map(|output| output.layout()));
    let layouts = [Some(input.layout()), values, indices, None, None];
    let dims = MergedDims::new(input.shape(), layouts, Some(parts.dim));
    let (len, stride) = input.layout().lane(parts.dim);
    let problem = SortProblem {
        rows: dims.count() as u64,
        len: len as u64,
        width: input.dtype().size(),
        position_width: if indices.is_some() { position_width(len as u64) } else { 0 },
        adjacent_rows: adjacent_rows(&dims, stride),
        whole_rows: true,
    };
    let strategy = choose(&problem, limits);
    if !strategy.serves(&problem, limits) {
        return Err(Error::SortStrategy { strategy, problem });
    }

    let mut sequence = Sequence::begin(context, input.dtype(), limits)?;
    let mut nesting = Nesting::default();
    let mut rows =
        Rows { launch: &mut sequence.launch, dims: &dims, dim: parts.dim, nesting: &mut nesting };
    let job = SortJob {
        source: Source { data: rows.read(0, Some(input))?, len: problem.len, ..Source::default() },
        positions: Operand::default(),
        sink: Sink {
            values: rows.write(1, parts.values.as_mut())?,
            indices: rows.write(2, parts.indices.as_mut())?,
        },
        order: KeyOrder::new(input.dtype(), parts.order),
        first_row: 0,
        rows: problem.rows,
    };
    let (neighbours, steps) = dims.dims().last().copied().unwrap_or_default();
    let is_turned = |output: Operand, step: isize| {
        let is_nearer = (step.unsigned_abs() as u64) < output.stride.unsigned_abs();
        output.width > 0 && output.stride != 1 && (is_nearer || problem.is_across())
    };
    let is_staged = neighbours > 1
        && (is_turned(job.sink.values, steps[1]) || is_turned(job.sink.indices, steps[2]))
        && !strategy.writes_sectors(&problem, neighbours as u64);
    let rows = if is_staged { staged::batch_rows(&problem) } else { problem.rows };
    let mut sorter = Sorter::by(strategy, SortProblem { rows, ..problem }, limits);
    // SAFETY: the job describes the checked request's tensors, and the strategy serves it.
    unsafe {
        if is_staged {
            staged::run(&mut sorter, rows, &mut sequence, job, &nesting)
        } else {
            sorter.run(&mut sequence, job, &nesting)
        }
    }
}

/// The bytes of a position below `end`.
pub fn position_width(end: u64) -> usize {
    if end > u32::MAX.into() { 8 } else { 4 }
}

/// Sorts rows as one step of a sequence. It keeps its scratch from one job to the next.
pub struct Sorter<'a> {
    strategy: SortStrategy,
    problem: SortProblem,
    limits: &'a DeviceLimits,
    scratch: Option<long::Scratch>,
    gathering: Option<gathered::Scratch>,
    merging: Option<Box<merged::Parts<'a>>>,
}

/// What `slot` holds, which is made on first use.
fn kept<T>(slot: &mut Option<T>, make: impl FnOnce() -> Result<T>) -> Result<&mut T> {
    match slot {
        Some(value) => Ok(value),
        none => Ok(none.insert(make()?)),
    }
}

impl<'a> Sorter<'a> {
    pub fn new(problem: SortProblem, limits: &'a DeviceLimits) -> Self {
        Self::by(SortStrategy::choose(&problem, limits), problem, limits)
    }

    fn by(strategy: SortStrategy, problem: SortProblem, limits: &'a DeviceLimits) -> Self {
        Self { strategy, problem, limits, scratch: None, gathering: None, merging: None }
    }

    /// Sorts each row's window into the start of its row of the sink, and leaves the rest alone.
    ///
    /// # Safety
    ///
    /// The job describes tensors or scratch of the sequence, and its sink overlaps nothing that it
    /// reads. The problem describes the job, which may have fewer rows. Every job of one sorter
    /// has the same sequence, and a sink with the same widths and strides.
    pub unsafe fn run(
        &mut self,
        sequence: &mut Sequence,
        job: SortJob,
        nesting: &Nesting,
    ) -> Result<()> {
        let problem = &self.problem;
        // SAFETY: the strategy serves the problem, and the caller vouches for the job.
        unsafe {
            match self.strategy {
                SortStrategy::Counting => short::by_counting(sequence, job, nesting),
                SortStrategy::Network { lanes } => short::by_network(sequence, job, nesting, lanes),
                SortStrategy::Block { threads, rows } => {
                    short::in_blocks(sequence, job, nesting, problem, threads, rows)
                }
                SortStrategy::Merged { head_len, batch_rows } => {
                    let problem = SortProblem { rows: batch_rows.min(problem.rows), ..*problem };
                    let make = || merged::Parts::new(sequence, problem, head_len, self.limits);
                    kept(&mut self.merging, make)?.run(sequence, job, nesting)
                }
                SortStrategy::Gathered { threads, tile_len, batch_rows } => {
                    let problem = SortProblem { rows: batch_rows.min(problem.rows), ..*problem };
                    let make = || gathered::Scratch::new(sequence, problem, tile_len);
                    kept(&mut self.gathering, make)?.run(sequence, job, nesting, threads)
                }
                SortStrategy::Passes(passes) => {
                    let sort = long::LongSort { passes, problem, limits: self.limits };
                    let scratch = kept(&mut self.scratch, || sort.scratch(sequence, &job.sink))?;
                    sort.run(sequence, scratch, job, nesting)
                }
            }
        }
    }
}

//! Top-k: from a checked request to the launches of a strategy.

mod block;
mod plan;
mod searched;
mod short;
mod strategy;

use ordinate_storage::{Context, DeviceLimits};
use ordinate_tensor::{MergedDims, TopKRequest};
pub use strategy::{Meeting, TopKProblem, TopKStrategy};

use crate::{
    Error, Result,
    params::{
        job::Job,
        order::KeyOrder,
        rows::{Nesting, Rows, Sink, Source, adjacent_rows},
    },
    sequence::{MOST_BLOCKS, Sequence, check_limits},
};

/// Queues a top-k on the context's stream.
pub fn topk(context: &Context, request: TopKRequest<'_>) -> Result<()> {
    topk_with(context, request, context.device().limits()?, TopKStrategy::choose)
}

/// Queues a top-k by a strategy of the caller's choice, to tune or to test.
///
/// `limits` may be below the GPU's own: a compute capability of 8.0 rules out clusters and
/// overlapped launches. The result is the same for every strategy that [serves](TopKStrategy::serves).
pub fn topk_with(
    context: &Context,
    request: TopKRequest<'_>,
    limits: &DeviceLimits,
    choose: impl FnOnce(&TopKProblem, &DeviceLimits) -> TopKStrategy,
) -> Result<()> {
    let Some(mut parts) = request.into_parts() else { return Ok(()) };
    let (input, windows) = (&parts.input, &parts.windows);
    let layouts = [
        Some(input.layout()),
        windows.starts.as_ref().map(|starts| starts.layout()),
        windows.lengths.as_ref().map(|lengths| lengths.layout()),
        parts.values.as_ref().map(|values| values.layout()),
        parts.indices.as_ref().map(|indices| indices.layout()),
    ];
    let dims = MergedDims::new(input.shape(), layouts, Some(parts.dim));
    let (len, stride) = input.layout().lane(parts.dim);
    let problem = TopKProblem {
        rows: dims.count() as u64,
        len: len as u64,
        k: parts.k as u64,
        width: input.dtype().size(),
        sorted: parts.sorted,
        dense: stride == 1,
        adjacent_rows: adjacent_rows(&dims, stride),
    };
    check_limits(limits)?;
    let strategy = choose(&problem, limits);
    if !strategy.serves(&problem, limits) {
        return Err(Error::Strategy { strategy, problem });
    }

    let mut sequence = Sequence::begin(context, input.dtype(), limits)?;
    let mut nesting = Nesting::default();
    let mut rows =
        Rows { launch: &mut sequence.launch, dims: &dims, dim: parts.dim, nesting: &mut nesting };
    let job = Job {
        source: Source {
            data: rows.read(0, Some(input))?,
            starts: rows.read(1, windows.starts.as_ref())?,
            lengths: rows.read(2, windows.lengths.as_ref())?,
            len: problem.len,
        },
        sink: Sink {
            values: rows.write(3, parts.values.as_mut())?,
            indices: rows.write(4, parts.indices.as_mut())?,
        },
        order: KeyOrder::new(input.dtype(), parts.order),
        first_row: 0,
        rows: problem.rows,
        k: problem.k,
        sorted: parts.sorted.into(),
    };
    let sequence = &mut sequence;
    // SAFETY: the job describes the checked request's tensors, and the strategy serves it.
    unsafe {
        match strategy {
            TopKStrategy::Thread => short::by_thread(sequence, job, &nesting),
            TopKStrategy::Warp => short::by_warp(sequence, job, &nesting),
            TopKStrategy::Columns { columns } => {
                short::by_columns(sequence, job, &nesting, columns)
            }
            TopKStrategy::Block { threads, pool, parts, meeting, maxima } => {
                let first = block::Level { threads, pool, parts };
                block::run(sequence, job, &nesting, first, meeting, maxima, limits)
            }
            TopKStrategy::Search(shape) => searched::run(sequence, job, &nesting, shape, limits),
        }
    }
}

/// The bytes of an `Entry` for elements of `width` bytes.
fn entry_bytes(width: usize) -> u32 {
    if width == 8 { 16 } else { 8 }
}

//! K-th values, medians and quantiles: from a checked request to the launches of a strategy.

mod on_chip;
mod plan;
mod sorted;

use ordinate_storage::{Context, DeviceLimits};
use ordinate_tensor::{
    DType, Encoding, Interpolation, MergedDims, Order, RankQuery, RankRequest, Ranks,
};
pub use plan::{RankProblem, RankStrategy};

use crate::{
    Error, Result, SearchShape,
    params::{
        job::Job,
        order::KeyOrder,
        rank::*,
        rows::{Nesting, Pieces, Rows, Sink, Source},
        search::MOST_BRACKETS,
    },
    sequence::Sequence,
};

/// Queues a rank selection on the context's stream.
pub fn rank(context: &Context, request: RankRequest<'_>) -> Result<()> {
    rank_with(context, request, context.device().limits()?, RankStrategy::choose)
}

/// Queues a rank selection by a strategy of the caller's choice, to tune or to test.
///
/// `limits` may be below the GPU's own. The result is the same for every strategy that
/// [serves](RankStrategy::serves).
pub fn rank_with(
    context: &Context,
    request: RankRequest<'_>,
    limits: &DeviceLimits,
    choose: impl FnOnce(&RankProblem, &DeviceLimits) -> RankStrategy,
) -> Result<()> {
    let Some(mut parts) = request.into_parts() else { return Ok(()) };
    let (len, input, query) = (parts.row_len() as u64, &parts.input, &parts.query);
    let (k, ks, q) = match &query.ranks {
        Ranks::Kth(k) => (*k as u64, None, &[0.5][..]),
        Ranks::KthPerRow(ks) => (0, Some(ks), &[0.5][..]),
        Ranks::Median => (0, None, &[0.5][..]),
        Ranks::Quantiles(q, _) => (0, None, *q),
    };
    let (starts, lengths) = (query.windows.starts.as_ref(), query.windows.lengths.as_ref());
    let [values, indices] =
        [&parts.values, &parts.indices].map(|output| output.as_ref().map(|output| output.layout()));
    let [a, b, c, d] =
        [Some(input), starts, lengths, ks].map(|tensor| tensor.map(|tensor| tensor.layout()));
    let dim = input.shape().len() - 1;
    let dims = MergedDims::new(input.shape(), [a, b, c, d, values, indices], Some(dim));
    let from_end = |share: f64| share.min(1.0 - share);
    let problem = RankProblem {
        rows: dims.count() as u64,
        len,
        width: input.dtype().size(),
        places: q.len() as u64,
        share: match k {
            1.. if starts.is_none() && lengths.is_none() => from_end(k as f64 / len as f64),
            _ => q.iter().copied().map(from_end).fold(0.0, f64::max),
        },
    };
    let strategy = choose(&problem, limits);
    if !strategy.serves(&problem) {
        return Err(Error::RankStrategy { strategy, problem });
    }

    let mut sequence = Sequence::begin(context, input.dtype(), limits)?;
    let mut nesting = Nesting::default();
    let mut rows = Rows { launch: &mut sequence.launch, dims: &dims, dim, nesting: &mut nesting };
    let mut source = Source {
        data: rows.read(0, Some(input))?,
        starts: rows.read(1, starts)?,
        lengths: rows.read(2, lengths)?,
        len,
    };
    let question = Question { ks: rows.read(3, ks)?, ..question(query, input.dtype()) };
    let sink = Sink {
        values: rows.write(4, parts.values.as_mut())?,
        indices: rows.write(5, parts.indices.as_mut())?,
    };
    let pieces = Pieces::new(&parts.pieces, input.layout().lane(dim));
    if pieces.dims > 0 {
        // Nothing may take such a row for a dense one.
        source.data.stride = 0;
    }
    let order =
        KeyOrder::new(input.dtype(), Order { descending: false, by_magnitude: query.by_magnitude });
    let job = Job { source, order, sink, first_row: 0, rows: problem.rows, k, sorted: 0 };
    let ranks = RankJob { job, question, pieces, nesting, ..Default::default() };
    let sequence = &mut sequence;
    // SAFETY: the job describes the checked request's tensors, and the strategy serves it.
    unsafe {
        match strategy {
            RankStrategy::Thread => on_chip::by_thread(sequence, ranks, q),
            RankStrategy::Planes => on_chip::by_planes(sequence, ranks, q),
            RankStrategy::Search(shape) => by_search(sequence, ranks, q, shape),
            RankStrategy::Sorted => sorted::run(sequence, ranks, q, limits),
        }
    }
}

fn question(query: &RankQuery<'_>, dtype: DType) -> Question {
    let kind = match query.ranks {
        Ranks::Kth(_) | Ranks::KthPerRow(_) => ASKS_KTH,
        Ranks::Median => ASKS_MEDIAN,
        Ranks::Quantiles(_, Interpolation::Linear) => ASKS_LINEAR,
        Ranks::Quantiles(_, Interpolation::Midpoint) => ASKS_MIDPOINT,
        Ranks::Quantiles(_, Interpolation::Lower) => ASKS_LOWER,
        Ranks::Quantiles(_, Interpolation::Higher) => ASKS_HIGHER,
        Ranks::Quantiles(_, Interpolation::Nearest) => ASKS_NEAREST,
    };
    Question {
        kind,
        minds_nan: (kind != ASKS_KTH && dtype.is_float()).into(),
        skips_nan: query.skips_nan.into(),
        by_magnitude: query.by_magnitude.into(),
        number: match dtype.encoding() {
            Encoding::Unsigned => NUMBER_UNSIGNED,
            Encoding::Signed => NUMBER_SIGNED,
            Encoding::Float { .. } if dtype == DType::F16 => NUMBER_F16,
            Encoding::Float { .. } => NUMBER_FLOAT,
        },
        ..Default::default()
    }
}

/// Calls `launch` for groups of at most `most` of the places, after putting each into `ranks`.
fn for_places(
    mut ranks: RankJob,
    q: &[f64],
    most: u32,
    mut launch: impl FnMut(&RankJob) -> Result<()>,
) -> Result<()> {
    let even = q.len().div_ceil(q.len().div_ceil(most as usize));
    q.chunks(even).try_for_each(|group| {
        ranks.question.first_place +=
            u64::from(std::mem::replace(&mut ranks.question.places, group.len() as u32));
        ranks.q.iter_mut().zip(group).for_each(|(bits, q)| *bits = q.to_bits());
        launch(&ranks)
    })
}

/// # Safety
///
/// The job describes tensors of the sequence, and a search of this shape serves it.
unsafe fn by_search(
    sequence: &mut Sequence,
    ranks: RankJob,
    q: &[f64],
    shape: SearchShape,
) -> Result<()> {
    let sides = if matches!(ranks.question.kind, ASKS_LINEAR | ASKS_MIDPOINT) { 2 } else { 1 };
    let mut prepared = None;
    for_places(ranks, q, MOST_BRACKETS, |ranks| {
        // No group has more places than the first.
        let params = match &mut prepared {
            Some(params) => params,
            none => none.insert(shape.prepare(sequence, *ranks, sides, [0; 2])?),
        };
        ranks.job.batches(shape.batch_rows(&ranks.job)).try_for_each(|job| {
            params.ranks = RankJob { job, ..*ranks };
            // SAFETY: passed on to the caller.
            unsafe { shape.run(sequence, params) }
        })
    })
}

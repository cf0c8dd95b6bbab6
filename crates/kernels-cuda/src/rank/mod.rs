//! K-th values, medians and quantiles: from a checked request to the launches of a strategy.

mod on_chip;
mod plan;
mod sorted;

use ordinate_storage::{Context, DeviceLimits, LaunchShape};
use ordinate_tensor::{
    DType, Encoding, Interpolation, MergedDims, Order, QValues, RankQuery, RankRequest, Ranks,
    RawView,
};
pub use plan::{RankProblem, RankStrategy};

use crate::{
    Error, Origin, Result, SearchShape,
    code::Kernel,
    params::{
        job::Job,
        order::KeyOrder,
        rank::*,
        rows::{Nesting, Pieces, Rows, Sink, Source},
        search::MOST_BRACKETS,
    },
    sequence::{MOST_BLOCKS, Sequence, check_limits},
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
    let unknown_q;
    let (k, ks, q) = match &query.ranks {
        Ranks::Kth(k) => (*k as u64, None, &[0.5][..]),
        Ranks::KthPerRow(ks) => (0, Some(ks), &[0.5][..]),
        Ranks::Median => (0, None, &[0.5][..]),
        Ranks::Quantiles(QValues::List(q), _) => (0, None, *q),
        Ranks::Quantiles(q, _) => {
            // The plan must suit any q, and the middle asks the most of it.
            unknown_q = vec![0.5; q.count()];
            (0, None, &unknown_q[..])
        }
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
    check_limits(limits)?;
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
    let mut question = Question { ks: rows.read(3, ks)?, ..question(query, input.dtype()) };
    let sink = Sink {
        values: rows.write(4, parts.values.as_mut())?,
        indices: rows.write(5, parts.indices.as_mut())?,
    };
    if let Ranks::Quantiles(QValues::Tensor(q), _) = &query.ranks {
        question.device_q = read_q(&mut sequence, q)?;
    }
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

/// Queues the conversion of a request's q, and gives the address of as many f64.
fn read_q(sequence: &mut Sequence, q: &RawView<'_>) -> Result<u64> {
    let (width, (count, stride)) = (q.dtype().size(), q.layout().lane(0));
    let (count, step_bytes) = (count as u64, stride.wrapping_mul(width as isize) as i64);
    let from = Origin::read(&mut sequence.launch, q)?.address;
    let [to] = sequence.scratch([count.saturating_mul(8)])?;
    let blocks = count.div_ceil(CHIP_THREADS.into()).min(MOST_BLOCKS) as u32;
    let params = QParams { from, step_bytes, width: width as u32, count, to };
    // SAFETY: a request's q has one dim of f32 or f64, and the scratch holds all of it.
    unsafe { sequence.run(Kernel::RankReadQ, LaunchShape::new(blocks, CHIP_THREADS), &params) }?;
    Ok(to)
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
    let mut prepared = None;
    for_places(ranks, q, MOST_BRACKETS, |ranks| {
        // No group has more places than the first.
        let params = match &mut prepared {
            Some(params) => params,
            none => none.insert(shape.prepare(sequence, *ranks, [0; 2])?),
        };
        ranks.job.batches(shape.batch_rows(&ranks.job)).try_for_each(|job| {
            params.ranks = RankJob { job, ..*ranks };
            // SAFETY: passed on to the caller.
            unsafe { shape.run(sequence, params) }
        })
    })
}

//! Operations that read elements and give indices.

use ordinate_storage::{Context, Launch, LaunchShape};
use ordinate_tensor::{
    MergedDims, NonzeroParts, NonzeroRequest, Order, RawView, SearchSortedRequest, Side, Survey,
    SurveyParts, SurveyRequest,
};

use crate::{
    Origin, Result,
    code::Kernel,
    copy::route::{Route, grid},
    params::{
        copy::COPY_THREADS,
        divisor::Divisor,
        index::{INDEX_ITEMS, NonzeroParams, SearchSortedParams, SurveyedRow},
        order::KeyOrder,
    },
    sequence::Sequence,
};

/// The rows that a thread pads, in the blocks that a listing adds for that.
const PADDED_ROWS: u32 = 64;

/// Queues a search in sorted rows on the context's GPU.
pub fn searchsorted(context: &Context, request: SearchSortedRequest<'_>) -> Result<()> {
    let Some((parts, mut output)) = request.into_parts() else { return Ok(()) };
    let (dtype, limits) = (parts.sequence.dtype(), context.device().limits()?);
    let mut sequence = Sequence::begin(context, dtype, limits)?;
    let launch = &mut sequence.launch;
    let (to, rows) = (Origin::write(launch, &mut output)?, Origin::read(launch, &parts.sequence)?);
    let values = Origin::read_if_given(launch, parts.values.as_ref())?;
    let layouts =
        [Some(output.layout()), parts.values.as_ref().map(RawView::layout), Some(&parts.starts)];
    let dims = MergedDims::in_memory_order(output.shape(), layouts);
    let (len, stride) = parts.row();
    let params = SearchSortedParams {
        len: len as u64,
        element_bytes: rows.bytes(stride),
        scalar: parts.scalar,
        is_right: (parts.side == Side::Right).into(),
        width: to.width as u32,
        order: KeyOrder::new(dtype, Order::default()),
        walk: Route::new(&dims, [to, values, rows]).walk(),
    };
    let resident = limits.multiprocessors * limits.threads_per_multiprocessor;
    let is_narrow = i32::try_from(len).is_ok() && i32::try_from(params.element_bytes).is_ok();
    let (kernel, items) = if params.walk.count > resident.into() && is_narrow {
        (Kernel::SearchSortedMany, INDEX_ITEMS)
    } else {
        (Kernel::SearchSortedOne, 1)
    };
    // SAFETY: the walk covers the output once, and a search stays in its row, sorted or not.
    unsafe { sequence.run(kernel, grid(params.walk.count, items), &params) }
}

fn surveyed(launch: &mut Launch, input: &RawView<'_>, answers: Origin) -> Result<SurveyedRow> {
    let (first, (len, stride)) = (Origin::read(launch, input)?, input.layout().lane(0));
    Ok(SurveyedRow {
        first: first.address,
        element_bytes: first.bytes(stride),
        len: len as u64,
        part_len: Survey::part_len(len) as u64,
        mask: Survey::mask(input.dtype()),
        answers: answers.address,
    })
}

/// Queues a survey on the context's GPU.
pub fn survey(context: &Context, request: SurveyRequest<'_>) -> Result<()> {
    let Some(SurveyParts { survey, input, mut answers, .. }) = request.into_parts() else {
        return Ok(());
    };
    let mut sequence = Sequence::begin(context, input.dtype(), context.device().limits()?)?;
    let to = Origin::write(&mut sequence.launch, &mut answers)?;
    let params = surveyed(&mut sequence.launch, &input, to)?;
    let kernel = match survey {
        Survey::Nonzero => Kernel::SurveyNonzero,
        Survey::Largest => Kernel::SurveyLargest,
    };
    let shape = LaunchShape::new(answers.shape()[0] as u32, COPY_THREADS);
    // SAFETY: each block reads its part of the row, and writes its own answer.
    unsafe { sequence.run(kernel, shape, &params) }
}

/// Queues a listing of nonzero elements on the context's GPU.
pub fn nonzero(context: &Context, request: NonzeroRequest<'_>) -> Result<()> {
    let NonzeroParts { input, shape, counts, mut output, total, .. } = request.into_parts();
    if output.layout().is_empty() && total.is_none() {
        return Ok(());
    }
    let mut sequence = Sequence::begin(context, input.dtype(), context.device().limits()?)?;
    let launch = &mut sequence.launch;
    let (to, answers) = (Origin::write(launch, &mut output)?, Origin::read(launch, &counts)?);
    let total = total.map(|mut total| Origin::write(launch, &mut total)).transpose()?;
    let output = output.layout();
    let mut params = NonzeroParams {
        row: surveyed(launch, &input, answers)?,
        output: to.address,
        row_bytes: to.bytes(output.lane(0).1),
        column_bytes: to.bytes(output.lane(1).1),
        room: if output.is_empty() { 0 } else { output.shape()[0] as u64 },
        total: total.unwrap_or_default().address,
        parts: counts.shape()[0] as u32,
        width: to.width as u32,
        rank: shape.len() as u32,
        ..NonzeroParams::default()
    };
    for (divisor, &size) in params.sizes.iter_mut().zip(&shape) {
        *divisor = Divisor::new(size.max(1) as u64);
    }
    let blocks = grid(params.room, PADDED_ROWS).blocks.clamp(1, 1024).max(params.parts);
    // SAFETY: whatever the counts hold, the kernel writes no row past `room`.
    unsafe { sequence.run(Kernel::ListNonzero, LaunchShape::new(blocks, COPY_THREADS), &params) }
}

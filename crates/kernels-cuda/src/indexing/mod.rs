//! Moving elements by index, and finding indices.

mod bincount;
mod contest;
mod find;
mod scatter;

pub use bincount::bincount;
pub use find::{nonzero, searchsorted, survey};
use ordinate_storage::{Context, DeviceLimits, Launch};
use ordinate_tensor::{GatherParts, GatherRequest, Lookup, MergedDims, RawViewMut};
pub use scatter::scatter;

use crate::{
    Origin, Result,
    code::Kernel,
    copy::route::{Route, grid},
    params::index::{GatherParams, Guard, INDEX_ITEMS},
    sequence::Sequence,
};

/// One block checks this many indices in less time than it takes to zero the status.
const FEW_INDICES: u64 = 4096;
/// The lanes that a gather in strips reads together.
const STRIP_WIDTH: u64 = 64;

/// Queues the zeroing of a status, and gives its address.
fn zeroed_status(launch: &mut Launch, status: &mut RawViewMut<'_>) -> Result<u64> {
    let Origin { address, width } = Origin::write(launch, status)?;
    // SAFETY: a status is one i32.
    unsafe { launch.zero(address, width as usize) }?;
    Ok(address)
}

/// Prepares the check of indices, which are not empty. A block may take it on if they are few and
/// `may_repeat` allows that many.
fn guard(
    launch: &mut Launch,
    lookup: &Lookup<'_>,
    status: &mut RawViewMut<'_>,
    may_repeat: impl FnOnce(u64) -> bool,
) -> Result<(Guard, Origin)> {
    let (index, layout) = (Origin::read(launch, &lookup.index)?, lookup.index.layout());
    let mut route =
        Route::new(&MergedDims::in_memory_order(layout.shape(), [Some(layout)]), [index]);
    route.legs.retain(|leg| leg.1[0] != 0);
    let is_few = route.count() <= FEW_INDICES && may_repeat(route.count());
    let status = if is_few {
        Origin::write(launch, status)?.address
    } else {
        zeroed_status(launch, status)?
    };
    let (limit, width, indices) = (lookup.limit, index.width as u32, route.walk());
    Ok((Guard { status, limit, width, is_few: is_few.into(), indices }, index))
}

/// Queues a gather on the context's GPU.
pub fn gather(context: &Context, request: GatherRequest<'_>) -> Result<()> {
    let GatherParts { input, lookup, mut output, mut status, .. } = request.into_parts();
    let limits = context.device().limits()?;
    let mut sequence = Sequence::begin(context, input.dtype(), limits)?;
    let launch = &mut sequence.launch;
    if output.layout().is_empty() {
        return zeroed_status(launch, &mut status).map(drop);
    }
    let (guard, index) = guard(launch, &lookup, &mut status, |_| true)?;
    let (to, from) = (Origin::write(launch, &mut output)?, Origin::read(launch, &input)?);
    let layouts = [output.layout(), &lookup.starts, lookup.index.layout()].map(Some);
    let dims = MergedDims::in_memory_order(output.shape(), layouts);
    let (mut route, index_bytes) =
        (Route::new(&dims, [to, from, index]), from.bytes(lookup.stride));
    let unit = route.widen(to.width, [0, index_bytes]) as u32;
    let mut params = GatherParams { index_bytes, unit, guard, ..GatherParams::default() };
    let (first, rest) = strips(&route, &params, limits).unwrap_or((route, None));
    for route in [Some(first), rest].iter().flatten() {
        params.walk = route.walk();
        let mut shape = grid(params.walk.count, INDEX_ITEMS);
        shape.blocks = shape.blocks.saturating_add(params.guard.is_few);
        // SAFETY: the walks cover the output once, and the kernel follows only indices in range.
        unsafe { sequence.run(Kernel::Gather, shape, &params) }?;
    }
    Ok(())
}

/// Where neighbours in the output read scattered units of different lanes, and those lanes together
/// outgrow the cache, a few at a time are read to their end.
fn strips(
    route: &Route,
    params: &GatherParams,
    limits: &DeviceLimits,
) -> Option<(Route, Option<Route>)> {
    let [.., _, (lanes, [_, source, index, _])] = route.legs[..] else { return None };
    let is_scattered = source != 0 && (index != 0 || source.unsigned_abs() > params.unit.into());
    let bytes = lanes.saturating_mul(params.guard.limit).saturating_mul(params.unit.into());
    (is_scattered && bytes > limits.l2_bytes / 4).then(|| route.in_strips(STRIP_WIDTH, 0))?
}

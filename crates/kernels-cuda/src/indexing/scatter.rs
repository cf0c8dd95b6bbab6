//! Scatter: from a checked request to lanes, which compete where the order of writes matters.

use std::cmp::Reverse;

use ordinate_storage::Context;
use ordinate_tensor::{MergedDims, RawView, ScatterParts, ScatterRequest};

use super::{contest::Contest, guard, zeroed_status};
use crate::{
    Origin, Result,
    code::Kernel,
    copy::route::{Leg, Route, grid, repeated},
    params::{
        copy::COPY_THREADS,
        index::{INDEX_ITEMS, ScatterParams},
    },
    sequence::{Sequence, batches},
};

/// Longer lanes go in stretches, one after another, so that a slot can hold any position.
const MOST_POSITIONS: u64 = 1 << 31;
/// Each block checks a few indices for itself while all of them together read no more than this.
const MOST_REPEATED_CHECKS: u64 = 1 << 21;
/// The steps that a block takes in one round.
pub(super) const ROUND: u64 = (COPY_THREADS * INDEX_ITEMS) as u64;

/// Queues a scatter on the context's GPU.
pub fn scatter(context: &Context, request: ScatterRequest<'_>) -> Result<()> {
    let ScatterParts { mut target, lookup, dim, source, filler, mut status, .. } =
        request.into_parts();
    let limits = context.device().limits()?;
    let mut sequence = Sequence::begin(context, target.dtype(), limits)?;
    let (launch, index) = (&mut sequence.launch, lookup.index.layout());
    if index.is_empty() {
        return zeroed_status(launch, &mut status).map(drop);
    }
    let rounds = (index.numel() as u64).div_ceil(ROUND);
    let may_repeat = |indices: u64| indices.saturating_mul(rounds) <= MOST_REPEATED_CHECKS;
    let (guard, indices) = guard(launch, &lookup, &mut status, may_repeat)?;
    let to = Origin::write(launch, &mut target)?;
    let from = Origin::read_if_given(launch, source.as_ref())?;
    let layouts = [Some(&lookup.starts), source.as_ref().map(RawView::layout), Some(index)];
    let mut params = ScatterParams {
        index_bytes: to.bytes(lookup.stride),
        position_bytes: indices.bytes(index.lane(dim).1),
        source_bytes: source.as_ref().map_or(0, |source| from.bytes(source.layout().lane(dim).1)),
        filler: repeated(filler, target.dtype().size()),
        guard,
        ..ScatterParams::default()
    };
    let positions = index.shape()[dim] as u64;
    let mut lanes =
        Route::new(&MergedDims::new(index.shape(), layouts, Some(dim)), [to, from, indices]);
    lanes.legs.sort_by_key(|leg| Reverse(leg.1[0].unsigned_abs()));
    let inner = |leg: &Leg| leg.1[0].unsigned_abs() < params.index_bytes.unsigned_abs();
    let place = lanes.legs.partition_point(|leg| !inner(leg));
    params.unit = match place < lanes.legs.len() {
        true => lanes.widen(to.width, [params.index_bytes, params.source_bytes]),
        false => to.width,
    } as u32;

    // SAFETY: the walks cover the checked tensors, the tables are the launch's own, and no kernel
    // writes the target before all indices are known to be in range.
    unsafe {
        if positions == 1 || params.source_bytes == 0 || lookup.limit == 0 {
            lanes
                .legs
                .insert(place, (positions, [0, params.source_bytes, params.position_bytes, 0]));
            params.writes = lanes.walk();
            check(&mut sequence, &params)?;
            let shape = grid(params.writes.count, INDEX_ITEMS);
            return sequence.follow(Kernel::ScatterUnordered, shape, &params);
        }
        let mut contests = Vec::new();
        for (first, positions) in batches(0, positions, MOST_POSITIONS) {
            let mut lanes = lanes.clone();
            lanes.advance([0, params.source_bytes, params.position_bytes, 0], first);
            Contest::new(lanes, place, positions, lookup.limit).plan(limits, &mut contests);
        }
        // A lone contest in global memory checks the indices as it claims.
        if !matches!(contests[..], [(_, None)]) {
            check(&mut sequence, &params)?;
        }
        for (contest, on_chip) in contests {
            contest.run(&mut sequence, &mut params, on_chip)?;
        }
    }
    Ok(())
}

/// Queues the check of all indices, unless each block makes its own.
///
/// # Safety
///
/// The guard describes tensors of the sequence.
unsafe fn check(sequence: &mut Sequence, params: &ScatterParams) -> Result<()> {
    if params.guard.is_few == 1 {
        return Ok(());
    }
    let shape = grid(params.guard.indices.count, INDEX_ITEMS);
    // SAFETY: passed on to the caller.
    unsafe { sequence.follow(Kernel::ScatterCheck, shape, &params.guard) }
}

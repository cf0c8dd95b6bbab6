//! Scatter: the tables in which the last of equal indices wins, and where they are kept.

use std::cmp::Reverse;

use ordinate_storage::{Context, DeviceLimits, LaunchShape};
use ordinate_tensor::{Dims, MergedDims, RawView, ScatterParts, ScatterRequest};

use super::{guard, zeroed_status};
use crate::{
    Result,
    code::Kernel,
    copy::route::{Leg, Origin, Route, blocks, grid, repeated},
    params::{
        copy::COPY_THREADS,
        index::{INDEX_ITEMS, ScatterParams},
    },
    sequence::{Sequence, batches},
};

const SLOT_BYTES: u64 = 4;
/// Longer lanes go in stretches, one after another, so that a slot can hold any position.
const MOST_POSITIONS: u64 = 1 << 31;
/// Each block checks a few indices for itself while all of them together read no more than this.
const MOST_REPEATED_CHECKS: u64 = 1 << 21;
/// The steps that a block takes in one round.
const ROUND: u64 = (COPY_THREADS * INDEX_ITEMS) as u64;
/// A block may take this many steps even if others then have nothing to do.
const SHORT_STRETCH: u64 = 16 << 10;

// The layouts of a route through the lanes.
const TARGET: usize = 0;
const SOURCE: usize = 1;
const INDEX: usize = 2;
const TABLE: usize = 3;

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
        source_bytes: layouts[SOURCE].map_or(0, |source| from.bytes(source.lane(dim).1)),
        filler: repeated(filler, target.dtype().size()),
        guard,
        ..ScatterParams::default()
    };
    let positions = index.shape()[dim] as u64;
    let mut lanes =
        Route::new(&MergedDims::new(index.shape(), layouts, Some(dim)), [to, from, indices]);
    lanes.legs.sort_by_key(|leg| Reverse(leg.1[TARGET].unsigned_abs()));
    let inner = |leg: &Leg| leg.1[TARGET].unsigned_abs() < params.index_bytes.unsigned_abs();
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
        if positions > MOST_POSITIONS {
            check(&mut sequence, &params)?;
        }
        for (first, positions) in batches(0, positions, MOST_POSITIONS) {
            let mut lanes = lanes.clone();
            for (layout, bytes) in [(SOURCE, params.source_bytes), (INDEX, params.position_bytes)] {
                lanes.origins[layout] =
                    lanes.origins[layout].wrapping_add_signed(first as i64 * bytes);
            }
            Contest::new(lanes, place, positions, lookup.limit).run(
                &mut sequence,
                &mut params,
                limits,
            )?;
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

/// Lanes whose positions compete for slots.
///
/// The tables follow the target's order of dims, with slots in place of the indexed dim. Lanes
/// that share their indices share a table.
struct Contest {
    lanes: Route,
    /// How many of the lanes' dims lie outside the indexed one.
    place: usize,
    positions: u64,
    slots: u64,
    is_hashed: bool,
}

/// A block's share of the outer dims.
struct OnChip {
    steps: u64,
    threads: u32,
}

impl Contest {
    fn new(lanes: Route, place: usize, positions: u64, limit: u64) -> Self {
        let hashed = (2 * positions).next_power_of_two();
        Self { lanes, place, positions, slots: hashed.min(limit), is_hashed: hashed < limit }
    }

    /// For one step of the outer dims: the claims, the slots and the writes.
    fn step_sizes(&self) -> [u64; 3] {
        let inner = &self.lanes.legs[self.place..];
        let tables: u64 = inner.iter().filter(|leg| leg.1[INDEX] != 0).map(|leg| leg.0).product();
        let lanes: u64 = inner.iter().map(|leg| leg.0).product();
        [self.positions * tables, self.slots * tables, self.slots * lanes]
    }

    fn outer_steps(&self) -> u64 {
        self.lanes.legs[..self.place].iter().map(|leg| leg.0).product()
    }

    fn on_chip(&self, limits: &DeviceLimits) -> Option<OnChip> {
        let ([claims, slots, writes], outer) = (self.step_sizes(), self.outer_steps());
        let work = claims.max(writes);
        let fits = slots * SLOT_BYTES <= limits.shared_bytes_per_block.into();
        let is_spread = work <= SHORT_STRETCH || outer >= u64::from(limits.multiprocessors) / 2;
        let threads = work.div_ceil(4 * u64::from(INDEX_ITEMS)).next_power_of_two();
        let threads = if outer < limits.multiprocessors.into() { 4 * threads } else { threads };
        (fits && is_spread).then(|| OnChip {
            steps: (2 * ROUND / work).clamp(1, outer.div_ceil(limits.multiprocessors.into())),
            threads: threads.clamp(COPY_THREADS.into(), 1024) as u32,
        })
    }

    /// Fills in both walks, and gives the bytes of all tables. On chip, no outer dim shares one.
    fn describe(&self, params: &mut ScatterParams, is_on_chip: bool) -> u64 {
        let (mut writes, mut claims, mut bytes) = (self.lanes.clone(), Dims::new(), SLOT_BYTES);
        writes.legs.insert(self.place, (self.slots, [0; 4]));
        for (dim, (size, strides)) in writes.legs.iter_mut().enumerate().rev() {
            if dim == self.place {
                strides[TARGET] = if self.is_hashed { 0 } else { params.index_bytes };
                claims.insert(0, (self.positions, [params.position_bytes, 0, 1, 0]));
                params.slot_bytes = bytes;
            } else if strides[INDEX] != 0 || (is_on_chip && dim < self.place) {
                claims.insert(0, (*size, [strides[INDEX], bytes as i64, 0, 0]));
            } else {
                continue;
            }
            strides[TABLE] = bytes as i64;
            bytes = bytes.saturating_mul(*size);
        }
        params.claims = Route { origins: [writes.origins[INDEX], 0, 0, 0], legs: claims }.walk();
        params.writes = writes.walk();
        params.hash_shift = if self.is_hashed { 64 - self.slots.ilog2() } else { 0 };
        params.is_crowded = (self.positions > 4 * self.slots).into();
        bytes
    }

    /// # Safety
    ///
    /// The lanes and the parameters describe tensors of the sequence.
    unsafe fn run(
        &self,
        sequence: &mut Sequence,
        params: &mut ScatterParams,
        limits: &DeviceLimits,
    ) -> Result<()> {
        let on_chip = self.on_chip(limits);
        let bytes = self.describe(params, on_chip.is_some());
        // SAFETY: passed on to the caller. The tables have room for every slot of the walks.
        unsafe {
            let Some(OnChip { steps, threads }) = on_chip else {
                [params.table] = sequence.scratch([bytes])?;
                sequence.launch.zero(params.table, bytes as usize)?;
                sequence.run(
                    Kernel::ScatterClaim,
                    grid(params.claims.count, INDEX_ITEMS),
                    params,
                )?;
                let shape = grid(params.writes.count, INDEX_ITEMS);
                return sequence.follow(Kernel::ScatterDeliver, shape, params);
            };
            let [claims, slots, writes] = self.step_sizes().map(|size| size * steps);
            (params.block_claims, params.block_slots, params.block_writes) =
                (claims, slots as u32, writes);
            let blocks = blocks(self.outer_steps(), steps);
            let shared_bytes = (slots * SLOT_BYTES) as u32;
            check(sequence, params)?;
            let shape = LaunchShape { shared_bytes, ..LaunchShape::new(blocks, threads) };
            sequence.follow(Kernel::ScatterOnChip, shape, params)
        }
    }
}

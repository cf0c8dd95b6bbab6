//! The tables in which the last of a scatter's equal indices wins, and where they are kept.

use ordinate_storage::{DeviceLimits, LaunchShape};
use ordinate_tensor::Dims;

use super::scatter::ROUND;
use crate::{
    Result,
    code::Kernel,
    copy::route::{Route, blocks, grid},
    params::{
        copy::COPY_THREADS,
        index::{INDEX_ITEMS, ScatterParams},
    },
    sequence::Sequence,
};

const SLOT_BYTES: u64 = 4;
/// A block may take this many steps even if others then have nothing to do.
const SHORT_STRETCH: u64 = 16 << 10;
/// A strip is as wide as fits, and uses at least half of each sector of 4-byte elements.
const STRIP_WIDTHS: [u64; 4] = [32, 16, 8, 4];

// The layouts of a route through the lanes, of which the source is the second.
const TARGET: usize = 0;
const INDEX: usize = 2;
const TABLE: usize = 3;

/// Lanes whose positions compete for slots.
///
/// The tables follow the target's order of dims, with slots in place of the indexed dim. Lanes
/// that share their indices share a table.
pub struct Contest {
    lanes: Route,
    /// How many of the lanes' dims lie outside the indexed one.
    place: usize,
    positions: u64,
    slots: u64,
    is_hashed: bool,
}

/// How a contest is kept in shared memory.
#[derive(Clone, Copy)]
pub struct OnChip {
    /// The steps of the outer dims that a block takes.
    steps: u64,
    threads: u32,
}

impl Contest {
    pub fn new(lanes: Route, place: usize, positions: u64, limit: u64) -> Self {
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
        let (work, multiprocessors) = (claims.max(writes), u64::from(limits.multiprocessors));
        let fits = slots <= u64::from(limits.shared_bytes_per_block) / SLOT_BYTES;
        let is_spread = work <= SHORT_STRETCH || outer >= multiprocessors / 2;
        let threads = work.div_ceil(4 * u64::from(INDEX_ITEMS)).next_power_of_two();
        let threads = if outer < multiprocessors { 4 * threads } else { threads };
        (fits && is_spread).then(|| OnChip {
            steps: (2 * ROUND / work).clamp(1, outer.div_ceil(multiprocessors)),
            threads: threads.clamp(COPY_THREADS.into(), 1024) as u32,
        })
    }

    /// Adds this contest to a list, or two that cover it, each with where it is kept.
    pub fn plan(self, limits: &DeviceLimits, list: &mut Vec<(Self, Option<OnChip>)>) {
        let on_chip = self.on_chip(limits);
        match on_chip.is_none().then(|| self.in_strips(limits)).flatten() {
            Some((strips, rest)) => {
                for contest in [Some(strips), rest].into_iter().flatten() {
                    let on_chip = contest.on_chip(limits);
                    list.push((contest, on_chip));
                }
            }
            None => list.push((self, on_chip)),
        }
    }

    /// Lanes that lie side by side in strips that fit on chip, and any lanes that are left over.
    fn in_strips(&self, limits: &DeviceLimits) -> Option<(Self, Option<Self>)> {
        self.lanes.legs[self.place..].last().filter(|leg| leg.1[INDEX] != 0)?;
        let place = self.lanes.legs.len() - 1;
        STRIP_WIDTHS.into_iter().find_map(|width| {
            let (lanes, rest) = self.lanes.in_strips(width, place)?;
            let strips = Self { lanes, place: place + 1, ..*self };
            strips.on_chip(limits)?;
            Some((strips, rest.map(|lanes| Self { lanes, place, ..*self })))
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
    /// The lanes and the parameters describe tensors of the sequence. On chip, the check of the
    /// indices has been queued.
    pub unsafe fn run(
        &self,
        sequence: &mut Sequence,
        params: &mut ScatterParams,
        on_chip: Option<OnChip>,
    ) -> Result<()> {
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
            (params.block_claims, params.block_writes) = (claims, writes);
            params.block_slots = slots as u32;
            let blocks = blocks(self.outer_steps(), steps);
            let shared_bytes = params.block_slots * SLOT_BYTES as u32;
            let shape = LaunchShape { shared_bytes, ..LaunchShape::new(blocks, threads) };
            sequence.follow(Kernel::ScatterOnChip, shape, params)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const H100: DeviceLimits = DeviceLimits {
        compute_capability: (9, 0),
        multiprocessors: 132,
        threads_per_multiprocessor: 2048,
        shared_bytes_per_block: 227 << 10,
        shared_bytes_per_multiprocessor: 228 << 10,
        l2_bytes: 50 << 20,
    };

    /// The lanes of each contest and whether it is on chip, for `lanes` outside the indexed dim or inside.
    fn planned(lanes: u64, place: usize, positions: u64, len: u64) -> Vec<(u64, bool)> {
        let lanes = Route { origins: [0; 4], legs: Dims::from_slice(&[(lanes, [4, 4, 8, 0])]) };
        let mut list = Vec::new();
        Contest::new(lanes, place, positions, len).plan(&H100, &mut list);
        list.iter().map(|(contest, plan)| (contest.lanes.count(), plan.is_some())).collect()
    }

    #[test]
    fn tables_go_on_chip_where_they_can() {
        assert_eq!(planned(64, 1, 50, 150_000), [(64, true)]);
        assert_eq!(planned(64, 1, 150_000, 150_000), [(64, false)]);
        assert_eq!(planned(4099, 0, 4096, 4096), [(4096, true), (3, true)]);
        assert_eq!(planned(1, 1, 1 << 20, 1 << 20), [(1, false)]);
    }
}

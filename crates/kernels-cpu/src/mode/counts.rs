//! A small hash table that counts keys, and gives up when they are many.

use bytemuck::Zeroable;
use fearless_simd::prelude::*;

use crate::{
    buffer::{Buffer, Fallible},
    rank::engine::Engine,
    simd::{Vector, Word, dispatch, load, load_padded, low_flags},
};

/// Up to one slot in this many is filled, so that nearly every key is found at once.
const SPARSENESS: usize = 4;
/// The slots that a key may try. This keeps the worst case linear.
const MAX_PROBES: usize = 32;
/// The most keys that are counted by comparisons.
const MAX_COMPARED: usize = 48;
/// The most keys that are counted at a time. A lane of bytes cannot overflow with these.
pub const MAX_COUNTED: usize = 2048;

#[derive(Clone, Copy, bytemuck::Pod, Zeroable)]
#[repr(C)]
struct Slot {
    key: u64,
    /// 0 if the slot is free.
    count: u64,
}

#[derive(Default)]
pub struct Counts {
    slots: Buffer<Slot>,
    /// Which slots are not free. The others are zeroed.
    used: Buffer<u32>,
    len: usize,
    size: usize,
    limit: usize,
    multiplier: u64,
}

impl Counts {
    /// Empties the table, and gives it room for `limit` keys.
    pub fn reset<B: Word>(&mut self, limit: usize) -> Fallible {
        let size = (SPARSENESS * limit).next_power_of_two().min(1 << (8 * size_of::<B>()).min(30));
        if size == self.size {
            self.used[..self.len].iter().for_each(|&at| self.slots[at as usize] = Slot::zeroed());
        } else {
            self.slots.take(size)?.fill(Slot::zeroed());
        }
        // If every key can have a slot, it is its own hash.
        self.multiplier = match B::MAX.into() < size as u64 {
            true => 1 << (u64::BITS - size.ilog2()),
            false => 0x9e37_79b9_7f4a_7c15,
        };
        (self.size, self.limit, self.len) = (size, limit, 0);
        self.used.reserve(self.limit, 0)
    }

    /// Counts up to [`MAX_COUNTED`] `keys`. Returns whether there was room for all.
    pub fn count<B: Word>(&mut self, engine: &Engine<B>, keys: &[B]) -> bool {
        // While the known keys are few, vectors count each faster than the table can.
        if self.len <= MAX_COMPARED.min(engine.tuning.compared_per_lane * engine.lanes) {
            let (slots, used, mut counts) =
                (&mut *self.slots, &self.used[..self.len], [0; MAX_COMPARED]);
            dispatch!(engine.level, simd => for (count, &at) in counts.iter_mut().zip(used) {
                *count = count_equal(simd, keys, B::truncate(slots[at as usize].key));
            });
            if counts[..used.len()].iter().sum::<u64>() == keys.len() as u64 {
                used.iter().zip(counts).for_each(|(&at, count)| slots[at as usize].count += count);
                return true;
            }
        }
        self.add(keys.iter().map(|&key| (key.into(), 1)))
    }

    /// Adds to the count of each key. Returns whether there was room for all.
    #[inline]
    pub fn add(&mut self, keys: impl Iterator<Item = (u64, u64)>) -> bool {
        let (slots, multiplier) = (&mut self.slots[..self.size], self.multiplier);
        let shift = u64::BITS - self.size.ilog2();
        for (key, count) in keys {
            let home = (key.wrapping_mul(multiplier) >> shift) as usize;
            if slots[home].key == key && slots[home].count > 0 {
                slots[home].count += count;
                continue;
            }
            let mut probes = (home..home + MAX_PROBES).map(|at| at & (slots.len() - 1));
            let Some(at) = probes.find(|&at| slots[at].key == key || slots[at].count == 0) else {
                return false;
            };
            if slots[at].count == 0 {
                if self.len == self.limit {
                    return false;
                }
                self.used[self.len] = at as u32;
                self.len += 1;
            }
            slots[at] = Slot { key, count: slots[at].count + count };
        }
        true
    }

    /// Each key with its count.
    pub fn iter(&self) -> impl Iterator<Item = (u64, u64)> {
        let slots = self.used[..self.len].iter().map(|&at| self.slots[at as usize]);
        slots.map(|slot| (slot.key, slot.count))
    }
}

#[inline(always)]
fn count_equal<B: Word, S: Simd>(simd: S, keys: &[B], key: B) -> u64 {
    let (lanes, mut count) = (Vector::<B, S>::LEN, 0);
    let mut totals = [Vector::<B, S>::splat(simd, B::ZERO); 4];
    let mut blocks = keys.chunks_exact(totals.len() * lanes);
    for block in &mut blocks {
        for (index, total) in totals.iter_mut().enumerate() {
            *total = load(simd, block, index * lanes).simd_eq(key).select(*total + B::ONE, *total);
        }
    }
    for rest in blocks.remainder().chunks(lanes) {
        let flags = load_padded(simd, rest).simd_eq(key).to_bitmask();
        count += (flags & low_flags(rest.len())).count_ones();
    }
    let total = (totals[0] + totals[1]) + (totals[2] + totals[3]);
    total.as_slice().iter().fold(count, |count, &lane| count + lane.into() as u32).into()
}

//! A small hash table that counts keys, and gives up when they are many.

use bytemuck::Zeroable;

use crate::{
    buffer::{Buffer, Fallible},
    simd::Word,
};

/// Up to one slot in this many is filled, so that nearly every key is found at once.
const SPARSENESS: usize = 4;
/// The slots that a key may try. This keeps the worst case linear.
const MAX_PROBES: usize = 32;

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
    /// Empties the table, and gives it a `size` that is a power of two above 1.
    pub fn reset<B: Word>(&mut self, size: usize) -> Fallible {
        if size == self.size {
            self.used[..self.len].iter().for_each(|&at| self.slots[at as usize] = Slot::zeroed());
        } else {
            self.slots.take(size)?.fill(Slot::zeroed());
        }
        // If every key can have a slot, it is its own hash.
        (self.limit, self.multiplier) = match B::MAX.into() < size as u64 {
            true => (size, 1 << (u64::BITS - size.ilog2())),
            false => (size / SPARSENESS, 0x9e37_79b9_7f4a_7c15),
        };
        (self.size, self.len) = (size, 0);
        self.used.reserve(self.limit, 0)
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

//! Free blocks by size class, with constant-time insertion, removal and search.

use super::{ALIGNMENT, heap::BlockId};

/// Each doubling of size is cut into 2^5 classes, so the sizes in a class differ by under 3.2%.
const CLASS_BITS: u32 = 5;
const WORDS: usize = 32;
/// How many blocks of a class are compared, the newest first.
const COMPARED: usize = 8;

#[derive(Clone, Copy)]
struct Entry {
    size: u64,
    block: BlockId,
}

#[derive(Default)]
pub struct FreeList {
    classes: Vec<Vec<Entry>>,
    /// A bit for each class that has a block.
    occupied: [u64; WORDS],
    bytes: u64,
}

#[inline]
fn class_of(size: u64) -> usize {
    let units = size / ALIGNMENT;
    let shift = (units | 1).ilog2().saturating_sub(CLASS_BITS);
    ((u64::from(shift) << CLASS_BITS) + (units >> shift)) as usize
}

impl FreeList {
    /// Adds a block, and returns the slot that `remove` needs.
    #[inline]
    pub fn insert(&mut self, block: BlockId, size: u64) -> u32 {
        let class = class_of(size);
        if class >= self.classes.len() {
            self.classes.resize_with(class + 1, Vec::new);
        }
        self.occupied[class / 64] |= 1 << (class % 64);
        self.bytes += size;
        let entries = &mut self.classes[class];
        entries.push(Entry { size, block });
        entries.len() as u32 - 1
    }

    /// Removes a block, and returns the one that moves into its slot.
    #[inline]
    pub fn remove(&mut self, size: u64, slot: u32) -> Option<BlockId> {
        let class = class_of(size);
        let entries = &mut self.classes[class];
        entries.swap_remove(slot as usize);
        if entries.is_empty() {
            self.occupied[class / 64] &= !(1 << (class % 64));
        }
        self.bytes -= size;
        entries.get(slot as usize).map(|entry| entry.block)
    }

    /// The smallest block that holds `size`, to within a class. It finds one if there is any.
    #[inline]
    pub fn best_fit(&self, size: u64) -> Option<BlockId> {
        let search = |class: usize, limit| {
            let newest = self.classes.get(class)?.iter().rev().take(limit);
            newest.filter(|entry| entry.size >= size).min_by_key(|entry| entry.size).copied()
        };
        let class = class_of(size);
        search(class, COMPARED)
            .or_else(|| search(self.occupied_from(class + 1)?, COMPARED))
            .or_else(|| search(class, usize::MAX))
            .map(|entry| entry.block)
    }

    #[inline]
    fn occupied_from(&self, class: usize) -> Option<usize> {
        let mut mask = u64::MAX << (class % 64);
        (class / 64..WORDS).find_map(|word| {
            let bits = self.occupied[word] & std::mem::replace(&mut mask, u64::MAX);
            (bits != 0).then(|| word * 64 + bits.trailing_zeros() as usize)
        })
    }

    /// The blocks from the class of `size` upwards.
    pub fn blocks_from(&self, size: u64) -> impl Iterator<Item = BlockId> {
        self.classes.iter().skip(class_of(size)).flatten().map(|entry| entry.block)
    }

    pub fn bytes(&self) -> u64 {
        self.bytes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_a_fit_within_a_class_of_the_best_whenever_there_is_one() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut size = || {
            let bits = random.u32(1..16);
            random.u64(1..1 << bits) * ALIGNMENT
        };
        for count in [0, 1, 10, 3000] {
            let sizes: Vec<u64> = (0..count).map(|_| size()).collect();
            let mut list = FreeList::default();
            for (block, &size) in sizes.iter().enumerate() {
                list.insert(block as BlockId, size);
            }
            for wanted in (0..300).map(|_| size()) {
                let best = sizes.iter().copied().filter(|&size| size >= wanted).min();
                let found = list.best_fit(wanted).map(|block| sizes[block as usize]);
                assert_eq!(found.is_some(), best.is_some());
                if let Some((found, best)) = found.zip(best) {
                    assert!((wanted..=best + best / 10).contains(&found), "{found} for {best}");
                }
            }
        }
    }

    #[test]
    fn the_largest_size_has_a_class() {
        assert!(class_of(u64::MAX) + 1 < WORDS * 64);
    }
}

//! Putting selected elements in order, by sorting words that pack a key above a position.

use fearless_simd::Level;
use ordinate_tensor::Lane;

use crate::{
    key::KeyMap,
    network, quicksort,
    simd::{Word, dispatch},
};

/// How the positions of one row share a word with keys.
///
/// A key too wide to fit loses its low bits, and a second sort settles the ties that this leaves.
#[derive(Clone, Copy)]
pub struct Packing<'a, B> {
    level: Level,
    map: KeyMap<B>,
    row: Lane<'a, B>,
    position_bits: u32,
}

impl<'a, B: Word> Packing<'a, B> {
    #[inline]
    pub fn new(level: Level, map: KeyMap<B>, row: Lane<'a, B>) -> Self {
        Self { level, map, row, position_bits: row.len().ilog2() + 1 }
    }

    #[inline(always)]
    pub fn position(&self, word: u64) -> usize {
        (word & ((1 << self.position_bits) - 1)) as usize
    }

    /// Packs the elements with these bits, whose positions count from `start`.
    pub fn pack(&self, bits: &[B], start: usize, positions: &[u32], words: &mut [u64]) {
        let (map, lost, position_bits) =
            (self.map, self.lost_bits(B::BITS as u32), self.position_bits);
        dispatch!(self.level, _simd => {
            for ((word, &bits), &position) in words.iter_mut().zip(bits).zip(positions) {
                let key: u64 = map.key(bits).into();
                *word = (key >> lost << position_bits) | (start as u64 + u64::from(position));
            }
        });
    }

    /// Sorts the first `len` packed words. `room` holds twice that many, and at least one network's.
    #[inline]
    pub fn sort(&self, threads: usize, room: &mut [u64], len: usize) {
        if len <= 4 * network::MAX_VECTORS {
            network::sort_padded(self.level, room, len);
        } else {
            let (words, spare) = room.split_at_mut(len);
            quicksort::sort(self.level, threads, words, spare);
        }
        if self.lost_bits(B::BITS as u32) > 0 {
            let (words, spare) = room.split_at_mut(len);
            self.settle_ties(threads, words, spare);
        }
    }

    #[inline]
    fn lost_bits(&self, key_bits: u32) -> u32 {
        (key_bits + self.position_bits).saturating_sub(u64::BITS)
    }

    /// Sorts each run of words that hold the same part of a key again, by the bits that differ.
    fn settle_ties(&self, threads: usize, words: &mut [u64], spare: &mut [u64]) {
        let runs = words.chunk_by_mut(|a, b| (a ^ b) >> self.position_bits == 0);
        for run in runs.filter(|run| run.len() > 1) {
            let keys = &mut spare[..run.len()];
            let (mut least, mut most) = (u64::MAX, 0);
            for (key, &word) in keys.iter_mut().zip(&*run) {
                *key = self.map.key(self.row[self.position(word)]).into();
                (least, most) = (least.min(*key), most.max(*key));
            }
            let Some(highest_bit) = (most - least).checked_ilog2() else { continue };
            let lost = self.lost_bits(highest_bit + 1);
            for (word, key) in run.iter_mut().zip(&*keys) {
                *word = ((key - least) >> lost << self.position_bits) | self.position(*word) as u64;
            }
            quicksort::sort(self.level, threads, run, spare);
            if lost > 0 {
                self.settle_ties(threads, run, spare);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use ordinate_tensor::{Encoding, Order};

    use super::*;
    use crate::testing::levels;

    #[test]
    fn keys_that_lose_bits_several_times_are_still_sorted() {
        let random = &mut fastrand::Rng::with_seed(0);
        let row: Vec<u64> = (0..3000).map(|_| random.u64(..) >> random.u32(..64)).collect();
        let positions: Vec<u32> = (0..3000).collect();
        let mut expected: Vec<usize> = (0..row.len()).collect();
        expected.sort_by_key(|&position| row[position]);
        let map = KeyMap::new(Encoding::Unsigned, Order::default());
        for level in levels() {
            // As in a row far too long to test with.
            let packing = Packing { position_bits: 50, ..Packing::new(level, map, row[..].into()) };
            let mut room = vec![0; 2 * row.len()];
            packing.pack(&row, 0, &positions, &mut room);
            packing.sort(1, &mut room, row.len());
            let sorted = room[..row.len()].iter().map(|&word| packing.position(word));
            assert!(sorted.eq(expected.iter().copied()));
        }
    }
}

//! The word of a given rank, in linear time.

use fearless_simd::Level;

use crate::{
    buffer::{Buffer, Fallible},
    network, partition,
    simd::{MAX_LANES, Word, dispatch},
};

/// Up to this many words are sorted and not split.
const FEW: usize = 64;
/// The splits may read the words this many times before bad pivots are blamed.
const PATIENCE: usize = 6;

/// Room for words to select from.
#[derive(Default)]
pub struct Quickselect<B> {
    buffer: Buffer<B>,
    len: usize,
}

impl<B: Word> Quickselect<B> {
    /// The place to write `len` words to.
    #[inline]
    pub fn words(&mut self, len: usize) -> Fallible<&mut [B]> {
        self.len = len;
        Ok(&mut self.buffer.take(2 * padded(len))?[..len])
    }

    /// The word that has `rank` others before it in rising order. This uses up the words.
    #[inline]
    pub fn select(&mut self, level: Level, rank: usize) -> B {
        self.select_within(level, rank, PATIENCE * self.len)
    }

    #[cfg(test)]
    pub fn bytes(&self) -> usize {
        size_of_val(&*self.buffer)
    }

    fn select_within(&mut self, level: Level, mut rank: usize, mut budget: usize) -> B {
        let mut len = self.len;
        let (mut words, mut spare) = self.buffer.split_at_mut(padded(len));
        if rank == 0 {
            return dispatch!(level, _simd => words[..len].iter().fold(B::MAX, |least, &word| least.min(word)));
        }
        while len > FEW {
            if budget < len {
                // The standard library ends in the median of medians.
                return *words[..len].select_nth_unstable(rank).1;
            }
            budget -= len;
            let pivot = partition::pivot(level, &words[..len], rank);
            let (below, above) = partition::split(level, &mut words[..len], spare, pivot);
            if rank < below {
                len = below;
            } else if rank < len - above {
                return pivot;
            } else {
                (words, spare, rank, len) = (spare, words, rank - (len - above), above);
            }
        }
        network::sort_padded(level, words, len);
        words[rank]
    }
}

fn padded(len: usize) -> usize {
    len.next_multiple_of(MAX_LANES)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{SIZES, for_each_width, levels, patterns};

    fn finds_ranks<B: Word>() {
        let mut quickselect = Quickselect::default();
        for words in SIZES.iter().flat_map(|&len| patterns::<B>(len)) {
            let len = words.len();
            let mut sorted = words.clone();
            sorted.sort_unstable();
            for level in levels() {
                for rank in [0, len / 7, len / 2, len - 1] {
                    for budget in [0, len, PATIENCE * len] {
                        quickselect.words(len).unwrap().copy_from_slice(&words);
                        assert_eq!(quickselect.select_within(level, rank, budget), sorted[rank]);
                    }
                }
            }
        }
    }

    #[test]
    fn finds_the_word_of_a_rank_on_any_budget() {
        for_each_width!(finds_ranks);
    }
}

//! The words of given ranks, in linear time.

use fearless_simd::Level;

use crate::{
    buffer::{Buffer, Fallible},
    network, partition,
    simd::{CACHE_LINE, Word, dispatch},
    sort::sort_keys,
};

/// The splits may read the words this many times before bad pivots are blamed.
const PATIENCE: usize = 6;

/// Targets that lie closer together than this on average are found by a sort.
const SORTED_SPACING: usize = 128;

/// A rank from 0, and what lies there once that is found.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Target<B> {
    pub rank: usize,
    pub key: B,
    /// How many equal keys come before it.
    pub tie: usize,
}

impl<B: Word> Target<B> {
    #[inline]
    pub fn at(rank: usize) -> Self {
        Self { rank, key: B::ZERO, tie: 0 }
    }

    /// Records its key, and how many keys are below that.
    #[inline]
    pub fn settle(&mut self, key: B, below: usize) {
        (self.key, self.tie) = (key, self.rank - below);
    }
}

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
        Ok(&mut self.buffer.take(padded(len).saturating_mul(2))?[..len])
    }

    /// The word that has `rank` others before it in rising order. This uses up the words.
    #[inline]
    pub fn select(&mut self, level: Level, rank: usize) -> B {
        if rank == 0 {
            let words = &self.buffer[..self.len];
            return dispatch!(level, _simd => words.iter().fold(B::MAX, |least, &word| least.min(word)));
        }
        let mut target = [Target::at(rank)];
        let budget = PATIENCE * self.len;
        self.whole().select(level, &mut target, budget);
        target[0].key
    }

    /// Finds targets whose ranks rise. This uses up the words.
    #[inline]
    pub fn select_all(
        &mut self,
        level: Level,
        threads: usize,
        targets: &mut [Target<B>],
    ) -> Fallible {
        let (len, part) = (self.len, self.whole());
        let depth = targets.len().max(1).ilog2() as usize;
        // Selecting splits each word this often, on one thread. A sort splits it down to a network.
        let is_shared = threads > 1 && threads * (depth + 2) > (len / 32).max(1).ilog2() as usize;
        if is_shared || targets.len() > 2 + len / SORTED_SPACING {
            sort_keys(level, threads, &mut part.words[..len], &mut part.spare[..len])?;
            part.read_sorted(targets);
        } else {
            part.select(level, targets, (PATIENCE + 2 * depth) * len);
        }
        Ok(())
    }

    #[inline]
    fn whole(&mut self) -> Part<'_, B> {
        let (words, spare) = self.buffer.split_at_mut(padded(self.len));
        Part { words, spare, len: self.len, before: 0 }
    }

    #[cfg(test)]
    pub fn bytes(&self) -> usize {
        size_of_val(&*self.buffer)
    }
}

/// Whole cache lines, so that the spare words are aligned too.
fn padded(len: usize) -> usize {
    len.next_multiple_of(CACHE_LINE)
}

/// The `len` words that follow `before` smaller ones.
///
/// Both slices are at least that long, and nothing that is still needed lies past that length.
struct Part<'a, B> {
    words: &'a mut [B],
    spare: &'a mut [B],
    len: usize,
    before: usize,
}

impl<B: Word> Part<'_, B> {
    fn select(mut self, level: Level, mut targets: &mut [Target<B>], mut budget: usize) {
        let few = network::capacity::<B>(level);
        while let [first, ..] = targets {
            let (first, len, before) = (first.rank, self.len, self.before);
            if len <= few {
                network::sort_few(level, &mut self.words[..len], None);
                return self.read_sorted(targets);
            }
            // Several targets are parted in the middle. A close pair counts as one.
            let is_single = targets[targets.len() - 1].rank - first <= len / 16;
            let aim = if is_single { first } else { targets[targets.len() / 2].rank } - before;
            let words = &mut self.words[..len];
            let pivot = match budget.checked_sub(len) {
                Some(rest) => {
                    budget = rest;
                    partition::pivot(level, words, aim)
                }
                // The standard library ends in the median of medians.
                None => *words.select_nth_unstable(len / 2).1,
            };
            let (below, above) = partition::split(level, words, self.spare, pivot);
            let count = |targets: &[Target<B>], end: usize| {
                targets.iter().take_while(|target| target.rank < before + end).count()
            };
            let (low, rest) = targets.split_at_mut(count(targets, below));
            let (equal, high) = rest.split_at_mut(count(rest, len - above));
            equal.iter_mut().for_each(|target| target.settle(pivot, before + below));
            if high.is_empty() {
                (self.len, targets) = (below, low);
                continue;
            }
            let Self { words, spare, .. } = self;
            if !low.is_empty() {
                let part = Part { words, spare: &mut spare[above..], len: below, before };
                let share = budget / len * below;
                part.select(level, low, share);
                budget -= share;
            }
            self = Self { words: spare, spare: words, len: above, before: before + len - above };
            targets = high;
        }
    }

    #[inline]
    fn read_sorted(&self, targets: &mut [Target<B>]) {
        for target in targets {
            let earlier = &self.words[..target.rank - self.before];
            let key = self.words[earlier.len()];
            let below = match earlier.last() {
                Some(&last) if last == key => earlier.partition_point(|&word| word < key),
                _ => earlier.len(),
            };
            target.settle(key, self.before + below);
        }
    }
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
            let spread = |step| (0..len).step_by(step).collect();
            let singles = [0, len / 7, len / 2, len - 1].map(|rank| vec![rank]);
            for ranks in singles.into_iter().chain([1, 150, 1000].map(spread)) {
                let blank: Vec<_> = ranks.iter().map(|&rank| Target::at(rank)).collect();
                let mut expected = blank.clone();
                for target in &mut expected {
                    let key = sorted[target.rank];
                    target.settle(key, sorted.partition_point(|&word| word < key));
                }
                for level in levels() {
                    for threads in [1, 5] {
                        let mut targets = blank.clone();
                        quickselect.words(len).unwrap().copy_from_slice(&words);
                        quickselect.select_all(level, threads, &mut targets).unwrap();
                        assert_eq!(targets, expected);
                    }
                    for budget in [0, len] {
                        let mut targets = blank.clone();
                        quickselect.words(len).unwrap().copy_from_slice(&words);
                        quickselect.whole().select(level, &mut targets, budget);
                        assert_eq!(targets, expected);
                    }
                    quickselect.words(len).unwrap().copy_from_slice(&words);
                    assert_eq!(quickselect.select(level, ranks[0]), expected[0].key);
                }
            }
        }
    }

    #[test]
    fn finds_the_words_of_ranks_on_any_budget() {
        for_each_width!(finds_ranks);
    }
}

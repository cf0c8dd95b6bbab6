//! Sorting words on one thread, by stable splits down to a network.

use std::slice;

use fearless_simd::{Level, prelude::*};

use crate::{
    network, partition,
    simd::{
        Vector, Word, compress, dispatch, is_wide, load, load_padded, store, store_clipped,
        vector_bytes,
    },
};

/// From this many words, a pivot is worth a sorted sample.
const SAMPLED_FROM: usize = 4096;

/// What is known of some words: each has a key above some tag bits, such as a position.
///
/// Words with the same key must be in order from the start. Splits keep them so and never part
/// them, so the work grows with the number of distinct keys.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    /// No word is below this, whose tag is 0.
    least: u64,
    /// No word is above this, whose tag is all ones.
    most: u64,
    tag: u64,
}

impl Span {
    /// For keys from 0 to `most_key`.
    #[inline]
    pub fn new(most_key: u64, tag_bits: u32) -> Self {
        let tag = (1 << tag_bits) - 1;
        Self { least: 0, most: most_key << tag_bits | tag, tag }
    }

    #[inline]
    pub fn has_one_key(self) -> bool {
        self.least | self.tag >= self.most
    }

    /// The largest word with the key of this one.
    #[inline]
    pub fn end_of_key(self, word: u64) -> u64 {
        word | self.tag
    }

    /// The largest word with a lower key than this one, if there is any.
    #[inline]
    pub fn before_key(self, word: u64) -> Option<u64> {
        (word & !self.tag).checked_sub(1)
    }

    /// What is left above one [end of a key](Self::end_of_key) and up to another.
    pub fn between(self, after: Option<u64>, last: Option<u64>) -> Self {
        let least = after.map_or(self.least, |after| after.saturating_add(1));
        Self { least, most: last.unwrap_or(self.most), ..self }
    }
}

/// Sorts `words`. `spare` is at least as long, and is overwritten.
pub fn sort<B: Word>(level: Level, words: &mut [B], spare: &mut [B], span: Span) {
    if vector_bytes(level) == 16 {
        return words.sort_unstable();
    }
    let few = network::capacity::<B>(level);
    if words.len() <= few {
        return network::sort_few(level, words, None);
    }
    if span.has_one_key() || order_if_monotonic(level, words, span) {
        return;
    }
    let patience = 2 * words.len().ilog2();
    Part::new(words, spare, span).sort(level, few, patience);
}

/// Groups `words` into buckets, each up to one of the rising `splitters` but for the last, and
/// writes where those end. The splitters are [ends of keys](Span::end_of_key), and may repeat.
pub fn deal<B: Word>(
    level: Level,
    words: &mut [B],
    spare: &mut [B],
    span: Span,
    splitters: &[u64],
    ends: &mut [u32],
) {
    // Tight bounds spare ordered input nearly every split.
    let (least, most) = dispatch!(level, _simd => {
        words.iter().fold((B::MAX, B::ZERO), |(low, high), &word| (low.min(word), high.max(word)))
    });
    let span = span.between(span.before_key(least.into()), Some(span.end_of_key(most.into())));
    Part::new(words, spare, span).deal(level, splitters, 0, ends);
}

/// Finishes words whose keys never fall or never rise. Returns whether they are such.
fn order_if_monotonic<B: Word>(level: Level, words: &mut [B], span: Span) -> bool {
    let tag = B::truncate(span.tag);
    let (mut rises, mut falls) = (B::ZERO, B::ZERO);
    dispatch!(level, _simd => for (these, next) in words.chunks(128).zip(words[1..].chunks(128)) {
        for (&this, &next) in these.iter().zip(next) {
            let (this, next) = (this | tag, next | tag);
            rises |= this.max(next) ^ this;
            falls |= this.max(next) ^ next;
        }
        if rises != B::ZERO && falls != B::ZERO {
            break;
        }
    });
    if rises == B::ZERO && falls != B::ZERO {
        dispatch!(level, _simd => words.reverse());
        if tag != B::ZERO {
            for_each_tie(level, words, tag, <[B]>::reverse);
        }
    }
    rises == B::ZERO || falls == B::ZERO
}

/// Visits each run of two or more words that differ only in the bits of `tag`.
pub fn for_each_tie<B: Word>(
    level: Level,
    mut words: &mut [B],
    tag: B,
    mut visit: impl FnMut(&mut [B]),
) {
    while let Some(start) = dispatch!(level, simd => first_tie(simd, words, tag)) {
        let key = words[start] | tag;
        let len = words[start..].iter().take_while(|&&word| word | tag == key).count();
        let run;
        (run, words) = words[start..].split_at_mut(len);
        visit(run);
    }
}

#[inline(always)]
fn first_tie<B: Word, S: Simd>(simd: S, words: &[B], tag: B) -> Option<usize> {
    let mut at = 0;
    while at + Vector::<B, S>::LEN < words.len() {
        let ties = (load(simd, words, at) | tag).simd_eq(load(simd, words, at + 1) | tag);
        if ties.any_true() {
            return Some(at + ties.to_bitmask().trailing_zeros() as usize);
        }
        at += Vector::<B, S>::LEN;
    }
    (at..words.len().saturating_sub(1)).find(|&at| words[at] | tag == words[at + 1] | tag)
}

/// Words that lie either where they belong or in a spare slice of the same length.
struct Part<'a, B> {
    home: &'a mut [B],
    spare: &'a mut [B],
    is_home: bool,
    span: Span,
}

impl<'a, B: Word> Part<'a, B> {
    fn new(words: &'a mut [B], spare: &'a mut [B], span: Span) -> Self {
        Self { spare: &mut spare[..words.len()], home: words, is_home: true, span }
    }

    /// Once `patience` is used up, each split halves the span, which ends within a word's bits.
    fn sort(mut self, level: Level, few: usize, mut patience: u32) {
        while !self.span.has_one_key() {
            if self.home.len() <= few {
                return network::sort_few(level, self.home, (!self.is_home).then_some(self.spare));
            }
            let Span { least, most, tag } = self.span;
            let guess = if patience == 0 { least.midpoint(most) } else { self.pivot(level).into() };
            patience = patience.saturating_sub(1);
            let low;
            [low, self] = self.split(level, (guess | tag).min(most - tag - 1));
            low.sort(level, few, patience);
        }
        self.go_home();
    }

    fn deal(self, level: Level, splitters: &[u64], start: u32, ends: &mut [u32]) {
        let (middle, end) = (splitters.len() / 2, start + self.home.len() as u32);
        let Some(&pivot) = splitters.get(middle).filter(|_| start < end) else {
            ends.fill(end);
            return self.go_home();
        };
        let (low_splitters, high_splitters) = (&splitters[..middle], &splitters[middle + 1..]);
        let (low_ends, high_ends) = ends.split_at_mut(middle + 1);
        if pivot >= self.span.most {
            high_ends.fill(end);
            self.deal(level, low_splitters, start, low_ends);
        } else if pivot < self.span.least {
            low_ends.fill(start);
            self.deal(level, high_splitters, start, high_ends);
        } else {
            let [low, high] = self.split(level, pivot);
            let between = start + low.home.len() as u32;
            low.deal(level, low_splitters, start, low_ends);
            high.deal(level, high_splitters, between, high_ends);
        }
    }

    fn go_home(self) {
        if !self.is_home {
            self.home.copy_from_slice(self.spare);
        }
    }

    #[inline]
    fn pivot(&self, level: Level) -> B {
        let words = if self.is_home { &*self.home } else { &*self.spare };
        if words.len() >= SAMPLED_FROM {
            return partition::pivot(level, words, words.len() / 2);
        }
        let median = |[a, b, c]: [B; 3]| a.min(b).max(a.max(b).min(c));
        let step = (words.len() / 9 - 1) | 1;
        let third =
            |first: usize| median([0, 3, 6].map(|at| words[(first + at) * step + step / 2]));
        median([third(0), third(1), third(2)])
    }

    /// The words up to `pivot`, which end at home, and the others, which end in the spare slice.
    #[inline]
    fn split(self, level: Level, pivot: u64) -> [Self; 2] {
        let Self { home, spare, is_home, span } = self;
        let low = split(level, home, spare, is_home, B::truncate(pivot));
        let (low_home, high_home) = home.split_at_mut(low);
        let (high_spare, low_spare) = spare.split_at_mut(high_home.len());
        let (below, above) = (Span { most: pivot, ..span }, Span { least: pivot + 1, ..span });
        [
            Self { home: low_home, spare: low_spare, is_home: true, span: below },
            Self { home: high_home, spare: high_spare, is_home: false, span: above },
        ]
    }
}

/// Moves the words of one slice, in order, to the front of `low` if they are at most `pivot` and
/// else to the front of `high`. Returns the number of the former.
#[inline(never)]
fn split<B: Word>(level: Level, low: &mut [B], high: &mut [B], from_low: bool, pivot: B) -> usize {
    dispatch!(level, simd => split_vectors(simd, low, high, from_low, pivot))
}

#[inline(always)]
fn split_vectors<B: Word, S: Simd>(
    simd: S,
    low: &mut [B],
    high: &mut [B],
    from_low: bool,
    pivot: B,
) -> usize {
    let (lanes, len) = (Vector::<B, S>::LEN, low.len());
    let high = &mut high[..len];
    let (mut at, mut lows) = (0, 0);
    if const { !is_wide::<S>() } {
        for at in 0..len {
            let word = if from_low { low[at] } else { high[at] };
            (low[lows], high[at - lows]) = (word, word);
            lows += usize::from(word <= pivot);
        }
        return lows;
    }
    (at, lows) = split_groups::<B, S, 8>(simd, [low, high], from_low, pivot, (at, lows));
    (at, lows) = split_groups::<B, S, 2>(simd, [low, high], from_low, pivot, (at, lows));
    // The padding is above every pivot, and follows the real words.
    let rest = if from_low { &low[at..] } else { &high[at..] };
    for vector in [load_padded(simd, rest), load_padded(simd, &rest[rest.len().min(lanes)..])] {
        let is_low = vector.simd_le(pivot);
        store_clipped(simd, compress::<B, S>(vector, is_low), &mut low[lows..]);
        store_clipped(simd, compress::<B, S>(vector, !is_low), &mut high[at - lows..]);
        lows += is_low.to_bitmask().count_ones() as usize;
        at = len.min(at + lanes);
    }
    lows
}

/// Continues a split for as long as `N` vectors are left. Takes and returns the number of words
/// read, and the number of those that were low.
#[inline(always)]
fn split_groups<B: Word, S: Simd, const N: usize>(
    simd: S,
    [low, high]: [&mut [B]; 2],
    from_low: bool,
    pivot: B,
    (mut at, mut lows): (usize, usize),
) -> (usize, usize) {
    let (lanes, len) = (Vector::<B, S>::LEN, low.len().min(high.len()));
    let (low, high) = (low.as_mut_ptr(), high.as_mut_ptr());
    let source = if from_low { low } else { high };
    assert!(lows <= at && at <= len);
    while at + N * lanes <= len {
        let mut vectors = [Vector::<B, S>::splat(simd, pivot); N];
        // SAFETY: these words are within both slices.
        let group = unsafe { slice::from_raw_parts(source.add(at), N * lanes) };
        for (index, vector) in vectors.iter_mut().enumerate() {
            *vector = load(simd, group, index * lanes);
        }
        for vector in vectors {
            let is_low = vector.simd_le(pivot);
            // SAFETY: a vector fits from `at`, and neither place is past that. So these are within
            // the slices, and only reach words that have been read.
            let [to_low, to_high] = unsafe {
                [low.add(lows), high.add(at - lows)].map(|to| slice::from_raw_parts_mut(to, lanes))
            };
            store::<B, S>(compress::<B, S>(vector, is_low), to_low, 0);
            store::<B, S>(compress::<B, S>(vector, !is_low), to_high, 0);
            lows += is_low.to_bitmask().count_ones() as usize;
            at += lanes;
        }
    }
    (at, lows)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{SIZES, for_each_width, levels, patterns};

    fn sorts<B: Word>() {
        for words in (0..300).chain(SIZES).flat_map(patterns::<B>) {
            let mut expected = words.clone();
            expected.sort_unstable();
            let span = Span::new(B::MAX.into(), 0);
            for level in levels() {
                let (mut sorted, mut spare) = (words.clone(), words.clone());
                sort(level, &mut sorted, &mut spare, span);
                assert_eq!(sorted, expected);

                // As if every pivot had been bad.
                let mut sorted = words.clone();
                Part::new(&mut sorted, &mut spare, span).sort(level, 9, 0);
                assert_eq!(sorted, expected);
            }
        }
    }

    #[test]
    fn sorts_as_the_standard_library_does() {
        for_each_width!(sorts);
    }
}

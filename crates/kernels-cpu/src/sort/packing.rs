//! Words that pack the bits that a row's keys use above a position, so that sorting them is stable.

use std::mem;

use fearless_simd::Level;
use ordinate_tensor::{Lane, LaneMut};

use super::{
    Sorter, buckets,
    keys::{BLOCK, Block, Keys, Survey},
    row,
};
use crate::{
    buffer::Fallible,
    parallel,
    quicksort::{Span, for_each_tie},
    rows::{Either, Output},
    simd::{Word, dispatch, prefetch},
    transpose::copy_lane,
};

/// How many places ahead an element is fetched by its position.
const GATHER_AHEAD: usize = 64;

/// How the keys and positions of one row share a word.
///
/// A key too wide to fit loses its low bits, and further sorts settle the ties that this leaves.
#[derive(Clone, Copy)]
pub struct Packing<'a, B> {
    level: Level,
    keys: Keys<B>,
    row: Lane<'a, B>,
    /// The index of the row's first element.
    start: usize,
    /// What is taken off each key, and the most that is left.
    least: B,
    range: B,
    /// The low bits that are then dropped, and how many of those differ between keys.
    dropped: u32,
    lost: u32,
    position_bits: u32,
}

impl<'a, B: Word> Packing<'a, B> {
    /// For a row whose keys are as surveyed, and not all equal.
    #[inline]
    pub fn new(sorter: &Sorter<B>, row: Lane<'a, B>, start: usize, survey: &Survey<B>) -> Self {
        let Sorter { level, keys, tuning } = *sorter;
        let needed = (row.len() - 1).max(1).ilog2() + 1;
        let position_bits =
            if keys.has_positions() { needed.max(tuning.least_position_bits) } else { 0 };
        let (least, range) = (survey.least, survey.most - survey.least);
        let dropped = survey.varying.into().trailing_zeros();
        let exact = Self { level, keys, row, start, least, range, dropped, lost: 0, position_bits };
        let lost = exact.word_bits().saturating_sub(u64::BITS);
        Self { dropped: dropped + lost, lost, ..exact }
    }

    /// The bits that a word needs.
    #[inline]
    pub fn word_bits(&self) -> u32 {
        self.range.into().ilog2() + 1 - self.dropped + self.position_bits
    }

    pub fn loses_bits(&self) -> bool {
        self.lost > 0
    }

    #[inline]
    pub fn span(&self) -> Span {
        Span::new(
            (self.range.into() >> self.dropped).min(u64::MAX >> self.position_bits),
            self.position_bits,
        )
    }

    #[inline(always)]
    fn position<W: Word>(&self, word: W) -> usize {
        (word.into() & ((1 << self.position_bits) - 1)) as usize
    }

    #[inline(always)]
    fn word<W: Word>(&self, key: B, position: W) -> W {
        let kept = W::truncate(((key - self.least) >> self.dropped as usize).into());
        kept << self.position_bits as usize
            | (position & W::truncate((1 << self.position_bits) - 1))
    }

    /// The word of one element.
    #[inline]
    pub fn word_at<W: Word>(&self, position: usize) -> W {
        self.word(self.keys.key(self.row[position]), W::truncate(position as u64))
    }

    /// Packs the elements from position `first` on.
    pub fn pack<W: Word>(&self, first: usize, words: &mut [W]) {
        let part = self.row.part(first..first + words.len());
        self.keys.for_each_block(self.level, part, |at, keys| {
            self.pack_keys(keys, first + at, &mut words[at..]);
        });
    }

    #[inline(never)]
    fn pack_keys<W: Word>(&self, keys: &[B], first: usize, words: &mut [W]) {
        dispatch!(self.level, _simd => {
            let (this, mut position) = (*self, W::truncate(first as u64));
            for (word, &key) in words.iter_mut().zip(keys) {
                *word = this.word(key, position);
                position = W::truncate(position.into().wrapping_add(1));
            }
        });
    }

    /// Packs the elements with these bits, whose positions count from `first`.
    pub fn pack_chosen(&self, bits: &[B], first: usize, positions: &[u32], words: &mut [u64]) {
        dispatch!(self.level, _simd => {
            let this = *self;
            for ((word, &bits), &position) in words.iter_mut().zip(bits).zip(positions) {
                *word = this.word(this.keys.key(bits), first as u64 + u64::from(position));
            }
        });
    }

    /// Writes the elements of sorted words, until either they or the places run out.
    pub fn write<W: Word>(&self, words: &[W], output: &mut Output<B>) {
        let words = &words[..words.len().min(output.len())];
        if let Some(places) = &mut output.values {
            self.write_values(words, places.reborrow());
        }
        match &mut output.indices {
            Some(Either::Narrow(places)) => self.write_indices(words, places),
            Some(Either::Wide(places)) => self.write_indices(words, places),
            None => {}
        }
    }

    /// [`write`](Self::write) on up to `threads` threads.
    #[inline]
    pub fn write_shared(&self, threads: usize, words: &[u64], output: &mut Output<B>) {
        row::write_shared(threads, words.len(), output, &|places, output| {
            self.write(&words[places], output);
        });
    }

    fn write_values<W: Word>(&self, words: &[W], mut places: LaneMut<B>) {
        if let Some(places) = places.as_mut_slice() {
            let blocks = places[..words.len()].chunks_mut(BLOCK).enumerate();
            return blocks.for_each(|(index, block)| self.unpack(&words[index * BLOCK..], block));
        }
        let mut block = Block::new();
        for range in parallel::ranges(words.len(), BLOCK) {
            let values = &mut block.0[..range.len()];
            self.unpack(&words[range.start..], values);
            let (front, rest) = places.split_at(range.len());
            copy_lane(front, (&*values).into());
            places = rest;
        }
    }

    /// Gets the elements of the first words from their keys, or else from the row.
    #[inline(never)]
    fn unpack<W: Word>(&self, words: &[W], values: &mut [B]) {
        let this = *self;
        if !self.loses_bits() {
            dispatch!(self.level, _simd => for (key, &word) in values.iter_mut().zip(words) {
                let kept = B::truncate((word >> this.position_bits as usize).into());
                *key = (kept << this.dropped as usize) + this.least;
            });
            if self.keys.decode(self.level, values) {
                return;
            }
        }
        for (place, (value, &word)) in values.iter_mut().zip(words).enumerate() {
            this.fetch_ahead(words, place);
            *value = this.row[this.position(word)];
        }
    }

    #[inline(always)]
    fn fetch_ahead<W: Word>(&self, words: &[W], place: usize) {
        if let Some(&word) = words.get(place + GATHER_AHEAD) {
            let offset = (self.position(word) as isize).wrapping_mul(self.row.stride());
            prefetch(self.row.as_ptr().as_ptr().wrapping_offset(offset));
        }
    }

    #[inline(never)]
    fn write_indices<W: Word, I: Word>(&self, words: &[W], places: &mut LaneMut<I>) {
        let this = *self;
        let indices =
            words.iter().map(move |&word| I::truncate((this.start + this.position(word)) as u64));
        match places.as_mut_slice() {
            Some(places) => dispatch!(self.level, _simd => {
                places.iter_mut().zip(indices).for_each(|(place, index)| *place = index);
            }),
            None => places.iter_mut().zip(indices).for_each(|(place, index)| *place = index),
        }
    }

    /// Sorts words of this row that are in the order of their positions. `spare` is as long.
    #[inline]
    pub fn sort(
        &self,
        sorter: &Sorter<B>,
        threads: usize,
        words: &mut [u64],
        spare: &mut [u64],
    ) -> Fallible {
        let cut = sorter.tuning.cut(words.len(), size_of::<u64>(), threads, true);
        buckets::sort(self.level, cut, words, spare, self.span())?;
        self.settle(sorter, cut.threads, words, spare)
    }

    /// Orders each run of sorted words that tie for lack of bits. Their keys are then spoilt.
    pub fn settle(
        &self,
        sorter: &Sorter<B>,
        threads: usize,
        mut words: &mut [u64],
        mut spare: &mut [u64],
    ) -> Fallible {
        if !self.loses_bits() {
            return Ok(());
        }
        if threads == 1 {
            let mut result = Ok(());
            for_each_tie(self.level, words, self.span().end_of_key(0), |run| {
                if result.is_ok() {
                    result = self.settle_run(sorter, 1, run, spare);
                }
            });
            return result;
        }
        // Pieces end where runs do. A run as long as a piece gets all the threads.
        let (piece_len, mut pieces) = (parallel::task_size(words.len(), threads), Vec::new());
        let key = |word: &u64| word >> self.position_bits;
        while let Some(last) = words[..piece_len.min(words.len())].last().map(key) {
            let start = words.partition_point(|word| key(word) < last);
            let end = words.partition_point(|word| key(word) <= last);
            let (piece, piece_spare);
            (piece, words) = mem::take(&mut words).split_at_mut(end);
            (piece_spare, spare) = mem::take(&mut spare).split_at_mut(end);
            let (short, long) =
                piece.split_at_mut(if end - start < piece_len { end } else { start });
            if !long.is_empty() {
                self.settle_run(sorter, threads, long, piece_spare)?;
            }
            pieces.push((short, piece_spare));
        }
        parallel::try_for_each(threads, pieces.into_iter(), |(), (words, spare)| {
            self.settle(sorter, 1, words, spare)
        })
    }

    fn settle_run(
        &self,
        sorter: &Sorter<B>,
        threads: usize,
        run: &mut [u64],
        spare: &mut [u64],
    ) -> Fallible {
        let lost = self.lost.saturating_sub(u64::BITS - self.position_bits);
        let finer = Self { dropped: self.dropped - (self.lost - lost), lost, ..*self };
        // The key's high bits, which the whole run shares, may fall off the word.
        let repack = |words: &mut [u64]| {
            for place in 0..words.len() {
                finer.fetch_ahead(words, place);
                words[place] = finer.word_at(finer.position(words[place]));
            }
        };
        match threads {
            1 => repack(run),
            _ => parallel::for_each(
                threads,
                run.chunks_mut(parallel::task_size(run.len(), threads)),
                repack,
            ),
        }
        if run.is_sorted() {
            return finer.settle(sorter, threads, run, spare);
        }
        finer.sort(sorter, threads, run, spare)
    }
}

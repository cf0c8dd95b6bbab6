//! One row: survey its keys, pack them into the narrowest words that hold them, sort, and write.

use std::{array, ops::Range};

use ordinate_tensor::{Lane, LaneMut};

use super::{
    Sorter,
    buckets::{self, Buckets},
    counting,
    keys::{BLOCK, Survey},
    packing::Packing,
    plan::Cut,
};
use crate::{
    buffer::{Buffer, Fallible},
    network, parallel,
    quicksort::{self, Span},
    rows::{Either, Output},
    simd::{CACHE_LINE, Word, vector_bytes},
    transpose::copy_lane,
};

/// The keys that are looked at to tell whether a survey could pay.
const GLIMPSE: usize = 8;

/// A row to sort, and what it may use.
#[derive(Clone, Copy)]
pub struct Row<'a, B> {
    /// At least one element.
    pub elements: Lane<'a, B>,
    /// The index of the first.
    pub start: usize,
    pub threads: usize,
    /// Whether scratch of several times this row is small beside the whole input.
    pub is_one_of_many: bool,
}

impl<B: Word> Sorter<'_, B> {
    /// Writes the row's elements in order, as many as there are places for.
    pub fn sort_row(
        &self,
        row: Row<B>,
        room: &mut Buffer<u64>,
        output: &mut Output<B>,
    ) -> Fallible {
        let (elements, len) = (row.elements, row.elements.len());
        let threads = self.tuning.threads_for(len, row.threads);
        if !self.keys.has_positions()
            && let Some(values) = output.values.as_mut().and_then(LaneMut::as_mut_slice)
            && (len <= self.tuning.max_unsurveyed_len || self.needs_whole_keys(row))
        {
            return self.sort_in_output(elements, len, room, values);
        }
        let survey = self.survey(elements, threads);
        let has_ties = self.keys.has_positions() && survey.has_equal_neighbours();
        if survey.never_falls() || (survey.never_rises() && !has_ties) {
            write_shared(threads, len, output, &|places, output| {
                copy_ordered(row, !survey.never_falls(), places, output);
            });
            return Ok(());
        }
        let packing = Packing::new(self, elements, row.start, &survey);
        let cut = |word_bytes| self.tuning.cut(len, word_bytes, threads, row.is_one_of_many);
        if !self.keys.has_positions() && self.tuning.counts(len, packing.word_bits()) {
            counting::sort(&packing, len, threads, room, output)
        } else if packing.loses_bits() {
            self.sort_lossy(&packing, len, cut(8), room, output)
        } else if packing.word_bits() <= u16::BITS && vector_bytes(self.level) == 64 {
            // Only AVX-512 moves 16-bit lanes as cheaply as wider ones.
            self.sort_exact::<u16>(&packing, len, cut(2), room, output)
        } else if packing.word_bits() <= u32::BITS {
            self.sort_exact::<u32>(&packing, len, cut(4), room, output)
        } else {
            self.sort_exact::<u64>(&packing, len, cut(8), room, output)
        }
    }

    /// Whether a row is sorted in one piece, and a few of its keys show that no survey would find
    /// a narrower word for them.
    fn needs_whole_keys(&self, row: Row<B>) -> bool {
        let len = row.elements.len();
        if self.tuning.cut(len, size_of::<B>(), row.threads, row.is_one_of_many).chunk_len < len {
            return false;
        }
        let keys: [u64; GLIMPSE] =
            array::from_fn(|at| self.keys.key(row.elements[at * len / GLIMPSE]).into());
        let (varying, range) = keys.iter().fold((0, 0), |(varying, range), &key| {
            (varying | (key ^ keys[0]), key.abs_diff(keys[0]).max(range))
        });
        let bits = (u64::BITS - range.leading_zeros()).saturating_sub(varying.trailing_zeros());
        2 * bits as usize > B::BITS && !self.tuning.counts(len, bits)
    }

    /// Sorts the values alone of rows of `len` that follow each other, as keys of their own width
    /// and in the places that they end in.
    pub(super) fn sort_in_output(
        &self,
        rows: Lane<B>,
        len: usize,
        room: &mut Buffer<u64>,
        values: &mut [B],
    ) -> Fallible {
        // Each step takes several short rows, so that no load waits for a store just before it.
        let group_len = (2 * BLOCK / len).max(1) * len;
        let [spare] = slices(room, group_len)?;
        for (group, values) in
            parallel::ranges(rows.len(), group_len).zip(values.chunks_mut(group_len))
        {
            if len <= network::capacity::<B>(self.level) {
                self.keys.read(self.level, rows.part(group), &mut spare[..values.len()]);
                for (row, keys) in values.chunks_mut(len).zip(spare.chunks(len)) {
                    network::sort_few(self.level, row, Some(keys));
                }
            } else {
                self.keys.read(self.level, rows.part(group), values);
                for row in values.chunks_mut(len) {
                    quicksort::sort(self.level, row, spare, Span::new(B::MAX.into(), 0));
                }
            }
            self.keys.decode(self.level, values);
        }
        Ok(())
    }

    fn survey(&self, row: Lane<B>, threads: usize) -> Survey<B> {
        if threads == 1 {
            return self.keys.survey(self.level, row);
        }
        let pieces = parallel::ranges(row.len(), parallel::task_size(row.len(), threads));
        let mut pieces: Vec<_> = pieces.map(|piece| (piece, Survey::UNKNOWN)).collect();
        parallel::for_each(threads, pieces.iter_mut(), |(piece, survey)| {
            *survey = self.keys.survey(self.level, row.part(piece.clone()));
        });
        pieces[1..].iter().fold(pieces[0].1, |whole, &(_, next)| whole.then(next))
    }

    /// Each bucket goes straight from the cache to the output.
    fn sort_exact<W: Word>(
        &self,
        packing: &Packing<B>,
        len: usize,
        cut: Cut,
        room: &mut Buffer<u64>,
        output: &mut Output<B>,
    ) -> Fallible {
        if len <= cut.chunk_len {
            let [words, spare] = slices::<W, 2>(room, len)?;
            packing.pack(0, words);
            quicksort::sort(self.level, words, spare, packing.span());
            packing.write(words, output);
            return Ok(());
        }
        let [words] = slices::<W, 1>(room, len)?;
        let buckets = self.deal(packing, cut, words)?;
        let shares = buckets.shares()?;
        let longest = shares.iter().map(|share| share.len).max().unwrap_or(0);
        let mut rest = output.reborrow();
        let tasks = shares.iter().map_while(|share| {
            (rest.len() > 0).then(|| (share, rest.split_off(share.len.min(rest.len()))))
        });
        parallel::try_for_each(cut.threads, tasks, |room, (share, mut output)| {
            let [words, spare] = slices::<W, 2>(room, longest)?.map(|all| &mut all[..share.len]);
            buckets.sort(share, words, spare);
            packing.write(words, &mut output);
            Ok(())
        })
    }

    /// Ties between shortened keys can span any part of the row, so all its words are kept.
    fn sort_lossy(
        &self,
        packing: &Packing<B>,
        len: usize,
        cut: Cut,
        room: &mut Buffer<u64>,
        output: &mut Output<B>,
    ) -> Fallible {
        let [words, spare] = slices(room, len)?;
        if len <= cut.chunk_len {
            packing.pack(0, words);
            packing.sort(self, 1, words, spare)?;
        } else {
            buckets::sort_into(&self.deal(packing, cut, spare)?, cut.threads, words)?;
            packing.settle(self, cut.threads, words, spare)?;
        }
        packing.write_shared(cut.threads, words, output);
        Ok(())
    }

    fn deal<'a, W: Word>(
        &self,
        packing: &Packing<B>,
        cut: Cut,
        words: &'a mut [W],
    ) -> Fallible<Buckets<'a, W>> {
        let pack = |first, words: &mut [W]| packing.pack(first, words);
        Buckets::deal(self.level, cut, words, packing.span(), &|at| packing.word_at(at), &pack)
    }
}

/// `N` slices of `len` words, each from the start of a cache line.
fn slices<W: Word, const N: usize>(room: &mut Buffer<u64>, len: usize) -> Fallible<[&mut [W]; N]> {
    let each = len.saturating_mul(size_of::<W>()).div_ceil(CACHE_LINE) * (CACHE_LINE / 8);
    let mut slices = room.take(each.saturating_mul(N))?.chunks_exact_mut(each);
    Ok([(); N].map(|()| &mut bytemuck::cast_slice_mut(slices.next().unwrap_or_default())[..len]))
}

/// Has `write` fill parts of the first `len` places, or of as many as there are.
pub fn write_shared<B: Word>(
    threads: usize,
    len: usize,
    output: &mut Output<B>,
    write: &(dyn Fn(Range<usize>, &mut Output<B>) + Sync),
) {
    let (len, mut rest) = (len.min(output.len()), output.reborrow());
    if threads == 1 {
        return write(0..len, &mut rest.split_off(len));
    }
    let parts = parallel::ranges(len, parallel::task_size(len, threads));
    let tasks = parts.map(|places| (rest.split_off(places.len()), places));
    parallel::for_each(threads, tasks, |(mut output, places)| write(places, &mut output));
}

/// Fills some places of a row that is in order already, forwards or backwards.
fn copy_ordered<B: Word>(
    row: Row<B>,
    is_backwards: bool,
    places: Range<usize>,
    output: &mut Output<B>,
) {
    fn count<I: Word>(places: &mut LaneMut<I>, first: usize, step: isize) {
        let indices =
            (0..).map(|place| I::truncate(first.wrapping_add_signed(place * step) as u64));
        match places.as_mut_slice() {
            Some(places) => places.iter_mut().zip(indices).for_each(|(to, index)| *to = index),
            None => places.iter_mut().zip(indices).for_each(|(to, index)| *to = index),
        }
    }
    let (elements, first, step) = match is_backwards {
        true => (row.elements.reversed(), row.elements.len() - 1 - places.start, -1),
        false => (row.elements, places.start, 1),
    };
    if let Some(values) = &mut output.values {
        copy_lane(values.reborrow(), elements.part(places));
    }
    match &mut output.indices {
        Some(Either::Narrow(places)) => count(places, row.start + first, step),
        Some(Either::Wide(places)) => count(places, row.start + first, step),
        None => {}
    }
}

//! One row: survey its keys, pack them into the narrowest words that hold them, sort, and write.

use std::ops::Range;

use ordinate_tensor::{Lane, LaneMut};

use super::{
    Sorter,
    buckets::{self, Buckets},
    counting,
    keys::Survey,
    packing::Packing,
    plan::Cut,
};
use crate::{
    buffer::{Buffer, Fallible},
    parallel,
    quicksort::{self, Span},
    rows::{Either, Output},
    simd::{CACHE_LINE, Word, vector_bytes},
    transpose::copy_lane,
};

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
        if !self.keys.has_positions()
            && len <= self.tuning.max_unsurveyed_len
            && let Some(values) = output.values.as_mut().and_then(LaneMut::as_mut_slice)
        {
            return self.sort_in_output(elements, room, values);
        }
        let threads = self.tuning.threads_for(len, row.threads);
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

    /// Sorts values alone as keys of their own width, in the places that they end in.
    fn sort_in_output(&self, row: Lane<B>, room: &mut Buffer<u64>, values: &mut [B]) -> Fallible {
        let [spare] = slices(room, values.len())?;
        self.keys.read(self.level, row, values);
        quicksort::sort(self.level, values, spare, Span::new(B::MAX.into(), 0));
        self.keys.decode(self.level, values);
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

//! Many rows at once for a small k: each lane of a vector follows a row of its own.
//!
//! Each lane keeps its best keys so far in order, with their positions, and inserts every key that
//! beats the last. Rows that are adjacent in memory are read where they lie. Short rows that are
//! not are turned first.

use fearless_simd::prelude::*;

use super::Job;
use crate::{
    buffer::{Buffer, Fallible},
    key::KeyMap,
    panel::{Panel, PanelMut},
    rows::Batch,
    simd::{Vector, Word, dispatch, load, prefetch, store},
    transpose::copy_panel,
};

/// The positions that a vector of rows reads before the next vector has its turn.
const RUN: usize = 32;

/// What a thread keeps from batch to batch.
#[derive(Default)]
pub struct Columns<B> {
    turned: Buffer<B>,
    /// A list of k entries for each vector of rows, and one to spare.
    lists: Buffer<B>,
    /// The position of each row's first result, then of each row's second, and so on.
    positions: Buffer<B>,
}

impl<B: Word> Columns<B> {
    /// Writes the results of a batch that has at least a vector of rows.
    pub fn select(&mut self, job: &Job<B>, batch: &mut Batch<B>) -> Fallible {
        let (input, lanes, k) = (batch.input, job.lanes, job.k);
        let ((width, step), (len, _)) = (input.across(), input.along());
        let mut slices = input.turned();
        if step != 1 {
            let turned = self.turned.take(len * width)?;
            copy_panel(job.level, PanelMut::packed(turned, len, width), slices);
            slices = Panel::packed(turned, len, width);
        }
        let list_len = 2 * k * lanes;
        let lists = self.lists.take((1 + width.div_ceil(lanes)) * list_len)?;
        let (spare, lists) = lists.split_at_mut(list_len);
        let positions = self.positions.take(k * width)?;
        dispatch!(job.level, simd => {
            fill_lists(simd, job.map, slices, k, lists);
            for (vector, mut list) in lists.chunks_exact(list_len).enumerate() {
                if !job.sorted {
                    order_by_position(simd, list, spare);
                    list = spare;
                }
                let first = first_row(vector, width, lanes);
                for place in 0..k {
                    let entry = Entry::<B, _>::load(simd, list, place);
                    store::<B, _>(entry.position, positions, place * width + first);
                }
            }
        });
        for (place, positions) in positions.chunks_exact(width).enumerate() {
            let positions = positions.iter().map(|&position| position.into());
            let values = positions.clone().enumerate().map(|(row, at)| input.get(row, at as usize));
            batch.output_across(place).write(values, positions);
        }
        Ok(())
    }
}

/// The last vector overlaps the one before it, so that it stays within the rows.
#[inline(always)]
fn first_row(vector: usize, width: usize, lanes: usize) -> usize {
    (vector * lanes).min(width - lanes)
}

/// One element of each row of a vector.
#[derive(Clone, Copy)]
struct Entry<B: Word, S: Simd> {
    key: Vector<B, S>,
    position: Vector<B, S>,
}

impl<B: Word, S: Simd> Entry<B, S> {
    const LEN: usize = 2 * Vector::<B, S>::LEN;

    #[inline(always)]
    fn load(simd: S, list: &[B], place: usize) -> Self {
        let entry = &list[place * Self::LEN..][..Self::LEN];
        Self { key: load(simd, entry, 0), position: load(simd, entry, Self::LEN / 2) }
    }

    #[inline(always)]
    fn store(self, list: &mut [B], place: usize) {
        let entry = &mut list[place * Self::LEN..][..Self::LEN];
        store::<B, S>(self.key, entry, 0);
        store::<B, S>(self.position, entry, Self::LEN / 2);
    }
}

/// An entry on its way down a list. It goes after its equals.
#[derive(Clone, Copy)]
struct Insertion<B: Word, S: Simd> {
    new: Entry<B, S>,
    /// What the next place gets if the new entry goes there or earlier.
    displaced: Entry<B, S>,
}

impl<B: Word, S: Simd> Insertion<B, S> {
    #[inline(always)]
    fn new(new: Entry<B, S>) -> Self {
        Self { new, displaced: new }
    }

    /// Moves past a place that holds `old`, and returns what it holds then.
    #[inline(always)]
    fn pass(&mut self, old: Entry<B, S>) -> Entry<B, S> {
        let Self { new, displaced } = *self;
        let moves = new.key.simd_lt(old.key);
        self.displaced =
            Entry { key: new.key.max(old.key), position: moves.select(old.position, new.position) };
        Entry {
            key: displaced.key.min(old.key),
            position: moves.select(displaced.position, old.position),
        }
    }

    /// Makes a list of `len` entries one longer.
    #[inline(always)]
    fn extend(mut self, simd: S, list: &mut [B], len: usize) {
        for place in 0..len {
            self.pass(Entry::load(simd, list, place)).store(list, place);
        }
        self.displaced.store(list, len);
    }
}

/// Reads `slices`, each of which holds the elements of all rows at one position.
#[inline(always)]
fn fill_lists<B: Word, S: Simd>(
    simd: S,
    map: KeyMap<B>,
    slices: Panel<B>,
    k: usize,
    lists: &mut [B],
) {
    let (lanes, list_len) = (Vector::<B, S>::LEN, k * Entry::<B, S>::LEN);
    let (len, width) = (slices.across().0, slices.along().0);
    let vectors = width.div_ceil(lanes);
    let column = |vector| {
        let first = first_row(vector, width, lanes);
        slices.part(0..len, first..first + lanes)
    };
    for position in 0..k {
        for vector in 0..vectors {
            let list = &mut lists[vector * list_len..][..list_len];
            read(simd, map, column(vector), position).extend(simd, list, position);
        }
    }
    let next_run = slices.across().1.wrapping_mul(RUN as isize);
    let mut run = [read(simd, map, column(0), 0); RUN];
    for start in (k..len).step_by(RUN) {
        for vector in 0..vectors {
            let (list, column) = (&mut lists[vector * list_len..][..list_len], column(vector));
            let (worst, mut count) = (Entry::<B, S>::load(simd, list, k - 1).key, 0);
            for position in start..len.min(start + RUN) {
                prefetch(column.slice(position).as_ptr().wrapping_offset(next_run));
                let insertion = read(simd, map, column, position);
                run[count % RUN].new = insertion.new;
                count += usize::from(insertion.new.key.simd_lt(worst).any_true());
            }
            if count > 0 {
                insert_all(simd, list, &mut run[..count]);
            }
        }
    }
}

#[inline(always)]
fn read<B: Word, S: Simd>(
    simd: S,
    map: KeyMap<B>,
    column: Panel<B>,
    position: usize,
) -> Insertion<B, S> {
    let key = map.keys(simd, load(simd, column.slice(position), 0));
    Insertion::new(Entry {
        key,
        position: Vector::<B, S>::splat(simd, B::truncate(position as u64)),
    })
}

/// Inserts the new entries of `run` in turn, each of which drops the last entry of the list.
#[inline(always)]
fn insert_all<B: Word, S: Simd>(simd: S, mut list: &mut [B], run: &mut [Insertion<B, S>]) {
    run.iter_mut().for_each(|insertion| insertion.displaced = insertion.new);
    while !list.is_empty() {
        list = match list.len() / Entry::<B, S>::LEN {
            8.. if const { Vector::<u8, S>::LEN == 64 } => pass_places::<B, S, 8>(simd, list, run),
            4.. => pass_places::<B, S, 4>(simd, list, run),
            2.. => pass_places::<B, S, 2>(simd, list, run),
            _ => pass_places::<B, S, 1>(simd, list, run),
        };
    }
}

/// Moves all of `run` past the first `N` places, which stay in registers. Returns the other places.
#[inline(always)]
fn pass_places<'a, B: Word, S: Simd, const N: usize>(
    simd: S,
    list: &'a mut [B],
    run: &mut [Insertion<B, S>],
) -> &'a mut [B] {
    let (list, rest) = list.split_at_mut(N * Entry::<B, S>::LEN);
    let mut entries = [Entry::load(simd, list, 0); N];
    for (place, entry) in entries.iter_mut().enumerate() {
        *entry = Entry::load(simd, list, place);
    }
    for waiting in run {
        let mut insertion = *waiting;
        for entry in &mut entries {
            *entry = insertion.pass(*entry);
        }
        waiting.displaced = insertion.displaced;
    }
    for (place, entry) in entries.iter().enumerate() {
        entry.store(list, place);
    }
    rest
}

#[inline(always)]
fn order_by_position<B: Word, S: Simd>(simd: S, list: &[B], ordered: &mut [B]) {
    for place in 0..list.len() / Entry::<B, S>::LEN {
        let Entry { position, .. } = Entry::<B, S>::load(simd, list, place);
        Insertion::<B, S>::new(Entry { key: position, position }).extend(simd, ordered, place);
    }
}

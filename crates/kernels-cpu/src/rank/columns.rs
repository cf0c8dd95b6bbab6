//! Many short rows at once: each lane of a vector sorts a row of its own, by a fixed network.
//!
//! Rows that are adjacent in memory are read where they lie. Others are turned first.

use fearless_simd::prelude::*;

use super::{
    Engine,
    group::Group,
    network::{Network, SPARE},
};
use crate::{
    buffer::{Buffer, Fallible},
    key::KeyMap,
    panel::{Panel, PanelMut},
    rows::Batch,
    simd::{CACHE_LINE, Vector, Word, dispatch, load, store},
};

/// Which element each row gives.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pick {
    /// The one at the row's rank in [`Columns::ranks`], or none if that is the largest word.
    Rank,
    /// The last of the most frequent key.
    Mode,
}

/// A batch of sorted rows. A column is a vector of rows: their first elements, then their second.
#[derive(Default)]
pub struct Columns<B> {
    network: Network,
    turned: Buffer<B>,
    bits: Buffer<B>,
    sorted: Buffer<B>,
    /// For each row, its NaNs and then its rank.
    numbers: Buffer<B>,
    /// The bits that each row gives, and then their positions.
    results: Buffer<B>,
    count: usize,
    len: usize,
    lanes: usize,
}

impl<B: Word> Columns<B> {
    /// Sorts at least a vector of rows. With `windows`, a row is its window and then padding.
    ///
    /// Given the `only` rank that a row without NaNs will be asked for, it may stop once that is settled.
    pub fn sort(
        &mut self,
        engine: &Engine<B>,
        group: Group<B>,
        windows: Option<&Batch<B>>,
        only: Option<usize>,
    ) -> Fallible {
        let (count, len, lanes, map) = (group.count(), group.len(), engine.lanes, engine.map);
        self.network.fit(len, lanes, only);
        (self.count, self.len, self.lanes) = (count, len, lanes);
        let slices = match (group.as_adjacent(), windows) {
            (Some(panel), None) => panel.turned(),
            _ => {
                let turned = self.turned.take(len * count)?;
                let target = PanelMut::packed(turned, len, count).turned();
                match windows {
                    Some(batch) => copy_windows(map, batch, target),
                    None => group.copy(engine.level, 0..len, target),
                }
                Panel::packed(turned, len, count)
            }
        };
        let room = count.next_multiple_of(lanes) * len;
        let (bits, sorted) = (self.bits.take(room)?, self.sorted.take(room + SPARE * lanes)?);
        let (nans, network) = (self.numbers.take(count)?, &self.network);
        let number = engine.nan.map_or(B::MAX, |nan| nan - B::ONE);
        dispatch!(engine.level, simd => for (column, bits) in bits.chunks_exact_mut(len * lanes).enumerate() {
            let sorted = &mut sorted[column * len * lanes..];
            let first = first_row(column, count, lanes);
            let slices = slices.part(0..len, first..first + lanes);
            let own_nans = read(simd, map, slices, number, bits, sorted);
            store::<B, _>(own_nans, nans, first);
            let ahead = |position| slices.slice(position).as_ptr().wrapping_byte_add(2 * CACHE_LINE);
            network.run(simd, sorted, own_nans.simd_gt(B::ZERO).any_true(), (0..len).map(ahead));
        });
        Ok(())
    }

    /// How many NaNs each row has, to be replaced by its rank.
    pub fn ranks(&mut self) -> &mut [B] {
        &mut self.numbers[..self.count]
    }

    /// The key at a rank of one row.
    #[inline]
    pub fn key(&self, row: usize, rank: usize) -> B {
        let (column, lane) = self.place(row);
        self.sorted[column + rank * self.lanes + lane]
    }

    /// One row's elements.
    pub fn row(&self, row: usize) -> Group<'_, B> {
        let (column, lane) = self.place(row);
        Group::from(Panel::packed(&self.bits[column..], self.len, self.lanes).turned()).row(lane)
    }

    /// Where a row's column starts, and its lane.
    #[inline]
    fn place(&self, row: usize) -> (usize, usize) {
        let column = row >> self.lanes.trailing_zeros();
        (column * self.len * self.lanes, row - first_row(column, self.count, self.lanes))
    }

    /// The bits and the position of one element of each row. For none, 0 and the largest word.
    pub fn pick(&mut self, engine: &Engine<B>, pick: Pick) -> Fallible<(&[B], &[B])> {
        let (count, lanes, size) = (self.count, self.lanes, self.len * self.lanes);
        let (values, positions) = self.results.take(2 * count)?.split_at_mut(count);
        let (all_bits, all_sorted, ranks) = (&*self.bits, &*self.sorted, &*self.numbers);
        dispatch!(engine.level, simd => for column in 0..count.div_ceil(lanes) {
            let first = first_row(column, count, lanes);
            let (bits, sorted) = (&all_bits[column * size..][..size], &all_sorted[column * size..][..size]);
            let chosen = match pick {
                Pick::Rank => at_rank(simd, sorted, load(simd, ranks, first)),
                Pick::Mode => most_frequent(simd, sorted),
            };
            let (value, position) = locate(simd, engine.map, bits, chosen);
            store::<B, _>(value, values, first);
            store::<B, _>(position, positions, first);
        });
        Ok((values, positions))
    }
}

/// The last column overlaps the one before it, so that it stays within the rows.
#[inline(always)]
fn first_row(column: usize, count: usize, lanes: usize) -> usize {
    (column * lanes).min(count - lanes)
}

/// Padding has the largest key and follows its equals, so it changes no rank within a window.
fn copy_windows<B: Word>(map: KeyMap<B>, batch: &Batch<B>, mut target: PanelMut<B>) {
    let extremes = [B::MAX, B::MAX >> 1, !(B::MAX >> 1)];
    let padding = extremes.into_iter().max_by_key(|&bits| map.key(bits)).unwrap_or(B::MAX);
    for row in 0..batch.count() {
        let elements = batch.input.lane(row).part(batch.window(row)).iter().copied();
        let padded = elements.chain(std::iter::repeat(padding));
        target.lane(row).iter_mut().zip(padded).for_each(|(place, bits)| *place = bits);
    }
}

/// Copies a column's bits and keys, and counts the keys above `number`.
#[inline(always)]
fn read<B: Word, S: Simd>(
    simd: S,
    map: KeyMap<B>,
    slices: Panel<B>,
    number: B,
    bits: &mut [B],
    keys: &mut [B],
) -> Vector<B, S> {
    let lanes = Vector::<B, S>::LEN;
    let mut nans = Vector::<B, S>::splat(simd, B::ZERO);
    let places = bits.chunks_exact_mut(lanes).zip(keys.chunks_exact_mut(lanes));
    for (position, (bits, keys)) in places.enumerate() {
        let vector = load(simd, slices.slice(position), 0);
        let key = map.keys(simd, vector);
        vector.store_slice(bits);
        key.store_slice(keys);
        nans = key.simd_gt(number).select(nans + B::ONE, nans);
    }
    nans
}

/// The key at each lane's rank, and that element's number among its equals, from 1. The number is 0
/// for a rank that the column lacks. The other keys may be in any order.
#[inline(always)]
fn at_rank<B: Word, S: Simd>(simd: S, sorted: &[B], rank: Vector<B, S>) -> [Vector<B, S>; 2] {
    let (lanes, zero) = (Vector::<B, S>::LEN, Vector::<B, S>::splat(simd, B::ZERO));
    let is_present = rank.simd_lt(B::MAX);
    let (mut chosen, mut place, mut below) = (zero, zero, zero);
    if is_present.all_true() && rank.simd_eq(rank[0]).all_true() {
        chosen = load(simd, sorted, rank[0].into() as usize * lanes);
    } else {
        for keys in sorted.chunks_exact(lanes) {
            chosen = place.simd_eq(rank).select(load(simd, keys, 0), chosen);
            place += B::ONE;
        }
    }
    for keys in sorted.chunks_exact(lanes) {
        below = load(simd, keys, 0).simd_lt(chosen).select(below + B::ONE, below);
    }
    [chosen, is_present.select(rank - below + B::ONE, zero)]
}

/// Each lane's most frequent key, and its count.
#[inline(always)]
fn most_frequent<B: Word, S: Simd>(simd: S, sorted: &[B]) -> [Vector<B, S>; 2] {
    let [zero, one] = [Vector::<B, S>::splat(simd, B::ZERO), Vector::<B, S>::splat(simd, B::ONE)];
    let (mut chosen, mut number, mut previous, mut run) = (zero, zero, zero, zero);
    for keys in sorted.chunks_exact(Vector::<B, S>::LEN) {
        let key = load(simd, keys, 0);
        run = key.simd_eq(previous).select(run + one, one);
        let is_longest = run.simd_gt(number);
        (chosen, number) = (is_longest.select(key, chosen), is_longest.select(run, number));
        previous = key;
    }
    [chosen, number]
}

/// The bits and the position of the element with that key, and that number among its equals.
#[inline(always)]
fn locate<B: Word, S: Simd>(
    simd: S,
    map: KeyMap<B>,
    column: &[B],
    [key, number]: [Vector<B, S>; 2],
) -> (Vector<B, S>, Vector<B, S>) {
    let zero = Vector::<B, S>::splat(simd, B::ZERO);
    let (mut value, mut position, mut seen, mut place) = (zero, !zero, zero, zero);
    for bits in column.chunks_exact(Vector::<B, S>::LEN) {
        let bits = load(simd, bits, 0);
        // The last element before which too few were seen is the one.
        let is_early = seen.simd_lt(number);
        (value, position) = (is_early.select(bits, value), is_early.select(place, position));
        seen = map.keys(simd, bits).simd_eq(key).select(seen + B::ONE, seen);
        place += B::ONE;
    }
    (value, position)
}

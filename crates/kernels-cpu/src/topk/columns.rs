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
    simd::{Vector, Word, dispatch, load, store},
    transpose::copy_panel,
};

/// What a thread keeps from batch to batch.
#[derive(Default)]
pub struct Columns<B> {
    turned: Buffer<B>,
    /// For each vector of rows, k entries: a vector of keys and one of positions.
    lists: Buffer<B>,
    /// One such list.
    spare: Buffer<B>,
}

impl<B: Word> Columns<B> {
    pub fn select(&mut self, job: &Job<B>, batch: &mut Batch<B>) -> Fallible {
        let (input, lanes, k) = (batch.input, job.lanes, job.k);
        let ((count, step), (len, _)) = (input.across(), input.along());
        let width = count.max(lanes);
        let mut slices = input.turned();
        if step != 1 || count < lanes {
            let turned = self.turned.take(len * width)?;
            copy_panel(
                job.level,
                PanelMut::packed(turned, len, width).part(0..len, 0..count),
                slices,
            );
            slices = Panel::packed(turned, len, width);
        }
        let list_len = 2 * k * lanes;
        let lists = self.lists.take(width.div_ceil(lanes) * list_len)?;
        let spare = self.spare.take(list_len)?;
        dispatch!(job.level, simd => {
            fill_lists(simd, job.map, slices, k, lists);
            if !job.sorted {
                for list in lists.chunks_exact_mut(list_len) {
                    order_by_position(simd, list, spare);
                }
            }
        });
        for (vector, list) in lists.chunks_exact(list_len).enumerate() {
            let first = first_row(vector * lanes, width, lanes);
            for row in vector * lanes..count.min(first + lanes) {
                let positions =
                    (0..k).map(|entry| list[(2 * entry + 1) * lanes + row - first].into() as usize);
                batch.output(row).gather(input.lane(row), 0, positions);
            }
        }
        Ok(())
    }
}

/// The last vector overlaps the one before it, so that it stays within the rows.
#[inline(always)]
fn first_row(wanted: usize, width: usize, lanes: usize) -> usize {
    wanted.min(width - lanes)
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
    let lanes = Vector::<B, S>::LEN;
    let list_len = 2 * k * lanes;
    for index in 0..slices.across().0 {
        let slice = slices.slice(index);
        let position = Vector::<B, S>::splat(simd, B::truncate(index as u64));
        let (mut at, mut rest) = (0, &mut *lists);
        while let Some((list, others)) = rest.split_at_mut_checked(list_len) {
            let key = map.keys(simd, load(simd, slice, first_row(at, slice.len(), lanes)));
            if index < k {
                insert(simd, &mut list[..2 * (index + 1) * lanes], key, position, true);
            } else if key.simd_lt(load(simd, list, list_len - 2 * lanes)).any_true() {
                insert(simd, list, key, position, false);
            }
            (at, rest) = (at + lanes, others);
        }
    }
}

/// Puts an entry after its equals in each lane, which drops the last entry. If the list `grows`,
/// that last entry is not yet in use.
#[inline(always)]
fn insert<B: Word, S: Simd>(
    simd: S,
    list: &mut [B],
    key: Vector<B, S>,
    payload: Vector<B, S>,
    grows: bool,
) {
    let lanes = Vector::<B, S>::LEN;
    let (list, last) = list.split_at_mut(list.len() - if grows { 2 * lanes } else { 0 });
    // What the next entry becomes if the new key goes before it.
    let (mut moved_key, mut moved_payload) = (key, payload);
    for entry in list.chunks_exact_mut(2 * lanes) {
        let (old_key, old_payload) = (load(simd, entry, 0), load(simd, entry, lanes));
        let moves = key.simd_lt(old_key);
        store::<B, S>(moves.select(moved_key, old_key), entry, 0);
        store::<B, S>(moves.select(moved_payload, old_payload), entry, lanes);
        (moved_key, moved_payload) = (key.max(old_key), moves.select(old_payload, payload));
    }
    if grows {
        store::<B, S>(moved_key, last, 0);
        store::<B, S>(moved_payload, last, lanes);
    }
}

#[inline(always)]
fn order_by_position<B: Word, S: Simd>(simd: S, list: &mut [B], spare: &mut [B]) {
    let lanes = Vector::<B, S>::LEN;
    for (index, entry) in list.chunks_exact(2 * lanes).enumerate() {
        let position = load(simd, entry, lanes);
        insert(simd, &mut spare[..2 * (index + 1) * lanes], position, position, true);
    }
    list.copy_from_slice(spare);
}

//! The one read of a long row: count the keys below each bracket, and keep those within it.

use std::sync::Mutex;

use fearless_simd::prelude::*;

use super::{Engine, bracket::Bracket};
use crate::{
    buffer::{Buffer, Fallible, try_push},
    key::KeyMap,
    parallel::lock,
    simd::{
        MAX_LANES, Mask, Vector, Word, dispatch, flagged, is_wide, load, read_ahead, store_flagged,
    },
};

/// The vectors whose keys stay in registers while each bracket has its turn.
const BLOCK: usize = 8;

/// How many keys lie below a bracket, and how many within it.
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Tally {
    pub below: usize,
    pub within: usize,
}

/// The keys within a bracket, which all threads add to until it has no room.
#[derive(Default)]
pub struct Kept<B> {
    keys: Buffer<B>,
    len: usize,
    /// The segment and the length of each run of keys.
    runs: Vec<(usize, usize)>,
}

impl<B: Word> Kept<B> {
    pub fn reset(&mut self, room: usize) -> Fallible {
        self.len = 0;
        self.runs.clear();
        self.keys.reserve(room, 0)
    }

    pub fn keys(&self) -> &[B] {
        &self.keys[..self.len]
    }

    #[cfg(test)]
    pub fn bytes(&self) -> usize {
        size_of_val(&*self.keys)
    }

    /// Each run of keys, with the segment that it came from.
    pub fn runs(&self) -> impl Iterator<Item = (usize, &[B])> {
        let mut rest = self.keys();
        self.runs.iter().filter_map(move |&(segment, len)| Some((segment, rest.split_off(..len)?)))
    }
}

/// One thread's progress on one bracket in one segment.
#[derive(Default)]
pub struct Pending<B> {
    keys: Buffer<B>,
    len: usize,
    below: usize,
    /// The keys within the bracket, besides those above.
    passed: usize,
}

impl<B: Word> Pending<B> {
    /// Hands over the keys, unless there are fewer than `least`. Those that find no room are lost.
    #[inline]
    pub fn flush(
        &mut self,
        least: usize,
        segment: usize,
        bracket: &Bracket<B>,
        kept: &Mutex<Kept<B>>,
    ) -> Fallible {
        if self.len < least {
            return Ok(());
        }
        let keys = &self.keys[..self.len];
        (self.passed, self.len) = (self.passed + keys.len(), 0);
        let kept = &mut *lock(kept);
        if let Some(places) = kept.keys[..bracket.room].get_mut(kept.len..kept.len + keys.len()) {
            places.copy_from_slice(keys);
            kept.len += keys.len();
            try_push(&mut kept.runs, (segment, keys.len()))?;
        }
        Ok(())
    }

    /// Ends a segment whose keys have been flushed.
    pub fn finish(&mut self) -> Tally {
        Tally { below: std::mem::take(&mut self.below), within: std::mem::take(&mut self.passed) }
    }
}

/// Adds `elements` to the progress on each bracket.
pub fn sieve<B: Word>(
    engine: &Engine<B>,
    elements: &[B],
    brackets: &[Bracket<B>],
    pending: &mut [Pending<B>],
) -> Fallible {
    for (bracket, Pending { keys, len, .. }) in brackets.iter().zip(&mut *pending) {
        if !bracket.is_single() {
            keys.reserve(*len + elements.len() + MAX_LANES, *len)?;
        }
    }
    let map = engine.map;
    let rest =
        dispatch!(engine.level, simd => sieve_blocks(simd, map, elements, brackets, pending));
    for (bracket, pending) in brackets.iter().zip(pending) {
        for key in rest.iter().map(|&bits| map.key(bits)) {
            let within = usize::from((bracket.low <= key) & (key <= bracket.high));
            pending.below += usize::from(key < bracket.low);
            if bracket.is_single() {
                pending.passed += within;
            } else {
                pending.keys[pending.len] = key;
                pending.len += within;
            }
        }
    }
    Ok(())
}

/// Returns the elements that do not fill a block.
#[inline(always)]
fn sieve_blocks<'a, B: Word, S: Simd>(
    simd: S,
    map: KeyMap<B>,
    elements: &'a [B],
    brackets: &[Bracket<B>],
    pending: &mut [Pending<B>],
) -> &'a [B] {
    let lanes = Vector::<B, S>::LEN;
    let mut blocks = elements.chunks_exact(BLOCK * lanes);
    for block in &mut blocks {
        read_ahead(block);
        let mut vectors = [Vector::<B, S>::splat(simd, B::ZERO); BLOCK];
        for (index, keys) in vectors.iter_mut().enumerate() {
            *keys = map.keys(simd, load(simd, block, index * lanes));
        }
        for (&Bracket { low, high, is_sparse, .. }, pending) in brackets.iter().zip(&mut *pending) {
            pending.below += count::<B, S>(
                simd,
                vectors,
                #[inline(always)]
                |keys: Vector<B, S>| keys.simd_lt(low),
            );
            if low == high {
                pending.passed += count::<B, S>(
                    simd,
                    vectors,
                    #[inline(always)]
                    |keys: Vector<B, S>| keys.simd_eq(low),
                );
                continue;
            }
            let mut kept = 0;
            let room = &mut pending.keys[pending.len..][..BLOCK * lanes];
            if is_sparse && const { has_minimum::<B, S>() } {
                // Stores cost the most. Mostly, each lane's two keys nearest above `low` are all.
                let [mut first, mut second, mut third] = [Vector::<B, S>::splat(simd, B::MAX); 3];
                for keys in vectors {
                    let offsets = keys - low;
                    third = third.min(second.max(offsets));
                    second = second.min(first.max(offsets));
                    first = first.min(offsets);
                }
                if third.simd_gt(high - low).all_true() {
                    keep(simd, first + low, first.simd_le(high - low), room, &mut kept);
                    keep(simd, second + low, second.simd_le(high - low), room, &mut kept);
                    pending.len += kept;
                    continue;
                }
            }
            for keys in vectors {
                keep(simd, keys, (keys - low).simd_le(high - low), room, &mut kept);
            }
            pending.len += kept;
        }
    }
    blocks.remainder()
}

/// Whether one instruction gives the lesser of two vectors, as on AVX-512 and mostly on AVX2.
const fn has_minimum<B: Word, S: Simd>() -> bool {
    is_wide::<S>() && Vector::<B, S>::LEN >= 8
}

/// How many keys of a block pass `test`.
#[inline(always)]
fn count<B: Word, S: Simd>(
    simd: S,
    vectors: [Vector<B, S>; BLOCK],
    test: impl Fn(Vector<B, S>) -> Mask<B, S>,
) -> usize {
    let (mut count, mut totals) = (0, Vector::<B, S>::splat(simd, B::ZERO));
    for keys in vectors {
        // Only the widest vectors have their masks as bits.
        match const { S::u8s::LEN == MAX_LANES } {
            true => count += test(keys).to_bitmask().count_ones() as usize,
            false => totals = test(keys).select(totals + B::ONE, totals),
        }
    }
    totals.as_slice().iter().fold(count, |count, &lane| count + lane.into() as usize)
}

#[inline(always)]
fn keep<B: Word, S: Simd>(
    simd: S,
    keys: Vector<B, S>,
    mask: Mask<B, S>,
    room: &mut [B],
    len: &mut usize,
) {
    if const { is_wide::<S>() } {
        store_flagged(simd, keys, mask.to_bitmask(), room, len);
    } else {
        for lane in flagged(mask.to_bitmask()) {
            room[*len] = keys[lane];
            *len += 1;
        }
    }
}

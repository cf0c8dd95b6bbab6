//! The first read of a row: the least key in each lane of each block.
//!
//! The k-th least of these minima bounds the row's first k keys, whatever the order of the data,
//! and a block whose minima all exceed it need not be read again.

use fearless_simd::{Level, prelude::*};
use ordinate_tensor::Lane;

use crate::{
    buffer::{Buffer, Fallible},
    key::KeyMap,
    parallel::ranges,
    simd::{MAX_LANES, Mask, Vector, Word, dispatch, load, low_flags, read_ahead, store},
    transpose::copy_lane,
};

/// The elements of `part` side by side: where they lie, or else as a copy in `stage`.
#[inline(always)]
pub fn contiguous<'a, B: Word>(part: Lane<'a, B>, stage: &'a mut Buffer<B>) -> Fallible<&'a [B]> {
    match part.as_slice() {
        Some(elements) => Ok(elements),
        None => staged(part, stage),
    }
}

#[inline(never)]
fn staged<'a, B: Word>(part: Lane<B>, stage: &'a mut Buffer<B>) -> Fallible<&'a [B]> {
    let stage = stage.take(part.len())?;
    copy_lane((&mut *stage).into(), part);
    Ok(stage)
}

/// The last 1 to 64 of `elements`, from `at` on, as a whole group and the flags of their places.
#[inline(always)]
pub fn last_group<'a, B: Word>(
    elements: &'a [B],
    at: usize,
    padded: &'a mut Option<[B; MAX_LANES]>,
) -> (&'a [B; MAX_LANES], u64) {
    let count = elements.len() - at;
    if let Some(group) = elements.last_chunk() {
        return (group, u64::MAX << (MAX_LANES - count));
    }
    let group = padded.insert([B::ZERO; MAX_LANES]);
    group[..count].copy_from_slice(&elements[at..]);
    (group, low_flags(count))
}

/// Writes one vector of minima for each `block` elements of `row`.
pub fn write<B: Word>(
    level: Level,
    map: KeyMap<B>,
    row: Lane<B>,
    block: usize,
    stage: &mut Buffer<B>,
    minima: &mut [B],
) -> Fallible {
    dispatch!(level, simd => {
        for (index, range) in ranges(row.len(), block).enumerate() {
            let least = least_by_lane(simd, map, contiguous(row.part(range), stage)?);
            store::<B, _>(least, minima, index * least.as_slice().len());
        }
        Ok(())
    })
}

#[inline(always)]
fn least_by_lane<B: Word, S: Simd>(simd: S, map: KeyMap<B>, elements: &[B]) -> Vector<B, S> {
    let lanes = Vector::<B, S>::LEN;
    let largest = Vector::<B, S>::splat(simd, B::MAX);
    let (mut even, mut odd) = (largest, largest);
    let mut pairs = elements.chunks_exact(2 * lanes);
    for pair in &mut pairs {
        read_ahead(pair);
        even = even.min(map.keys(simd, load(simd, pair, 0)));
        odd = odd.min(map.keys(simd, load(simd, pair, lanes)));
    }
    let mut rest = pairs.remainder();
    if rest.len() >= lanes {
        even = even.min(map.keys(simd, load(simd, rest, 0)));
        rest = &rest[lanes..];
    }
    if elements.len() < lanes {
        rest.iter().enumerate().for_each(|(lane, &bits)| odd[lane] = map.key(bits));
    } else if !rest.is_empty() {
        let unread = Mask::<B, S>::from_bitmask(simd, u64::MAX << (lanes - rest.len()));
        let last = map.keys(simd, load(simd, elements, elements.len() - lanes));
        odd = odd.min(unread.select(last, largest));
    }
    even.min(odd)
}

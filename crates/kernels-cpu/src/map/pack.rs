//! Moving a tile between its place in a tensor and scratch, where its rows follow one another.

use std::ptr::NonNull;

use fearless_simd::{Level, prelude::*};
use ordinate_tensor::{DType, with_bits};

use crate::{
    panel::{Axis, Panel, PanelMut},
    simd::{CACHE_LINE, Vector, Word, dispatch, load, load_padded},
    transpose::copy_panel,
};

/// Packing writes whole vectors, so scratch needs this many bytes past a tile's end.
pub const SLACK: usize = CACHE_LINE;

/// Some rows of a tensor.
#[derive(Clone, Copy)]
pub struct Tile {
    pub first: *mut u8,
    pub across: Axis,
    pub along: Axis,
}

/// Copies a tile to scratch.
///
/// # Safety
///
/// The tile has elements of `dtype`, and is not empty. The scratch is aligned, and has room for
/// them and the slack.
#[inline]
pub unsafe fn pack(level: Level, dtype: DType, scratch: *mut u8, tile: &Tile) {
    // SAFETY: passed on to the caller.
    with_bits!(dtype, B => unsafe { pack_words::<B>(level, scratch.cast(), tile) })
}

/// Copies scratch to a tile.
///
/// # Safety
///
/// As for [`pack`], and the tile may be written.
pub unsafe fn unpack(level: Level, dtype: DType, scratch: *const u8, tile: &Tile) {
    let (Tile { first, across, along }, (rows, len)) = (*tile, (tile.across.0, tile.along.0));
    // SAFETY: passed on to the caller.
    with_bits!(dtype, B => unsafe {
        let target = PanelMut::<B>::from_raw(NonNull::new_unchecked(first.cast()), across, along);
        let packed = std::slice::from_raw_parts(scratch.cast(), rows * len);
        copy_panel(level, target, Panel::packed(packed, rows, len));
    })
}

/// # Safety
///
/// As for [`pack`].
unsafe fn pack_words<B: Word>(level: Level, scratch: *mut B, tile: &Tile) {
    let (rows, len) = (tile.across.0, tile.along.0);
    // SAFETY: passed on to the caller.
    let (source, target) = unsafe {
        (
            Panel::<B>::from_raw(
                NonNull::new_unchecked(tile.first.cast()),
                tile.across,
                tile.along,
            ),
            std::slice::from_raw_parts_mut(scratch, rows * len + SLACK / size_of::<B>()),
        )
    };
    match tile.along.1 {
        0 | 1 => dispatch!(level, simd => by_vectors(simd, target, source)),
        2 if len >= 32 => dispatch!(level, _simd => every_second(target, source)),
        _ => copy_panel(level, PanelMut::packed(target, rows, len), source),
    }
}

/// For rows that are contiguous, or one element repeated. What a row writes past its end, the next
/// overwrites.
#[inline(always)]
fn by_vectors<B: Word, S: Simd>(simd: S, target: &mut [B], source: Panel<'_, B>) {
    let ((rows, _), (len, stride), lanes) = (source.across(), source.along(), Vector::<B, S>::LEN);
    let whole = (len - 1) / lanes * lanes;
    for row in 0..rows {
        let (body, end) = target[row * len..][..whole + lanes].split_at_mut(whole);
        if stride == 0 {
            let vector = Vector::<B, S>::splat(simd, source.get(row, 0));
            for place in body.chunks_exact_mut(lanes) {
                vector.store_slice(place);
            }
            vector.store_slice(end);
        } else {
            let words = source.slice(row);
            for (index, place) in body.chunks_exact_mut(lanes).enumerate() {
                load::<B, S>(simd, words, index * lanes).store_slice(place);
            }
            load_padded(simd, &words[whole..]).store_slice(end);
        }
    }
}

/// With the stride as a constant, the compiler loads whole vectors and shuffles them.
#[inline(always)]
fn every_second<B: Word>(target: &mut [B], source: Panel<'_, B>) {
    for (row, places) in
        target.chunks_exact_mut(source.along().0).take(source.across().0).enumerate()
    {
        let first = source.lane(row).as_ptr();
        for (at, place) in places.iter_mut().enumerate() {
            // SAFETY: this is element `at` of the row.
            *place = unsafe { first.add(2 * at).read() };
        }
    }
}

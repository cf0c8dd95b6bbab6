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

/// Some layers of some rows of a tensor.
#[derive(Clone, Copy)]
pub struct Tile {
    pub first: *mut u8,
    pub layers: Axis,
    pub across: Axis,
    pub along: Axis,
}

impl Tile {
    /// The first element of each layer, and where that layer starts in scratch.
    #[inline(always)]
    fn layers<B>(self) -> impl Iterator<Item = (NonNull<B>, usize)> {
        (0..self.layers.0).filter_map(move |layer| {
            let first = self.first.cast::<B>().wrapping_offset(layer as isize * self.layers.1);
            Some((NonNull::new(first)?, layer * self.across.0 * self.along.0))
        })
    }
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
    let (rows, len) = (tile.across.0, tile.along.0);
    with_bits!(dtype, B => for (first, start) in tile.layers::<B>() {
        // SAFETY: passed on to the caller.
        let (target, packed) = unsafe {
            (
                PanelMut::from_raw(first, tile.across, tile.along),
                std::slice::from_raw_parts(scratch.cast::<B>().add(start), rows * len),
            )
        };
        copy_panel(level, target, Panel::packed(packed, rows, len));
    })
}

/// # Safety
///
/// As for [`pack`].
unsafe fn pack_words<B: Word>(level: Level, scratch: *mut B, tile: &Tile) {
    let (rows, len) = (tile.across.0, tile.along.0);
    let room = tile.layers.0 * rows * len + SLACK / size_of::<B>();
    // SAFETY: passed on to the caller.
    let target = unsafe { std::slice::from_raw_parts_mut(scratch, room) };
    // SAFETY: likewise.
    let source = |first| unsafe { Panel::<B>::from_raw(first, tile.across, tile.along) };
    let is_stepped = tile.along.1 == 2 && len >= 32;
    if !is_stepped && !matches!(tile.along.1, 0 | 1) {
        for (first, start) in tile.layers() {
            copy_panel(level, PanelMut::packed(&mut target[start..], rows, len), source(first));
        }
        return;
    }
    dispatch!(level, simd => for (first, start) in tile.layers() {
        if is_stepped {
            every_second(&mut target[start..], source(first));
        } else {
            by_vectors(simd, &mut target[start..], source(first));
        }
    });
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

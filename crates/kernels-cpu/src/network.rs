//! Bitonic sorting networks for up to a few vectors of words.

use fearless_simd::{Level, prelude::*};

use crate::simd::{MAX_LANES, Mask, Vector, Word, dispatch, is_wide, load, store};

/// The most vectors that [`sort_padded`] is the fastest way to sort.
pub const MAX_VECTORS: usize = 16;

/// Sorts at most [`MAX_VECTORS`] vectors of words.
#[inline(never)]
pub fn sort_few<B: Word>(level: Level, words: &mut [B]) {
    #[repr(align(64))]
    struct Aligned([u64; MAX_VECTORS * 8]);
    let mut padded = Aligned([0; _]);
    let padded = bytemuck::cast_slice_mut(&mut padded.0);
    padded[..words.len()].copy_from_slice(words);
    sort_padded(level, padded, words.len());
    words.copy_from_slice(&padded[..words.len()]);
}

/// Sorts the first `len` words, and overwrites the rest of the last vector that they reach.
pub fn sort_padded<B: Word>(level: Level, words: &mut [B], len: usize) {
    dispatch!(level, simd => sort_vectors(simd, words, len));
}

#[inline(always)]
fn sort_vectors<B: Word, S: Simd>(simd: S, words: &mut [B], len: usize) {
    if const { !is_wide::<S>() } {
        return words[..len].sort_unstable();
    }
    let lanes = Vector::<B, S>::LEN;
    let words = &mut words[..len.next_multiple_of(lanes)];
    let end = words.len();
    for at in (0..end).step_by(lanes) {
        let used = Vector::<B, S>::from_fn(simd, |lane| B::truncate(lane as u64))
            .simd_lt(B::truncate(lanes.min(len - at) as u64));
        let vector = used.select(load(simd, words, at), Vector::<B, S>::splat(simd, B::MAX));
        store::<B, S>(sort_lanes::<B, S>(simd, vector), words, at);
    }
    // Vectors past the end would hold the largest word, so no exchange with them has any effect.
    let mut run = lanes;
    while run < end {
        let mut distance = run;
        while distance >= lanes {
            let mirrored = distance == run;
            let mut high = distance;
            while high < end {
                let low = high ^ if mirrored { 2 * run - lanes } else { distance };
                let (a, b) = (load(simd, words, low), load(simd, words, high));
                let b = if mirrored { b.reverse() } else { b };
                store::<B, S>(a.min(b), words, low);
                store::<B, S>(a.max(b), words, high);
                high = (high + lanes) | distance;
            }
            distance /= 2;
        }
        for at in (0..end).step_by(lanes) {
            store::<B, S>(merge_lanes::<B, S>(simd, load(simd, words, at)), words, at);
        }
        run *= 2;
    }
}

/// Applies [`exchange`] at each pattern that the vector is wide enough for.
macro_rules! exchanges {
    ($simd:ident, $vector:ident, $($run:literal: $($pattern:literal)+;)+) => {{
        $(if const { $run <= Vector::<B, S>::LEN } {
            $($vector = exchange::<B, S, $pattern>($simd, $vector);)+
        })+
        $vector
    }};
}

/// Sorts the lanes of one vector.
#[inline(always)]
pub fn sort_lanes<B: Word, S: Simd>(simd: S, mut vector: Vector<B, S>) -> Vector<B, S> {
    exchanges!(simd, vector,
        2: 1; 4: 3 1; 8: 7 2 1; 16: 15 4 2 1; 32: 31 8 4 2 1; 64: 63 16 8 4 2 1;)
}

/// Sorts the lanes of a vector that is bitonic.
#[inline(always)]
fn merge_lanes<B: Word, S: Simd>(simd: S, mut vector: Vector<B, S>) -> Vector<B, S> {
    exchanges!(simd, vector, 64: 32; 32: 16; 16: 8; 8: 4; 4: 2; 2: 1;)
}

/// Puts in order each pair of lanes whose numbers differ by the bits of `PATTERN`.
#[inline(always)]
fn exchange<B: Word, S: Simd, const PATTERN: usize>(simd: S, vector: Vector<B, S>) -> Vector<B, S> {
    type Bytes<B, S> = <Vector<B, S> as SimdBase<S>>::ByteVector;
    let partners = const { &partner_bytes(PATTERN * size_of::<B>()) };
    let partners = Bytes::<B, S>::from_slice(simd, &partners[..Bytes::<B, S>::LEN]);
    let other = vector.swizzle_dyn(partners);
    let upper = Mask::<B, S>::from_bitmask(simd, const { upper_lanes(PATTERN) });
    upper.select(vector.max(other), vector.min(other))
}

const fn partner_bytes(pattern: usize) -> [u8; MAX_LANES] {
    let mut partners = [0; MAX_LANES];
    let mut byte = 0;
    while byte < MAX_LANES {
        partners[byte] = (byte ^ pattern) as u8;
        byte += 1;
    }
    partners
}

const fn upper_lanes(pattern: usize) -> u64 {
    let (mut flags, mut lane) = (0, 0);
    while lane < MAX_LANES {
        flags |= ((lane > lane ^ pattern) as u64) << lane;
        lane += 1;
    }
    flags
}

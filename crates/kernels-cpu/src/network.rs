//! Sorting networks for up to a few vectors of words.

use fearless_simd::{Level, prelude::*};

use crate::simd::{
    MAX_LANES, Mask, Vector, Word, dispatch, is_wide, load, load_padded, store, store_clipped,
    vector_bytes,
};

/// The vectors of the largest network.
const MAX_VECTORS: usize = 16;

/// The most words that [`sort_few`] takes.
#[inline]
pub fn capacity<B>(level: Level) -> usize {
    MAX_VECTORS * vector_bytes(level) / size_of::<B>()
}

/// Runs the body with each number below `$count`, which is at most 16, as a constant.
macro_rules! unrolled {
    ($name:ident < $count:expr => $body:expr) => {
        unrolled!(@each $name, $count, $body, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15)
    };
    (@each $name:ident, $count:expr, $body:expr, $($number:literal)*) => {{
        $(if const { $number < $count } {
            const $name: usize = $number;
            $body;
        })*
    }};
}

/// Sorts up to [`capacity`] words in registers. They are read from `source`, which is as long, if
/// there is one.
#[inline(never)]
pub fn sort_few<B: Word>(level: Level, words: &mut [B], source: Option<&[B]>) {
    dispatch!(level, simd => sort_few_vectors(simd, words, source));
}

#[inline(always)]
fn sort_few_vectors<B: Word, S: Simd>(simd: S, words: &mut [B], source: Option<&[B]>) {
    if const { is_wide::<S>() } {
        match words.len().div_ceil(Vector::<B, S>::LEN) {
            0 => {}
            1 => sort_registers::<B, S, 1>(simd, words, source),
            2 => sort_registers::<B, S, 2>(simd, words, source),
            3..=4 => sort_registers::<B, S, 4>(simd, words, source),
            5..=6 => sort_registers::<B, S, 6>(simd, words, source),
            7..=8 => sort_registers::<B, S, 8>(simd, words, source),
            9..=12 => sort_registers::<B, S, 12>(simd, words, source),
            13..=MAX_VECTORS => sort_registers::<B, S, MAX_VECTORS>(simd, words, source),
            _ => unreachable!("too many words for a network"),
        }
    } else {
        source.inspect(|source| words.copy_from_slice(source));
        words.sort_unstable();
    }
}

/// Sorts words that fill more than half of `N` vectors.
///
/// The order runs down each lane of all the vectors in turn, so that most exchanges are between
/// whole vectors and need no shuffle. It is turned at the end.
#[inline(always)]
fn sort_registers<B: Word, S: Simd, const N: usize>(
    simd: S,
    words: &mut [B],
    source: Option<&[B]>,
) {
    let (lanes, len) = (Vector::<B, S>::LEN, words.len());
    let source = &source.unwrap_or(words)[..len];
    let mut vectors = [Vector::<B, S>::splat(simd, B::MAX); N];
    unrolled!(I < N => vectors[I] = match I < N / 2 {
        true => load(simd, source, I * lanes),
        false => load_padded(simd, &source[len.min(I * lanes)..]),
    });
    unrolled!(HIGH < 4 => unrolled!(LOW < 16 => {
        if let Some((low, high)) = const { nth_pair(N, 16 * HIGH + LOW) } {
            order::<B, S>(&mut vectors, low, high);
        }
    }));
    macro_rules! merges {
        ($($run:literal: $mirror:literal $($pattern:literal)*;)+) => {$(
            if const { $run <= Vector::<B, S>::LEN } {
                exchange_mirrored::<B, S, N, $mirror>(simd, &mut vectors);
                $(exchange_each::<B, S, N, $pattern>(simd, &mut vectors);)*
                merge_down::<B, S, N>(&mut vectors);
            }
        )+};
    }
    merges!(2: 1; 4: 3 1; 8: 7 2 1; 16: 15 4 2 1; 32: 31 8 4 2 1; 64: 63 16 8 4 2 1;);
    // Modulo one less than the number of words, turning multiplies each one's place by `N`, or
    // divides it by the lanes. One round doubles it, or halves it.
    if const { N.is_power_of_two() } {
        unrolled!(_ROUND < N.ilog2() => interleave_halves::<B, S, N>(&mut vectors));
    } else {
        unrolled!(_ROUND < Vector::<B, S>::LEN.ilog2() => deinterleave_halves::<B, S, N>(&mut vectors));
    }
    unrolled!(I < N => match I < N / 2 {
        true => store::<B, S>(vectors[I], words, I * lanes),
        false => store_clipped(simd, vectors[I], &mut words[len.min(I * lanes)..]),
    });
}

#[inline(always)]
fn order<B: Word, S: Simd>(vectors: &mut [Vector<B, S>], low: usize, high: usize) {
    let (a, b) = (vectors[low], vectors[high]);
    (vectors[low], vectors[high]) = (a.min(b), a.max(b));
}

/// The first step of merging runs of whole lanes: each word meets its mirror image.
#[inline(always)]
fn exchange_mirrored<B: Word, S: Simd, const N: usize, const PATTERN: usize>(
    simd: S,
    vectors: &mut [Vector<B, S>; N],
) {
    if const { N == 1 } {
        vectors[0] = exchange::<B, S, PATTERN>(simd, vectors[0]);
    }
    let upper = Mask::<B, S>::from_bitmask(simd, const { upper_lanes(PATTERN) });
    unrolled!(I < N / 2 => {
        let (a, b) = (vectors[I], partners::<B, S, PATTERN>(simd, vectors[N - 1 - I]));
        let (least, most) = (a.min(b), a.max(b));
        vectors[I] = upper.select(most, least);
        vectors[N - 1 - I] = partners::<B, S, PATTERN>(simd, upper.select(least, most));
    });
}

#[inline(always)]
fn exchange_each<B: Word, S: Simd, const N: usize, const PATTERN: usize>(
    simd: S,
    vectors: &mut [Vector<B, S>; N],
) {
    unrolled!(I < N => vectors[I] = exchange::<B, S, PATTERN>(simd, vectors[I]));
}

/// Sorts each lane down the vectors, where it is bitonic: by halving, and then any threes.
#[inline(always)]
fn merge_down<B: Word, S: Simd, const N: usize>(vectors: &mut [Vector<B, S>; N]) {
    unrolled!(STEP < N.trailing_zeros() => unrolled!(I < N => {
        if const { matches!(I.checked_div(N >> (STEP + 1)), Some(half) if half % 2 == 0) } {
            order::<B, S>(vectors, I, I + (N >> (STEP + 1)));
        }
    }));
    unrolled!(I < N / 3 => if const { N.is_multiple_of(3) } {
        order::<B, S>(vectors, 3 * I, 3 * I + 2);
        order::<B, S>(vectors, 3 * I, 3 * I + 1);
        order::<B, S>(vectors, 3 * I + 1, 3 * I + 2);
    });
}

#[inline(always)]
fn deinterleave_halves<B: Word, S: Simd, const N: usize>(vectors: &mut [Vector<B, S>; N]) {
    let before = *vectors;
    unrolled!(I < N / 2 => {
        (vectors[I], vectors[I + N / 2]) = before[2 * I].deinterleave(before[2 * I + 1]);
    });
}

#[inline(always)]
fn interleave_halves<B: Word, S: Simd, const N: usize>(vectors: &mut [Vector<B, S>; N]) {
    let before = *vectors;
    unrolled!(I < N / 2 => {
        (vectors[2 * I], vectors[2 * I + 1]) = before[I].interleave(before[I + N / 2]);
    });
}

/// The pairs of places that Batcher's merge exchange compares to sort a number of words.
pub struct Pairs {
    len: usize,
    /// The bit of a place that this round sorts by.
    bit: usize,
    /// The merge step within the round. The first has this at twice the highest bit.
    step: usize,
    place: usize,
}

impl Pairs {
    pub const fn new(len: usize) -> Self {
        let step = len.next_power_of_two();
        Self { len, bit: step / 2, step, place: 0 }
    }

    pub const fn next(&mut self) -> Option<(usize, usize)> {
        let first_step = self.len.next_power_of_two();
        while self.bit > 0 {
            let is_first = self.step == first_step;
            let low = self.place;
            let high = low + if is_first { self.bit } else { self.step - self.bit };
            self.place += 1;
            if high >= self.len {
                (self.step, self.place) = (self.step / 2, 0);
                if self.step == self.bit {
                    (self.bit, self.step) = (self.bit / 2, first_step);
                }
            } else if (low & self.bit == 0) == is_first {
                return Some((low, high));
            }
        }
        None
    }
}

const fn nth_pair(len: usize, mut index: usize) -> Option<(usize, usize)> {
    let mut pairs = Pairs::new(len);
    while index > 0 {
        pairs.next();
        index -= 1;
    }
    pairs.next()
}

/// Puts in order each pair of lanes whose numbers differ by the bits of `PATTERN`.
#[inline(always)]
fn exchange<B: Word, S: Simd, const PATTERN: usize>(simd: S, vector: Vector<B, S>) -> Vector<B, S> {
    let other = partners::<B, S, PATTERN>(simd, vector);
    let upper = Mask::<B, S>::from_bitmask(simd, const { upper_lanes(PATTERN) });
    upper.select(vector.max(other), vector.min(other))
}

/// Swaps each such pair of lanes.
#[inline(always)]
fn partners<B: Word, S: Simd, const PATTERN: usize>(simd: S, vector: Vector<B, S>) -> Vector<B, S> {
    type Bytes<B, S> = <Vector<B, S> as SimdBase<S>>::ByteVector;
    let bytes = const { &partner_bytes(PATTERN * size_of::<B>()) };
    vector.swizzle_dyn(Bytes::<B, S>::from_slice(simd, &bytes[..Bytes::<B, S>::LEN]))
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

//! The four widths that kernels are written for, and the instruction sets they are compiled for.

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64 as x86;

use bytemuck::Pod;
use fearless_simd::{Level, SimdIntElement, prelude::*};
use ordinate_tensor::Element;

/// An unsigned integer that holds an element's bits, or its key.
pub trait Word: SimdIntElement<Signed: Pod> + Element + Pod + Into<u64> {
    const ZERO: Self;
    const ONE: Self;
    const MAX: Self;

    /// The low bits of `value`.
    fn truncate(value: u64) -> Self;
}

macro_rules! words {
    ($($type:ty)*) => {$(
        impl Word for $type {
            const ZERO: Self = 0;
            const ONE: Self = 1;
            const MAX: Self = <$type>::MAX;

            #[inline(always)]
            fn truncate(value: u64) -> Self {
                value as Self
            }
        }
    )*};
}
words!(u8 u16 u32 u64);

/// The widest vector of `B` in the instruction set `S`.
pub type Vector<B, S> = <B as SimdIntElement>::Native<S>;
/// One flag per lane of a [`Vector`].
pub type Mask<B, S> = <Vector<B, S> as SimdBase<S>>::Mask;

/// The most lanes that any vector has, and the number of flags in a `u64`.
pub const MAX_LANES: usize = 64;

/// The bytes that memory is read in.
pub const CACHE_LINE: usize = 64;

/// Compiles `$body` for each instruction set, and runs the best one that `$level` allows.
///
/// All that it calls must be `#[inline(always)]`. x86 gets three of fearless_simd's four levels,
/// which saves a quarter of the build.
macro_rules! dispatch {
    ($level:expr, $simd:ident => $body:expr) => {{
        let level: fearless_simd::Level = $level;
        #[cfg(target_arch = "x86_64")]
        let result = $crate::simd::dispatch!(@first level, $simd, $body, as_avx512 as_avx2 as_sse2);
        #[cfg(not(target_arch = "x86_64"))]
        let result = fearless_simd::dispatch!(level, $simd => $body);
        result
    }};
    (@first $level:ident, $simd:ident, $body:expr, $($token:ident)*) => {
        $(if let Some($simd) = $level.$token() {
            fearless_simd::Simd::vectorize($simd, #[inline(always)] || $body)
        } else)* {
            unreachable!("every x86-64 processor has SSE2")
        }
    };
}
pub(crate) use dispatch;

/// The size of a vector at this level.
#[inline]
pub fn vector_bytes(level: Level) -> usize {
    fn bytes<S: Simd>(_: S) -> usize {
        S::u8s::LEN
    }
    dispatch!(level, simd => bytes(simd))
}

/// Whether shuffling lanes beats scalar code. With 16-byte vectors it does not.
pub const fn is_wide<S: Simd>() -> bool {
    S::u8s::LEN > 16
}

/// The vector that starts at `words[at]`.
#[inline(always)]
pub fn load<B: Word, S: Simd>(simd: S, words: &[B], at: usize) -> Vector<B, S> {
    Vector::<B, S>::from_slice(simd, &words[at..at + Vector::<B, S>::LEN])
}

/// Writes a vector from `words[at]` on.
#[inline(always)]
pub fn store<B: Word, S: Simd>(vector: Vector<B, S>, words: &mut [B], at: usize) {
    vector.store_slice(&mut words[at..at + Vector::<B, S>::LEN]);
}

/// The first words of a slice that may be shorter than a vector, and then [`Word::MAX`].
#[inline(always)]
pub fn load_padded<B: Word, S: Simd>(simd: S, words: &[B]) -> Vector<B, S> {
    let count = words.len().min(Vector::<B, S>::LEN);
    let mut vector = Vector::<B, S>::splat(simd, B::MAX);
    let to = vector.as_mut_slice();
    match simd.level() {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: the level has these instructions. They read `count` words and write one vector.
        Level::Avx512(_) => unsafe {
            let used = x86::_bzhi_u64(u64::MAX, (count * size_of::<B>()) as u32);
            let bytes =
                x86::_mm512_mask_loadu_epi8(x86::_mm512_set1_epi8(-1), used, words.as_ptr().cast());
            x86::_mm512_storeu_si512(to.as_mut_ptr().cast(), bytes);
        },
        #[cfg(target_arch = "x86_64")]
        // SAFETY: as above.
        Level::Avx2(_) if size_of::<B>() >= 4 => unsafe {
            let used = first_bytes(count * size_of::<B>());
            let unused = x86::_mm256_xor_si256(used, x86::_mm256_set1_epi8(-1));
            let bytes = x86::_mm256_or_si256(
                x86::_mm256_maskload_epi32(words.as_ptr().cast(), used),
                unused,
            );
            x86::_mm256_storeu_si256(to.as_mut_ptr().cast(), bytes);
        },
        _ => to[..count].copy_from_slice(&words[..count]),
    }
    vector
}

/// Writes as many lanes as `words` has room for.
#[inline(always)]
pub fn store_clipped<B: Word, S: Simd>(simd: S, vector: Vector<B, S>, words: &mut [B]) {
    let count = words.len().min(Vector::<B, S>::LEN);
    let from = vector.as_slice();
    match simd.level() {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: the level has these instructions. They read one vector and write `count` words.
        Level::Avx512(_) => unsafe {
            let used = x86::_bzhi_u64(u64::MAX, (count * size_of::<B>()) as u32);
            let bytes = x86::_mm512_loadu_si512(from.as_ptr().cast());
            x86::_mm512_mask_storeu_epi8(words.as_mut_ptr().cast(), used, bytes);
        },
        #[cfg(target_arch = "x86_64")]
        // SAFETY: as above.
        Level::Avx2(_) if size_of::<B>() >= 4 => unsafe {
            let used = first_bytes(count * size_of::<B>());
            let bytes = x86::_mm256_loadu_si256(from.as_ptr().cast());
            x86::_mm256_maskstore_epi32(words.as_mut_ptr().cast(), used, bytes);
        },
        _ => words[..count].copy_from_slice(&from[..count]),
    }
}

/// An AVX2 mask for the first `count` bytes, a multiple of 4.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
#[inline]
fn first_bytes(count: usize) -> x86::__m256i {
    let offsets = x86::_mm256_setr_epi32(0, 4, 8, 12, 16, 20, 24, 28);
    x86::_mm256_cmpgt_epi32(x86::_mm256_set1_epi32(count as i32), offsets)
}

/// Starts to fetch the memory that lies a way past `words`, up to as far past their end.
///
/// The processor's own prefetcher stops at each page, and stalls at each mispredicted branch.
#[inline(always)]
pub fn read_ahead<B>(words: &[B]) {
    read_past(words, 8 << 10);
}

/// [`read_ahead`] for a loop that only waits for memory, which a shorter way serves better.
#[inline(always)]
pub fn read_just_ahead<B>(words: &[B]) {
    read_past(words, 3 << 9);
}

#[inline(always)]
fn read_past<B>(words: &[B], bytes: usize) {
    for line in 0..size_of_val(words).div_ceil(CACHE_LINE) {
        prefetch(words.as_ptr().wrapping_byte_add(bytes + line * CACHE_LINE));
    }
}

/// Starts to fetch the cache line at any address, valid or not.
#[inline(always)]
pub fn prefetch<B>(address: *const B) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch reads nothing and cannot fault.
    unsafe {
        x86::_mm_prefetch::<{ x86::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// Moves the lanes of `mask` to the front, in order. The other lanes hold anything.
#[inline(always)]
pub fn compress<B: Word, S: Simd>(vector: Vector<B, S>, mask: Mask<B, S>) -> Vector<B, S> {
    // AMD's AVX-512 waits for the old value of the result's register, even to fill it with zeros.
    if const { S::u8s::LEN == 64 } {
        vector.compress_merge(mask, vector)
    } else {
        vector.compress(mask)
    }
}

/// Writes the flagged lanes from `words[*at]` on, and moves `at` past them.
///
/// The rest of a whole vector is overwritten too. Flags past the last lane are ignored.
#[inline(always)]
pub fn store_flagged<B: Word, S: Simd>(
    simd: S,
    vector: Vector<B, S>,
    flags: u64,
    words: &mut [B],
    at: &mut usize,
) {
    let flags = flags & low_flags(Vector::<B, S>::LEN);
    store::<B, S>(compress::<B, S>(vector, Mask::<B, S>::from_bitmask(simd, flags)), words, *at);
    *at += flags.count_ones() as usize;
}

/// Flags for the first `count` lanes, of which there are 1 to 64.
#[inline(always)]
pub const fn low_flags(count: usize) -> u64 {
    u64::MAX >> (MAX_LANES - count)
}

/// The numbers of the flags that are set, in rising order.
#[inline(always)]
pub fn flagged(mut flags: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (flags != 0).then(|| flags.trailing_zeros() as usize);
        flags &= flags.wrapping_sub(1);
        lane
    })
}

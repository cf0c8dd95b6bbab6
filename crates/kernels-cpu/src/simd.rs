//! The four widths that kernels are written for, and the instruction sets they are compiled for.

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

/// Starts to fetch the memory that lies a way past `words`, up to as far past their end.
///
/// The processor's own prefetcher stops at each page, and stalls at each mispredicted branch.
#[inline(always)]
pub fn read_ahead<B>(words: &[B]) {
    const DISTANCE: usize = 8 << 10;
    for line in 0..size_of_val(words).div_ceil(CACHE_LINE) {
        prefetch(words.as_ptr().wrapping_byte_add(DISTANCE + line * CACHE_LINE));
    }
}

/// Starts to fetch the cache line at any address, valid or not.
#[inline(always)]
pub fn prefetch<B>(address: *const B) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch reads nothing and cannot fault.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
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
    store::<B, S>(vector.compress(Mask::<B, S>::from_bitmask(simd, flags)), words, *at);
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

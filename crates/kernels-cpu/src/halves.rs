//! Vectors of f32 from and to f32, f16 and bf16 in memory.

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64 as x86;

use bytemuck::cast_slice;
use fearless_simd::{Level, prelude::*};
use ordinate_tensor::{DType, Number};

/// The first vector of `elements`, as f32.
#[inline(always)]
pub fn load_f32<T: Number, S: Simd>(simd: S, elements: &[T]) -> S::f32s {
    let elements = &elements[..S::f32s::LEN];
    let mut vector = S::f32s::splat(simd, 0.0);
    let lanes = vector.as_mut_slice();
    match (T::DTYPE, simd.level()) {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: the level has these instructions. They read and write one vector's lanes.
        (DType::F16, Level::Avx512(_)) => unsafe {
            let halves = x86::_mm256_loadu_si256(elements.as_ptr().cast());
            x86::_mm512_storeu_ps(lanes.as_mut_ptr(), x86::_mm512_cvtph_ps(halves));
        },
        #[cfg(target_arch = "x86_64")]
        // SAFETY: as above.
        (DType::F16, Level::Avx2(_)) => unsafe {
            let halves = x86::_mm_loadu_si128(elements.as_ptr().cast());
            x86::_mm256_storeu_ps(lanes.as_mut_ptr(), x86::_mm256_cvtph_ps(halves));
        },
        // `half` tests for a NaN, which a shift need not.
        (DType::BF16, _) => {
            for (lane, &bits) in lanes.iter_mut().zip(cast_slice::<T, u16>(elements)) {
                *lane = f32::from_bits(u32::from(bits) << 16);
            }
        }
        _ => lanes.iter_mut().zip(elements).for_each(|(lane, element)| *lane = element.cast()),
    }
    vector
}

/// Rounds a vector into the first of `elements`.
#[inline(always)]
pub fn store_f32<T: Number, S: Simd>(simd: S, vector: S::f32s, elements: &mut [T]) {
    let (lanes, elements) = (vector.as_slice(), &mut elements[..S::f32s::LEN]);
    match (T::DTYPE, simd.level()) {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: the level has these instructions. They read and write one vector's lanes.
        (DType::F16, Level::Avx512(_)) => unsafe {
            let floats = x86::_mm512_loadu_ps(lanes.as_ptr());
            let halves = x86::_mm512_cvtps_ph::<{ x86::_MM_FROUND_TO_NEAREST_INT }>(floats);
            x86::_mm256_storeu_si256(elements.as_mut_ptr().cast(), halves);
        },
        #[cfg(target_arch = "x86_64")]
        // SAFETY: as above.
        (DType::F16, Level::Avx2(_)) => unsafe {
            let floats = x86::_mm256_loadu_ps(lanes.as_ptr());
            let halves = x86::_mm256_cvtps_ph::<{ x86::_MM_FROUND_TO_NEAREST_INT }>(floats);
            x86::_mm_storeu_si128(elements.as_mut_ptr().cast(), halves);
        },
        _ => elements.iter_mut().zip(lanes).for_each(|(element, lane)| *element = lane.cast()),
    }
}

#[cfg(test)]
mod tests {
    use ordinate_tensor::{bf16, f16};

    use super::*;
    use crate::{simd::dispatch, testing::levels};

    #[inline(always)]
    fn scaled<T: Number, S: Simd>(simd: S, elements: &[T]) -> Vec<T> {
        let mut results = elements.to_vec();
        for chunk in results.chunks_mut(S::f32s::LEN) {
            store_f32(simd, load_f32(simd, chunk) * 1.5, chunk);
        }
        results
    }

    fn agrees_with_casts<T: Number>(of_bits: fn(u16) -> T) {
        let all: Vec<_> = (0..=u16::MAX).map(of_bits).collect();
        for level in levels() {
            for (found, element) in dispatch!(level, simd => scaled(simd, &all)).iter().zip(&all) {
                let wanted: T = (element.cast::<f32>() * 1.5).cast();
                assert!(*found == wanted || (found.cast::<f32>() + element.cast::<f32>()).is_nan());
                assert_eq!(found.cast::<f32>().is_nan(), element.cast::<f32>().is_nan());
            }
        }
    }

    #[test]
    fn every_half_is_widened_and_rounded() {
        agrees_with_casts(f16::from_bits);
        agrees_with_casts(bf16::from_bits);
    }
}

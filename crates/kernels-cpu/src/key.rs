//! Unsigned keys that rise in the wanted order, whatever the dtype and direction.

use bytemuck::cast;
use fearless_simd::{Level, prelude::*};
use ordinate_tensor::{Encoding, Order};

use crate::simd::{Vector, Word, dispatch, load, read_ahead, store};

/// The map from an element's bits to its key. Equal elements get equal keys.
///
/// One formula serves every encoding and order, so kernels are compiled once per width: take the
/// magnitude, cap it, negate it for a negative number, and flip some bits.
#[derive(Clone, Copy, Debug)]
pub struct KeyMap<B> {
    magnitude: B,
    /// Merges the NaNs.
    cap: B,
    /// Bits below this, as signed integers, are negated. That leaves out a float's negative NaNs.
    negate_below: B,
    flip: B,
}

impl<B: Word> KeyMap<B> {
    pub fn new(encoding: Encoding, order: Order) -> Self {
        let all: u64 = B::MAX.into();
        let sign = all ^ (all >> 1);
        // No signed integer is below the one whose bits are `sign`.
        let (magnitude, cap, negate_below, flip) = match (encoding, order.by_magnitude) {
            (Encoding::Unsigned, _) => (all, all, sign, 0),
            (Encoding::Signed, false) => (all, all, sign, sign),
            (Encoding::Signed, true) => (all, all, 0, 0),
            (Encoding::Float { infinity }, false) => {
                (!sign, infinity + 1, sign + infinity + 1, sign)
            }
            (Encoding::Float { infinity }, true) => (!sign, infinity + 1, sign, 0),
        };
        let flip = if order.descending { !flip } else { flip };
        let [magnitude, cap, negate_below, flip] =
            [magnitude, cap, negate_below, flip].map(B::truncate);
        Self { magnitude, cap, negate_below, flip }
    }

    /// The same map, but all magnitudes from `cap` up are equal.
    pub fn capped(self, cap: B) -> Self {
        Self { cap, ..self }
    }

    #[inline(always)]
    pub fn key(self, bits: B) -> B {
        let magnitude = (bits & self.magnitude).min(self.cap);
        let negative = cast::<B, B::Signed>(bits) < cast(self.negate_below);
        let negated = B::truncate(magnitude.into().wrapping_neg());
        (if negative { negated } else { magnitude }) ^ self.flip
    }

    /// [`key`](Self::key) for each lane.
    #[inline(always)]
    pub fn keys<S: Simd, V: SimdInt<S, Element = B>>(self, simd: S, bits: V) -> V {
        let magnitude = (bits & self.magnitude).min(self.cap);
        let negate_below = V::splat(simd, self.negate_below);
        let negative = bits.cast_signed().simd_lt(negate_below.cast_signed());
        let negated = V::splat(simd, B::ZERO) - magnitude;
        negative.select(negated, magnitude) ^ self.flip
    }

    /// The bits of an element with this key, unless the order [drops signs](Self::drops_signs).
    #[inline(always)]
    pub fn bits(self, key: B) -> B {
        let (number, sign) = (key ^ self.flip, !self.magnitude);
        let negated = B::truncate(number.into().wrapping_neg());
        if number & sign == B::ZERO { number } else { negated | sign }
    }

    /// Whether these are the bits of a float's zero or NaN, which share their key with others.
    #[inline(always)]
    pub fn is_merged(self, bits: B) -> bool {
        let below_infinity =
            if self.magnitude == B::MAX { B::MAX } else { self.cap - B::truncate(2) };
        B::truncate((bits & self.magnitude).into().wrapping_sub(1)) > below_infinity
    }

    /// Whether a negative number shares its key with a positive one.
    pub fn drops_signs(self) -> bool {
        self.key(B::ONE)
            == self.key(if self.magnitude == B::MAX { B::MAX } else { !self.magnitude | B::ONE })
    }

    /// Writes the key of each element of `bits`, and returns the largest.
    pub fn write_keys(self, level: Level, bits: &[B], keys: &mut [B]) -> B {
        dispatch!(level, simd => self.write_vectors(simd, bits, &mut keys[..bits.len()]))
    }

    #[inline(always)]
    fn write_vectors<S: Simd>(self, simd: S, bits: &[B], keys: &mut [B]) -> B {
        let lanes = Vector::<B, S>::LEN;
        let Some(last) = bits.len().checked_sub(lanes) else {
            return keys.iter_mut().zip(bits).fold(B::ZERO, |largest, (key, &bits)| {
                *key = self.key(bits);
                largest.max(*key)
            });
        };
        // The last vector overlaps the one before it.
        let mut largest = self.keys(simd, load(simd, bits, last));
        store::<B, S>(largest, keys, last);
        for (bits, keys) in bits.chunks_exact(lanes).zip(keys.chunks_exact_mut(lanes)) {
            read_ahead(bits);
            let vector = self.keys(simd, load(simd, bits, 0));
            vector.store_slice(keys);
            largest = largest.max(vector);
        }
        largest.reduce_max()
    }
}

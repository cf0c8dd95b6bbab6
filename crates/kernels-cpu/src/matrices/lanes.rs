//! Matrices whose elements are vectors.

use bytemuck::Pod;
use fearless_simd::{SimdFloatElement, prelude::*};
use ordinate_tensor::Element;

use crate::simd::Word;

/// f32 or f64.
pub trait Float: SimdFloatElement + Element + Pod {
    /// What its elements are moved as.
    type Word: Word;
    const EPSILON: f64;

    fn of(value: f64) -> Self;
    /// A whole number below 2^16, as an integer.
    fn to_index(self) -> u32;
    /// The normal power of two nearest below this magnitude, or infinity if it is not finite.
    fn binade(self) -> Self;
}

macro_rules! floats {
    ($($type:ident $Word:ident;)*) => {$(
        impl Float for $type {
            type Word = $Word;
            const EPSILON: f64 = $type::EPSILON as f64;

            #[inline(always)]
            fn of(value: f64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn to_index(self) -> u32 {
                // Adding this leaves the number in the low bits, in a way that vectorises.
                (self + 1.0 / Self::EPSILON).to_bits() as u16 as u32
            }

            #[inline(always)]
            fn binade(self) -> Self {
                let exponent = self.to_bits() & Self::INFINITY.to_bits();
                Self::from_bits(exponent.max(Self::MIN_POSITIVE.to_bits()))
            }
        }
    )*};
}
floats!(f32 u32; f64 u64;);

/// The widest vector of `T` in the instruction set `S`.
pub type Floats<T, S> = <T as SimdFloatElement>::Native<S>;

/// The first of each vector's worth of `count` places.
#[inline(always)]
pub fn vectors<T: Float, S: Simd>(_: S, count: usize) -> impl Iterator<Item = usize> {
    (0..count).step_by(Floats::<T, S>::LEN)
}

/// One vector's worth of the matrices of a [`Tile`](super::groups::Tile).
pub struct Lanes<'a, T, S> {
    pub simd: S,
    pub elements: &'a mut [T],
    pub rows: usize,
    pub columns: usize,
    pub row_pitch: usize,
    pub column_pitch: usize,
}

impl<T: Float, S: Simd> Lanes<'_, T, S> {
    #[inline(always)]
    pub fn splat(&self, value: f64) -> Floats<T, S> {
        Floats::<T, S>::splat(self.simd, T::of(value))
    }

    #[inline(always)]
    pub fn get(&self, row: usize, column: usize) -> Floats<T, S> {
        let at = row * self.row_pitch + column * self.column_pitch;
        Floats::<T, S>::from_slice(self.simd, &self.elements[at..at + Floats::<T, S>::LEN])
    }

    #[inline(always)]
    pub fn set(&mut self, row: usize, column: usize, value: Floats<T, S>) {
        let at = row * self.row_pitch + column * self.column_pitch;
        value.store_slice(&mut self.elements[at..at + Floats::<T, S>::LEN]);
    }

    /// The same matrices, with rows for columns.
    #[inline(always)]
    pub fn transposed(&mut self) -> Lanes<'_, T, S> {
        Lanes {
            simd: self.simd,
            elements: self.elements,
            rows: self.columns,
            columns: self.rows,
            row_pitch: self.column_pitch,
            column_pitch: self.row_pitch,
        }
    }

    /// Exchanges two rows in the lanes of `mask`.
    #[inline(always)]
    pub fn exchange_rows(&mut self, p: usize, q: usize, mask: <Floats<T, S> as SimdBase<S>>::Mask) {
        for column in 0..self.columns {
            let (x, y) = (self.get(p, column), self.get(q, column));
            self.set(p, column, mask.select(y, x));
            self.set(q, column, mask.select(x, y));
        }
    }
}

impl<S: Simd> Lanes<'_, u32, S> {
    /// Writes whole numbers below 2^16 to a column of the one row.
    #[inline(always)]
    pub fn set_indices<T: Float>(&mut self, column: usize, values: Floats<T, S>) {
        let indices = &mut self.elements[column * self.column_pitch..][..Floats::<T, S>::LEN];
        for (index, value) in indices.iter_mut().zip(values.as_slice()) {
            *index = value.to_index();
        }
    }
}

//! What the functions need of f32 and f64.

use num_traits::Float;

/// f32 or f64.
pub trait Real: Float + 'static {
    /// The stored bits of the significand.
    const FRACTION_BITS: u32;
    /// The exponent of the largest power of two.
    const MAX_EXPONENT: u32;
    /// Adding this rounds to an integer, which the sum holds in its low bits.
    const ROUNDER: Self;

    /// The one of the two that has this type.
    fn either(single: f32, double: f64) -> Self;

    /// The nearest to a constant.
    #[inline(always)]
    fn of(constant: f64) -> Self {
        Self::either(constant as f32, constant)
    }

    /// `2^n`, for `self = n + ROUNDER`, if that is a normal number.
    fn power_of_two(self) -> Self;

    /// Whether a bit of `n` is set, for `self = n + ROUNDER`.
    fn has_bit(self, bit: u32) -> bool;

    /// `e` and `m` of a positive, normal `self = 2^e m`, with `m` from `1 / sqrt 2` to `sqrt 2`.
    fn exponent_and_rest(self) -> (Self, Self);

    /// The nearest whole number, and the even one on a tie.
    fn nearest_whole(self) -> Self;

    /// The magnitude of `self` with the sign of `sign`.
    fn with_sign_of(self, sign: Self) -> Self;
}

macro_rules! reals {
    ($($type:ident $Bits:ident $Signed:ident $place:tt;)*) => {$(
        impl Real for $type {
            const FRACTION_BITS: u32 = $type::MANTISSA_DIGITS - 1;
            const MAX_EXPONENT: u32 = $type::MAX_EXP as u32 - 1;
            const ROUNDER: Self = (3u64 << (Self::FRACTION_BITS - 1)) as Self;

            #[inline(always)]
            fn either(single: f32, double: f64) -> Self {
                (single, double).$place
            }

            #[inline(always)]
            fn power_of_two(self) -> Self {
                let exponent = self.to_bits() << Self::FRACTION_BITS;
                Self::from_bits(exponent.wrapping_add($type::to_bits(1.0)))
            }

            #[inline(always)]
            fn has_bit(self, bit: u32) -> bool {
                self.to_bits() & (1 << bit) != 0
            }

            #[inline(always)]
            fn exponent_and_rest(self) -> (Self, Self) {
                let above = self.to_bits().wrapping_sub(std::$type::consts::FRAC_1_SQRT_2.to_bits());
                let exponent = (above as $Signed >> Self::FRACTION_BITS) as $Bits;
                (
                    Self::from_bits(exponent.wrapping_add(Self::ROUNDER.to_bits())) - Self::ROUNDER,
                    Self::from_bits(self.to_bits().wrapping_sub(exponent << Self::FRACTION_BITS)),
                )
            }

            #[inline(always)]
            fn nearest_whole(self) -> Self {
                self.round_ties_even()
            }

            #[inline(always)]
            fn with_sign_of(self, sign: Self) -> Self {
                self.copysign(sign)
            }
        }
    )*};
}
reals!(f32 u32 i32 0; f64 u64 i64 1;);

/// Coefficients for each precision, the constant term first.
pub struct Polynomial {
    pub single: &'static [f32],
    pub double: &'static [f64],
}

impl Polynomial {
    #[inline(always)]
    pub fn at<F: Real>(&self, x: F) -> F {
        let len = if size_of::<F>() == 4 { self.single.len() } else { self.double.len() };
        let coefficient =
            |at: usize| F::either(self.single.get(at).copied().unwrap_or(0.0), self.double[at]);
        // The even and the odd terms make two short chains of dependent instructions.
        let square = x * x;
        let mut sums = [coefficient(len - 1), coefficient(len - 2)];
        for at in (0..len - 2).rev() {
            sums = [sums[1], sums[0].mul_add(square, coefficient(at))];
        }
        sums[0].mul_add(x, sums[1])
    }
}

/// Both arguments are evaluated, so that the choice needs no branch.
#[inline(always)]
pub fn select<F>(condition: bool, yes: F, no: F) -> F {
    if condition { yes } else { no }
}

//! Elements as numbers: the types that arithmetic is done in, and conversions between dtypes.
//!
//! `common/number.cuh` follows the same rules on the GPU.

use half::{bf16, f16};

use crate::{DType, Element};

/// An [`Element`] that converts to every other.
///
/// Integers wrap into integers. Floats are cut toward 0 and saturate, and a NaN gives 0. All but 0
/// is true. A float result is the nearest one, rounded once.
///
/// ```
/// use ordinate_tensor::{Number, bf16};
/// assert_eq!((300i32.cast::<u8>(), 300.5f32.cast::<u8>()), (44, 255));
/// assert_eq!(bf16::ONE.to_math(), 1f32);
/// ```
pub trait Number: Element {
    /// What arithmetic is done in: f32 for the halves, and the type itself otherwise.
    type Math: Number;

    /// This number as another type.
    fn cast<T: Number>(self) -> T;

    /// [`cast`](Self::cast) to [`Math`](Self::Math), which is exact.
    #[inline(always)]
    fn to_math(self) -> Self::Math {
        self.cast()
    }

    #[doc(hidden)]
    fn of_i64(value: i64) -> Self;
    #[doc(hidden)]
    fn of_u64(value: u64) -> Self;
    #[doc(hidden)]
    fn of_f32(value: f32) -> Self;
    #[doc(hidden)]
    fn of_f64(value: f64) -> Self;
}

macro_rules! numbers {
    ($($type:ty: $Math:ty, $of:ident, $value:ident => [$i64:expr, $u64:expr, $f32:expr, $f64:expr];)*) => {$(
        impl Number for $type {
            type Math = $Math;

            #[inline(always)]
            fn cast<T: Number>(self) -> T { T::$of(self.into()) }
            #[inline(always)]
            fn of_i64($value: i64) -> Self { $i64 }
            #[inline(always)]
            fn of_u64($value: u64) -> Self { $u64 }
            #[inline(always)]
            fn of_f32($value: f32) -> Self { $f32 }
            #[inline(always)]
            fn of_f64($value: f64) -> Self { $f64 }
        }
    )*};
    (@primitive $($type:ty, $of:ident;)*) => {
        numbers!($($type: $type, $of, v => [v as $type, v as $type, v as $type, v as $type];)*);
    };
    (@half $($type:ty, $round:expr;)*) => {
        numbers!($($type: f32, of_f32, v => [
            Self::of_f64(odd_f64(v.unsigned_abs()).copysign(v as f64)),
            Self::of_f64(odd_f64(v)),
            $round(v),
            $round(odd_f32(v))
        ];)*);
    };
}

numbers!(bool: bool, of_u64, v => [v != 0, v != 0, v != 0.0, v != 0.0];);
numbers!(@half f16, f16::from_f32; bf16, bf16::from_f32;);
numbers!(@primitive
    u8, of_u64; u16, of_u64; u32, of_u64; u64, of_u64;
    i8, of_i64; i16, of_i64; i32, of_i64; i64, of_i64;
    f32, of_f32; f64, of_f64;
);

/// Truncates, and sets the last bit if anything was lost, so that a later rounding is the only one.
///
/// `half`'s own `from_f64` rounds twice, or ignores the low bits.
#[inline(always)]
fn odd_f32(value: f64) -> f32 {
    let nearest = value as f32;
    let truncated = nearest.to_bits() - u32::from(f64::from(nearest).abs() > value.abs());
    f32::from_bits(truncated | u32::from(f64::from(nearest) != value))
}

/// The same for an integer that may have more than 53 bits.
#[inline(always)]
fn odd_f64(value: u64) -> f64 {
    const LOST: u64 = (1 << 11) - 1;
    (if value >> 53 == 0 { value } else { (value | ((value & LOST) + LOST)) & !LOST }) as f64
}

impl DType {
    /// The dtype of a sum or a product of these elements: integers and bool give i64, but u64 and
    /// floats stay as they are.
    pub const fn of_totals(self) -> Self {
        if self.is_float() || matches!(self, Self::U64) { self } else { Self::I64 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rounds_once<T: Number>(of_bits: fn(u16) -> T, infinity: u16) {
        for low in (0..infinity - 1).flat_map(|bits| [bits, bits | 0x8000]) {
            let wanted = [low, low + low % 2, low + 1].map(of_bits);
            let middle = (wanted[0].cast::<f64>() + wanted[2].cast::<f64>()) / 2.0;
            let near = |step| f64::from_bits(middle.to_bits().wrapping_add_signed(step));
            assert_eq!([-1, 0, 1].map(|step| near(step).cast::<T>()), wanted);
            if (4096.0..9e18).contains(&middle.abs()) {
                let near = |step| middle as i64 + step * middle.signum() as i64;
                assert_eq!([-1, 0, 1].map(|step| near(step).cast::<T>()), wanted);
            }
        }
    }

    #[test]
    fn halves_are_rounded_once_on_both_sides_of_every_midpoint() {
        rounds_once(f16::from_bits, 0x7c00);
        rounds_once(bf16::from_bits, 0x7f80);
    }

    #[test]
    fn integers_wrap_and_floats_saturate() {
        assert_eq!((-1i8).cast::<u64>(), u64::MAX);
        assert_eq!([f32::NAN, -1.9, 1e30].map(Number::cast::<i16>), [0, -1, i16::MAX]);
        assert_eq!([f64::NAN, -0.0, 1e-300].map(Number::cast::<bool>), [true, false, true]);
    }
}

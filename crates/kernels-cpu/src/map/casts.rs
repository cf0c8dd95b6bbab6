//! Conversions between dtypes, with the results of `Number::cast`.

use fearless_simd::prelude::*;
use ordinate_tensor::{
    DType::{self, *},
    Number, bf16, f16, with_bits,
};

use super::{
    block::{Block, Elements, Loop, each},
    integers::with_integer,
};
use crate::{
    halves::{load_f32, store_f32},
    math::select,
    simd::dispatch,
};

/// The dtype that loops take in place of this one, and which holds it exactly.
pub fn widened(dtype: DType) -> DType {
    match dtype {
        Bool => U8,
        F16 | BF16 => F32,
        _ => dtype,
    }
}

/// The loop at the middle of a cast, with what it reads and writes. Each end has a [`direct`] loop.
pub fn route(from: DType, to: DType) -> (DType, Loop, DType) {
    let wide = widened(from);
    match (direct(from, to), direct(wide, to)) {
        (Some(cast), _) => (from, cast, to),
        (None, Some(cast)) => (wide, cast, to),
        (None, None) if from == F64 => (F64, each!(|a: f64| odd_f32(a)), F32),
        (None, None) => (wide, with_integer!(wide, T => each!(|a: T| integer_to_odd_f32(a))), F32),
    }
}

/// One loop for a cast. Halves have one only to bool and with f32, and bool only to bytes.
pub fn direct(from: DType, to: DType) -> Option<Loop> {
    Some(match (from, to) {
        (Bool, Bool | U8 | I8) | (U8 | I8, Bool) => each!(|a: u8| a != 0),
        _ if from == to => with_bits!(from, B => copy::<B>),
        (U16 | I16, Bool) => each!(|a: u16| a != 0),
        (U32 | I32, Bool) => each!(|a: u32| a != 0),
        (U64 | I64, Bool) => each!(|a: u64| a != 0),
        (F16 | BF16, Bool) => each!(|a: u16| a << 1 != 0),
        (F32, Bool) => each!(|a: f32| a != 0.0),
        (F64, Bool) => each!(|a: f64| a != 0.0),
        (F16, F32) => through_f32::<f16, f32>,
        (F32, F16) => through_f32::<f32, f16>,
        (BF16, F32) => each!(|a: u16| u32::from(a) << 16),
        (F32, BF16) => each!(|a: f32| round_to_bf16(a)),
        (Bool | F16 | BF16, _) | (_, F16 | BF16) => return None,
        (F32, F64) => each!(|a: f32| f64::from(a)),
        (F64, F32) => each!(|a: f64| a as f32),
        (F32, _) => with_integer!(to, T => saturating!(f32, T)),
        (F64, _) => with_integer!(to, T => saturating!(f64, T)),
        (_, F32) => with_integer!(from, T => each!(|a: T| a as f32)),
        (_, F64) => with_integer!(from, T => each!(|a: T| a as f64)),
        (I8, U16 | I16) => wrapping::<i8, u16>(),
        (I8, U32 | I32) => wrapping::<i8, u32>(),
        (I8, U64 | I64) => wrapping::<i8, u64>(),
        (I16, U32 | I32) => wrapping::<i16, u32>(),
        (I16, U64 | I64) => wrapping::<i16, u64>(),
        (I32, U64 | I64) => wrapping::<i32, u64>(),
        _ => with_bits!(from, A => with_bits!(to, B => wrapping::<A, B>())),
    })
}

fn wrapping<From: Number, To: Number>() -> Loop {
    each!(|a: From| a.cast::<To>())
}

/// `as`, which the compiler does not vectorise.
macro_rules! saturating {
    ($F:ty, $T:ty) => {
        each!(|a: $F| {
            let (least, most) = (<$T>::MIN as $F, <$T>::MAX as $F);
            // SAFETY: the value lies within the type's range.
            let inside = unsafe { select((a > least) & (a < most), a, 0.0).to_int_unchecked() };
            select(a >= most, <$T>::MAX, select(a <= least, <$T>::MIN, inside))
        })
    };
}
use saturating;

/// An f32 that rounds to the same half as `value` does: its top 16 bits, the last of them set if
/// any below are. That few are exact in an f32 down to where every half is 0.
#[inline(always)]
fn odd_f32(value: f64) -> f32 {
    f64::from_bits(with_sticky_bit(value.to_bits(), f64::MANTISSA_DIGITS - 16)) as f32
}

/// Clears the `lost` low bits, and sets the next if any of them was set.
#[inline(always)]
fn with_sticky_bit(bits: u64, lost: u32) -> u64 {
    let low = (1 << lost) - 1;
    (bits | ((bits & low) + low)) & !low
}

/// [`odd_f32`] for an integer.
#[inline(always)]
fn integer_to_odd_f32<T: Number>(value: T) -> f32 {
    if size_of::<T>() <= 2 {
        return value.cast();
    }
    // Past 53 bits, the low ones only tell whether there is more than a tie.
    let sticky = with_sticky_bit(value.cast(), 12);
    let is_long = size_of::<T>() == 8 && value.cast::<f64>().abs() >= (1u64 << 53) as f64;
    odd_f32(select(is_long, sticky.cast::<T>(), value).cast())
}

#[inline(always)]
fn round_to_bf16(value: f32) -> bf16 {
    let bits = value.to_bits();
    let rounded = bits.wrapping_add(0x7fff + (bits >> 16 & 1));
    bf16::from_bits((select(value.is_nan(), bits | 0x40_0000, rounded) >> 16) as u16)
}

/// # Safety
///
/// As for a [`Loop`].
unsafe fn copy<B: Copy>(block: &Block) {
    // SAFETY: passed on to the caller.
    let Elements { output, inputs, .. } = unsafe { block.elements::<B, B, (), ()>() };
    output.copy_from_slice(inputs.0);
}

/// # Safety
///
/// As for a [`Loop`].
unsafe fn through_f32<From: Number, To: Number>(block: &Block) {
    #[inline(always)]
    fn convert<From: Number, To: Number, S: Simd>(simd: S, output: &mut [To], input: &[From]) {
        let (len, lanes) = (input.len(), S::f32s::LEN);
        if len < lanes {
            return output.iter_mut().zip(input).for_each(|(to, from)| *to = from.cast());
        }
        for (to, from) in output.chunks_exact_mut(lanes).zip(input.chunks_exact(lanes)) {
            store_f32(simd, load_f32(simd, from), to);
        }
        store_f32(simd, load_f32(simd, &input[len - lanes..]), &mut output[len - lanes..]);
    }
    // SAFETY: passed on to the caller.
    let Elements { level, output, inputs } = unsafe { block.elements::<To, From, (), ()>() };
    dispatch!(level, simd => convert(simd, output, inputs.0));
}

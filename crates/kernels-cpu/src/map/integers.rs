//! The primitives on integers, which wrap.

use num_traits::{PrimInt, WrappingAdd, WrappingMul, WrappingSub};
use ordinate_tensor::{DType, Primitive, with_bits};

use super::block::{Loop, Loops, each};

pub trait Integer: PrimInt + WrappingAdd + WrappingSub + WrappingMul {}
impl<T: PrimInt + WrappingAdd + WrappingSub + WrappingMul> Integer for T {}

/// `with_element!` for a dtype that is an integer.
macro_rules! with_integer {
    ($dtype:expr, $T:ident => $body:expr) => {
        ordinate_tensor::with_element!(@arms $dtype, $T, $body, Bool | U8 u8, U16 | F16 | BF16 u16,
            U32 | F32 u32, U64 | F64 u64, I8 i8, I16 i16, I32 i32, I64 i64)
    };
}
pub(super) use with_integer;

pub fn of(primitive: Primitive, dtype: DType) -> Loops {
    with_bits!(dtype, B => of_width::<B>(primitive))
        .unwrap_or_else(|| with_integer!(dtype, T => of_type::<T>(primitive).into()))
}

/// The loops that do not depend on signs.
fn of_width<T: Integer>(primitive: Primitive) -> Option<Loops> {
    use Primitive::*;
    Some(match primitive {
        Add => each!(both |a: T, b: T| a.wrapping_add(&b)),
        AddScaled => each!(|a: T, b: T, c: T| a.wrapping_add(&b.wrapping_mul(&c))).into(),
        BitwiseAnd => each!(both |a: T, b: T| a & b),
        BitwiseOr => each!(both |a: T, b: T| a | b),
        BitwiseXor => each!(both |a: T, b: T| a ^ b),
        Eq => each!(|a: T, b: T| a == b).into(),
        Mul => each!(both |a: T, b: T| a.wrapping_mul(&b)),
        Ne => each!(|a: T, b: T| a != b).into(),
        Sub => each!(both |a: T, b: T| a.wrapping_sub(&b)),
        SubScaled => each!(|a: T, b: T, c: T| a.wrapping_sub(&b.wrapping_mul(&c))).into(),
        // Read without its sign, the magnitude is the lower of the two.
        Abs => each!(|a: T| a.min(T::zero().wrapping_sub(&a))).into(),
        _ => return None,
    })
}

fn of_type<T: Integer>(primitive: Primitive) -> Loop {
    use Primitive::*;
    match primitive {
        Clamp => each!(|a: T, b: T, c: T| a.max(b).min(c)),
        DivFloor => each!(scalar |a: T, b: T| floored(a, b).0),
        DivTrunc => each!(scalar |a: T, b: T| truncated(a, b).0),
        Le => each!(|a: T, b: T| a <= b),
        Lt => each!(|a: T, b: T| a < b),
        Maximum => each!(|a: T, b: T| a.max(b)),
        Minimum => each!(|a: T, b: T| a.min(b)),
        Pow => each!(scalar |a: T, b: T| power(a, b)),
        Remainder => each!(scalar |a: T, b: T| floored(a, b).1),
        _ => unreachable!("{primitive:?} is not integer arithmetic"),
    }
}

/// The quotient and the remainder. A divisor of 0 gives 0 for both.
#[inline(always)]
fn truncated<T: Integer>(a: T, b: T) -> (T, T) {
    match a.checked_div(&b) {
        Some(quotient) => (quotient, a.wrapping_sub(&quotient.wrapping_mul(&b))),
        None if b == T::zero() => (b, b),
        None => (a, T::zero()),
    }
}

#[inline(always)]
fn floored<T: Integer>(a: T, b: T) -> (T, T) {
    let (quotient, rest) = truncated(a, b);
    // All ones if the quotient was rounded up, since a branch on signs would often be mispredicted.
    let is_rounded_up = (rest != T::zero()) & ((rest ^ b) < T::zero());
    let back = std::hint::select_unpredictable(is_rounded_up, !T::zero(), T::zero());
    (quotient.wrapping_add(&back), rest.wrapping_add(&(b & back)))
}

/// A negative exponent gives the power cut toward 0, and 0 for a base of 0.
#[inline(always)]
fn power<T: Integer>(mut base: T, mut exponent: T) -> T {
    if exponent < T::zero() {
        if base != T::one() && base != !T::zero() {
            return T::zero();
        }
        exponent = exponent & T::one();
    }
    let mut result = T::one();
    while exponent != T::zero() {
        let factor = if exponent & T::one() == T::one() { base } else { T::one() };
        (result, base) = (result.wrapping_mul(&factor), base.wrapping_mul(&base));
        exponent = exponent >> 1;
    }
    result
}

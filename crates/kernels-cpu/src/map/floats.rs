//! The primitives on f32 and f64.

use ordinate_tensor::Primitive;

use super::block::{Loop, Loops, each};
use crate::math::{self, Real, select};

pub fn of<F: Real>(primitive: Primitive) -> Loops {
    use Primitive::*;
    match primitive {
        Abs => each!(both |a: F| a.abs()),
        Add => each!(both |a: F, b: F| a + b),
        AddScaled => each!(both |a: F, b: F, c: F| b.mul_add(c, a)),
        Clamp => each!(both |a: F, b: F, c: F| minimum(maximum(a, b), c)),
        Div => each!(both |a: F, b: F| a / b),
        Lerp => each!(both |a: F, b: F, c: F| lerp(a, b, c)),
        Maximum => each!(both |a: F, b: F| maximum(a, b)),
        Minimum => each!(both |a: F, b: F| minimum(a, b)),
        Mul => each!(both |a: F, b: F| a * b),
        Neg => each!(both |a: F| -a),
        Sub => each!(both |a: F, b: F| a - b),
        SubScaled => each!(both |a: F, b: F, c: F| b.mul_add(-c, a)),
        _ => apart::<F>(primitive).into(),
    }
}

fn apart<F: Real>(primitive: Primitive) -> Loop {
    use Primitive::*;
    match primitive {
        Acos => each!(|a: F| math::acos(a)),
        Asin => each!(|a: F| math::asin(a)),
        Atan => each!(|a: F| math::atan2(a, F::one())),
        Atan2 => each!(|a: F, b: F| math::atan2(a, b)),
        Ceil => each!(|a: F| a.ceil()),
        Cos => each!(|a: F| math::cos(a), if math::is_near(a), else a.cos()),
        Cosh => each!(|a: F| math::cosh(a)),
        Cube => each!(|a: F| a * a * a),
        DivFloor => each!(
            |a: F, b: F| floored_quotient(a, b, math::fmod(a, b)),
            if math::fmod_is_near(a, b),
            else floored_quotient(a, b, a % b)
        ),
        DivTrunc => each!(|a: F, b: F| (a / b).trunc()),
        Eq => each!(|a: F, b: F| a == b),
        Exp => each!(|a: F| math::exp(a)),
        Floor => each!(|a: F| a.floor()),
        Frac => each!(|a: F| a - a.trunc()),
        InverseSquare => each!(|a: F| (a * a).recip()),
        Le => each!(|a: F, b: F| a <= b),
        Log => each!(|a: F| math::log(a)),
        Log1p => each!(|a: F| math::log1p(a)),
        Lt => each!(|a: F, b: F| a < b),
        Ne => each!(|a: F, b: F| a != b),
        Pow => each!(|a: F, b: F| math::pow(a, b)),
        Reciprocal => each!(|a: F| a.recip()),
        Remainder => each!(
            |a: F, b: F| floored_remainder(b, math::fmod(a, b)),
            if math::fmod_is_near(a, b),
            else floored_remainder(b, a % b)
        ),
        Round => each!(|a: F| a.nearest_whole()),
        RoundCoarse => each!(|a: F, b: F| (a / b).nearest_whole() * b),
        RoundFine => {
            each!(|a: F, b: F| select((a * b).is_finite(), (a * b).nearest_whole() / b, a))
        }
        Rsqrt => each!(|a: F| a.sqrt().recip()),
        Sigmoid => each!(|a: F| math::sigmoid(a)),
        Sign => each!(|a: F| select(a.abs() > F::zero(), F::one().with_sign_of(a), F::zero())),
        Sin => each!(|a: F| math::sin(a), if math::is_near(a), else a.sin()),
        Sinh => each!(|a: F| math::sinh(a)),
        Sqrt => each!(|a: F| a.sqrt()),
        Square => each!(|a: F| a * a),
        Tan => each!(|a: F| math::tan(a), if math::is_near(a), else a.tan()),
        Tanh => each!(|a: F| math::tanh(a)),
        Trunc => each!(|a: F| a.trunc()),
        _ => unreachable!("{primitive:?} is not float arithmetic"),
    }
}

#[inline(always)]
fn minimum<F: Real>(a: F, b: F) -> F {
    select((b < a) | b.is_nan(), b, a)
}

#[inline(always)]
fn maximum<F: Real>(a: F, b: F) -> F {
    select((b > a) | b.is_nan(), b, a)
}

/// Starts from the nearer end, so that both ends are exact.
#[inline(always)]
fn lerp<F: Real>(start: F, end: F, weight: F) -> F {
    let is_early = weight.abs() < F::of(0.5);
    select(is_early, weight, weight - F::one()).mul_add(end - start, select(is_early, start, end))
}

/// Whether a quotient that was cut toward 0, and left `rest`, was rounded up.
#[inline(always)]
fn is_rounded_up<F: Real>(divisor: F, rest: F) -> bool {
    (rest != F::zero()) & ((divisor < F::zero()) != (rest < F::zero()))
}

#[inline(always)]
fn floored_remainder<F: Real>(divisor: F, rest: F) -> F {
    select(is_rounded_up(divisor, rest), rest + divisor, rest)
}

/// Goes by the exact remainder, since `a / b` can be rounded up to a whole number.
#[inline(always)]
fn floored_quotient<F: Real>(a: F, b: F, rest: F) -> F {
    let whole =
        ((a - rest) / b).nearest_whole() - select(is_rounded_up(b, rest), F::one(), F::zero());
    select(b == F::zero(), a / b, whole.with_sign_of(a / b))
}

//! The exponential, and what is made of it.

use std::f64::consts::{LN_2, LOG2_E};

use super::real::{Polynomial, Real, select};

/// `(e^r - 1 - r) / r^2`, within `ln 2 / 2` of 0.
const EXP: Polynomial = Polynomial {
    single: &[0.5, 0.16666576, 0.041666552, 0.008363233, 0.001392625],
    double: &[
        0.5,
        0.1666666666666667,
        0.04166666666666667,
        0.008333333333326084,
        0.0013888888888883711,
        0.0001984126987500228,
        2.480158732567746e-05,
        2.755725517000089e-06,
        2.755727347871858e-07,
        2.5105312729622103e-08,
        2.09147553258932e-09,
    ],
};

/// `ln 2` as a sum of two.
#[inline(always)]
pub(super) fn ln_2<F: Real>() -> (F, F) {
    (F::of(LN_2), F::either(-1.9046542e-9, 2.3190468138462996e-17))
}

/// `n` and `q` of `e^(x + tail) = 2^n (1 + q)`.
#[inline(always)]
fn reduce<F: Real>(x: F, tail: F) -> (F, F) {
    let n = x.mul_add(F::of(LOG2_E), F::ROUNDER) - F::ROUNDER;
    let (high, low) = ln_2::<F>();
    let r = n.mul_add(-low, n.mul_add(-high, x)) + tail;
    (n, EXP.at(r).mul_add(r * r, r))
}

/// `e^x`.
#[inline(always)]
pub fn exp<F: Real>(x: F) -> F {
    exp_of_sum(x, F::neg_zero())
}

/// `e^(x + tail)`, for a tail that is lost in the rounding of `x`.
#[inline(always)]
pub(super) fn exp_of_sum<F: Real>(x: F, tail: F) -> F {
    let (n, q) = reduce(x, tail);
    // Two factors reach past both ends of the normal range.
    let half = n.mul_add(F::of(0.5), F::ROUNDER);
    let (first, second) =
        (half.power_of_two(), (n - half + F::ROUNDER + F::ROUNDER).power_of_two());
    let result = q.mul_add(first, first) * second;
    let least = F::of(-LN_2 * f64::from(F::MAX_EXPONENT + F::FRACTION_BITS));
    let most = F::of(LN_2 * f64::from(F::MAX_EXPONENT + 2));
    select(x < least, F::zero(), select(x > most, F::infinity(), result))
}

/// `(e^|x| - 1) / 4`. The quarter stays finite for as long as `sinh` does, and a little longer.
#[inline(always)]
fn quarter_expm1<F: Real>(x: F) -> F {
    let most = F::of(LN_2 * (f64::from(F::MAX_EXPONENT) + 2.4));
    let (n, q) = reduce(select(x.abs() > most, most, x.abs()), F::neg_zero());
    let scale = (n + (F::ROUNDER - F::of(2.0))).power_of_two();
    q.mul_add(scale, scale - F::of(0.25))
}

/// Below this, an odd function with a slope of 1 rounds to its argument.
#[inline(always)]
fn is_tiny<F: Real>(x: F) -> bool {
    x.abs() < F::epsilon()
}

#[inline(always)]
pub fn sinh<F: Real>(x: F) -> F {
    let h = quarter_expm1(x);
    let result = h.mul_add(F::of(2.0), h / (h + F::of(0.25)) * F::of(0.5));
    select(is_tiny(x), x, result.with_sign_of(x))
}

#[inline(always)]
pub fn cosh<F: Real>(x: F) -> F {
    let quarter = quarter_expm1(x) + F::of(0.25);
    quarter.mul_add(F::of(2.0), F::of(0.125) / quarter)
}

#[inline(always)]
pub fn tanh<F: Real>(x: F) -> F {
    let h = quarter_expm1(x + x);
    select(is_tiny(x), x, (h / (h + F::of(0.5))).with_sign_of(x))
}

/// `1 / (1 + e^-x)`.
#[inline(always)]
pub fn sigmoid<F: Real>(x: F) -> F {
    let small = exp(-x.abs());
    select(x < F::zero(), small, F::one()) / (F::one() + small)
}

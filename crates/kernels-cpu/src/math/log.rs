//! Logarithms and powers.
//!
//! With `x = 2^e m` and `s = (m - 1) / (m + 1)`, `ln x = e ln 2 + 2 atanh s`.

use super::{
    exp::{exp_of_sum, ln_2},
    real::{Polynomial, Real, select},
};

/// `(2 atanh(s) - 2 s - 2 s^3 / 3) / s^5`, in `s^2`.
const LOG: Polynomial = Polynomial {
    single: &[0.40000015, 0.28562218, 0.23049003],
    double: &[
        0.4,
        0.2857142857142937,
        0.22222222221652765,
        0.18181818336099848,
        0.1538459488700718,
        0.13334808798812342,
        0.1170612646456335,
        0.11724327060847174,
    ],
};

/// `e` and `m`, for subnormals too.
#[inline(always)]
fn split<F: Real>(x: F) -> (F, F) {
    let is_subnormal = x < F::min_positive_value();
    let (e, m) = select(is_subnormal, x * F::epsilon().recip(), x).exponent_and_rest();
    (select(is_subnormal, e - F::of(F::FRACTION_BITS.into()), e), m)
}

/// The logarithm of `x`, given what it is if `x` is positive and finite.
#[inline(always)]
fn or_special<F: Real>(x: F, ordinary: F) -> F {
    let of_others = select(x == F::zero(), F::neg_infinity(), F::nan());
    select(x > F::zero(), select(x == F::infinity(), x, ordinary), of_others)
}

/// `ln x + tail`, for a tail of about a rounding error.
#[inline(always)]
fn log_plus<F: Real>(x: F, tail: F) -> F {
    let ((e, m), (high, low)) = (split(x), ln_2());
    let f = m - F::one();
    let s = f / (m + F::one());
    let z = s * s;
    // `2 s = f - s f`, and `f` is exact.
    let rest = LOG.at(z).mul_add(z, F::of(2.0 / 3.0)).mul_add(z, -f);
    or_special(x, e.mul_add(high, f + s.mul_add(rest, e.mul_add(low, tail))))
}

/// The natural logarithm.
#[inline(always)]
pub fn log<F: Real>(x: F) -> F {
    log_plus(x, F::zero())
}

/// `ln(1 + x)`.
#[inline(always)]
pub fn log1p<F: Real>(x: F) -> F {
    let sum = F::one() + x;
    select(x == F::zero(), x, log_plus(sum, (x - (sum - F::one())) / sum))
}

/// A sum and its rounding error. `large` is 0, or the larger.
#[inline(always)]
fn exact_sum<F: Real>(large: F, small: F) -> (F, F) {
    (large + small, large - (large + small) + small)
}

/// A product and its rounding error.
#[inline(always)]
fn exact_product<F: Real>(a: F, b: F) -> (F, F) {
    (a * b, a.mul_add(b, -(a * b)))
}

/// `ln x` as a sum of two. A power needs as many more bits of it as its exponent has.
#[inline(always)]
fn long_log<F: Real>(x: F) -> (F, F) {
    let ((e, m), (high, low), two) = (split(x), ln_2(), F::of(2.0));
    let (f, (sum, sum_tail)) = (m - F::one(), exact_sum(F::one(), m));
    let inverse = sum.recip();
    let s = f * inverse;
    let s_tail = (-s).mul_add(sum_tail, (-s).mul_add(sum, f)) * inverse;

    let (z, z_tail) = exact_product(s, s);
    let (cube, cube_tail) = exact_product(z, s);
    let cube_tail = z_tail.mul_add(s, cube_tail);
    let (factor, factor_tail) = exact_sum(F::of(2.0 / 3.0), z * LOG.at(z));
    let factor_tail = factor_tail + F::either(-1.9868216e-8, 3.700743415417188e-17);
    let (series, series_tail) = exact_product(cube, factor);
    let series_tail = cube_tail.mul_add(factor, cube.mul_add(factor_tail, series_tail));
    let slope = z.mul_add(z, z).mul_add(two, two);

    let (whole, whole_tail) = exact_product(e, high);
    let (total, first_tail) = exact_sum(whole, s + s);
    let (total, second_tail) = exact_sum(total, series);
    let tails = s_tail.mul_add(slope, series_tail) + e.mul_add(low, whole_tail);
    (or_special(x, total), tails + first_tail + second_tail)
}

/// `x^y`, with the special values of C's `pow`.
#[inline(always)]
pub fn pow<F: Real>(x: F, y: F) -> F {
    let (log, log_tail) = long_log(x.abs());
    let (product, tail) = exact_product(y, log);
    let magnitude = exp_of_sum(product, y.mul_add(log_tail, tail));
    let magnitude = select((x.abs() == F::one()) & y.is_infinite(), F::one(), magnitude);

    let (is_whole, half) = (y.trunc() == y, y * F::of(0.5));
    let signed = select(is_whole & (half.trunc() != half), magnitude.with_sign_of(x), magnitude);
    let is_complex = (x < F::zero()) & (x > F::neg_infinity()) & !is_whole;
    select((x == F::one()) | (y == F::zero()), F::one(), select(is_complex, F::nan(), signed))
}

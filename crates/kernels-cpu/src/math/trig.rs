//! The trigonometric functions and their inverses.

use std::f64::consts::{FRAC_2_PI, FRAC_PI_2};

use super::real::{Polynomial, Real, select};

/// `(sin r - r) / r^3`, in `r^2`, up to `pi / 4`.
const SIN: Polynomial = Polynomial {
    single: &[-0.16666667, 0.008333332, -0.00019840039, 2.7243782e-06],
    double: &[
        -0.16666666666666666,
        0.008333333333333331,
        -0.00019841269841264567,
        2.7557319218954762e-06,
        -2.505210610025599e-08,
        1.6058510875319195e-10,
        -7.585486485235937e-13,
    ],
};

/// `(cos r - 1) / r^2`, in the same way.
const COS: Polynomial = Polynomial {
    single: &[-0.5, 0.04166665, -0.0013887536, 2.4457044e-05],
    double: &[
        -0.5,
        0.04166666666666663,
        -0.0013888888888879927,
        2.4801587293040553e-05,
        -2.755731534181856e-07,
        2.0875851505773207e-09,
        -1.136594245403232e-11,
    ],
};

/// `(asin s - s) / s^3`, in `s^2`, up to 1/2.
const ASIN: Polynomial = Polynomial {
    single: &[0.16666666, 0.07500094, 0.044599403, 0.031100662, 0.017149238, 0.033690847],
    double: &[
        0.16666666666666669,
        0.07499999999998433,
        0.04464285714635543,
        0.030381944138531247,
        0.02237217294214989,
        0.017352392720869973,
        0.013971212973552936,
        0.011479177415184873,
        0.010322814350185974,
        0.005457506718639592,
        0.017400879442695954,
        -0.014851887071250021,
        0.028757851367423374,
    ],
};

/// `(atan t - t) / t^3`, in `t^2`, up to 1.
const ATAN: Polynomial = Polynomial {
    single: &[
        -0.3333333,
        0.1999974,
        -0.14278568,
        0.110337645,
        -0.0865688,
        0.06250169,
        -0.03587154,
        0.013507771,
        -0.0023869972,
    ],
    double: &[
        -0.3333333333333333,
        0.19999999999999554,
        -0.14285714285648404,
        0.11111111107234799,
        -0.09090908969557403,
        0.07692305354678655,
        -0.06666636435777692,
        0.05882074956371294,
        -0.05261265735709454,
        0.047520867735766546,
        -0.043081196553304654,
        0.038726402140426185,
        -0.033750132001619464,
        0.027567942297344276,
        -0.02023870698639305,
        0.012756172907693878,
        -0.0065756833441514145,
        0.0026229778919059483,
        -0.0007518472526973342,
        0.00013687248531480217,
        -1.1832505417554716e-05,
    ],
};

/// `pi / 2` as a sum of three.
#[inline(always)]
fn right_angle<F: Real>() -> [F; 3] {
    [
        F::of(FRAC_PI_2),
        F::either(-4.371139e-8, 6.123233995736766e-17),
        F::either(-1.7151245e-15, -1.4973849048591698e-33),
    ]
}

/// Whether [`sin`], [`cos`] and [`tan`] can take `x`. Beyond, they would need more digits of pi.
#[inline(always)]
pub fn is_near<F: Real>(x: F) -> bool {
    x.abs() < F::either(1e5, 1e9)
}

/// `n + ROUNDER`, `sin r` and `cos r` of `x = n pi / 2 + r`.
#[inline(always)]
fn reduce<F: Real>(x: F) -> (F, F, F) {
    let quadrant = x.mul_add(F::of(FRAC_2_PI), F::ROUNDER);
    let (back, [high, middle, low]) = (F::ROUNDER - quadrant, right_angle());
    let r = back.mul_add(low, back.mul_add(middle, back.mul_add(high, x)));
    let z = r * r;
    let sin = select(x == F::zero(), x, SIN.at(z).mul_add(z * r, r));
    (quadrant, sin, COS.at(z).mul_add(z, F::one()))
}

#[inline(always)]
fn sin_in<F: Real>(quadrant: F, sin: F, cos: F) -> F {
    let value = select(quadrant.has_bit(0), cos, sin);
    select(quadrant.has_bit(1), -value, value)
}

#[inline(always)]
pub fn sin<F: Real>(x: F) -> F {
    let (quadrant, sin, cos) = reduce(x);
    sin_in(quadrant, sin, cos)
}

#[inline(always)]
pub fn cos<F: Real>(x: F) -> F {
    let (quadrant, sin, cos) = reduce(x);
    sin_in(quadrant + F::one(), sin, cos)
}

#[inline(always)]
pub fn tan<F: Real>(x: F) -> F {
    let (quadrant, sin, cos) = reduce(x);
    select(quadrant.has_bit(0), -cos, sin) / select(quadrant.has_bit(0), sin, cos)
}

/// `count` right angles less `angle`.
#[inline(always)]
fn right_angles_less<F: Real>(count: f64, angle: F) -> F {
    let [high, middle, _] = right_angle::<F>();
    high * F::of(count) - (angle - middle * F::of(count))
}

/// Whether `|x| > 1/2`, and then `acos |x|`, or else `asin |x|`.
#[inline(always)]
fn arc<F: Real>(x: F) -> (bool, F) {
    let is_steep = x.abs() > F::of(0.5);
    let z = select(is_steep, x.abs().mul_add(F::of(-0.5), F::of(0.5)), x * x);
    let s = select(is_steep, z.sqrt(), x.abs());
    let angle = ASIN.at(z).mul_add(z * s, s);
    (is_steep, select(is_steep, angle + angle, angle))
}

#[inline(always)]
pub fn asin<F: Real>(x: F) -> F {
    let (is_steep, angle) = arc(x);
    select(is_steep, right_angles_less(1.0, angle), angle).with_sign_of(x)
}

#[inline(always)]
pub fn acos<F: Real>(x: F) -> F {
    let (is_steep, angle) = arc(x);
    let steep = select(x < F::zero(), right_angles_less(2.0, angle), angle);
    select(is_steep, steep, right_angles_less(1.0, angle.with_sign_of(x)))
}

/// The angle of the point `(x, y)`, with the special values of C's `atan2`.
#[inline(always)]
pub fn atan2<F: Real>(y: F, x: F) -> F {
    let (height, width) = (y.abs(), x.abs());
    let is_steep = height > width;
    let t = select(is_steep, width, height) / select(is_steep, height, width);
    let t = select(height == width, select(width == F::zero(), width, F::one()), t);
    let z = t * t;
    let angle = ATAN.at(z).mul_add(z * t, t);
    let flat = select(x.is_sign_negative(), right_angles_less(2.0, angle), angle);
    select(is_steep, right_angles_less(1.0, angle.with_sign_of(x)), flat).with_sign_of(y)
}

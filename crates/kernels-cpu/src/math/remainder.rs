//! The exact remainder of a division.

use super::real::{Real, select};

/// Whether [`fmod`] can take these: the quotient's whole part is exact.
#[inline(always)]
pub fn fmod_is_near<F: Real>(a: F, b: F) -> bool {
    (a.abs() * F::epsilon() < b.abs()) & b.is_finite()
}

/// `a % b`, which has the sign of `a`.
#[inline(always)]
pub fn fmod<F: Real>(a: F, b: F) -> F {
    let rest = (a.abs() / b.abs()).trunc().mul_add(-b.abs(), a.abs());
    // The quotient may have been rounded up to a whole number.
    select(rest < F::zero(), rest + b.abs(), rest).with_sign_of(a)
}

//! Each function against the standard library's f64, on special, ordinary and arbitrary values.

use fastrand::Rng;

use super::*;

fn arguments<F: Real>(seed: u64) -> Vec<F> {
    let mut rng = Rng::with_seed(seed);
    let (tiny, huge) = (F::min_positive_value(), F::max_value());
    let special = [F::nan(), F::infinity(), huge, tiny, tiny * F::epsilon(), F::epsilon()];
    let special = special.into_iter().chain([0.0, 0.5, 1.0, 2.0, 3.0].map(F::of));
    let special: Vec<_> = special.flat_map(|x| [x, -x]).collect();
    let range = huge.ln().to_f64().unwrap() * 1.2;
    let draw = |_| match rng.u8(..8) {
        0 => special[rng.usize(..special.len())],
        1 => F::either(f32::from_bits(rng.u32(..)), f64::from_bits(rng.u64(..))),
        2 => F::of(range * (2.0 * rng.f64() - 1.0)),
        3 => F::of(f64::from(rng.i32(-60_000..60_000)) * std::f64::consts::FRAC_PI_2),
        4 => F::of(1.0 + (rng.f64() - 0.5) * f64::from(rng.i32(-20..1)).exp2()),
        _ => F::of((rng.f64() - 0.5) * f64::from(rng.i32(-3..5)).exp2()),
    };
    (0..200_000).map(draw).collect()
}

#[track_caller]
fn check<F: Real>(name: &str, ulps: f64, ours: fn(F, F) -> F, reference: fn(f64, f64) -> f64) {
    let wide = |x: F| x.to_f64().unwrap();
    // The reference has an error of its own in f64.
    let ulps = if size_of::<F>() == 8 && ulps > 0.0 { ulps + 1.0 } else { ulps };
    for (a, b) in arguments::<F>(1).into_iter().zip(arguments(2)) {
        let (found, wanted) = (wide(ours(a, b)), reference(wide(a), wide(b)));
        let rounded = wide(F::of(wanted));
        let binade = f64::from_bits(wanted.to_bits() & f64::INFINITY.to_bits());
        let ulp = binade.max(wide(F::min_positive_value())) * wide(F::epsilon());
        let is_close = rounded.is_finite() && (found - wanted).abs() <= ulps * ulp;
        let has_sign = found.is_sign_negative() == wanted.is_sign_negative();
        assert!(
            (found.is_nan() && wanted.is_nan()) || (has_sign && (found == rounded || is_close)),
            "{name}({:e}, {:e}) is {found:e}, not {wanted:e}",
            wide(a),
            wide(b)
        );
    }
}

macro_rules! within {
    ($($name:ident, $ulps:literal, $ours:expr, $reference:expr;)*) => {$(
        #[test]
        fn $name() {
            check::<f32>(stringify!($name), $ulps, $ours, $reference);
            check::<f64>(stringify!($name), $ulps, $ours, $reference);
        }
    )*};
}

fn if_near<F: Real>(x: F, near: fn(F) -> F, far: fn(F) -> F) -> F {
    if is_near(x) { near(x) } else { far(x) }
}

within! {
    exps, 1.1, |x, _| exp(x), |x, _| x.exp();
    sigmoids, 2.5, |x, _| sigmoid(x), |x, _| x.min(0.0).exp() / (1.0 + (-x.abs()).exp());
    sinhs, 2.5, |x, _| sinh(x), |x, _| x.sinh();
    coshs, 2.0, |x, _| cosh(x), |x, _| x.cosh();
    tanhs, 3.5, |x, _| tanh(x), |x, _| x.tanh();
    logs, 1.5, |x, _| log(x), |x, _| x.ln();
    log1ps, 1.5, |x, _| log1p(x), |x, _| x.ln_1p();
    pows, 2.0, pow, f64::powf;
    sins, 2.0, |x, _| if_near(x, sin, |x| x.sin()), |x, _| x.sin();
    coss, 2.0, |x, _| if_near(x, cos, |x| x.cos()), |x, _| x.cos();
    tans, 3.5, |x, _| if_near(x, tan, |x| x.tan()), |x, _| x.tan();
    asins, 2.5, |x, _| asin(x), |x, _| x.asin();
    acoss, 1.5, |x, _| acos(x), |x, _| x.acos();
    atan2s, 2.5, atan2, f64::atan2;
    fmods, 0.0, |a, b| if fmod_is_near(a, b) { fmod(a, b) } else { a % b }, |a, b| a % b;
}

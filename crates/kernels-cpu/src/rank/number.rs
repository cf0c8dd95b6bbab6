//! From keys to the numbers that quantiles lie between, and back to bits.

use ordinate_tensor::{DType, Encoding, Number, bf16, f16};

/// The number that has this key in rising order. Both zeros give +0.
#[inline(always)]
pub fn of_key(dtype: DType, by_magnitude: bool, key: u64) -> f64 {
    let sign = 1 << (8 * dtype.size() - 1);
    match (dtype.encoding(), by_magnitude) {
        (Encoding::Unsigned, _) | (Encoding::Signed, true) => key as f64,
        (Encoding::Signed, false) => key.wrapping_sub(sign) as i64 as f64,
        (Encoding::Float { .. }, true) => of_float(dtype, key),
        (Encoding::Float { .. }, false) => of_float(dtype, key.abs_diff(sign) | (!key & sign)),
    }
}

/// The number that a float's bits stand for.
#[inline(always)]
pub fn of_float(dtype: DType, bits: u64) -> f64 {
    match dtype {
        DType::F16 => f16::from_bits(bits as u16).to_f32().into(),
        DType::BF16 => bf16::from_bits(bits as u16).to_f32().into(),
        DType::F32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

/// The bits of a quantile of `dtype`, rounded once. Those of an integer are an f64's.
#[inline(always)]
pub fn to_bits(dtype: DType, value: f64) -> u64 {
    match (dtype, value.is_nan()) {
        (DType::F16, true) => f16::NAN.to_bits().into(),
        (DType::F16, false) => value.cast::<f16>().to_bits().into(),
        (DType::BF16, true) => bf16::NAN.to_bits().into(),
        (DType::BF16, false) => value.cast::<bf16>().to_bits().into(),
        (DType::F32, true) => f32::NAN.to_bits().into(),
        (DType::F32, false) => (value as f32).to_bits().into(),
        (_, true) => f64::NAN.to_bits(),
        (_, false) => value.to_bits(),
    }
}

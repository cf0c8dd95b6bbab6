//! From keys to the numbers that quantiles lie between, and back to bits.

use ordinate_tensor::{DType, Encoding, bf16, f16};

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
        (DType::F16, false) => f16::from_f32(round_to_odd(value)).to_bits().into(),
        (DType::BF16, true) => bf16::NAN.to_bits().into(),
        (DType::BF16, false) => bf16::from_f32(round_to_odd(value)).to_bits().into(),
        (DType::F32, true) => f32::NAN.to_bits().into(),
        (DType::F32, false) => (value as f32).to_bits().into(),
        (_, true) => f64::NAN.to_bits(),
        (_, false) => value.to_bits(),
    }
}

/// Truncates, and sets the last bit if anything was lost, so that a later rounding is the only one.
///
/// `half`'s own `from_f64` rounds twice, or ignores the low bits.
#[inline]
fn round_to_odd(value: f64) -> f32 {
    let nearest = value as f32;
    let truncated = nearest.to_bits() - u32::from(f64::from(nearest).abs() > value.abs());
    f32::from_bits(truncated | u32::from(f64::from(nearest) != value))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn halves_are_rounded_once_on_both_sides_of_every_midpoint() {
        for (dtype, infinity) in [(DType::F16, 0x7c00), (DType::BF16, 0x7f80)] {
            for low in (0..infinity - 1).flat_map(|bits| [bits, bits | 0x8000]) {
                let middle = (of_float(dtype, low) + of_float(dtype, low + 1)) / 2.0;
                let near = |step| f64::from_bits(middle.to_bits().wrapping_add_signed(step));
                let rounded = [-1, 0, 1].map(|step| to_bits(dtype, near(step)));
                assert_eq!(rounded, [low, low + low % 2, low + 1]);
            }
        }
    }
}

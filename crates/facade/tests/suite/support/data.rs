//! Elements as bits, so that one test body serves every dtype.

use fastrand::Rng;
use ordinate::{DType, bf16, f16};

use super::pick;

fn to_integer(bits: u64, dtype: DType) -> i128 {
    match dtype {
        DType::I8 => (bits as i8).into(),
        DType::I16 => (bits as i16).into(),
        DType::I32 => (bits as i32).into(),
        DType::I64 => (bits as i64).into(),
        _ => bits.into(),
    }
}

/// The f64 nearest to an element.
pub fn to_float(bits: u64, dtype: DType) -> f64 {
    match dtype {
        DType::F16 => f16::from_bits(bits as u16).into(),
        DType::BF16 => bf16::from_bits(bits as u16).into(),
        DType::F32 => f32::from_bits(bits as u32).into(),
        DType::F64 => f64::from_bits(bits),
        _ => to_integer(bits, dtype) as f64,
    }
}

/// Where an element stands in the ascending order.
pub fn rank_of(bits: u64, dtype: DType, by_magnitude: bool) -> i128 {
    let rank = match dtype.is_float().then(|| to_float(bits, dtype)) {
        None => to_integer(bits, dtype),
        Some(value) if value.is_nan() => i128::MAX,
        Some(value) if value < 0.0 => -i128::from((-value).to_bits()),
        Some(value) => i128::from(value.abs().to_bits()),
    };
    if by_magnitude { rank.abs() } else { rank }
}

fn mask(dtype: DType) -> u64 {
    if dtype == DType::Bool { 1 } else { u64::MAX >> (64 - 8 * dtype.size()) }
}

/// A float rounded once to `dtype`, or scaled to an integer.
pub fn nearest(value: f64, dtype: DType) -> u64 {
    // An inexact f32 whose last bit is set lies on no tie of a narrower type.
    let mut single = value as f32;
    if value.is_finite() && f64::from(single) != value && single.to_bits() & 1 == 0 {
        single = if f64::from(single) < value { single.next_up() } else { single.next_down() };
    }
    match dtype {
        DType::F16 => f16::from_f32(single).to_bits().into(),
        DType::BF16 => bf16::from_f32(single).to_bits().into(),
        DType::F32 => (value as f32).to_bits().into(),
        DType::F64 => value.to_bits(),
        _ => (value * 40.0) as i64 as u64 & mask(dtype),
    }
}

/// Both zeros, the ends of each range, infinities, NaNs of both signs, and their neighbours.
fn hostile(rng: &mut Rng, dtype: DType) -> u64 {
    let sign = 1u64 << (8 * dtype.size() - 1);
    let edge = pick(rng, &[0, sign - 1, nearest(f64::INFINITY, dtype), nearest(f64::NAN, dtype)]);
    (edge.wrapping_add_signed(pick(rng, &[0, 0, 1, -1])) ^ pick(rng, &[0, sign])) & mask(dtype)
}

/// A kind of data that some algorithm finds hard.
#[derive(Clone, Copy, Debug)]
pub enum Pattern {
    AnyBits,
    Bell,
    Hostile,
    Ascending,
    Descending,
    Constant,
    FewValues,
    /// All but the lowest byte is shared.
    Narrow,
    /// Nearly all is one value, as in masked logits.
    Masked,
    /// Huge values at a fixed period, which a regular sample misses or sees alone.
    Spikes,
}

impl Pattern {
    pub fn any(rng: &mut Rng) -> Self {
        use Pattern::*;
        let all = [
            AnyBits, Bell, Hostile, Ascending, Descending, Constant, FewValues, Narrow, Masked,
            Spikes,
        ];
        pick(rng, &all)
    }

    pub fn generate(self, rng: &mut Rng, dtype: DType, len: usize) -> Vec<u64> {
        let few = [hostile(rng, dtype), hostile(rng, dtype), rng.u64(..) & mask(dtype)];
        let filler = nearest(pick(rng, &[f64::NEG_INFINITY, f64::INFINITY, 0.0, f64::NAN]), dtype);
        let period = pick(rng, &[2, 32, 256, 1000, 1024]);
        let bell = |rng: &mut Rng| nearest(2.0 * (rng.f64() + rng.f64() + rng.f64()) - 3.0, dtype);
        let element = |at: usize| match self {
            Self::Hostile => hostile(rng, dtype),
            Self::Bell => bell(rng),
            Self::Constant => few[0],
            Self::FewValues => pick(rng, &few),
            Self::Narrow => (few[2] ^ rng.u64(..256)) & mask(dtype),
            Self::Masked if rng.usize(..period) > 0 => filler,
            Self::Spikes if at.is_multiple_of(period) => nearest(1e3 + 1e4 * rng.f64(), dtype),
            Self::Masked | Self::Spikes => bell(rng),
            Self::AnyBits | Self::Ascending | Self::Descending => rng.u64(..) & mask(dtype),
        };
        let mut bits: Vec<_> = (0..len).map(element).collect();
        match self {
            Self::Ascending => bits.sort_by_cached_key(|&bits| rank_of(bits, dtype, false)),
            Self::Descending => bits.sort_by_cached_key(|&bits| -rank_of(bits, dtype, false)),
            _ => {}
        }
        bits
    }
}

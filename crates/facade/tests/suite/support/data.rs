//! Elements as bits, so that one test body serves every dtype.

use fastrand::Rng;
use ordinate::{DType, bf16, f16};

use super::pick;

/// Where an element stands in the ascending order.
pub fn rank_of(bits: u64, dtype: DType, by_magnitude: bool) -> i128 {
    let float = |value: f64| match value {
        _ if value.is_nan() => i128::MAX,
        _ if value < 0.0 => -i128::from((-value).to_bits()),
        _ => i128::from(value.abs().to_bits()),
    };
    let rank = match dtype {
        DType::F16 => float(f16::from_bits(bits as u16).into()),
        DType::BF16 => float(bf16::from_bits(bits as u16).into()),
        DType::F32 => float(f32::from_bits(bits as u32).into()),
        DType::F64 => float(f64::from_bits(bits)),
        DType::I8 => (bits as i8).into(),
        DType::I16 => (bits as i16).into(),
        DType::I32 => (bits as i32).into(),
        DType::I64 => (bits as i64).into(),
        DType::Bool | DType::U8 | DType::U16 | DType::U32 | DType::U64 => bits.into(),
    };
    if by_magnitude { rank.abs() } else { rank }
}

fn mask(dtype: DType) -> u64 {
    if dtype == DType::Bool { 1 } else { u64::MAX >> (64 - 8 * dtype.size()) }
}

fn nearest(value: f64, dtype: DType) -> u64 {
    match dtype {
        DType::F16 => f16::from_f64(value).to_bits().into(),
        DType::BF16 => bf16::from_f64(value).to_bits().into(),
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

//! Integers that are given per row: starts, lengths and k.

use fastrand::Rng;
use ordinate::{DType, Device, Result, Tensor};

use super::{Placement, pick};

/// One number for each row, or none, and the same as a tensor.
pub struct PerRow {
    numbers: Vec<i64>,
    pub tensor: Option<Tensor>,
}

impl PerRow {
    pub const NONE: Self = Self { numbers: Vec::new(), tensor: None };

    /// Mostly up to about `most`, with some at and beyond the ends of rows of `len` elements.
    pub fn random(
        rng: &mut Rng,
        rows: &[usize],
        len: usize,
        most: usize,
        device: Device,
    ) -> Result<Self> {
        let extremes = [i64::MIN, i64::MAX, 1 << 32, -1];
        let extremes = &extremes[if rng.bool() { 0 } else { 3 }..];
        let number = |_| match rng.u8(..8) {
            0 => pick(rng, extremes),
            1 => pick(rng, &[0, 1, len as i64]),
            _ => rng.i64(-2..most as i64 + 3),
        };
        let numbers: Vec<_> = (0..rows.iter().product()).map(number).collect();
        let narrow = numbers.iter().all(|&number| i32::try_from(number).is_ok()) && rng.bool();
        let bits: Vec<_> = numbers.iter().map(|&number| number as u64).collect();
        let dtype = if narrow { DType::I32 } else { DType::I64 };
        let tensor = Placement::random(rng, rows).tensor(&bits, dtype, device)?;
        Ok(Self { numbers, tensor: Some(tensor) })
    }

    pub fn of(&self, row: usize) -> Option<i128> {
        self.numbers.get(row).map(|&number| number.into())
    }
}

/// The part of each row that counts.
pub struct Windows {
    pub starts: PerRow,
    pub lengths: PerRow,
}

impl Windows {
    pub const WHOLE: Self = Self { starts: PerRow::NONE, lengths: PerRow::NONE };

    /// With starts at times, and with lengths at times.
    pub fn random(rng: &mut Rng, rows: &[usize], len: usize, device: Device) -> Result<Self> {
        let mut sometimes = |one_in: u8, most| match rng.u8(..one_in) {
            0 => PerRow::random(rng, rows, len, most, device),
            _ => Ok(PerRow::NONE),
        };
        Ok(Self { starts: sometimes(5, len / 2)?, lengths: sometimes(4, len)? })
    }

    pub fn contains(&self, row: usize, at: usize) -> bool {
        let start = self.starts.of(row).unwrap_or(0);
        let end = self.lengths.of(row).map_or(i128::MAX, |length| start + length);
        (start..end).contains(&(at as i128))
    }
}

impl std::fmt::Debug for Windows {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "starts {:?}, lengths {:?}", self.starts.tensor, self.lengths.tensor)
    }
}

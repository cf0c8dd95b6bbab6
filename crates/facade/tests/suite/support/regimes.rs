//! Random shapes from every regime of an operation along one dim.

use fastrand::Rng;
use ordinate::{Device, Result};

use super::{for_seeds, pick, small_shape};

/// Checks an operation on random data of a shape, along a dim.
pub type Check = fn(&mut Rng, Device, &[usize], usize) -> Result<()>;

pub fn tiny_tensors_of_any_rank(device: Device, check: Check) -> Result<()> {
    for_seeds(1000, |rng| {
        let mut shape = small_shape(rng, 4);
        let dim = rng.usize(..=shape.len());
        shape.insert(dim, rng.usize(..12));
        check(rng, device, &shape, dim)
    })
}

pub fn short_rows(device: Device, check: Check) -> Result<()> {
    for_seeds(200, |rng| rows_of(rng, device, check, 8..600, 4000))
}

pub fn rows_of_thousands(device: Device, check: Check) -> Result<()> {
    for_seeds(80, |rng| rows_of(rng, device, check, 600..9000, 30_000))
}

pub fn rows_of_tens_of_thousands(device: Device, check: Check) -> Result<()> {
    for_seeds(24, |rng| rows_of(rng, device, check, 9000..70_000, 140_000))
}

pub fn long_rows(device: Device, check: Check) -> Result<()> {
    for_seeds(8, |rng| rows_of(rng, device, check, 70_000..400_000, 400_000))
}

pub fn rows_of_millions(device: Device, check: Check) -> Result<()> {
    // The model is too slow for these without optimisation.
    let (lens, most) = if cfg!(debug_assertions) {
        (400_000..500_000, 500_000)
    } else {
        (400_000..3_000_000, 3_000_000)
    };
    for_seeds(1, |rng| rows_of(rng, device, check, lens.clone(), most))
}

pub fn very_many_rows(device: Device, check: Check) -> Result<()> {
    for_seeds(2, |rng| {
        let len = pick(rng, &[2, 3, 5, 8]);
        check(rng, device, &[70_000, len], 1)
    })
}

pub fn wide_columns(device: Device, check: Check) -> Result<()> {
    for_seeds(10, |rng| {
        let len = pick(rng, &[11, 100, 700, 3000]);
        let shape = [rng.usize(1..3), len, 70_000 / len + rng.usize(..9)];
        check(rng, device, &shape, 1)
    })
}

pub fn lengths_around_powers_of_two(device: Device, check: Check) -> Result<()> {
    let mut lengths = (3..=16).flat_map(|power| [-1, 0, 1].map(|step| (1 << power) + step)).cycle();
    for_seeds(42, |rng| {
        let len: i32 = lengths.next().unwrap();
        check(rng, device, &[2, len as usize], 1)
    })
}

/// Rows with a length from `lens`, and up to `most` elements in all, mostly along the last dim.
fn rows_of(
    rng: &mut Rng,
    device: Device,
    check: Check,
    lens: std::ops::Range<usize>,
    most: usize,
) -> Result<()> {
    let len = rng.usize(lens);
    let rows = rng.usize(1..=most / len);
    if rng.u8(..4) == 0 {
        check(rng, device, &[len, rows], 0)
    } else {
        check(rng, device, &[rows, len], 1)
    }
}

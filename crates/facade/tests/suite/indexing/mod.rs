//! Movement by index, against plain loops over row-major bits.

mod counts;
mod errors;
mod huge;
mod joins;
mod lookups;
mod searches;

use fastrand::Rng;
use ordinate::{DType, Device, Result, Tensor};

use crate::support::{Pattern, Placement, pick};

const INDEX_DTYPES: [DType; 3] = [DType::I64, DType::I32, DType::U32];

/// Random bits, and a tensor of them in a random layout.
fn random(
    rng: &mut Rng,
    dtype: DType,
    shape: &[usize],
    device: Device,
) -> Result<(Vec<u64>, Tensor)> {
    let pattern = pick(rng, &[Pattern::AnyBits, Pattern::AnyBits, Pattern::Hostile]);
    let bits = pattern.generate(rng, dtype, shape.iter().product());
    let tensor = Placement::random(rng, shape).tensor(&bits, dtype, device)?;
    Ok((bits, tensor))
}

fn coordinates(mut position: usize, shape: &[usize]) -> Vec<usize> {
    let mut coordinates = shape.to_vec();
    for size in coordinates.iter_mut().rev() {
        (position, *size) = (position / *size, position % *size);
    }
    coordinates
}

fn position(coordinates: &[usize], shape: &[usize]) -> usize {
    coordinates.iter().zip(shape).fold(0, |position, (at, size)| position * size + at)
}

/// All bits of an element of this dtype, which are -1 if it is signed.
fn all_ones(dtype: DType) -> u64 {
    u64::MAX >> (64 - 8 * dtype.size())
}

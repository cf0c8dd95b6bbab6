//! Random data, random layouts, and a model of a tensor that shares no code with the library.

mod data;
mod placement;
pub mod regimes;
mod rows;
mod windows;

pub use data::{Pattern, nearest, rank_of, to_float};
use fastrand::Rng;
use ordinate::{DType, Data, Device, Result, Tensor, TensorBase, with_element};
pub use placement::Placement;
pub use rows::{Rows, assert_selects};
pub use windows::{PerRow, Windows};

/// Runs `case` with `count` seeds, or with twelve times as many in an optimised build.
pub fn for_seeds(count: u64, mut case: impl FnMut(&mut Rng) -> Result<()>) -> Result<()> {
    for seed in 0..count * if cfg!(debug_assertions) { 1 } else { 12 } {
        // Only a test that fails shows its output.
        println!("seed {seed}");
        case(&mut Rng::with_seed(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15)))?;
    }
    Ok(())
}

pub fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

/// Up to `most_dims` sizes, often 1 and sometimes 0.
pub fn small_shape(rng: &mut Rng, most_dims: usize) -> Vec<usize> {
    let size =
        |rng: &mut Rng| if rng.u8(..30) == 0 { 0 } else { pick(rng, &[1, 1, 2, 3, 4, 5, 9]) };
    (0..rng.usize(..=most_dims)).map(|_| size(rng)).collect()
}

/// A row-major tensor of elements that are given by their bits.
pub fn from_bits(bits: &[u64], dtype: DType, shape: &[usize], device: Device) -> Result<Tensor> {
    with_element!(dtype, T => {
        let element = |bits: &u64| {
            bytemuck::checked::pod_read_unaligned::<T>(&bits.to_le_bytes()[..size_of::<T>()])
        };
        Tensor::from_vec(bits.iter().map(element).collect(), shape)?.to(device)
    })
}

/// The bits of the elements, in row-major order.
pub fn to_bits(tensor: &TensorBase<impl Data>) -> Result<Vec<u64>> {
    let widen =
        |bytes: &[u8]| bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
    Ok(with_element!(tensor.dtype(), T => {
        tensor.to_vec::<T>()?.iter().map(|element| widen(bytemuck::bytes_of(element))).collect()
    }))
}

/// Like `assert_eq!`, but prints only the first difference.
#[track_caller]
pub fn assert_same(got: &[u64], wanted: &[u64], what: impl std::fmt::Debug) {
    assert_eq!(got.len(), wanted.len(), "{what:?}");
    if let Some(at) = got.iter().zip(wanted).position(|(got, wanted)| got != wanted) {
        panic!("element {at} is {:#x} and not {:#x}: {what:?}", got[at], wanted[at]);
    }
}

pub fn on<T: ordinate::Element>(device: Device, elements: &[T], shape: &[usize]) -> Result<Tensor> {
    Tensor::from_vec(elements.to_vec(), shape)?.to(device)
}

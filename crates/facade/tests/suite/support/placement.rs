//! Elements laid out in a larger storage, with its gaps watched.

use fastrand::Rng;
use ordinate::{DType, Device, Result, Tensor};

use super::{Pattern, assert_same, from_bits, pick, to_bits};

/// A layout with no overlap: permuted, stepped, padded, flipped and offset at random.
#[derive(Debug)]
pub struct Placement {
    shape: Vec<usize>,
    strides: Vec<isize>,
    offset: usize,
    capacity: usize,
    /// Seeds what the gaps hold.
    seed: u64,
}

impl Placement {
    pub fn random(rng: &mut Rng, shape: &[usize]) -> Self {
        // Half of all layouts are row-major but for the offset, since fast paths need that.
        let tidy = rng.bool();
        let mut order: Vec<_> = (0..shape.len()).rev().collect();
        let mut span = 1;
        if !tidy {
            rng.shuffle(&mut order);
            span = pick(rng, &[1, 1, 2]);
        }
        let start = pick(rng, &[0, 0, 1, 3]);
        let (mut strides, mut offset) = (vec![0; shape.len()], start);
        for dim in order {
            strides[dim] = span as isize;
            if shape[dim] <= 1 {
                strides[dim] = pick(rng, &[0, 1, -7, isize::MAX]);
                continue;
            }
            if !tidy && rng.u8(..4) == 0 {
                strides[dim] = -strides[dim];
                offset += span * (shape[dim] - 1);
            }
            span = span * shape[dim] + if tidy { 0 } else { pick(rng, &[0, 0, 1, 4]) };
        }
        Self {
            shape: shape.to_vec(),
            strides,
            offset,
            capacity: start + span + 2,
            seed: rng.u64(..),
        }
    }

    fn positions(&self) -> Vec<isize> {
        let mut positions = vec![self.offset as isize];
        for (&size, &stride) in self.shape.iter().zip(&self.strides) {
            let along = |&first: &isize| (0..size as isize).map(move |at| first + at * stride);
            positions = positions.iter().flat_map(along).collect();
        }
        positions
    }

    /// The whole storage, with `bits` in their places. With none, it is all filler.
    fn storage(&self, bits: &[u64], dtype: DType) -> Vec<u64> {
        let filler = Pattern::Hostile.generate(&mut Rng::with_seed(self.seed), dtype, 61);
        let mut storage = filler.repeat(self.capacity.div_ceil(filler.len()));
        storage.truncate(self.capacity);
        for (position, &bits) in self.positions().into_iter().zip(bits) {
            storage[position as usize] = bits;
        }
        storage
    }

    /// The only owner of such a storage.
    pub fn tensor(&self, bits: &[u64], dtype: DType, device: Device) -> Result<Tensor> {
        let storage = from_bits(&self.storage(bits, dtype), dtype, &[self.capacity], device)?;
        storage.as_strided(&self.shape, &self.strides, self.offset)
    }

    /// Checks that a tensor from [`tensor`](Self::tensor) now holds `bits`, with its gaps untouched.
    #[track_caller]
    pub fn assert_holds(
        &self,
        tensor: &Tensor,
        bits: &[u64],
        what: impl std::fmt::Debug,
    ) -> Result<()> {
        let storage = to_bits(&tensor.as_strided(&[self.capacity], &[1], 0)?)?;
        assert_same(&storage, &self.storage(bits, tensor.dtype()), (what, self));
        Ok(())
    }
}

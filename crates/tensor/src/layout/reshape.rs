//! The same elements in the same order, under another shape.

use super::{Dims, Layout, MergedDims, check_shape};
use crate::{Fault, Result};

impl Layout {
    /// The same elements under the given sizes, of which one may be -1 and is then inferred.
    ///
    /// It is an error if no strides can express that.
    pub fn view(&self, sizes: &[isize]) -> Result<Self> {
        let wanted = self.infer_shape("view", sizes)?;
        self.reshaped(&wanted).ok_or_else(|| {
            let (shape, strides) = (self.shape.to_vec(), self.strides.to_vec());
            Fault::NeedsCopy { shape, strides, wanted: wanted.to_vec() }.of("view")
        })
    }

    /// The shape that `sizes` stands for, with as many elements as this layout.
    pub fn infer_shape(&self, op: &'static str, sizes: &[isize]) -> Result<Dims<usize>> {
        let refuse = || Fault::Sizes { shape: self.shape.to_vec(), sizes: sizes.to_vec() }.of(op);
        let inferred = sizes.iter().position(|&size| size == -1);
        let given = |(dim, &size): (usize, &isize)| {
            if Some(dim) == inferred { Some(1) } else { usize::try_from(size).ok() }
        };
        let mut shape: Dims<usize> =
            sizes.iter().enumerate().map(given).collect::<Option<_>>().ok_or_else(refuse)?;
        check_shape(op, &shape)?;
        if let Some(dim) = inferred {
            shape[dim] = self.numel().checked_div(shape.iter().product()).ok_or_else(refuse)?;
        }
        if shape.iter().product::<usize>() == self.numel() { Ok(shape) } else { Err(refuse()) }
    }

    /// The same elements under `shape`, if the counts match and strides can express it.
    pub fn reshaped(&self, shape: &[usize]) -> Option<Self> {
        let packed = Self::contiguous("reshape", shape)
            .ok()
            .filter(|packed| packed.numel() == self.numel())?;
        if self.is_empty() {
            return Some(packed);
        }
        // Each new dim must lie within one evenly strided run of the old ones.
        let runs = MergedDims::new(&self.shape, [Some(self)], None);
        let mut runs = runs.dims().iter().rev();
        let (mut left, mut stride) = (1, 1);
        let mut strides = packed.strides;
        for (dim, &size) in shape.iter().enumerate().rev() {
            if left == 1 && size > 1 {
                (left, [stride]) = *runs.next()?;
            }
            if left % size != 0 {
                return None;
            }
            strides[dim] = stride;
            left /= size;
            stride = stride.wrapping_mul(size as isize);
        }
        Some(Self { shape: packed.shape, strides, ..*self })
    }
}

//! Layouts that show some of another layout's elements, or show them in another order.
//!
//! Arithmetic here wraps. It can only do so for strides that have no effect, and every result
//! passes through [`Layout::new`].

use std::ops::{Bound, RangeBounds};

use super::{Dims, Layout, from_either_end, wrap_dim, wrap_dim_within};
use crate::{Fault, Result};

impl Layout {
    /// `len` elements of `dim`, from `start`, which may count from the end.
    pub fn narrow(&self, dim: isize, start: isize, len: usize) -> Result<Self> {
        let (dim, size) = self.sized_dim("narrow", dim)?;
        let first = from_either_end(start, size)
            .filter(|&first| first <= size && len <= size - first)
            .ok_or_else(|| {
                Fault::Range { start, len, dim, shape: self.shape.to_vec() }.of("narrow")
            })?;
        self.stepped("narrow", dim, first, len, 1)
    }

    /// Element `index` of `dim`, without that dim. The index may count from the end.
    pub fn select(&self, dim: isize, index: isize) -> Result<Self> {
        let (dim, size) = self.sized_dim("select", dim)?;
        let at = from_either_end(index, size)
            .filter(|&at| at < size)
            .ok_or_else(|| Fault::Index { index, dim, shape: self.shape.to_vec() }.of("select"))?;
        self.stepped("select", dim, at, 1, 1)?.squeeze(dim as isize)
    }

    /// Every `step`-th element of `range` along `dim`.
    ///
    /// As in Python, negative bounds count from the end and the range is clamped to the dim.
    pub fn slice(&self, dim: isize, range: impl RangeBounds<isize>, step: usize) -> Result<Self> {
        let (dim, size) = self.sized_dim("slice", dim)?;
        if step == 0 {
            return Err(Fault::ZeroStep.of("slice"));
        }
        let at = |index, past| from_either_end(index, size).map_or(0, |at| size.min(at + past));
        let start = match range.start_bound() {
            Bound::Included(&index) => at(index, 0),
            Bound::Excluded(&index) => at(index, 1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&index) => at(index, 1),
            Bound::Excluded(&index) => at(index, 0),
            Bound::Unbounded => size,
        };
        self.stepped("slice", dim, start, end.saturating_sub(start).div_ceil(step), step as isize)
    }

    /// `dim` in reverse.
    pub fn flip(&self, dim: isize) -> Result<Self> {
        let (dim, size) = self.sized_dim("flip", dim)?;
        self.stepped("flip", dim, size.saturating_sub(1), size, -1)
    }

    /// Two dims exchanged.
    pub fn transpose(&self, first: isize, second: isize) -> Result<Self> {
        let first = wrap_dim("transpose", first, &self.shape)?;
        let second = wrap_dim("transpose", second, &self.shape)?;
        let mut layout = self.clone();
        if first != second {
            layout.shape.swap(first, second);
            layout.strides.swap(first, second);
        }
        Ok(layout)
    }

    /// The dims in the given order.
    pub fn permute(&self, dims: &[isize]) -> Result<Self> {
        let order: Dims<usize> =
            dims.iter().filter_map(|&dim| from_either_end(dim, self.rank())).collect();
        if dims.len() != self.rank() || !(0..self.rank()).all(|dim| order.contains(&dim)) {
            return Err(Fault::Permutation { dims: dims.to_vec(), shape: self.shape.to_vec() }
                .of("permute"));
        }
        let (shape, strides) =
            order.iter().map(|&dim| (self.shape[dim], self.strides[dim])).unzip();
        Ok(Self { shape, strides, ..*self })
    }

    /// Windows of `size` elements, `step` apart along `dim`. Each window is a new last dim.
    pub fn unfold(&self, dim: isize, size: usize, step: usize) -> Result<Self> {
        let (dim, len) = self.sized_dim("unfold", dim)?;
        if step == 0 {
            return Err(Fault::ZeroStep.of("unfold"));
        }
        if size > len {
            return Err(
                Fault::Range { start: 0, len: size, dim, shape: self.shape.to_vec() }.of("unfold")
            );
        }
        let (mut shape, mut strides) = (self.shape.clone(), self.strides.clone());
        let stride = self.lane(dim).1;
        if dim < self.rank() {
            shape[dim] = (len - size) / step + 1;
            strides[dim] = stride.wrapping_mul(step as isize);
        }
        shape.push(size);
        strides.push(stride);
        Self::new("unfold", &shape, &strides, self.offset)
    }

    /// Dims of size 1 and new leading dims repeated to the given sizes. A size of -1 keeps a dim.
    pub fn expand(&self, sizes: &[isize]) -> Result<Self> {
        let resolve = |(dim, &size): (usize, &isize)| match size {
            -1 => self.shape.get((dim + self.rank()).checked_sub(sizes.len())?).copied(),
            _ => usize::try_from(size).ok(),
        };
        let shape: Option<Dims<usize>> = sizes.iter().enumerate().map(resolve).collect();
        let shape = shape.ok_or_else(|| {
            Fault::Expand { shape: self.shape.to_vec(), sizes: sizes.to_vec() }.of("expand")
        })?;
        self.broadcast("expand", "self", &shape)
    }

    /// This layout repeated to fill `shape`, by NumPy's rules. Errors name `op` and `argument`.
    pub fn broadcast(
        &self,
        op: &'static str,
        argument: &'static str,
        shape: &[usize],
    ) -> Result<Self> {
        let refuse = || {
            Fault::Broadcast { argument, shape: self.shape.to_vec(), wanted: shape.to_vec() }.of(op)
        };
        let added = shape.len().checked_sub(self.rank()).ok_or_else(refuse)?;
        let mut strides = Dims::from_elem(0, shape.len());
        for (dim, &size) in self.shape.iter().enumerate() {
            if size == shape[added + dim] {
                strides[added + dim] = self.strides[dim];
            } else if size != 1 {
                return Err(refuse());
            }
        }
        Self::new(op, shape, &strides, self.offset)
    }

    /// Without `dim` if its size is 1, and otherwise unchanged.
    pub fn squeeze(&self, dim: isize) -> Result<Self> {
        let dim = wrap_dim("squeeze", dim, &self.shape)?;
        let mut layout = self.clone();
        if self.shape.get(dim) == Some(&1) {
            layout.shape.remove(dim);
            layout.strides.remove(dim);
        }
        Ok(layout)
    }

    /// Without any dim of size 1.
    pub fn squeeze_all(&self) -> Self {
        let dims = self.shape.iter().copied().zip(self.strides.iter().copied());
        let (shape, strides) = dims.filter(|&(size, _)| size != 1).unzip();
        Self { shape, strides, ..*self }
    }

    /// With a new dim of size 1 at `dim`.
    pub fn unsqueeze(&self, dim: isize) -> Result<Self> {
        let dim = wrap_dim_within("unsqueeze", dim, self.rank() + 1, &self.shape)?;
        let (mut shape, mut strides) = (self.shape.clone(), self.strides.clone());
        let (next_len, next_stride) = self.lane(dim);
        shape.insert(dim, 1);
        strides.insert(dim, next_stride.wrapping_mul(next_len as isize));
        Self::new("unsqueeze", &shape, &strides, self.offset)
    }

    fn sized_dim(&self, op: &'static str, dim: isize) -> Result<(usize, usize)> {
        let dim = wrap_dim(op, dim, &self.shape)?;
        Ok((dim, self.lane(dim).0))
    }

    /// `len` elements of `dim`, `step` apart from `first`. A scalar counts as one element.
    fn stepped(
        &self,
        op: &'static str,
        dim: usize,
        first: usize,
        len: usize,
        step: isize,
    ) -> Result<Self> {
        if self.rank() == 0 {
            return if len == 1 { Ok(self.clone()) } else { Self::contiguous(op, &[0]) };
        }
        let (mut shape, mut strides) = (self.shape.clone(), self.strides.clone());
        let offset = self.offset.wrapping_add_signed(strides[dim].wrapping_mul(first as isize));
        shape[dim] = len;
        strides[dim] = strides[dim].wrapping_mul(step);
        Self::new(op, &shape, &strides, offset)
    }
}

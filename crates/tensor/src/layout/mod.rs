//! Where each element of a tensor lies in its storage.

mod merge;
mod reshape;
mod views;

pub use merge::{MergedDims, Offsets};
use smallvec::SmallVec;

use crate::{Error, Fault, Result};

/// The most dims that a tensor can have.
pub const MAX_RANK: usize = 16;

const INLINE_RANK: usize = 4;

/// One value per dim, stored inline for small ranks.
pub type Dims<T> = SmallVec<[T; INLINE_RANK]>;

/// A shape, signed strides and an offset, all counted in elements.
///
/// Every layout that exists has at most [`MAX_RANK`] dims, and its element count and all its
/// positions lie in `0..=isize::MAX`. Strides that no position depends on (those of a dim of size
/// 1, and all those of an empty layout) are arbitrary.
#[derive(Debug, PartialEq, Eq)]
pub struct Layout {
    shape: Dims<usize>,
    strides: Dims<isize>,
    offset: usize,
}

impl Clone for Layout {
    // The derived form clones dim by dim, which shows in the cost of a small call.
    #[inline]
    fn clone(&self) -> Self {
        Self { shape: copy_dims(&self.shape), strides: copy_dims(&self.strides), ..*self }
    }
}

/// Collects a few values without a call to `memcpy`.
#[inline]
fn copy_dims<T: Copy + Default>(values: &[T]) -> Dims<T> {
    if values.len() > INLINE_RANK {
        return Dims::from_slice(values);
    }
    let inline = std::array::from_fn(|dim| values.get(dim).copied().unwrap_or_default());
    Dims::from_buf_and_len(inline, values.len())
}

/// Resolves a dim that may count from the end. A scalar accepts 0 and -1.
///
/// ```
/// assert_eq!(ordinate_tensor::wrap_dim("sum", -1, &[2, 3]).unwrap(), 1);
/// ```
pub fn wrap_dim(op: &'static str, dim: isize, shape: &[usize]) -> Result<usize> {
    wrap_dim_within(op, dim, shape.len().max(1), shape)
}

fn wrap_dim_within(op: &'static str, dim: isize, rank: usize, shape: &[usize]) -> Result<usize> {
    from_either_end(dim, rank)
        .filter(|&dim| dim < rank)
        .ok_or_else(|| Fault::Dim { dim, rank, shape: shape.to_vec() }.of(op))
}

/// Resolves a negative index. The result is not checked against `len`.
fn from_either_end(index: isize, len: usize) -> Option<usize> {
    if index < 0 { len.checked_add_signed(index) } else { Some(index as usize) }
}

/// The lowest and highest distance of any element from the first, unless they overflow.
fn reach(shape: &[usize], strides: &[isize]) -> Option<(isize, isize)> {
    shape.iter().zip(strides).try_fold((0isize, 0isize), |(low, high), (&size, &stride)| {
        let last = stride.checked_mul(isize::try_from(size.saturating_sub(1)).ok()?)?;
        Some((low.checked_add(last.min(0))?, high.checked_add(last.max(0))?))
    })
}

fn check_shape(op: &'static str, shape: &[usize]) -> Result<()> {
    if shape.len() > MAX_RANK {
        return Err(Fault::Rank { rank: shape.len() }.of(op));
    }
    // Empty dims are left out, so that no product of sizes can overflow later.
    let count = shape.iter().try_fold(1usize, |count, &size| count.checked_mul(size.max(1)));
    match count.map(isize::try_from) {
        Some(Ok(_)) => Ok(()),
        _ => Err(Fault::Overflow { shape: shape.to_vec() }.of(op)),
    }
}

impl Layout {
    /// Checks a layout with any strides. `op` names the caller in errors.
    pub fn new(
        op: &'static str,
        shape: &[usize],
        strides: &[isize],
        offset: usize,
    ) -> Result<Self> {
        check_shape(op, shape)?;
        if strides.len() != shape.len() {
            return Err(
                Fault::StrideCount { shape: shape.to_vec(), strides: strides.to_vec() }.of(op)
            );
        }
        let mut layout = Self { shape: copy_dims(shape), strides: copy_dims(strides), offset };
        if layout.is_empty() {
            layout.offset = 0;
            return Ok(layout);
        }
        let end = reach(shape, strides).and_then(|(low, high)| {
            let first = isize::try_from(offset).ok()?;
            (first + low >= 0).then_some(first.checked_add(high)?.checked_add(1)?)
        });
        if end.is_some() { Ok(layout) } else { Err(layout.outside(op, None)) }
    }

    /// The row-major layout of `shape`.
    pub fn contiguous(op: &'static str, shape: &[usize]) -> Result<Self> {
        check_shape(op, shape)?;
        let mut strides = Dims::from_elem(1, shape.len());
        for dim in (1..shape.len()).rev() {
            strides[dim - 1] = strides[dim] * shape[dim].max(1) as isize;
        }
        Ok(Self { shape: copy_dims(shape), strides, offset: 0 })
    }

    /// The layout whose lowest position is 0, for memory that is known by its first element.
    ///
    /// That element lies [`offset`](Self::offset) elements into the span.
    pub fn spanning(op: &'static str, shape: &[usize], strides: &[isize]) -> Result<Self> {
        let offset = reach(shape, strides).map_or(0, |(low, _)| low.unsigned_abs());
        Self::new(op, shape, strides, offset)
    }

    /// The size of each dim.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The distance between neighbours along each dim.
    pub fn strides(&self) -> &[isize] {
        &self.strides
    }

    /// The position of the first element, or 0 if there is none.
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// The number of dims.
    pub fn rank(&self) -> usize {
        self.shape.len()
    }

    /// The number of elements.
    pub fn numel(&self) -> usize {
        self.shape.iter().product()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.shape.contains(&0)
    }

    /// The fewest elements that a storage needs to hold this layout.
    pub fn storage_len(&self) -> usize {
        if self.is_empty() {
            return 0;
        }
        let ahead = |(size, stride): (usize, isize)| (size - 1) * stride.max(0) as usize;
        self.offset + self.effective_dims().map(ahead).sum::<usize>() + 1
    }

    /// [`storage_len`](Self::storage_len) in bytes.
    pub fn storage_bytes(&self, op: &'static str, element_size: usize) -> Result<usize> {
        let bytes = self
            .storage_len()
            .checked_mul(element_size)
            .filter(|&bytes| isize::try_from(bytes).is_ok());
        bytes.ok_or_else(|| Fault::Overflow { shape: self.shape.to_vec() }.of(op))
    }

    /// The length and stride of the lanes along a resolved `dim`.
    ///
    /// A scalar is one lane of one element. A stride that has no effect is given as 1.
    pub fn lane(&self, dim: usize) -> (usize, isize) {
        match self.shape.get(dim) {
            Some(&len) if len > 1 && !self.is_empty() => (len, self.strides[dim]),
            len => (len.copied().unwrap_or(1), 1),
        }
    }

    /// Whether the elements lie in row-major order with no gaps.
    pub fn is_contiguous(&self) -> bool {
        let mut expected = 1;
        self.is_empty()
            || self.effective_dims().rev().all(|(size, stride)| {
                let matches = stride == expected;
                expected *= size as isize;
                matches
            })
    }

    /// Whether two indices may share a position. False proves that none do.
    ///
    /// The exact question is NP-hard, so dims that interleave count as overlapping.
    pub fn may_overlap(&self) -> bool {
        if self.is_contiguous() {
            return false;
        }
        let mut dims: Dims<_> =
            self.effective_dims().map(|(size, stride)| (stride.unsigned_abs(), size)).collect();
        dims.sort_unstable();
        let mut covered = 0;
        dims.into_iter().any(|(stride, size)| {
            let collides = stride <= covered;
            covered += stride * (size - 1);
            collides
        })
    }

    /// The one check of a layout against its storage. All `unsafe` access relies on it.
    pub(crate) fn validate(&self, op: &'static str, capacity: usize, writable: bool) -> Result<()> {
        if self.storage_len() > capacity {
            return Err(self.outside(op, Some(capacity)));
        }
        if writable && self.may_overlap() {
            return Err(Fault::Overlap {
                shape: self.shape.to_vec(),
                strides: self.strides.to_vec(),
            }
            .of(op));
        }
        Ok(())
    }

    /// The size and stride of each dim that has more than one element.
    fn effective_dims(&self) -> impl DoubleEndedIterator<Item = (usize, isize)> {
        self.shape.iter().copied().zip(self.strides.iter().copied()).filter(|&(size, _)| size > 1)
    }

    fn outside(&self, op: &'static str, capacity: Option<usize>) -> Error {
        let (shape, strides) = (self.shape.to_vec(), self.strides.to_vec());
        Fault::OutsideStorage { shape, strides, offset: self.offset, capacity }.of(op)
    }
}

//! The dims that make up a row of a rank selection.

use std::ops::RangeFull;

use ordinate_tensor::{Dims, RowDims};

/// The dims that make up a row: one (`-1`), several (`[0, 2]`), or all (`..`).
///
/// Several dims are read in place, whatever their strides, and give a rank selection no indices. It
/// is an error to name none, or one twice.
///
/// ```
/// # use ordinate::*;
/// let cube = Tensor::from_vec((1..=8).collect(), &[2, 2, 2])?;
/// assert_eq!(cube.median_values(-1)?.to_vec::<i32>()?, [1, 3, 5, 7]);
/// assert_eq!(cube.median_values([0, 2])?.to_vec::<i32>()?, [2, 4]);
/// assert_eq!(cube.median_values(..)?.item::<i32>()?, 4);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Along(Option<Dims<isize>>);

impl Along {
    pub(super) fn row_dims(&self) -> RowDims<'_> {
        self.0.as_deref().map_or(RowDims::All, RowDims::Some)
    }
}

impl From<&[isize]> for Along {
    fn from(dims: &[isize]) -> Self {
        Self(Some(Dims::from_slice(dims)))
    }
}

impl<const N: usize> From<[isize; N]> for Along {
    fn from(dims: [isize; N]) -> Self {
        dims[..].into()
    }
}

impl From<isize> for Along {
    fn from(dim: isize) -> Self {
        [dim].into()
    }
}

impl From<RangeFull> for Along {
    fn from(_: RangeFull) -> Self {
        Self(None)
    }
}

//! The arguments of a k-th value and a median.

use ordinate_tensor::{Ranks, Windows};

use crate::{Along, DType, Data, TensorBase};

/// The k of [`TensorBase::kthvalue`], from 1: a number, or a reference to a tensor with one per row.
///
/// A tensor is given as [`RankOptions::starts`] is, and is only read on its device. A k in it that
/// is outside its row gives index -1 and value 0, where a number is an error.
///
/// ```
/// # use ordinate::*;
/// let rows = Tensor::from_vec(vec![5, 4, 6, 9, 8, 7], &[2, 3])?;
/// let k = Tensor::from_vec(vec![1, 3], &[2])?;
/// assert_eq!(rows.kthvalue(&k, -1)?.values.to_vec::<i32>()?, [4, 9]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Kth<'a>(pub(super) Ranks<'a>);

impl From<usize> for Kth<'_> {
    fn from(k: usize) -> Self {
        Self(Ranks::Kth(k))
    }
}

impl<'a, D: Data> From<&'a TensorBase<D>> for Kth<'a> {
    fn from(k: &'a TensorBase<D>) -> Self {
        Self(Ranks::KthPerRow(k.0.as_view()))
    }
}

/// The dim of a k-th value or a median, and everything else about it. Whatever converts to
/// [`Along`] converts to this.
#[derive(Clone, Debug)]
#[must_use]
pub struct RankOptions<'a> {
    pub(super) along: Along,
    pub(super) keepdim: bool,
    pub(super) by_magnitude: bool,
    pub(super) index_dtype: Option<DType>,
    pub(super) windows: Windows<'a>,
}

impl<T: Into<Along>> From<T> for RankOptions<'_> {
    fn from(along: T) -> Self {
        Self::dim(along)
    }
}

impl<'a> RankOptions<'a> {
    /// Along one dim, several or all, which the results lack, with i64 indices.
    ///
    /// ```
    /// # use ordinate::*;
    /// let row = Tensor::from_vec(vec![2, -5, 3], &[3])?;
    /// assert_eq!(row.median_values(RankOptions::dim(0))?.item::<i32>()?, 2);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn dim(along: impl Into<Along>) -> Self {
        let (along, windows) = (along.into(), Windows::default());
        Self { along, keepdim: false, by_magnitude: false, index_dtype: None, windows }
    }

    /// Keeps those dims in the results, with a size of 1.
    ///
    /// ```
    /// # use ordinate::*;
    /// let row = Tensor::from_vec(vec![2, -5, 3], &[3])?;
    /// assert_eq!(row.median_values(RankOptions::dim(0).keepdim())?.shape(), [1]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn keepdim(mut self) -> Self {
        self.keepdim = true;
        self
    }

    /// Compares absolute values. The results keep their signs.
    ///
    /// ```
    /// # use ordinate::*;
    /// let row = Tensor::from_vec(vec![2, -5, 3], &[3])?;
    /// assert_eq!(row.kthvalue_values(3, RankOptions::dim(0).by_magnitude())?.item::<i32>()?, -5);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn by_magnitude(mut self) -> Self {
        self.by_magnitude = true;
        self
    }

    /// Gives indices as i64, i32 or u32. It is an error if a row is too long for that.
    ///
    /// ```
    /// # use ordinate::*;
    /// let row = Tensor::from_vec(vec![2, -5, 3], &[3])?;
    /// assert_eq!(row.median(RankOptions::dim(0).index_dtype(DType::U32))?.indices.item::<u32>()?, 0);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn index_dtype(mut self, dtype: DType) -> Self {
        self.index_dtype = Some(dtype);
        self
    }

    /// Leaves out what lies before each row's start, for a k-th value along one dim. Indices still
    /// count from the row's beginning.
    ///
    /// `starts` is i32 or i64, is on the input's device, and broadcasts to the input's shape
    /// without the dim. Windows are clamped to their rows.
    ///
    /// ```
    /// # use ordinate::*;
    /// let row = Tensor::from_vec(vec![2, -5, 3], &[3])?;
    /// let start = Tensor::from_vec(vec![2], &[])?;
    /// assert_eq!(row.kthvalue(1, RankOptions::dim(0).starts(&start))?.indices.item::<i64>()?, 2);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn starts(mut self, starts: &'a TensorBase<impl Data>) -> Self {
        self.windows.starts = Some(starts.0.as_view());
        self
    }

    /// Keeps only this many elements of each row, from its [start](Self::starts), and is given in
    /// the same way. A k past a window's end gives index -1 and value 0.
    ///
    /// ```
    /// # use ordinate::*;
    /// let row = Tensor::from_vec(vec![2, -5, 3], &[3])?;
    /// let length = Tensor::from_vec(vec![1], &[])?;
    /// assert_eq!(row.kthvalue(2, RankOptions::dim(0).lengths(&length))?.indices.item::<i64>()?, -1);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn lengths(mut self, lengths: &'a TensorBase<impl Data>) -> Self {
        self.windows.lengths = Some(lengths.0.as_view());
        self
    }
}

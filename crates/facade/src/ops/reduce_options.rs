//! The arguments of a reduction.

use crate::{Along, DType};

/// The dims of a reduction, and everything else about it. Whatever converts to [`Along`] converts
/// to this.
#[derive(Clone, Debug)]
#[must_use]
pub struct ReduceOptions {
    pub(super) along: Along,
    pub(super) keepdim: bool,
    pub(super) dtype: Option<DType>,
    pub(super) index_dtype: Option<DType>,
}

impl<T: Into<Along>> From<T> for ReduceOptions {
    fn from(along: T) -> Self {
        Self::dim(along)
    }
}

impl ReduceOptions {
    /// Over one dim, several or all, which the results lack.
    ///
    /// ```
    /// # use ordinate::*;
    /// let cube = Tensor::from_vec((1..=8).collect(), &[2, 2, 2])?;
    /// assert_eq!(cube.sum(ReduceOptions::dim([0, 2]))?.to_vec::<i64>()?, [14, 22]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn dim(along: impl Into<Along>) -> Self {
        Self { along: along.into(), keepdim: false, dtype: None, index_dtype: None }
    }

    /// Keeps those dims in the results, with a size of 1.
    ///
    /// ```
    /// # use ordinate::*;
    /// let rows = Tensor::from_vec(vec![1, 2, 3, 4], &[2, 2])?;
    /// assert_eq!(rows.sum(ReduceOptions::dim(1).keepdim())?.shape(), [2, 1]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn keepdim(self) -> Self {
        Self { keepdim: true, ..self }
    }

    /// Gives a sum, a product, a mean, a variance or a norm this dtype, as if the elements had been
    /// cast to it first. It makes [`any`](crate::TensorBase::any) and `all` give 0 or 1 as an integer.
    ///
    /// That takes a copy of the input, except among integers and bool, and from a half to f32.
    ///
    /// ```
    /// # use ordinate::*;
    /// let row = Tensor::full(&[70_000], f16::ONE, Device::Cpu)?;
    /// assert_eq!(row.sum(ReduceOptions::dim(0).dtype(DType::F32))?.item::<f32>()?, 70_000.0);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn dtype(self, dtype: DType) -> Self {
        Self { dtype: Some(dtype), ..self }
    }

    /// Gives indices as i64, i32 or u32. It is an error if a row is too long for that.
    ///
    /// ```
    /// # use ordinate::*;
    /// let row = Tensor::from_vec(vec![2, 5, 3], &[3])?;
    /// assert_eq!(row.argmax(ReduceOptions::dim(0).index_dtype(DType::U32))?.item::<u32>()?, 1);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn index_dtype(self, dtype: DType) -> Self {
        Self { index_dtype: Some(dtype), ..self }
    }
}

//! Writing elements by index.

use ordinate_tensor::ScatterSpec;

use super::guarded::{Guarded, WithStatus, Work, indices_along};
use crate::{Data, Operand, Result, Tensor, TensorBase, TensorView, TensorViewMut};

impl<D: Data> TensorBase<D> {
    /// A copy in which each element of `index` has had its element of `source` written, at that
    /// coordinate along `dim` and the same other coordinates. Of equal indices, the last wins.
    ///
    /// `index` is i64, i32 or u32, has this tensor's rank, and is no larger outside `dim`. `source`
    /// is a number, or a tensor of this dtype that is no smaller than `index`. An index that is
    /// negative or too large is an error, so this waits for the GPU.
    ///
    /// ```
    /// # use ordinate::*;
    /// let row = Tensor::zeros(&[3], DType::I32, Device::Cpu)?;
    /// let index = Tensor::from_vec(vec![2i64, 0, 2], &[3])?;
    /// let source = Tensor::from_vec(vec![7, 8, 9], &[3])?;
    /// assert_eq!(row.scatter(0, &index, &source)?.to_vec::<i32>()?, [8, 0, 9]);
    /// assert_eq!(row.scatter(0, &index, 1)?.to_vec::<i32>()?, [1, 0, 1]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn scatter<'a>(
        &'a self,
        dim: isize,
        index: &'a TensorBase<impl Data>,
        source: impl Into<Operand<'a>>,
    ) -> Result<Tensor> {
        self.prepare_scatter(dim, index, source)?.values()
    }

    /// [`scatter`](Self::scatter) without the wait. An index out of range sets the status, and the
    /// result is then a plain copy.
    ///
    /// ```
    /// # use ordinate::*;
    /// let row = Tensor::from_vec(vec![5, 6], &[2])?;
    /// let result = row.scatter_ex(0, &Tensor::from_vec(vec![0, 2], &[2])?, 0)?;
    /// assert_eq!((result.values.to_vec::<i32>()?, result.status.item::<i32>()?), (vec![5, 6], 1));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn scatter_ex<'a>(
        &'a self,
        dim: isize,
        index: &'a TensorBase<impl Data>,
        source: impl Into<Operand<'a>>,
    ) -> Result<WithStatus> {
        self.prepare_scatter(dim, index, source)?.with_status()
    }

    /// Checks a [`scatter`](Self::scatter), for a caller that has the output. See [`Guarded`].
    pub fn prepare_scatter<'a>(
        &'a self,
        dim: isize,
        index: &'a TensorBase<impl Data>,
        source: impl Into<Operand<'a>>,
    ) -> Result<Guarded<'a>> {
        guard(self.as_view(), Some(self.as_view()), dim, index.as_view(), source.into())
    }
}

impl TensorViewMut<'_> {
    /// [`scatter`](TensorBase::scatter) into these elements. After an error they are unchanged.
    ///
    /// ```
    /// # use ordinate::*;
    /// let mut logits = Tensor::from_vec(vec![0.5f32, 1.5], &[2])?;
    /// let banned = Tensor::from_vec(vec![1i64], &[1])?;
    /// logits.view_mut()?.scatter_in_place(0, &banned, f32::NEG_INFINITY)?;
    /// assert_eq!(logits.to_vec::<f32>()?, [0.5, f32::NEG_INFINITY]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn scatter_in_place<'a>(
        &mut self,
        dim: isize,
        index: &'a TensorBase<impl Data>,
        source: impl Into<Operand<'a>>,
    ) -> Result<()> {
        self.prepare_scatter_in_place(dim, index, source)?.run(self.reborrow())
    }

    /// [`scatter_in_place`](Self::scatter_in_place) without the wait. Gives a status, as in
    /// [`WithStatus`]. If that is set, nothing was written.
    ///
    /// ```
    /// # use ordinate::*;
    /// let mut row = Tensor::from_vec(vec![5, 6], &[2])?;
    /// let index = Tensor::from_vec(vec![0, 2], &[2])?;
    /// let status = row.view_mut()?.scatter_in_place_ex(0, &index, 0)?;
    /// assert_eq!((row.to_vec::<i32>()?, status.item::<i32>()?), (vec![5, 6], 1));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn scatter_in_place_ex<'a>(
        &mut self,
        dim: isize,
        index: &'a TensorBase<impl Data>,
        source: impl Into<Operand<'a>>,
    ) -> Result<Tensor> {
        self.prepare_scatter_in_place(dim, index, source)?.status_of(self.reborrow())
    }

    /// Checks a [`scatter_in_place`](Self::scatter_in_place). Give this view to the result as its
    /// output, of which it writes only the elements that the indices name.
    pub fn prepare_scatter_in_place<'a>(
        &self,
        dim: isize,
        index: &'a TensorBase<impl Data>,
        source: impl Into<Operand<'a>>,
    ) -> Result<Guarded<'a>> {
        guard(self.as_view(), None, dim, index.as_view(), source.into())
    }
}

fn guard<'a>(
    like: TensorView<'_>,
    copied: Option<TensorView<'a>>,
    dim: isize,
    index: TensorView<'a>,
    source: Operand<'a>,
) -> Result<Guarded<'a>> {
    let work = Work::Scatter(ScatterSpec::new(&like.0, dim, index.0.clone(), source)?, copied);
    let indices = indices_along("scatter", like.shape(), dim, index)?;
    Ok(Guarded { work, indices, dtype: like.dtype(), context: like.context()? })
}

//! Reading elements by index.

use ordinate_tensor::GatherSpec;

use super::guarded::{Guarded, WithStatus, Work, indices_along};
use crate::{Data, Result, Tensor, TensorBase, TensorView};

impl<D: Data> TensorBase<D> {
    /// For each element of `index`, the element that has it as its coordinate along `dim`, and the
    /// same other coordinates.
    ///
    /// `index` is i64, i32 or u32, has this tensor's rank, and is no larger outside `dim`. An index
    /// that is negative or too large is an error, so this waits for the GPU.
    ///
    /// ```
    /// # use ordinate::*;
    /// let matrix = Tensor::from_vec(vec![1, 2, 3, 4], &[2, 2])?;
    /// let index = Tensor::from_vec(vec![1i64, 0], &[2, 1])?;
    /// assert_eq!(matrix.gather(1, &index)?.to_vec::<i32>()?, [2, 3]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn gather(&self, dim: isize, index: &TensorBase<impl Data>) -> Result<Tensor> {
        self.prepare_gather(dim, index)?.values()
    }

    /// [`gather`](Self::gather) without the wait. An index out of range gives 0 and sets the status.
    ///
    /// ```
    /// # use ordinate::*;
    /// let row = Tensor::from_vec(vec![5, 6], &[2])?;
    /// let picked = row.gather_ex(0, &Tensor::from_vec(vec![1, -1], &[2])?)?;
    /// assert_eq!((picked.values.to_vec::<i32>()?, picked.status.item::<i32>()?), (vec![6, 0], 1));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn gather_ex(&self, dim: isize, index: &TensorBase<impl Data>) -> Result<WithStatus> {
        self.prepare_gather(dim, index)?.with_status()
    }

    /// Checks a [`gather`](Self::gather), for a caller that has the output. See [`Guarded`].
    pub fn prepare_gather<'a>(
        &'a self,
        dim: isize,
        index: &'a TensorBase<impl Data>,
    ) -> Result<Guarded<'a>> {
        let spec = GatherSpec::gather(self.0.as_view(), dim, index.0.as_view())?;
        self.guard_gather(spec, dim, index.as_view())
    }

    /// The slices along `dim` that `index` lists.
    ///
    /// `index` is i64, i32 or u32, with at most one dim. An index that is negative or too large is
    /// an error, so this waits for the GPU.
    ///
    /// ```
    /// # use ordinate::*;
    /// let table = Tensor::from_vec(vec![1, 2, 3, 4], &[2, 2])?;
    /// let tokens = Tensor::from_vec(vec![1u32, 1, 0], &[3])?;
    /// assert_eq!(table.index_select(0, &tokens)?.to_vec::<i32>()?, [3, 4, 3, 4, 1, 2]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn index_select(&self, dim: isize, index: &TensorBase<impl Data>) -> Result<Tensor> {
        self.prepare_index_select(dim, index)?.values()
    }

    /// [`index_select`](Self::index_select) without the wait. An index out of range gives a slice
    /// of zeros and sets the status.
    ///
    /// ```
    /// # use ordinate::*;
    /// let table = Tensor::from_vec(vec![1, 2, 3, 4], &[2, 2])?;
    /// let rows = table.index_select_ex(0, &Tensor::from_vec(vec![2], &[1])?)?;
    /// assert_eq!((rows.values.to_vec::<i32>()?, rows.status.item::<i32>()?), (vec![0, 0], 1));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn index_select_ex(&self, dim: isize, index: &TensorBase<impl Data>) -> Result<WithStatus> {
        self.prepare_index_select(dim, index)?.with_status()
    }

    /// Checks an [`index_select`](Self::index_select), for a caller that has the output. See
    /// [`Guarded`].
    pub fn prepare_index_select<'a>(
        &'a self,
        dim: isize,
        index: &'a TensorBase<impl Data>,
    ) -> Result<Guarded<'a>> {
        let spec = GatherSpec::index_select(self.0.as_view(), dim, index.0.as_view())?;
        self.guard_gather(spec, dim, index.as_view())
    }

    fn guard_gather<'a>(
        &self,
        spec: GatherSpec<'a>,
        dim: isize,
        index: TensorView<'a>,
    ) -> Result<Guarded<'a>> {
        let indices = indices_along(spec.op(), self.shape(), dim, index)?;
        Ok(Guarded {
            work: Work::Gather(spec),
            indices,
            dtype: self.dtype(),
            context: self.context()?,
        })
    }
}

//! The stable sort of each row.

use ordinate_tensor::{Order, SortSpec};

use super::prepared::{Prepared, impl_spec};
use crate::{DType, Data, Result, Tensor, TensorBase, TensorViewMut};

impl_spec!(SortSpec, sort);

/// The result of [`TensorBase::sort`]. Both have the input's shape.
#[derive(Clone, Debug)]
pub struct Sorted {
    /// The elements in order, bit for bit.
    pub values: Tensor,
    /// Their positions in their rows.
    pub indices: Tensor,
}

/// The dim of a sort, and everything else about it. A plain dim converts to this.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct SortOptions {
    dim: isize,
    order: Order,
    index_dtype: Option<DType>,
}

impl From<isize> for SortOptions {
    fn from(dim: isize) -> Self {
        Self::dim(dim)
    }
}

impl SortOptions {
    /// Ascending along `dim`, with i64 indices.
    ///
    /// ```
    /// # use ordinate::*;
    /// let row = Tensor::from_vec(vec![2, 1, 3], &[3])?;
    /// assert_eq!(row.sort_values(SortOptions::dim(0))?.to_vec::<i32>()?, [1, 2, 3]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn dim(dim: isize) -> Self {
        Self { dim, order: Order::default(), index_dtype: None }
    }

    /// Puts the largest element first. Equal elements still keep their order.
    ///
    /// ```
    /// # use ordinate::*;
    /// let row = Tensor::from_vec(vec![2, 3, 2], &[3])?;
    /// assert_eq!(row.argsort(SortOptions::dim(0).descending())?.to_vec::<i64>()?, [1, 0, 2]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn descending(mut self) -> Self {
        self.order.descending = true;
        self
    }

    /// Gives indices as i64, i32 or u32. It is an error if a row is too long for that.
    ///
    /// ```
    /// # use ordinate::*;
    /// let row = Tensor::from_vec(vec![2, 1, 3], &[3])?;
    /// assert_eq!(row.argsort(SortOptions::dim(0).index_dtype(DType::U32))?.to_vec::<u32>()?, [1, 0, 2]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn index_dtype(mut self, dtype: DType) -> Self {
        self.index_dtype = Some(dtype);
        self
    }
}

impl<D: Data> TensorBase<D> {
    /// The elements of each row along a dim in ascending order, with their indices.
    ///
    /// Equal elements keep their order. -0 equals +0, and NaN is above +inf. `options` is the dim,
    /// or [`SortOptions`].
    ///
    /// ```
    /// # use ordinate::*;
    /// let sorted = Tensor::from_vec(vec![7.0f32, 1.0, 7.0, 3.0], &[4])?.sort(-1)?;
    /// assert_eq!(sorted.values.to_vec::<f32>()?, [1.0, 3.0, 7.0, 7.0]);
    /// assert_eq!(sorted.indices.to_vec::<i64>()?, [1, 3, 0, 2]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn sort(&self, options: impl Into<SortOptions>) -> Result<Sorted> {
        let (values, indices) = self.prepare_sort(options)?.both()?;
        Ok(Sorted { values, indices })
    }

    /// The values of [`sort`](Self::sort) alone, which is faster.
    ///
    /// The order among equal elements with different bits, the zeros and the NaNs, is open.
    ///
    /// ```
    /// # use ordinate::*;
    /// assert_eq!(Tensor::from_vec(vec![1, 7, 3], &[3])?.sort_values(0)?.to_vec::<i32>()?, [1, 3, 7]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn sort_values(&self, options: impl Into<SortOptions>) -> Result<Tensor> {
        self.prepare_sort(options)?.values()
    }

    /// The indices of [`sort`](Self::sort) alone.
    ///
    /// ```
    /// # use ordinate::*;
    /// assert_eq!(Tensor::from_vec(vec![1, 7, 3], &[3])?.argsort(0)?.to_vec::<i64>()?, [0, 2, 1]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn argsort(&self, options: impl Into<SortOptions>) -> Result<Tensor> {
        self.prepare_sort(options)?.indices()
    }

    /// [`sort`](Self::sort) into outputs of any layout, of which one may be left out.
    ///
    /// ```
    /// # use ordinate::*;
    /// let mut indices = [0i32; 3];
    /// let output = TensorViewMut::from_slice(&mut indices, &[3])?;
    /// TensorView::from_slice(&[1, 7, 3], &[3])?.sort_into(0, None, Some(output))?;
    /// assert_eq!(indices, [0, 2, 1]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn sort_into(
        &self,
        options: impl Into<SortOptions>,
        values: Option<TensorViewMut<'_>>,
        indices: Option<TensorViewMut<'_>>,
    ) -> Result<()> {
        self.prepare_sort(options)?.run(values, indices)
    }

    /// Checks a [`sort`](Self::sort), for a caller that allocates the outputs afterwards.
    ///
    /// It will run in the context that is current now.
    ///
    /// ```
    /// # use ordinate::*;
    /// let scores = Tensor::from_vec(vec![7, 1, 3, 4], &[2, 2])?;
    /// let sort = scores.prepare_sort(-1)?;
    /// let mut indices = Tensor::zeros(sort.output_shape(), sort.index_dtype()?, Device::Cpu)?;
    /// sort.run(None, Some(indices.view_mut()?))?;
    /// assert_eq!(indices.to_vec::<i64>()?, [1, 0, 0, 1]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn prepare_sort(&self, options: impl Into<SortOptions>) -> Result<PreparedSort<'_>> {
        let SortOptions { dim, order, index_dtype } = options.into();
        let spec = SortSpec::new(self.0.as_view(), dim, order)?;
        let (values_dtype, context) = (self.dtype(), self.context()?);
        Ok(Prepared { op: "sort", spec, values_dtype, index_dtype, context })
    }
}

/// A checked sort that waits for its outputs. See [`TensorBase::prepare_sort`] for an example.
pub type PreparedSort<'a> = Prepared<SortSpec<'a>>;

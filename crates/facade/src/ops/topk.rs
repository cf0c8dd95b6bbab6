//! The first k elements of each row's stable sort.

use ordinate_tensor::{Order, TopKSpec, Windows};

use super::prepared::{Prepared, impl_spec};
use crate::{DType, Data, Result, Tensor, TensorBase, TensorViewMut};

impl_spec!(TopKSpec, topk);

/// The result of [`TensorBase::topk`]. Both have the input's shape, with a size of k along the dim.
#[derive(Clone, Debug)]
pub struct TopK {
    /// The chosen elements, bit for bit.
    pub values: Tensor,
    /// Their positions in their rows.
    pub indices: Tensor,
}

/// The dim of a top-k, and everything else about it. A plain dim converts to this.
#[derive(Clone, Debug)]
#[must_use]
pub struct TopKOptions<'a> {
    dim: isize,
    order: Order,
    sorted: bool,
    index_dtype: Option<DType>,
    windows: Windows<'a>,
}

impl From<isize> for TopKOptions<'_> {
    fn from(dim: isize) -> Self {
        Self::dim(dim)
    }
}

impl<'a> TopKOptions<'a> {
    /// The largest elements along `dim`, largest first, with i64 indices.
    ///
    /// ```
    /// # use ordinate::*;
    /// let row = Tensor::from_vec(vec![2, 1, 3], &[3])?;
    /// assert_eq!(row.topk_values(2, TopKOptions::dim(0))?.to_vec::<i32>()?, [3, 2]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn dim(dim: isize) -> Self {
        let order = Order { descending: true, by_magnitude: false };
        Self { dim, order, sorted: true, index_dtype: None, windows: Windows::default() }
    }

    /// Takes the smallest elements, smallest first.
    ///
    /// ```
    /// # use ordinate::*;
    /// let row = Tensor::from_vec(vec![2, 1, 3], &[3])?;
    /// assert_eq!(row.topk_values(2, TopKOptions::dim(0).smallest())?.to_vec::<i32>()?, [1, 2]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn smallest(mut self) -> Self {
        self.order.descending = false;
        self
    }

    /// Gives the same elements in the order of their positions.
    ///
    /// ```
    /// # use ordinate::*;
    /// let row = Tensor::from_vec(vec![2, 1, 3], &[3])?;
    /// assert_eq!(row.topk_values(2, TopKOptions::dim(0).unsorted())?.to_vec::<i32>()?, [2, 3]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn unsorted(mut self) -> Self {
        self.sorted = false;
        self
    }

    /// Compares absolute values. The results keep their signs.
    ///
    /// ```
    /// # use ordinate::*;
    /// let row = Tensor::from_vec(vec![2, -5, 3], &[3])?;
    /// assert_eq!(row.topk_values(1, TopKOptions::dim(0).by_magnitude())?.item::<i32>()?, -5);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn by_magnitude(mut self) -> Self {
        self.order.by_magnitude = true;
        self
    }

    /// Gives indices as i64, i32 or u32. It is an error if a row is too long for that.
    ///
    /// ```
    /// # use ordinate::*;
    /// let row = Tensor::from_vec(vec![2, 1, 3], &[3])?;
    /// assert_eq!(row.topk_indices(1, TopKOptions::dim(0).index_dtype(DType::I32))?.item::<i32>()?, 2);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn index_dtype(mut self, dtype: DType) -> Self {
        self.index_dtype = Some(dtype);
        self
    }

    /// Leaves out what lies before each row's start. Indices still count from the row's beginning.
    ///
    /// `starts` is i32 or i64, is on the input's device, and broadcasts to the input's shape
    /// without the dim. Windows are clamped to their rows.
    ///
    /// ```
    /// # use ordinate::*;
    /// let (row, start) = (Tensor::from_vec(vec![9, 1, 3], &[3])?, Tensor::from_vec(vec![1], &[])?);
    /// assert_eq!(row.topk_indices(1, TopKOptions::dim(0).starts(&start))?.item::<i64>()?, 2);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn starts(mut self, starts: &'a TensorBase<impl Data>) -> Self {
        self.windows.starts = Some(starts.0.as_view());
        self
    }

    /// Keeps only this many elements of each row, from its [start](Self::starts), and is given in
    /// the same way. A place with no element has index -1 and value 0.
    ///
    /// ```
    /// # use ordinate::*;
    /// let (row, length) = (Tensor::from_vec(vec![2, 1, 3], &[3])?, Tensor::from_vec(vec![1], &[])?);
    /// let indices = row.topk_indices(2, TopKOptions::dim(0).lengths(&length))?;
    /// assert_eq!(indices.to_vec::<i64>()?, [0, -1]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn lengths(mut self, lengths: &'a TensorBase<impl Data>) -> Self {
        self.windows.lengths = Some(lengths.0.as_view());
        self
    }
}

impl<D: Data> TensorBase<D> {
    /// The `k` largest elements of each row along a dim, largest first, with their indices.
    ///
    /// They are the first `k` of a stable sort, so ties go to the lowest index. -0 equals +0, and
    /// NaN is above +inf. `options` is the dim, or [`TopKOptions`].
    ///
    /// ```
    /// # use ordinate::*;
    /// let top = Tensor::from_vec(vec![1.0f32, 7.0, 3.0, 7.0], &[4])?.topk(3, -1)?;
    /// assert_eq!(top.values.to_vec::<f32>()?, [7.0, 7.0, 3.0]);
    /// assert_eq!(top.indices.to_vec::<i64>()?, [1, 3, 2]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn topk<'a>(&'a self, k: usize, options: impl Into<TopKOptions<'a>>) -> Result<TopK> {
        let (values, indices) = self.prepare_topk(k, options)?.both()?;
        Ok(TopK { values, indices })
    }

    /// The values of [`topk`](Self::topk) alone.
    ///
    /// ```
    /// # use ordinate::*;
    /// assert_eq!(Tensor::from_vec(vec![1, 7, 3], &[3])?.topk_values(2, 0)?.to_vec::<i32>()?, [7, 3]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn topk_values<'a>(
        &'a self,
        k: usize,
        options: impl Into<TopKOptions<'a>>,
    ) -> Result<Tensor> {
        self.prepare_topk(k, options)?.values()
    }

    /// The indices of [`topk`](Self::topk) alone.
    ///
    /// ```
    /// # use ordinate::*;
    /// assert_eq!(Tensor::from_vec(vec![1, 7, 3], &[3])?.topk_indices(2, 0)?.to_vec::<i64>()?, [1, 2]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn topk_indices<'a>(
        &'a self,
        k: usize,
        options: impl Into<TopKOptions<'a>>,
    ) -> Result<Tensor> {
        self.prepare_topk(k, options)?.indices()
    }

    /// [`topk`](Self::topk) into outputs of any layout, of which one may be left out.
    ///
    /// ```
    /// # use ordinate::*;
    /// let mut indices = [0i32; 2];
    /// let output = TensorViewMut::from_slice(&mut indices, &[2])?;
    /// TensorView::from_slice(&[1, 7, 3], &[3])?.topk_into(2, 0, None, Some(output))?;
    /// assert_eq!(indices, [1, 2]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn topk_into<'a>(
        &'a self,
        k: usize,
        options: impl Into<TopKOptions<'a>>,
        values: Option<TensorViewMut<'_>>,
        indices: Option<TensorViewMut<'_>>,
    ) -> Result<()> {
        self.prepare_topk(k, options)?.run(values, indices)
    }

    /// Checks a [`topk`](Self::topk), for a caller that needs the outputs' shape to allocate them.
    ///
    /// It will run in the context that is current now.
    ///
    /// ```
    /// # use ordinate::*;
    /// let scores = Tensor::from_vec(vec![1, 7, 3, 4], &[2, 2])?;
    /// let topk = scores.prepare_topk(1, -1)?;
    /// let mut indices = Tensor::zeros(topk.output_shape(), topk.index_dtype()?, Device::Cpu)?;
    /// topk.run(None, Some(indices.view_mut()?))?;
    /// assert_eq!(indices.to_vec::<i64>()?, [1, 1]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn prepare_topk<'a>(
        &'a self,
        k: usize,
        options: impl Into<TopKOptions<'a>>,
    ) -> Result<PreparedTopK<'a>> {
        let TopKOptions { dim, order, sorted, index_dtype, windows } = options.into();
        let spec = TopKSpec::new(self.0.as_view(), k, dim, order, sorted, windows)?;
        let (values_dtype, context) = (self.dtype(), self.context()?);
        Ok(Prepared { op: "topk", spec, values_dtype, index_dtype, context })
    }
}

/// A checked top-k that waits for its outputs. See [`TensorBase::prepare_topk`] for an example.
pub type PreparedTopK<'a> = Prepared<TopKSpec<'a>>;

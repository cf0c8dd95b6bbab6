//! Running sums, products and extremes, and softmax.

pub use ordinate_tensor::ScanOp;
use ordinate_tensor::{MapRequest, Operand, Pointwise, RawViewMut, ScanRequest, ScanSpec};

use super::prepared::{Prepared, Spec};
use crate::{Context, DType, Data, Result, Tensor, TensorBase, TensorViewMut, backend};

/// A checked scan or softmax that waits for its outputs.
pub type PreparedScan<'a> = Prepared<ScanSpec<'a>>;

/// The result of [`TensorBase::cummax`] and [`TensorBase::cummin`].
#[derive(Clone, Debug)]
pub struct Running {
    /// The element that leads at each position, bit for bit.
    pub values: Tensor,
    /// Its position in its row.
    pub indices: Tensor,
}

/// The dim of a scan or a softmax, and everything else about it. A plain dim converts to this.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct ScanOptions {
    dim: isize,
    exclusive: bool,
    dtype: Option<DType>,
    index_dtype: Option<DType>,
}

impl From<isize> for ScanOptions {
    fn from(dim: isize) -> Self {
        Self::dim(dim)
    }
}

impl ScanOptions {
    /// Along `dim`, with each element in its own result.
    ///
    /// ```
    /// # use ordinate::*;
    /// let x = Tensor::from_vec(vec![3, 1, 4], &[3])?;
    /// assert_eq!(x.cumsum(ScanOptions::dim(0))?.to_vec::<i64>()?, [3, 4, 8]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn dim(dim: isize) -> Self {
        Self { dim, exclusive: false, dtype: None, index_dtype: None }
    }

    /// Leaves each element out of its own sum or product, so that a row starts with 0 or 1.
    ///
    /// ```
    /// # use ordinate::*;
    /// let x = Tensor::from_vec(vec![3, 1, 4], &[3])?;
    /// assert_eq!(x.cumsum(ScanOptions::dim(0).exclusive())?.to_vec::<i64>()?, [0, 3, 4]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn exclusive(self) -> Self {
        Self { exclusive: true, ..self }
    }

    /// Casts the elements of a sum, a product or a softmax to `dtype`, which the results then have.
    ///
    /// ```
    /// # use ordinate::*;
    /// let x = Tensor::from_vec(vec![3, 1, 4], &[3])?;
    /// assert_eq!(x.cumsum(ScanOptions::dim(0).dtype(DType::I32))?.to_vec::<i32>()?, [3, 4, 8]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn dtype(self, dtype: DType) -> Self {
        Self { dtype: Some(dtype), ..self }
    }

    /// Gives indices as i64, i32 or u32. It is an error if a row is too long for that.
    ///
    /// ```
    /// # use ordinate::*;
    /// let x = Tensor::from_vec(vec![3, 1, 4], &[3])?;
    /// let peaks = x.cummax(ScanOptions::dim(0).index_dtype(DType::U32))?;
    /// assert_eq!(peaks.indices.to_vec::<u32>()?, [0, 0, 2]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn index_dtype(self, dtype: DType) -> Self {
        Self { index_dtype: Some(dtype), ..self }
    }
}

impl Spec for ScanSpec<'_> {
    fn output_shape(&self) -> &[usize] {
        ScanSpec::output_shape(self)
    }

    fn check_index_dtype(&self, dtype: DType) -> Result<()> {
        Ok(ScanSpec::check_index_dtype(self, dtype)?)
    }

    fn run(self, context: &Context, [values, indices]: [Option<RawViewMut<'_>>; 2]) -> Result<()> {
        let request = self.into_request(values, indices, |values, input| {
            let cast = Pointwise::Cast(values.dtype());
            backend::map(context, MapRequest::new(cast, &[Operand::Tensor(input)], values)?)
        })?;
        backend::scan(context, request)
    }
}

impl PreparedScan<'_> {
    fn running(self) -> Result<Running> {
        self.both().map(|(values, indices)| Running { values, indices })
    }
}

impl<D: Data> TensorBase<D> {
    /// The running sums of each row.
    ///
    /// Integers and bool give i64, but u64 stays u64. Halves add up in f32 or wider, and are rounded
    /// once. `options` is the dim, or [`ScanOptions`].
    ///
    /// ```
    /// # use ordinate::*;
    /// let x = Tensor::from_vec(vec![3i64, 1, 4], &[3])?;
    /// assert_eq!(x.cumsum(0)?.to_vec::<i64>()?, [3, 4, 8]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn cumsum(&self, options: impl Into<ScanOptions>) -> Result<Tensor> {
        self.prepare_scan(ScanOp::Sum, options)?.values()
    }

    /// [`cumsum`](Self::cumsum) into an output of any layout.
    ///
    /// ```
    /// # use ordinate::*;
    /// let x = Tensor::from_vec(vec![3i64, 1, 4], &[3])?;
    /// let mut values = [0i64; 3];
    /// x.cumsum_into(0, TensorViewMut::from_slice(&mut values, &[3])?)?;
    /// assert_eq!(values, [3, 4, 8]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn cumsum_into(
        &self,
        options: impl Into<ScanOptions>,
        values: TensorViewMut<'_>,
    ) -> Result<()> {
        self.prepare_scan(ScanOp::Sum, options)?.run(Some(values), None)
    }

    /// The running products of each row, with the dtypes of [`cumsum`](Self::cumsum).
    ///
    /// ```
    /// # use ordinate::*;
    /// let x = Tensor::from_vec(vec![3i64, 1, 4], &[3])?;
    /// assert_eq!(x.cumprod(0)?.to_vec::<i64>()?, [3, 3, 12]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn cumprod(&self, options: impl Into<ScanOptions>) -> Result<Tensor> {
        self.prepare_scan(ScanOp::Product, options)?.values()
    }

    /// [`cumprod`](Self::cumprod) into an output of any layout.
    ///
    /// ```
    /// # use ordinate::*;
    /// let x = Tensor::from_vec(vec![3i64, 1, 4], &[3])?;
    /// let mut values = [0i64; 3];
    /// x.cumprod_into(0, TensorViewMut::from_slice(&mut values, &[3])?)?;
    /// assert_eq!(values, [3, 3, 12]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn cumprod_into(
        &self,
        options: impl Into<ScanOptions>,
        values: TensorViewMut<'_>,
    ) -> Result<()> {
        self.prepare_scan(ScanOp::Product, options)?.run(Some(values), None)
    }

    /// The largest element of each row so far, and its index.
    ///
    /// The last one wins a tie. A NaN wins over all numbers.
    ///
    /// ```
    /// # use ordinate::*;
    /// let x = Tensor::from_vec(vec![3i64, 1, 4], &[3])?;
    /// assert_eq!(x.cummax(0)?.values.to_vec::<i64>()?, [3, 3, 4]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn cummax(&self, options: impl Into<ScanOptions>) -> Result<Running> {
        self.prepare_scan(ScanOp::Max, options)?.running()
    }

    /// [`cummax`](Self::cummax) into outputs of any layout, of which one may be left out.
    ///
    /// ```
    /// # use ordinate::*;
    /// let x = Tensor::from_vec(vec![3i64, 1, 4], &[3])?;
    /// let mut values = [0i64; 3];
    /// x.cummax_into(0, Some(TensorViewMut::from_slice(&mut values, &[3])?), None)?;
    /// assert_eq!(values, [3, 3, 4]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn cummax_into(
        &self,
        options: impl Into<ScanOptions>,
        values: Option<TensorViewMut<'_>>,
        indices: Option<TensorViewMut<'_>>,
    ) -> Result<()> {
        self.prepare_scan(ScanOp::Max, options)?.run(values, indices)
    }

    /// The smallest element of each row so far, and its index, by the rules of
    /// [`cummax`](Self::cummax).
    ///
    /// ```
    /// # use ordinate::*;
    /// let x = Tensor::from_vec(vec![3i64, 1, 4], &[3])?;
    /// assert_eq!(x.cummin(0)?.values.to_vec::<i64>()?, [3, 1, 1]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn cummin(&self, options: impl Into<ScanOptions>) -> Result<Running> {
        self.prepare_scan(ScanOp::Min, options)?.running()
    }

    /// [`cummin`](Self::cummin) into outputs of any layout, of which one may be left out.
    ///
    /// ```
    /// # use ordinate::*;
    /// let x = Tensor::from_vec(vec![3i64, 1, 4], &[3])?;
    /// let mut values = [0i64; 3];
    /// x.cummin_into(0, Some(TensorViewMut::from_slice(&mut values, &[3])?), None)?;
    /// assert_eq!(values, [3, 1, 1]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn cummin_into(
        &self,
        options: impl Into<ScanOptions>,
        values: Option<TensorViewMut<'_>>,
        indices: Option<TensorViewMut<'_>>,
    ) -> Result<()> {
        self.prepare_scan(ScanOp::Min, options)?.run(values, indices)
    }

    /// The exponential of each element, over the sum of those of its row. The results are floats.
    ///
    /// An element of -inf gives 0. A row that holds a NaN or +inf, or only -inf, gives NaNs.
    ///
    /// ```
    /// # use ordinate::*;
    /// let x = Tensor::from_vec(vec![7.0, 7.0, f64::NEG_INFINITY], &[3])?;
    /// assert_eq!(x.softmax(0)?.to_vec::<f64>()?, [0.5, 0.5, 0.0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn softmax(&self, options: impl Into<ScanOptions>) -> Result<Tensor> {
        self.prepare_scan(ScanOp::Softmax, options)?.values()
    }

    /// [`softmax`](Self::softmax) into an output of any layout.
    ///
    /// ```
    /// # use ordinate::*;
    /// let x = Tensor::from_vec(vec![7.0, 7.0, f64::NEG_INFINITY], &[3])?;
    /// let mut values = [0.0; 3];
    /// x.softmax_into(0, TensorViewMut::from_slice(&mut values, &[3])?)?;
    /// assert_eq!(values, [0.5, 0.5, 0.0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn softmax_into(
        &self,
        options: impl Into<ScanOptions>,
        values: TensorViewMut<'_>,
    ) -> Result<()> {
        self.prepare_scan(ScanOp::Softmax, options)?.run(Some(values), None)
    }

    /// Checks a scan or a softmax, for a caller that allocates the outputs afterwards.
    ///
    /// ```
    /// # use ordinate::*;
    /// let x = Tensor::from_vec(vec![3, 1, 4], &[3])?;
    /// assert_eq!(x.prepare_scan(ScanOp::Sum, 0)?.values_dtype(), DType::I64);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn prepare_scan(
        &self,
        op: ScanOp,
        options: impl Into<ScanOptions>,
    ) -> Result<PreparedScan<'_>> {
        let ScanOptions { dim, exclusive, dtype, index_dtype } = options.into();
        let spec = ScanSpec::new(op, self.0.as_view(), dim, exclusive, dtype)?;
        index_dtype.map(|dtype| spec.check_index_dtype(dtype)).transpose()?;
        let (values_dtype, context) = (spec.values_dtype(), self.context()?);
        Ok(Prepared { op: op.name(), spec, values_dtype, index_dtype, context })
    }
}

impl TensorViewMut<'_> {
    /// Replaces these elements by their [`cumsum`](TensorBase::cumsum).
    ///
    /// ```
    /// # use ordinate::*;
    /// let mut x = Tensor::from_vec(vec![3i64, 1, 4], &[3])?;
    /// x.view_mut()?.cumsum_in_place(0)?;
    /// assert_eq!(x.to_vec::<i64>()?, [3, 4, 8]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn cumsum_in_place(&mut self, options: impl Into<ScanOptions>) -> Result<()> {
        self.scan_in_place(ScanOp::Sum, options)
    }

    /// Replaces these elements by their [`cumprod`](TensorBase::cumprod).
    ///
    /// ```
    /// # use ordinate::*;
    /// let mut x = Tensor::from_vec(vec![3i64, 1, 4], &[3])?;
    /// x.view_mut()?.cumprod_in_place(0)?;
    /// assert_eq!(x.to_vec::<i64>()?, [3, 3, 12]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn cumprod_in_place(&mut self, options: impl Into<ScanOptions>) -> Result<()> {
        self.scan_in_place(ScanOp::Product, options)
    }

    /// Replaces these elements by the values of their [`cummax`](TensorBase::cummax).
    ///
    /// ```
    /// # use ordinate::*;
    /// let mut x = Tensor::from_vec(vec![3i64, 1, 4], &[3])?;
    /// x.view_mut()?.cummax_in_place(0)?;
    /// assert_eq!(x.to_vec::<i64>()?, [3, 3, 4]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn cummax_in_place(&mut self, options: impl Into<ScanOptions>) -> Result<()> {
        self.scan_in_place(ScanOp::Max, options)
    }

    /// Replaces these elements by the values of their [`cummin`](TensorBase::cummin).
    ///
    /// ```
    /// # use ordinate::*;
    /// let mut x = Tensor::from_vec(vec![3i64, 1, 4], &[3])?;
    /// x.view_mut()?.cummin_in_place(0)?;
    /// assert_eq!(x.to_vec::<i64>()?, [3, 1, 1]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn cummin_in_place(&mut self, options: impl Into<ScanOptions>) -> Result<()> {
        self.scan_in_place(ScanOp::Min, options)
    }

    /// Replaces these elements by their [`softmax`](TensorBase::softmax).
    ///
    /// ```
    /// # use ordinate::*;
    /// let mut x = Tensor::from_vec(vec![7.0, 7.0, f64::NEG_INFINITY], &[3])?;
    /// x.view_mut()?.softmax_in_place(0)?;
    /// assert_eq!(x.to_vec::<f64>()?, [0.5, 0.5, 0.0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn softmax_in_place(&mut self, options: impl Into<ScanOptions>) -> Result<()> {
        self.scan_in_place(ScanOp::Softmax, options)
    }

    /// Replaces these elements by the values of any scan or a softmax. They keep their dtype, in
    /// which integers wrap.
    ///
    /// ```
    /// # use ordinate::*;
    /// let mut x = Tensor::from_vec(vec![200u8, 100], &[2])?;
    /// x.view_mut()?.scan_in_place(ScanOp::Sum, 0)?;
    /// assert_eq!(x.to_vec::<u8>()?, [200, 44]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn scan_in_place(&mut self, op: ScanOp, options: impl Into<ScanOptions>) -> Result<()> {
        let ScanOptions { dim, exclusive, dtype, index_dtype } = options.into();
        self.0.expect_dtype(op.name(), "self", &[dtype.unwrap_or(self.dtype())])?;
        if index_dtype.is_some() {
            return Err(super::prepared::no_indices(op.name()));
        }
        backend::scan(
            &self.context()?,
            ScanRequest::in_place(op, self.0.reborrow(), dim, exclusive)?,
        )
    }
}

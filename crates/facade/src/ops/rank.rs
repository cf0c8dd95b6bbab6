//! One element of each row's stable ascending sort: the k-th value and the median.

use ordinate_tensor::{Dims, FillRequest, RankQuery, RankSpec, Ranks, RawViewMut, RowDims};

use super::prepared::{Prepared, Spec, impl_spec};
use crate::{
    Context, DType, Data, Fault, Kth, RankOptions, Result, Selected, Tensor, TensorBase,
    TensorViewMut, backend, bf16, f16,
};

impl_spec!(RankSpec, rank);

/// A checked k-th value, median or quantile that waits for its outputs.
pub type PreparedRank<'a> = Prepared<RankWork<'a>>;

/// What a median or a quantile does with NaNs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Nans {
    Counted,
    Skipped,
}

impl<D: Data> TensorBase<D> {
    /// Element `k`, from 1, of each row's stable ascending sort, with its index.
    ///
    /// -0 equals +0, and NaN is above +inf. `k` is a number or [a tensor](Kth), and `options` is
    /// the dim or [`RankOptions`].
    ///
    /// ```
    /// # use ordinate::*;
    /// let row = Tensor::from_vec(vec![2, -5, 3], &[3])?;
    /// let found = row.kthvalue(2, -1)?;
    /// assert_eq!((found.values.item::<i32>()?, found.indices.item::<i64>()?), (2, 0));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn kthvalue<'a>(
        &'a self,
        k: impl Into<Kth<'a>>,
        options: impl Into<RankOptions<'a>>,
    ) -> Result<Selected> {
        self.prepare_kthvalue(k, options)?.selected()
    }

    /// The values of [`kthvalue`](Self::kthvalue) alone, along [one dim, several or all](crate::Along).
    ///
    /// ```
    /// # use ordinate::*;
    /// let row = Tensor::from_vec(vec![2, -5, 3], &[3])?;
    /// assert_eq!(row.kthvalue_values(2, ..)?.item::<i32>()?, 2);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn kthvalue_values<'a>(
        &'a self,
        k: impl Into<Kth<'a>>,
        options: impl Into<RankOptions<'a>>,
    ) -> Result<Tensor> {
        self.prepare_kthvalue(k, options)?.values()
    }

    /// [`kthvalue`](Self::kthvalue) into outputs of any layout, of which one may be left out.
    ///
    /// ```
    /// # use ordinate::*;
    /// let row = Tensor::from_vec(vec![2, -5, 3], &[3])?;
    /// let mut index = [-1i32];
    /// row.kthvalue_into(2, 0, None, Some(TensorViewMut::from_slice(&mut index, &[])?))?;
    /// assert_eq!(index, [0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn kthvalue_into<'a>(
        &'a self,
        k: impl Into<Kth<'a>>,
        options: impl Into<RankOptions<'a>>,
        values: Option<TensorViewMut<'_>>,
        indices: Option<TensorViewMut<'_>>,
    ) -> Result<()> {
        self.prepare_kthvalue(k, options)?.run(values, indices)
    }

    /// Checks a [`kthvalue`](Self::kthvalue), for a caller that allocates the outputs afterwards.
    ///
    /// ```
    /// # use ordinate::*;
    /// let row = Tensor::from_vec(vec![2, -5, 3], &[3])?;
    /// assert!(row.prepare_kthvalue(2, 0)?.output_shape().is_empty());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn prepare_kthvalue<'a>(
        &'a self,
        k: impl Into<Kth<'a>>,
        options: impl Into<RankOptions<'a>>,
    ) -> Result<PreparedRank<'a>> {
        self.prepare_rank("kthvalue", k.into().0, Nans::Counted, options.into())
    }

    /// The lower middle element of each row's stable ascending sort, with its index.
    ///
    /// A row that holds a NaN gives its first NaN. `options` is the dim, or [`RankOptions`].
    ///
    /// ```
    /// # use ordinate::*;
    /// let row = Tensor::from_vec(vec![2, -5, 3], &[3])?;
    /// let found = row.median(-1)?;
    /// assert_eq!((found.values.item::<i32>()?, found.indices.item::<i64>()?), (2, 0));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn median<'a>(&'a self, options: impl Into<RankOptions<'a>>) -> Result<Selected> {
        self.prepare_median(options)?.selected()
    }

    /// The values of [`median`](Self::median) alone, along [one dim, several or all](crate::Along).
    ///
    /// Over all of an empty float tensor it is NaN.
    ///
    /// ```
    /// # use ordinate::*;
    /// let row = Tensor::from_vec(vec![2, -5, 3], &[3])?;
    /// assert_eq!(row.median_values(..)?.item::<i32>()?, 2);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn median_values<'a>(&'a self, options: impl Into<RankOptions<'a>>) -> Result<Tensor> {
        self.prepare_median(options)?.values()
    }

    /// [`median`](Self::median) into outputs of any layout, of which one may be left out.
    ///
    /// ```
    /// # use ordinate::*;
    /// let row = Tensor::from_vec(vec![2, -5, 3], &[3])?;
    /// let mut index = [-1i32];
    /// row.median_into(0, None, Some(TensorViewMut::from_slice(&mut index, &[])?))?;
    /// assert_eq!(index, [0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn median_into<'a>(
        &'a self,
        options: impl Into<RankOptions<'a>>,
        values: Option<TensorViewMut<'_>>,
        indices: Option<TensorViewMut<'_>>,
    ) -> Result<()> {
        self.prepare_median(options)?.run(values, indices)
    }

    /// Checks a [`median`](Self::median), for a caller that allocates the outputs afterwards.
    ///
    /// ```
    /// # use ordinate::*;
    /// let row = Tensor::from_vec(vec![2, -5, 3], &[3])?;
    /// assert!(row.prepare_median(0)?.output_shape().is_empty());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn prepare_median<'a>(
        &'a self,
        options: impl Into<RankOptions<'a>>,
    ) -> Result<PreparedRank<'a>> {
        self.prepare_rank("median", Ranks::Median, Nans::Counted, options.into())
    }

    /// The [`median`](Self::median) of the elements that are not NaN, or else the first NaN.
    ///
    /// ```
    /// # use ordinate::*;
    /// let row = Tensor::from_vec(vec![3.0, f32::NAN, 1.0, 2.0], &[4])?;
    /// let found = row.nanmedian(-1)?;
    /// assert_eq!((found.values.item::<f32>()?, found.indices.item::<i64>()?), (2.0, 3));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn nanmedian<'a>(&'a self, options: impl Into<RankOptions<'a>>) -> Result<Selected> {
        self.prepare_nanmedian(options)?.selected()
    }

    /// The values of [`nanmedian`](Self::nanmedian) alone, along [one dim, several or all](crate::Along).
    ///
    /// Over all of an empty float tensor it is NaN.
    ///
    /// ```
    /// # use ordinate::*;
    /// let row = Tensor::from_vec(vec![3.0, f32::NAN, 1.0, 2.0], &[4])?;
    /// assert_eq!(row.nanmedian_values(..)?.item::<f32>()?, 2.0);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn nanmedian_values<'a>(&'a self, options: impl Into<RankOptions<'a>>) -> Result<Tensor> {
        self.prepare_nanmedian(options)?.values()
    }

    /// [`nanmedian`](Self::nanmedian) into outputs of any layout, of which one may be left out.
    ///
    /// ```
    /// # use ordinate::*;
    /// let row = Tensor::from_vec(vec![3.0, f32::NAN, 1.0, 2.0], &[4])?;
    /// let mut index = [-1i32];
    /// row.nanmedian_into(0, None, Some(TensorViewMut::from_slice(&mut index, &[])?))?;
    /// assert_eq!(index, [3]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn nanmedian_into<'a>(
        &'a self,
        options: impl Into<RankOptions<'a>>,
        values: Option<TensorViewMut<'_>>,
        indices: Option<TensorViewMut<'_>>,
    ) -> Result<()> {
        self.prepare_nanmedian(options)?.run(values, indices)
    }

    /// Checks a [`nanmedian`](Self::nanmedian), for a caller that allocates the outputs afterwards.
    ///
    /// ```
    /// # use ordinate::*;
    /// let row = Tensor::from_vec(vec![3.0, f32::NAN, 1.0, 2.0], &[4])?;
    /// assert!(row.prepare_nanmedian(0)?.output_shape().is_empty());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn prepare_nanmedian<'a>(
        &'a self,
        options: impl Into<RankOptions<'a>>,
    ) -> Result<PreparedRank<'a>> {
        self.prepare_rank("nanmedian", Ranks::Median, Nans::Skipped, options.into())
    }

    pub(super) fn prepare_rank<'a>(
        &'a self,
        op: &'static str,
        ranks: Ranks<'a>,
        nans: Nans,
        options: RankOptions<'a>,
    ) -> Result<PreparedRank<'a>> {
        let RankOptions { along, keepdim, by_magnitude, index_dtype, windows } = options;
        let dims = along.row_dims();
        let is_median_of_nothing = matches!((&ranks, dims), (Ranks::Median, RowDims::All))
            && self.layout().is_empty()
            && self.dtype().is_float();
        let (spec, values_dtype) = if is_median_of_nothing {
            let shape = Dims::from_elem(1, if keepdim { self.rank() } else { 0 });
            (RankWork::Nan { op, dtype: self.dtype(), shape }, self.dtype())
        } else {
            let query =
                RankQuery { ranks, by_magnitude, skips_nan: nans == Nans::Skipped, windows };
            let spec = RankSpec::new(op, self.0.as_view(), dims, keepdim, query)?;
            let values_dtype = spec.values_dtype();
            (RankWork::Select(spec), values_dtype)
        };
        Ok(Prepared { op, spec, values_dtype, index_dtype, context: self.context()? })
    }
}

#[derive(Debug)]
#[allow(clippy::large_enum_variant, reason = "the large one is the usual one")]
pub enum RankWork<'a> {
    Select(RankSpec<'a>),
    /// The median of a whole empty float tensor, which has no row for a back end to read.
    Nan {
        op: &'static str,
        dtype: DType,
        shape: Dims<usize>,
    },
}

impl Spec for RankWork<'_> {
    fn output_shape(&self) -> &[usize] {
        match self {
            Self::Select(spec) => spec.output_shape(),
            Self::Nan { shape, .. } => shape,
        }
    }

    fn check_index_dtype(&self, dtype: DType) -> Result<()> {
        match self {
            Self::Select(spec) => Spec::check_index_dtype(spec, dtype),
            Self::Nan { op, .. } => {
                Err(Fault::Unsupported { argument: "indices", needs: "rows that are not empty" }
                    .of(op)
                    .into())
            }
        }
    }

    fn run(self, context: &Context, outputs: [Option<RawViewMut<'_>>; 2]) -> Result<()> {
        if let Some(indices) = &outputs[1] {
            self.check_index_dtype(indices.dtype())?;
        }
        let (op, dtype, shape) = match self {
            Self::Select(spec) => return spec.run(context, outputs),
            Self::Nan { op, dtype, shape } => (op, dtype, shape),
        };
        let [Some(values), _] = outputs else { return Err(Fault::NoOutput.of(op).into()) };
        values.expect_dtype(op, "values", &[dtype])?;
        values.expect_device(op, "values", context.device())?;
        values.expect_shape(op, "values", &shape)?;
        let request = match dtype {
            DType::F16 => FillRequest::new(op, values, f16::NAN),
            DType::BF16 => FillRequest::new(op, values, bf16::NAN),
            DType::F32 => FillRequest::new(op, values, f32::NAN),
            _ => FillRequest::new(op, values, f64::NAN),
        };
        backend::fill(context, request?)
    }
}

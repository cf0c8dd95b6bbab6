//! Sums, means, norms, extremes and the other reductions.

use ordinate_tensor::{RawViewMut, ReduceSpec, Reduction};

use super::prepared::{Prepared, Spec};
use crate::{
    Context, DType, Data, ReduceOptions, Result, Selected, Tensor, TensorBase, TensorView,
    TensorViewMut, backend,
};

/// A checked reduction that waits for its outputs.
pub type PreparedReduce<'a> = Prepared<ReduceSpec<'a>>;

impl Spec for ReduceSpec<'_> {
    fn output_shape(&self) -> &[usize] {
        ReduceSpec::output_shape(self)
    }

    fn check_index_dtype(&self, dtype: DType) -> Result<()> {
        Ok(ReduceSpec::check_index_dtype(self, dtype)?)
    }

    fn run(self, context: &Context, [values, indices]: [Option<RawViewMut<'_>>; 2]) -> Result<()> {
        let Some(input) = self.input_to_cast() else {
            return backend::reduce(context, self.into_request(values, indices)?);
        };
        let cast = context.enter(|| TensorView::from(input.clone()).cast(self.values_dtype()))?;
        backend::reduce(context, self.with_input(cast.0.as_view())?.into_request(values, indices)?)
    }
}

impl<D: Data> TensorBase<D> {
    /// The sum over one dim, several or all: `options` is `1`, `[0, 2]`, `..` or [`ReduceOptions`].
    ///
    /// Integers and bool give i64 and wrap, but u64 stays u64. Halves add up in f32, and are
    /// rounded once. The sum of nothing is 0.
    ///
    /// ```
    /// # use ordinate::*;
    /// let x = Tensor::from_vec(vec![1, 4, 3, 2], &[2, 2])?;
    /// assert_eq!(x.sum(1)?.to_vec::<i64>()?, [5, 5]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn sum(&self, options: impl Into<ReduceOptions>) -> Result<Tensor> {
        self.prepare_reduce("sum", Reduction::Sum, options)?.values()
    }

    /// The [`sum`](Self::sum) of the elements that are not NaN.
    ///
    /// ```
    /// # use ordinate::*;
    /// let x = Tensor::from_vec(vec![1.0, f64::NAN, 3.0], &[3])?;
    /// assert_eq!(x.nansum(0)?.item::<f64>()?, 4.0);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn nansum(&self, options: impl Into<ReduceOptions>) -> Result<Tensor> {
        self.prepare_reduce("nansum", Reduction::NanSum, options)?.values()
    }

    /// The product, in the dtypes of [`sum`](Self::sum). The product of nothing is 1.
    ///
    /// ```
    /// # use ordinate::*;
    /// let x = Tensor::from_vec(vec![1, 4, 3, 2], &[2, 2])?;
    /// assert_eq!(x.prod(..)?.item::<i64>()?, 24);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn prod(&self, options: impl Into<ReduceOptions>) -> Result<Tensor> {
        self.prepare_reduce("prod", Reduction::Prod, options)?.values()
    }

    /// The mean of floats, which is NaN if there are none. Other elements need a float
    /// [`dtype`](ReduceOptions::dtype).
    ///
    /// ```
    /// # use ordinate::*;
    /// let x = Tensor::from_vec(vec![1.0, 2.0, 3.0, 6.0], &[4])?;
    /// assert_eq!(x.mean(0)?.item::<f64>()?, 3.0);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn mean(&self, options: impl Into<ReduceOptions>) -> Result<Tensor> {
        self.prepare_reduce("mean", Reduction::Mean, options)?.values()
    }

    /// The [`mean`](Self::mean) of the elements that are not NaN.
    ///
    /// ```
    /// # use ordinate::*;
    /// let x = Tensor::from_vec(vec![1.0, f64::NAN, 3.0], &[3])?;
    /// assert_eq!(x.nanmean(0)?.item::<f64>()?, 2.0);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn nanmean(&self, options: impl Into<ReduceOptions>) -> Result<Tensor> {
        self.prepare_reduce("nanmean", Reduction::NanMean, options)?.values()
    }

    /// The variance of floats: their squared deviations from the mean, divided by their count less
    /// `correction`, or by 0 if that is negative.
    ///
    /// A correction of 1 gives the sample variance, and 0 that of a population.
    ///
    /// ```
    /// # use ordinate::*;
    /// let x = Tensor::from_vec(vec![1.0, 2.0, 3.0, 6.0], &[4])?;
    /// assert_eq!(x.var(0.0, 0)?.item::<f64>()?, 3.5);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn var(&self, correction: f64, options: impl Into<ReduceOptions>) -> Result<Tensor> {
        self.prepare_reduce("var", Reduction::Var(correction), options)?.values()
    }

    /// The square root of [`var`](Self::var).
    ///
    /// ```
    /// # use ordinate::*;
    /// let x = Tensor::from_vec(vec![1.0, 3.0, 5.0], &[3])?;
    /// assert_eq!(x.std(1.0, 0)?.item::<f64>()?, 2.0);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn std(&self, correction: f64, options: impl Into<ReduceOptions>) -> Result<Tensor> {
        self.prepare_reduce("std", Reduction::Std(correction), options)?.values()
    }

    /// The vector norm of floats: the `p`-th root of the sum of their magnitudes to the power `p`.
    ///
    /// A `p` of 0 counts the elements that are not 0, and the two infinities give the largest and
    /// the smallest magnitude. Empty rows are an error if `p` is negative or infinite.
    ///
    /// ```
    /// # use ordinate::*;
    /// let x = Tensor::from_vec(vec![3.0, -4.0], &[2])?;
    /// assert_eq!(x.norm(2.0, 0)?.item::<f64>()?, 5.0);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn norm(&self, p: f64, options: impl Into<ReduceOptions>) -> Result<Tensor> {
        self.prepare_reduce("norm", Reduction::Norm(p), options)?.values()
    }

    /// The first largest element of each row, or its first NaN, with its index.
    ///
    /// Over several dims, indices count through them in row-major order. Empty rows are an error.
    ///
    /// ```
    /// # use ordinate::*;
    /// let x = Tensor::from_vec(vec![1, 4, 3, 2], &[2, 2])?;
    /// assert_eq!(x.max(1)?.indices.to_vec::<i64>()?, [1, 0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn max(&self, options: impl Into<ReduceOptions>) -> Result<Selected> {
        self.prepare_reduce("max", Reduction::Max, options)?.selected()
    }

    /// [`max`](Self::max) for the smallest element. A NaN wins here too.
    ///
    /// ```
    /// # use ordinate::*;
    /// let x = Tensor::from_vec(vec![1, 4, 3, 2], &[2, 2])?;
    /// assert_eq!(x.min(1)?.values.to_vec::<i32>()?, [1, 2]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn min(&self, options: impl Into<ReduceOptions>) -> Result<Selected> {
        self.prepare_reduce("min", Reduction::Min, options)?.selected()
    }

    /// The values of [`max`](Self::max).
    ///
    /// ```
    /// # use ordinate::*;
    /// let x = Tensor::from_vec(vec![1, 4, 3, 2], &[2, 2])?;
    /// assert_eq!(x.amax(0)?.to_vec::<i32>()?, [3, 4]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn amax(&self, options: impl Into<ReduceOptions>) -> Result<Tensor> {
        self.prepare_reduce("amax", Reduction::Max, options)?.values()
    }

    /// The values of [`min`](Self::min).
    ///
    /// ```
    /// # use ordinate::*;
    /// let x = Tensor::from_vec(vec![1, 4, 3, 2], &[2, 2])?;
    /// assert_eq!(x.amin(0)?.to_vec::<i32>()?, [1, 2]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn amin(&self, options: impl Into<ReduceOptions>) -> Result<Tensor> {
        self.prepare_reduce("amin", Reduction::Min, options)?.values()
    }

    /// The indices of [`max`](Self::max).
    ///
    /// ```
    /// # use ordinate::*;
    /// let x = Tensor::from_vec(vec![1, 4, 3, 2], &[2, 2])?;
    /// assert_eq!(x.argmax(..)?.item::<i64>()?, 1);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn argmax(&self, options: impl Into<ReduceOptions>) -> Result<Tensor> {
        self.prepare_reduce("argmax", Reduction::Max, options)?.indices()
    }

    /// The indices of [`min`](Self::min).
    ///
    /// ```
    /// # use ordinate::*;
    /// let x = Tensor::from_vec(vec![1, 4, 3, 2], &[2, 2])?;
    /// assert_eq!(x.argmin(1)?.to_vec::<i64>()?, [0, 1]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn argmin(&self, options: impl Into<ReduceOptions>) -> Result<Tensor> {
        self.prepare_reduce("argmin", Reduction::Min, options)?.indices()
    }

    /// Whether any element is not 0, as a bool. A NaN is not 0.
    ///
    /// ```
    /// # use ordinate::*;
    /// let x = Tensor::from_vec(vec![0, 0, 0, 7], &[2, 2])?;
    /// assert_eq!(x.any(1)?.to_vec::<bool>()?, [false, true]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn any(&self, options: impl Into<ReduceOptions>) -> Result<Tensor> {
        self.prepare_reduce("any", Reduction::Any, options)?.values()
    }

    /// Whether no element is 0, as a bool.
    ///
    /// ```
    /// # use ordinate::*;
    /// let x = Tensor::from_vec(vec![1, 2, 0, 7], &[2, 2])?;
    /// assert_eq!(x.all(1)?.to_vec::<bool>()?, [true, false]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn all(&self, options: impl Into<ReduceOptions>) -> Result<Tensor> {
        self.prepare_reduce("all", Reduction::All, options)?.values()
    }

    /// Any reduction into outputs of any layout. Only `Max` and `Min` have indices, and there
    /// either output may be left out.
    ///
    /// ```
    /// # use ordinate::*;
    /// let x = Tensor::from_vec(vec![1, 4, 3, 2], &[2, 2])?;
    /// let mut sums = [0i64; 2];
    /// x.reduce_into(Reduction::Sum, 0, Some(TensorViewMut::from_slice(&mut sums, &[2])?), None)?;
    /// assert_eq!(sums, [4, 6]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn reduce_into(
        &self,
        reduction: Reduction,
        options: impl Into<ReduceOptions>,
        values: Option<TensorViewMut<'_>>,
        indices: Option<TensorViewMut<'_>>,
    ) -> Result<()> {
        self.prepare_reduce("reduce_into", reduction, options)?.run(values, indices)
    }

    /// Checks any reduction, for a caller that allocates the outputs afterwards. Errors call it `op`.
    ///
    /// ```
    /// # use ordinate::*;
    /// let x = Tensor::from_vec(vec![1, 4, 3, 2], &[2, 2])?;
    /// assert_eq!(x.prepare_reduce("sum", Reduction::Sum, 0)?.values_dtype(), DType::I64);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn prepare_reduce(
        &self,
        op: &'static str,
        reduction: Reduction,
        options: impl Into<ReduceOptions>,
    ) -> Result<PreparedReduce<'_>> {
        let ReduceOptions { along, keepdim, dtype, index_dtype } = options.into();
        let spec =
            ReduceSpec::new(op, self.0.as_view(), reduction, along.row_dims(), keepdim, dtype)?;
        if let Some(dtype) = index_dtype {
            spec.check_index_dtype(dtype)?;
        }
        let (values_dtype, context) = (spec.values_dtype(), self.context()?);
        Ok(Prepared { op, spec, values_dtype, index_dtype, context })
    }
}

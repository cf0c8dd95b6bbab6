//! Quantiles of each row.

use ordinate_tensor::{QValues, Ranks};

use super::rank::{Nans, RankWork};
use crate::{
    Along, Data, Interpolation, PreparedRank, RankOptions, Result, Tensor, TensorBase,
    TensorViewMut,
};

/// The q of [`TensorBase::quantile`], each from 0 to 1: one `f64`, an array, slice or vector, or a
/// tensor.
///
/// A tensor is f32 or f64 on the input's device, with at most one dim. It is read there, so nothing
/// waits for a GPU and a captured graph follows it, and a q out of range gives NaN, not an error.
///
/// ```
/// # use ordinate::*;
/// let row = Tensor::from_vec(vec![4.0f32, -1.0, 2.0, 3.0], &[4])?;
/// let q = Tensor::from_vec(vec![0.5f32, 50.0], &[2])?;
/// let found = row.quantile(&q, 0)?.to_vec::<f32>()?;
/// assert!(found[0] == 2.5 && found[1].is_nan());
/// # Ok::<(), Error>(())
/// ```
pub trait Quantiles {
    /// Each q.
    fn q_values(&self) -> QValues<'_>;

    /// Whether the result has a first dim with one place per q.
    fn is_list(&self) -> bool {
        true
    }
}

impl Quantiles for f64 {
    fn q_values(&self) -> QValues<'_> {
        QValues::List(std::slice::from_ref(self))
    }

    fn is_list(&self) -> bool {
        false
    }
}

impl Quantiles for [f64] {
    fn q_values(&self) -> QValues<'_> {
        QValues::List(self)
    }
}

impl<const N: usize> Quantiles for [f64; N] {
    fn q_values(&self) -> QValues<'_> {
        QValues::List(self)
    }
}

impl Quantiles for Vec<f64> {
    fn q_values(&self) -> QValues<'_> {
        QValues::List(self)
    }
}

impl<D: Data> Quantiles for TensorBase<D> {
    fn q_values(&self) -> QValues<'_> {
        QValues::Tensor(self.0.as_view())
    }

    fn is_list(&self) -> bool {
        self.rank() > 0
    }
}

impl<Q: Quantiles + ?Sized> Quantiles for &Q {
    fn q_values(&self) -> QValues<'_> {
        Q::q_values(self)
    }

    fn is_list(&self) -> bool {
        Q::is_list(self)
    }
}

/// The dims of a quantile, and everything else about it. Whatever converts to [`Along`] converts
/// to this.
#[derive(Clone, Debug)]
#[must_use]
pub struct QuantileOptions {
    rank: RankOptions<'static>,
    interpolation: Interpolation,
}

impl<T: Into<Along>> From<T> for QuantileOptions {
    fn from(along: T) -> Self {
        Self::dim(along)
    }
}

impl QuantileOptions {
    /// Along one dim, several or all, which the result lacks, with linear interpolation.
    ///
    /// ```
    /// # use ordinate::*;
    /// let row = Tensor::from_vec(vec![4.0f32, -1.0, 2.0, 3.0], &[4])?;
    /// assert_eq!(row.quantile(0.5, QuantileOptions::dim(0))?.item::<f32>()?, 2.5);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn dim(along: impl Into<Along>) -> Self {
        Self { rank: RankOptions::dim(along), interpolation: Interpolation::Linear }
    }

    /// Keeps those dims in the result, with a size of 1.
    ///
    /// ```
    /// # use ordinate::*;
    /// let row = Tensor::from_vec(vec![4.0f32, -1.0, 2.0, 3.0], &[4])?;
    /// assert_eq!(row.quantile([0.1, 0.9], QuantileOptions::dim(0).keepdim())?.shape(), [2, 1]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn keepdim(self) -> Self {
        Self { rank: self.rank.keepdim(), ..self }
    }

    /// Gives quantiles of the absolute values.
    ///
    /// ```
    /// # use ordinate::*;
    /// let row = Tensor::from_vec(vec![4.0f32, -1.0, 2.0, 3.0], &[4])?;
    /// assert_eq!(row.quantile(0.0, QuantileOptions::dim(0).by_magnitude())?.item::<f32>()?, 1.0);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn by_magnitude(self) -> Self {
        Self { rank: self.rank.by_magnitude(), ..self }
    }

    /// Chooses what a quantile is when it lies between two elements.
    ///
    /// ```
    /// # use ordinate::*;
    /// let row = Tensor::from_vec(vec![4.0f32, -1.0, 2.0, 3.0], &[4])?;
    /// let higher = QuantileOptions::dim(0).interpolation(Interpolation::Higher);
    /// assert_eq!(row.quantile(0.5, higher)?.item::<f32>()?, 3.0);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn interpolation(self, interpolation: Interpolation) -> Self {
        Self { interpolation, ..self }
    }
}

impl<D: Data> TensorBase<D> {
    /// The value at rank q × (n - 1) of each row's ascending sort, computed in f64 and rounded once.
    ///
    /// A list of q gives the result a first dim with one place per q. Floats keep their dtype, and
    /// the rest give f64. A row that holds a NaN gives NaN. `options` is [one dim, several or
    /// all](Along), or [`QuantileOptions`].
    ///
    /// ```
    /// # use ordinate::*;
    /// let row = Tensor::from_vec(vec![4.0f32, -1.0, 2.0, 3.0], &[4])?;
    /// assert_eq!(row.quantile(0.5, 0)?.item::<f32>()?, 2.5);
    /// assert_eq!(row.quantile([0.0, 1.0], ..)?.to_vec::<f32>()?, [-1.0, 4.0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn quantile(
        &self,
        q: impl Quantiles,
        options: impl Into<QuantileOptions>,
    ) -> Result<Tensor> {
        self.prepare_quantile(&q, options)?.values()
    }

    /// [`quantile`](Self::quantile) into an output of any layout.
    ///
    /// ```
    /// # use ordinate::*;
    /// let row = Tensor::from_vec(vec![4.0f32, -1.0, 2.0, 3.0], &[4])?;
    /// let mut middle = [0.0f32];
    /// row.quantile_into(0.5, 0, TensorViewMut::from_slice(&mut middle, &[])?)?;
    /// assert_eq!(middle, [2.5]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn quantile_into(
        &self,
        q: impl Quantiles,
        options: impl Into<QuantileOptions>,
        values: TensorViewMut<'_>,
    ) -> Result<()> {
        self.prepare_quantile(&q, options)?.run(Some(values), None)
    }

    /// Checks a [`quantile`](Self::quantile), for a caller that allocates the output afterwards.
    ///
    /// ```
    /// # use ordinate::*;
    /// let row = Tensor::from_vec(vec![4.0f32, -1.0, 2.0, 3.0], &[4])?;
    /// assert_eq!(row.prepare_quantile(&[0.1, 0.9], 0)?.output_shape(), [2]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn prepare_quantile<'a>(
        &'a self,
        q: &'a impl Quantiles,
        options: impl Into<QuantileOptions>,
    ) -> Result<PreparedRank<'a>> {
        self.prepare_quantiles("quantile", q, Nans::Counted, options.into())
    }

    /// The [`quantile`](Self::quantile) of the elements that are not NaN, or else NaN.
    ///
    /// ```
    /// # use ordinate::*;
    /// let row = Tensor::from_vec(vec![3.0, f32::NAN, 1.0, 2.0], &[4])?;
    /// assert_eq!(row.nanquantile(0.5, 0)?.item::<f32>()?, 2.0);
    /// assert_eq!(row.nanquantile([0.0, 1.0], ..)?.to_vec::<f32>()?, [1.0, 3.0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn nanquantile(
        &self,
        q: impl Quantiles,
        options: impl Into<QuantileOptions>,
    ) -> Result<Tensor> {
        self.prepare_nanquantile(&q, options)?.values()
    }

    /// [`nanquantile`](Self::nanquantile) into an output of any layout.
    ///
    /// ```
    /// # use ordinate::*;
    /// let row = Tensor::from_vec(vec![3.0, f32::NAN, 1.0, 2.0], &[4])?;
    /// let mut middle = [0.0f32];
    /// row.nanquantile_into(0.5, 0, TensorViewMut::from_slice(&mut middle, &[])?)?;
    /// assert_eq!(middle, [2.0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn nanquantile_into(
        &self,
        q: impl Quantiles,
        options: impl Into<QuantileOptions>,
        values: TensorViewMut<'_>,
    ) -> Result<()> {
        self.prepare_nanquantile(&q, options)?.run(Some(values), None)
    }

    /// Checks a [`nanquantile`](Self::nanquantile), for a caller that allocates the output afterwards.
    ///
    /// ```
    /// # use ordinate::*;
    /// let row = Tensor::from_vec(vec![3.0, f32::NAN, 1.0, 2.0], &[4])?;
    /// assert_eq!(row.prepare_nanquantile(&[0.1, 0.9], 0)?.output_shape(), [2]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn prepare_nanquantile<'a>(
        &'a self,
        q: &'a impl Quantiles,
        options: impl Into<QuantileOptions>,
    ) -> Result<PreparedRank<'a>> {
        self.prepare_quantiles("nanquantile", q, Nans::Skipped, options.into())
    }

    fn prepare_quantiles<'a>(
        &'a self,
        op: &'static str,
        q: &'a impl Quantiles,
        nans: Nans,
        options: QuantileOptions,
    ) -> Result<PreparedRank<'a>> {
        let ranks = Ranks::Quantiles(q.q_values(), options.interpolation);
        let mut prepared = self.prepare_rank(op, ranks, nans, options.rank)?;
        if let (false, RankWork::Select(spec)) = (q.is_list(), &mut prepared.spec) {
            spec.squeeze_places();
        }
        Ok(prepared)
    }
}

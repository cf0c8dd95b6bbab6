//! How often each small integer occurs.

use ordinate_tensor::{BincountSpec, Survey};

use super::{
    guarded::{Guarded, Indices, WithStatus, Work},
    survey,
};
use crate::{Data, Result, Tensor, TensorBase, TensorView};

const OP: &str = "bincount";

/// The least number of bins, and any weights. A plain number converts to this.
#[derive(Clone, Debug)]
#[must_use]
pub struct BincountOptions<'a> {
    bins: usize,
    weights: Option<TensorView<'a>>,
}

impl From<usize> for BincountOptions<'_> {
    fn from(bins: usize) -> Self {
        Self::bins(bins)
    }
}

impl<'a> BincountOptions<'a> {
    /// At least this many bins, or exactly as many for [`bincount_ex`](TensorBase::bincount_ex).
    pub fn bins(bins: usize) -> Self {
        Self { bins, weights: None }
    }

    /// Adds up a weight for each element, and does not count. Weights of f32 give f32, and those of
    /// any other dtype f64. The sums have the same bits on every run.
    ///
    /// ```
    /// # use ordinate::*;
    /// let labels = Tensor::from_vec(vec![1, 0, 1], &[3])?;
    /// let weights = Tensor::from_vec(vec![0.5f32, 1.0, 2.0], &[3])?;
    /// let sums = labels.bincount(BincountOptions::bins(0).weights(&weights))?;
    /// assert_eq!(sums.to_vec::<f32>()?, [1.0, 2.5]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn weights(self, weights: &'a TensorBase<impl Data>) -> Self {
        Self { weights: Some(weights.as_view()), ..self }
    }
}

impl<D: Data> TensorBase<D> {
    /// How often each number from 0 up occurs in this row of integers, as i64.
    ///
    /// The bins reach to the largest element, so this waits for the GPU. A negative one is an
    /// error. `options` is the least number of bins, or [`BincountOptions`].
    ///
    /// ```
    /// # use ordinate::*;
    /// let labels = Tensor::from_vec(vec![2u8, 0, 2], &[3])?;
    /// assert_eq!(labels.bincount(0)?.to_vec::<i64>()?, [1, 0, 2]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn bincount<'a>(&'a self, options: impl Into<BincountOptions<'a>>) -> Result<Tensor> {
        self.prepare_bincount(options)?.values()
    }

    /// [`bincount`](Self::bincount) into exactly as many bins as `options` names, without the wait.
    /// An element that names no bin is left out and sets the status.
    ///
    /// ```
    /// # use ordinate::*;
    /// let counts = Tensor::from_vec(vec![1, 5, 1], &[3])?.bincount_ex(2)?;
    /// assert_eq!((counts.values.to_vec::<i64>()?, counts.status.item::<i32>()?), (vec![0, 2], 1));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn bincount_ex<'a>(
        &'a self,
        options: impl Into<BincountOptions<'a>>,
    ) -> Result<WithStatus> {
        self.prepare_bincount_ex(options)?.with_status()
    }

    /// Checks a [`bincount`](Self::bincount) and waits for its size, for a caller that has the
    /// output. See [`Guarded`].
    pub fn prepare_bincount<'a>(
        &'a self,
        options: impl Into<BincountOptions<'a>>,
    ) -> Result<Guarded<'a>> {
        let mut guarded = self.prepare_bincount_ex(options)?;
        if let (Work::Bincount(spec, [bins]), Some(indices)) =
            (&mut guarded.work, guarded.indices.take())
        {
            let answers = survey(OP, &guarded.context, Survey::Largest, self.0.as_view())?;
            if let Some(largest) = answers.to_vec::<u64>()?.into_iter().max() {
                let refusal =
                    || Indices { len: isize::MAX as usize, ..indices }.refusal(&guarded.context);
                *bins = spec.bins_for(largest).ok_or_else(refusal)?.max(*bins);
            }
        }
        Ok(guarded)
    }

    /// Checks a [`bincount_ex`](Self::bincount_ex), for a caller that has the outputs. See
    /// [`Guarded`].
    pub fn prepare_bincount_ex<'a>(
        &'a self,
        options: impl Into<BincountOptions<'a>>,
    ) -> Result<Guarded<'a>> {
        let BincountOptions { bins, weights } = options.into();
        let spec = BincountSpec::new(self.0.as_view(), weights.map(TensorBase::into_raw))?;
        let indices =
            Some(Indices { op: OP, argument: "input", tensor: self.as_view(), len: bins });
        let (dtype, context) = (spec.output_dtype(), self.context()?);
        Ok(Guarded { work: Work::Bincount(spec, [bins]), indices, dtype, context })
    }
}

//! The most frequent value of each row.

use ordinate_tensor::ModeSpec;

use super::prepared::{Prepared, impl_spec};
use crate::{DType, Data, Result, Selected, TensorBase, TensorViewMut};

impl_spec!(ModeSpec, mode);

/// A checked mode that waits for its outputs.
pub type PreparedMode<'a> = Prepared<ModeSpec<'a>>;

/// The dim of a mode, and everything else about it. A plain dim converts to this.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct ModeOptions {
    dim: isize,
    keepdim: bool,
    index_dtype: Option<DType>,
}

impl From<isize> for ModeOptions {
    fn from(dim: isize) -> Self {
        Self::dim(dim)
    }
}

impl ModeOptions {
    /// Along `dim`, which the results lack, with i64 indices.
    ///
    /// ```
    /// # use ordinate::*;
    /// let votes = Tensor::from_vec(vec![7, 2, 7, 2, 9], &[5])?;
    /// assert_eq!(votes.mode(ModeOptions::dim(0))?.values.item::<i32>()?, 2);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn dim(dim: isize) -> Self {
        Self { dim, keepdim: false, index_dtype: None }
    }

    /// Keeps the dim in the results, with a size of 1.
    ///
    /// ```
    /// # use ordinate::*;
    /// let votes = Tensor::from_vec(vec![7, 2, 7, 2, 9], &[5])?;
    /// assert_eq!(votes.mode(ModeOptions::dim(0).keepdim())?.values.shape(), [1]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn keepdim(self) -> Self {
        Self { keepdim: true, ..self }
    }

    /// Gives indices as i64, i32 or u32. It is an error if a row is too long for that.
    ///
    /// ```
    /// # use ordinate::*;
    /// let votes = Tensor::from_vec(vec![7, 2, 7, 2, 9], &[5])?;
    /// assert_eq!(votes.mode(ModeOptions::dim(0).index_dtype(DType::U32))?.indices.item::<u32>()?, 3);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn index_dtype(self, dtype: DType) -> Self {
        Self { index_dtype: Some(dtype), ..self }
    }
}

impl<D: Data> TensorBase<D> {
    /// The most frequent value of each row, the smallest on a tie, with the index of its last
    /// occurrence.
    ///
    /// Both zeros count as one value, and so do all NaNs, which are above +inf. `options` is the
    /// dim, or [`ModeOptions`].
    ///
    /// ```
    /// # use ordinate::*;
    /// let votes = Tensor::from_vec(vec![7, 2, 7, 2, 9], &[5])?;
    /// let winner = votes.mode(-1)?;
    /// assert_eq!((winner.values.item::<i32>()?, winner.indices.item::<i64>()?), (2, 3));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn mode(&self, options: impl Into<ModeOptions>) -> Result<Selected> {
        self.prepare_mode(options)?.selected()
    }

    /// [`mode`](Self::mode) into outputs of any layout, of which one may be left out.
    ///
    /// ```
    /// # use ordinate::*;
    /// let votes = Tensor::from_vec(vec![7, 2, 7, 2, 9], &[5])?;
    /// let mut winner = [0];
    /// votes.mode_into(0, Some(TensorViewMut::from_slice(&mut winner, &[])?), None)?;
    /// assert_eq!(winner, [2]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn mode_into(
        &self,
        options: impl Into<ModeOptions>,
        values: Option<TensorViewMut<'_>>,
        indices: Option<TensorViewMut<'_>>,
    ) -> Result<()> {
        self.prepare_mode(options)?.run(values, indices)
    }

    /// Checks a [`mode`](Self::mode), for a caller that allocates the outputs afterwards.
    ///
    /// ```
    /// # use ordinate::*;
    /// let votes = Tensor::from_vec(vec![7, 2, 7, 2, 9], &[5])?;
    /// assert!(votes.prepare_mode(0)?.output_shape().is_empty());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn prepare_mode(&self, options: impl Into<ModeOptions>) -> Result<PreparedMode<'_>> {
        let ModeOptions { dim, keepdim, index_dtype } = options.into();
        let spec = ModeSpec::new(self.0.as_view(), dim, keepdim)?;
        let (values_dtype, context) = (self.dtype(), self.context()?);
        Ok(Prepared { op: "mode", spec, values_dtype, index_dtype, context })
    }
}

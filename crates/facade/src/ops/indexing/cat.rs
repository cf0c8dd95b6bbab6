//! Joining tensors along a dim.

use ordinate_tensor::{CatSpec, RawView};

use crate::{
    Context, Data, Result, Tensor, TensorBase,
    ops::prepared::{Prepared, impl_spec},
};

impl_spec!(CatSpec, cat, values);

/// A checked join that waits for its output.
pub type PreparedCat<'a> = Prepared<CatSpec<'a>>;

impl Tensor {
    /// The tensors one after another along `dim`. They have one dtype and device, and the same
    /// sizes outside `dim`.
    ///
    /// ```
    /// # use ordinate::*;
    /// let (a, b) = (Tensor::from_vec(vec![1, 2], &[2, 1])?, Tensor::from_vec(vec![3, 4], &[2, 1])?);
    /// assert_eq!(Tensor::cat([&a, &b], 1)?.to_vec::<i32>()?, [1, 3, 2, 4]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn cat<'a, D: Data + 'a>(
        tensors: impl IntoIterator<Item = &'a TensorBase<D>>,
        dim: isize,
    ) -> Result<Self> {
        Self::prepare_cat(tensors, dim)?.values()
    }

    /// The tensors one after another along a new `dim`. They have one shape, dtype and device.
    ///
    /// ```
    /// # use ordinate::*;
    /// let rows = vec![Tensor::from_vec(vec![1, 2], &[2])?; 3];
    /// assert_eq!(Tensor::stack(&rows, -1)?.shape(), [2, 3]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn stack<'a, D: Data + 'a>(
        tensors: impl IntoIterator<Item = &'a TensorBase<D>>,
        dim: isize,
    ) -> Result<Self> {
        Self::prepare_stack(tensors, dim)?.values()
    }

    /// Checks a [`cat`](Self::cat), for a caller that has the output.
    ///
    /// ```
    /// # use ordinate::*;
    /// let (row, mut twice) = (Tensor::from_vec(vec![1, 2], &[2])?, [0; 4]);
    /// let output = TensorViewMut::from_slice(&mut twice, &[4])?;
    /// Tensor::prepare_cat([&row, &row], 0)?.run(Some(output), None)?;
    /// assert_eq!(twice, [1, 2, 1, 2]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn prepare_cat<'a, D: Data + 'a>(
        tensors: impl IntoIterator<Item = &'a TensorBase<D>>,
        dim: isize,
    ) -> Result<PreparedCat<'a>> {
        prepared(CatSpec::cat(views(tensors), dim)?)
    }

    /// Checks a [`stack`](Self::stack), as [`prepare_cat`](Self::prepare_cat) does.
    pub fn prepare_stack<'a, D: Data + 'a>(
        tensors: impl IntoIterator<Item = &'a TensorBase<D>>,
        dim: isize,
    ) -> Result<PreparedCat<'a>> {
        prepared(CatSpec::stack(views(tensors), dim)?)
    }
}

fn views<'a, D: Data + 'a>(
    tensors: impl IntoIterator<Item = &'a TensorBase<D>>,
) -> Vec<RawView<'a>> {
    tensors.into_iter().map(|tensor| tensor.0.as_view()).collect()
}

fn prepared(spec: CatSpec<'_>) -> Result<PreparedCat<'_>> {
    let (values_dtype, context) = (spec.first().dtype(), Context::current(spec.first().device())?);
    Ok(Prepared { op: spec.op(), spec, values_dtype, index_dtype: None, context })
}

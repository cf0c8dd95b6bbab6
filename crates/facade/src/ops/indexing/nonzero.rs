//! The coordinates of the elements that are not zero.

use ordinate_tensor::{NonzeroRequest, RawView, Survey};

use super::survey;
use crate::{
    Context, DType, Data, Layout, Result, Tensor, TensorBase, TensorView, TensorViewMut, backend,
};

const OP: &str = "nonzero";

/// The result of [`TensorBase::nonzero_ex`].
#[derive(Clone, Debug)]
pub struct Nonzero {
    /// A row of coordinates for each nonzero element that there was room for, and then rows of -1.
    pub indices: Tensor,
    /// One i64 on the same device: the number of nonzero elements, whether they had room or not.
    pub count: Tensor,
}

/// A tensor whose nonzero elements the device has been asked to count. It lists them in the context
/// it was prepared in.
///
/// ```
/// # use ordinate::*;
/// let mask = Tensor::from_vec(vec![false, true, true], &[3])?;
/// let nonzero = mask.prepare_nonzero()?;
/// let mut places = vec![0u32; nonzero.count()?];
/// nonzero.run(TensorViewMut::from_slice(&mut places, &[2, 1])?, None)?;
/// assert_eq!(places, [1, 2]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug)]
#[must_use]
pub struct PreparedNonzero<'a> {
    input: TensorView<'a>,
    /// A copy, if no one stride walks the input in row-major order.
    packed: Option<Tensor>,
    counts: Tensor,
    context: Context,
}

impl PreparedNonzero<'_> {
    /// The number of nonzero elements. This waits for the GPU.
    pub fn count(&self) -> Result<usize> {
        Ok(self.context.enter(|| self.counts.to_vec::<u64>())?.iter().sum::<u64>() as usize)
    }

    /// Writes the fields of [`Nonzero`]. `indices` has any layout, any number of rows, and a dtype
    /// of i64, i32 or u32. This does not wait.
    pub fn run(self, indices: TensorViewMut<'_>, count: Option<TensorViewMut<'_>>) -> Result<()> {
        let (row, shape) = (row_of(&self.input, &self.packed)?, self.input.shape());
        let (counts, count) = (self.counts.0.as_view(), count.map(TensorBase::into_raw));
        backend::nonzero(&self.context, NonzeroRequest::new(row, shape, counts, indices.0, count)?)
    }

    /// Runs into new indices with that many rows.
    fn indices(self, rows: usize, count: Option<TensorViewMut<'_>>) -> Result<Tensor> {
        let shape = [rows, self.input.rank()];
        // SAFETY: `run` writes every element, or the tensor is dropped.
        let mut indices = unsafe { Tensor::uninit(OP, &self.context, &shape, DType::I64) }?;
        self.run(indices.view_mut()?, count)?;
        Ok(indices)
    }
}

fn flat(layout: &Layout) -> Option<Layout> {
    layout.reshaped(&[layout.numel()])
}

fn row_of<'a>(input: &'a TensorView<'_>, packed: &'a Option<Tensor>) -> Result<RawView<'a>> {
    let source = packed.as_ref().map_or(input.0.as_view(), |packed| packed.0.as_view());
    let layout = flat(source.layout()).expect("an input that is not flat has been packed");
    Ok(source.with_layout(OP, layout)?)
}

impl<D: Data> TensorBase<D> {
    /// The coordinates of the elements that are not zero, as rows of i64 in row-major order.
    ///
    /// -0 is zero, and a NaN is not. This waits for the GPU to learn how many there are.
    ///
    /// ```
    /// # use ordinate::*;
    /// let matrix = Tensor::from_vec(vec![0, 7, 8, 0], &[2, 2])?;
    /// assert_eq!(matrix.nonzero()?.to_vec::<i64>()?, [0, 1, 1, 0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn nonzero(&self) -> Result<Tensor> {
        let prepared = self.prepare_nonzero()?;
        let rows = prepared.count()?;
        prepared.indices(rows, None)
    }

    /// [`nonzero`](Self::nonzero) into exactly `size` rows, without the wait.
    ///
    /// ```
    /// # use ordinate::*;
    /// let found = Tensor::from_vec(vec![0, 7, 8], &[3])?.nonzero_ex(3)?;
    /// assert_eq!(found.indices.to_vec::<i64>()?, [1, 2, -1]);
    /// assert_eq!(found.count.item::<i64>()?, 2);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn nonzero_ex(&self, size: usize) -> Result<Nonzero> {
        let prepared = self.prepare_nonzero()?;
        // SAFETY: `run` writes it, or it is dropped.
        let mut count = unsafe { Tensor::uninit(OP, &prepared.context, &[], DType::I64) }?;
        Ok(Nonzero { indices: prepared.indices(size, Some(count.view_mut()?))?, count })
    }

    /// Starts a [`nonzero`](Self::nonzero), for a caller that has the output. See
    /// [`PreparedNonzero`].
    pub fn prepare_nonzero(&self) -> Result<PreparedNonzero<'_>> {
        let (input, context) = (self.as_view(), self.context()?);
        let packed =
            flat(self.layout()).is_none().then(|| self.copy_to(OP, self.device())).transpose()?;
        let counts = survey(OP, &context, Survey::Nonzero, row_of(&input, &packed)?)?;
        Ok(PreparedNonzero { input, packed, counts, context })
    }
}

//! Operations whose indices can only be checked where they are.

use ordinate_tensor::{BincountSpec, CopyRequest, GatherSpec, Number, RawViewMut, ScatterSpec};

use crate::{
    Context, DType, Device, Error, Fault, Result, Tensor, TensorView, TensorViewMut, backend,
    with_element,
};

/// The result of an `_ex` form, which has not waited for the device.
#[derive(Clone, Debug)]
pub struct WithStatus<T = Tensor> {
    /// The result.
    pub values: T,
    /// i32 on the same device, and 0 for success. Indexing has one, which is 1 if an index was out
    /// of range. Linear algebra has one for each matrix.
    pub status: Tensor,
}

#[derive(Debug)]
pub(super) enum Work<'a> {
    Gather(GatherSpec<'a>),
    /// With what the output must first be a copy of, unless it is the target already.
    Scatter(ScatterSpec<'a>, Option<TensorView<'a>>),
    Bincount(BincountSpec<'a>, [usize; 1]),
}

/// The indices as the caller gave them, to name a bad one.
#[derive(Debug)]
pub(super) struct Indices<'a> {
    pub op: &'static str,
    pub argument: &'static str,
    pub tensor: TensorView<'a>,
    /// They must be below this.
    pub len: usize,
}

impl Indices<'_> {
    /// The error for the first that is out of range.
    #[cold]
    pub fn refusal(&self, context: &Context) -> Error {
        context.enter(|| self.fault()).map_or_else(|error| error, |fault| fault.of(self.op).into())
    }

    fn fault(&self) -> Result<Fault> {
        let mut distinct = self.tensor.clone();
        for (dim, (&size, &stride)) in
            self.tensor.shape().iter().zip(self.tensor.strides()).enumerate()
        {
            if stride == 0 {
                distinct = distinct.narrow(dim as isize, 0, size.min(1))?;
            }
        }
        let distinct = distinct.to(Device::Cpu)?;
        let is_unsigned = distinct.dtype() == DType::U64;
        let widened = |bits: i64| if is_unsigned { i128::from(bits as u64) } else { bits.into() };
        let is_bad = |&(_, value): &(usize, i128)| !(0..self.len as i128).contains(&value);
        let found = with_element!(distinct.dtype(), T => {
            let values = distinct.as_slice::<T>()?.iter().map(|value| widened(value.cast()));
            values.enumerate().find(is_bad)
        });
        // Only foreign memory that changed during the call can have none.
        let (mut rest, value) = found.unwrap_or((0, self.len as i128));
        let mut at = distinct.shape().to_vec();
        for size in at.iter_mut().rev() {
            (rest, *size) = (rest / *size, rest % *size);
        }
        Ok(Fault::IndexValue { argument: self.argument, at, value, len: self.len })
    }
}

/// An operation that is checked but for the values of its indices. It waits for its output, and
/// will run in the context it was checked in.
///
/// ```
/// # use ordinate::*;
/// let (row, index) = (Tensor::from_vec(vec![5, 6], &[2])?, Tensor::from_vec(vec![1, 7], &[2])?);
/// let (mut picked, mut status) = ([9; 2], [0]);
/// row.prepare_gather(0, &index)?.run_ex(
///     TensorViewMut::from_slice(&mut picked, &[2])?,
///     TensorViewMut::from_slice(&mut status, &[])?,
/// )?;
/// assert_eq!((picked, status), ([6, 0], [1]));
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug)]
#[must_use]
pub struct Guarded<'a> {
    pub(super) work: Work<'a>,
    /// Absent if they are known to be in range.
    pub(super) indices: Option<Indices<'a>>,
    pub(super) dtype: DType,
    pub(super) context: Context,
}

impl Guarded<'_> {
    /// The shape of the output.
    pub fn output_shape(&self) -> &[usize] {
        match &self.work {
            Work::Gather(spec) => spec.output_shape(),
            Work::Scatter(spec, _) => spec.output_shape(),
            Work::Bincount(_, shape) => shape,
        }
    }

    /// The dtype of the output.
    pub fn output_dtype(&self) -> DType {
        self.dtype
    }

    /// Writes the output, which has any layout, and waits for the device to check the indices.
    pub fn run(mut self, output: TensorViewMut<'_>) -> Result<()> {
        let (indices, context) = (self.indices.take(), self.context.clone());
        let failed = if context.device() == Device::Cpu {
            let mut status = [0];
            self.run_ex(output, TensorViewMut::from_slice(&mut status, &[])?)?;
            status != [0i32]
        } else {
            let status = self.status_of(output)?;
            indices.is_some() && context.enter(|| status.item::<i32>())? != 0
        };
        indices.filter(|_| failed).map_or(Ok(()), |indices| Err(indices.refusal(&context)))
    }

    /// Writes the output, and one i32 as [`WithStatus::status`]. This does not wait.
    pub fn run_ex(self, output: TensorViewMut<'_>, status: TensorViewMut<'_>) -> Result<()> {
        let (context, mut output, status): (_, RawViewMut<'_>, _) =
            (&self.context, output.0, status.0);
        match self.work {
            Work::Gather(spec) => backend::gather(context, spec.into_request(output, status)?),
            Work::Bincount(spec, [bins]) => {
                backend::bincount(context, spec.into_request(bins, output, status)?)
            }
            Work::Scatter(spec, input) => {
                if let Some(input) = input {
                    spec.check_outputs(&output, &status)?;
                    backend::copy(
                        context,
                        CopyRequest::new("scatter", output.reborrow(), input.0)?,
                    )?;
                }
                backend::scatter(context, spec.into_request(output, status)?)
            }
        }
    }

    /// [`run_ex`](Self::run_ex) into a new status.
    pub(super) fn status_of(self, output: TensorViewMut<'_>) -> Result<Tensor> {
        // SAFETY: `run_ex` writes it, or it is dropped.
        let mut status = unsafe { Tensor::uninit(self.op(), &self.context, &[], DType::I32) }?;
        self.run_ex(output, status.view_mut()?)?;
        Ok(status)
    }

    /// [`run`](Self::run) into a new output.
    pub(super) fn values(self) -> Result<Tensor> {
        Ok(self.allocating(Self::run)?.0)
    }

    /// [`run_ex`](Self::run_ex) into a new output and status.
    pub(super) fn with_status(self) -> Result<WithStatus> {
        self.allocating(Self::status_of).map(|(values, status)| WithStatus { values, status })
    }

    fn allocating<R>(self, run: fn(Self, TensorViewMut<'_>) -> Result<R>) -> Result<(Tensor, R)> {
        // SAFETY: both callers write every element, or the tensor is dropped.
        let mut values =
            unsafe { Tensor::uninit(self.op(), &self.context, self.output_shape(), self.dtype) }?;
        let result = run(self, values.view_mut()?)?;
        Ok((values, result))
    }

    fn op(&self) -> &'static str {
        match &self.work {
            Work::Gather(spec) => spec.op(),
            Work::Scatter(..) => "scatter",
            Work::Bincount(..) => "bincount",
        }
    }
}

/// The indices of an operation along a dim that has been checked.
pub(super) fn indices_along<'a>(
    op: &'static str,
    shape: &[usize],
    dim: isize,
    tensor: TensorView<'a>,
) -> Result<Option<Indices<'a>>> {
    let len = shape.get(ordinate_tensor::wrap_dim(op, dim, shape)?).copied().unwrap_or(1);
    Ok(Some(Indices { op, argument: "index", tensor, len }))
}

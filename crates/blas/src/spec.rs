//! An operation whose inputs are checked, and which still needs its outputs.

use ordinate_storage::{Context, Device};
use ordinate_tensor::{DType, Dims, Fault, Layout, RawViewMut};
use smallvec::SmallVec;

use crate::{Result, call::Call, lu, product, status::Check, svd};

/// A checked operation. Each constructor says which outputs it has.
///
/// One that can fail for some matrices has an i32 status for each as its last output, and does not
/// wait for the GPU, unless it is made [`checked`](Self::checked).
#[derive(Debug)]
#[must_use]
pub struct Spec<'a> {
    op: &'static str,
    device: Device,
    outputs: SmallVec<[Output; 4]>,
    work: Work<'a>,
    /// The status, if it is examined here and is no output.
    hidden_status: Option<(Check, Output)>,
}

/// A tensor that an operation writes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Output {
    /// What errors call it.
    pub name: &'static str,
    /// Its shape. It may have any strides.
    pub shape: Dims<usize>,
    /// Its dtype.
    pub dtype: DType,
}

impl Output {
    pub(crate) fn new(name: &'static str, shape: &[usize], dtype: DType) -> Self {
        Self { name, shape: Dims::from_slice(shape), dtype }
    }

    /// A status for each matrix of a batch.
    pub(crate) fn status(batch: &[usize]) -> Self {
        Self::new("info", batch, DType::I32)
    }
}

#[derive(Debug)]
pub(crate) enum Work<'a> {
    Product(product::Work<'a>),
    Lu(lu::Work<'a>),
    Svd(svd::Work<'a>),
}

/// The outputs of a call, in order, each checked against its [`Output`].
pub(crate) struct Written<'a>(smallvec::IntoIter<[RawViewMut<'a>; 4]>);

impl<'a> Written<'a> {
    pub fn take(&mut self) -> RawViewMut<'a> {
        self.0.next().expect("the outputs were counted")
    }
}

impl<'a> Spec<'a> {
    pub(crate) fn new(
        op: &'static str,
        device: Device,
        outputs: impl IntoIterator<Item = Output>,
        work: Work<'a>,
    ) -> Result<Self> {
        let outputs: SmallVec<[Output; 4]> = outputs.into_iter().collect();
        for output in &outputs {
            Layout::contiguous(op, &output.shape)?;
        }
        Ok(Self { op, device, outputs, work, hidden_status: None })
    }

    /// Makes the first matrix that fails an error, and drops the status from the outputs. The
    /// operation then waits for the GPU. One that has no status stays as it is.
    pub fn checked(mut self) -> Self {
        let check = match &self.work {
            Work::Product(_) => None,
            Work::Lu(work) => work.check(),
            Work::Svd(_) => Some(Check::Svd),
        };
        if let (Some(check), None) = (check, &self.hidden_status) {
            self.hidden_status = self.outputs.pop().map(|status| (check, status));
        }
        self
    }

    /// The name of the operation.
    pub fn op(&self) -> &'static str {
        self.op
    }

    /// The device of the inputs, and so of the outputs.
    pub fn device(&self) -> Device {
        self.device
    }

    /// What [`run`](Self::run) needs.
    pub fn outputs(&self) -> &[Output] {
        &self.outputs
    }

    /// Checks the outputs, and writes every element of each, on the context's stream.
    pub fn run<'b>(
        self,
        context: &Context,
        outputs: impl IntoIterator<Item = RawViewMut<'b>>,
    ) -> Result<()> {
        let Self { op, device, outputs: wanted, work, hidden_status } = self;
        if context.device() != device {
            let fault =
                Fault::Device { argument: "context", device: context.device(), wanted: device };
            return Err(fault.of(op).into());
        }
        let call = Call::new(op, context)?;
        let status =
            hidden_status.as_ref().map(|(_, status)| call.temporary(&status.shape, status.dtype));
        let mut status = status.transpose()?;
        // One by one, so that each borrow can shorten to that of the status.
        let mut given: SmallVec<[_; 4]> = SmallVec::new();
        for output in outputs {
            given.push(output);
        }
        if given.len() != wanted.len() {
            return Err(Fault::OutputCount { count: given.len(), wanted: wanted.len() }
                .of(op)
                .into());
        }
        for (output, wanted) in given.iter().zip(&wanted) {
            output.expect_device(op, wanted.name, device)?;
            output.expect_dtype(op, wanted.name, &[wanted.dtype])?;
            output.expect_shape(op, wanted.name, &wanted.shape)?;
        }
        given.extend(status.as_mut().map(|status| status.view_mut()));
        let written = Written(given.into_iter());
        match work {
            Work::Product(work) => work.run(call, written)?,
            Work::Lu(work) => work.run(call, written)?,
            Work::Svd(work) => work.run(call, written)?,
        }
        match hidden_status.zip(status) {
            Some(((check, _), status)) => check.examine(call, status.view()),
            None => Ok(()),
        }
    }
}

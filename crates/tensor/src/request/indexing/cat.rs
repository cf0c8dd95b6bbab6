//! Joining tensors along a dim.

use super::check_output;
use crate::{Dims, Fault, RawView, RawViewMut, Result, wrap_dim};

/// A join whose inputs are checked, and which still needs its output.
#[derive(Debug)]
pub struct CatSpec<'a> {
    op: &'static str,
    inputs: Vec<RawView<'a>>,
    dim: usize,
    output_shape: Dims<usize>,
}

/// A checked join with its output.
#[derive(Debug)]
pub struct CatRequest<'a>(CatParts<'a>);

/// What a [`CatRequest`] holds. All its tensors have the same dtype, device and rank, and the same
/// sizes outside `dim`.
#[derive(Debug)]
#[non_exhaustive]
pub struct CatParts<'a> {
    /// The inputs that are not empty, in order.
    pub inputs: Vec<RawView<'a>>,
    /// The dim along which they follow one another, and fill the output.
    pub dim: usize,
    /// Takes their bits.
    pub output: RawViewMut<'a>,
}

impl<'a> CatSpec<'a> {
    /// Checks a join along a dim that the inputs have. Those of shape `[0]` fit any others.
    pub fn cat(inputs: Vec<RawView<'a>>, dim: isize) -> Result<Self> {
        const OP: &str = "cat";
        check_alike(OP, &inputs)?;
        let mut shapes =
            inputs.iter().map(RawView::shape).enumerate().filter(|(_, shape)| *shape != [0]);
        let first = shapes.next().map_or(&[0][..], |(_, shape)| shape);
        if first.is_empty() {
            let needs = "at least one dim; `stack` joins scalars";
            return Err(Fault::Unsupported { argument: "tensors", needs }.of(OP));
        }
        let (dim, mut output_shape) = (wrap_dim(OP, dim, first)?, Dims::from_slice(first));
        for (at, shape) in shapes {
            let agrees = |other| other == dim || shape[other] == first[other];
            if shape.len() != first.len() || !(0..first.len()).all(agrees) {
                return Err(mismatch(at, shape, first, Some(dim)).of(OP));
            }
            output_shape[dim] = output_shape[dim].saturating_add(shape[dim]);
        }
        Ok(Self { op: OP, inputs, dim, output_shape })
    }

    /// Checks a join of tensors of one shape along a new dim.
    pub fn stack(inputs: Vec<RawView<'a>>, dim: isize) -> Result<Self> {
        const OP: &str = "stack";
        check_alike(OP, &inputs)?;
        let first = inputs[0].shape();
        if let Some(at) = inputs.iter().position(|input| input.shape() != first) {
            return Err(mismatch(at, inputs[at].shape(), first, None).of(OP));
        }
        let widened = inputs[0].layout().unsqueeze(dim);
        let widened = widened.map_err(|error| error.fault().clone().of(OP))?;
        let (dim, mut output_shape) =
            (wrap_dim(OP, dim, widened.shape())?, Dims::from_slice(widened.shape()));
        output_shape[dim] = inputs.len();
        let inputs = inputs.into_iter().map(|input| {
            let layout = input.layout().unsqueeze(dim as isize)?;
            input.with_layout(OP, layout)
        });
        Ok(Self { op: OP, inputs: inputs.collect::<Result<_>>()?, dim, output_shape })
    }

    /// The name of the operation.
    pub fn op(&self) -> &'static str {
        self.op
    }

    /// The first input, whose dtype and device the output has.
    pub fn first(&self) -> &RawView<'a> {
        &self.inputs[0]
    }

    /// The shape of the output.
    pub fn output_shape(&self) -> &[usize] {
        &self.output_shape
    }

    /// Checks the output.
    pub fn into_request(self, output: RawViewMut<'a>) -> Result<CatRequest<'a>> {
        let Self { op, mut inputs, dim, output_shape } = self;
        check_output((op, "out"), &output, &output_shape, inputs[0].dtype(), inputs[0].device())?;
        inputs.retain(|input| !input.layout().is_empty());
        Ok(CatRequest(CatParts { inputs, dim, output }))
    }
}

/// Fails unless there are inputs, of one dtype and device.
fn check_alike(op: &'static str, inputs: &[RawView<'_>]) -> Result<()> {
    let first = inputs.first().ok_or_else(|| Fault::NoTensors.of(op))?;
    inputs.iter().try_for_each(|input| {
        input.expect_dtype(op, "tensors", &[first.dtype()])?;
        input.expect_device(op, "tensors", first.device())
    })
}

fn mismatch(at: usize, shape: &[usize], first: &[usize], free: Option<usize>) -> Fault {
    Fault::Join { at, shape: shape.to_vec(), first: first.to_vec(), free }
}

impl<'a> CatRequest<'a> {
    /// The work to do, or `None` if the output is empty.
    pub fn into_parts(self) -> Option<CatParts<'a>> {
        (!self.0.inputs.is_empty()).then_some(self.0)
    }
}

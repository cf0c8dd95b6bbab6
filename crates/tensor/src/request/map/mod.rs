//! Pointwise operations, over operands that broadcast together.

mod pointwise;
mod primitive;

use std::cmp::Reverse;

use ordinate_storage::Device;
pub use pointwise::Pointwise;
pub use primitive::Primitive;

use crate::{DType, Dims, Fault, Layout, Number, RawView, RawViewMut, Result, Scalar, bf16, f16};

/// An operand of a [`Pointwise`] operation. Numbers and references to tensors convert to this.
#[derive(Clone, Debug)]
pub enum Operand<'a> {
    /// A tensor, which broadcasts.
    Tensor(RawView<'a>),
    /// A number, which takes the dtype of the tensors beside it.
    Scalar(Scalar),
    /// What the output holds beforehand, for an operation in place.
    Output,
}

impl<T: Into<Scalar>> From<T> for Operand<'_> {
    fn from(value: T) -> Self {
        Self::Scalar(value.into())
    }
}

/// An input of a [`Primitive`].
#[derive(Clone, Debug)]
pub enum Source<'a> {
    /// A tensor with the output's shape and device.
    Tensor(RawView<'a>),
    /// One value for every place.
    Constant {
        /// Its bits, zero-extended.
        bits: u64,
        /// The dtype that a tensor would have here, but f32 for a half outside of `Where`.
        dtype: DType,
    },
    /// The output's old elements.
    Output,
}

/// A pointwise operation whose operands are checked, and which still needs its output.
#[derive(Debug)]
pub struct MapSpec<'a> {
    op: Pointwise,
    primitive: Primitive,
    inputs: [Option<Source<'a>>; 3],
    dtype: DType,
    device: Device,
    shape: Dims<usize>,
}

/// A checked pointwise operation with its output.
#[derive(Debug)]
pub struct MapRequest<'a>(MapParts<'a>);

/// What a [`MapRequest`] holds.
#[derive(Debug)]
#[non_exhaustive]
pub struct MapParts<'a> {
    /// What errors call the operation.
    pub op: &'static str,
    /// What to compute.
    pub primitive: Primitive,
    /// As many inputs as that takes.
    pub inputs: [Option<Source<'a>>; 3],
    /// The dtype of the inputs, but for the first of `Where`, which is a bool.
    pub dtype: DType,
    /// It is not empty. It has that dtype too, or bool for a test, or any for `Cast`.
    pub output: RawViewMut<'a>,
}

impl<'a> MapSpec<'a> {
    /// Checks everything but the output. No operand may be [`Operand::Output`].
    pub fn new(op: Pointwise, operands: &[Operand<'a>]) -> Result<Self> {
        Self::with_output(op, operands, None)
    }

    fn with_output(
        op: Pointwise,
        operands: &[Operand<'a>],
        output: Option<&RawViewMut<'_>>,
    ) -> Result<Self> {
        let (name, arguments) = (op.name(), op.operands());
        if operands.len() != arguments.len() {
            return Err(Fault::OperandCount { count: operands.len(), wanted: arguments }.of(name));
        }
        let (mut dtype, mut device, mut shape) = (None, None, Dims::new());
        for (at, (operand, &argument)) in operands.iter().zip(arguments).enumerate() {
            let (its_dtype, its_device, its_shape) = match (operand, output) {
                (Operand::Scalar(_), _) => continue,
                (Operand::Tensor(view), _) => (view.dtype(), view.device(), view.shape()),
                (Operand::Output, Some(view)) => (view.dtype(), view.device(), view.shape()),
                (Operand::Output, None) => {
                    let needs = "an output that exists already";
                    return Err(Fault::Unsupported { argument, needs }.of(name));
                }
            };
            let is_condition = op.condition() == Some(at);
            let wanted = match &dtype {
                _ if is_condition => &[DType::Bool],
                Some(dtype) => std::slice::from_ref(dtype),
                None => op.dtypes(),
            };
            if !wanted.contains(&its_dtype) {
                let wanted = wanted.to_vec();
                return Err(Fault::DType { argument, dtype: its_dtype, wanted }.of(name));
            }
            dtype = if is_condition { dtype } else { Some(its_dtype) };
            let wanted = *device.get_or_insert(its_device);
            if its_device != wanted {
                return Err(Fault::Device { argument, device: its_device, wanted }.of(name));
            }
            if !widen(&mut shape, its_shape) {
                let (shape, wanted) = (its_shape.to_vec(), shape.to_vec());
                return Err(Fault::Broadcast { argument, shape, wanted }.of(name));
            }
        }
        let Some(device) = device else {
            let needs = "a tensor among the operands";
            return Err(Fault::Unsupported { argument: arguments[0], needs }.of(name));
        };
        // Only the condition is a tensor. The dtypes are those that PyTorch gives.
        let is_float = |operand: &Operand<'_>| matches!(operand, Operand::Scalar(Scalar::Float(_)));
        let dtype =
            dtype.unwrap_or(if operands.iter().any(is_float) { DType::F32 } else { DType::I64 });

        let mut inputs = [None, None, None];
        for (at, (operand, &argument)) in operands.iter().zip(arguments).enumerate() {
            inputs[at] = Some(match operand {
                Operand::Output => Source::Output,
                Operand::Scalar(value) => constant(op, at, *value, dtype)?,
                Operand::Tensor(view) if view.shape() == &shape[..] => Source::Tensor(view.clone()),
                Operand::Tensor(view) => {
                    let layout = view.layout().broadcast(name, argument, &shape)?;
                    Source::Tensor(view.clone().with_layout(name, layout)?)
                }
            });
        }
        let second = match operands.get(1) {
            Some(Operand::Scalar(value)) => Some(*value),
            _ => None,
        };
        let (primitive, inputs) = primitive::lower(op, dtype, second, inputs);
        Ok(Self { op, primitive, inputs, dtype, device, shape })
    }

    /// What errors call the operation.
    pub fn op(&self) -> &'static str {
        self.op.name()
    }

    /// The device of the operands.
    pub fn device(&self) -> Device {
        self.device
    }

    /// The shape that the operands broadcast to.
    pub fn output_shape(&self) -> &[usize] {
        &self.shape
    }

    /// The dtype of the output.
    pub fn output_dtype(&self) -> DType {
        self.op.result(self.dtype)
    }

    /// How to make an output whose dims lie in memory as an operand's do, unless that is
    /// row-major: allocate this shape, and permute it by these dims.
    pub fn permuted_output(&self) -> Option<(Dims<usize>, Dims<isize>)> {
        let moves = |layout: &Layout, dim: usize| layout.strides()[dim] != 0;
        let wide = || (0..self.shape.len()).filter(|&dim| self.shape[dim] > 1);
        // A condition is last in line, since it has the fewest bytes.
        let skipped = usize::from(self.primitive == Primitive::Where);
        let inputs = self.inputs[skipped..].iter().chain(&self.inputs[..skipped]);
        let mut layouts = inputs.flatten().filter_map(Source::layout);
        let layout = layouts.find(|layout| wide().all(|dim| moves(layout, dim)))?;
        let outermost_first = |dim: usize| Reverse(layout.strides()[dim].unsigned_abs());
        if layout.is_empty() || wide().is_sorted_by_key(outermost_first) {
            return None;
        }
        let mut order: Dims<usize> = (0..self.shape.len()).collect();
        order.sort_by_key(|&dim| outermost_first(dim));
        let mut dims = Dims::from_elem(0, order.len());
        order.iter().enumerate().for_each(|(place, &dim)| dims[dim] = place as isize);
        Some((order.iter().map(|&dim| self.shape[dim]).collect(), dims))
    }

    /// Checks the output.
    pub fn into_request(self, output: RawViewMut<'a>) -> Result<MapRequest<'a>> {
        let op = self.op();
        output.expect_device(op, "out", self.device)?;
        output.expect_dtype(op, "out", &[self.output_dtype()])?;
        output.expect_shape(op, "out", &self.shape)?;
        let Self { primitive, inputs, dtype, .. } = self;
        Ok(MapRequest(MapParts { op, primitive, inputs, dtype, output }))
    }
}

impl<'a> MapRequest<'a> {
    /// Checks an operation and its output, which may be among the operands.
    pub fn new(op: Pointwise, operands: &[Operand<'a>], output: RawViewMut<'a>) -> Result<Self> {
        MapSpec::with_output(op, operands, Some(&output))?.into_request(output)
    }

    /// The work to do, or `None` if the output is empty.
    pub fn into_parts(self) -> Option<MapParts<'a>> {
        (!self.0.output.layout().is_empty()).then_some(self.0)
    }
}

impl Source<'_> {
    fn layout(&self) -> Option<&Layout> {
        match self {
            Self::Tensor(view) => Some(view.layout()),
            _ => None,
        }
    }
}

impl MapParts<'_> {
    /// The layouts of the output, and of each input that has one.
    pub fn layouts(&self) -> [Option<&Layout>; 4] {
        let output = Some(self.output.layout());
        let [a, b, c] = self.inputs.each_ref().map(|input| match input.as_ref()? {
            Source::Output => output,
            input => input.layout(),
        });
        [output, a, b, c]
    }
}

/// Makes `shape` what it and `other` broadcast to, if they do. Returns whether they do.
fn widen(shape: &mut Dims<usize>, other: &[usize]) -> bool {
    let mut pairs = shape.iter().rev().zip(other.iter().rev());
    if pairs.any(|(&size, &other)| size != other && size != 1 && other != 1) {
        return false;
    }
    shape.insert_from_slice(0, &other[..other.len().saturating_sub(shape.len())]);
    for (size, &other) in shape.iter_mut().rev().zip(other.iter().rev()) {
        *size = if other == 1 { *size } else { other };
    }
    true
}

fn math_dtype(dtype: DType) -> DType {
    if matches!(dtype, DType::F16 | DType::BF16) { DType::F32 } else { dtype }
}

/// A scalar as operand `at`. Arithmetic on halves keeps it in f32, but a comparison rounds it
/// first, so that an element equals the number that it was made from.
fn constant(op: Pointwise, at: usize, value: Scalar, dtype: DType) -> Result<Source<'static>> {
    let value = match dtype {
        DType::F16 if op.is_comparison() => value.to_f64().cast::<f16>().into(),
        DType::BF16 if op.is_comparison() => value.to_f64().cast::<bf16>().into(),
        _ => value,
    };
    let dtype = match op.condition() {
        Some(condition) if condition == at => DType::Bool,
        Some(_) => dtype,
        None => math_dtype(dtype),
    };
    Ok(Source::Constant { bits: value.to_bits(op.name(), op.operands()[at], dtype)?, dtype })
}

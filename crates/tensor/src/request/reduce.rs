//! One result for each row, where a row spans one dim, several or all.

use super::{RowDims, check_index_dtype, rank::named_dims};
use crate::{DType, Dims, Fault, Layout, MergedDims, Order, RawView, RawViewMut, Result};

/// What is made of each row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reduction {
    /// The sum.
    Sum,
    /// The sum of the elements that are not NaN.
    NanSum,
    /// The product.
    Prod,
    /// The mean.
    Mean,
    /// The mean of the elements that are not NaN.
    NanMean,
    /// The squared deviations from the mean, divided by their count less this correction.
    Var(f64),
    /// The square root of that.
    Std(f64),
    /// The vector norm of this order.
    Norm(f64),
    /// The first largest element, or the first NaN.
    Max,
    /// The first smallest element, or the first NaN.
    Min,
    /// Whether any element is not 0.
    Any,
    /// Whether no element is 0.
    All,
}

/// The work that a [`Reduction`] of some dtype comes down to. Back ends implement these.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "each variant documents its fields")]
pub enum Fold {
    /// The sum of floats, over `divisor`.
    Sum { divisor: f64 },
    /// The sum of the floats that are not NaN, over their count if it `averages`.
    NanSum { averages: bool },
    /// The product of floats.
    Product,
    /// The squared deviations of floats from their mean, over `divisor`, or the `root` of that.
    Deviations { divisor: f64, root: bool },
    /// The norm of floats, for a finite `p`.
    Powers { p: f64 },
    /// The sum of integers, which wraps to the width of the values.
    WrappingSum,
    /// The product of integers, which wraps likewise.
    WrappingProduct,
    /// How many elements are not 0, as an integer. With `at_least`, 1 if so many are, or else 0.
    Nonzeros { at_least: Option<u64> },
    /// The first NaN, or else the first element in this order, which loses its sign if the order
    /// is by magnitude. Rows are not empty. This alone gives indices.
    Extreme(Order),
}

/// A reduction whose arguments are checked, and which still needs its outputs.
#[derive(Debug)]
pub struct ReduceSpec<'a> {
    op: &'static str,
    input: RawView<'a>,
    /// Which of the input's dims make up a row.
    named: Dims<bool>,
    len: usize,
    reduction: Reduction,
    values_dtype: DType,
    output_shape: Dims<usize>,
}

/// A checked reduction with its outputs.
#[derive(Debug)]
pub struct ReduceRequest<'a>(Option<ReduceParts<'a>>);

/// What a [`ReduceRequest`] holds. All its tensors have the same device.
#[derive(Debug)]
#[non_exhaustive]
pub struct ReduceParts<'a> {
    /// The name of the operation.
    pub op: &'static str,
    /// What is made of each row.
    pub fold: Fold,
    /// The elements, of a dtype that the fold names.
    pub input: RawView<'a>,
    /// The rows in memory order, of which there are some. Its strides are those of the input, the
    /// values and the indices.
    pub rows: MergedDims<3>,
    /// A row's elements in memory order, of which there may be none. Its strides are those of the
    /// input, and of positions in the row. The latter are 0 if no result depends on them.
    pub elements: MergedDims<2>,
    /// Takes each row's result. Floats give their own dtype, or f32 for halves.
    pub values: Option<RawViewMut<'a>>,
    /// Takes each extreme's position, 4 or 8 bytes wide.
    pub indices: Option<RawViewMut<'a>>,
}

impl Reduction {
    fn is_extreme(self) -> bool {
        matches!(self, Self::Max | Self::Min)
    }

    /// The dtype of the values, where `wanted` is the one that was asked for.
    fn values_dtype(self, op: &'static str, input: DType, wanted: Option<DType>) -> Result<DType> {
        match (self, wanted) {
            (Self::Sum | Self::NanSum | Self::Prod, _) => Ok(wanted.unwrap_or(input.of_totals())),
            (Self::Max | Self::Min, None) => Ok(input),
            (Self::Any | Self::All, None) => Ok(DType::Bool),
            (Self::Any | Self::All, Some(dtype)) if !dtype.is_float() => Ok(dtype),
            (Self::Max | Self::Min | Self::Any | Self::All, Some(_)) => {
                let needs = "a sum, a product, a mean, a variance or a norm, or as an integer with \
                    `any` and `all`";
                Err(Fault::Unsupported { argument: "dtype", needs }.of(op))
            }
            (_, None) if input.is_float() => Ok(input),
            (_, Some(dtype)) if dtype.is_float() => Ok(dtype),
            _ => {
                let (argument, dtype) = wanted.map_or(("input", input), |dtype| ("dtype", dtype));
                Err(Fault::DType { argument, dtype, wanted: DType::FLOATS.to_vec() }.of(op))
            }
        }
    }

    fn check_arguments(self, op: &'static str, len: usize, shape: &[usize]) -> Result<()> {
        let not_a_number = |argument| Err(Fault::NotANumber { argument }.of(op));
        let needs_elements = match self {
            Self::Norm(p) if p.is_nan() => return not_a_number("p"),
            Self::Var(correction) | Self::Std(correction) if correction.is_nan() => {
                return not_a_number("correction");
            }
            Self::Norm(p) => p < 0.0 || p.is_infinite(),
            _ => self.is_extreme(),
        };
        if needs_elements && len == 0 {
            return Err(Fault::EmptyRow { shape: shape.to_vec() }.of(op));
        }
        Ok(())
    }
}

impl<'a> ReduceSpec<'a> {
    /// Checks everything but the outputs. With a `dtype`, the elements count as if they had been
    /// cast to it, and the values have it.
    pub fn new(
        op: &'static str,
        input: RawView<'a>,
        reduction: Reduction,
        dims: RowDims<'_>,
        keepdim: bool,
        dtype: Option<DType>,
    ) -> Result<Self> {
        let named = named_dims(op, dims, input.shape())?;
        let (mut len, mut output_shape) = (1, Dims::new());
        for (&size, &in_row) in input.shape().iter().zip(&named) {
            len *= if in_row { size } else { 1 };
            output_shape.extend(if in_row { keepdim.then_some(1) } else { Some(size) });
        }
        let values_dtype = reduction.values_dtype(op, input.dtype(), dtype)?;
        reduction.check_arguments(op, len, input.shape())?;
        Ok(Self { op, input, named, len, reduction, values_dtype, output_shape })
    }

    /// The name of the operation.
    pub fn op(&self) -> &'static str {
        self.op
    }

    /// The shape of both outputs.
    pub fn output_shape(&self) -> &[usize] {
        &self.output_shape
    }

    /// The dtype of the values.
    pub fn values_dtype(&self) -> DType {
        self.values_dtype
    }

    /// Fails unless there can be indices of this dtype, so that a caller can ask before it allocates.
    pub fn check_index_dtype(&self, dtype: DType) -> Result<()> {
        if self.reduction.is_extreme() {
            return check_index_dtype(self.op, dtype, self.len);
        }
        Err(Fault::Unsupported { argument: "indices", needs: "a maximum or a minimum" }.of(self.op))
    }

    /// The input, if no fold leads from its dtype to that of the values. The caller must then cast
    /// it to the latter, and go on [with that](Self::with_input).
    pub fn input_to_cast(&self) -> Option<&RawView<'a>> {
        self.fold().is_none().then_some(&self.input)
    }

    /// The same reduction of another input, which has the same shape and the values' dtype.
    pub fn with_input(self, input: RawView<'a>) -> Result<Self> {
        input.expect_shape(self.op, "input", self.input.shape())?;
        input.expect_dtype(self.op, "input", &[self.values_dtype])?;
        Ok(Self { input, ..self })
    }

    fn fold(&self) -> Option<Fold> {
        let (from, to, len) = (self.input.dtype(), self.values_dtype, self.len);
        let nonzeros = |count: usize| Fold::Nonzeros { at_least: Some(count as u64) };
        let extreme = |descending, by_magnitude| Fold::Extreme(Order { descending, by_magnitude });
        let widens_halves = from.is_float() && from.size() == 2 && to == DType::F32;
        Some(match self.reduction {
            Reduction::Max => extreme(true, false),
            Reduction::Min => extreme(false, false),
            Reduction::Any => nonzeros(1),
            Reduction::All => nonzeros(len),
            // Casts between integers wrap, so they can as well come last.
            Reduction::Prod if !from.is_float() && !to.is_float() => {
                if [from, to].contains(&DType::Bool) {
                    nonzeros(len)
                } else {
                    Fold::WrappingProduct
                }
            }
            _ if !from.is_float() && !to.is_float() => match (from, to) {
                (_, DType::Bool) => nonzeros(1),
                (DType::Bool, _) => Fold::Nonzeros { at_least: None },
                _ => Fold::WrappingSum,
            },
            Reduction::Norm(p) if p.is_infinite() => {
                (from == to).then(|| extreme(p > 0.0, true))?
            }
            _ if from != to && !widens_halves => return None,
            Reduction::Sum => Fold::Sum { divisor: 1.0 },
            Reduction::Mean => Fold::Sum { divisor: len as f64 },
            Reduction::NanSum => Fold::NanSum { averages: false },
            Reduction::NanMean => Fold::NanSum { averages: true },
            Reduction::Prod => Fold::Product,
            Reduction::Var(correction) | Reduction::Std(correction) => Fold::Deviations {
                divisor: if len == 0 { 0.0 } else { (len as f64 - correction).max(0.0) },
                root: matches!(self.reduction, Reduction::Std(_)),
            },
            Reduction::Norm(p) => Fold::Powers { p },
        })
    }

    /// Checks the outputs, of which one may be absent.
    pub fn into_request(
        self,
        values: Option<RawViewMut<'a>>,
        indices: Option<RawViewMut<'a>>,
    ) -> Result<ReduceRequest<'a>> {
        let (op, dtype) = (self.op, self.input.dtype());
        let fold = self.fold().ok_or_else(|| {
            Fault::DType { argument: "input", dtype, wanted: vec![self.values_dtype] }.of(op)
        })?;
        if values.is_none() && indices.is_none() {
            return Err(Fault::NoOutput.of(op));
        }
        if let Some(values) = &values {
            values.expect_dtype(op, "values", &[self.values_dtype])?;
        }
        if let Some(indices) = &indices {
            self.check_index_dtype(indices.dtype())?;
        }
        let (shape, input) = self.side(false);
        let strides =
            [input, self.strides_of("values", &values)?, self.strides_of("indices", &indices)?];
        if shape.contains(&0) {
            return Ok(ReduceRequest(None));
        }
        let rows = MergedDims::sorting((0..shape.len()).map(|dim| {
            (shape[dim], strides.each_ref().map(|strides| strides.get(dim).copied().unwrap_or(0)))
        }));
        // Floats that are equal may differ in their bits, so it matters which one comes first.
        let has_positions = self.reduction.is_extreme() && (indices.is_some() || dtype.is_float());
        let (shape, strides) = self.side(true);
        let positions = Layout::contiguous(op, &shape)?;
        let elements = MergedDims::sorting((0..shape.len()).map(|dim| {
            (shape[dim], [strides[dim], if has_positions { positions.strides()[dim] } else { 0 }])
        }));
        let input = self.input;
        Ok(ReduceRequest(Some(ReduceParts { op, fold, input, rows, elements, values, indices })))
    }

    /// The input's sizes other than 1 inside a row or outside it, and their strides.
    fn side(&self, in_row: bool) -> (Dims<usize>, Dims<isize>) {
        let layout = self.input.layout();
        // An empty tensor's strides mean nothing.
        let stride = |stride| if layout.is_empty() { 0 } else { stride };
        let dims = layout.shape().iter().zip(layout.strides()).zip(&self.named);
        dims.filter(|&((&size, _), &named)| named == in_row && size != 1)
            .map(|((&size, &step), _)| (size, stride(step)))
            .unzip()
    }

    /// Checks an output's place, and gives its strides along the sizes other than 1.
    fn strides_of(
        &self,
        argument: &'static str,
        output: &Option<RawViewMut<'_>>,
    ) -> Result<Dims<isize>> {
        let Some(output) = output else { return Ok(Dims::new()) };
        output.expect_device(self.op, argument, self.input.device())?;
        output.expect_shape(self.op, argument, &self.output_shape)?;
        let dims = output.shape().iter().zip(output.layout().strides());
        Ok(dims.filter(|(size, _)| **size != 1).map(|(_, &stride)| stride).collect())
    }
}

impl<'a> ReduceRequest<'a> {
    /// The work to do, or `None` if the outputs are empty.
    pub fn into_parts(self) -> Option<ReduceParts<'a>> {
        self.0
    }
}

//! Operations that turn each row into a row of the same length.

use super::{check_index_dtype, check_outputs};
use crate::{DType, Dims, Fault, Layout, MergedDims, RawView, RawViewMut, Result, wrap_dim};

/// What a scan makes of each row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScanOp {
    /// Running sums.
    Sum,
    /// Running products.
    Product,
    /// The largest element so far, and the last one on a tie. A NaN wins.
    Max,
    /// The smallest element so far, and the last one on a tie. A NaN wins.
    Min,
    /// Each element's share of the sum of the row's exponentials.
    Softmax,
}

impl ScanOp {
    /// The name in errors.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Sum => "cumsum",
            Self::Product => "cumprod",
            Self::Max => "cummax",
            Self::Min => "cummin",
            Self::Softmax => "softmax",
        }
    }

    /// Whether the results are elements of the input, which have indices.
    pub const fn selects(self) -> bool {
        matches!(self, Self::Max | Self::Min)
    }

    /// Fails unless this can be `exclusive`, and turn elements of dtype `input` into `output`.
    fn check(self, exclusive: bool, input: DType, output: DType) -> Result<()> {
        if exclusive && !matches!(self, Self::Sum | Self::Product) {
            let needs = "cumsum or cumprod";
            return Err(Fault::Unsupported { argument: "exclusive", needs }.of(self.name()));
        }
        let allows = |dtype: &DType| match self {
            Self::Sum | Self::Product => *dtype != DType::Bool,
            Self::Max | Self::Min => *dtype == input,
            Self::Softmax => dtype.is_float(),
        };
        if allows(&output) {
            return Ok(());
        }
        let argument = if input == output { "input" } else { "dtype" };
        let wanted = DType::ALL.iter().copied().filter(allows).collect();
        Err(Fault::DType { argument, dtype: output, wanted }.of(self.name()))
    }
}

/// A scan whose input is checked, and which still needs its outputs.
#[derive(Debug)]
pub struct ScanSpec<'a> {
    op: ScanOp,
    exclusive: bool,
    input: RawView<'a>,
    dim: usize,
    dtype: DType,
    output_shape: Dims<usize>,
}

/// A checked scan with its outputs.
#[derive(Debug)]
pub struct ScanRequest<'a>(ScanParts<'a>);

/// What a [`ScanRequest`] holds. All its tensors have the same device and shape, which has a rank
/// of at least 1, and there is at least one output.
#[derive(Debug)]
#[non_exhaustive]
pub struct ScanParts<'a> {
    /// What to make of each row.
    pub op: ScanOp,
    /// Leaves each element out of its own sum or product.
    pub exclusive: bool,
    /// The rows. Without it, `values` holds them.
    pub input: Option<RawView<'a>>,
    /// The dtype of the rows.
    pub dtype: DType,
    /// The dim that rows run along.
    pub dim: usize,
    /// Takes the results. It has the rows' dtype. Unless the operation selects, it may instead be
    /// f32 for halves, and a 64-bit integer for integers and bool.
    pub values: Option<RawViewMut<'a>>,
    /// Takes the positions that the operation selects, 4 or 8 bytes wide.
    pub indices: Option<RawViewMut<'a>>,
}

/// The dims of a scan, each with its strides in the input, the values and the indices.
#[derive(Debug)]
pub struct ScanDims {
    /// The dim that rows run along.
    pub along: (usize, [isize; 3]),
    /// A dim whose elements are closer together than a row's, or else one of size 1.
    ///
    /// A scan along the last dim has none, so that a row is treated the same among any others.
    pub columns: (usize, [isize; 3]),
    /// All the others.
    pub outer: MergedDims<3>,
}

impl<'a> ScanSpec<'a> {
    /// Checks everything but the outputs. Without a `dtype`, sums and products have
    /// [that of totals](DType::of_totals), and other results that of the input.
    pub fn new(
        op: ScanOp,
        input: RawView<'a>,
        dim: isize,
        exclusive: bool,
        dtype: Option<DType>,
    ) -> Result<Self> {
        let dim = wrap_dim(op.name(), dim, input.shape())?;
        let dtype = dtype.unwrap_or(match op {
            ScanOp::Sum | ScanOp::Product => input.dtype().of_totals(),
            _ => input.dtype(),
        });
        op.check(exclusive, input.dtype(), dtype)?;
        let output_shape = Dims::from_slice(input.shape());
        Ok(Self { op, exclusive, input: input.at_least_1d()?, dim, dtype, output_shape })
    }

    /// The shape of both outputs.
    pub fn output_shape(&self) -> &[usize] {
        &self.output_shape
    }

    /// The dtype of the values.
    pub fn values_dtype(&self) -> DType {
        self.dtype
    }

    /// Fails unless indices can have this dtype, so that a caller can ask before it allocates.
    pub fn check_index_dtype(&self, dtype: DType) -> Result<()> {
        let name = self.op.name();
        if self.op.selects() {
            return check_index_dtype(name, dtype, self.input.shape()[self.dim]);
        }
        Err(Fault::Unsupported { argument: "indices", needs: "cummax or cummin" }.of(name))
    }

    /// Checks the outputs, of which one may be absent.
    ///
    /// Kernels convert elements only as [`ScanParts::values`] says. For any other dtype, `convert`
    /// is asked to fill the values from the input, and the request scans them in place.
    pub fn into_request<E: From<crate::Error>>(
        self,
        values: Option<RawViewMut<'a>>,
        indices: Option<RawViewMut<'a>>,
        convert: impl FnOnce(RawViewMut<'_>, RawView<'_>) -> Result<(), E>,
    ) -> Result<ScanRequest<'a>, E> {
        if let Some(indices) = &indices {
            self.check_index_dtype(indices.dtype())?;
        }
        let Self { op, exclusive, input, dim, dtype, output_shape } = self;
        let (name, from) = (op.name(), input.dtype());
        let [values, indices] = match values {
            Some(values) if !op.selects() => {
                values.expect_dtype(name, "values", &[dtype])?;
                values.expect_device(name, "values", input.device())?;
                values.expect_shape(name, "values", &output_shape)?;
                [Some(values.at_least_1d()?), None]
            }
            values => check_outputs(name, &input, dim, &output_shape, [values, indices])?,
        };
        let widens = match from {
            DType::F16 | DType::BF16 => dtype == DType::F32,
            _ => !from.is_float() && matches!(dtype, DType::I64 | DType::U64),
        };
        let mut parts =
            ScanParts { op, exclusive, input: Some(input), dtype: from, dim, values, indices };
        if let Some(values) = &mut parts.values
            && let Some(input) = parts.input.take_if(|_| from != dtype && !widens)
        {
            convert(values.reborrow(), input)?;
            parts.dtype = dtype;
        }
        Ok(ScanRequest(parts))
    }
}

impl<'a> ScanRequest<'a> {
    /// Checks a scan that replaces `values` by its results.
    pub fn in_place(
        op: ScanOp,
        values: RawViewMut<'a>,
        dim: isize,
        exclusive: bool,
    ) -> Result<Self> {
        let (dim, dtype) = (wrap_dim(op.name(), dim, values.shape())?, values.dtype());
        op.check(exclusive, dtype, dtype)?;
        let values = Some(values.at_least_1d()?);
        Ok(Self(ScanParts { op, exclusive, input: None, dtype, dim, values, indices: None }))
    }

    /// The work to do, or `None` if the outputs are empty.
    pub fn into_parts(self) -> Option<ScanParts<'a>> {
        self.0.layouts().iter().flatten().all(|layout| !layout.is_empty()).then_some(self.0)
    }
}

impl ScanParts<'_> {
    fn layouts(&self) -> [Option<&Layout>; 3] {
        let [values, indices] =
            [&self.values, &self.indices].map(|output| output.as_ref().map(RawViewMut::layout));
        [self.input.as_ref().map(RawView::layout).or(values), values, indices]
    }

    /// Sorts the dims by the part that they play in a walk.
    pub fn dims(&self) -> ScanDims {
        let layouts = self.layouts();
        let shape = layouts[0].map_or(&[][..], Layout::shape);
        let len = shape[self.dim];
        let stride = |layout: &Layout| if len == 1 { 1 } else { layout.lane(self.dim).1 };
        let along = layouts.map(|layout| layout.map_or(0, stride));
        let mut outer = MergedDims::new(shape, layouts, Some(self.dim));
        // Scattered writes cost more than scattered reads.
        let lead = if self.values.is_some() { 1 } else { 2 };
        let gap = |dim: &usize| outer.dims()[*dim].1[lead].unsigned_abs();
        let may_have_columns = self.dim + 1 < shape.len() || self.op == ScanOp::Softmax;
        let closest = (0..outer.dims().len())
            .filter(|dim| may_have_columns && gap(dim) < along[lead].unsigned_abs())
            .min_by_key(gap);
        let columns = closest.map_or((1, along), |dim| outer.remove(dim));
        ScanDims { along: (len, along), columns, outer }
    }
}

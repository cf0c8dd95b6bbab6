//! How often each small integer occurs.

use super::{check_output, check_status, check_vector, limit_of};
use crate::{DType, RawView, RawViewMut, Result};

const OP: &str = "bincount";

/// A count whose inputs are checked, but for the values of its integers.
#[derive(Debug)]
pub struct BincountSpec<'a> {
    input: RawView<'a>,
    weights: Option<RawView<'a>>,
}

/// A checked count with its outputs.
#[derive(Debug)]
pub struct BincountRequest<'a>(BincountParts<'a>);

/// What a [`BincountRequest`] holds. All its tensors have the same device, and all but the status
/// have one dim.
#[derive(Debug)]
#[non_exhaustive]
pub struct BincountParts<'a> {
    /// Integers of any width. Those that name no bin are left out.
    pub input: RawView<'a>,
    /// An integer names a bin if its bits, read as unsigned, are below this.
    pub limit: u64,
    /// A number of any dtype for each integer.
    pub weights: Option<RawView<'a>>,
    /// Takes each bin's count as i64, or the sum of its weights as f32 or f64.
    pub output: RawViewMut<'a>,
    /// One i32, which takes 1 if an integer names no bin and 0 otherwise.
    pub status: RawViewMut<'a>,
}

impl<'a> BincountSpec<'a> {
    /// Checks everything but the outputs.
    pub fn new(input: RawView<'a>, weights: Option<RawView<'a>>) -> Result<Self> {
        use DType::*;
        input.expect_dtype(OP, "input", &[I64, I32, I16, I8, U64, U32, U16, U8])?;
        check_vector(OP, "input", input.shape())?;
        if let Some(weights) = &weights {
            weights.expect_device(OP, "weights", input.device())?;
            weights.expect_shape(OP, "weights", input.shape())?;
        }
        Ok(Self { input, weights })
    }

    /// The dtype of the output: i64 without weights, f32 with those of f32, and f64 with others.
    pub fn output_dtype(&self) -> DType {
        match self.weights.as_ref().map(RawView::dtype) {
            None => DType::I64,
            Some(DType::F32) => DType::F32,
            Some(_) => DType::F64,
        }
    }

    /// The number of bins that the largest bits need, or `None` if they are those of a negative
    /// number or of one that no shape can hold.
    pub fn bins_for(&self, largest: u64) -> Option<usize> {
        (largest < limit_of(self.input.dtype(), isize::MAX as usize)).then(|| largest as usize + 1)
    }

    /// Checks the outputs, of which the first has `bins` elements.
    pub fn into_request(
        self,
        bins: usize,
        output: RawViewMut<'a>,
        status: RawViewMut<'a>,
    ) -> Result<BincountRequest<'a>> {
        check_output((OP, "out"), &output, &[bins], self.output_dtype(), self.input.device())?;
        check_status(OP, &status, self.input.device())?;
        let Self { input, weights } = self;
        let limit = limit_of(input.dtype(), bins);
        Ok(BincountRequest(BincountParts { input, limit, weights, output, status }))
    }
}

impl<'a> BincountRequest<'a> {
    /// The work to do.
    pub fn into_parts(self) -> BincountParts<'a> {
        self.0
    }
}

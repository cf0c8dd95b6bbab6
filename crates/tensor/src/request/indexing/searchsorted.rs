//! Where values belong in sorted rows.

use super::{check_operand, check_vector};
use crate::{
    DType, Dims, Fault, Layout, Operand, RawView, RawViewMut, Result, request::check_index_dtype,
};

const OP: &str = "searchsorted";

/// Where a value goes among the elements that equal it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Side {
    /// Before them.
    #[default]
    Left,
    /// After them.
    Right,
}

/// A search whose inputs are checked, and which still needs its output.
#[derive(Debug)]
pub struct SearchSortedSpec<'a> {
    parts: SearchSortedParts<'a>,
    output_shape: Dims<usize>,
}

/// A checked search with its output.
#[derive(Debug)]
pub struct SearchSortedRequest<'a>(SearchSortedParts<'a>, RawViewMut<'a>);

/// The inputs of a [`SearchSortedRequest`], which have the same dtype and device.
#[derive(Debug)]
#[non_exhaustive]
pub struct SearchSortedParts<'a> {
    /// The rows, along its last dim. They may be empty, and nothing proves them sorted.
    pub sequence: RawView<'a>,
    /// For each element of the output, the first element of its row.
    pub starts: Layout,
    /// The values to place, with the output's shape.
    pub values: Option<RawView<'a>>,
    /// The bits of the one value, if there is no tensor of them.
    pub scalar: u64,
    /// Which end of a run of equal elements to give.
    pub side: Side,
}

impl<'a> SearchSortedSpec<'a> {
    /// Checks everything but the output.
    pub fn new(sequence: RawView<'a>, values: Operand<'a>, side: Side) -> Result<Self> {
        let (values, scalar) =
            check_operand((OP, "input"), values, sequence.dtype(), sequence.device())?;
        let shape = Dims::from_slice(values.as_ref().map_or(&[], RawView::shape));
        let (rows, batch) = (sequence.layout(), sequence.shape().len().saturating_sub(1));
        if batch == 0 {
            check_vector(OP, "sorted_sequence", rows.shape())?;
        } else if shape.len() != rows.rank() || shape[..batch] != rows.shape()[..batch] {
            let (first, other) = (rows.shape().to_vec(), shape.to_vec());
            return Err(Fault::LaneCount { first, other, dim: batch }.of(OP));
        }
        let mut strides = Dims::from_elem(0, shape.len());
        if !rows.is_empty() {
            strides[..batch].copy_from_slice(&rows.strides()[..batch]);
        }
        let starts = Layout::new(OP, &shape, &strides, rows.offset())?;
        let parts = SearchSortedParts { sequence, starts, values, scalar, side };
        Ok(Self { parts, output_shape: shape })
    }

    /// The name of the operation.
    pub fn op(&self) -> &'static str {
        OP
    }

    /// The shape of the output, which is the values'.
    pub fn output_shape(&self) -> &[usize] {
        &self.output_shape
    }

    /// Fails unless the output can have this dtype, so that a caller can ask before it allocates.
    pub fn check_index_dtype(&self, dtype: DType) -> Result<()> {
        check_index_dtype(OP, dtype, self.parts.row().0.saturating_add(1))
    }

    /// Checks the output, which takes indices of 4 or 8 bytes.
    pub fn into_request(self, output: RawViewMut<'a>) -> Result<SearchSortedRequest<'a>> {
        self.check_index_dtype(output.dtype())?;
        output.expect_device(OP, "out", self.parts.sequence.device())?;
        output.expect_shape(OP, "out", &self.output_shape)?;
        Ok(SearchSortedRequest(self.parts, output))
    }
}

impl SearchSortedParts<'_> {
    /// The length and the stride of a row.
    pub fn row(&self) -> (usize, isize) {
        self.sequence.layout().lane(self.sequence.shape().len() - 1)
    }
}

impl<'a> SearchSortedRequest<'a> {
    /// The inputs and the output, or `None` if that is empty.
    pub fn into_parts(self) -> Option<(SearchSortedParts<'a>, RawViewMut<'a>)> {
        (!self.1.layout().is_empty()).then_some((self.0, self.1))
    }
}

//! Reading elements by index.

use super::{Lookup, check_index, check_output, check_status, check_vector, check_within};
use crate::{Dims, Layout, RawView, RawViewMut, Result, wrap_dim};

/// A gather whose inputs are checked, but for the values of its indices.
#[derive(Debug)]
pub struct GatherSpec<'a> {
    op: &'static str,
    input: RawView<'a>,
    lookup: Lookup<'a>,
    output_shape: Dims<usize>,
}

/// A checked gather with its outputs.
#[derive(Debug)]
pub struct GatherRequest<'a>(GatherParts<'a>);

/// What a [`GatherRequest`] holds. All its tensors have the same device.
#[derive(Debug)]
#[non_exhaustive]
pub struct GatherParts<'a> {
    /// What is read.
    pub input: RawView<'a>,
    /// Which of its elements. It may be empty.
    pub lookup: Lookup<'a>,
    /// Has the indices' shape. Takes the bits that each names, or zeros if it is out of range.
    pub output: RawViewMut<'a>,
    /// One i32, which takes 1 if an index is out of range and 0 otherwise.
    pub status: RawViewMut<'a>,
}

impl<'a> GatherSpec<'a> {
    /// Checks a gather with an index for each element of the output.
    pub fn gather(input: RawView<'a>, dim: isize, index: RawView<'a>) -> Result<Self> {
        const OP: &str = "gather";
        let dim = wrap_dim(OP, dim, input.shape())?;
        check_index(OP, &index, input.device())?;
        check_within(OP, index.shape(), ("input", input.shape()), Some(dim))?;
        let (output_shape, input) = (Dims::from_slice(index.shape()), input.at_least_1d()?);
        let lookup = Lookup::new(OP, input.layout(), dim, index.at_least_1d()?)?;
        Ok(Self { op: OP, input, lookup, output_shape })
    }

    /// Checks a gather with an index for each slice of the output along `dim`.
    pub fn index_select(input: RawView<'a>, dim: isize, index: RawView<'a>) -> Result<Self> {
        const OP: &str = "index_select";
        let dim = wrap_dim(OP, dim, input.shape())?;
        check_index(OP, &index, input.device())?;
        let index = index.at_least_1d()?;
        check_vector(OP, "index", index.shape())?;
        let is_scalar = input.shape().is_empty() && index.shape() == [1];
        let input = input.at_least_1d()?;
        let mut shape = Dims::from_slice(input.shape());
        let mut strides = Dims::from_elem(0, shape.len());
        (shape[dim], strides[dim]) = index.layout().lane(0);
        let repeated = Layout::new(OP, &shape, &strides, index.layout().offset())?;
        let lookup = Lookup::new(OP, input.layout(), dim, index.with_layout(OP, repeated)?)?;
        let output_shape = if is_scalar { Dims::new() } else { shape };
        Ok(Self { op: OP, input, lookup, output_shape })
    }

    /// The name of the operation.
    pub fn op(&self) -> &'static str {
        self.op
    }

    /// The shape of the output.
    pub fn output_shape(&self) -> &[usize] {
        &self.output_shape
    }

    /// Checks the outputs.
    pub fn into_request(
        self,
        output: RawViewMut<'a>,
        status: RawViewMut<'a>,
    ) -> Result<GatherRequest<'a>> {
        let Self { op, input, lookup, output_shape } = self;
        check_output((op, "out"), &output, &output_shape, input.dtype(), input.device())?;
        check_status(op, &status, input.device())?;
        Ok(GatherRequest(GatherParts { input, lookup, output: output.at_least_1d()?, status }))
    }
}

impl<'a> GatherRequest<'a> {
    /// The work to do.
    pub fn into_parts(self) -> GatherParts<'a> {
        self.0
    }
}

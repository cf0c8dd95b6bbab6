//! The stable sort of each row.

use super::{check_index_dtype, check_outputs};
use crate::{DType, Dims, Order, RawView, RawViewMut, Result, wrap_dim};

const OP: &str = "sort";

/// A sort whose input is checked, and which still needs its outputs.
#[derive(Debug)]
pub struct SortSpec<'a> {
    parts: SortParts<'a>,
    output_shape: Dims<usize>,
}

/// A checked sort with its outputs.
#[derive(Debug)]
pub struct SortRequest<'a>(SortParts<'a>);

/// What a [`SortRequest`] holds. All its tensors have the same device, and the same shape with a
/// rank of at least 1.
#[derive(Debug)]
#[non_exhaustive]
pub struct SortParts<'a> {
    /// The rows to sort.
    pub input: RawView<'a>,
    /// The dim that rows run along.
    pub dim: usize,
    /// Which elements come first.
    pub order: Order,
    /// Takes the input's own bits. Without `indices`, the order among equal elements with
    /// different bits is open.
    pub values: Option<RawViewMut<'a>>,
    /// Takes the positions in stable order, 4 or 8 bytes wide.
    pub indices: Option<RawViewMut<'a>>,
}

impl<'a> SortSpec<'a> {
    /// Checks everything but the outputs.
    pub fn new(input: RawView<'a>, dim: isize, order: Order) -> Result<Self> {
        let dim = wrap_dim(OP, dim, input.shape())?;
        let output_shape = Dims::from_slice(input.shape());
        let input = input.at_least_1d()?;
        Ok(Self {
            parts: SortParts { input, dim, order, values: None, indices: None },
            output_shape,
        })
    }

    /// The shape of both outputs, which is the input's.
    pub fn output_shape(&self) -> &[usize] {
        &self.output_shape
    }

    /// Fails unless indices can have this dtype, so that a caller can ask before it allocates.
    pub fn check_index_dtype(&self, dtype: DType) -> Result<()> {
        check_index_dtype(OP, dtype, self.parts.input.shape()[self.parts.dim])
    }

    /// Checks the outputs, of which one may be absent.
    pub fn into_request(
        self,
        values: Option<RawViewMut<'a>>,
        indices: Option<RawViewMut<'a>>,
    ) -> Result<SortRequest<'a>> {
        let Self { mut parts, output_shape } = self;
        [parts.values, parts.indices] =
            check_outputs(OP, &parts.input, parts.dim, &output_shape, [values, indices])?;
        Ok(SortRequest(parts))
    }
}

impl<'a> SortRequest<'a> {
    /// The work to do, or `None` if the outputs are empty.
    pub fn into_parts(self) -> Option<SortParts<'a>> {
        (!self.0.input.layout().is_empty()).then_some(self.0)
    }
}

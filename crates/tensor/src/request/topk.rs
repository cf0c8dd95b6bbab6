//! The first k elements of each row's stable sort.

use super::{Windows, check_index_dtype, check_outputs};
use crate::{DType, Dims, Fault, Order, RawView, RawViewMut, Result, wrap_dim};

const OP: &str = "topk";

/// A top-k whose inputs are checked, and which still needs its outputs.
#[derive(Debug)]
pub struct TopKSpec<'a> {
    parts: TopKParts<'a>,
    output_shape: Dims<usize>,
}

/// A checked top-k with its outputs.
#[derive(Debug)]
pub struct TopKRequest<'a>(TopKParts<'a>);

/// What a [`TopKRequest`] holds. All its tensors have the same device, the same rank of at least
/// 1, and the same sizes outside `dim`.
#[derive(Debug)]
#[non_exhaustive]
pub struct TopKParts<'a> {
    /// The rows to select from.
    pub input: RawView<'a>,
    /// The dim that rows run along.
    pub dim: usize,
    /// How many elements to keep, at most the length of a row.
    pub k: usize,
    /// Which elements come first.
    pub order: Order,
    /// Whether results are in that order, and not in the order of their positions.
    pub sorted: bool,
    /// The part of each row that counts, with a size of 1 along `dim`.
    pub windows: Windows<'a>,
    /// Takes k elements per row. Places past a short window's end take 0.
    pub values: Option<RawViewMut<'a>>,
    /// Takes k positions per row, 4 or 8 bytes wide. Places past a short window's end take -1.
    pub indices: Option<RawViewMut<'a>>,
}

impl<'a> TopKSpec<'a> {
    /// Checks everything but the outputs.
    pub fn new(
        input: RawView<'a>,
        k: usize,
        dim: isize,
        order: Order,
        sorted: bool,
        windows: Windows<'a>,
    ) -> Result<Self> {
        let dim = wrap_dim(OP, dim, input.shape())?;
        let len = input.layout().lane(dim).0;
        if k > len {
            return Err(
                Fault::K { k, least: 0, most: len, dim, shape: input.shape().to_vec() }.of(OP)
            );
        }
        let mut output_shape = Dims::from_slice(input.shape());
        match output_shape.get_mut(dim) {
            Some(size) => *size = k,
            None if k == 0 => output_shape.push(0),
            None => {}
        }
        let input = input.at_least_1d()?;
        let windows = windows.aligned_with(OP, &input, dim)?;
        Ok(Self {
            parts: TopKParts { input, dim, k, order, sorted, windows, values: None, indices: None },
            output_shape,
        })
    }

    /// The shape of both outputs.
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
    ) -> Result<TopKRequest<'a>> {
        let Self { mut parts, output_shape } = self;
        [parts.values, parts.indices] =
            check_outputs(OP, &parts.input, parts.dim, &output_shape, [values, indices])?;
        Ok(TopKRequest(parts))
    }
}

impl<'a> TopKRequest<'a> {
    /// The work to do, or `None` if the outputs are empty.
    pub fn into_parts(self) -> Option<TopKParts<'a>> {
        (self.0.k > 0 && !self.0.input.layout().is_empty()).then_some(self.0)
    }
}

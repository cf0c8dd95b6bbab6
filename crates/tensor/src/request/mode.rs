//! The most frequent value of each row.

use super::{check_index_dtype, check_outputs};
use crate::{DType, Dims, Fault, RawView, RawViewMut, Result, wrap_dim};

const OP: &str = "mode";

/// A mode whose input is checked, and which still needs its outputs.
#[derive(Debug)]
pub struct ModeSpec<'a> {
    parts: ModeParts<'a>,
    output_shape: Dims<usize>,
}

/// A checked mode with its outputs.
#[derive(Debug)]
pub struct ModeRequest<'a>(ModeParts<'a>);

/// What a [`ModeRequest`] holds. All its tensors have the same device, the same rank of at least
/// 1, and the same sizes outside `dim`. The outputs have a size of 1 along `dim`.
#[derive(Debug)]
#[non_exhaustive]
pub struct ModeParts<'a> {
    /// The rows, which are not empty. Both zeros count as one value, and so do all NaNs.
    pub input: RawView<'a>,
    /// The dim that rows run along.
    pub dim: usize,
    /// Takes the bits of the element at each row's index.
    pub values: Option<RawViewMut<'a>>,
    /// Takes the last position of the most frequent value, the smallest on a tie, 4 or 8 bytes wide.
    pub indices: Option<RawViewMut<'a>>,
}

impl<'a> ModeSpec<'a> {
    /// Checks everything but the outputs.
    pub fn new(input: RawView<'a>, dim: isize, keepdim: bool) -> Result<Self> {
        let dim = wrap_dim(OP, dim, input.shape())?;
        if input.layout().lane(dim).0 == 0 {
            return Err(Fault::EmptyRow { shape: input.shape().to_vec() }.of(OP));
        }
        let sizes = input.shape().iter().enumerate();
        let output_shape = sizes
            .filter_map(|(at, &size)| if at == dim { keepdim.then_some(1) } else { Some(size) })
            .collect();
        let input = input.at_least_1d()?;
        Ok(Self { parts: ModeParts { input, dim, values: None, indices: None }, output_shape })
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
    ) -> Result<ModeRequest<'a>> {
        let Self { mut parts, output_shape } = self;
        [parts.values, parts.indices] =
            check_outputs(OP, &parts.input, parts.dim, &output_shape, [values, indices])?;
        Ok(ModeRequest(parts))
    }
}

impl<'a> ModeRequest<'a> {
    /// The work to do, or `None` if the outputs are empty.
    pub fn into_parts(self) -> Option<ModeParts<'a>> {
        (!self.0.input.layout().is_empty()).then_some(self.0)
    }
}

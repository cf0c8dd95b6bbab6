//! Writing elements by index.

use ordinate_storage::Device;

use super::{Lookup, check_index, check_operand, check_output, check_status, check_within};
use crate::{DType, Dims, Layout, Operand, RawView, RawViewMut, Result, wrap_dim};

const OP: &str = "scatter";

/// A scatter whose inputs are checked, but for the values of its indices.
#[derive(Debug)]
pub struct ScatterSpec<'a> {
    shape: Dims<usize>,
    dtype: DType,
    device: Device,
    dim: usize,
    index: RawView<'a>,
    source: Option<RawView<'a>>,
    filler: u64,
}

/// A checked scatter with its target.
#[derive(Debug)]
pub struct ScatterRequest<'a>(ScatterParts<'a>);

/// What a [`ScatterRequest`] holds. All its tensors have the same device.
#[derive(Debug)]
#[non_exhaustive]
pub struct ScatterParts<'a> {
    /// What is written. It stays as it is if any index is out of range.
    pub target: RawViewMut<'a>,
    /// Which of its elements. It may be empty.
    pub lookup: Lookup<'a>,
    /// The dim that is indexed. Of equal indices along it, the last counts.
    pub dim: usize,
    /// The element for each index, with the indices' shape and the target's dtype.
    pub source: Option<RawView<'a>>,
    /// The bits to write if there is no source.
    pub filler: u64,
    /// One i32, which takes 1 if an index is out of range and 0 otherwise.
    pub status: RawViewMut<'a>,
}

impl<'a> ScatterSpec<'a> {
    /// Checks a scatter into a tensor with the shape, dtype and device of `like`.
    pub fn new(
        like: &RawView<'_>,
        dim: isize,
        index: RawView<'a>,
        source: Operand<'a>,
    ) -> Result<Self> {
        let (shape, dtype, device) = (Dims::from_slice(like.shape()), like.dtype(), like.device());
        let dim = wrap_dim(OP, dim, &shape)?;
        check_index(OP, &index, device)?;
        check_within(OP, index.shape(), ("input", &shape), Some(dim))?;
        let (source, filler) = check_operand((OP, "src"), source, dtype, device)?;
        let index = index.at_least_1d()?;
        let source = source.map(|source| {
            check_within(OP, index.shape(), ("src", source.shape()), None)?;
            let source = source.at_least_1d()?;
            let (strides, offset) = (source.layout().strides(), source.layout().offset());
            let corner = Layout::new(OP, index.shape(), strides, offset)?;
            source.with_layout(OP, corner)
        });
        Ok(Self { source: source.transpose()?, shape, dtype, device, dim, index, filler })
    }

    /// The shape of the target.
    pub fn output_shape(&self) -> &[usize] {
        &self.shape
    }

    /// Fails unless these can be the target and the status.
    pub fn check_outputs(&self, target: &RawViewMut<'_>, status: &RawViewMut<'_>) -> Result<()> {
        check_output((OP, "out"), target, &self.shape, self.dtype, self.device)?;
        check_status(OP, status, self.device)
    }

    /// Checks the target and the status.
    pub fn into_request(
        self,
        target: RawViewMut<'a>,
        status: RawViewMut<'a>,
    ) -> Result<ScatterRequest<'a>> {
        self.check_outputs(&target, &status)?;
        let (Self { dim, index, source, filler, .. }, target) = (self, target.at_least_1d()?);
        let lookup = Lookup::new(OP, target.layout(), dim, index)?;
        Ok(ScatterRequest(ScatterParts { target, lookup, dim, source, filler, status }))
    }
}

impl<'a> ScatterRequest<'a> {
    /// The work to do.
    pub fn into_parts(self) -> ScatterParts<'a> {
        self.0
    }
}

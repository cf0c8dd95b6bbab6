//! Operations that move elements by index, and those that find indices.

mod bincount;
mod cat;
mod gather;
mod nonzero;
mod scatter;
mod searchsorted;
mod survey;

pub use bincount::{BincountParts, BincountRequest, BincountSpec};
pub use cat::{CatParts, CatRequest, CatSpec};
pub use gather::{GatherParts, GatherRequest, GatherSpec};
pub use nonzero::{NonzeroParts, NonzeroRequest};
use ordinate_storage::Device;
pub use scatter::{ScatterParts, ScatterRequest, ScatterSpec};
pub use searchsorted::{SearchSortedParts, SearchSortedRequest, SearchSortedSpec, Side};
pub use survey::{SURVEY_RUN, Survey, SurveyParts, SurveyRequest};

use crate::{DType, Dims, Encoding, Fault, Layout, Operand, RawView, RawViewMut, Result};

/// An operand's tensor, or else its number's bits.
fn check_operand<'a>(
    (op, argument): (&'static str, &'static str),
    operand: Operand<'a>,
    dtype: DType,
    device: Device,
) -> Result<(Option<RawView<'a>>, u64)> {
    match operand {
        Operand::Scalar(value) => Ok((None, value.to_bits(op, argument, dtype)?)),
        Operand::Tensor(tensor) => {
            tensor.expect_dtype(op, argument, &[dtype])?;
            tensor.expect_device(op, argument, device)?;
            Ok((Some(tensor), 0))
        }
        Operand::Output => {
            Err(Fault::Unsupported { argument, needs: "a tensor or a number" }.of(op))
        }
    }
}

/// Indices, and the elements of another tensor that they name.
#[derive(Debug)]
#[non_exhaustive]
pub struct Lookup<'a> {
    /// Integers of 4 or 8 bytes, with a rank of at least 1. Their values are not checked.
    pub index: RawView<'a>,
    /// For each of them, the element of the other tensor that an index of 0 names.
    pub starts: Layout,
    /// The distance between the elements that successive indices name.
    pub stride: isize,
    /// An index is in range if its bits, read as unsigned, are below this.
    pub limit: u64,
}

impl<'a> Lookup<'a> {
    /// `index` has the rank of `indexed`, which is at least 1, and is no larger outside `dim`.
    fn new(op: &'static str, indexed: &Layout, dim: usize, index: RawView<'a>) -> Result<Self> {
        let (len, stride) = indexed.lane(dim);
        let mut strides = Dims::from_slice(indexed.strides());
        if indexed.is_empty() {
            strides.fill(0);
        }
        strides[dim] = 0;
        let starts = Layout::new(op, index.shape(), &strides, indexed.offset())?;
        Ok(Self { starts, stride, limit: limit_of(index.dtype(), len), index })
    }
}

/// The bound on the bits of an integer from 0 to below `len`. Negative ones lie past it.
fn limit_of(dtype: DType, len: usize) -> u64 {
    match dtype.encoding() {
        Encoding::Signed => (len as u64).min(1 << (8 * dtype.size() - 1)),
        _ => len as u64,
    }
}

fn check_index(op: &'static str, index: &RawView<'_>, device: Device) -> Result<()> {
    index.expect_dtype(op, "index", &[DType::I64, DType::I32, DType::U32])?;
    index.expect_device(op, "index", device)
}

/// Fails unless `index` has the rank of `shape`, and is no larger outside the `free` dim. A scalar
/// counts as a row of one element.
fn check_within(
    op: &'static str,
    index: &[usize],
    (argument, shape): (&'static str, &[usize]),
    free: Option<usize>,
) -> Result<()> {
    let size = |shape: &[usize], dim: usize| shape.get(dim).copied().unwrap_or(1);
    let rank = shape.len().max(1);
    let fits = |dim| Some(dim) == free || size(index, dim) <= size(shape, dim);
    if index.len().max(1) == rank && (0..rank).all(fits) {
        return Ok(());
    }
    Err(Fault::IndexShape { index: index.to_vec(), argument, shape: shape.to_vec(), free }.of(op))
}

fn check_output(
    (op, argument): (&'static str, &'static str),
    output: &RawViewMut<'_>,
    shape: &[usize],
    dtype: DType,
    device: Device,
) -> Result<()> {
    output.expect_dtype(op, argument, &[dtype])?;
    output.expect_device(op, argument, device)?;
    output.expect_shape(op, argument, shape)
}

/// A status is one i32, which becomes 1 if an index is out of range and 0 otherwise.
fn check_status(op: &'static str, status: &RawViewMut<'_>, device: Device) -> Result<()> {
    check_output((op, "status"), status, &[], DType::I32, device)
}

fn check_vector(op: &'static str, argument: &'static str, shape: &[usize]) -> Result<()> {
    if shape.len() == 1 {
        return Ok(());
    }
    Err(Fault::NotVector { argument, shape: shape.to_vec() }.of(op))
}

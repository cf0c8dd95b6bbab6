//! The coordinates of the elements that are not zero.

use super::{Survey, check_output, check_vector, survey::check_contiguous};
use crate::{DType, Dims, Fault, RawView, RawViewMut, Result, request::check_index_dtype};

const OP: &str = "nonzero";

/// A checked listing of nonzero elements.
#[derive(Debug)]
pub struct NonzeroRequest<'a>(NonzeroParts<'a>);

/// What a [`NonzeroRequest`] holds. All its tensors have the same device.
#[derive(Debug)]
#[non_exhaustive]
pub struct NonzeroParts<'a> {
    /// The elements in row-major order, with one dim.
    pub input: RawView<'a>,
    /// The shape that they have.
    pub shape: Dims<usize>,
    /// The contiguous answers of a [`Survey::Nonzero`] of them. Nothing proves those right.
    pub counts: RawView<'a>,
    /// Takes a row of coordinates, 4 or 8 bytes wide, for as many elements as it has room for.
    /// The rows that are left over take -1.
    pub output: RawViewMut<'a>,
    /// One i64, which takes the number of nonzero elements.
    pub total: Option<RawViewMut<'a>>,
}

impl<'a> NonzeroRequest<'a> {
    /// Checks a listing. The arguments are the fields of [`NonzeroParts`].
    pub fn new(
        input: RawView<'a>,
        shape: &[usize],
        counts: RawView<'a>,
        output: RawViewMut<'a>,
        total: Option<RawViewMut<'a>>,
    ) -> Result<Self> {
        check_vector(OP, "input", input.shape())?;
        let (len, device) = (input.shape()[0], input.device());
        if crate::Layout::contiguous(OP, shape)?.numel() != len {
            return Err(Fault::ElementCount { len, shape: shape.to_vec() }.of(OP));
        }
        counts.expect_dtype(OP, "counts", &[DType::U64])?;
        counts.expect_device(OP, "counts", device)?;
        counts.expect_shape(OP, "counts", &[Survey::parts(len)])?;
        check_contiguous(OP, &counts)?;
        check_index_dtype(OP, output.dtype(), shape.iter().copied().max().unwrap_or(0))?;
        let room = output.shape().first().copied().unwrap_or(0);
        check_output((OP, "out"), &output, &[room, shape.len()], output.dtype(), device)?;
        if let Some(total) = &total {
            check_output((OP, "count"), total, &[], DType::I64, device)?;
        }
        Ok(Self(NonzeroParts { input, shape: Dims::from_slice(shape), counts, output, total }))
    }

    /// The work to do.
    pub fn into_parts(self) -> NonzeroParts<'a> {
        self.0
    }
}

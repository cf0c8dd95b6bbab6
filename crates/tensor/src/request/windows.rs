//! Ragged rows: the part of each row that counts.

use std::ops::Range;

use crate::{DType, Dims, RawView, Result};

/// Where each row's window starts and how long it is, as i32 or i64 on the input's device.
///
/// Each has the input's shape without the dim that rows run along, or broadcasts to that.
#[derive(Clone, Debug, Default)]
pub struct Windows<'a> {
    /// The first position of each window; 0 if absent.
    pub starts: Option<RawView<'a>>,
    /// The length of each window; up to the row's end if absent.
    pub lengths: Option<RawView<'a>>,
}

impl Windows<'_> {
    /// Checks both tensors, and gives them the input's shape with a size of 1 along `dim`.
    pub(super) fn aligned_with(
        self,
        op: &'static str,
        input: &RawView<'_>,
        dim: usize,
    ) -> Result<Self> {
        Ok(Self {
            starts: self
                .starts
                .map(|starts| per_row(op, "starts", starts, input, dim))
                .transpose()?,
            lengths: self
                .lengths
                .map(|lengths| per_row(op, "lengths", lengths, input, dim))
                .transpose()?,
        })
    }
}

pub(super) fn per_row<'a>(
    op: &'static str,
    argument: &'static str,
    tensor: RawView<'a>,
    input: &RawView<'_>,
    dim: usize,
) -> Result<RawView<'a>> {
    tensor.expect_dtype(op, argument, &[DType::I32, DType::I64])?;
    tensor.expect_device(op, argument, input.device())?;
    let mut rows = Dims::from_slice(input.shape());
    rows.remove(dim);
    let layout = tensor.layout().broadcast(op, argument, &rows)?.unsqueeze(dim as isize)?;
    tensor.with_layout(op, layout)
}

/// The positions of a row of `len` elements that lie in `start..start + length`.
///
/// ```
/// use ordinate_tensor::window;
/// assert_eq!(window(10, Some(-2), Some(5)), 0..3);
/// assert_eq!(window(10, Some(7), None), 7..10);
/// ```
#[inline]
pub fn window(len: usize, start: Option<i64>, length: Option<i64>) -> Range<usize> {
    let clamp = |position: i64| position.clamp(0, len as i64) as usize;
    let start = start.unwrap_or(0);
    clamp(start)..length.map_or(len, |length| clamp(start.saturating_add(length.max(0))))
}

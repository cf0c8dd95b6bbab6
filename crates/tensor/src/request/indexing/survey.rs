//! What must be known of a tensor's elements before an output can be sized.

use super::{check_output, check_vector};
use crate::{DType, Fault, RawView, RawViewMut, Result};

/// The length of every part of a survey but the last is a multiple of this.
pub const SURVEY_RUN: usize = 4096;
const MOST_PARTS: usize = 1024;

/// What to learn of each part of a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Survey {
    /// How many elements are not zero.
    Nonzero,
    /// The largest element, with its bits read as unsigned.
    Largest,
}

impl Survey {
    /// The length of the parts that a row of `len` elements is cut into.
    pub fn part_len(len: usize) -> usize {
        len.div_ceil(MOST_PARTS * SURVEY_RUN).max(1) * SURVEY_RUN
    }

    /// The number of those parts.
    pub fn parts(len: usize) -> usize {
        len.div_ceil(Self::part_len(len))
    }

    /// The bits of an element that count. A float's sign does not, so that -0 is zero.
    pub fn mask(dtype: DType) -> u64 {
        u64::MAX >> (64 - 8 * dtype.size() + usize::from(dtype.is_float()))
    }
}

/// A checked survey.
#[derive(Debug)]
pub struct SurveyRequest<'a>(SurveyParts<'a>);

/// What a [`SurveyRequest`] holds. Its tensors have the same device.
#[derive(Debug)]
#[non_exhaustive]
pub struct SurveyParts<'a> {
    /// What to learn.
    pub survey: Survey,
    /// The row, with one dim.
    pub input: RawView<'a>,
    /// Takes a u64 for each part, and is contiguous.
    pub answers: RawViewMut<'a>,
}

impl<'a> SurveyRequest<'a> {
    /// Checks a survey.
    pub fn new(
        op: &'static str,
        survey: Survey,
        input: RawView<'a>,
        answers: RawViewMut<'a>,
    ) -> Result<Self> {
        check_vector(op, "input", input.shape())?;
        let parts = [Survey::parts(input.shape()[0])];
        check_output((op, "answers"), &answers, &parts, DType::U64, input.device())?;
        check_contiguous(op, &answers.as_view())?;
        Ok(Self(SurveyParts { survey, input, answers }))
    }

    /// The work to do, or `None` if the row is empty.
    pub fn into_parts(self) -> Option<SurveyParts<'a>> {
        (!self.0.input.layout().is_empty()).then_some(self.0)
    }
}

pub(super) fn check_contiguous(op: &'static str, tensor: &RawView<'_>) -> Result<()> {
    if tensor.layout().is_contiguous() {
        return Ok(());
    }
    let (shape, strides) = (tensor.shape().to_vec(), tensor.layout().strides().to_vec());
    Err(Fault::NotContiguous { shape, strides }.of(op))
}

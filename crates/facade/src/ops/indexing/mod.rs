//! Moving elements by index, and finding indices.

mod bincount;
mod cat;
mod gather;
mod guarded;
mod nonzero;
mod scatter;
mod searchsorted;

pub use bincount::BincountOptions;
pub use cat::PreparedCat;
pub use guarded::{Guarded, WithStatus};
pub use nonzero::{Nonzero, PreparedNonzero};
pub use ordinate_tensor::Side;
use ordinate_tensor::{RawView, Survey, SurveyRequest};
pub use searchsorted::{PreparedSearchSorted, SearchSortedOptions};

use crate::{Context, DType, Result, Tensor, backend};

/// Queues a survey of a row, and gives its answers on the device.
fn survey(op: &'static str, context: &Context, survey: Survey, row: RawView<'_>) -> Result<Tensor> {
    let parts = [Survey::parts(row.layout().numel())];
    // SAFETY: the survey writes every answer, or they are dropped.
    let mut answers = unsafe { Tensor::uninit(op, context, &parts, DType::U64) }?;
    backend::survey(context, SurveyRequest::new(op, survey, row, answers.view_mut()?.0)?)?;
    Ok(answers)
}

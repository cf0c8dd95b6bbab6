//! Turning the status of the first matrix that failed into an error.

use ordinate_tensor::{Fault, RawView, SVD_NOT_FINITE};

use crate::{Result, call::Call};

/// What a status other than 0 means.
#[derive(Clone, Copy, Debug)]
pub enum Check {
    Singular,
    Pivots,
    Svd,
}

impl Check {
    /// Fails if any matrix did. `status` is contiguous, and has the batch's shape.
    pub fn examine(self, call: Call<'_>, status: RawView<'_>) -> Result<()> {
        if status.layout().is_empty() {
            return Ok(());
        }
        let Some((mut position, value)) = call.backend.first_failure(call, status.as_view())?
        else {
            return Ok(());
        };
        let mut matrix = status.shape().to_vec();
        for index in matrix.iter_mut().rev() {
            (position, *index) = (position / *index, position % *index);
        }
        let fault = match self {
            Self::Singular => Fault::Singular { matrix, pivot: value as usize },
            Self::Pivots => Fault::Pivot { matrix, position: value as usize },
            Self::Svd if value == SVD_NOT_FINITE => Fault::NotFinite { matrix },
            Self::Svd => Fault::NotConverged { matrix },
        };
        Err(fault.of(call.op).into())
    }
}

/// The position and the value of the first status that is not 0.
pub fn first_failure(statuses: &[i32]) -> Option<(usize, i32)> {
    statuses.iter().copied().enumerate().find(|&(_, status)| status != 0)
}

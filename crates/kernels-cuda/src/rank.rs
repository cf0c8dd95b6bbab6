//! K-th values, medians and quantiles.

use ordinate_storage::Context;
use ordinate_tensor::RankRequest;

use crate::{Error, Result};

/// Fails, since these have no kernels.
pub fn rank(_: &Context, _: RankRequest<'_>) -> Result<()> {
    Err(Error::NoRankKernels)
}

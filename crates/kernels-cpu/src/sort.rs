//! The stable sort of each row.

use ordinate_tensor::{Result, SortRequest};

/// Runs a sort whose tensors are on the CPU.
pub fn sort(request: SortRequest<'_>) -> Result<()> {
    crate::topk(request.into_topk()?)
}

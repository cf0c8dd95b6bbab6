//! What each device has to do. Every operation is composed of these steps.

use ordinate_tensor::{CopyRequest, FillRequest, Product, RawView, RawViewMut};

use crate::{Result, call::Call};

/// The steps, on one kind of device.
///
/// Every tensor is a batch of matrices: a vector per matrix is one row, and a number per matrix is
/// 1 × 1. The tensors of a step are not empty, are on the call's device, and have one batch shape
/// and the sizes and dtypes that it states. Implementations rely on that for safety, and
/// [`Spec`](crate::Spec) is the only way here.
pub trait Backend {
    fn copy(&self, call: Call<'_>, request: CopyRequest<'_>) -> Result<()>;

    fn fill(&self, call: Call<'_>, request: FillRequest<'_>) -> Result<()>;

    /// The product is well formed. Its factors may be empty.
    fn product(&self, call: Call<'_>, product: Product<'_>, allows_tf32: bool) -> Result<()>;

    /// Writes the m × n factors, min(m, n) pivots and the status of an m × n input.
    fn factor(
        &self,
        call: Call<'_>,
        input: RawView<'_>,
        outputs: [RawViewMut<'_>; 3],
    ) -> Result<()>;

    /// Writes the row, from 0, that n pivots bring to each place, or that undoing them does if
    /// `is_adjoint`, and a status: the position, from 1, of the first pivot that names no row.
    fn row_order(
        &self,
        call: Call<'_>,
        pivots: RawView<'_>,
        order_and_status: [RawViewMut<'_>; 2],
        is_adjoint: bool,
    ) -> Result<()>;

    /// Copies the rows that a [`row_order`](Self::row_order) names, or all in turn, from a source
    /// of the target's shape, or from the identity.
    fn gather_rows(
        &self,
        call: Call<'_>,
        source: Option<RawView<'_>>,
        order: Option<RawView<'_>>,
        target: RawViewMut<'_>,
    ) -> Result<()>;

    /// Solves in place with the lower triangle of n × n `factors`, and then with the upper. The
    /// diagonal belongs to the lower if `is_adjoint`, and else to the upper. `sides` has n rows.
    fn substitute(
        &self,
        call: Call<'_>,
        factors: RawView<'_>,
        sides: RawViewMut<'_>,
        is_adjoint: bool,
    ) -> Result<()>;

    /// Writes the determinant of the matrix that has these n × n factors and n pivots.
    fn determinant(
        &self,
        call: Call<'_>,
        factors: RawView<'_>,
        pivots: RawView<'_>,
        target: RawViewMut<'_>,
    ) -> Result<()>;

    /// Writes the n singular values and the status of an m × n input with m ≥ n, and if they are
    /// wanted U, which is m × n or m × m, and the n × n V.
    fn svd(
        &self,
        call: Call<'_>,
        input: RawView<'_>,
        values_and_status: [RawViewMut<'_>; 2],
        vectors: Option<[RawViewMut<'_>; 2]>,
    ) -> Result<()>;

    /// The position and the value of the first i32 that is not 0, in a contiguous tensor of any
    /// shape that holds none below 0. This waits for the device.
    fn first_failure(&self, call: Call<'_>, status: RawView<'_>) -> Result<Option<(usize, i32)>>;
}

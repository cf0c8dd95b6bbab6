//! The SVD of tiny matrices, and the scaling that keeps cuSOLVER's finite for larger ones.

use ordinate_storage::Context;
use ordinate_tensor::{Matrix, RawView, RawViewMut};

use super::launch::{Groups, Spread, Tensors, launch};
use crate::{
    Result,
    code::Kernel,
    params::matrices::{SVD_MOST_ROWS, SVD_SURVEY_ELEMENTS, TINY_THREADS},
};

/// The shared memory that a block stays within.
const GROUP_BYTES: usize = 56 << 10;

/// Whether [`svd`] takes such matrices.
pub fn suits_svd(matrix: Matrix) -> bool {
    (matrix.columns..=SVD_MOST_ROWS as usize).contains(&matrix.rows)
}

/// Queues a singular value decomposition, with the vectors as columns of U and V if they are wanted.
///
/// # Safety
///
/// The tensors are alike, and [`suits_svd`] holds. `input` is m × n, `values` 1 × n, U m × n or
/// m × m, V n × n, and `status` has one i32.
pub unsafe fn svd(
    context: &Context,
    input: RawView<'_>,
    [values, status]: [RawViewMut<'_>; 2],
    vectors: Option<[RawViewMut<'_>; 2]>,
) -> Result<()> {
    let (Matrix { rows, columns, .. }, dtype) = (input.layout().matrix(), input.dtype());
    let tiles = [rows * columns, columns, columns * columns, rows * rows];
    let used = &tiles[..if vectors.is_some() { 4 } else { 2 }];
    let bytes = used.iter().map(|elements| (elements | 1) * dtype.size()).sum::<usize>();
    let most = TINY_THREADS as usize;
    let per_block = if most * bytes <= GROUP_BYTES { most } else { most / 2 };
    let extras = vectors.map(|vectors| vectors.map(Some)).unwrap_or_default();
    let (source, target, status) = (Some(input), Some(values), Some(status));
    let tensors = Tensors { source, target, status, extras, ..Tensors::default() };
    let spread = Spread::Groups(Groups::whole(per_block, TINY_THREADS, bytes));
    // SAFETY: passed on to the caller. The block has room for the tiles that it uses.
    unsafe { launch(context, (Kernel::SvdThread, dtype), spread, tensors) }
}

/// Queues the search for each matrix's largest magnitude.
///
/// # Safety
///
/// The tensors are alike. `scales` is 1 × 1, and holds zeros.
pub unsafe fn survey(context: &Context, input: RawView<'_>, scales: RawViewMut<'_>) -> Result<()> {
    let warps = input.layout().matrix().numel().div_ceil(SVD_SURVEY_ELEMENTS as usize);
    let (dtype, spread) = (input.dtype(), Spread::Threads(32 * warps));
    let tensors = Tensors { source: Some(input), target: Some(scales), ..Tensors::default() };
    // SAFETY: passed on to the caller.
    unsafe { launch(context, (Kernel::SvdSurvey, dtype), spread, tensors) }
}

/// Queues a copy that divides by a power of two near the `scales` of a [`survey`]. A matrix that is not finite becomes
/// zeros.
///
/// # Safety
///
/// The tensors are alike. `target` has the shape of `input`, and `scales` is 1 × 1.
pub unsafe fn scale(
    context: &Context,
    [input, scales]: [RawView<'_>; 2],
    target: RawViewMut<'_>,
) -> Result<()> {
    let (dtype, spread) = (input.dtype(), Spread::Threads(input.layout().matrix().numel()));
    let (source, order, target) = (Some(input), Some(scales), Some(target));
    let tensors = Tensors { source, order, target, ..Tensors::default() };
    // SAFETY: passed on to the caller.
    unsafe { launch(context, (Kernel::SvdScale, dtype), spread, tensors) }
}

/// Queues a copy of singular values that undoes [`scale`], and turns cuSOLVER's `status` into ours.
///
/// # Safety
///
/// The tensors are alike. `scaled` and `values` are 1 × n, `scales` is 1 × 1, and `status` has one
/// i32.
pub unsafe fn unscale(
    context: &Context,
    [scaled, scales]: [RawView<'_>; 2],
    [values, status]: [RawViewMut<'_>; 2],
) -> Result<()> {
    let (dtype, spread) = (values.dtype(), Spread::Threads(values.layout().matrix().numel()));
    let (source, order, target, status) = (Some(scaled), Some(scales), Some(values), Some(status));
    let tensors = Tensors { source, order, target, status, ..Tensors::default() };
    // SAFETY: passed on to the caller.
    unsafe { launch(context, (Kernel::SvdUnscale, dtype), spread, tensors) }
}

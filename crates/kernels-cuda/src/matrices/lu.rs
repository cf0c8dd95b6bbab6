//! LU factors of matrices that fit on chip, and what is computed from factors.

use ordinate_storage::{Context, DeviceLimits};
use ordinate_tensor::{DType, Layout, Matrix, RawView, RawViewMut};

use super::launch::{Groups, Spread, Tensors, launch};
use crate::{
    Result,
    code::Kernel,
    params::matrices::{LU_MOST_THREADS, MATRIX_THREADS, TINY_THREADS},
};

mod tuning {
    /// The elements of a matrix that are worth a warp of its block.
    pub const ELEMENTS_PER_WARP: usize = 768;
    /// The shared memory that a block of several systems aims to stay within.
    pub const GROUP_BYTES: usize = 32 << 10;
    /// The largest systems that are always solved a thread per column.
    pub const SHORT_SYSTEM: usize = 32;
    /// Larger ones need this many of them to hide each thread's long chain of steps.
    pub const MANY_SYSTEMS: usize = 64;
    pub const LONG_SYSTEM: usize = 96;
}

fn plan_factor(matrix: Matrix, width: usize) -> (Kernel, Groups) {
    let Matrix { rows, columns, .. } = matrix;
    let pivot_bytes = (rows.min(columns) | 1) * size_of::<i32>();
    let kernel = match rows.max(columns) {
        ..=4 => Kernel::LuThread4,
        5..=8 => Kernel::LuThread8,
        9..=12 if width == 4 => Kernel::LuThread12,
        _ => {
            let warps = matrix.numel().div_ceil(tuning::ELEMENTS_PER_WARP);
            let threads = 32 * warps.min(LU_MOST_THREADS as usize / 32) as u32;
            let bytes = ((rows * (columns | 1)) | 1).saturating_mul(width);
            return (Kernel::LuBlock, Groups::whole(1, threads, bytes.saturating_add(pivot_bytes)));
        }
    };
    let bytes = (matrix.numel() | 1) * width + pivot_bytes;
    (kernel, Groups::whole(TINY_THREADS as usize, TINY_THREADS, bytes))
}

/// Whether [`factor`] takes such matrices.
pub fn suits_factor(limits: &DeviceLimits, matrix: Matrix, dtype: DType) -> bool {
    plan_factor(matrix, dtype.size()).1.shared_bytes <= limits.shared_bytes_per_block as usize
}

/// Queues an LU factorisation with partial pivoting.
///
/// # Safety
///
/// The tensors are alike, and [`suits_factor`] holds. `input` and `factors` are m × n. `pivots` has
/// min(m, n) i32 for each matrix, and `status` has one.
pub unsafe fn factor(
    context: &Context,
    input: RawView<'_>,
    [factors, pivots, status]: [RawViewMut<'_>; 3],
) -> Result<()> {
    let dtype = input.dtype();
    let (kernel, groups) = plan_factor(input.layout().matrix(), dtype.size());
    let tensors = Tensors {
        source: Some(input),
        target: Some(factors),
        extras: [Some(pivots), None],
        status: Some(status),
        ..Tensors::default()
    };
    // SAFETY: passed on to the caller. The plan has room for the kernel's tiles.
    unsafe { launch(context, (kernel, dtype), Spread::Groups(groups), tensors) }
}

fn plan_substitute(sides: Matrix, width: usize) -> Groups {
    let (size, threads) = (sides.rows, MATRIX_THREADS as usize);
    let parts = sides.columns.div_ceil(threads);
    let part_columns = sides.columns.div_ceil(parts);
    let bytes = (((size * size) | 1) + size * part_columns) * width;
    let per_block = (tuning::GROUP_BYTES / bytes).clamp(1, threads / part_columns);
    let shared_bytes = per_block * bytes + size * width;
    Groups { per_block, parts, part_columns, threads: MATRIX_THREADS, shared_bytes }
}

/// Whether [`substitute`] takes these right-hand sides, and is faster than cuBLAS on them.
pub fn suits_substitute(limits: &DeviceLimits, sides: &Layout, dtype: DType) -> bool {
    let is_many = sides.batch_count() >= tuning::MANY_SYSTEMS;
    sides.matrix().rows <= if is_many { tuning::LONG_SYSTEM } else { tuning::SHORT_SYSTEM }
        && plan_substitute(sides.matrix(), dtype.size()).shared_bytes
            <= limits.shared_bytes_per_block as usize
}

/// Queues solves in place with the lower triangle of `factors`, and then with the upper. The
/// diagonal belongs to the lower if `is_adjoint`, and else to the upper.
///
/// # Safety
///
/// The tensors are alike, and [`suits_substitute`] holds. `factors` is n × n, and `sides` has n rows.
pub unsafe fn substitute(
    context: &Context,
    factors: RawView<'_>,
    sides: RawViewMut<'_>,
    is_adjoint: bool,
) -> Result<()> {
    let dtype = sides.dtype();
    let spread = Spread::Groups(plan_substitute(sides.layout().matrix(), dtype.size()));
    let tensors =
        Tensors { source: Some(factors), target: Some(sides), is_adjoint, ..Tensors::default() };
    // SAFETY: passed on to the caller. The plan has room for the kernel's tiles.
    unsafe { launch(context, (Kernel::Substitute, dtype), spread, tensors) }
}

/// Queues the listing of the row, from 0, that `pivots` bring to each place, or that undoing them
/// does if `is_adjoint`. `status` takes the position, from 1, of the first pivot out of range, or 0.
///
/// # Safety
///
/// The tensors are alike, and i32. `pivots` and `order` have one shape, and `status` is 1 × 1.
pub unsafe fn row_order(
    context: &Context,
    pivots: RawView<'_>,
    [order, status]: [RawViewMut<'_>; 2],
    is_adjoint: bool,
) -> Result<()> {
    let spread = Spread::Threads(order.layout().matrix().numel());
    let (source, target, status) = (Some(pivots), Some(order), Some(status));
    let tensors = Tensors { source, target, status, is_adjoint, ..Tensors::default() };
    // SAFETY: passed on to the caller.
    unsafe { launch(context, (Kernel::RowOrder, DType::I32), spread, tensors) }
}

/// Queues a copy of the rows that `order` names, or of all in turn, from `source` or the identity.
///
/// # Safety
///
/// The tensors are alike. `source` has the shape of `target`, and `order` is from [`row_order`],
/// with an entry for each row.
pub unsafe fn gather_rows(
    context: &Context,
    source: Option<RawView<'_>>,
    order: Option<RawView<'_>>,
    target: RawViewMut<'_>,
) -> Result<()> {
    let (dtype, spread) = (target.dtype(), Spread::Threads(target.layout().matrix().numel()));
    let tensors = Tensors { source, order, target: Some(target), ..Tensors::default() };
    // SAFETY: passed on to the caller.
    unsafe { launch(context, (Kernel::GatherRows, dtype), spread, tensors) }
}

/// Queues the determinants of the matrices that have these factors.
///
/// # Safety
///
/// The tensors are alike. `factors` is n × n, `pivots` has n i32, and `target` is 1 × 1.
pub unsafe fn determinant(
    context: &Context,
    factors: RawView<'_>,
    pivots: RawView<'_>,
    target: RawViewMut<'_>,
) -> Result<()> {
    let dtype = target.dtype();
    let (source, order, target) = (Some(factors), Some(pivots), Some(target));
    let tensors = Tensors { source, order, target, ..Tensors::default() };
    // SAFETY: passed on to the caller.
    unsafe { launch(context, (Kernel::Determinant, dtype), Spread::Threads(1), tensors) }
}

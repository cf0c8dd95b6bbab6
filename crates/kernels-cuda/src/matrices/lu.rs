//! LU factors of matrices that fit on chip, and what is computed from factors.

use ordinate_storage::{Context, DeviceLimits};
use ordinate_tensor::{DType, Layout, Matrix, RawView, RawViewMut};

use super::launch::{Groups, Spread, Tensors, launch};
use crate::{
    Result,
    code::Kernel,
    params::matrices::{LU_MOST_THREADS, LU_PANEL_COLUMNS, MATRIX_THREADS, TINY_THREADS},
};

const WARP: usize = 32;

mod tuning {
    /// The elements of a matrix that are worth a warp of its block.
    pub const ELEMENTS_PER_WARP: usize = 768;
    /// The shared memory that a block of several systems aims to stay within.
    pub const GROUP_BYTES: usize = 32 << 10;
    /// The largest systems that always get a thread per column.
    pub const SHORT_SYSTEM: usize = 16;
    /// Larger ones get a warp per column if each has few columns, or all together have.
    pub const FEW_COLUMNS: usize = 4;
    pub const FEW_IN_ALL: usize = 2048;
    /// Past this size, cuBLAS is faster on many columns.
    pub const LONG_SYSTEM: usize = 96;
}

fn plan_factor(matrix: Matrix, width: usize) -> (Kernel, Groups) {
    let Matrix { rows, columns, .. } = matrix;
    let pivot_bytes = (rows.min(columns) | 1) * size_of::<i32>();
    let warps =
        matrix.numel().div_ceil(tuning::ELEMENTS_PER_WARP).min(LU_MOST_THREADS as usize / WARP);
    let (kernel, lanes, threads) = match rows.max(columns) {
        ..=4 => (Kernel::LuThread4, 1, TINY_THREADS),
        5..=8 => (Kernel::LuThread8, 1, TINY_THREADS),
        9..=10 if width == 4 => (Kernel::LuThread10, 1, TINY_THREADS),
        11 if width == 4 => (Kernel::LuThread11, 1, TINY_THREADS),
        12 if width == 4 => (Kernel::LuThread12, 1, TINY_THREADS),
        9..=16 => (Kernel::LuTeam16, 16, MATRIX_THREADS),
        17..=32 => (Kernel::LuTeam32, 32, MATRIX_THREADS),
        _ => (Kernel::LuBlock, warps * WARP, (warps * WARP) as u32),
    };
    let row_pitch = if lanes == 1 { columns } else { columns | 1 };
    let bytes = ((rows * row_pitch) | 1).saturating_mul(width).saturating_add(pivot_bytes);
    (kernel, Groups::whole(threads as usize / lanes, threads, bytes))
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

/// The width of the panels in which [`factor`] can take larger matrices, if that is worth while.
pub fn panel_columns(limits: &DeviceLimits, matrix: Matrix, dtype: DType) -> Option<usize> {
    let widths = [LU_PANEL_COLUMNS, LU_PANEL_COLUMNS / 2].map(|columns| columns as usize);
    widths.into_iter().find(|&columns| suits_factor(limits, Matrix { columns, ..matrix }, dtype))
}

/// Queues what follows from a factored `panel`, which starts at row and column `first`, for the other
/// columns of `rows`: the matrices' rows from there on.
///
/// Their rows are exchanged, and those beside the panel's top become rows of U, which `upper` takes
/// too. `pivots` takes the panel's as rows of the whole, and `status` is set, or from the second
/// panel on updated.
///
/// # Safety
///
/// The tensors are alike. `panel` and `panel_pivots` are from [`factor`], as tall as `rows`, not
/// wide, and no wider than [`panel_columns`]. `upper` has at least its width in rows, and
/// the columns to its right. `pivots` has the shape of `panel_pivots`, and `status` is 1 × 1.
pub unsafe fn extend_panel(
    context: &Context,
    [panel, panel_pivots]: [RawView<'_>; 2],
    first: u32,
    [rows, upper, pivots, status]: [RawViewMut<'_>; 4],
) -> Result<()> {
    let (dtype, spread) = (rows.dtype(), Spread::Threads(rows.layout().matrix().columns));
    let tensors = Tensors {
        source: Some(panel),
        order: Some(panel_pivots),
        target: Some(rows),
        status: Some(status),
        extras: [Some(upper), Some(pivots)],
        first_column: first,
        ..Tensors::default()
    };
    // SAFETY: passed on to the caller.
    unsafe { launch(context, (Kernel::LuExtend, dtype), spread, tensors) }
}

/// `None` where cuBLAS is faster.
fn plan_substitute(count: usize, sides: Matrix, width: usize) -> Option<(Kernel, Groups)> {
    let Matrix { rows: size, columns, .. } = sides;
    let is_few = columns <= tuning::FEW_COLUMNS || count * columns <= tuning::FEW_IN_ALL;
    let (kernel, lanes) = match size {
        _ if is_few && size > tuning::SHORT_SYSTEM => (Kernel::SubstituteWarp, WARP),
        ..=tuning::LONG_SYSTEM => (Kernel::SubstituteThread, 1),
        _ => return None,
    };
    let slots = MATRIX_THREADS as usize / lanes;
    let parts = columns.div_ceil(slots);
    let part_columns = columns.div_ceil(parts);
    let bytes =
        (size.checked_mul(size | 1)? | 1).checked_add(size * part_columns)?.checked_mul(width)?;
    let per_block = (tuning::GROUP_BYTES / bytes).clamp(1, slots / part_columns);
    let shared_bytes = (per_block * bytes).saturating_add(size * width);
    Some((kernel, Groups { per_block, parts, part_columns, threads: MATRIX_THREADS, shared_bytes }))
}

/// Whether [`substitute`] takes these right-hand sides, and is faster than cuBLAS on them.
pub fn suits_substitute(limits: &DeviceLimits, sides: &Layout, dtype: DType) -> bool {
    plan_substitute(sides.batch_count(), sides.matrix(), dtype.size())
        .is_some_and(|(_, groups)| groups.shared_bytes <= limits.shared_bytes_per_block as usize)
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
    let plan = plan_substitute(sides.layout().batch_count(), sides.layout().matrix(), dtype.size());
    let (kernel, groups) = plan.expect("the sides suit a kernel");
    let tensors =
        Tensors { source: Some(factors), target: Some(sides), is_adjoint, ..Tensors::default() };
    // SAFETY: passed on to the caller. The plan has room for the kernel's tiles.
    unsafe { launch(context, (kernel, dtype), Spread::Groups(groups), tensors) }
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

#[cfg(test)]
mod tests {
    use super::*;

    /// The shared memory of a block on the oldest GPU.
    const LEAST_SHARED_BYTES: usize = 64 << 10;

    fn matrix(rows: usize, columns: usize) -> Matrix {
        Matrix { rows, columns, row_stride: columns as isize, column_stride: 1 }
    }

    #[test]
    fn small_systems_need_no_vendor_library_on_any_gpu() {
        for (size, width) in (1..=32).flat_map(|size| [(size, 4), (size, 8)]) {
            assert!(plan_factor(matrix(size, size), width).1.shared_bytes <= LEAST_SHARED_BYTES);
            for columns in [1, 2, 43, 128, 129, 1 << 33] {
                let (_, groups) = plan_substitute(20, matrix(size, columns), width).unwrap();
                assert!(groups.shared_bytes <= LEAST_SHARED_BYTES);
                assert!(groups.per_block * groups.part_columns <= groups.threads as usize);
                assert_eq!(columns.div_ceil(groups.part_columns), groups.parts);
            }
        }
    }
}

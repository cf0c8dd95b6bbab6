//! LU factors of a batch of matrices that do not fit on chip, a panel of columns at a time.
//!
//! cuBLAS's batched routine is slower, and for a matrix with a column of zeros it gives factors
//! whose product is not that matrix.

use std::ops::Range;

use ordinate_kernels_cuda::matrices as own;
use ordinate_tensor::{Addend, DType, Data, Matrix, Product, RawTensor, RawView, RawViewMut};

use crate::{Result, call::Call, shapes::joined};

/// A panel has one block, where cuSOLVER has the whole GPU for each matrix in turn. So the batch
/// needs a matrix for every so many rows.
const ROWS_PER_MATRIX: usize = 512;

/// The width of the panels, if they are faster than cuSOLVER.
pub fn plan(input: &RawView<'_>) -> Result<Option<usize>> {
    let (matrix, count) = (input.layout().matrix(), input.layout().batch_count());
    let width = own::panel_columns(input.device().limits()?, matrix, input.dtype());
    Ok(width.filter(|_| count > 1 && count >= matrix.rows / ROWS_PER_MATRIX))
}

fn part<D: Data>(
    tensor: RawTensor<D>,
    rows: Range<usize>,
    columns: Range<usize>,
) -> Result<RawTensor<D>> {
    let layout = tensor.layout().narrow(-2, rows.start as isize, rows.len())?;
    Ok(tensor
        .with_layout("lu_factor", layout.narrow(-1, columns.start as isize, columns.len())?)?)
}

pub fn factor(
    call: Call<'_>,
    input: RawView<'_>,
    [mut a, mut pivots, mut status]: [RawViewMut<'_>; 3],
    width: usize,
) -> Result<()> {
    let (Matrix { rows, columns, .. }, dtype) = (input.layout().matrix(), input.dtype());
    let temporary = |sizes: [usize; 2], dtype| {
        call.temporary(&joined(input.layout().batch_shape(), &sizes), dtype)
    };
    let (mut panels, mut uppers) =
        (temporary([rows, width], dtype)?, temporary([width, columns], dtype)?);
    let mut exchanges = temporary([1, width], DType::I32)?;
    let mut unused = temporary([1, 1], DType::I32)?;
    call.copy(a.reborrow(), input)?;

    let steps = rows.min(columns);
    for first in (0..steps).step_by(width) {
        let width = width.min(steps - first);
        let (end, height) = (first + width, rows - first);
        let mut panel = part(panels.view_mut(), 0..height, 0..width)?;
        let mut order = part(exchanges.view_mut(), 0..1, 0..width)?;
        // SAFETY: the panel is no larger than the plan allowed, and each part has the sizes asked for.
        unsafe {
            let outputs = [panel.reborrow(), order.reborrow(), unused.view_mut()];
            own::factor(call.context, part(a.as_view(), first..rows, first..end)?, outputs)?;
            let outputs = [
                part(a.reborrow(), first..rows, 0..columns)?,
                uppers.view_mut(),
                part(pivots.reborrow(), 0..1, first..end)?,
                status.reborrow(),
            ];
            own::extend_panel(
                call.context,
                [panel.as_view(), order.as_view()],
                first as u32,
                outputs,
            )?;
        }
        call.copy(part(a.reborrow(), first..rows, first..end)?, panel.as_view())?;
        if end < steps {
            let update = Product {
                left: part(panel.as_view(), width..height, 0..width)?,
                right: part(uppers.view(), 0..width, 0..columns - end)?,
                addend: Addend::Output,
                output: part(a.reborrow(), end..rows, end..columns)?,
                alpha: -1.0,
                beta: 1.0,
            };
            call.backend.product(call, update, false)?;
        }
    }
    Ok(())
}

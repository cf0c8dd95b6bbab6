//! Products through faer, in tiles on the pool.

use faer::{
    Accum, Conj, MatMut, MatRef, Par,
    linalg::matmul::{dot::inner_prod, matmul},
    unzip, zip,
};
use ordinate_tensor::{
    Addend, DType, MapRequest, Number, Operand, Pointwise, Product, RawView, RawViewMut,
};

use super::batch::{Matrices, Real, STEPS_PER_ELEMENT, for_each_run, for_each_tile, threads_for};
use crate::{Result, call::Call};

mod tuning {
    /// The tasks that a call is cut into, if each has work enough.
    pub const TASKS: usize = 16;
    /// The multiplications of the smallest tile, and those past which there are more tasks.
    pub const FEWEST_STEPS: usize = 1 << 22;
    pub const MOST_STEPS: usize = 1 << 30;
    /// What the sides of a tile are multiples of, which suits faer's kernels.
    pub const SIDE_STEP: usize = 16;
    /// The most parts of an inner product, and the length of the shortest.
    pub const DOT_PARTS: usize = 256;
    pub const DOT_PART_LEN: usize = 1 << 14;
}

/// The cost of a product in multiplications, or in fetches if those take longer.
fn steps_of([rows, columns, depth]: [usize; 3]) -> usize {
    let elements = (rows * depth).saturating_add(depth * columns).saturating_add(rows * columns);
    (rows * columns).saturating_mul(depth).max(elements.saturating_mul(STEPS_PER_ELEMENT))
}

/// The sides of the tiles of one of `count` products.
fn tile_sides(sizes @ [rows, columns, _]: [usize; 3], count: usize) -> (usize, usize) {
    let steps = steps_of(sizes);
    let wanted = (tuning::TASKS / count).max(steps / tuning::MOST_STEPS);
    let (mut sides, mut tiles) = ((rows, columns), wanted.min(steps / tuning::FEWEST_STEPS));
    while tiles > 1 {
        let longer = if sides.0 > sides.1 { &mut sides.0 } else { &mut sides.1 };
        (*longer, tiles) = (longer.div_ceil(2).next_multiple_of(tuning::SIDE_STEP), tiles / 2);
    }
    sides
}

/// `target = alpha × left × right + beta × target`, as one of `count` such products that are under
/// way. Without a beta, `target` is not read.
pub fn multiply<T: Real>(
    mut target: MatMut<'_, T>,
    [left, right]: [MatRef<'_, T>; 2],
    (alpha, beta): (f64, Option<f64>),
    count: usize,
) -> ordinate_tensor::Result<()> {
    if target.shape() == (1, 1) {
        let addend = beta.map_or(0.0, |beta| beta * target[(0, 0)].cast::<f64>());
        target[(0, 0)] = (alpha * dot(left, right)? + addend).cast();
        return Ok(());
    }
    if target.col_stride() == 1 && target.row_stride() != 1 {
        let factors = [right.transpose(), left.transpose()];
        return multiply(target.transpose_mut(), factors, (alpha, beta), count);
    }
    let sizes = [target.nrows(), target.ncols(), left.ncols()];
    let accumulation = if beta.is_some() { Accum::Add } else { Accum::Replace };
    let threads = threads_for(steps_of(sizes));
    for_each_tile(target, tile_sides(sizes, count), threads, &|mut tile, row, column| {
        if let Some(beta) = beta.filter(|&beta| beta != 1.0).map(f64::cast::<T>) {
            zip!(tile.as_mut()).for_each(|unzip!(element)| *element *= beta);
        }
        let (left, right) = (left.subrows(row, tile.nrows()), right.subcols(column, tile.ncols()));
        matmul(tile, accumulation, left, right, alpha.cast(), Par::Seq);
        Ok(())
    })
}

/// A row times a column, in parts that add up in f64. As a product it would take a term at a time.
fn dot<T: Real>(row: MatRef<'_, T>, column: MatRef<'_, T>) -> ordinate_tensor::Result<f64> {
    let depth = row.ncols();
    let len = depth.div_ceil(tuning::DOT_PARTS).max(tuning::DOT_PART_LEN);
    let sum_from = |first: usize| {
        let len = len.min(depth - first);
        inner_prod(
            row.row(0).subcols(first, len),
            Conj::No,
            column.col(0).subrows(first, len),
            Conj::No,
        )
    };
    if depth <= len {
        return Ok(sum_from(0).cast());
    }
    let mut sums = vec![T::default(); depth.div_ceil(len)];
    let parts = MatMut::from_column_major_slice_mut(&mut sums, depth.div_ceil(len), 1);
    for_each_tile(parts, (1, 1), threads_for(steps_of([1, 1, depth])), &|mut sum, part, _| {
        sum[(0, 0)] = sum_from(part * len);
        Ok(())
    })?;
    Ok(sums.into_iter().map(T::cast::<f64>).sum())
}

pub fn batched<T: Real>(call: Call<'_>, mut product: Product<'_>) -> Result<()> {
    let scales = (product.alpha, product.addend_layout().map(|_| product.beta));
    if let Addend::Tensor(addend) = &product.addend {
        call.copy(product.output.reborrow(), addend.clone())?;
    }
    let output = Matrices::<T>::write(&mut product.output)?;
    let (left, right) = (Matrices::read(&product.left)?, Matrices::read(&product.right)?);
    let layouts = [product.output.layout(), product.left.layout(), product.right.layout()];
    let count = product.output.layout().batch_count();
    Ok(for_each_run(layouts.map(Some), steps_of(product.sizes()), |mut run| {
        run.try_for_each(|[c, a, b]| {
            // SAFETY: each offset is of its own tensor, and each output is visited once.
            let (target, factors) = unsafe { (output.at_mut(c), [left.at(a), right.at(b)]) };
            multiply(target, factors, scales, count)
        })
    })?)
}

/// Computes a product of halves in f32, and rounds it once.
pub fn of_halves(call: Call<'_>, product: Product<'_>) -> Result<()> {
    let widened = |halves: &RawView<'_>| call.staged(halves, DType::F32, convert);
    let (left, right) = (widened(&product.left)?, widened(&product.right)?);
    let mut sums = call.staging(product.output.layout(), DType::F32)?;
    let addend = match &product.addend {
        Addend::None => None,
        Addend::Output => Some(product.output.as_view()),
        Addend::Tensor(addend) => Some(addend.clone()),
    };
    let addend = match addend {
        Some(addend) => convert(sums.view_mut(), addend).map(|()| Addend::Output)?,
        None => Addend::None,
    };
    let (alpha, beta) = (product.alpha, product.beta);
    let (left, right, output) = (left.view(), right.view(), sums.view_mut());
    call.backend.product(call, Product { left, right, addend, output, alpha, beta }, false)?;
    convert(product.output, sums.view())
}

fn convert(target: RawViewMut<'_>, source: RawView<'_>) -> Result<()> {
    let request =
        MapRequest::new(Pointwise::Cast(target.dtype()), &[Operand::Tensor(source)], target)?;
    Ok(ordinate_kernels_cpu::map(request)?)
}

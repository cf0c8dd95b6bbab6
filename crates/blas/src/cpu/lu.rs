//! Recursive LU over faer's products and triangular solves.
//!
//! faer's own LU fills a singular matrix with NaNs, and cannot run on our pool.

use faer::{MatMut, MatRef, Par, linalg::triangular_solve as triangular};
use ordinate_tensor::{Number, RawView, RawViewMut, Result};

use super::{
    batch::{Matrices, Real, STEPS_PER_ELEMENT, for_each_run, for_each_tile, threads_for},
    product::multiply,
};

/// The most columns that are eliminated one by one.
const NARROW: usize = 8;
/// The columns that a task solves for.
const COLUMNS_PER_TASK: usize = 128;

/// Factors dense column-major matrices in place, with contiguous pivots.
pub fn factor<T: Real>([mut factors, mut pivots, mut status]: [RawViewMut<'_>; 3]) -> Result<()> {
    let matrices = Matrices::<T>::write(&mut factors)?;
    let integers = [Matrices::<i32>::write(&mut pivots)?, Matrices::write(&mut status)?];
    let count = factors.layout().batch_count();
    let steps =
        matrices.matrix.numel().saturating_mul(integers[0].matrix.columns + STEPS_PER_ELEMENT);
    for_each_run(
        [factors.layout(), pivots.layout(), status.layout()].map(Some),
        steps,
        |mut run| {
            run.try_for_each(|[a, p, s]| {
                // SAFETY: each offset is of its own tensor, and is visited once.
                let (mut a, pivots, mut status) =
                    unsafe { (matrices.at_mut(a), integers[0].at_mut(p), integers[1].at_mut(s)) };
                let pivots = contiguous_column(pivots.transpose_mut(), 0);
                split(a.as_mut(), pivots, count)?;
                pivots.iter_mut().for_each(|pivot| *pivot += 1);
                let first_zero = (0..pivots.len()).position(|k| a[(k, k)] == T::default());
                status[(0, 0)] = first_zero.map_or(0, |k| k as i32 + 1);
                Ok(())
            })
        },
    )
}

fn contiguous_column<T>(matrix: MatMut<'_, T>, column: usize) -> &mut [T] {
    matrix.col_mut(column).try_as_col_major_mut().expect("columns are dense").as_slice_mut()
}

/// Factors the left columns, updates the others, and factors those. Pivots count from 0.
fn split<T: Real>(a: MatMut<'_, T>, pivots: &mut [i32], count: usize) -> Result<()> {
    if a.ncols() <= NARROW {
        eliminate(a, pivots);
        return Ok(());
    }
    let middle = (a.ncols() / 2).next_multiple_of(NARROW).min(pivots.len());
    let (mut left, mut right) = a.split_at_col_mut(middle);
    let (first, rest) = pivots.split_at_mut(middle);
    split(left.as_mut(), first, count)?;
    let (triangle, below) = left.split_at_row_mut(middle);
    let (first, triangle) = (&*first, triangle.as_ref());
    for_each_band(right.as_mut(), middle, &|mut band| {
        exchange_rows(band.as_mut(), first);
        let top = band.subrows_mut(0, middle);
        triangular::solve_unit_lower_triangular_in_place(triangle, top, Par::Seq);
    })?;
    if rest.is_empty() {
        return Ok(());
    }
    let (top, mut corner) = right.split_at_row_mut(middle);
    multiply(corner.as_mut(), [below.as_ref(), top.as_ref()], (-1.0, Some(1.0)), count)?;
    split(corner, rest, count)?;
    exchange_rows(below, rest);
    rest.iter_mut().for_each(|pivot| *pivot += middle as i32);
    Ok(())
}

/// Multipliers come from a division, so that a repeated row cancels exactly. A column with no pivot
/// is left as it is, so that the factors stay finite.
fn eliminate<T: Real>(mut a: MatMut<'_, T>, pivots: &mut [i32]) {
    for (k, pivot_row) in pivots.iter_mut().enumerate() {
        let (mut best, mut largest) = (k, 0.0);
        for (row, element) in contiguous_column(a.as_mut(), k).iter().enumerate().skip(k) {
            let magnitude = element.cast::<f64>().abs();
            if magnitude > largest {
                (best, largest) = (row, magnitude);
            }
        }
        *pivot_row = best as i32;
        (0..a.ncols()).for_each(|column| contiguous_column(a.as_mut(), column).swap(k, best));
        let pivot = a[(k, k)];
        if pivot == T::default() {
            continue;
        }
        let (done, mut later) = a.as_mut().split_at_col_mut(k + 1);
        let multipliers = &mut contiguous_column(done, k)[k + 1..];
        multipliers.iter_mut().for_each(|element| *element /= pivot);
        for column in 0..later.ncols() {
            let (upper, lower) = contiguous_column(later.as_mut(), column).split_at_mut(k + 1);
            for (element, &multiplier) in lower.iter_mut().zip(&*multipliers) {
                *element -= multiplier * upper[k];
            }
        }
    }
}

fn exchange_rows<T>(mut a: MatMut<'_, T>, pivots: &[i32]) {
    for column in 0..a.ncols() {
        let column = contiguous_column(a.as_mut(), column);
        pivots.iter().enumerate().for_each(|(row, &other)| column.swap(row, other as usize));
    }
}

/// Shares out the columns that are to be solved with a triangle of this `size`.
fn for_each_band<T: Real>(
    sides: MatMut<'_, T>,
    size: usize,
    solve: &(dyn Fn(MatMut<'_, T>) + Sync),
) -> Result<()> {
    let threads = threads_for((size * size).saturating_mul(sides.ncols()));
    for_each_tile(sides, (usize::MAX, COLUMNS_PER_TASK), threads, &|band, _, _| {
        solve(band);
        Ok(())
    })
}

pub fn substitute<T: Real>(
    factors: RawView<'_>,
    mut sides: RawViewMut<'_>,
    is_adjoint: bool,
) -> Result<()> {
    let (source, target) = (Matrices::<T>::read(&factors)?, Matrices::write(&mut sides)?);
    let steps = source.matrix.numel().saturating_mul(target.matrix.columns + STEPS_PER_ELEMENT);
    for_each_run([sides.layout(), factors.layout()].map(Some), steps, |mut run| {
        run.try_for_each(|[x, a]| {
            // SAFETY: each offset is of its own tensor, and each solution is visited once.
            let (x, a): (_, MatRef<'_, T>) = unsafe { (target.at_mut(x), source.at(a)) };
            for_each_band(x, a.nrows(), &|mut x| {
                if is_adjoint {
                    triangular::solve_lower_triangular_in_place(a, x.as_mut(), Par::Seq);
                    triangular::solve_unit_upper_triangular_in_place(a, x, Par::Seq);
                } else {
                    triangular::solve_unit_lower_triangular_in_place(a, x.as_mut(), Par::Seq);
                    triangular::solve_upper_triangular_in_place(a, x, Par::Seq);
                }
            })
        })
    })
}

pub fn determinant<T: Real>(
    factors: RawView<'_>,
    pivots: RawView<'_>,
    mut target: RawViewMut<'_>,
) -> Result<()> {
    let (source, order) = (Matrices::<T>::read(&factors)?, Matrices::<i32>::read(&pivots)?);
    let results = Matrices::<T>::write(&mut target)?;
    let layouts = [target.layout(), factors.layout(), pivots.layout()].map(Some);
    for_each_run(layouts, source.matrix.numel() * STEPS_PER_ELEMENT, |run| {
        for [d, a, p] in run {
            // SAFETY: each offset is of its own tensor, and each result is visited once.
            let (mut result, a, pivots) = unsafe { (results.at_mut(d), source.at(a), order.at(p)) };
            let sign = |k: usize| if pivots[(0, k)] == k as i32 + 1 { 1.0 } else { -1.0 };
            let terms = (0..a.nrows()).map(|k| sign(k) * a[(k, k)].cast::<f64>());
            result[(0, 0)] = terms.product::<f64>().cast();
        }
        Ok(())
    })
}

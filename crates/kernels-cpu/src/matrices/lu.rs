//! LU factors of tiny matrices, and solves with them.

use fearless_simd::{Level, prelude::*};
use ordinate_tensor::{Layout, RawView, RawViewMut, Result};

use super::{
    FEWEST,
    groups::{Operand, Tile, for_each_group},
    lanes::{Float, Lanes, vectors},
    with_float,
};
use crate::simd::dispatch;

/// The most rows or columns of a matrix.
const LONGEST: usize = 32;

/// Whether [`factor`] takes these matrices, faster than one by one.
pub fn suits_factor(input: &Layout) -> bool {
    let matrix = input.matrix();
    input.batch_count() >= FEWEST && matrix.rows.max(matrix.columns) <= LONGEST
}

/// Whether [`substitute`] takes these right-hand sides, faster than one by one.
pub fn suits_substitute(sides: &Layout) -> bool {
    suits_factor(sides)
}

/// Computes an LU factorisation with partial pivoting.
///
/// # Safety
///
/// The tensors are alike, and [`suits_factor`] holds. `input` and the factors are m × n. The pivots
/// are min(m, n) i32 for each matrix, and the status is one.
pub unsafe fn factor(
    op: &'static str,
    input: RawView<'_>,
    outputs: [RawViewMut<'_>; 3],
) -> Result<()> {
    // SAFETY: passed on to the caller.
    unsafe { with_float!(input.dtype(), factor_as(op, input, outputs)) }
}

pub(super) unsafe fn factor_as<T: Float>(
    level: Level,
    op: &'static str,
    input: RawView<'_>,
    [mut factors, mut pivots, mut status]: [RawViewMut<'_>; 3],
) -> Result<()> {
    let (source, target) = (Operand::<T::Word>::read(&input)?, Operand::write(&mut factors)?);
    let integers = [Operand::<u32>::write(&mut pivots)?, Operand::write(&mut status)?];
    let layouts = [input.layout(), factors.layout(), pivots.layout(), status.layout()].map(Some);
    let cost = (source.matrix.numel() * source.matrix.rows, size_of::<T>());
    type Tiles<B> = (Tile<B>, Tile<u32>, Tile<u32>);
    for_each_group(
        (op, level),
        layouts,
        cost,
        |(a, pivots, status): &mut Tiles<T::Word>, groups| {
            pivots.blank(integers[0].matrix, groups[2])?;
            status.blank(integers[1].matrix, groups[3])?;
            // SAFETY: each group is of its own operand.
            unsafe { a.read(source, groups[0])? };
            dispatch!(level, simd => {
                for first in vectors::<T, _>(simd, groups[0].places()) {
                    let (pivots, status) = (pivots.lanes(simd, first), status.lanes(simd, first));
                    eliminate::<T, _>(a.lanes(simd, first), pivots, status);
                }
            });
            // SAFETY: as above.
            unsafe {
                a.write(target, groups[1]);
                pivots.write(integers[0], groups[2]);
                status.write(integers[1], groups[3]);
            }
            Ok(())
        },
    )
}

/// Multipliers come from a division, so that a repeated row cancels exactly. A column with no pivot
/// is left as it is, so that the factors stay finite.
#[inline(always)]
fn eliminate<T: Float, S: Simd>(
    mut a: Lanes<T, S>,
    mut pivots: Lanes<u32, S>,
    mut status: Lanes<u32, S>,
) {
    let (zero, one) = (a.splat(0.0), a.splat(1.0));
    let (mut first_zero, mut number) = (zero, zero);
    for k in 0..pivots.columns {
        number += one;
        let (mut largest, mut best, mut candidate) = (a.get(k, k).abs(), number, number);
        for i in k + 1..a.rows {
            candidate += one;
            let magnitude = a.get(i, k).abs();
            let is_larger = magnitude.simd_gt(largest);
            (largest, best) =
                (is_larger.select(magnitude, largest), is_larger.select(candidate, best));
        }
        pivots.set_indices::<T>(k, best);
        candidate = number;
        for i in k + 1..a.rows {
            candidate += one;
            a.exchange_rows(k, i, best.simd_eq(candidate));
        }
        let is_zero = largest.simd_eq(zero);
        first_zero = (is_zero & first_zero.simd_eq(zero)).select(number, first_zero);
        let pivot = is_zero.select(one, a.get(k, k));
        for i in k + 1..a.rows {
            let multiplier = a.get(i, k) / pivot;
            a.set(i, k, multiplier);
            for j in k + 1..a.columns {
                a.set(i, j, a.get(i, j) - multiplier * a.get(k, j));
            }
        }
    }
    status.set_indices::<T>(0, first_zero);
}

/// Solves in place with the lower triangle of `factors`, and then with the upper. The diagonal
/// belongs to the lower if `is_adjoint`, and else to the upper.
///
/// # Safety
///
/// The tensors are alike, and [`suits_substitute`] holds. `factors` is n × n, and `sides` has n rows.
pub unsafe fn substitute(
    op: &'static str,
    factors: RawView<'_>,
    sides: RawViewMut<'_>,
    is_adjoint: bool,
) -> Result<()> {
    // SAFETY: passed on to the caller.
    unsafe { with_float!(sides.dtype(), substitute_as(op, factors, sides, is_adjoint)) }
}

pub(super) unsafe fn substitute_as<T: Float>(
    level: Level,
    op: &'static str,
    factors: RawView<'_>,
    mut sides: RawViewMut<'_>,
    is_adjoint: bool,
) -> Result<()> {
    let (source, target) = (Operand::<T::Word>::read(&factors)?, Operand::write(&mut sides)?);
    let cost = (source.matrix.numel() * target.matrix.columns, size_of::<T>());
    let layouts = [factors.layout(), sides.layout()].map(Some);
    for_each_group((op, level), layouts, cost, |[a, x]: &mut [Tile<T::Word>; 2], groups| {
        // SAFETY: each group is of its own operand.
        unsafe { a.read(source, groups[0]).and_then(|()| x.read(target, groups[1]))? };
        dispatch!(level, simd => {
            for first in vectors::<T, _>(simd, groups[0].places()) {
                settle::<T, _>(a.lanes(simd, first), x.lanes(simd, first), is_adjoint);
            }
        });
        // SAFETY: as above.
        unsafe { x.write(target, groups[1]) };
        Ok(())
    })
}

#[inline(always)]
fn settle<T: Float, S: Simd>(a: Lanes<T, S>, mut x: Lanes<T, S>, is_adjoint: bool) {
    let size = a.rows;
    for step in 0..2 * size {
        let is_forward = step < size;
        let row = if is_forward { step } else { 2 * size - 1 - step };
        for column in 0..x.columns {
            let mut rest = x.get(row, column);
            for k in if is_forward { 0..row } else { row + 1..size } {
                rest -= a.get(row, k) * x.get(k, column);
            }
            x.set(
                row,
                column,
                if is_forward == is_adjoint { rest / a.get(row, row) } else { rest },
            );
        }
    }
}

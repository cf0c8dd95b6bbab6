//! Singular values and vectors of tiny matrices, by Jacobi's method.

use fearless_simd::{Level, prelude::*};
use ordinate_tensor::{Layout, Matrix, RawView, RawViewMut, Result, SVD_NOT_FINITE};

use super::{
    FEWEST,
    groups::{Operand, Tile, for_each_group},
    lanes::{Float, Floats, Lanes, vectors},
    with_float,
};
use crate::simd::dispatch;

const MOST_ROWS: usize = 16;
const MOST_SWEEPS: usize = 30;

/// Whether [`svd`] takes these matrices, faster than one by one.
pub fn suits_svd(input: &Layout) -> bool {
    let matrix = input.matrix();
    input.batch_count() >= FEWEST && (matrix.columns..=MOST_ROWS).contains(&matrix.rows)
}

/// Computes a singular value decomposition, with the vectors as columns of U and V if they are
/// wanted.
///
/// # Safety
///
/// The tensors are alike, and [`suits_svd`] holds. `input` is m × n, the values 1 × n, U m × n or
/// m × m, V n × n, and the status is one i32.
pub unsafe fn svd(
    op: &'static str,
    input: RawView<'_>,
    values_and_status: [RawViewMut<'_>; 2],
    vectors: Option<[RawViewMut<'_>; 2]>,
) -> Result<()> {
    // SAFETY: passed on to the caller.
    unsafe { with_float!(input.dtype(), svd_as(op, input, values_and_status, vectors)) }
}

pub(super) unsafe fn svd_as<T: Float>(
    level: Level,
    op: &'static str,
    input: RawView<'_>,
    [mut values, mut status]: [RawViewMut<'_>; 2],
    mut bases: Option<[RawViewMut<'_>; 2]>,
) -> Result<()> {
    let (source, target) = (Operand::<T::Word>::read(&input)?, Operand::write(&mut values)?);
    let verdicts = Operand::<u32>::write(&mut status)?;
    let targets = match &mut bases {
        Some([u, v]) => Some([Operand::<T::Word>::write(u)?, Operand::write(v)?]),
        None => None,
    };
    // With no rows, the vectors cost nothing to rotate.
    let empty = Matrix { rows: 0, ..source.matrix };
    let [left, right] = targets
        .map_or([empty; 2], |[u, v]| [Matrix { columns: u.matrix.rows, ..u.matrix }, v.matrix]);
    let basis = |at: usize| bases.as_ref().map(|bases| bases[at].layout());
    let layouts =
        [Some(input.layout()), Some(values.layout()), Some(status.layout()), basis(0), basis(1)];
    let cost = (30 * source.matrix.numel() * source.matrix.columns, size_of::<T>());
    type Tiles<B> = ([Tile<B>; 4], Tile<u32>);
    for_each_group(
        (op, level),
        layouts,
        cost,
        |([a, s, u, v], status): &mut Tiles<T::Word>, groups| {
            s.blank(target.matrix, groups[1])?;
            status.blank(verdicts.matrix, groups[2])?;
            u.blank(left, groups[3])?;
            v.blank(right, groups[4])?;
            // SAFETY: each group is of its own operand.
            unsafe { a.read(source, groups[0])? };
            dispatch!(level, simd => {
                for at in vectors::<T, _>(simd, groups[0].places()) {
                    let tiles = [a.lanes(simd, at), s.lanes(simd, at), u.lanes(simd, at), v.lanes(simd, at)];
                    decompose::<T, _>(tiles, status.lanes(simd, at));
                }
            });
            // SAFETY: as above.
            unsafe {
                s.write(target, groups[1]);
                status.write(verdicts, groups[2]);
                if let Some([left, right]) = targets {
                    u.write(left, groups[3]);
                    v.write(right, groups[4]);
                }
            }
            Ok(())
        },
    )
}

#[inline(always)]
fn decompose<T: Float, S: Simd>(
    [mut a, mut values, mut u, mut v]: [Lanes<T, S>; 4],
    mut status: Lanes<u32, S>,
) {
    let scale = normalise(&mut a);
    let is_finite = scale.simd_lt(a.splat(f64::INFINITY));
    status.set_indices::<T>(0, is_finite.select(a.splat(0.0), a.splat(SVD_NOT_FINITE.into())));
    set_identity(&mut v);
    orthogonalise(&mut a, &mut v);
    for q in 0..a.columns {
        // An infinite scale makes a NaN of the zeros that stood in.
        values.set(0, q, column_product(&a, q, q).sqrt() * scale);
        for p in (0..q).rev() {
            let is_larger = values.get(0, p + 1).simd_gt(values.get(0, p));
            for matrices in [&mut values.transposed(), &mut a.transposed(), &mut v.transposed()] {
                matrices.exchange_rows(p, p + 1, is_larger);
            }
        }
    }
    if u.rows > 0 {
        find_left_vectors(&mut a, &mut u);
    }
}

/// Divides by a power of two near the largest element, so that no square overflows, and gives it.
/// A matrix that is not finite becomes zeros, and gives infinity.
#[inline(always)]
fn normalise<T: Float, S: Simd>(a: &mut Lanes<T, S>) -> Floats<T, S> {
    let mut scale = a.splat(0.0);
    for i in 0..a.rows {
        for j in 0..a.columns {
            let mut binade = a.get(i, j);
            binade.as_mut_slice().iter_mut().for_each(|lane| *lane = lane.binade());
            scale = binade.simd_gt(scale).select(binade, scale);
        }
    }
    let is_finite = scale.simd_lt(a.splat(f64::INFINITY));
    for i in 0..a.rows {
        for j in 0..a.columns {
            a.set(i, j, is_finite.select(a.get(i, j) / scale, a.splat(0.0)));
        }
    }
    scale
}

/// Rotates pairs of columns of `a` and `v` until those of `a` are orthogonal.
#[inline(always)]
fn orthogonalise<T: Float, S: Simd>(a: &mut Lanes<T, S>, v: &mut Lanes<T, S>) {
    let (zero, one, tiny) = (a.splat(0.0), a.splat(1.0), a.splat(T::EPSILON * T::EPSILON / 16.0));
    for _ in 0..MOST_SWEEPS {
        let mut has_moved = false;
        for p in 0..a.columns {
            for q in p + 1..a.columns {
                let (pp, qq) = (column_product(a, p, p), column_product(a, q, q));
                let pq = column_product(a, p, q);
                let bound = pp * qq * T::of(4.0 * T::EPSILON * T::EPSILON);
                let moves = (pq * pq).simd_gt(bound) & pp.simd_gt(tiny) & qq.simd_gt(tiny);
                if moves.any_true() {
                    let ratio = (qq - pp) / (pq + pq);
                    let tangent = one / (ratio + (one + ratio * ratio).sqrt().copysign(ratio));
                    let tangent = moves.select(tangent, zero);
                    let cosine = one / (one + tangent * tangent).sqrt();
                    rotate_columns(a, (p, q), cosine, cosine * tangent);
                    rotate_columns(v, (p, q), cosine, cosine * tangent);
                    has_moved = true;
                }
            }
        }
        if !has_moved {
            break;
        }
    }
}

/// Makes `a` diagonal by rotating rows. Unlike scaling its columns, that gives a whole orthogonal
/// `u` whatever its rank.
#[inline(always)]
fn find_left_vectors<T: Float, S: Simd>(a: &mut Lanes<T, S>, u: &mut Lanes<T, S>) {
    let (zero, one) = (a.splat(0.0), a.splat(1.0));
    set_identity(u);
    for p in 0..a.columns {
        for q in p + 1..a.rows {
            let (x, y) = (a.get(p, p), a.get(q, p));
            let length = (x * x + y * y).sqrt();
            let moves = length.simd_gt(a.splat(T::EPSILON * T::EPSILON));
            let (cosine, sine) = (moves.select(x / length, one), moves.select(-y / length, zero));
            rotate_columns(&mut a.transposed(), (p, q), cosine, sine);
            rotate_columns(u, (p, q), cosine, sine);
        }
        let sign = one.copysign(a.get(p, p));
        for i in 0..u.rows {
            u.set(i, p, u.get(i, p) * sign);
        }
    }
}

#[inline(always)]
fn rotate_columns<T: Float, S: Simd>(
    a: &mut Lanes<T, S>,
    (p, q): (usize, usize),
    cosine: Floats<T, S>,
    sine: Floats<T, S>,
) {
    for i in 0..a.rows {
        let (x, y) = (a.get(i, p), a.get(i, q));
        a.set(i, p, cosine * x - sine * y);
        a.set(i, q, sine * x + cosine * y);
    }
}

#[inline(always)]
fn column_product<T: Float, S: Simd>(a: &Lanes<T, S>, p: usize, q: usize) -> Floats<T, S> {
    let mut sum = a.splat(0.0);
    for i in 0..a.rows {
        sum += a.get(i, p) * a.get(i, q);
    }
    sum
}

#[inline(always)]
fn set_identity<T: Float, S: Simd>(a: &mut Lanes<T, S>) {
    for i in 0..a.rows {
        for j in 0..a.columns {
            a.set(i, j, a.splat(if i == j { 1.0 } else { 0.0 }));
        }
    }
}

//! faer's SVD, a matrix to a thread.

use faer::{
    MatMut, MatRef, Par,
    dyn_stack::{MemBuffer, MemStack, StackReq},
    linalg::{
        svd::{ComputeSvdVectors, svd, svd_scratch},
        temp_mat_scratch, temp_mat_zeroed,
    },
    mat::AsMatMut,
    perm::{swap_cols_idx, swap_rows_idx},
    unzip, zip,
};
use ordinate_tensor::{
    Fault, Matrix, Number, RawView, RawViewMut, Result, SVD_NOT_CONVERGED, SVD_NOT_FINITE,
};

use super::batch::{Matrices, Real, for_each_run};

/// The multiplications that a decomposition takes, for each element and column.
const STEPS: usize = 100;
/// Past this many columns faer divides and conquers. That loses orthogonality to elements which
/// underflow on the way, and can leave the values out of order.
const UNDIVIDED: usize = 128;

pub fn batched<T: Real>(
    op: &'static str,
    input: RawView<'_>,
    [mut values, mut status]: [RawViewMut<'_>; 2],
    mut vectors: Option<[RawViewMut<'_>; 2]>,
) -> Result<()> {
    let source = Matrices::<T>::read(&input)?;
    let (target, verdicts) = (Matrices::<T>::write(&mut values)?, Matrices::write(&mut status)?);
    let bases = match &mut vectors {
        Some([u, v]) => Some([Matrices::<T>::write(u)?, Matrices::write(v)?]),
        None => None,
    };
    let scratch = scratch_for::<T>(source.matrix, bases.map(|[u, _]| u.matrix.columns));
    let basis = |at: usize| vectors.as_ref().map(|vectors| vectors[at].layout());
    let layouts =
        [Some(input.layout()), Some(values.layout()), Some(status.layout()), basis(0), basis(1)];
    let steps = source.matrix.numel().saturating_mul(source.matrix.columns * STEPS);
    for_each_run(layouts, steps, |run| {
        let mut buffer = MemBuffer::try_new(scratch)
            .map_err(|_| Fault::OutOfMemory { bytes: scratch.size_bytes() }.of(op))?;
        for [a, s, i, u, v] in run {
            // SAFETY: each offset is of its own tensor, and each output is visited once.
            unsafe {
                let vectors = bases.map(|[left, right]| [left.at_mut(u), right.at_mut(v)]);
                let stack = MemStack::new(&mut buffer);
                verdicts.at_mut(i)[(0, 0)] =
                    decompose(source.at(a), target.at_mut(s), vectors, stack);
            }
        }
        Ok(())
    })
}

/// What [`decompose`] takes, for a U of `left_columns` if vectors are wanted.
fn scratch_for<T: Real>(
    Matrix { rows, columns, .. }: Matrix,
    left_columns: Option<usize>,
) -> StackReq {
    let wanted = match left_columns {
        None => ComputeSvdVectors::No,
        Some(count) if count == columns => ComputeSvdVectors::Thin,
        Some(_) => ComputeSvdVectors::Full,
    };
    StackReq::all_of(&[
        temp_mat_scratch::<T>(rows, columns),
        temp_mat_scratch::<T>(columns, 1),
        temp_mat_scratch::<T>(rows, left_columns.unwrap_or(0)),
        temp_mat_scratch::<T>(columns, left_columns.map_or(0, |_| columns)),
        svd_scratch::<T>(rows, columns, wanted, wanted, Par::Seq, Default::default()),
    ])
}

/// Decomposes a column-major copy, scaled so that no square overflows. Gives the status.
fn decompose<T: Real>(
    input: MatRef<'_, T>,
    values: MatMut<'_, T>,
    vectors: Option<[MatMut<'_, T>; 2]>,
    stack: &mut MemStack,
) -> i32 {
    let (rows, columns) = input.shape();
    let counts = vectors.as_ref().map_or([0; 2], |vectors| vectors.each_ref().map(MatMut::ncols));
    let (mut a, stack) = temp_mat_zeroed::<T, _, _>(rows, columns, stack);
    let (mut s, stack) = temp_mat_zeroed::<T, _, _>(columns, 1, stack);
    let (mut u, stack) = temp_mat_zeroed::<T, _, _>(rows, counts[0], stack);
    let (mut v, stack) = temp_mat_zeroed::<T, _, _>(columns, counts[1], stack);
    let (mut a, mut s, mut u, mut v) =
        (a.as_mat_mut(), s.as_mat_mut(), u.as_mat_mut(), v.as_mat_mut());

    a.copy_from(input);
    let mut exponent = f64::MIN_POSITIVE.to_bits();
    zip!(a.as_ref()).for_each(|unzip!(element)| {
        exponent = exponent.max(element.cast::<f64>().to_bits() & f64::INFINITY.to_bits());
    });
    let scale = f64::from_bits(exponent);
    let status = if scale.is_finite() {
        let epsilon = if size_of::<T>() == 4 { f32::EPSILON.into() } else { f64::EPSILON };
        let negligible = if columns > UNDIVIDED { epsilon * epsilon } else { 0.0 };
        zip!(a.as_mut()).for_each(|unzip!(element)| {
            let scaled = element.cast::<f64>() / scale;
            *element = if scaled.abs() < negligible { 0.0 } else { scaled }.cast();
        });
        let (left, right) = vectors.is_some().then_some((u.as_mut(), v.as_mut())).unzip();
        let diagonal = s.as_mut().col_mut(0).as_diagonal_mut();
        svd(a.as_ref(), diagonal, left, right, Par::Seq, stack, Default::default())
            .map_or(SVD_NOT_CONVERGED, |()| 0)
    } else {
        SVD_NOT_FINITE
    };
    for place in 0..columns {
        let larger = |best: usize, at: usize| if s[(at, 0)] > s[(best, 0)] { at } else { best };
        let largest = (place..columns).fold(place, larger);
        swap_rows_idx(s.as_mut(), place, largest);
        if vectors.is_some() {
            swap_cols_idx(u.as_mut(), place, largest);
            swap_cols_idx(v.as_mut(), place, largest);
        }
    }
    // An infinite scale makes NaNs of the zeros.
    zip!(values.transpose_mut(), s.as_ref())
        .for_each(|unzip!(value, scaled)| *value = (scaled.cast::<f64>() * scale).cast());
    if let Some([mut left, mut right]) = vectors {
        left.copy_from(u);
        right.copy_from(v);
    }
    status
}

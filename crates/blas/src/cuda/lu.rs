//! LU factors and triangular solves of matrices that are too large for our own kernels.

use std::ffi::c_int;

use ordinate_tensor::{MergedDims, RawView, RawViewMut};

use super::{
    libraries::{Address, call},
    plan::{Stored, calls},
    session::{Scales, Session, address_list, form_of, solver_sizes},
};
use crate::{Result, call::Call};

/// Whether `count` systems with this many columns each are solved sooner in one call than in turn.
fn solves_side_by_side(count: usize, size: usize, columns: usize) -> bool {
    count > 8 || (count > 1 && size <= 512 && columns > 16)
}

/// From this size on, a lone solve is faster for columns than for rows, even with the copies.
const LARGE_SYSTEM: c_int = 512;

/// Factors dense column-major matrices in place and in turn, with contiguous pivots and status.
pub fn factor(
    call: Call<'_>,
    [mut factors, mut pivots, mut status]: [RawViewMut<'_>; 3],
) -> Result<()> {
    let (op, form, width) = (call.op, form_of(factors.dtype()), factors.dtype().size());
    let (matrix, count) = (factors.layout().matrix(), factors.layout().batch_count());
    let [m, n] = solver_sizes(op, factors.layout())?;
    let pivot_bytes = matrix.rows.min(matrix.columns) * size_of::<i32>();
    let mut session = Session::cusolver(call)?;
    let a = session.write(&mut factors)?;
    let (pivots, status) = (session.write(&mut pivots)?, session.write(&mut status)?);
    let mut elements = 0;
    // SAFETY: this only writes the size.
    unsafe {
        call!(op, session.library.getrf_size[form], session.handle, m, n, a, m, &mut elements)?
    };
    let workspace = session.scratch(elements as usize * width)?;
    session.submit(|cusolver, handle| {
        (0..count).try_for_each(|index| {
            let a = a.wrapping_byte_add(index * matrix.numel() * width);
            let pivots = pivots.wrapping_byte_add(index * pivot_bytes);
            let status = status.wrapping_byte_add(index * size_of::<i32>());
            // SAFETY: these are one matrix's parts of dense tensors, and the workspace it asked for.
            unsafe {
                call!(op, cusolver.getrf[form], handle, m, n, a, m, workspace, pivots, status)
            }
        })
    })
}

/// Solves with both triangles in turn, staging an operand that cuBLAS cannot take.
pub fn substitute(
    call: Call<'_>,
    factors: RawView<'_>,
    mut sides: RawViewMut<'_>,
    is_adjoint: bool,
) -> Result<()> {
    let (op, dtype) = (call.op, sides.dtype());
    let [size, columns] = solver_sizes(op, sides.layout())?;
    let Some(a) = Stored::of(factors.layout().matrix()) else {
        let dense = call.staged(&factors, dtype, |to, from| call.copy(to, from))?;
        return substitute(call, dense.view(), sides, is_adjoint);
    };
    let count = sides.layout().batch_count();
    let is_batched = solves_side_by_side(count, size as usize, columns as usize);
    let is_fast = |b: &Stored| !b.is_transposed || is_batched || size < LARGE_SYSTEM;
    let Some(b) = Stored::of(sides.layout().matrix()).filter(is_fast) else {
        let mut dense = call.by_columns(sides.shape(), dtype)?;
        call.copy(dense.view_mut(), sides.as_view())?;
        substitute(call, factors, dense.view_mut(), is_adjoint)?;
        return call.copy(sides, dense.view());
    };
    let lists = match is_batched {
        true => {
            Some([address_list(call, factors.as_view())?, address_list(call, sides.as_view())?])
        }
        false => None,
    };
    let mut session = Session::cublas(call)?;
    let mut firsts: [Address; 2] = [session.read(&factors)?, session.write(&mut sides)?];
    for (first, list) in firsts.iter_mut().zip(lists.iter().flatten()) {
        *first = session.read(&list.view())?;
    }

    // Sides that are stored transposed are solved from the right, with the transposed triangle.
    let (m, n) = if b.is_transposed { (columns, size) } else { (size, columns) };
    let (side, trans) =
        (c_int::from(b.is_transposed), c_int::from(a.is_transposed != b.is_transposed));
    let (form, scales, lda, ldb) = (form_of(dtype), Scales::new(1.0), a.leading, b.leading);
    let one = scales.of(dtype);
    let layouts = [factors.layout(), sides.layout()].map(Some);
    let batch = MergedDims::new(sides.layout().batch_shape(), layouts, None);
    for is_upper in [false, true] {
        let (fill, unit) =
            (c_int::from(is_upper != a.is_transposed), c_int::from(is_upper == is_adjoint));
        // SAFETY: the addresses, sizes and leading dimensions are those of the declared matrices.
        session.submit(|cublas, handle| unsafe {
            if lists.is_some() {
                return calls(count).try_for_each(|part| {
                    let [a, b] = firsts
                        .map(|list| list.wrapping_byte_add(part.start * size_of::<Address>()));
                    call! {
                        op, cublas.trsm_listed[form], handle, side, fill, trans, unit, m, n, one,
                        a, lda, b, ldb, part.len() as c_int
                    }
                });
            }
            batch.offsets(0..count).try_for_each(|offsets| {
                let [a, b] = [0, 1]
                    .map(|at| firsts[at].wrapping_byte_offset(offsets[at] * dtype.size() as isize));
                call!(
                    op,
                    cublas.trsm[form],
                    handle,
                    side,
                    fill,
                    trans,
                    unit,
                    m,
                    n,
                    one,
                    a,
                    lda,
                    b,
                    ldb
                )
            })
        })?;
    }
    Ok(())
}

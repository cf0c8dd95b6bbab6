//! cuSOLVER's Jacobi SVD, for matrices that are too large for our own kernel.

use std::{ffi::c_int, ptr};

use ordinate_kernels_cuda::matrices as kernels;
use ordinate_tensor::{DType, RawView, RawViewMut};

use super::{
    libraries::{Address, Cusolver, Owned, call},
    session::{Session, form_of, solver_sizes},
};
use crate::{
    Result,
    call::{Call, Temporary},
    shapes::joined,
};

/// The most rows that the batched routine takes.
const BATCHED_ROWS: c_int = 32;
/// The most matrices in one call of it, whose workspace is counted in 32 bits.
const MOST_BATCHED: usize = 1 << 16;

/// Decomposes a scaled, finite copy of `input`, which is not wide, and copies the results out.
pub fn svd(
    call: Call<'_>,
    input: RawView<'_>,
    [values, status]: [RawViewMut<'_>; 2],
    vectors: Option<[RawViewMut<'_>; 2]>,
) -> Result<()> {
    let (context, dtype, batch) = (call.context, input.dtype(), input.layout().batch_shape());
    let [m, n] = solver_sizes(call.op, input.layout())?;
    let left_columns = match &vectors {
        // The batched routine has room for all vectors, even those that it does not compute.
        _ if m <= BATCHED_ROWS => m,
        Some([left, _]) => solver_sizes(call.op, left.layout())?[1],
        None => n,
    };
    let by_columns = |sizes: [c_int; 2]| {
        call.by_columns(&joined(batch, &sizes.map(|size| size as usize)), dtype)
    };
    let mut dense = [
        by_columns([m, n])?,
        call.temporary(values.shape(), dtype)?,
        by_columns([m, left_columns])?,
        by_columns([n, n])?,
        call.temporary(status.shape(), DType::I32)?,
    ];
    let mut scales = call.temporary(status.shape(), dtype)?;
    match dtype {
        DType::F32 => call.fill(scales.view_mut(), 0f32)?,
        _ => call.fill(scales.view_mut(), 0f64)?,
    }
    // SAFETY: the temporaries have the input's batch and dtype, and the shapes that are asked for.
    unsafe {
        kernels::survey(context, input.as_view(), scales.view_mut())?;
        kernels::scale(context, [input.as_view(), scales.view()], dense[0].view_mut())?;
    }
    jacobi(call, dense.each_mut().map(Temporary::view_mut), [m, n], vectors.is_some())?;
    let [_, scaled, left, right, mut verdicts] = dense;
    // SAFETY: as above.
    unsafe {
        kernels::unscale(context, [scaled.view(), scales.view()], [values, verdicts.view_mut()])?
    };
    for (output, dense) in vectors.into_iter().flatten().zip([left, right]) {
        let wanted = dense.view().layout().narrow(-1, 0, output.layout().matrix().columns)?;
        call.copy(output, dense.view().with_layout(call.op, wanted)?)?;
    }
    call.copy(status, verdicts.view())
}

/// The settings of a Jacobi iteration.
fn settings(op: &'static str, cusolver: &Cusolver, dtype: DType) -> Result<Owned> {
    let tolerance = if dtype == DType::F32 { f32::EPSILON.into() } else { f64::EPSILON };
    // SAFETY: the first call makes the object that the others are given.
    unsafe {
        let settings =
            Owned::new(cusolver.destroy_jacobi, |raw| call!(op, cusolver.create_jacobi, raw))?;
        call!(op, cusolver.set_tolerance, settings.raw, tolerance).map(|()| settings)
    }
}

/// The tensors are the input, which is overwritten, S, U, V and the status, all dense and
/// column-major.
fn jacobi(
    call: Call<'_>,
    mut tensors: [RawViewMut<'_>; 5],
    [m, n]: [c_int; 2],
    has_vectors: bool,
) -> Result<()> {
    let (op, dtype, count) = (call.op, tensors[0].dtype(), tensors[0].layout().batch_count());
    let (form, job) = (form_of(dtype), c_int::from(has_vectors));
    let is_narrow = c_int::from(tensors[2].layout().matrix().columns < m as usize);
    let mut session = Session::cusolver(call)?;
    let mut places: [(Address, usize); 5] = [(ptr::null_mut(), 0); 5];
    for (place, tensor) in places.iter_mut().zip(&mut tensors) {
        *place = (session.write(tensor)?, tensor.layout().matrix().numel() * tensor.dtype().size());
    }
    let from = |index: usize| places.map(|(first, bytes)| first.wrapping_byte_add(index * bytes));
    let settings = settings(op, session.library, dtype)?;
    let is_batched = m <= BATCHED_ROWS;
    let per_call = if is_batched { count.min(MOST_BATCHED) } else { 1 };

    let ([a, s, u, v, _], mut elements) = (from(0), 0);
    let (cusolver, handle) = (session.library, session.handle);
    // SAFETY: these only write the size.
    unsafe {
        match is_batched {
            true => call! {
                op, cusolver.gesvdj_batched_size[form], handle, job, m, n, a, m, s, u, m, v, n,
                &mut elements, settings.raw, per_call as c_int
            },
            false => call! {
                op, cusolver.gesvdj_size[form], handle, job, is_narrow, m, n, a, m, s, u, m, v, n,
                &mut elements, settings.raw
            },
        }?;
    }
    let workspace = session.scratch((elements as usize).saturating_mul(dtype.size()))?;
    session.submit(|cusolver, handle| {
        (0..count).step_by(per_call).try_for_each(|first| {
            let [a, s, u, v, status] = from(first);
            // SAFETY: these are parts of the declared tensors, and the workspace that was asked for.
            unsafe {
                match is_batched {
                    true => call! {
                        op, cusolver.gesvdj_batched[form], handle, job, m, n, a, m, s, u, m, v, n,
                        workspace, elements, status, settings.raw, per_call.min(count - first) as c_int
                    },
                    false => call! {
                        op, cusolver.gesvdj[form], handle, job, is_narrow, m, n, a, m, s, u, m, v, n,
                        workspace, elements, status, settings.raw
                    },
                }
            }
        })
    })
}

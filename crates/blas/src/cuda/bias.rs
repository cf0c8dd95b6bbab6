//! A product plus a bias in one kernel of cuBLASLt, which spares writing and reading the bias out.

use std::{
    ffi::{c_int, c_void},
    ptr,
};

use ordinate_tensor::{Addend, Product};

use super::{
    libraries::{Choice, CublasLt, Opaque, Owned, call},
    plan::Gemm,
    session::{Scales, Session, is_aligned, types},
};
use crate::{
    Result,
    call::{Call, MATRIX_ALIGNMENT},
};

/// Of `cublasLtMatmulDescAttributes_t`.
mod operation {
    pub const TRANSPOSES: [i32; 2] = [3, 4];
    pub const EPILOGUE: i32 = 7;
    pub const BIAS: i32 = 8;
    /// The `cublasLtEpilogue_t` that adds the bias.
    pub const ADD_BIAS: u32 = 4;
}

/// Of `cublasLtMatmulPreferenceAttributes_t`.
mod preference {
    pub const WORKSPACE_BYTES: i32 = 1;
    pub const REDUCTIONS: i32 = 3;
    pub const ALIGNMENTS: [i32; 4] = [5, 6, 7, 8];
    /// The `cublasLtReductionScheme_t` that keeps partial sums in the type of the arithmetic.
    pub const UNROUNDED: u32 = 2;
}

/// Queues a single product whose addend is one dense vector, repeated for each of C's columns.
/// Gives false, with nothing queued, for any other, or if cuBLASLt has no kernel for it.
pub fn try_multiply(
    call: Call<'_>,
    product: &mut Product<'_>,
    gemm: Gemm,
    allows_tf32: bool,
) -> Result<bool> {
    let Addend::Tensor(bias) = &product.addend else { return Ok(false) };
    let (op, dtype, matrix) = (call.op, bias.dtype(), bias.layout().matrix());
    let matrix = if gemm.factors[0] == 0 { matrix } else { matrix.transposed() };
    let operands = [&product.left, &product.right, &product.output.as_view(), bias];
    if (product.beta, bias.layout().batch_count()) != (1.0, 1)
        || (matrix.row_stride, matrix.column_stride) != (1, 0)
        || !operands.iter().all(|operand| is_aligned(operand, MATRIX_ALIGNMENT))
    {
        return Ok(false);
    }

    let (lt, mut session) = (CublasLt::get(op)?, Session::cublas(call)?);
    let factors = [session.read(&product.left)?, session.read(&product.right)?];
    let (bias, c) = (session.read(bias)?, session.write(&mut product.output)?);
    let ([a, b], [m, n, k]) = (gemm.factors.map(|operand| factors[operand]), gemm.sizes);
    let (types, (workspace, bytes)) = (types(dtype, allows_tf32), session.workspace);
    // SAFETY: each object is made before it is used, and each attribute has its documented type.
    // The layouts are exactly those of the declared tensors, and the bias has m elements.
    unsafe {
        let layout = |at: usize, sizes: [c_int; 2]| {
            let stored = gemm.stored[at];
            let [rows, columns] = if stored.is_transposed { [sizes[1], sizes[0]] } else { sizes };
            Owned::new(lt.destroy_layout, |raw| {
                call!(
                    op,
                    lt.create_layout,
                    raw,
                    types.element,
                    rows as u64,
                    columns as u64,
                    stored.leading.into()
                )
            })
        };
        let layouts = [layout(0, [m, k])?, layout(1, [k, n])?, layout(2, [m, n])?];
        let [la, lb, lc] = layouts.each_ref().map(|layout| layout.raw);

        let operation = Owned::new(lt.destroy_operation, |raw| {
            call!(op, lt.create_operation, raw, types.arithmetic, types.scale)
        })?;
        let set = |attribute, (value, bytes)| {
            call!(op, lt.set_operation, operation.raw, attribute, value, bytes)
        };
        for (attribute, stored) in operation::TRANSPOSES.into_iter().zip(gemm.stored) {
            set(attribute, bytes_of(&c_int::from(stored.is_transposed)))?;
        }
        set(operation::EPILOGUE, bytes_of(&operation::ADD_BIAS))?;
        set(operation::BIAS, bytes_of(&bias))?;

        let wishes = Owned::new(lt.destroy_preference, |raw| call!(op, lt.create_preference, raw))?;
        let set = |attribute, (value, bytes)| {
            call!(op, lt.set_preference, wishes.raw, attribute, value, bytes)
        };
        set(preference::WORKSPACE_BYTES, bytes_of(&(bytes as u64)))?;
        set(preference::REDUCTIONS, bytes_of(&preference::UNROUNDED))?;
        for attribute in preference::ALIGNMENTS {
            set(attribute, bytes_of(&(MATRIX_ALIGNMENT as u32)))?;
        }

        // A handle of cuBLAS serves as one of cuBLASLt.
        let (handle, mut choice, mut found): (Opaque, _, _) =
            (session.handle, Choice::default(), 0);
        let searched = call! {
            op, lt.choose, handle, operation.raw, la, lb, lc, lc, wishes.raw, 1, &mut choice, &mut found
        };
        if searched.is_err() || found == 0 {
            return Ok(false);
        }
        let scales = [product.alpha, 0.0].map(Scales::new);
        let ([alpha, beta], stream) = (scales.each_ref().map(|it| it.of(dtype)), session.stream());
        session.submit(|_, _| {
            call! {
                op, lt.matmul, handle, operation.raw, alpha, a, la, b, lb, beta, c, lc, c, lc,
                &choice.algorithm, workspace, bytes, stream
            }
        })?;
    }
    Ok(true)
}

fn bytes_of<T>(value: &T) -> (*const c_void, usize) {
    (ptr::from_ref(value).cast(), size_of::<T>())
}

//! Products through cuBLAS.

use std::ffi::c_int;

use ordinate_tensor::{Addend, Fault, Product, RawView};

use super::{
    bias,
    libraries::{Address, call},
    plan::{Gemm, Obstacle, calls, plan},
    session::{Scales, Session, Types, address_list, is_aligned, types},
};
use crate::{Result, call::Call};

/// `CUBLAS_GEMM_DEFAULT`.
const ANY_ALGORITHM: c_int = -1;

/// Queues a product whose factors are not empty, staging the operands that cuBLAS cannot take.
pub fn product(call: Call<'_>, given: Product<'_>, allows_tf32: bool) -> Result<()> {
    let dtype = given.output.dtype();
    let operands = [given.left.as_view(), given.right.as_view(), given.output.as_view()];
    let is_aligned = |operand: usize, bytes| is_aligned(&operands[operand], bytes);
    let planned = plan(operands.each_ref().map(RawView::layout), dtype.size(), is_aligned);
    let staged =
        |operand: usize| call.staged(&operands[operand], dtype, |to, from| call.copy(to, from));
    match planned {
        Ok(_) if is_dot(&given) => dot(call, given),
        Ok(gemm) => multiply(call, given, gemm, allows_tf32),
        Err(Obstacle::Size(operand)) => {
            let shape = operands[operand].shape().to_vec();
            let limit = "cuBLAS, which takes 2^31 - 1 rows and columns";
            Err(Fault::MatrixTooLarge { shape, limit }.of(call.op).into())
        }
        Err(Obstacle::Layout(0)) => {
            let left = staged(0)?;
            product(call, Product { left: left.view(), ..given }, allows_tf32)
        }
        Err(Obstacle::Layout(1)) => {
            let right = staged(1)?;
            product(call, Product { right: right.view(), ..given }, allows_tf32)
        }
        Err(Obstacle::Layout(_)) => {
            let Product { left, right, addend, output, alpha, beta } = given;
            let mut dense = call.staging(output.layout(), dtype)?;
            let addend = match addend {
                Addend::Output => Addend::Tensor(output.as_view()),
                other => other,
            };
            let staged = Product { left, right, addend, output: dense.view_mut(), alpha, beta };
            product(call, staged, allows_tf32)?;
            call.copy(output, dense.view())
        }
    }
}

fn is_dot(product: &Product<'_>) -> bool {
    product.output.layout().numel() == 1
        && product.alpha == 1.0
        && product.addend_layout().is_none()
}

/// One inner product, whose length and strides a plan has accepted. As a gemm it is half as fast.
fn dot(call: Call<'_>, mut product: Product<'_>) -> Result<()> {
    let (op, Types { element, scale, .. }) = (call.op, types(product.output.dtype(), false));
    let (row, column) = (product.left.layout().matrix(), product.right.layout().matrix());
    let [len, x_step, y_step] =
        [row.columns as isize, row.column_stride, column.row_stride].map(|it| it as c_int);
    let mut session = Session::cublas(call)?;
    let (x, y) = (session.read(&product.left)?, session.read(&product.right)?);
    let sum = session.write(&mut product.output)?;
    // SAFETY: these are the declared tensors. The handle takes scales from the host again afterwards.
    session.submit(|cublas, handle| unsafe {
        call!(op, cublas.set_pointer_mode, handle, 1)?;
        let queued = call! {
            op, cublas.dot, handle, len, x, element, x_step, y, element, y_step, sum, element, scale
        };
        call!(op, cublas.set_pointer_mode, handle, 0).and(queued)
    })
}

fn multiply(call: Call<'_>, mut product: Product<'_>, gemm: Gemm, allows_tf32: bool) -> Result<()> {
    let (op, dtype) = (call.op, product.output.dtype());
    if bias::try_multiply(call, &mut product, gemm, allows_tf32)? {
        return Ok(());
    }
    if let Addend::Tensor(addend) = &product.addend {
        call.copy(product.output.reborrow(), addend.clone())?;
    }
    let lists = match gemm.strides {
        Some(_) => None,
        None => Some([
            address_list(call, product.left.as_view())?,
            address_list(call, product.right.as_view())?,
            address_list(call, product.output.as_view())?,
        ]),
    };
    let mut session = Session::cublas(call)?;
    let mut firsts: [Address; 3] = [
        session.read(&product.left)?,
        session.read(&product.right)?,
        session.write(&mut product.output)?,
    ];
    for (first, list) in firsts.iter_mut().zip(lists.iter().flatten()) {
        *first = session.read(&list.view())?;
    }

    let Types { element, arithmetic, .. } = types(dtype, allows_tf32);
    let scales = [product.alpha, product.beta].map(Scales::new);
    let [alpha, beta] = scales.each_ref().map(|scale| scale.of(dtype));
    let (operands, [m, n, k]) = ([gemm.factors[0], gemm.factors[1], 2], gemm.sizes);
    let [ta, tb, _] = gemm.stored.map(|stored| c_int::from(stored.is_transposed));
    let [lda, ldb, ldc] = gemm.stored.map(|stored| stored.leading);
    let strides = gemm.strides.map(|strides| operands.map(|operand| strides[operand]));
    let steps =
        strides.map_or([size_of::<Address>(); 3], |all| all.map(|it| it as usize * dtype.size()));
    session.submit(|cublas, handle| {
        calls(product.output.layout().batch_count()).try_for_each(|part| {
            let [a, b, c] = [0, 1, 2].map(|at| firsts[operands[at]].wrapping_byte_add(part.start * steps[at]));
            let count = part.len() as c_int;
            // SAFETY: the plan describes exactly the matrices of these tensors, which are declared.
            unsafe {
                match strides {
                    Some(_) if count == 1 => call! {
                        op, cublas.gemm, handle, ta, tb, m, n, k, alpha, a, element, lda,
                        b, element, ldb, beta, c, element, ldc, arithmetic, ANY_ALGORITHM
                    },
                    Some([sa, sb, sc]) => call! {
                        op, cublas.gemm_strided, handle, ta, tb, m, n, k, alpha, a, element, lda, sa,
                        b, element, ldb, sb, beta, c, element, ldc, sc, count, arithmetic, ANY_ALGORITHM
                    },
                    None => call! {
                        op, cublas.gemm_listed, handle, ta, tb, m, n, k, alpha, a, element, lda,
                        b, element, ldb, beta, c, element, ldc, count, arithmetic, ANY_ALGORITHM
                    },
                }
            }
        })
    })
}

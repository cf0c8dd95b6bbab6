//! The CPU: SIMD lanes for many tiny matrices, and faer for the rest.
//!
//! faer runs on one thread inside tasks of Ordinate's pool. Work is cut by its sizes alone, so the
//! thread count never changes a result.

mod batch;
mod lu;
mod product;
mod rows;
mod svd;

use ordinate_kernels_cpu::{self as kernels, matrices as tiny};
use ordinate_tensor::{CopyRequest, DType, FillRequest, Product, RawView, RawViewMut};

use crate::{Result, backend::Backend, call::Call, status};

/// Calls a function that is generic over [`batch::Real`], for f32 or f64.
macro_rules! with_real {
    ($dtype:expr, $module:ident::$function:ident($($argument:expr),*)) => {
        match $dtype {
            DType::F32 => $module::$function::<f32>($($argument),*),
            _ => $module::$function::<f64>($($argument),*),
        }
        .map_err(Into::into)
    };
}

pub struct Cpu;

impl Backend for Cpu {
    fn copy(&self, _: Call<'_>, request: CopyRequest<'_>) -> Result<()> {
        Ok(kernels::copy(request)?)
    }

    fn fill(&self, _: Call<'_>, request: FillRequest<'_>) -> Result<()> {
        Ok(kernels::fill(request)?)
    }

    fn product(&self, call: Call<'_>, product: Product<'_>, _: bool) -> Result<()> {
        let dtype = product.output.dtype();
        if dtype.size() == 2 {
            return product::of_halves(call, product);
        }
        if tiny::suits_product(product.output.layout().batch_count(), product.sizes()) {
            // SAFETY: the trait's terms are the kernel's.
            return Ok(unsafe { tiny::product(call.op, product) }?);
        }
        with_real!(dtype, product::batched(call, product))
    }

    fn factor(
        &self,
        call: Call<'_>,
        input: RawView<'_>,
        outputs: [RawViewMut<'_>; 3],
    ) -> Result<()> {
        if tiny::suits_factor(input.layout()) {
            // SAFETY: the trait's terms are the kernel's.
            return Ok(unsafe { tiny::factor(call.op, input, outputs) }?);
        }
        let dtype = input.dtype();
        call.factor_by_columns(input, outputs, |dense| with_real!(dtype, lu::factor(dense)))
    }

    fn row_order(
        &self,
        _: Call<'_>,
        pivots: RawView<'_>,
        order_and_status: [RawViewMut<'_>; 2],
        is_adjoint: bool,
    ) -> Result<()> {
        Ok(rows::order(pivots, order_and_status, is_adjoint)?)
    }

    fn gather_rows(
        &self,
        _: Call<'_>,
        source: Option<RawView<'_>>,
        order: Option<RawView<'_>>,
        target: RawViewMut<'_>,
    ) -> Result<()> {
        with_real!(target.dtype(), rows::gather(source, order, target))
    }

    fn substitute(
        &self,
        call: Call<'_>,
        factors: RawView<'_>,
        sides: RawViewMut<'_>,
        is_adjoint: bool,
    ) -> Result<()> {
        if tiny::suits_substitute(sides.layout()) {
            // SAFETY: the trait's terms are the kernel's.
            return Ok(unsafe { tiny::substitute(call.op, factors, sides, is_adjoint) }?);
        }
        with_real!(sides.dtype(), lu::substitute(factors, sides, is_adjoint))
    }

    fn determinant(
        &self,
        _: Call<'_>,
        factors: RawView<'_>,
        pivots: RawView<'_>,
        target: RawViewMut<'_>,
    ) -> Result<()> {
        with_real!(target.dtype(), lu::determinant(factors, pivots, target))
    }

    fn svd(
        &self,
        call: Call<'_>,
        input: RawView<'_>,
        values_and_status: [RawViewMut<'_>; 2],
        vectors: Option<[RawViewMut<'_>; 2]>,
    ) -> Result<()> {
        if tiny::suits_svd(input.layout()) {
            // SAFETY: the trait's terms are the kernel's.
            return Ok(unsafe { tiny::svd(call.op, input, values_and_status, vectors) }?);
        }
        with_real!(input.dtype(), svd::batched(call.op, input, values_and_status, vectors))
    }

    fn first_failure(&self, _: Call<'_>, status: RawView<'_>) -> Result<Option<(usize, i32)>> {
        Ok(status::first_failure(status.elements()?.as_slice().expect("a status is contiguous")))
    }
}

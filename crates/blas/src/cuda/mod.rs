//! The GPU: our own kernels for matrices that fit on chip, and cuBLAS and cuSOLVER for the rest.

mod bias;
mod libraries;
mod lu;
mod panels;
mod plan;
mod product;
mod session;
mod svd;

use ordinate_kernels_cuda::{self as kernels, matrices as own};
use ordinate_tensor::{
    CopyRequest, DType, FillRequest, Product, RawView, RawViewMut, ReduceSpec, Reduction, RowDims,
};

use crate::{Result, backend::Backend, call::Call, status};

/// More statuses than this are searched on the device before any is brought to the host.
const FEW_STATUSES: usize = 1 << 13;

pub struct Cuda;

impl Backend for Cuda {
    fn copy(&self, call: Call<'_>, request: CopyRequest<'_>) -> Result<()> {
        Ok(kernels::copy(call.context, request)?)
    }

    fn fill(&self, call: Call<'_>, request: FillRequest<'_>) -> Result<()> {
        Ok(kernels::fill(call.context, request)?)
    }

    fn product(&self, call: Call<'_>, product: Product<'_>, allows_tf32: bool) -> Result<()> {
        if own::suits_product(product.sizes()) {
            // SAFETY: the trait's terms are the kernel's.
            return Ok(unsafe { own::product(call.context, product) }?);
        }
        product::product(call, product, allows_tf32)
    }

    fn factor(
        &self,
        call: Call<'_>,
        input: RawView<'_>,
        outputs: [RawViewMut<'_>; 3],
    ) -> Result<()> {
        session::solver_sizes(call.op, input.layout())?;
        if own::suits_factor(input.device().limits()?, input.layout().matrix(), input.dtype()) {
            // SAFETY: the trait's terms are the kernel's.
            return Ok(unsafe { own::factor(call.context, input, outputs) }?);
        }
        match panels::plan(&input)? {
            Some(width) => panels::factor(call, input, outputs, width),
            None => call.factor_by_columns(input, outputs, |dense| lu::factor(call, dense)),
        }
    }

    fn row_order(
        &self,
        call: Call<'_>,
        pivots: RawView<'_>,
        order_and_status: [RawViewMut<'_>; 2],
        is_adjoint: bool,
    ) -> Result<()> {
        // SAFETY: the trait's terms are the kernel's.
        Ok(unsafe { own::row_order(call.context, pivots, order_and_status, is_adjoint) }?)
    }

    fn gather_rows(
        &self,
        call: Call<'_>,
        source: Option<RawView<'_>>,
        order: Option<RawView<'_>>,
        target: RawViewMut<'_>,
    ) -> Result<()> {
        // SAFETY: the trait's terms are the kernel's.
        Ok(unsafe { own::gather_rows(call.context, source, order, target) }?)
    }

    fn substitute(
        &self,
        call: Call<'_>,
        factors: RawView<'_>,
        sides: RawViewMut<'_>,
        is_adjoint: bool,
    ) -> Result<()> {
        if own::suits_substitute(sides.device().limits()?, sides.layout(), sides.dtype()) {
            // SAFETY: the trait's terms are the kernel's.
            return Ok(unsafe { own::substitute(call.context, factors, sides, is_adjoint) }?);
        }
        lu::substitute(call, factors, sides, is_adjoint)
    }

    fn determinant(
        &self,
        call: Call<'_>,
        factors: RawView<'_>,
        pivots: RawView<'_>,
        target: RawViewMut<'_>,
    ) -> Result<()> {
        // SAFETY: the trait's terms are the kernel's.
        Ok(unsafe { own::determinant(call.context, factors, pivots, target) }?)
    }

    fn svd(
        &self,
        call: Call<'_>,
        input: RawView<'_>,
        values_and_status: [RawViewMut<'_>; 2],
        vectors: Option<[RawViewMut<'_>; 2]>,
    ) -> Result<()> {
        if own::suits_svd(input.layout().matrix()) {
            // SAFETY: the trait's terms are the kernel's.
            return Ok(unsafe { own::svd(call.context, input, values_and_status, vectors) }?);
        }
        svd::svd(call, input, values_and_status, vectors)
    }

    fn first_failure(&self, call: Call<'_>, status: RawView<'_>) -> Result<Option<(usize, i32)>> {
        let count = status.layout().numel();
        if count > FEW_STATUSES {
            let spec = ReduceSpec::new(
                call.op,
                status.clone(),
                Reduction::Max,
                RowDims::All,
                false,
                None,
            )?;
            let mut largest = call.temporary(&[], DType::I32)?;
            kernels::reduce(call.context, spec.into_request(Some(largest.view_mut()), None)?)?;
            if download(call, &largest.view())? == [0] {
                return Ok(None);
            }
        }
        Ok(status::first_failure(&download(call, &status)?))
    }
}

/// The elements of an i32 tensor that fills its storage.
fn download(call: Call<'_>, tensor: &RawView<'_>) -> Result<Vec<i32>> {
    let mut elements = vec![0; tensor.layout().numel()];
    let mut host = RawViewMut::from_slice(&mut elements, tensor.shape())?;
    // SAFETY: all bits are a valid i32.
    ordinate_storage::copy(call.context, unsafe { host.bytes_mut() }, *tensor.data())?;
    drop(host);
    Ok(elements)
}

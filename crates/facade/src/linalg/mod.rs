//! What products and factorisations do between their checks and `ordinate-blas`.

mod lu;
mod product;
mod svd;

pub use lu::Lu;
use ordinate_blas::Spec;
pub use ordinate_blas::{self as blas, ProductOptions, SolveOptions};
pub use svd::{Svd, Vectors};

use crate::{Context, Result, Tensor, TensorBase, TensorViewMut, WithStatus};

/// Runs into given outputs.
fn run_into<'a>(
    spec: Spec<'_>,
    outputs: impl IntoIterator<Item = TensorViewMut<'a>>,
) -> Result<()> {
    let context = Context::current(spec.device())?;
    Ok(spec.run(&context, outputs.into_iter().map(TensorBase::into_raw))?)
}

/// Runs into new outputs, of which the operation has `N`.
fn run<const N: usize>(spec: Spec<'_>) -> Result<[Tensor; N]> {
    let context = Context::current(spec.device())?;
    let outputs = spec.outputs().iter().map(|output| {
        // SAFETY: the operation writes every element, or the tensor is dropped.
        unsafe { Tensor::uninit(spec.op(), &context, &output.shape, output.dtype) }
    });
    let mut outputs = outputs.collect::<Result<Vec<_>>>()?;
    run_into(spec, outputs.iter_mut().map(Tensor::view_mut).collect::<Result<Vec<_>>>()?)?;
    Ok(outputs.try_into().expect("the caller knows how many outputs there are"))
}

/// Runs into one new output.
fn run_one(spec: Spec<'_>) -> Result<Tensor> {
    run(spec).map(|[result]| result)
}

/// Runs into one new output and its status.
fn run_with_status(spec: Spec<'_>) -> Result<WithStatus> {
    run(spec).map(|[values, status]| WithStatus { values, status })
}

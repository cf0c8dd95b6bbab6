//! Scans and softmax: one walk, and a kernel for each kind of total.

mod extremes;
mod softmax;
mod stage;
#[cfg(test)]
mod tests;
mod totals;
mod walk;

use std::{marker::PhantomData, ptr};

use fearless_simd::Level;
use ordinate_storage::Device;
use ordinate_tensor::{DType, Data, RawTensor, Result, ScanOp, ScanParts, ScanRequest, with_bits};

use self::{
    softmax::Softmax,
    stage::{Firsts, Stager, Value},
    totals::{Total, Totals},
    walk::{Direction, Walk},
};
use crate::{buffer::Fallible, num_threads};

/// The elements of a row that are added up before they meet the total of those before them.
const BLOCK_LEN: usize = 4 << 10;
/// A softmax takes the exponentials of a longer row twice.
const SOFTMAX_LEN: usize = 256 << 10;

/// Runs a scan or a softmax whose tensors are on the CPU.
///
/// ```
/// use ordinate_tensor::{RawViewMut, ScanOp, ScanRequest};
/// let mut sizes = [3, 1, 4];
/// let view = RawViewMut::from_slice(&mut sizes, &[3])?;
/// ordinate_kernels_cpu::scan(ScanRequest::in_place(ScanOp::Sum, view, 0, true)?)?;
/// assert_eq!(sizes, [0, 3, 4]);
/// # Ok::<(), ordinate_tensor::Error>(())
/// ```
pub fn scan(request: ScanRequest<'_>) -> Result<()> {
    request.into_parts().map_or(Ok(()), |parts| run(parts, Level::new(), num_threads()))
}

fn run(parts: ScanParts<'_>, level: Level, threads: usize) -> Result<()> {
    let (op, dims) = (parts.op, parts.dims());
    let values = first_of(op, parts.values.as_ref())?;
    let input = if parts.input.is_some() { first_of(op, parts.input.as_ref())? } else { values };
    let firsts = Firsts([input, values, first_of(op, parts.indices.as_ref())?]);
    let (direction, dense_steps) = match op {
        ScanOp::Softmax => (softmax::direction(&dims), SOFTMAX_LEN),
        _ if dims.columns.0 > 1 => (Direction::Across, BLOCK_LEN),
        _ => (Direction::Along, BLOCK_LEN),
    };
    let walk = Walk::new(dims, direction, dense_steps, threads);
    let walk = &if matches!(op, ScanOp::Sum | ScanOp::Product) { walk.stacked() } else { walk };
    let stager = Stager::new(walk, level, firsts, &parts);
    // SAFETY: the walk has the dims of the request's tensors, whose dtypes compute in these types.
    unsafe {
        match (op, parts.dtype) {
            (ScanOp::Max | ScanOp::Min, _) => extremes::run(&parts, walk, firsts),
            (ScanOp::Softmax, DType::F64) => walk.run(&Softmax::<f64>(stager, PhantomData)),
            (ScanOp::Softmax, _) => walk.run(&Softmax::<f32>(stager, PhantomData)),
            (_, DType::F64) => add_up::<f64, f64>(&parts, stager),
            (_, dtype) if dtype.is_float() => add_up::<f32, f64>(&parts, stager),
            _ => add_up::<u64, u64>(&parts, stager),
        }
    }
    .map_err(|error| error.of(op.name()))
}

/// # Safety
///
/// As for [`Walk::run`]. The stager's dtypes compute in `V`.
unsafe fn add_up<V: Value + Total, T: Total>(
    parts: &ScanParts<'_>,
    stager: Stager<'_>,
) -> Fallible {
    let (walk, exclusive) = (stager.walk, parts.exclusive);
    // SAFETY: passed on to the caller.
    unsafe {
        match parts.op {
            ScanOp::Product => walk.run(&Totals::<V, T, true>::new(stager, exclusive)),
            _ => walk.run(&Totals::<V, T, false>::new(stager, exclusive)),
        }
    }
}

/// The address of a tensor's first element, or null without a tensor.
fn first_of(op: ScanOp, tensor: Option<&RawTensor<impl Data>>) -> Result<*mut u8> {
    let Some(tensor) = tensor else { return Ok(ptr::null_mut()) };
    tensor.expect_device(op.name(), "input", Device::Cpu)?;
    Ok(with_bits!(tensor.dtype(), B => tensor.bits::<B>()?.as_ptr().as_ptr().cast()))
}

//! Checks of shapes, and the views that make every tensor a batch of matrices.

use ordinate_tensor::{DType, Data, Dims, Fault, RawTensor, RawView, Result};

/// The dtypes of every factorisation.
pub const REALS: &[DType] = &[DType::F32, DType::F64];

/// Fails unless `tensor` has matrices that can be factored, which must be square if `is_square`.
pub fn expect_matrices(
    op: &'static str,
    argument: &'static str,
    tensor: &RawView<'_>,
    is_square: bool,
) -> Result<()> {
    tensor.expect_dtype(op, argument, REALS)?;
    let wanted = match *tensor.shape() {
        [.., rows, columns] if rows == columns || !is_square => return Ok(()),
        _ if is_square => "a square matrix or a batch of them",
        _ => "a matrix or a batch of them",
    };
    Err(Fault::MatrixShape { argument, shape: tensor.shape().to_vec(), wanted }.of(op))
}

/// Fails unless `tensor` has the dtype and the device of `first`.
pub fn expect_like(
    op: &'static str,
    argument: &'static str,
    tensor: &RawView<'_>,
    first: &RawView<'_>,
) -> Result<()> {
    tensor.expect_dtype(op, argument, &[first.dtype()])?;
    tensor.expect_device(op, argument, first.device())
}

/// The shape that two batch shapes broadcast to, if there is one.
pub fn common_batch(a: &[usize], b: &[usize]) -> Option<Dims<usize>> {
    let (short, long) = if a.len() < b.len() { (a, b) } else { (b, a) };
    let mut common = Dims::from_slice(long);
    for (size, &other) in common.iter_mut().rev().zip(short.iter().rev()) {
        if *size == 1 {
            *size = other;
        } else if other != 1 && other != *size {
            return None;
        }
    }
    Some(common)
}

/// `batch`, and then `sizes`.
pub fn joined(batch: &[usize], sizes: &[usize]) -> Dims<usize> {
    batch.iter().chain(sizes).copied().collect()
}

/// The matrices of `tensor`, repeated to fill a batch that they broadcast to.
pub fn in_batch<'a>(op: &'static str, tensor: RawView<'a>, batch: &[usize]) -> Result<RawView<'a>> {
    if tensor.layout().batch_shape() == batch {
        return Ok(tensor);
    }
    let matrix = tensor.layout().matrix();
    let shape = joined(batch, &[matrix.rows, matrix.columns]);
    let layout = tensor.layout().broadcast(op, "input", &shape)?;
    tensor.with_layout(op, layout)
}

/// The same matrices, with rows for columns.
pub fn transposed<D: Data>(tensor: RawTensor<D>) -> Result<RawTensor<D>> {
    let layout = tensor.layout().transpose(-1, -2)?;
    tensor.with_layout("transpose", layout)
}

/// The same elements with a new dim of size 1: -1 makes vectors columns, and -2 makes them rows.
pub fn unsqueezed<D: Data>(tensor: RawTensor<D>, dim: isize) -> Result<RawTensor<D>> {
    let layout = tensor.layout().unsqueeze(dim)?;
    tensor.with_layout("unsqueeze", layout)
}

/// Each element as a 1 × 1 matrix.
pub fn as_numbers<D: Data>(tensor: RawTensor<D>) -> Result<RawTensor<D>> {
    unsqueezed(unsqueezed(tensor, -1)?, -1)
}

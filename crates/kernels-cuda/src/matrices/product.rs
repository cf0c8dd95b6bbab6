//! Products with a short inner dim, where cuBLAS's tiles would be nearly empty.

use ordinate_storage::{Context, LaunchShape};
use ordinate_tensor::{Addend, Layout, MergedDims, Product, RawView};

use crate::{
    Origin, Result,
    code::Kernel,
    params::{
        divisor::Divisor,
        product::{PRODUCT_ITEMS, PRODUCT_THREADS, ProductDim, ProductParams},
    },
    sequence::{MOST_BLOCKS, Sequence},
};

/// Whether [`product`] takes these sizes m, n and k, and is faster than cuBLAS on them.
pub fn suits_product([rows, columns, depth]: [usize; 3]) -> bool {
    match depth {
        ..=1 => true,
        2..=8 => rows.min(columns) <= 8,
        9..=16 => rows * columns * depth <= 2048,
        _ => false,
    }
}

/// Queues a product.
///
/// # Safety
///
/// It is well formed and on the context's GPU, and [`suits_product`] holds.
pub unsafe fn product(context: &Context, mut product: Product<'_>) -> Result<()> {
    let (dtype, [.., depth]) = (product.output.dtype(), product.sizes());
    let width = dtype.size() as i64;
    let shape = product.output.shape();
    // The first term of each output's sum, as a tensor of the output's shape.
    let first_terms = |factor: &RawView<'_>, inner| -> Option<Layout> {
        factor.layout().narrow(inner, 0, 1).ok()?.broadcast("matmul", "factor", shape).ok()
    };
    let (left, right) = (first_terms(&product.left, -1), first_terms(&product.right, -2));
    let layouts =
        [Some(product.output.layout()), left.as_ref(), right.as_ref(), product.addend_layout()];
    let mut params = ProductParams {
        left_bytes: product.left.layout().matrix().column_stride as i64 * width,
        right_bytes: product.right.layout().matrix().row_stride as i64 * width,
        depth: depth as u32,
        alpha: product.alpha,
        beta: product.beta,
        ..spread(MergedDims::in_memory_order(shape, layouts), width)
    };

    let mut sequence = Sequence::begin(context, dtype, context.device().limits()?)?;
    let output = Origin::write(&mut sequence.launch, &mut product.output)?.address;
    let mut read = |tensor: &RawView<'_>| {
        Origin::read(&mut sequence.launch, tensor).map(|origin| origin.address)
    };
    let addend = match &product.addend {
        Addend::None => 0,
        Addend::Output => output,
        Addend::Tensor(addend) => read(addend)?,
    };
    params.addresses = [output, read(&product.left)?, read(&product.right)?, addend];
    let blocks = params.threads.div_ceil(PRODUCT_THREADS.into()).min(MOST_BLOCKS) as u32;
    // SAFETY: the dims and the depth walk exactly the elements of each layout.
    unsafe { sequence.run(Kernel::Product, LaunchShape::new(blocks, PRODUCT_THREADS), &params) }
}

/// Chooses the dim of each thread's items, and describes the others.
fn spread(mut dims: MergedDims<4>, width: i64) -> ProductParams {
    let bytes = |strides: [isize; 4]| strides.map(|stride| stride as i64 * width);
    let items = PRODUCT_ITEMS as usize;
    let (size, strides) = match dims.dims().iter().position(|&(size, _)| size >= items) {
        Some(dim) => dims.remove(dim),
        None => (1, [0; 4]),
    };
    let spacing = size.div_ceil(items);
    let mut params = ProductParams {
        along_size: size as u64,
        along_bytes: bytes(strides),
        spacing: spacing as u64,
        item_bytes: bytes(strides).map(|bytes| bytes * spacing as i64),
        rank: dims.dims().len() as u32,
        threads: (dims.count() * spacing) as u64,
        ..Default::default()
    };
    for (dim, &(size, strides)) in params.dims.iter_mut().zip(dims.dims().iter().rev()) {
        *dim = ProductDim { size: Divisor::new(size as u64), bytes: bytes(strides) };
    }
    params
}

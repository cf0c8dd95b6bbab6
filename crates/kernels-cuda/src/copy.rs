//! Strided copies and fills.

use ordinate_storage::{Context, LaunchShape};
use ordinate_tensor::{CopyRequest, FillRequest, MergedDims, RawView, RawViewMut};

use crate::{
    Result,
    code::Kernel,
    params::copy::{COPY_ITEMS, COPY_THREADS, CopyDim, CopyParams},
    params::divisor::Divisor,
    sequence::Sequence,
};

/// Past this many blocks, each one loops.
const MOST_BLOCKS: u64 = 1 << 20;

/// Queues a copy between two tensors on the context's GPU.
pub fn copy(context: &Context, request: CopyRequest<'_>) -> Result<()> {
    let (target, source) = request.into_parts();
    write(context, target, Some(source), 0)
}

/// Queues the filling of a tensor on the context's GPU.
pub fn fill(context: &Context, request: FillRequest<'_>) -> Result<()> {
    let (target, bits) = request.into_parts();
    let repeated = bits * (u64::MAX / (u64::MAX >> (64 - 8 * target.dtype().size())));
    write(context, target, None, repeated)
}

fn write(
    context: &Context,
    mut target: RawViewMut<'_>,
    source: Option<RawView<'_>>,
    filler: u64,
) -> Result<()> {
    if target.layout().is_empty() {
        return Ok(());
    }
    let width = target.dtype().size();
    let mut sequence = Sequence::begin(context, target.dtype(), context.device().limits()?)?;
    let mut params = CopyParams { filler, ..Default::default() };
    // SAFETY: the kernel writes elements of the same dtype, or the request's value.
    params.target = sequence.launch.write(&mut unsafe { target.bytes_mut() })?
        + (target.layout().offset() * width) as u64;
    if let Some(source) = &source {
        params.source =
            sequence.launch.read(*source.data())? + (source.layout().offset() * width) as u64;
    }
    let layouts = [Some(target.layout()), source.as_ref().map(RawView::layout)];
    let unit =
        describe(&mut params, &MergedDims::in_memory_order(target.shape(), layouts), width as u64);
    let kernel = [Kernel::Copy1, Kernel::Copy2, Kernel::Copy4, Kernel::Copy8, Kernel::Copy16]
        [unit.ilog2() as usize];
    let blocks = params.count.div_ceil((COPY_THREADS * COPY_ITEMS).into()).min(MOST_BLOCKS);
    // SAFETY: the dims walk exactly the elements of both layouts, in aligned units.
    unsafe { sequence.run(kernel, LaunchShape::new(blocks as u32, COPY_THREADS), &params) }
}

/// Fills in the dims, in the widest unit that both sides allow. Gives that unit's bytes.
fn describe(params: &mut CopyParams, merged: &MergedDims<2>, width: u64) -> u64 {
    params.rank = merged.dims().len() as u32;
    let dims = &mut params.dims[..merged.dims().len()];
    for (dim, &(size, strides)) in dims.iter_mut().zip(merged.dims()) {
        let [target_bytes, source_bytes] = strides.map(|stride| stride as i64 * width as i64);
        *dim = CopyDim { size: Divisor::new(size as u64), target_bytes, source_bytes };
    }
    let mut unit = width;
    if let Some((inner, outer)) = dims.split_last_mut()
        && inner.target_bytes == width as i64
        && (params.source == 0 || inner.source_bytes == width as i64)
    {
        let steps =
            outer.iter().fold(0, |steps, dim| steps | dim.target_bytes | dim.source_bytes) as u64;
        unit = 1
            << (params.target | params.source | steps | (inner.size.value * width) | 16)
                .trailing_zeros();
        *inner = CopyDim {
            size: Divisor::new(inner.size.value * width / unit),
            target_bytes: unit as i64,
            source_bytes: unit as i64,
        };
    }
    params.count = dims.iter().map(|dim| dim.size.value).product();
    unit
}

#[cfg(test)]
mod tests {
    use ordinate_tensor::Layout;

    use super::*;

    fn unit_and_count(source: &Layout, source_address: u64) -> (u64, u64) {
        let target = Layout::contiguous("test", source.shape()).unwrap();
        let mut params = CopyParams { target: 256, source: source_address, ..Default::default() };
        let merged = MergedDims::in_memory_order(source.shape(), [Some(&target), Some(source)]);
        (describe(&mut params, &merged, 2), params.count)
    }

    #[test]
    fn units_are_as_wide_as_alignment_allows() {
        let matrix = Layout::contiguous("test", &[4, 20]).unwrap();
        assert_eq!(unit_and_count(&matrix, 512), (16, 10));
        assert_eq!(unit_and_count(&matrix, 514), (2, 80));
        assert_eq!(unit_and_count(&matrix.narrow(1, 0, 16).unwrap(), 512), (8, 16));
        assert_eq!(unit_and_count(&matrix.transpose(0, 1).unwrap(), 512), (2, 80));
    }
}

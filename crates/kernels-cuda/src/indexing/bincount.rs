//! Counts and sums per bin.

use ordinate_storage::{Context, DeviceLimits, LaunchShape};
use ordinate_tensor::{BincountParts, BincountRequest, DType, Encoding, Layout, MergedDims};

use super::zeroed_status;
use crate::{
    Origin, Result,
    code::Kernel,
    copy::{
        copy_along,
        route::{Route, grid},
    },
    params::index::*,
    sequence::Sequence,
};

/// The bytes of a bin's count or exponent, and of its two limbs.
const WORD_BYTES: u64 = 4;
const LIMBS_BYTES: u64 = 16;
const ROUND: u64 = (BINCOUNT_THREADS * BINCOUNT_ITEMS) as u64;
/// Bins go on chip if a round clears them, or if there are enough elements for this many blocks.
const LEAST_BLOCKS_ON_CHIP: u64 = 32;

/// Queues a count on the context's GPU.
pub fn bincount(context: &Context, request: BincountRequest<'_>) -> Result<()> {
    let BincountParts { input, limit, weights, mut output, mut status, .. } = request.into_parts();
    let limits = context.device().limits()?;
    let mut sequence = Sequence::begin(context, input.dtype(), limits)?;
    let (launch, len) = (&mut sequence.launch, input.shape()[0] as u64);
    let to = Origin::write(launch, &mut output)?;
    let mut params = BincountParams {
        input: column(Origin::read(launch, &input)?, input.layout()),
        output: column(to, output.layout()),
        len,
        bins: output.shape()[0] as u64,
        limit,
        status: zeroed_status(launch, &mut status)?,
        limb_bits: len.leading_zeros().min(63) as i32 - 1,
        ..BincountParams::default()
    };
    // SAFETY: the parameters describe the checked tensors and the launch's scratch, and the
    // kernels reach no bin from `limit` on but to write the output.
    unsafe {
        let Some(weights) = weights else {
            if params.bins > 0 {
                let dims = MergedDims::new(output.shape(), [Some(output.layout())], None);
                copy_along(&mut sequence, Route::new(&dims, [to]), to.width, 0)?;
            }
            let Some(shape) = pass(&mut params, WORD_BYTES, limits) else { return Ok(()) };
            return sequence.run(Kernel::BincountCounts, shape, &params);
        };
        params.weights = column(Origin::read(launch, &weights)?, weights.layout());
        params.weight_kind = weight_kind(weights.dtype());
        let bytes = limit.saturating_mul(LIMBS_BYTES + WORD_BYTES);
        [params.limbs] = sequence.scratch([bytes])?;
        params.exponents = params.limbs + limit * LIMBS_BYTES;
        sequence.launch.zero(params.limbs, bytes as usize)?;
        for (kernel, bytes) in
            [(Kernel::BincountExponents, WORD_BYTES), (Kernel::BincountSums, LIMBS_BYTES)]
        {
            if let Some(shape) = pass(&mut params, bytes, limits) {
                sequence.follow(kernel, shape, &params)?;
            }
        }
        if params.bins > 0 {
            sequence.follow(Kernel::BincountRound, grid(params.bins, 1), &params)?;
        }
    }
    Ok(())
}

fn column(origin: Origin, layout: &Layout) -> Column {
    let bytes = origin.bytes(layout.lane(0).1);
    Column { first: origin.address, bytes, width: origin.width as u32 }
}

fn weight_kind(dtype: DType) -> u32 {
    match (dtype, dtype.encoding()) {
        (DType::Bool, _) => WEIGHT_BOOL,
        (DType::BF16, _) => WEIGHT_BF16,
        (_, Encoding::Float { .. }) => WEIGHT_FLOAT,
        (_, Encoding::Signed) => WEIGHT_SIGNED,
        (_, Encoding::Unsigned) => WEIGHT_UNSIGNED,
    }
}

/// Plans a pass over the elements, if there are any, that keeps `bin_bytes` for each bin.
fn pass(params: &mut BincountParams, bin_bytes: u64, limits: &DeviceLimits) -> Option<LaunchShape> {
    let (len, bins) = (params.len, params.limit);
    let bytes = bins.saturating_mul(bin_bytes);
    let is_on_chip = bytes <= limits.shared_bytes_per_block.into()
        && (bins <= ROUND || len >= 2 * bins * LEAST_BLOCKS_ON_CHIP);
    params.is_on_chip = is_on_chip.into();
    let (share, shared_bytes) = if is_on_chip { (ROUND.max(2 * bins), bytes) } else { (ROUND, 0) };
    let per_multiprocessor =
        if 2 * shared_bytes < limits.shared_bytes_per_block.into() { 2 } else { 1 };
    let most = u64::from(per_multiprocessor * limits.multiprocessors).max(len.div_ceil(1 << 31));
    let shape = LaunchShape::new(len.div_ceil(share).min(most) as u32, BINCOUNT_THREADS);
    (len > 0).then_some(LaunchShape { shared_bytes: shared_bytes as u32, ..shape })
}

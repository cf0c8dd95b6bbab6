//! Ranges and random numbers.

use ordinate_storage::{Context, LaunchShape};
use ordinate_tensor::{Encoding, GenerateRequest, Line, Series};

use crate::{
    Origin, Result,
    code::Kernel,
    params::generate::{GENERATE_ITEMS, GENERATE_THREADS, GenerateParams},
    sequence::Sequence,
};

/// Past this many blocks on each multiprocessor, each one loops.
const WAVES: u64 = 32;

/// Queues the writing of a series on the context's GPU.
pub fn generate(context: &Context, request: GenerateRequest<'_>) -> Result<()> {
    let Some((series, mut output)) = request.into_parts() else { return Ok(()) };
    let (dtype, limits) = (output.dtype(), context.device().limits()?);
    let mut sequence = Sequence::begin(context, dtype, limits)?;
    let shared = GenerateParams {
        output: Origin::write(&mut sequence.launch, &mut output)?.address,
        count: output.layout().numel() as u64,
        dtype: dtype as u32,
        is_signed: (dtype.encoding() == Encoding::Signed).into(),
        bits: dtype.significand_bits(),
        ..Default::default()
    };
    let (kernel, params) = match series {
        Series::Steps { start, whole, numerator, denominator } => {
            let step = numerator as f64 / denominator as f64;
            (
                Kernel::GenerateSteps,
                GenerateParams { start, whole, numerator, denominator, step, ..shared },
            )
        }
        Series::Line(Line { ends, step, middle, base, exact }) => {
            let (has_base, base) = (base.is_some().into(), base.unwrap_or_default());
            let snap = if dtype.is_float() { 0.0 } else { Line::SNAP };
            (
                Kernel::GenerateLine,
                GenerateParams { ends, step, middle, has_base, base, snap, exact, ..shared },
            )
        }
        Series::Uniform { seed } => (Kernel::GenerateUniform, GenerateParams { seed, ..shared }),
        Series::Normal { seed } => (Kernel::GenerateNormal, GenerateParams { seed, ..shared }),
    };
    let blocks = params.count.div_ceil((GENERATE_THREADS * GENERATE_ITEMS).into());
    let blocks = blocks.min(WAVES * u64::from(limits.multiprocessors)) as u32;
    // SAFETY: the output has that many contiguous elements.
    unsafe { sequence.run(kernel, LaunchShape::new(blocks, GENERATE_THREADS), &params) }
}

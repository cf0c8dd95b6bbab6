//! Pointwise operations. One walk cuts any layouts into contiguous blocks, and an operation is a
//! loop over such a block.

mod block;
mod casts;
mod floats;
mod integers;
#[cfg(test)]
mod tests;
mod walk;

use block::{Loop, each};
use fearless_simd::Level;
use ordinate_storage::Device;
use ordinate_tensor::{DType, MapRequest, Primitive, Result, with_bits};

/// Runs a pointwise operation on the CPU.
///
/// ```
/// use ordinate_tensor::{MapRequest, Operand, Pointwise, RawViewMut};
/// let mut row = [1, 2, 3];
/// let output = RawViewMut::from_slice(&mut row, &[3])?;
/// ordinate_kernels_cpu::map(MapRequest::new(Pointwise::Mul, &[Operand::Output, 2.into()], output)?)?;
/// assert_eq!(row, [2, 4, 6]);
/// # Ok::<(), ordinate_tensor::Error>(())
/// ```
pub fn map(request: MapRequest<'_>) -> Result<()> {
    map_at(Level::new(), request)
}

fn map_at(level: Level, request: MapRequest<'_>) -> Result<()> {
    let Some(parts) = request.into_parts() else { return Ok(()) };
    parts.output.expect_device(parts.op, "out", Device::Cpu)?;
    let program = Program::new(parts.primitive, parts.dtype, parts.output.dtype());
    // SAFETY: the program is that of the request.
    unsafe { walk::run(level, &program, parts) }
}

/// How to compute a block. Inputs and results are converted on the way, so that dtypes share loops.
struct Program {
    /// What `compute` reads each input as.
    inputs: [DType; 3],
    compute: Loop,
    /// What it writes.
    result: DType,
    /// Its time for an element, beyond that of moving it, as the bytes that could be moved instead.
    cost: usize,
}

impl Program {
    fn new(primitive: Primitive, dtype: DType, output: DType) -> Self {
        use Primitive::*;
        let working = casts::widened(dtype);
        let result = if output == DType::Bool { output } else { working };
        let (inputs, compute, result) = match primitive {
            Cast => casts::route(dtype, output),
            Where => {
                let compute: Loop = with_bits!(dtype, B => {
                    each!(|condition: u8, a: B, b: B| if condition != 0 { a } else { b })
                });
                return Self {
                    inputs: [DType::Bool, dtype, dtype],
                    compute,
                    result: dtype,
                    cost: 0,
                };
            }
            LogicalAnd => (DType::Bool, each!(|a: u8, b: u8| (a != 0) & (b != 0)), output),
            LogicalOr => (DType::Bool, each!(|a: u8, b: u8| (a | b) != 0), output),
            LogicalXor => (DType::Bool, each!(|a: u8, b: u8| (a != 0) ^ (b != 0)), output),
            _ if working == DType::F32 => (working, floats::of::<f32>(primitive), result),
            _ if working == DType::F64 => (working, floats::of::<f64>(primitive), result),
            _ => (working, integers::of(primitive, working), result),
        };
        let cost = match primitive {
            Pow | DivFloor | DivTrunc | Remainder => 48,
            Acos | Asin | Atan | Atan2 | Cos | Cosh | Exp | Log | Log1p | Sigmoid | Sin | Sinh
            | Tan | Tanh => 4 * working.size(),
            _ => 0,
        };
        Self { inputs: [inputs; 3], compute, result, cost }
    }
}

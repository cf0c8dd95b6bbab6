//! Pointwise operations. One walk cuts any layouts into contiguous blocks, and an operation is a
//! loop over such a block.

mod block;
mod casts;
mod floats;
mod integers;
mod pack;
mod rows;
#[cfg(test)]
mod tests;
mod tile;
mod walk;

use block::{Loops, each};
use fearless_simd::Level;
use ordinate_storage::Device;
use ordinate_tensor::{DType, MapRequest, Primitive, Result, with_bits};

use crate::math::select;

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
    /// What the loops read each input as.
    inputs: [DType; 3],
    loops: Loops,
    /// What they write.
    result: DType,
    /// Their time for an element, beyond that of moving it, as the bytes that could be moved instead.
    cost: usize,
}

impl Program {
    fn new(primitive: Primitive, dtype: DType, output: DType) -> Self {
        use {DType::Bool, Primitive::*};
        let working = casts::widened(dtype);
        let is_half = dtype.is_float() && working != dtype;
        let result = if output == Bool { output } else { working };
        let (input, loops, result) = match primitive {
            Cast => {
                let (input, cast, result) = casts::route(dtype, output);
                (input, cast.into(), result)
            }
            Where if dtype == Bool => (
                Bool,
                each!(|condition: u8, a: u8, b: u8| select(condition != 0, a, b) != 0).into(),
                Bool,
            ),
            Where => with_bits!(dtype, B => {
                (dtype, each!(|condition: u8, a: B, b: B| select(condition != 0, a, b)).into(), dtype)
            }),
            LogicalAnd => (Bool, each!(both |a: u8, b: u8| u8::from((a != 0) & (b != 0))), Bool),
            LogicalNot => (Bool, each!(both |a: u8| u8::from(a == 0)), Bool),
            LogicalOr => (Bool, each!(both |a: u8, b: u8| u8::from((a | b) != 0)), Bool),
            LogicalXor => (Bool, each!(both |a: u8, b: u8| u8::from((a != 0) ^ (b != 0))), Bool),
            Abs if is_half => (dtype, each!(both |a: u16| a & 0x7fff), dtype),
            Neg if is_half => (dtype, each!(both |a: u16| a ^ 0x8000), dtype),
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
        let first = if primitive == Where { Bool } else { input };
        Self { inputs: [first, input, input], loops, result, cost }
    }
}

//! Pointwise operations.

use ordinate_storage::{Context, LaunchShape};
use ordinate_tensor::{DType, Dims, Encoding, MapRequest, MergedDims, Primitive, Source};

use crate::{
    Origin, Result,
    code::Kernel,
    params::map::{MAP_LONGEST_PACK, MAP_PACKS, MAP_SINGLES, MAP_THREADS, MapDim, MapParams},
    sequence::{Sequence, is_hopper},
};

/// Kernels count bytes in 32 bits, so operands that reach further take several launches.
const MOST_REACH: usize = i32::MAX as usize;

/// Queues a pointwise operation on the context's GPU.
pub fn map(context: &Context, request: MapRequest<'_>) -> Result<()> {
    let Some(mut parts) = request.into_parts() else { return Ok(()) };
    let (dtype, output_dtype) = (parts.dtype, parts.output.dtype());
    let limits = context.device().limits()?;
    let mut sequence = Sequence::begin(context, dtype, limits)?;
    // Logic needs only to tell 0 from the rest, which spares bools the step that makes them 0 or 1.
    let is_logic = matches!(
        parts.primitive,
        Primitive::LogicalAnd
            | Primitive::LogicalNot
            | Primitive::LogicalOr
            | Primitive::LogicalXor
    );
    let dtype = if is_logic && dtype == DType::Bool { DType::U8 } else { dtype };
    let mut params = MapParams {
        primitive: parts.primitive as u32,
        dtype: dtype as u32,
        output_dtype: output_dtype as u32,
        is_float: dtype.is_float().into(),
        is_signed: (dtype.encoding() == Encoding::Signed).into(),
        ..Default::default()
    };
    let mut walk = Walk { widths: [output_dtype.size(); 4], ..Default::default() };
    walk.addresses[0] = Origin::write(&mut sequence.launch, &mut parts.output)?.address;
    for (input, source) in parts.inputs.iter().enumerate() {
        match source {
            Some(Source::Tensor(view)) => {
                walk.widths[1 + input] = view.dtype().size();
                walk.addresses[1 + input] = Origin::read(&mut sequence.launch, view)?.address;
            }
            Some(Source::Output) => walk.addresses[1 + input] = walk.addresses[0],
            Some(Source::Constant { bits, .. }) => params.constants[input] = *bits,
            None => {}
        }
        params.constant_inputs |= u32::from(walk.addresses[1 + input] == 0) << input;
    }
    let merged = MergedDims::in_memory_order(parts.output.shape(), parts.layouts());
    let in_bytes =
        |strides: [isize; 4]| std::array::from_fn(|at| strides[at] * walk.widths[at] as isize);
    walk.dims = merged.dims().iter().map(|&(size, strides)| (size, in_bytes(strides))).collect();

    let kernel = kernel_of(parts.primitive, output_dtype.size());
    let pack_len = MAP_LONGEST_PACK.min(16 / dtype.size().max(output_dtype.size()) as u32);
    walk.for_each_part(&mut |part| {
        let blocks = part.describe(&mut params, pack_len);
        // The kernels touch no memory until all earlier work has ended, whoever queued it.
        let shape = LaunchShape {
            overlaps_previous: is_hopper(limits),
            ..LaunchShape::new(blocks, MAP_THREADS)
        };
        // SAFETY: the dims walk this part of every operand, in packs that are aligned.
        unsafe { sequence.run(kernel, shape, &params) }
    })
}

/// The kernel that has a primitive.
fn kernel_of(primitive: Primitive, output_width: usize) -> Kernel {
    use Primitive::*;
    match primitive {
        Abs | Add | BitwiseAnd | BitwiseOr | BitwiseXor | Ceil | Cube | Floor | Frac | Maximum
        | Minimum | Mul | Neg | Round | Sign | Square | Sub | Trunc => Kernel::MapBinary,
        AddScaled | Clamp | Lerp | SubScaled => Kernel::MapTernary,
        Eq | Le | LogicalAnd | LogicalNot | LogicalOr | LogicalXor | Lt | Ne => Kernel::MapTest,
        Where => Kernel::MapWhere,
        Acos | Asin | Atan | Cos | Cosh | Exp | InverseSquare | Log | Log1p | Reciprocal
        | Rsqrt | Sigmoid | Sin | Sinh | Sqrt | Tan | Tanh => Kernel::MapFunction,
        Atan2 | Div | DivFloor | DivTrunc | Pow | Remainder | RoundCoarse | RoundFine => {
            Kernel::MapQuotient
        }
        Cast => {
            let kernels = [Kernel::MapCast1, Kernel::MapCast2, Kernel::MapCast4, Kernel::MapCast8];
            kernels[output_width.ilog2() as usize]
        }
    }
}

/// The elements of the output and the inputs. An input that is not in memory has the address 0.
#[derive(Clone, Default)]
struct Walk {
    addresses: [u64; 4],
    widths: [usize; 4],
    /// Outermost first, with strides in bytes.
    dims: Dims<(usize, [isize; 4])>,
}

impl Walk {
    fn count(&self) -> usize {
        self.dims.iter().map(|dim| dim.0).product()
    }

    /// Halves the dim that reaches furthest, until each part is within reach.
    fn for_each_part(&self, visit: &mut dyn FnMut(&Walk) -> Result<()>) -> Result<()> {
        let reach = |dim: &usize| {
            let (size, strides) = self.dims[*dim];
            (size - 1) * strides.map(isize::unsigned_abs).into_iter().fold(0, usize::max)
        };
        let total: usize = (0..self.dims.len()).map(|dim| reach(&dim)).sum();
        let furthest = (0..self.dims.len()).max_by_key(reach).filter(|_| total > MOST_REACH);
        let Some(dim) = furthest else { return visit(self) };
        let ((size, strides), mut part) = (self.dims[dim], self.clone());
        // A power of two keeps the second part as aligned as the first.
        let first = size.next_power_of_two() / 2;
        part.dims[dim].0 = first;
        part.for_each_part(visit)?;
        part.dims[dim].0 = size - first;
        for (address, bytes) in part.addresses.iter_mut().zip(strides) {
            *address = address.wrapping_add_signed(first as i64 * bytes as i64);
        }
        part.for_each_part(visit)
    }

    /// Whether each operand has a row's elements in aligned packs of `len`, or only one of them.
    fn has_packs(&self, len: usize) -> bool {
        let Some(((size, along), outer)) = self.dims.split_last() else { return false };
        let is_packed = |at: usize| {
            let starts = outer.iter().fold(self.addresses[at], |all, dim| all | dim.1[at] as u64);
            along[at] == self.widths[at] as isize
                && starts.is_multiple_of((len * self.widths[at]) as u64)
        };
        (outer.is_empty() || size.is_multiple_of(len))
            && (0..4).all(|at| along[at] == 0 || is_packed(at))
    }

    /// Fills in the walk, for packs of `pack_len` elements. Gives the blocks.
    fn describe(&self, params: &mut MapParams, pack_len: u32) -> u32 {
        let describe = |&(size, strides): &(usize, [isize; 4])| {
            let (size, power) = (size as u32, size.next_power_of_two() as u64);
            let multiplier = ((power - u64::from(size)) << 32) / u64::from(size) + 1;
            let bytes = strides.map(|bytes| bytes as i32);
            MapDim { size, multiplier: multiplier as u32, shift: power.ilog2(), bytes }
        };
        if let Some((outermost, inner)) = self.dims.split_first() {
            params.outermost = describe(outermost);
            params.inner_dims = inner.len() as u32;
            params
                .inner
                .iter_mut()
                .zip(inner.iter().rev())
                .for_each(|(to, dim)| *to = describe(dim));
        }
        let along = self.dims.last().map_or([0; 4], |dim| dim.1);
        params.repeated_inputs =
            (0..3).map(|input| u32::from(along[1 + input] == 0) << input).sum();
        params.addresses = self.addresses;
        params.count = self.count() as u32;
        params.packed =
            if self.has_packs(pack_len as usize) { params.count / pack_len * pack_len } else { 0 };
        params.packed_blocks = params.packed.div_ceil(MAP_THREADS * pack_len * MAP_PACKS);
        params.packed_blocks
            + (params.count - params.packed).div_ceil(MAP_THREADS * MAP_SINGLES.max(pack_len))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn walk(input: u64, dims: &[(usize, [isize; 4])]) -> Walk {
        Walk { addresses: [256, input, 0, 0], widths: [4; 4], dims: dims.into() }
    }

    #[test]
    fn packs_need_aligned_rows() {
        assert!(walk(512, &[(1001, [4, 4, 0, 0])]).has_packs(4));
        assert!(!walk(516, &[(1001, [4, 4, 0, 0])]).has_packs(4));
        assert!(walk(516, &[(9, [32, 4, 0, 0]), (8, [4, 0, 0, 0])]).has_packs(4));
        assert!(!walk(512, &[(9, [32, 36, 0, 0]), (8, [4, 4, 0, 0])]).has_packs(4));
        assert!(!walk(512, &[(9, [32, 32, 0, 0]), (6, [4, 4, 0, 0])]).has_packs(4));
    }

    #[test]
    fn parts_fit_in_32_bits_and_cover_the_whole() {
        let mut next = 256;
        let whole = walk(512, &[(3, [5 << 32, 0, 0, 0]), (5 << 30, [4, 4, 0, 0])]);
        let mut visit = |part: &Walk| {
            assert!(4 * (part.count() - 1) <= MOST_REACH && part.dims[0].0 == 1);
            assert_eq!(part.addresses[0], next);
            next += 4 * part.count() as u64;
            Ok(())
        };
        whole.for_each_part(&mut visit).unwrap();
        assert_eq!(next, 256 + (15 << 32));
    }
}

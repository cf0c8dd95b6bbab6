//! Ranges and random numbers. A block is computed in a wide dtype, and cast into its place.

use std::{array, f64::consts::TAU};

use fearless_simd::Level;
use ordinate_storage::Device;
use ordinate_tensor::{
    DType, Element, Encoding, GenerateRequest, Line, MapRequest, Operand, Pointwise, RawView,
    RawViewMut, Result, Series, with_element,
};

use crate::{
    map,
    math::{self, Real, select},
    parallel::{self, num_threads},
    simd::dispatch,
};

/// A multiple of the four words that the generator gives at a time.
const BLOCK: usize = 4096;
const ELEMENTS_PER_THREAD: usize = 1 << 16;

/// Writes a series on the CPU.
///
/// ```
/// use ordinate_tensor::{DType, GenerateSpec, RawViewMut};
/// let (mut row, spec) = ([0; 3], GenerateSpec::linspace(2.into(), 8.into(), 3, DType::I32)?);
/// ordinate_kernels_cpu::generate(spec.into_request(RawViewMut::from_slice(&mut row, &[3])?)?)?;
/// assert_eq!(row, [2, 5, 8]);
/// # Ok::<(), ordinate_tensor::Error>(())
/// ```
pub fn generate(request: GenerateRequest<'_>) -> Result<()> {
    let Some((series, mut output)) = request.into_parts() else { return Ok(()) };
    output.expect_device("generate", "out", Device::Cpu)?;
    let (len, level) = (output.layout().numel(), Level::new());
    let blocks: Box<dyn Iterator<Item = _> + Send> = with_element!(output.dtype(), T => {
        let elements = output.elements_mut::<T>()?.into_slice().expect("it is contiguous");
        Box::new(elements.chunks_mut(BLOCK).map(|block| RawViewMut::from_slice(block, &[block.len()])))
    });
    let threads = parallel::threads_for(len, ELEMENTS_PER_THREAD, num_threads());
    parallel::try_for_each(threads, blocks.enumerate(), |scratch, (index, block)| {
        write_block(level, &series, [index * BLOCK, len - 1].map(|at| at as u64), scratch, block?)
    })
}

/// Writes the elements from index `first` on, of a series whose last index is `last`.
fn write_block(
    level: Level,
    series: &Series,
    [first, last]: [u64; 2],
    scratch: &mut Vec<u64>,
    block: RawViewMut<'_>,
) -> Result<()> {
    let dtype = block.dtype();
    scratch.resize(block.layout().numel().next_multiple_of(4), 0);
    match *series {
        Series::Steps { start, whole, numerator, denominator } => {
            let is_signed = dtype.encoding() == Encoding::Signed;
            steps(level, scratch, first, [start, whole, numerator, denominator], is_signed);
            cast_into(block, scratch)
        }
        Series::Line(ref line) => {
            let points = bytemuck::cast_slice_mut(scratch);
            dispatch!(level, _simd => points_of(line, points, first, last, !dtype.is_float()));
            cast_into(block, points)
        }
        Series::Uniform { seed } | Series::Normal { seed } => {
            let bits = matches!(series, Series::Uniform { .. }).then(|| dtype.significand_bits());
            if dtype == DType::F64 {
                random_words(level, bytemuck::cast_slice_mut(scratch), first / 2, seed);
                let floats = bytemuck::cast_slice_mut(scratch);
                dispatch!(level, _simd => distribute(floats, bits, f64_fraction));
                return cast_into(block, floats);
            }
            let half = scratch.len() / 2;
            random_words(level, bytemuck::cast_slice_mut(&mut scratch[..half]), first / 4, seed);
            let floats = bytemuck::cast_slice_mut(&mut scratch[..half]);
            dispatch!(level, _simd => distribute(floats, bits, f32_fraction));
            cast_into(block, floats)
        }
    }
}

fn cast_into<T: Element>(block: RawViewMut<'_>, elements: &[T]) -> Result<()> {
    let source = RawView::from_slice(&elements[..block.shape()[0]], block.shape())?;
    map(MapRequest::new(Pointwise::Cast(block.dtype()), &[Operand::Tensor(source)], block)?)
}

fn steps(level: Level, elements: &mut [u64], first: u64, parts: [u64; 4], is_signed: bool) {
    let [start, whole, numerator, denominator] = parts;
    let start = start.wrapping_add(whole.wrapping_mul(first));
    let fraction = u128::from(numerator) * u128::from(first);
    let start = start.wrapping_add((fraction / u128::from(denominator)) as u64);
    // Within a block, the fraction's numerator stays below 2^61, and its nearest quotient
    // is the floor or 1 more.
    let (carried, inverse) =
        ((fraction % u128::from(denominator)) as i64, (denominator as f64).recip());
    dispatch!(level, _simd => {
        for (at, element) in elements.iter_mut().enumerate() {
            *element = start.wrapping_add(whole.wrapping_mul(at as u64));
        }
        for (at, element) in elements.iter_mut().enumerate().filter(|_| numerator > 0) {
            let total = carried + numerator as i64 * at as i64;
            let estimate = ((total as f64).mul_add(inverse, f64::ROUNDER).to_bits() & 0xffff) as i64;
            let rest = total - estimate * denominator as i64;
            let floor = element.wrapping_add_signed(estimate - i64::from(rest < 0));
            *element = floor.wrapping_add((is_signed & ((floor as i64) < 0) & (rest != 0)).into());
        }
    });
}

#[inline(always)]
fn points_of(line: &Line, points: &mut [f64], first: u64, last: u64, snaps: bool) {
    let Line { ends: [start, end], step, middle, base, exact } = *line;
    for (at, point) in points.iter_mut().enumerate() {
        let index = first as f64 + f64::from(at as i32);
        let is_early = index < middle as f64;
        *point = select(is_early, index, index - last as f64)
            .mul_add(step, select(is_early, start, end));
    }
    if let Some(base) = base {
        for point in &mut *points {
            *point = math::pow(base, *point);
        }
    }
    for (index, element) in [(last, exact[1]), (0, exact[0])] {
        if let Some(point) = index.checked_sub(first).and_then(|at| points.get_mut(at as usize)) {
            *point = element;
        }
    }
    for point in points.iter_mut().filter(|_| snaps) {
        let whole = point.nearest_whole();
        *point = select((whole - *point).abs() <= whole.abs() * Line::SNAP, whole, *point);
    }
}

/// Philox4x32-10 of each counter from `first` on.
fn random_words(level: Level, groups: &mut [[u32; 4]], first: u64, seed: u64) {
    dispatch!(level, _simd => {
        for (at, group) in groups.iter_mut().enumerate() {
            *group = philox(first + at as u64, seed);
        }
    });
}

#[inline(always)]
fn philox(counter: u64, seed: u64) -> [u32; 4] {
    let halves = |word: u64| [word as u32, (word >> 32) as u32];
    let ([mut a, mut b], [mut c, mut d], mut key) = (halves(counter), [0u32; 2], halves(seed));
    for _ in 0..10 {
        let (first, second) =
            (halves(u64::from(a) * 0xd251_1f53), halves(u64::from(c) * 0xcd9e_8d57));
        [a, b, c, d] = [second[1] ^ b ^ key[0], second[0], first[1] ^ d ^ key[1], first[0]];
        key = [key[0].wrapping_add(0x9e37_79b9), key[1].wrapping_add(0xbb67_ae85)];
    }
    [a, b, c, d]
}

/// The top `bits` of the word that a float's place holds, as a fraction.
#[inline(always)]
fn f32_fraction(word: f32, bits: u32) -> f32 {
    (word.to_bits() & u32::MAX << (32 - bits)) as f32 * 0.5f32.powi(32)
}

#[inline(always)]
fn f64_fraction(word: f64, bits: u32) -> f64 {
    (word.to_bits() & u64::MAX << (64 - bits)) as f64 * 0.5f64.powi(64)
}

/// Turns words into uniform floats of so many `bits`, or else into normal ones.
#[inline(always)]
fn distribute<F: Real>(floats: &mut [F], bits: Option<u32>, fraction: impl Fn(F, u32) -> F) {
    if let Some(bits) = bits {
        return floats.iter_mut().for_each(|float| *float = fraction(*float, bits));
    }
    let (all, half_step) = (8 * size_of::<F>() as u32, F::either(0.5f32.powi(33), 0.5f64.powi(65)));
    for pair in floats.as_chunks_mut::<2>().0 {
        let [first, second] = array::from_fn(|at| fraction(pair[at], all));
        let radius = (math::log(first + half_step) * F::of(-2.0)).sqrt();
        let angle = second * F::of(TAU);
        *pair = [radius * math::cos(angle), radius * math::sin(angle)];
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn philox_gives_its_published_answer() {
        assert_eq!(super::philox(0, 0), [0x6627_e8d5, 0xe169_c58d, 0xbc57_ac4c, 0x9b00_dbd8]);
    }
}

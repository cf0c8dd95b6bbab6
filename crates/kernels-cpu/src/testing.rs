//! What the unit tests share.

use std::cmp::Ordering;

use fastrand::Rng;
use fearless_simd::Level;
use ordinate_tensor::{DType, Element, Encoding, Layout, Order, RawView, RawViewMut, bf16, f16};

use crate::simd::Word;

/// Lengths on either side of each vector, network, sample and block size.
pub const SIZES: [usize; 25] = [
    1, 2, 15, 16, 17, 63, 64, 65, 127, 128, 129, 255, 256, 257, 513, 1023, 1024, 1025, 2047, 2048,
    2049, 8191, 8192, 8193, 20_000,
];

/// Every instruction set that this machine can run.
pub fn levels() -> impl Iterator<Item = Level> {
    let mut levels = vec![Level::baseline()];
    #[cfg(target_arch = "x86_64")]
    {
        levels.extend(Level::new().as_avx2().map(Level::Avx2));
        levels.extend(Level::new().as_avx512().map(Level::Avx512));
    }
    levels.into_iter()
}

/// Random, few-valued, all-largest, rising and falling words.
pub fn patterns<B: Word>(len: usize) -> [Vec<B>; 5] {
    let mut random = Rng::with_seed(len as u64);
    let any: Vec<B> = (0..len).map(|_| B::truncate(random.u64(..))).collect();
    let few = (0..len).map(|_| B::truncate(random.i64(-1..2) as u64)).collect();
    let mut rising = any.clone();
    rising.sort_unstable();
    let falling = rising.iter().rev().copied().collect();
    [any, few, vec![B::MAX; len], rising, falling]
}

/// A layout with permuted, stepped, flipped and, if it `may_repeat`, expanded dims.
pub fn any_layout(random: &mut Rng, shape: [usize; 3], may_repeat: bool) -> Layout {
    let (mut dims, mut strides, mut next) = ([2, 1, 0], [0; 3], 1);
    if random.bool() {
        random.shuffle(&mut dims);
    }
    for dim in dims {
        let factor: isize = match random.u8(..16) {
            0 if may_repeat => 0,
            1 => -1,
            2 => 2,
            _ => 1,
        };
        strides[dim] = next * factor;
        next *= shape[dim] as isize * factor.abs().max(1);
    }
    Layout::spanning("test", &shape, &strides).unwrap()
}

pub fn position(layout: &Layout, index: [usize; 3]) -> usize {
    let steps = index.iter().zip(layout.strides()).map(|(&index, stride)| index as isize * stride);
    layout.offset().checked_add_signed(steps.sum()).unwrap()
}

pub fn view<'a, T: Element>(elements: &'a [T], layout: &Layout) -> RawView<'a> {
    let flat = RawView::from_slice(elements, &[elements.len()]).unwrap();
    flat.with_layout("test", layout.clone()).unwrap()
}

pub fn view_mut<'a, T: Element>(elements: &'a mut [T], layout: &Layout) -> RawViewMut<'a> {
    let len = elements.len();
    RawViewMut::from_slice(elements, &[len]).unwrap().with_layout("test", layout.clone()).unwrap()
}

fn all_bits(dtype: DType) -> u64 {
    u64::MAX >> (64 - 8 * dtype.size())
}

/// Compares as the dtype's own numbers do, with no use of keys.
pub fn compare(dtype: DType, order: Order, a: u64, b: u64) -> Ordering {
    let float = |bits: u64| match dtype {
        DType::F16 => f16::from_bits(bits as u16).to_f64(),
        DType::BF16 => bf16::from_bits(bits as u16).to_f64(),
        DType::F32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    };
    let unused = 64 - 8 * dtype.size();
    let signed = |bits: u64| i128::from((bits << unused) as i64 >> unused);
    let rising = match dtype.encoding() {
        Encoding::Unsigned => a.cmp(&b),
        Encoding::Signed if order.by_magnitude => signed(a).abs().cmp(&signed(b).abs()),
        Encoding::Signed => signed(a).cmp(&signed(b)),
        Encoding::Float { .. } => {
            let [a, b] = [a, b].map(float).map(|x| if order.by_magnitude { x.abs() } else { x });
            a.partial_cmp(&b).unwrap_or(a.is_nan().cmp(&b.is_nan()))
        }
    };
    if order.descending { rising.reverse() } else { rising }
}

pub fn hostile_bits(random: &mut Rng, dtype: DType, len: usize) -> Vec<u64> {
    let all = all_bits(dtype);
    let sign = all ^ (all >> 1);
    let infinity = match dtype.encoding() {
        Encoding::Float { infinity } => infinity,
        _ => 2,
    };
    let odd =
        [0, 1, infinity - 1, infinity, infinity + 1, all >> 1].map(|bits| [bits, bits | sign]);
    let odd = odd.as_flattened();
    let (common, base, pattern) = (odd[random.usize(..odd.len())], random.u64(..), random.u8(..9));
    let mask = if dtype == DType::Bool { 1 } else { all };
    let mut bits: Vec<_> = (0..len)
        .map(|index| match pattern {
            0 => common,
            1 => odd[random.usize(..odd.len())],
            2 if random.u8(..100) > 0 => common,
            3 if index % 64 == 0 => common,
            4 => base ^ random.u64(..300),
            5 if index < len - len / 5 => common,
            _ => random.u64(..),
        })
        .map(|bits| bits & mask)
        .collect();
    if pattern == 6 {
        let order = Order { descending: random.bool(), by_magnitude: false };
        bits.sort_by(|&a, &b| compare(dtype, order, a, b));
    }
    bits
}

pub fn from_bits<T: Element>(bits: &[u64]) -> Vec<T> {
    let read =
        |bits: &u64| bytemuck::checked::pod_read_unaligned(&bits.to_le_bytes()[..size_of::<T>()]);
    bits.iter().map(read).collect()
}

/// Calls a generic function with each [`Word`].
macro_rules! for_each_width {
    ($test:ident) => {
        $test::<u8>();
        $test::<u16>();
        $test::<u32>();
        $test::<u64>();
    };
}
pub(crate) use for_each_width;

//! What the unit tests share.

use fastrand::Rng;
use fearless_simd::Level;
use ordinate_tensor::{Element, Layout, RawView, RawViewMut};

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

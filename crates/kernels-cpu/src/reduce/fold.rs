//! What a fold provides.

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use fearless_simd::Simd;

use super::{lines::Lines, plan::Knack};
use crate::simd::dispatch;

/// The spare words per row that a fold gets, with rows rounded up to a multiple of 8.
pub const SPARE_WORDS: usize = 3;

/// One tile, and room to work on it.
pub struct Work<'a> {
    pub lines: Lines<'a>,
    /// The position of each row's first element here, and its distance to the next.
    pub position: u64,
    pub position_step: u64,
    pub spare: &'a mut [u64],
}

/// One fold. The methods that take `simd` must be `#[inline(always)]`, and give the same bits in
/// every instruction set.
pub trait Folder: Sync {
    /// What is kept of some elements of a row.
    type Total: Pod;

    fn knack(&self) -> Knack {
        Knack::default()
    }

    /// The total of no elements.
    fn empty(&self) -> Self::Total {
        bytemuck::Zeroable::zeroed()
    }

    /// The total of each line.
    fn along<S: Simd>(&self, simd: S, work: &mut Work, totals: &mut [Self::Total]);

    /// For each place in a line, the total of all lines.
    fn across<S: Simd>(&self, simd: S, work: &mut Work, totals: &mut [Self::Total]);

    fn merge(&self, earlier: Self::Total, later: Self::Total) -> Self::Total;

    /// A row's result: the bits of an f64 if it is computed in floats, or else its own.
    fn value(&self, total: Self::Total) -> u64;

    /// A row's index, if the fold has one.
    fn position(&self, _: Self::Total) -> u64 {
        0
    }
}

/// A [`Folder`] over slices of totals, given as bytes, so that the engine is compiled once.
pub trait Kernel: Sync {
    fn knack(&self) -> Knack;
    fn total_bytes(&self) -> usize;
    fn clear(&self, totals: &mut [u8]);
    fn along(&self, work: &mut Work, totals: &mut [u8]);
    fn across(&self, work: &mut Work, totals: &mut [u8]);
    fn merge(&self, earlier: &mut [u8], later: &[u8]);
    fn values(&self, totals: &[u8], values: &mut [u64]);
    fn positions(&self, totals: &[u8], positions: &mut [u64]);
}

impl<F: Folder> Kernel for F {
    fn knack(&self) -> Knack {
        Folder::knack(self)
    }

    fn total_bytes(&self) -> usize {
        size_of::<F::Total>()
    }

    fn clear(&self, totals: &mut [u8]) {
        cast_slice_mut(totals).fill(self.empty());
    }

    fn along(&self, work: &mut Work, totals: &mut [u8]) {
        dispatch!(work.lines.level, simd => Folder::along(self, simd, work, cast_slice_mut(totals)))
    }

    fn across(&self, work: &mut Work, totals: &mut [u8]) {
        dispatch!(work.lines.level, simd => Folder::across(self, simd, work, cast_slice_mut(totals)))
    }

    fn merge(&self, earlier: &mut [u8], later: &[u8]) {
        for (earlier, &later) in cast_slice_mut(earlier).iter_mut().zip(cast_slice(later)) {
            *earlier = Folder::merge(self, *earlier, later);
        }
    }

    fn values(&self, totals: &[u8], values: &mut [u64]) {
        values.iter_mut().zip(cast_slice(totals)).for_each(|(to, &total)| *to = self.value(total));
    }

    fn positions(&self, totals: &[u8], positions: &mut [u64]) {
        let totals = cast_slice(totals);
        positions.iter_mut().zip(totals).for_each(|(to, &total)| *to = self.position(total));
    }
}

/// Cuts spare words into `N` slices of `len` elements.
#[inline(always)]
pub fn planes<T: Pod, const N: usize>(spare: &mut [u64], len: usize) -> [&mut [T]; N] {
    const { assert!(N <= SPARE_WORDS) };
    let mut rest = spare;
    std::array::from_fn(|_| {
        let (plane, others) = std::mem::take(&mut rest).split_at_mut(len.next_multiple_of(8));
        rest = others;
        &mut cast_slice_mut(plane)[..len]
    })
}

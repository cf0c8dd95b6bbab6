//! The first element with the least key, and its position.

use fearless_simd::prelude::*;
use ordinate_tensor::{DType, Order};

use super::fold::{Folder, Work};
use crate::{
    key::KeyMap,
    parallel::ranges,
    simd::{Vector, Word, load, load_padded, read_ahead, store},
};

/// The lines that a vector of rows goes down before it returns to memory.
const STRIDE: usize = 8;

pub struct Extreme<B> {
    map: KeyMap<B>,
    /// A NaN's key, which is taken from all keys. That wraps the others around it, so a NaN wins.
    origin: B,
    /// The bits that the value keeps.
    kept: u64,
    /// Without indices, a position only matters among elements that share a key but not their bits.
    has_indices: bool,
}

impl<B: Word> Extreme<B> {
    pub fn new(dtype: DType, order: Order, has_indices: bool) -> Self {
        let map = KeyMap::new(dtype.encoding(), order);
        Self {
            map: if dtype == DType::Bool { map.capped(B::ONE) } else { map },
            origin: if dtype.is_float() { map.key(B::MAX) } else { B::ZERO },
            kept: B::MAX.into() >> u32::from(order.by_magnitude),
            has_indices,
        }
    }

    #[inline(always)]
    fn key(&self, bits: B) -> B {
        B::truncate(self.map.key(bits).into().wrapping_sub(self.origin.into()))
    }

    #[inline(always)]
    fn keys<S: Simd>(&self, simd: S, bits: Vector<B, S>) -> Vector<B, S> {
        self.map.keys(simd, bits) - self.origin
    }

    /// The bits of the best element of at least one vector, if its key tells them.
    #[inline(always)]
    fn best_bits<S: Simd>(&self, simd: S, line: &[B]) -> Option<B> {
        let lanes = Vector::<B, S>::LEN;
        let mut least = self.keys(simd, load(simd, line, line.len() - lanes));
        for vector in line.chunks_exact(lanes) {
            read_ahead(vector);
            least = least.min(self.keys(simd, load(simd, vector, 0)));
        }
        let key = least.reduce_min().into().wrapping_add(self.origin.into());
        Some(self.map.bits(B::truncate(key))).filter(|&bits| !self.map.is_merged(bits))
    }

    /// The index of the best element of at least one vector. Each lane keeps its least key, and the
    /// number of the first vector that had it.
    #[inline(always)]
    fn best_index<S: Simd>(&self, simd: S, line: &[B]) -> usize {
        let lanes = Vector::<B, S>::LEN;
        let last = line.len() - lanes;
        let none = Vector::<B, S>::splat(simd, B::MAX);
        let zero = Vector::<B, S>::splat(simd, B::ZERO);
        let (mut least, mut numbers, mut number) = (none, zero, zero);
        // The last vector overlaps the one before it.
        for at in (0..line.len().div_ceil(lanes)).map(|vector| last.min(vector * lanes)) {
            read_ahead(&line[at..at + lanes]);
            let keys = self.keys(simd, load(simd, line, at));
            numbers = keys.simd_lt(least).select(number, numbers);
            least = least.min(keys);
            number += B::ONE;
        }
        let is_least = least.simd_eq(least.reduce_min());
        let first = is_least.select(numbers, none).reduce_min();
        let lane = (is_least & numbers.simd_eq(first)).to_bitmask().trailing_zeros();
        last.min(first.into() as usize * lanes) + lane as usize
    }
}

impl<B: Word> Folder for Extreme<B> {
    /// The bits and the position.
    type Total = [u64; 2];

    #[inline(always)]
    fn along<S: Simd>(&self, simd: S, work: &mut Work, totals: &mut [[u64; 2]]) {
        let lines = work.lines.bits::<B>();
        for (line, total) in totals.iter_mut().enumerate() {
            let line = lines.slice(line);
            let index = if line.len() < Vector::<B, S>::LEN {
                (0..line.len()).min_by_key(|&at| self.key(line[at])).unwrap_or(0)
            } else if !self.has_indices
                && let Some(bits) = self.best_bits(simd, line)
            {
                *total = [bits.into(), 0];
                continue;
            } else {
                self.best_index(simd, line)
            };
            *total = [line[index].into(), work.position + index as u64 * work.position_step];
        }
    }

    #[inline(always)]
    fn across<S: Simd>(&self, simd: S, work: &mut Work, totals: &mut [[u64; 2]]) {
        let (lines, lanes, len) = (work.lines.bits::<B>(), Vector::<B, S>::LEN, totals.len());
        let padded = len.next_multiple_of(lanes);
        let (best, numbers) =
            bytemuck::cast_slice_mut(work.spare)[..2 * padded].split_at_mut(padded);
        best[..len].copy_from_slice(lines.slice(0));
        numbers.fill(B::ZERO);
        for stride in ranges(lines.across().0 - 1, STRIDE) {
            for at in (0..len).step_by(lanes) {
                let (mut bits, mut number) = (load(simd, best, at), load(simd, numbers, at));
                let mut least = self.keys(simd, bits);
                for line in stride.start + 1..stride.end + 1 {
                    let rest = &lines.slice(line)[at..];
                    let next = if rest.len() < lanes {
                        load_padded(simd, rest)
                    } else {
                        load(simd, rest, 0)
                    };
                    let keys = self.keys(simd, next);
                    let wins = keys.simd_lt(least);
                    number =
                        wins.select(Vector::<B, S>::splat(simd, B::truncate(line as u64)), number);
                    (bits, least) = (wins.select(next, bits), least.min(keys));
                }
                store::<B, S>(bits, best, at);
                store::<B, S>(number, numbers, at);
            }
        }
        for ((total, &bits), &line) in totals.iter_mut().zip(&*best).zip(&*numbers) {
            *total = [bits.into(), work.position + line.into() * work.position_step];
        }
    }

    fn merge(&self, earlier: [u64; 2], later: [u64; 2]) -> [u64; 2] {
        let rank = |[bits, position]: [u64; 2]| (self.key(B::truncate(bits)), position);
        std::hint::select_unpredictable(rank(later) < rank(earlier), later, earlier)
    }

    fn value(&self, [bits, _]: [u64; 2]) -> u64 {
        bits & self.kept
    }

    fn position(&self, [_, position]: [u64; 2]) -> u64 {
        position
    }
}

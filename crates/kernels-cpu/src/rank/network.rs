//! Sorting each lane of a column of vectors, eight vectors at a time in registers.
//!
//! This is a bitonic sort with three stages to a step. Storing after each exchange costs twice as much.

use std::array;

use fearless_simd::prelude::*;

use crate::simd::{Vector, Word, load, store};

const WAYS: usize = 8;
/// The vectors past a column's end that sorting it overwrites.
pub const SPARE: usize = 2;

/// The places that a step reads, and those that it writes in order.
type Step = [[u16; WAYS]; 2];

#[derive(Default)]
pub struct Network {
    len: usize,
    /// The first ones sort any vectors, and the others merge bitonic ones.
    steps: Vec<Step>,
}

impl Network {
    /// Becomes the network for columns of `len` vectors.
    pub fn fit(&mut self, len: usize) {
        if len == self.len {
            return;
        }
        self.len = len;
        self.steps.clear();
        (0..len)
            .step_by(WAYS)
            .for_each(|first| self.push(array::from_fn(|way| first + way), false));
        for level in WAYS.ilog2() + 1..=len.next_power_of_two().ilog2() {
            // A last run with no second half is in order already.
            let end = len.min((len - (1 << (level - 1))).next_multiple_of(1 << level));
            // Each pass settles three bits of a place. The last may repeat some.
            for top in (1..=level).rev().step_by(3) {
                let (span, is_mirrored) = (WAYS.max(1 << top), top == level);
                let stride = span / WAYS;
                for start in (0..end).step_by(span) {
                    for offset in 0..stride {
                        let upper = if is_mirrored { stride - 1 - offset } else { offset };
                        let place = |way| {
                            start + way * stride + if way < WAYS / 2 { offset } else { upper }
                        };
                        if place(1) < len {
                            self.push(array::from_fn(place), is_mirrored);
                        }
                    }
                }
            }
        }
    }

    /// Places past the end read the largest word from one spare vector, and write to the other.
    fn push(&mut self, places: [usize; WAYS], is_mirrored: bool) {
        let clamped = |spare| places.map(|at| if at < self.len { at } else { spare } as u16);
        let (mut from, to) = (clamped(self.len), clamped(self.len + 1));
        if is_mirrored {
            from[WAYS / 2..].reverse();
        }
        self.steps.push([from, to]);
    }

    /// Sorts the column that `keys` starts with.
    #[inline(always)]
    pub fn run<B: Word, S: Simd>(&self, simd: S, keys: &mut [B]) {
        let largest = Vector::<B, S>::splat(simd, B::MAX);
        store::<B, S>(largest, keys, self.len * Vector::<B, S>::LEN);
        let (sorts, merges) = self.steps.split_at(self.len.div_ceil(WAYS));
        for step in sorts {
            run_step::<B, S, true>(simd, keys, step);
        }
        for step in merges {
            run_step::<B, S, false>(simd, keys, step);
        }
    }
}

#[inline(always)]
fn run_step<B: Word, S: Simd, const SORTS: bool>(simd: S, keys: &mut [B], [from, to]: &Step) {
    let lanes = Vector::<B, S>::LEN;
    let mut vectors = [Vector::<B, S>::splat(simd, B::ZERO); WAYS];
    for way in 0..WAYS {
        vectors[way] = load(simd, keys, usize::from(from[way]) * lanes);
    }
    macro_rules! order {
        ($($low:literal $high:literal),*) => {{$(
            let (a, b) = (vectors[$low], vectors[$high]);
            (vectors[$low], vectors[$high]) = (a.min(b), a.max(b));
        )*}};
    }
    if SORTS {
        order!(0 1, 2 3, 4 5, 6 7, 0 2, 1 3, 4 6, 5 7, 1 2, 5 6);
        order!(0 4, 1 5, 2 6, 3 7, 2 4, 3 5, 1 2, 3 4, 5 6);
    } else {
        order!(0 4, 1 5, 2 6, 3 7, 0 2, 1 3, 4 6, 5 7, 0 1, 2 3, 4 5, 6 7);
    }
    for way in 0..WAYS {
        store::<B, S>(vectors[way], keys, usize::from(to[way]) * lanes);
    }
}

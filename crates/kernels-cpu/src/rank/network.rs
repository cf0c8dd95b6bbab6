//! Sorting each lane of a column of vectors, eight vectors at a time in registers.
//!
//! This is a bitonic sort with three stages to a step. Storing after each exchange costs twice as much.

use std::array;

use fearless_simd::prelude::*;

use crate::simd::{Vector, Word, load, prefetch, store};

const WAYS: usize = 8;
/// The vectors past a column's end that sorting it overwrites.
pub const SPARE: usize = 2;

/// The words at which the vectors start that a step reads, and those that it writes in order.
type Step = [[u32; WAYS]; 2];

#[derive(Default)]
pub struct Network {
    len: usize,
    lanes: usize,
    /// The first ones sort any vectors, and the others merge bitonic ones.
    steps: Vec<Step>,
    /// A rank that is settled after this many of the steps.
    early: (Option<usize>, usize),
}

impl Network {
    /// Becomes the network for columns of `len` vectors of `lanes` words, that settles `rank` first.
    pub fn fit(&mut self, len: usize, lanes: usize, rank: Option<usize>) {
        if (len, lanes, rank) == (self.len, self.lanes, self.early.0) {
            return;
        }
        (self.len, self.lanes) = (len, lanes);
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
        self.early = (rank, rank.map_or(self.steps.len(), |rank| self.put_first(rank)));
    }

    /// Moves the steps that a rank does not depend on to the end. Gives the number of the others.
    fn put_first(&mut self, rank: usize) -> usize {
        let mut matters = vec![false; self.len + SPARE];
        matters[rank] = true;
        let place = |start: &u32| *start as usize >> self.lanes.trailing_zeros();
        let sorts = self.len.div_ceil(WAYS);
        let (needed, rest): (Vec<_>, Vec<_>) =
            self.steps.drain(sorts..).rev().partition(|[from, to]| {
                let is_needed = to.iter().any(|start| matters[place(start)]);
                from.iter().for_each(|start| matters[place(start)] |= is_needed);
                is_needed
            });
        self.steps.extend(needed.iter().rev().chain(rest.iter().rev()));
        sorts + needed.len()
    }

    /// Places past the end read the largest word from one spare vector, and write to the other.
    fn push(&mut self, places: [usize; WAYS], is_mirrored: bool) {
        let clamped =
            |spare| places.map(|at| (self.lanes * if at < self.len { at } else { spare }) as u32);
        let (mut from, to) = (clamped(self.len), clamped(self.len + 1));
        if is_mirrored {
            from[WAYS / 2..].reverse();
        }
        self.steps.push([from, to]);
    }

    /// Sorts the column that `keys` starts with, `wholly` or until the chosen rank is settled.
    /// Meanwhile it prefetches `lines`, which all at once would stall the core.
    #[inline(always)]
    pub fn run<B: Word, S: Simd>(
        &self,
        simd: S,
        keys: &mut [B],
        wholly: bool,
        mut lines: impl Iterator<Item = *const B>,
    ) {
        let lanes = Vector::<B, S>::LEN;
        assert_eq!(lanes, self.lanes);
        let keys = &mut keys[..(self.len + SPARE) * lanes];
        store::<B, S>(Vector::<B, S>::splat(simd, B::MAX), keys, self.len * lanes);
        let steps = if wholly { &self.steps[..] } else { &self.steps[..self.early.1] };
        let (sorts, merges) = steps.split_at(self.len.div_ceil(WAYS));
        // SAFETY: `push` keeps every place within the column and its spare vectors.
        unsafe {
            for step in sorts {
                lines.next().into_iter().for_each(prefetch);
                run_step::<B, S, true>(simd, keys, step);
            }
            for step in merges {
                lines.next().into_iter().for_each(prefetch);
                run_step::<B, S, false>(simd, keys, step);
            }
        }
        lines.for_each(prefetch);
    }
}

/// # Safety
///
/// `keys` has a vector at each of the step's places.
#[inline(always)]
unsafe fn run_step<B: Word, S: Simd, const SORTS: bool>(
    simd: S,
    keys: &mut [B],
    [from, to]: &Step,
) {
    let lanes = Vector::<B, S>::LEN;
    let range = |start: u32| start as usize..start as usize + lanes;
    let mut vectors = [Vector::<B, S>::splat(simd, B::ZERO); WAYS];
    for way in 0..WAYS {
        // SAFETY: passed on to the caller.
        vectors[way] = load(simd, unsafe { keys.get_unchecked(range(from[way])) }, 0);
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
        // SAFETY: passed on to the caller.
        store::<B, S>(vectors[way], unsafe { keys.get_unchecked_mut(range(to[way])) }, 0);
    }
}

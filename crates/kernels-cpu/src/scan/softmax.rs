//! Softmax: a largest element, exponentials with their sum, and a scaling, each over a cached piece.

use std::{marker::PhantomData, slice};

use bytemuck::{Pod, Zeroable};
use fearless_simd::prelude::*;
use ordinate_tensor::{Number, ScanDims};

use super::{
    stage::{GROUP, Lines, Stager, Value, load, store},
    walk::{Direction, Kernel, MOST_LANES, Pass, Piece, Reach, Stage},
};
use crate::{
    buffer::Fallible,
    math::{Real, exp},
    parallel::ranges,
    simd::{dispatch, prefetch, read_ahead},
};

/// The vectors that are added up before they meet the sum of those before them.
const BLOCK: usize = 128;
/// How many elements ahead the exponentials fetch.
const AHEAD: usize = 1024;

/// The largest of some elements, and the sum of the exponentials of their distances from it.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Normaliser {
    most: f64,
    sum: f64,
}

/// The direction that fills more of each vector.
pub fn direction(dims: &ScanDims) -> Direction {
    let is_across = dims.along.0 < GROUP || dims.columns.0 >= GROUP / 2;
    if is_across { Direction::Across } else { Direction::Along }
}

pub struct Softmax<'a, F>(pub Stager<'a>, pub PhantomData<F>);

impl<F: Real + Value> Kernel<Normaliser> for Softmax<'_, F> {
    fn reach(&self) -> Reach {
        Reach::Row
    }

    fn identity(&self) -> Normaliser {
        Normaliser { most: f64::NEG_INFINITY, sum: 0.0 }
    }

    fn join(&self, a: Normaliser, b: Normaliser) -> Normaliser {
        let (high, low) = if a.most < b.most { (b, a) } else { (a, b) };
        Normaliser { most: high.most, sum: high.sum + low.sum * exp(low.most - origin(high.most)) }
    }

    unsafe fn run(
        &self,
        piece: Piece,
        pass: Pass,
        totals: &mut [Normaliser],
        stage: &mut Stage,
    ) -> Fallible {
        let Stager { walk, level, .. } = self.0;
        let is_known = pass == Pass::Write && piece.steps < walk.along.0;
        let whole_groups = walk.direction == Direction::Across || piece.steps < GROUP;
        // SAFETY: the lines are the piece's, and there is a total for each of its rows.
        unsafe {
            self.0.through((piece, pass), whole_groups, stage, |lines| match walk.direction {
                Direction::Along => {
                    dispatch!(level, simd => self.along(simd, lines, (pass, is_known), totals))
                }
                Direction::Across => {
                    dispatch!(level, simd => self.across(simd, lines, (pass, is_known), totals))
                }
            })
        }
    }
}

impl<F: Real + Value> Softmax<'_, F> {
    /// Lines shorter than a group have room for one. `is_known` says that the totals are whole.
    #[inline(always)]
    unsafe fn along<S: Simd>(
        &self,
        simd: S,
        lines: Lines<F>,
        (pass, is_known): (Pass, bool),
        totals: &mut [Normaliser],
    ) {
        let width = F::Vector::<S>::LEN;
        let splat = |value| F::Vector::<S>::splat(simd, value);
        // The last vector overlaps its neighbour, or the end of a short line.
        let (body, last) = ((lines.len - 1) / width, lines.len.saturating_sub(width));
        let own = (1 << (lines.len - last)) - (1 << (body * width - last));
        let own = <F::Vector<S> as SimdBase<S>>::Mask::from_bitmask(simd, own);
        for (line, total) in totals.iter_mut().enumerate() {
            // SAFETY: these are elements of the lines.
            unsafe {
                let (from, to) = lines.line(line);
                let (tail, mut most) = (load(simd, from, last), total.most.cast());
                if !is_known {
                    let mut lanes = own.select(tail, splat(F::neg_infinity()));
                    for at in 0..body {
                        read_ahead(slice::from_raw_parts(from.add(at * width), width));
                        lanes = lanes.max(load(simd, from, at * width));
                    }
                    most = lanes.reduce_max();
                }
                let origins = splat(origin(most));
                let tail = exponentials::<F, S>(tail - origins);
                let mut sums = own.select(tail, splat(F::zero()));
                for block in ranges(body, BLOCK) {
                    let mut block_sums = splat(F::zero());
                    for at in block.start..block.end {
                        // Memory is otherwise idle during this loop.
                        prefetch(from.wrapping_add(at * width + AHEAD));
                        prefetch(to.wrapping_add(at * width + AHEAD));
                        let weights = exponentials::<F, S>(load(simd, from, at * width) - origins);
                        store::<F, S>(weights, to, at * width);
                        block_sums += weights;
                    }
                    sums += block_sums;
                }
                let sum = sums.reduce_sum();
                if pass == Pass::Survey {
                    *total = self.join(*total, Normaliser { most: most.cast(), sum: sum.cast() });
                    continue;
                }
                let scales = splat(F::one() / if is_known { total.sum.cast() } else { sum });
                // From the end, which a long row still has in the cache.
                for at in (0..body).rev() {
                    store::<F, S>(load(simd, to, at * width) * scales, to, at * width);
                }
                store::<F, S>(tail * scales, to, last);
            }
        }
    }

    /// The same, for lines that have room for whole groups.
    #[inline(always)]
    unsafe fn across<S: Simd>(
        &self,
        simd: S,
        lines: Lines<F>,
        (pass, is_known): (Pass, bool),
        totals: &mut [Normaliser],
    ) {
        let width = F::Vector::<S>::LEN;
        let vectors = 0..lines.len.div_ceil(width);
        let (mut most, mut origins) = ([F::neg_infinity(); MOST_LANES], [F::zero(); MOST_LANES]);
        let mut sums = [F::zero(); MOST_LANES];
        // SAFETY: these are elements of the lines, which are no longer than the arrays.
        unsafe {
            for line in 0..if is_known { 0 } else { lines.count } {
                for at in vectors.clone().map(|vector| vector * width) {
                    prefetch(lines.line(line).1.add(at));
                    let larger =
                        load(simd, most.as_ptr(), at).max(load(simd, lines.line(line).0, at));
                    store::<F, S>(larger, most.as_mut_ptr(), at);
                }
            }
            if is_known {
                most.iter_mut().zip(&*totals).for_each(|(most, total)| *most = total.most.cast());
            }
            for lane in 0..lines.len {
                origins[lane] = origin(most[lane]);
            }
            for line in 0..lines.count {
                let (from, to) = lines.line(line);
                for at in vectors.clone().map(|vector| vector * width) {
                    let weights = exponentials::<F, S>(
                        load(simd, from, at) - load(simd, origins.as_ptr(), at),
                    );
                    store::<F, S>(weights, to, at);
                    store::<F, S>(load(simd, sums.as_ptr(), at) + weights, sums.as_mut_ptr(), at);
                }
            }
            if pass == Pass::Survey {
                for (lane, total) in totals.iter_mut().enumerate() {
                    *total = self.join(
                        *total,
                        Normaliser { most: most[lane].cast(), sum: sums[lane].cast() },
                    );
                }
                return;
            }
            if is_known {
                sums.iter_mut().zip(&*totals).for_each(|(sum, total)| *sum = total.sum.cast());
            }
            sums[..lines.len].iter_mut().for_each(|sum| *sum = sum.recip());
            for line in 0..lines.count {
                let to = lines.line(line).1;
                for at in vectors.clone().map(|vector| vector * width) {
                    store::<F, S>(load(simd, to, at) * load(simd, sums.as_ptr(), at), to, at);
                }
            }
        }
    }
}

/// Elements that are all -inf weigh nothing, and must not give inf - inf.
#[inline(always)]
fn origin<F: Real>(most: F) -> F {
    if most == F::neg_infinity() { F::zero() } else { most }
}

#[inline(always)]
fn exponentials<F: Real + Value, S: Simd>(mut vector: F::Vector<S>) -> F::Vector<S> {
    for lane in vector.as_mut_slice() {
        *lane = exp(*lane);
    }
    vector
}

//! Running sums and products. Floats are carried between pieces in f64, and integers in u64.

use std::{array, marker::PhantomData, slice};

use bytemuck::Pod;
use fearless_simd::prelude::*;
use ordinate_tensor::Number;

use super::{
    stage::{GROUP, Lines, Stager, Value, load, store},
    walk::{Direction, Kernel, MOST_LANES, Pass, Piece, Reach, Stage},
};
use crate::{
    buffer::Fallible,
    simd::{dispatch, read_ahead},
};

/// The processor's own prefetcher does not follow a walk from one line to the next.
const LINES_AHEAD: usize = 2;

/// What a running result is carried in.
pub trait Total: Number + Pod {
    fn joined<const PRODUCT: bool>(self, other: Self) -> Self;
}

impl Total for f32 {
    #[inline(always)]
    fn joined<const PRODUCT: bool>(self, other: f32) -> f32 {
        if PRODUCT { self * other } else { self + other }
    }
}

impl Total for f64 {
    #[inline(always)]
    fn joined<const PRODUCT: bool>(self, other: f64) -> f64 {
        if PRODUCT { self * other } else { self + other }
    }
}

impl Total for u64 {
    #[inline(always)]
    fn joined<const PRODUCT: bool>(self, other: u64) -> u64 {
        if PRODUCT { self.wrapping_mul(other) } else { self.wrapping_add(other) }
    }
}

/// Sums, or products, of elements that are staged as `V` and carried in `T`.
pub struct Totals<'a, V, T, const PRODUCT: bool> {
    stager: Stager<'a>,
    exclusive: bool,
    types: PhantomData<(V, T)>,
}

impl<V: Value + Total, T: Total, const PRODUCT: bool> Kernel<T> for Totals<'_, V, T, PRODUCT> {
    fn reach(&self) -> Reach {
        // A piece's own product may overflow where no running one does.
        if PRODUCT && V::DTYPE.is_float() { Reach::Sequence } else { Reach::Prefix }
    }

    fn identity(&self) -> T {
        PRODUCT.cast()
    }

    fn join(&self, earlier: T, later: T) -> T {
        earlier.joined::<PRODUCT>(later)
    }

    unsafe fn run(
        &self,
        piece: Piece,
        pass: Pass,
        totals: &mut [T],
        stage: &mut Stage,
    ) -> Fallible {
        let Stager { walk, level, .. } = self.stager;
        // SAFETY: the lines are the piece's, and there is a total for each of its rows.
        unsafe {
            self.stager.through((piece, pass), false, stage, |lines| match walk.direction {
                Direction::Along => dispatch!(level, simd => self.along(simd, lines, totals)),
                Direction::Across => dispatch!(level, _simd => self.across_panels(lines, totals)),
            })
        }
    }
}

impl<'a, V: Value + Total, T: Total, const PRODUCT: bool> Totals<'a, V, T, PRODUCT> {
    pub fn new(stager: Stager<'a>, exclusive: bool) -> Self {
        Self { stager, exclusive, types: PhantomData }
    }

    /// The running result at the start of a piece. A sum starts over, and a product goes on.
    #[inline(always)]
    fn start<R: Total>(before: R) -> R {
        if PRODUCT { before } else { R::default() }
    }

    /// What a running result stands for.
    #[inline(always)]
    fn whole<R: Total>(before: R, running: R) -> R {
        if PRODUCT { running } else { before.joined::<false>(running) }
    }

    #[inline(always)]
    fn step<R: Total>(exclusive: bool, before: R, running: &mut R, element: V) -> V {
        let (last, next) = (*running, running.joined::<PRODUCT>(element.cast()));
        *running = next;
        Self::whole(before, if exclusive { last } else { next }).cast()
    }

    #[inline(always)]
    unsafe fn along<S: Simd>(&self, simd: S, lines: Lines<V>, totals: &mut [T]) {
        let exclusive = self.exclusive;
        for (line, total) in totals.iter_mut().enumerate() {
            // SAFETY: these are elements of the lines.
            unsafe {
                let (from, to) = lines.line(line);
                if PRODUCT {
                    let mut running = *total;
                    for at in 0..lines.len {
                        *to.add(at) = Self::step(exclusive, *total, &mut running, *from.add(at));
                    }
                    *total = running;
                } else {
                    let sum =
                        add_line::<V, S>(simd, (from, to), lines.len, total.cast(), exclusive);
                    *total = total.joined::<false>(sum.cast());
                }
            }
        }
    }

    #[inline(always)]
    unsafe fn across_panels(&self, lines: Lines<V>, totals: &mut [T]) {
        let len = self.stager.walk.along.0.min(lines.count);
        for panel in 0..lines.count / len {
            if panel > 0 {
                totals.fill(self.identity());
            }
            // SAFETY: a piece of several panels has all lines of each.
            unsafe {
                let lines = lines.part(panel * len, len);
                if PRODUCT {
                    self.across::<T>(lines, totals)
                } else {
                    self.across::<V>(lines, totals)
                }
            }
        }
    }

    /// Running results are carried in `R` within the piece.
    #[inline(always)]
    unsafe fn across<R: Total>(&self, lines: Lines<V>, totals: &mut [T]) {
        let exclusive = self.exclusive;
        // Lines of a few groups are better walked a group at a time, in registers.
        let wide = if totals.len() > 4 * GROUP { totals.len() / GROUP * GROUP } else { 0 };
        let (totals, mut rest) = totals.split_at_mut(wide);
        if wide > 0 {
            let mut before = [[R::default(); GROUP]; MOST_LANES / GROUP];
            let mut running = before;
            let lanes = before.as_flattened_mut().iter_mut().zip(running.as_flattened_mut());
            for ((before, running), total) in lanes.zip(&*totals) {
                (*before, *running) = (total.cast(), Self::start(total.cast()));
            }
            for line in 0..lines.count {
                // SAFETY: these are elements of the lines.
                unsafe {
                    for (group, (before, running)) in
                        before.iter().zip(&mut running[..wide / GROUP]).enumerate()
                    {
                        lines.prefetch(line + LINES_AHEAD, group * GROUP);
                        Self::step_lanes(
                            exclusive,
                            before,
                            running,
                            lines.line(line),
                            group * GROUP,
                        );
                    }
                }
            }
            for (total, running) in totals.iter_mut().zip(running.as_flattened()) {
                *total = Self::whole(*total, running.cast());
            }
        }
        let mut first = wide;
        // SAFETY: these are the lanes that are left.
        unsafe {
            while rest.len() >= GROUP {
                (first, rest) = self.down::<R, GROUP>(lines, first, rest);
            }
            let (first, rest) = self.down::<R, 8>(lines, first, rest);
            let (first, rest) = self.down::<R, 4>(lines, first, rest);
            let (first, rest) = self.down::<R, 2>(lines, first, rest);
            self.down::<R, 1>(lines, first, rest);
        }
    }

    /// Takes `N` lanes from `first` through all lines, if there are that many. Gives the others.
    #[inline(always)]
    unsafe fn down<'t, R: Total, const N: usize>(
        &self,
        lines: Lines<V>,
        first: usize,
        totals: &'t mut [T],
    ) -> (usize, &'t mut [T]) {
        if totals.len() < N {
            return (first, totals);
        }
        let (totals, rest) = totals.split_at_mut(N);
        let before: [R; N] = array::from_fn(|lane| totals[lane].cast());
        let (mut running, exclusive) = (before.map(Self::start), self.exclusive);
        for line in 0..lines.count {
            // SAFETY: these are elements of the lines.
            unsafe { Self::step_lanes(exclusive, &before, &mut running, lines.line(line), first) };
        }
        for lane in 0..N {
            totals[lane] = Self::whole(totals[lane], running[lane].cast());
        }
        (first + N, rest)
    }

    #[inline(always)]
    unsafe fn step_lanes<R: Total, const N: usize>(
        exclusive: bool,
        before: &[R; N],
        running: &mut [R; N],
        (from, to): (*const V, *mut V),
        first: usize,
    ) {
        // SAFETY: the caller vouches for the elements. They are copied, so the lines may overlap.
        let mut elements = unsafe { *from.add(first).cast::<[V; N]>() };
        for lane in 0..N {
            elements[lane] =
                Self::step(exclusive, before[lane], &mut running[lane], elements[lane]);
        }
        // SAFETY: as above.
        unsafe { *to.add(first).cast() = elements };
    }
}

/// Writes the running sums of `len` elements, and gives their own sum.
#[inline(always)]
unsafe fn add_line<V: Value + Total, S: Simd>(
    simd: S,
    (from, to): (*const V, *mut V),
    len: usize,
    before: V,
    exclusive: bool,
) -> V {
    let (width, zero) = (V::Vector::<S>::LEN, V::default());
    let mut running = V::Vector::<S>::splat(simd, zero);
    for at in (0..len / width).map(|vector| vector * width) {
        // SAFETY: the caller vouches for the elements.
        let mut sums = unsafe {
            read_ahead(slice::from_raw_parts(from.add(at), width));
            load(simd, from, at)
        };
        sums += sums.shift_elements_right::<1>(zero);
        sums += sums.shift_elements_right::<2>(zero);
        sums += sums.shift_elements_right::<4>(zero);
        if width > 8 {
            sums += sums.shift_elements_right::<8>(zero);
        }
        let within = if exclusive { sums.shift_elements_right::<1>(zero) } else { sums };
        // SAFETY: as above.
        unsafe { store::<V, S>(running + within + before, to, at) };
        running += sums[width - 1];
    }
    let mut running = running[0];
    for at in len / width * width..len {
        // SAFETY: as above.
        unsafe {
            let next = running.joined::<false>(*from.add(at));
            *to.add(at) = before.joined::<false>(if exclusive { running } else { next });
            running = next;
        }
    }
    running
}

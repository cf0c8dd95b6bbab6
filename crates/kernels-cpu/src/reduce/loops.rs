//! The loops of a fold that merges one term of each element.
//!
//! They keep as many lanes in every instruction set, and so give the same bits.

use std::{array, hint::black_box};

use bytemuck::Pod;

use super::lines::Lines;
use crate::{
    panel::Panel,
    simd::{read_ahead, read_just_ahead},
};

/// The lanes of a long line, and those that every line ends in.
const WIDE: usize = 32;
pub const NARROW: usize = 8;
/// The terms that each of the former takes before it starts afresh.
const BLOCK: usize = 128;
/// The lines whose lanes are merged together.
const GROUP: usize = 32;
/// Lines up to this length go side by side, so many at a time, and share the cost of their loop.
const SHORT_LINE: usize = 128;
const ABREAST: usize = 4;

/// A number that folds merge.
pub trait Term: Pod + Sync {
    /// The bits of `a` where `mask` has them set, and of `b` elsewhere.
    fn blend(mask: Self, a: Self, b: Self) -> Self;
}

macro_rules! terms {
    ($($type:ty: $Bits:ty),*) => {$(
        impl Term for $type {
            #[inline(always)]
            fn blend(mask: Self, a: Self, b: Self) -> Self {
                let [mask, a, b] = [mask, a, b].map(bytemuck::cast::<_, $Bits>);
                bytemuck::cast(b ^ ((a ^ b) & mask))
            }
        }
    )*};
}
terms!(f32: u32, f64: u64, u64: u64);

/// A value of `T` that merging ignores, and the merge.
#[derive(Clone, Copy)]
pub struct Monoid<T, Merge> {
    pub empty: T,
    pub merge: Merge,
}

impl<T: Term, Merge: Fn(T, T) -> T> Monoid<T, Merge> {
    /// The total of each line. `term` takes the line's number and an element.
    #[inline(always)]
    pub fn along(&self, lines: Panel<T>, totals: &mut [T], term: impl Fn(usize, T) -> T) {
        let mut lanes = [[self.empty; NARROW]; GROUP];
        let (count, len) = (totals.len(), lines.along().0);
        // A line's last lanes overlap those before, and the ones that are seen twice do not count.
        let mut counted = [T::zeroed(); NARROW];
        bytemuck::cast_slice_mut(&mut counted[NARROW - 1 - (len - 1) % NARROW..]).fill(u8::MAX);
        for (first, totals) in (0..).step_by(GROUP).zip(totals.chunks_mut(GROUP)) {
            let numbers = first..first + totals.len();
            if (NARROW..=SHORT_LINE).contains(&len) {
                for (first, lanes) in numbers.step_by(ABREAST).zip(lanes.as_chunks_mut().0) {
                    let numbers = array::from_fn(|line| (first + line).min(count - 1));
                    *lanes = self.of_short_lines::<ABREAST>(lines, numbers, 0, &counted, &term);
                }
            } else {
                for (line, lanes) in numbers.zip(&mut lanes) {
                    *lanes = self.of_line(lines, line, &counted, &term);
                }
            }
            // Neighbours merge, so that a short line needs no shuffles of its own.
            let (mut fours, mut twos) = ([self.empty; 4 * GROUP], [self.empty; 2 * GROUP]);
            let count = totals.len();
            self.halve(lanes.as_flattened(), &mut fours[..4 * count]);
            self.halve(&fours, &mut twos[..2 * count]);
            self.halve(&twos, totals);
        }
    }

    #[inline(always)]
    fn halve(&self, from: &[T], to: &mut [T]) {
        for (to, &[first, second]) in to.iter_mut().zip(from.as_chunks().0) {
            *to = (self.merge)(first, second);
        }
    }

    #[inline(always)]
    fn add<const N: usize>(&self, lanes: &mut [T; N], elements: &[T; N], term: impl Fn(T) -> T) {
        for lane in 0..N {
            lanes[lane] = (self.merge)(lanes[lane], term(elements[lane]));
        }
    }

    /// The lanes of some lines from element `from`, a multiple of [`NARROW`]. They are no shorter
    /// than that.
    #[inline(always)]
    fn of_short_lines<const N: usize>(
        &self,
        lines: Panel<T>,
        numbers: [usize; N],
        from: usize,
        counted: &[T; NARROW],
        term: impl Fn(usize, T) -> T,
    ) -> [[T; NARROW]; N] {
        let len = lines.along().0;
        let mut slices = [&[][..]; N];
        let mut lanes = [[self.empty; NARROW]; N];
        for line in 0..N {
            slices[line] = lines.slice(numbers[line]);
            let last = &slices[line][len - NARROW..len];
            read_ahead(last);
            for lane in 0..NARROW {
                lanes[line][lane] =
                    T::blend(counted[lane], term(numbers[line], last[lane]), self.empty);
            }
        }
        for chunk in from / NARROW..(len - 1) / NARROW {
            for line in 0..N {
                let chunk = &slices[line].as_chunks().0[chunk];
                read_ahead(chunk);
                self.add(&mut lanes[line], chunk, |element| term(numbers[line], element));
            }
        }
        lanes
    }

    #[inline(always)]
    fn of_line(
        &self,
        lines: Panel<T>,
        number: usize,
        counted: &[T; NARROW],
        term: impl Fn(usize, T) -> T,
    ) -> [T; NARROW] {
        let line = lines.slice(number);
        if line.len() < NARROW {
            let mut lanes = [self.empty; NARROW];
            lanes.iter_mut().zip(line).for_each(|(lane, &element)| *lane = term(number, element));
            return lanes;
        }
        let (chunks, _) = line[..line.len() - 1].as_chunks();
        let [mut lanes] = self.of_short_lines(lines, [number], chunks.len() * WIDE, counted, &term);
        for block in chunks.chunks(BLOCK) {
            let mut wide = [self.empty; WIDE];
            for chunk in block {
                read_just_ahead(chunk);
                self.add(&mut wide, chunk, |element| term(number, element));
            }
            // Otherwise the loop above may get the short vectors of this one.
            for chunk in black_box(wide).as_chunks().0 {
                self.add(&mut lanes, chunk, |total| total);
            }
        }
        lanes
    }

    /// For each place in a line, the total of all lines.
    #[inline(always)]
    pub fn across(&self, lines: &mut Lines, totals: &mut [T], term: impl Fn(T) -> T) {
        totals.fill(self.empty);
        for line in 0..lines.count() {
            for (total, &element) in totals.iter_mut().zip(lines.numbers(line)) {
                *total = (self.merge)(*total, term(element));
            }
        }
    }

    /// The same for lines of at most [`NARROW`] elements that follow one another. The lanes past a
    /// line's end read into the next, and are dropped.
    #[inline(always)]
    pub fn across_narrow(&self, mut elements: &[T], totals: &mut [T], term: impl Fn(T) -> T) {
        const TURNS: usize = 4;
        let (len, mut lanes) = (totals.len(), [[self.empty; NARROW]; TURNS]);
        while elements.len() >= (TURNS - 1) * len + NARROW {
            read_ahead(&elements[..1]);
            for (turn, lanes) in lanes.iter_mut().enumerate() {
                let Some(line) = elements[turn * len..].first_chunk() else { unreachable!() };
                self.add(lanes, line, &term);
            }
            elements = &elements[TURNS * len..];
        }
        let ([first, second, third, fourth], merge) = (black_box(lanes), &self.merge);
        for (lane, total) in totals.iter_mut().enumerate().take(NARROW) {
            let turns = merge(merge(first[lane], second[lane]), merge(third[lane], fourth[lane]));
            let rest = elements.iter().skip(lane).step_by(len);
            *total = rest.fold(turns, |total, &element| merge(total, term(element)));
        }
    }
}

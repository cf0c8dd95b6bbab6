//! The loops of a fold that merges one term of each element.
//!
//! They keep as many lanes in every instruction set, and so give the same bits.

use bytemuck::Pod;

use super::lines::Lines;
use crate::{panel::Panel, simd::read_ahead};

/// The lanes of a long line, and those that every line ends in.
const WIDE: usize = 32;
pub const NARROW: usize = 8;
/// The lines whose lanes are merged together.
const GROUP: usize = 32;

/// A value of `T` that merging ignores, and the merge.
#[derive(Clone, Copy)]
pub struct Monoid<T, Merge> {
    pub empty: T,
    pub merge: Merge,
}

impl<T: Pod, Merge: Fn(T, T) -> T> Monoid<T, Merge> {
    /// The total of each line. `term` takes the line's number and an element.
    #[inline(always)]
    pub fn along(&self, lines: Panel<T>, totals: &mut [T], term: impl Fn(usize, T) -> T) {
        let mut lanes = [[self.empty; NARROW]; GROUP];
        // The last lanes of a line overlap those before, and the ones seen twice do not count.
        let fresh = (lines.along().0 - 1) % NARROW + 1;
        let counts: [bool; NARROW] = std::array::from_fn(|lane| lane + fresh >= NARROW);
        for (first, totals) in (0..).step_by(GROUP).zip(totals.chunks_mut(GROUP)) {
            for (line, lanes) in (first..first + totals.len()).zip(&mut lanes) {
                *lanes = self.lanes_of(lines.slice(line), &counts, |element| term(line, element));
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

    #[inline(always)]
    fn lanes_of(&self, line: &[T], counts: &[bool; NARROW], term: impl Fn(T) -> T) -> [T; NARROW] {
        let mut lanes = [self.empty; NARROW];
        let Some(last) = line.last_chunk::<NARROW>() else {
            lanes[0] = line.iter().fold(self.empty, |total, &x| (self.merge)(total, term(x)));
            return lanes;
        };
        for lane in 0..NARROW {
            let term = term(last[lane]);
            lanes[lane] = if counts[lane] { term } else { self.empty };
        }
        let mut rest = &line[..line.len() - 1];
        if rest.len() >= 2 * WIDE {
            let (mut wide, chunks);
            (wide, (chunks, rest)) = ([self.empty; WIDE], rest.as_chunks());
            for chunk in chunks {
                read_ahead(chunk);
                self.add(&mut wide, chunk, &term);
            }
            // Otherwise the loop above may get the short vectors of this one.
            for chunk in std::hint::black_box(&wide).as_chunks().0 {
                self.add(&mut lanes, chunk, |total| total);
            }
        }
        for chunk in rest.as_chunks().0 {
            read_ahead(chunk);
            self.add(&mut lanes, chunk, &term);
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
        let ([first, second, third, fourth], merge) = (std::hint::black_box(&lanes), &self.merge);
        for (lane, total) in totals.iter_mut().enumerate().take(NARROW) {
            let turns = merge(merge(first[lane], second[lane]), merge(third[lane], fourth[lane]));
            let rest = elements.iter().skip(lane).step_by(len);
            *total = rest.fold(turns, |total, &element| merge(total, term(element)));
        }
    }
}

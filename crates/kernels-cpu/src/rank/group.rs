//! Evenly spaced rows that may lie in several pieces each, and reading them as slices.

use std::{cmp::Reverse, marker::PhantomData, ops::Range};

use fearless_simd::Level;
use ordinate_tensor::Dims;

use crate::{
    buffer::{Buffer, Fallible},
    panel::{Axis, Origin, Panel, PanelMut},
    simd::Word,
    transpose::{copy_lane, copy_panel},
};

/// Rows of equal length, borrowed for reading.
#[derive(Clone, Copy)]
pub struct Group<'a, B> {
    first: Origin<B>,
    /// From one row to the next.
    across: Axis,
    /// From one piece of a row to the next, outermost first.
    pieces: &'a [Axis],
    /// Within a piece.
    along: Axis,
    borrow: PhantomData<&'a [B]>,
}

// SAFETY: a group gives the access that `&[B]` gives.
unsafe impl<B: Sync> Send for Group<'_, B> {}

impl<'a, B: Word> From<Panel<'a, B>> for Group<'a, B> {
    #[inline]
    fn from(panel: Panel<'a, B>) -> Self {
        // SAFETY: the only piece is the panel itself.
        unsafe { Self::in_pieces(panel, &[]) }
    }
}

impl<'a, B: Word> From<&'a [B]> for Group<'a, B> {
    #[inline]
    fn from(row: &'a [B]) -> Self {
        Panel::packed(row, 1, row.len()).into()
    }
}

impl<'a, B: Word> Group<'a, B> {
    /// Rows whose first pieces are the lanes of `panel`, which is not empty.
    ///
    /// # Safety
    ///
    /// The panel is as valid at every offset that `pieces` reach.
    #[inline]
    pub unsafe fn in_pieces(panel: Panel<'a, B>, pieces: &'a [Axis]) -> Self {
        let first = Origin(panel.lane(0).as_ptr());
        Self { first, across: panel.across(), pieces, along: panel.along(), borrow: PhantomData }
    }

    #[inline]
    pub fn count(&self) -> usize {
        self.across.0
    }

    /// The elements in a row.
    #[inline]
    pub fn len(&self) -> usize {
        self.pieces.iter().fold(self.along.0, |len, dim| len * dim.0)
    }

    /// Some of the rows, and at least one.
    #[inline]
    pub fn rows(&self, rows: Range<usize>) -> Self {
        // SAFETY: part of the first pieces, with the same offsets to the others.
        unsafe { Self::in_pieces(self.piece(0).part(rows, 0..self.along.0), self.pieces) }
    }

    #[inline]
    pub fn row(&self, row: usize) -> Self {
        self.rows(row..row + 1)
    }

    /// Some positions of rows in one piece, or all positions of any rows.
    #[inline]
    pub fn window(&self, positions: Range<usize>) -> Self {
        match positions.len() == self.len() {
            true => *self,
            false => self.piece(0).part(0..self.count(), positions).into(),
        }
    }

    #[inline]
    pub fn get(&self, row: usize, position: usize) -> B {
        let (piece, at) = self.divide(position);
        self.piece(piece).get(row, at)
    }

    /// Fills `elements` with those of every row at the first position, then at the next, and so on.
    #[inline]
    pub fn gather(&self, positions: impl Iterator<Item = usize>, elements: &mut [B]) {
        if let (1, Some(row)) = (self.count(), self.as_slice(0)) {
            return elements.iter_mut().zip(positions).for_each(|(bits, at)| *bits = row[at]);
        }
        for (elements, position) in elements.chunks_exact_mut(self.count()).zip(positions) {
            let (piece, at) = self.divide(position);
            copy_lane(elements.into(), self.piece(piece).turned().lane(at));
        }
    }

    /// Rows in one piece that lie side by side.
    #[inline]
    pub fn as_adjacent(&self) -> Option<Panel<'a, B>> {
        (self.pieces.is_empty() && self.across.1 == 1).then(|| self.piece(0))
    }

    /// A row whose elements lie side by side.
    #[inline]
    pub fn as_slice(&self, row: usize) -> Option<&'a [B]> {
        self.pieces.is_empty().then(|| self.piece(0).lane(row).as_slice())?
    }

    /// The same rows with their elements in the order of memory, unless that is their order already.
    pub fn in_memory_order<'b>(&self, dims: &'b mut Dims<Axis>) -> Option<Group<'b, B>>
    where
        'a: 'b,
    {
        // Repeats go outermost.
        let outwards = |dim: &Axis| Reverse(dim.1.unsigned_abs().wrapping_sub(1));
        *dims = self.pieces.iter().chain([&self.along]).copied().collect();
        if dims.is_sorted_by_key(outwards) {
            return None;
        }
        dims.sort_unstable_by_key(outwards);
        dims.dedup_by(|inner, outer| {
            let merges = inner.1.checked_mul(inner.0 as isize) == Some(outer.1);
            if merges {
                *outer = (outer.0 * inner.0, inner.1);
            }
            merges
        });
        let (&along, pieces) = dims.split_last()?;
        Some(Group { pieces, along, ..*self })
    }

    /// Some positions of each row as contiguous lanes: where they lie, or else as a copy in `stage`.
    pub fn contiguous<'b>(
        &self,
        level: Level,
        positions: Range<usize>,
        stage: &'b mut Buffer<B>,
    ) -> Fallible<Panel<'b, B>>
    where
        'a: 'b,
    {
        let (count, len, (piece_len, stride)) = (self.count(), positions.len(), self.along);
        if stride == 1 {
            let (piece, start) = self.divide(positions.start);
            if start + len <= piece_len {
                return Ok(self.piece(piece).part(0..count, start..start + len));
            }
        }
        let stage = stage.take(count * len)?;
        self.copy(level, positions, PanelMut::packed(stage, count, len));
        Ok(Panel::packed(stage, count, len))
    }

    /// Copies some positions of each row to the lanes of `target`.
    pub fn copy(&self, level: Level, positions: Range<usize>, mut target: PanelMut<B>) {
        let (count, piece_len) = (self.count(), self.along.0);
        let (run_len, run_step) = self.pieces.last().copied().unwrap_or((1, 0));
        let mut at = 0;
        while at < positions.len() {
            let ((piece, start), left) = (self.divide(positions.start + at), positions.len() - at);
            let run = match self.pieces.is_empty() || start > 0 || target.along().1 != 1 {
                true => 0,
                false => (left / piece_len).min(run_len - piece % run_len),
            };
            let source = self.piece(piece);
            if run > count && (count == 1 || self.across.1 != 1) {
                for row in 0..count {
                    let first = source.lane(row).as_ptr();
                    // SAFETY: these are the row's next pieces, up to the end of their innermost dim.
                    let pieces = unsafe { Panel::from_raw(first, (run, run_step), self.along) };
                    let target = &mut target.slice(row)[at..];
                    copy_panel(level, PanelMut::packed(target, run, piece_len), pieces);
                }
                at += run * piece_len;
            } else {
                let len = left.min(piece_len - start);
                let source = source.part(0..count, start..start + len);
                copy_panel(level, target.part(0..count, at..at + len), source);
                at += len;
            }
        }
    }

    /// The piece that holds a position, and the position within it.
    #[inline]
    fn divide(&self, position: usize) -> (usize, usize) {
        match position < self.along.0 {
            true => (0, position),
            false => (position / self.along.0, position % self.along.0),
        }
    }

    #[inline]
    fn piece(&self, mut index: usize) -> Panel<'a, B> {
        let mut offset = 0;
        if index > 0 {
            for &(size, stride) in self.pieces.iter().rev() {
                offset += (index % size) as isize * stride;
                index /= size;
            }
            assert!(index == 0);
        }
        // SAFETY: `pieces` reach that offset.
        unsafe { self.first.panel(offset, self.across, self.along) }
    }
}

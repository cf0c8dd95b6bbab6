//! Contiguous stand-ins for a batch of strided rows.

use fearless_simd::Level;

use crate::{
    buffer::{Buffer, Fallible},
    panel::{Panel, PanelMut},
    rows::{Batch, Either},
    simd::{CACHE_LINE, Word},
    transpose::copy_panel,
};

/// Room for contiguous rows.
#[derive(Default)]
pub struct Tile<T>(Buffer<T>);

impl<T: Word> Tile<T> {
    /// A copy of these rows.
    pub fn read(&mut self, level: Level, rows: Panel<T>) -> Fallible<Panel<'_, T>> {
        let (count, len) = (rows.across().0, rows.along().0);
        copy_panel(level, self.blank(count, len)?, rows);
        Ok(self.filled(count, len))
    }

    fn stand_in(&mut self, rows: &PanelMut<T>) -> Fallible<PanelMut<'_, T>> {
        self.blank(rows.across().0, rows.along().0)
    }

    fn write(&self, level: Level, rows: &mut PanelMut<T>) {
        let (count, len) = (rows.across().0, rows.along().0);
        copy_panel(level, rows.part(0..count, 0..len), self.filled(count, len));
    }

    fn blank(&mut self, count: usize, len: usize) -> Fallible<PanelMut<'_, T>> {
        let pitch = Self::pitch(len);
        Ok(PanelMut::pitched(self.0.take(count * pitch)?, count, len, pitch))
    }

    fn filled(&self, count: usize, len: usize) -> Panel<'_, T> {
        Panel::packed(&self.0, count, Self::pitch(len)).part(0..count, 0..len)
    }

    /// An odd number of cache lines, so that the rows do not compete for the same sets.
    fn pitch(len: usize) -> usize {
        let line = CACHE_LINE / size_of::<T>();
        (len.div_ceil(line) | 1) * line
    }
}

/// Room for the results of a batch.
#[derive(Default)]
pub struct OutputTiles<B> {
    values: Tile<B>,
    narrow_indices: Tile<u32>,
    wide_indices: Tile<u64>,
}

impl<B: Word> OutputTiles<B> {
    /// Has `fill` write every place of contiguous outputs, and copies those to the batch's own.
    pub fn through(
        &mut self,
        level: Level,
        batch: &mut Batch<B>,
        fill: impl FnOnce(&mut Batch<B>) -> Fallible,
    ) -> Fallible {
        let values = batch.values.as_ref().map(|rows| self.values.stand_in(rows)).transpose()?;
        let indices = match &batch.indices {
            Some(Either::Narrow(rows)) => Some(Either::Narrow(self.narrow_indices.stand_in(rows)?)),
            Some(Either::Wide(rows)) => Some(Either::Wide(self.wide_indices.stand_in(rows)?)),
            None => None,
        };
        fill(&mut batch.with_outputs(values, indices))?;
        if let Some(rows) = &mut batch.values {
            self.values.write(level, rows);
        }
        match &mut batch.indices {
            Some(Either::Narrow(rows)) => self.narrow_indices.write(level, rows),
            Some(Either::Wide(rows)) => self.wide_indices.write(level, rows),
            None => {}
        }
        Ok(())
    }
}

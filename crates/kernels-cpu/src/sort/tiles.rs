//! Making a batch of strided rows contiguous for as long as they are sorted.

use fearless_simd::Level;

use crate::{
    buffer::{Buffer, Fallible},
    panel::{Panel, PanelMut},
    rows::{Batch, Either},
    simd::{CACHE_LINE, Word},
    transpose::copy_panel,
};

/// What a thread keeps from batch to batch.
#[derive(Default)]
pub struct Tiles<B> {
    input: Buffer<B>,
    values: Buffer<B>,
    narrow_indices: Buffer<u32>,
    wide_indices: Buffer<u64>,
}

impl<B: Word> Tiles<B> {
    /// Has `sort` work on contiguous copies of the batch's tensors.
    pub fn through(
        &mut self,
        level: Level,
        batch: &mut Batch<B>,
        sort: impl FnOnce(&mut Batch<B>) -> Fallible,
    ) -> Fallible {
        let (count, len) = (batch.count(), batch.input.along().0);
        let shape = Shape { level, count, len };
        copy_panel(level, shape.tile(&mut self.input)?, batch.input);
        let values = batch.values.is_some().then(|| shape.tile(&mut self.values)).transpose()?;
        let indices = match batch.indices {
            Some(Either::Narrow(_)) => Some(Either::Narrow(shape.tile(&mut self.narrow_indices)?)),
            Some(Either::Wide(_)) => Some(Either::Wide(shape.tile(&mut self.wide_indices)?)),
            None => None,
        };
        sort(&mut Batch::new(shape.filled(&self.input), values, indices))?;
        if let Some(values) = &mut batch.values {
            shape.write(&self.values, values);
        }
        match &mut batch.indices {
            Some(Either::Narrow(indices)) => shape.write(&self.narrow_indices, indices),
            Some(Either::Wide(indices)) => shape.write(&self.wide_indices, indices),
            None => {}
        }
        Ok(())
    }
}

#[derive(Clone, Copy)]
struct Shape {
    level: Level,
    count: usize,
    len: usize,
}

impl Shape {
    /// An odd number of cache lines, so that the rows do not compete for the same sets.
    fn pitch<T>(self) -> usize {
        let line = CACHE_LINE / size_of::<T>();
        (self.len.div_ceil(line) | 1) * line
    }

    fn tile<T: Word>(self, room: &mut Buffer<T>) -> Fallible<PanelMut<'_, T>> {
        let pitch = self.pitch::<T>();
        Ok(PanelMut::pitched(room.take(self.count * pitch)?, self.count, self.len, pitch))
    }

    fn filled<T: Word>(self, room: &[T]) -> Panel<'_, T> {
        Panel::packed(room, self.count, self.pitch::<T>()).part(0..self.count, 0..self.len)
    }

    fn write<T: Word>(self, room: &[T], rows: &mut PanelMut<T>) {
        copy_panel(self.level, rows.part(0..self.count, 0..self.len), self.filled(room));
    }
}

//! Many short rows at once: each lane of a vector follows a row through one sorting network.

use fearless_simd::{Level, prelude::*};

use super::Sorter;
use crate::{
    buffer::{Buffer, Fallible},
    network::Pairs,
    panel::{Panel, PanelMut},
    rows::{Batch, Either},
    simd::{Vector, Word, dispatch, load, prefetch, store, vector_bytes},
    transpose::copy_panel,
};

/// The longest row. Its positions fit the narrowest word.
pub const MAX_LEN: usize = 256;

/// The network for rows of this length.
pub fn network(len: usize) -> Vec<[u8; 2]> {
    assert!(len <= MAX_LEN);
    let mut pairs = Pairs::new(len);
    std::iter::from_fn(|| pairs.next()).map(|(low, high)| [low as u8, high as u8]).collect()
}

/// What a thread keeps from batch to batch. Each buffer holds the first place of all rows, then
/// the second, and so on.
#[derive(Default)]
pub struct Columns<B> {
    keys: Buffer<B>,
    positions: Buffer<B>,
    indices: Buffer<u64>,
    /// The cache lines to fetch while the network runs: these outputs, and the next input.
    lines: Vec<*const u8>,
}

impl<B: Word> Columns<B> {
    pub fn sort(
        &mut self,
        sorter: &Sorter<B>,
        network: &[[u8; 2]],
        batch: &mut Batch<B>,
    ) -> Fallible {
        let (level, input) = (sorter.level, batch.input);
        let (width, len) = (batch.count(), input.along().0);
        let pitch = width.next_multiple_of(vector_bytes(level) / size_of::<B>());
        let shape = Shape { level, len, width, pitch };
        let keys = self.keys.take(len * pitch)?;
        copy_panel(level, PanelMut::pitched(keys, len, width, pitch), input.turned());
        sorter.keys.encode(level, keys, None);
        let positions =
            self.positions.take(if sorter.keys.has_positions() { len * pitch } else { 0 })?;
        self.lines.clear();
        batch.values.iter().for_each(|values| values.list_lines(&mut self.lines));
        match &batch.indices {
            Some(Either::Narrow(indices)) => indices.list_lines(&mut self.lines),
            Some(Either::Wide(indices)) => indices.list_lines(&mut self.lines),
            None => {}
        }
        input.list_lines(width, &mut self.lines);
        dispatch!(level, simd => match positions.is_empty() {
            true => exchange::<B, _, false>(simd, network, pitch, [keys, positions], &self.lines),
            false => exchange::<B, _, true>(simd, network, pitch, [keys, positions], &self.lines),
        });
        if let Some(values) = &mut batch.values {
            if !sorter.keys.decode(level, keys) {
                for (values, positions) in keys.chunks_mut(pitch).zip(positions.chunks(pitch)) {
                    for (row, (value, &position)) in
                        values[..width].iter_mut().zip(positions).enumerate()
                    {
                        *value = input.get(row, position.into() as usize);
                    }
                }
            }
            shape.write(keys, values);
        }
        match &mut batch.indices {
            Some(Either::Narrow(indices)) => {
                shape.write_widened(positions, &mut self.indices, indices)
            }
            Some(Either::Wide(indices)) => {
                shape.write_widened(positions, &mut self.indices, indices)
            }
            None => Ok(()),
        }
    }
}

/// `len` places of `width` rows, `pitch` apart.
#[derive(Clone, Copy)]
struct Shape {
    level: Level,
    len: usize,
    width: usize,
    pitch: usize,
}

impl Shape {
    fn write<T: Word>(self, columns: &[T], rows: &mut PanelMut<T>) {
        let Self { level, len, width, pitch } = self;
        let columns = Panel::packed(columns, len, pitch).part(0..len, 0..width);
        copy_panel(level, rows.part(0..width, 0..len), columns.turned());
    }

    fn write_widened<B: Word, I: Word>(
        self,
        positions: &[B],
        room: &mut Buffer<u64>,
        rows: &mut PanelMut<I>,
    ) -> Fallible {
        let indices: &mut [I] = bytemuck::cast_slice_mut(room.take(positions.len())?);
        dispatch!(self.level, _simd => for (index, &position) in indices.iter_mut().zip(positions) {
            *index = I::truncate(position.into());
        });
        self.write(indices, rows);
        Ok(())
    }
}

/// Runs the network on each vector of rows, and fetches one of `lines` at each step.
#[inline(always)]
fn exchange<B: Word, S: Simd, const HAS_POSITIONS: bool>(
    simd: S,
    network: &[[u8; 2]],
    pitch: usize,
    [keys, positions]: [&mut [B]; 2],
    lines: &[*const u8],
) {
    let positions = &mut positions[..if HAS_POSITIONS { keys.len() } else { 0 }];
    let mut lines = lines.iter();
    for row in (0..pitch).step_by(Vector::<B, S>::LEN) {
        for (place, positions) in positions.chunks_exact_mut(pitch).enumerate() {
            store::<B, S>(Vector::<B, S>::splat(simd, B::truncate(place as u64)), positions, row);
        }
        for places in network {
            if let Some(&line) = lines.next() {
                prefetch(line);
            }
            let [low, high] = places.map(|place| usize::from(place) * pitch + row);
            let (a, b) = (load(simd, keys, low), load(simd, keys, high));
            store::<B, S>(a.min(b), keys, low);
            store::<B, S>(a.max(b), keys, high);
            if HAS_POSITIONS {
                let (p, q) = (load(simd, positions, low), load(simd, positions, high));
                let swaps = b.simd_lt(a) | (b.simd_eq(a) & q.simd_lt(p));
                store::<B, S>(swaps.select(q, p), positions, low);
                store::<B, S>(swaps.select(p, q), positions, high);
            }
        }
    }
}

//! What rank selection and mode share: keys, a plan, and the walk over batches of rows.

use std::ops::Range;

use fearless_simd::Level;
use ordinate_tensor::{DType, Encoding, Order};
use smallvec::SmallVec;

use super::{
    group::Group,
    plan::{Path, Plan, Problem, Tuning},
};
use crate::{
    buffer::{Buffer, Fallible},
    key::KeyMap,
    panel::Axis,
    parallel::{self, ranges},
    rows::{Batch, Rows},
    simd::{Word, vector_bytes},
};

/// What all the rows of one call have in common.
#[derive(Clone, Copy)]
pub struct Engine<'a, B> {
    pub level: Level,
    /// The elements in a vector.
    pub lanes: usize,
    pub tuning: &'a Tuning,
    pub map: KeyMap<B>,
    /// The key of the NaNs, if there can be any.
    pub nan: Option<B>,
}

impl<'a, B: Word> Engine<'a, B> {
    pub fn new(level: Level, tuning: &'a Tuning, dtype: DType, by_magnitude: bool) -> Self {
        let map = KeyMap::new(dtype.encoding(), Order { descending: false, by_magnitude });
        let nan = dtype.is_float().then(|| map.key(B::MAX));
        Self { level, lanes: vector_bytes(level) / size_of::<B>(), tuning, map, nan }
    }

    /// The engine for words that are their own keys.
    #[inline]
    pub fn plain(&self) -> Self {
        Self { map: KeyMap::new(Encoding::Unsigned, Order::default()), nan: None, ..*self }
    }

    /// The elements that are handled at a time.
    #[inline]
    pub fn chunk_len(&self) -> usize {
        self.tuning.chunk_bytes / size_of::<B>()
    }

    pub fn plan(
        &self,
        rows: &Rows<'_, B>,
        pieces: &[Axis],
        ranks: Option<usize>,
        threads: usize,
    ) -> Plan {
        let (piece_len, stride) = rows.along();
        self.tuning.plan(&Problem {
            rows: rows.count(),
            len: pieces.iter().fold(piece_len, |len, dim| len * dim.0),
            is_contiguous: stride == 1 && pieces.is_empty(),
            across: rows.across(),
            ranks,
            has_windows: rows.has_windows(),
            element_bytes: size_of::<B>(),
            lanes: self.lanes,
            threads,
        })
    }

    /// Hands each batch of a plan to `run` with its rows, which are a copy if the plan has tiles.
    ///
    /// # Safety
    ///
    /// The input is as valid at every offset that `pieces` reach.
    pub unsafe fn for_each_batch<State: Default>(
        &self,
        rows: &mut Rows<'_, B>,
        pieces: &[Axis],
        plan: Plan,
        run: impl Fn(&mut State, Group<B>, &mut Batch<B>) -> Fallible + Sync,
    ) -> Fallible {
        let least = if plan.path == Path::Columns { self.lanes } else { 1 };
        let has_windows = rows.has_windows();
        rows.for_each_batch(plan.threads, plan.width, least, |(state, tile), batch| {
            // SAFETY: passed on to the caller.
            let mut group = unsafe { Group::in_pieces(batch.input, pieces) };
            let counted = || (0..batch.count()).map(|row| batch.window(row).len()).sum::<usize>();
            if plan.path == Path::Tiles && !(has_windows && counted() < group.len()) {
                group = group.contiguous(self.level, 0..group.len(), tile)?.into();
            }
            run(state, group, batch)
        })
    }

    /// Writes the keys of one row in any order, and counts its NaNs.
    #[inline]
    pub fn write_keys(
        &self,
        row: Group<B>,
        threads: usize,
        keys: &mut [B],
        stage: &mut Buffer<B>,
    ) -> Fallible<usize> {
        match row.as_slice(0) {
            Some(bits) if threads == 1 => Ok(self.write_slice(bits, keys)),
            _ => self.write_chunks(row, threads, keys, stage),
        }
    }

    #[inline]
    fn write_slice(&self, bits: &[B], keys: &mut [B]) -> usize {
        match Some(self.map.write_keys(self.level, bits, keys)) == self.nan {
            true => self.count(bits, self.map.key(B::MAX)),
            false => 0,
        }
    }

    fn write_chunks(
        &self,
        row: Group<B>,
        threads: usize,
        keys: &mut [B],
        stage: &mut Buffer<B>,
    ) -> Fallible<usize> {
        let mut dims = Default::default();
        let row = row.in_memory_order(&mut dims).unwrap_or(row);
        let size = parallel::task_size(keys.len(), threads).next_multiple_of(self.chunk_len());
        let mut nans = SmallVec::<[_; 1]>::from_elem(0, keys.len().div_ceil(size));
        let tasks = keys.chunks_mut(size).zip(&mut nans).enumerate();
        share(threads, stage, tasks, |stage, (index, (keys, nans))| {
            let start = index * size;
            self.read(row, start..start + keys.len(), stage, |_, at, bits| {
                *nans += self.write_slice(bits, &mut keys[at - start..]);
                Ok(())
            })
        })?;
        Ok(nans.iter().sum())
    }

    /// Hands some positions of each row to `visit` in chunks, with the row and the first position.
    #[inline]
    pub fn read(
        &self,
        group: Group<B>,
        positions: Range<usize>,
        stage: &mut Buffer<B>,
        mut visit: impl FnMut(usize, usize, &[B]) -> Fallible,
    ) -> Fallible {
        for chunk in ranges(positions.len(), self.chunk_len_of(group)) {
            let start = positions.start + chunk.start;
            let panel = group.contiguous(self.level, start..start + chunk.len(), stage)?;
            (0..group.count()).try_for_each(|row| visit(row, start, panel.slice(row)))?;
        }
        Ok(())
    }

    /// The most elements that [`read`](Self::read) hands over at a time.
    #[inline]
    pub fn chunk_len_of(&self, group: Group<B>) -> usize {
        (self.tuning.tile_bytes / size_of::<B>() / group.count()).clamp(1, self.chunk_len())
    }
}

/// The threads that take `tasks`, and those that share each.
pub fn divide(threads: usize, tasks: usize) -> (usize, usize) {
    if tasks == 1 { (1, threads) } else { (threads, 1) }
}

/// Runs tasks with the caller's own state on one thread, or with a fresh state on each of several.
#[inline]
pub fn share<State: Default, T>(
    threads: usize,
    own: &mut State,
    mut tasks: impl Iterator<Item = T> + Send,
    run: impl Fn(&mut State, T) -> Fallible + Sync,
) -> Fallible {
    match threads {
        1 => tasks.try_for_each(|task| run(own, task)),
        _ => parallel::try_for_each(threads, tasks, run),
    }
}

//! The mode of one row: by counting if it has few values, and otherwise by a sort of its keys.

use std::{
    cmp::Reverse,
    ops::Range,
    sync::{
        Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use super::counts::{Counts, MAX_COUNTED};
use crate::{
    buffer::{Buffer, Fallible},
    parallel::{self, lock, ranges, task_size},
    rank::{
        engine::{Engine, share},
        group::Group,
    },
    simd::{MAX_LANES, Word, dispatch},
    sort::sort_keys,
};

/// The keys that are counted first, to learn the values.
const FIRST_COUNTED: usize = 128;
/// The elements that the search for the last occurrence looks at first.
const FIRST_LOOK: usize = 256;

/// What a thread keeps from row to row.
#[derive(Default)]
pub struct RowScratch<B> {
    /// One for each thread that shares a row.
    tables: Vec<(Counts, Buffer<B>)>,
    keys: Buffer<B>,
    stage: Buffer<B>,
}

impl<B: Word> RowScratch<B> {
    /// The position and the bits of the last element with the most frequent key.
    pub fn mode(
        &mut self,
        engine: &Engine<B>,
        row: Group<B>,
        threads: usize,
    ) -> Fallible<(usize, B)> {
        let key = match self.by_counting(engine, row, threads)? {
            Some(key) => key,
            None => self.by_sorting(engine, row, threads)?,
        };
        let (mut end, mut look) = (row.len(), FIRST_LOOK);
        loop {
            let start = end.saturating_sub(look);
            let elements = row.contiguous(engine.level, start..end, &mut self.stage)?.slice(0);
            let count = engine.count(elements, key);
            if count > 0 || start == 0 {
                let at = engine.find(elements, key, count.saturating_sub(1)).unwrap_or(0);
                return Ok((start + at, elements[at]));
            }
            (end, look) = (start, engine.chunk_len().min(2 * look));
        }
    }

    fn by_counting(
        &mut self,
        engine: &Engine<B>,
        row: Group<B>,
        threads: usize,
    ) -> Fallible<Option<B>> {
        let len = row.len();
        let Some(limit) = engine.tuning.counted_keys(len) else { return Ok(None) };
        self.tables.resize_with(threads, Default::default);
        let (chunks, is_full) =
            (Mutex::new(ranges(len, task_size(len, threads))), AtomicBool::new(false));
        share(threads, &mut self.stage, self.tables.iter_mut(), |stage, (table, keys)| {
            table.reset::<B>(limit)?;
            let mut step = FIRST_COUNTED;
            while let Some(mut task) = { lock(&chunks).next() } {
                while !task.is_empty() {
                    let part = task.start..task.end.min(task.start + step);
                    (task.start, step) = (part.end, MAX_COUNTED);
                    let keys = keys.take(part.len())?;
                    let bits = row.contiguous(engine.level, part, stage)?.slice(0);
                    engine.map.write_keys(engine.level, bits, keys);
                    if is_full.load(Relaxed) || !table.count(engine, keys) {
                        is_full.store(true, Relaxed);
                        return Ok(());
                    }
                }
            }
            Ok(())
        })?;
        let [(total, _), others @ ..] = &mut self.tables[..] else { return Ok(None) };
        if is_full.into_inner() || !others.iter().all(|(other, _)| total.add(other.iter())) {
            return Ok(None);
        }
        let best = total.iter().max_by_key(|&(key, count)| (count, Reverse(key)));
        Ok(best.map(|(key, _)| B::truncate(key)))
    }

    fn by_sorting(&mut self, engine: &Engine<B>, row: Group<B>, threads: usize) -> Fallible<B> {
        let len = row.len();
        let (keys, spare) = self.keys.take(len.saturating_mul(2))?.split_at_mut(len);
        engine.write_keys(row, threads, keys, &mut self.stage)?;
        sort_keys(engine.level, threads, keys, spare)?;
        let best = Mutex::new((1, Reverse(keys[0])));
        parallel::for_each(threads, ranges(len, task_size(len, threads)), |starts| {
            let found = longest_run(engine, keys, starts);
            let mut best = lock(&best);
            *best = found.max(*best);
        });
        let (_, Reverse(key)) = *lock(&best);
        Ok(key)
    }
}

/// The length and the key of the first of the longest runs that start at `starts`.
fn longest_run<B: Word>(
    engine: &Engine<B>,
    sorted: &[B],
    starts: Range<usize>,
) -> (usize, Reverse<B>) {
    let (mut at, mut longest, mut key) = (starts.start, 1, sorted[starts.start]);
    dispatch!(engine.level, _simd => while at < starts.end && at + longest < sorted.len() {
        // A longer run starts where a key equals the one that far ahead.
        let (here, ahead) = (&sorted[at..], &sorted[at + longest..]);
        if let (Some(here), Some(ahead)) = (here.first_chunk::<MAX_LANES>(), ahead.first_chunk::<MAX_LANES>())
            && !here.iter().zip(ahead).fold(false, |any, (a, b)| any | (a == b))
        {
            at += MAX_LANES;
        } else if let Some(start) = here.iter().zip(ahead).take(MAX_LANES).position(|(a, b)| a == b) {
            key = here[start];
            longest = here[start..].partition_point(|&other| other == key);
            at += start + longest;
        } else {
            break;
        }
    });
    (longest, Reverse(key))
}

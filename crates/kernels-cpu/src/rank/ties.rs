//! From a key back to an element: the n-th position of a row that has this key.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use fearless_simd::prelude::*;

use super::{Engine, engine::share, group::Group};
use crate::{
    buffer::{Buffer, Fallible},
    key::KeyMap,
    parallel::ranges,
    simd::{Vector, Word, dispatch, flagged, load, read_ahead},
};

/// The elements of a strided row that a cursor copies at a time.
const STAGED: usize = 512;

impl<B: Word> Engine<'_, B> {
    /// The position of the element with `key` that follows `skipped` others, or else their number.
    pub fn find(&self, elements: &[B], key: B, skipped: usize) -> Result<usize, usize> {
        dispatch!(self.level, simd => find_in_vectors(simd, self.map, elements, key, skipped))
    }

    /// How many elements have this key.
    pub fn count(&self, elements: &[B], key: B) -> usize {
        self.find(elements, key, usize::MAX).err().unwrap_or(usize::MAX)
    }
}

#[inline(always)]
fn find_in_vectors<B: Word, S: Simd>(
    simd: S,
    map: KeyMap<B>,
    elements: &[B],
    key: B,
    skipped: usize,
) -> Result<usize, usize> {
    let (lanes, len) = (Vector::<B, S>::LEN, elements.len());
    let (mut at, mut seen) = (0, 0);
    while at < len {
        let (mut flags, mut taken) = (0, len - at);
        if let Some(group) = elements[at..].first_chunk::<64>() {
            read_ahead(group);
            for vector in 0..64 / lanes {
                let keys = map.keys(simd, load(simd, group, vector * lanes));
                flags |= keys.simd_eq(key).to_bitmask() << (vector * lanes);
            }
            taken = 64;
        } else if len >= lanes {
            // The last vector overlaps the one before it.
            let first = at.min(len - lanes);
            let keys = map.keys(simd, load(simd, elements, first));
            (flags, taken) = (keys.simd_eq(key).to_bitmask() >> (at - first), lanes);
        } else {
            for (lane, &bits) in elements.iter().enumerate() {
                flags |= u64::from(map.key(bits) == key) << lane;
            }
        }
        let more = flags.count_ones() as usize;
        if seen + more > skipped {
            return flagged(flags).nth(skipped - seen).map(|lane| at + lane).ok_or(seen);
        }
        (at, seen) = (at + taken, seen + more);
    }
    Err(seen)
}

/// Walks forward through the elements of one row that have one key.
pub struct Cursor<'a, B> {
    engine: &'a Engine<'a, B>,
    pub row: Group<'a, B>,
    key: B,
    stage: &'a mut Buffer<B>,
    /// How many of them lie in each segment that is still ahead, if that is known.
    counts: &'a [usize],
    segment_len: usize,
    /// The start of the first such segment, and how many of them lie before it.
    segment: (usize, usize),
    /// The same for the next position to look at.
    next: (usize, usize),
}

impl<'a, B: Word> Cursor<'a, B> {
    #[inline]
    pub fn new(engine: &'a Engine<B>, row: Group<'a, B>, key: B, stage: &'a mut Buffer<B>) -> Self {
        Self { engine, row, key, stage, counts: &[], segment_len: 0, segment: (0, 0), next: (0, 0) }
    }

    /// A cursor that skips segments by their counts.
    pub fn guided_by(self, segment_len: usize, counts: &'a [usize]) -> Self {
        Self { segment_len, counts, ..self }
    }

    /// The position and the bits of the one that follows `tie` others. It exists, and is not behind.
    #[inline]
    pub fn seek(&mut self, tie: usize) -> Fallible<(usize, B)> {
        while let [count, rest @ ..] = self.counts
            && self.segment.1 + count <= tie
        {
            self.segment = (self.segment.0 + self.segment_len, self.segment.1 + count);
            (self.counts, self.next) = (rest, self.segment);
        }
        let (engine, row, len) = (self.engine, self.row, self.row.len());
        while self.next.0 < len {
            let (start, passed) = self.next;
            let elements = match row.as_slice(0) {
                Some(row) => &row[start..],
                None => {
                    let end = len.min(start + STAGED);
                    row.contiguous(engine.level, start..end, self.stage)?.slice(0)
                }
            };
            match engine.find(elements, self.key, tie - passed) {
                Ok(at) => {
                    self.next = (start + at, tie);
                    return Ok((start + at, elements[at]));
                }
                Err(seen) => self.next = (start + elements.len(), passed + seen),
            }
        }
        // Only an input that someone else writes to meanwhile ends here.
        Ok((0, row.get(0, 0)))
    }

    /// Writes how many of them lie in each segment.
    pub fn count_segments(&mut self, threads: usize, len: usize, counts: &mut [usize]) -> Fallible {
        let (engine, row, key) = (self.engine, self.row, self.key);
        share(threads, self.stage, ranges(row.len(), len).zip(counts), |stage, (segment, count)| {
            *count = 0;
            // A whole tile holds several pieces, which may share their cache lines.
            for tile in ranges(segment.len(), engine.tuning.tile_bytes.div_ceil(size_of::<B>())) {
                let tile = segment.start + tile.start..segment.start + tile.end;
                *count += engine.count(row.contiguous(engine.level, tile, stage)?.slice(0), key);
            }
            Ok(())
        })
    }

    /// Whether they differ in their bits, given how many lie in each segment.
    pub fn has_mixed_bits(
        &mut self,
        threads: usize,
        len: usize,
        counts: &[usize],
    ) -> Fallible<bool> {
        let (engine, row, key) = (self.engine, self.row, self.key);
        let (_, bits) = Cursor::new(engine, row, key, self.stage).guided_by(len, counts).seek(0)?;
        if !engine.map.drops_signs() && !engine.map.is_merged(bits) {
            return Ok(false);
        }
        let is_mixed = AtomicBool::new(false);
        share(
            threads,
            self.stage,
            ranges(row.len(), len).zip(counts),
            |stage, (segment, &count)| {
                if count > 0 && !is_mixed.load(Relaxed) {
                    let mut same = 0;
                    engine.read(row, segment, stage, |_, _, elements| {
                        same += engine.plain().count(elements, bits);
                        Ok(())
                    })?;
                    is_mixed.fetch_or(same != count, Relaxed);
                }
                Ok(())
            },
        )?;
        Ok(is_mixed.into_inner())
    }
}

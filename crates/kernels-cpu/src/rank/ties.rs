//! From a key back to an element: the n-th position of a row that has this key.

use fearless_simd::{Level, prelude::*};

use super::{Engine, group::Group};
use crate::{
    buffer::{Buffer, Fallible},
    key::KeyMap,
    simd::{Vector, Word, dispatch, flagged, load, read_ahead},
};

/// The position of the element with `key` that follows `skipped` others, or else their number.
pub fn find<B: Word>(
    level: Level,
    map: KeyMap<B>,
    elements: &[B],
    key: B,
    skipped: usize,
) -> Result<usize, usize> {
    dispatch!(level, simd => find_in_vectors(simd, map, elements, key, skipped))
}

/// How many elements have this key.
pub fn count<B: Word>(level: Level, map: KeyMap<B>, elements: &[B], key: B) -> usize {
    find(level, map, elements, key, usize::MAX).err().unwrap_or(usize::MAX)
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
    row: Group<'a, B>,
    key: B,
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
    pub fn new(row: Group<'a, B>, key: B, counts: &'a [usize], segment_len: usize) -> Self {
        Self { row, key, counts, segment_len, segment: (0, 0), next: (0, 0) }
    }

    /// The position and the bits of the one that follows `tie` others. It exists, and is not behind.
    #[inline]
    pub fn seek(
        &mut self,
        engine: &Engine<B>,
        tie: usize,
        stage: &mut Buffer<B>,
    ) -> Fallible<(usize, B)> {
        while let [count, rest @ ..] = self.counts
            && self.segment.1 + count <= tie
        {
            self.segment = (self.segment.0 + self.segment_len, self.segment.1 + count);
            (self.counts, self.next) = (rest, self.segment);
        }
        loop {
            let (start, passed) = self.next;
            let elements = match self.row.as_slice(0) {
                Some(row) => &row[start..],
                None => {
                    let end =
                        self.row.len().min(start + engine.tuning.chunk_bytes / size_of::<B>());
                    self.row.contiguous(engine.level, start..end, stage)?.slice(0)
                }
            };
            assert!(!elements.is_empty(), "the input changed while it was read");
            match find(engine.level, engine.map, elements, self.key, tie - passed) {
                Ok(at) => {
                    self.next = (start + at, tie);
                    return Ok((start + at, elements[at]));
                }
                Err(seen) => self.next = (start + elements.len(), passed + seen),
            }
        }
    }
}

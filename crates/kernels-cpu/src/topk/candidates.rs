//! The elements of a piece of a row that pass a bound, in the order of their positions.

use fearless_simd::prelude::*;
use ordinate_tensor::Lane;

use super::{
    Job,
    minima::{contiguous, last_group},
};
use crate::{
    buffer::{Buffer, Fallible},
    key::KeyMap,
    simd::{
        MAX_LANES, Vector, Word, dispatch, flagged, is_wide, load, low_flags, read_ahead,
        store_flagged,
    },
};

/// The elements whose flags make one `u64`.
const GROUP: usize = MAX_LANES;
/// The elements that are filtered between two checks for room.
pub const CHUNK: usize = 1024;
/// Up to this many candidates in a group are cheaper to append one by one.
const FEW: usize = 3;

/// Which elements of a piece pass.
#[derive(Clone, Copy)]
pub struct Filter<'a, B> {
    /// Every key below this passes.
    pub bound: B,
    /// Keys equal to the bound pass at least until there are this many candidates.
    pub quota: usize,
    /// About how many elements pass.
    pub expected: usize,
    /// The elements in a block.
    pub block: usize,
    /// A vector of minima for each block, if they are known.
    pub minima: Option<&'a [B]>,
}

#[derive(Default)]
pub struct Candidates<B> {
    bits: Buffer<B>,
    positions: Buffer<u32>,
    len: usize,
}

impl<B: Word> Candidates<B> {
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn bits(&self) -> &[B] {
        &self.bits[..self.len]
    }

    /// Counted from the start of the piece.
    #[inline]
    pub fn positions(&self) -> &[u32] {
        &self.positions[..self.len]
    }

    #[cfg(test)]
    pub fn bytes(&self) -> usize {
        size_of_val(&*self.bits) + size_of_val(&*self.positions)
    }

    /// Makes room for `more` candidates, and for a store that overshoots them.
    #[inline(always)]
    fn reserve(&mut self, more: usize) -> Fallible {
        self.bits.reserve(self.len + more + GROUP, self.len)?;
        self.positions.reserve(self.len + more + GROUP, self.len)
    }

    /// Starts over with the elements of `piece` that pass.
    pub fn collect(
        &mut self,
        job: &Job<B>,
        piece: Lane<B>,
        filter: Filter<B>,
        stage: &mut Buffer<B>,
    ) -> Fallible {
        self.len = 0;
        self.reserve(filter.expected + CHUNK.min(piece.len()))?;
        dispatch!(job.level, simd => self.collect_vectors(simd, job.map, piece, filter, stage))
    }

    #[inline(always)]
    fn collect_vectors<S: Simd>(
        &mut self,
        simd: S,
        map: KeyMap<B>,
        piece: Lane<B>,
        Filter { bound, quota, expected, block, minima }: Filter<B>,
        stage: &mut Buffer<B>,
    ) -> Fallible {
        // Mispredicting whether a group has candidates costs more than appending none.
        let is_sparse = expected.saturating_mul(GROUP) < piece.len() * FEW / 2;
        let mut limit = bound;
        let (mut start, mut block_end, mut index) = (0, 0, 0);
        while start < piece.len() {
            if start == block_end {
                let is_skipped = minima
                    .is_some_and(|minima| load(simd, minima, index).simd_gt(limit).all_true());
                (block_end, index) = (piece.len().min(start + block), index + Vector::<B, S>::LEN);
                if is_skipped {
                    start = block_end;
                    continue;
                }
            }
            let range = start..block_end.min(start + CHUNK);
            start = range.end;
            let elements = contiguous(piece.part(range.clone()), stage)?;
            self.reserve(elements.len())?;
            let (bits, positions) = (&mut *self.bits, &mut *self.positions);
            let (mut len, mut at, mut padded) = (self.len, 0, None);
            while at < elements.len() {
                let (group, unread, first) = match elements[at..].first_chunk() {
                    Some(group) => (group, u64::MAX, at),
                    None => {
                        let (group, unread) = last_group(elements, at, &mut padded);
                        (group, unread, elements.len().saturating_sub(GROUP))
                    }
                };
                at += GROUP;
                if minima.is_none() {
                    read_ahead(group);
                }
                let flags = flags_up_to(simd, map, group, limit) & unread;
                let first = (range.start + first) as u32;
                if is_sparse && flags.count_ones() as usize <= FEW {
                    len = append_few(group, first, flags, bits, positions, len);
                } else {
                    append(simd, group, flags, bits, len);
                    len = append_positions(simd, first, flags, positions, len);
                }
                if len >= quota {
                    if bound == B::ZERO {
                        self.len = len;
                        return Ok(());
                    }
                    limit = bound - B::ONE;
                }
            }
            self.len = len;
        }
        Ok(())
    }

    /// How many candidates have a key below `bound`.
    pub fn count_below(&self, job: &Job<B>, bound: B) -> usize {
        let mut count = 0;
        if bound > B::ZERO {
            dispatch!(job.level, simd => for (at, used) in groups(self.len) {
                let flags = flags_up_to(simd, job.map, &group_at(&self.bits, at), bound - B::ONE);
                count += (flags & used).count_ones() as usize;
            });
        }
        count
    }

    /// Keeps the candidates below `bound`, and the first `ties` that equal it.
    /// Returns how many of those were not found.
    pub fn keep(&mut self, job: &Job<B>, bound: B, ties: usize) -> usize {
        dispatch!(job.level, simd => self.keep_vectors(simd, job.map, bound, ties))
    }

    #[inline(always)]
    fn keep_vectors<S: Simd>(
        &mut self,
        simd: S,
        map: KeyMap<B>,
        bound: B,
        mut ties: usize,
    ) -> usize {
        let (bits, positions) = (&mut *self.bits, &mut *self.positions);
        let mut len = 0;
        for (at, used) in groups(self.len) {
            let (group, group_positions) = (group_at(bits, at), group_at(positions, at));
            let mut flags = 0;
            if bound > B::ZERO {
                flags = flags_up_to(simd, map, &group, bound - B::ONE) & used;
            }
            if ties > 0 {
                let mut equal = flags_up_to(simd, map, &group, bound) & used & !flags;
                if let Some(surplus) = flagged(equal).nth(ties) {
                    equal &= (1 << surplus) - 1;
                }
                ties -= equal.count_ones() as usize;
                flags |= equal;
            }
            append(simd, &group, flags, bits, len);
            len = append(simd, &group_positions, flags, positions, len);
        }
        self.len = len;
        ties
    }
}

/// The start of each group of `0..len`, and the flags of its places within that range.
#[inline(always)]
fn groups(len: usize) -> impl Iterator<Item = (usize, u64)> {
    (0..len).step_by(GROUP).map(move |at| (at, low_flags(GROUP.min(len - at))))
}

#[inline(always)]
fn group_at<T: Word>(words: &[T], at: usize) -> [T; GROUP] {
    let mut group = [T::ZERO; GROUP];
    group.copy_from_slice(&words[at..at + GROUP]);
    group
}

/// Flags the elements whose key is at most `limit`.
#[inline(always)]
fn flags_up_to<B: Word, S: Simd>(simd: S, map: KeyMap<B>, group: &[B; GROUP], limit: B) -> u64 {
    let mut flags = 0;
    for vector in 0..GROUP / Vector::<B, S>::LEN {
        let at = vector * Vector::<B, S>::LEN;
        flags |= map.keys(simd, load(simd, group, at)).simd_le(limit).to_bitmask() << at;
    }
    flags
}

/// Writes the flagged words from `list[len]` on, and returns the new length.
#[inline(always)]
fn append<T: Word, S: Simd>(
    simd: S,
    group: &[T; GROUP],
    flags: u64,
    list: &mut [T],
    len: usize,
) -> usize {
    let (room, mut count) = (&mut list[len..len + GROUP], 0);
    if const { is_wide::<S>() } {
        for vector in 0..GROUP / Vector::<T, S>::LEN {
            let at = vector * Vector::<T, S>::LEN;
            store_flagged(simd, load(simd, group, at), flags >> at, room, &mut count);
        }
    } else {
        for at in flagged(flags) {
            room[count] = group[at];
            count += 1;
        }
    }
    len + count
}

/// Appends up to [`FEW`] flagged elements and their positions, without a branch.
#[inline(always)]
fn append_few<B: Word>(
    group: &[B; GROUP],
    first: u32,
    mut flags: u64,
    bits: &mut [B],
    positions: &mut [u32],
    len: usize,
) -> usize {
    let count = flags.count_ones() as usize;
    for (bits, position) in bits[len..len + FEW].iter_mut().zip(&mut positions[len..len + FEW]) {
        let at = flags.trailing_zeros();
        (*bits, *position) = (group[at as usize % GROUP], first + at);
        flags &= flags.wrapping_sub(1);
    }
    len + count
}

/// [`append`] for the positions of a group that starts at `first`.
#[inline(always)]
fn append_positions<S: Simd>(
    simd: S,
    first: u32,
    flags: u64,
    list: &mut [u32],
    len: usize,
) -> usize {
    let mut positions = [0; GROUP];
    for (at, position) in positions.iter_mut().enumerate() {
        *position = first + at as u32;
    }
    append(simd, &positions, flags, list, len)
}

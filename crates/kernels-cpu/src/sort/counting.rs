//! Sorting values alone by counting them, where a row is much longer than its keys' range.

use std::ops::Range;

use super::{
    keys::{BLOCK, Block},
    packing::Packing,
    row::write_shared,
};
use crate::{
    buffer::{Buffer, Fallible},
    parallel,
    rows::Output,
    simd::Word,
};

/// The most bits that a word to count can have.
pub const MAX_BITS: u32 = u16::BITS;
/// Up to this many words get several counters each, so that equal neighbours need not wait.
const SPREAD_UP_TO: usize = 1 << 10;
const SPREAD: usize = 4;
/// Runs are written in steps of this many words, which may overshoot.
const STEP: usize = 32;

/// Writes the `len` elements of a row whose words have no positions and at most [`MAX_BITS`].
pub fn sort<B: Word>(
    packing: &Packing<B>,
    len: usize,
    threads: usize,
    room: &mut Buffer<u64>,
    output: &mut Output<B>,
) -> Fallible {
    let words = 1 << packing.word_bits();
    let spread = if words <= SPREAD_UP_TO && words * SPREAD * 16 <= len { SPREAD } else { 1 };
    let threads = parallel::threads_for(len, 4 * words, threads);
    let pieces = parallel::ranges(len, len.div_ceil(threads));
    let tables = room.take(threads * spread * words)?;
    tables.fill(0);
    parallel::for_each(threads, pieces.zip(tables.chunks_mut(spread * words)), |(piece, table)| {
        count(packing, piece, table, if spread == 1 { 0 } else { words });
    });
    let (ends, others) = tables.split_at_mut(words);
    for table in others.chunks(words) {
        ends.iter_mut().zip(table).for_each(|(total, count)| *total += count);
    }
    ends.iter_mut().fold(0, |before, end| {
        *end += before;
        *end
    });
    write_shared(threads, len, output, &|places, output| write(packing, ends, places, output));
    Ok(())
}

/// Neighbours are counted `apart` counters from each other.
fn count<B: Word>(packing: &Packing<B>, piece: Range<usize>, table: &mut [u64], apart: usize) {
    let mut block = Block::<u16>::new();
    for first in piece.clone().step_by(BLOCK) {
        let words = &mut block.0[..BLOCK.min(piece.end - first)];
        packing.pack(first, words);
        let (groups, rest) = words.as_chunks::<SPREAD>();
        for group in groups {
            for (turn, &word) in group.iter().enumerate() {
                table[turn * apart + usize::from(word)] += 1;
            }
        }
        rest.iter().for_each(|&word| table[usize::from(word)] += 1);
    }
}

/// Fills some places, given where the run of each word ends.
fn write<B: Word>(
    packing: &Packing<B>,
    ends: &[u64],
    places: Range<usize>,
    output: &mut Output<B>,
) {
    let mut words = [0u16; BLOCK + STEP];
    let mut word = ends.partition_point(|&end| end as usize <= places.start);
    for first in places.clone().step_by(BLOCK) {
        let (len, mut at) = (BLOCK.min(places.end - first), 0);
        loop {
            let end = len.min(ends[word] as usize - first);
            loop {
                words[at..at + STEP].fill(word as u16);
                at += STEP;
                if at >= end {
                    break;
                }
            }
            if end == len {
                break;
            }
            (at, word) = (end, word + 1);
        }
        packing.write(&words[..len], &mut output.split_off(len));
    }
}

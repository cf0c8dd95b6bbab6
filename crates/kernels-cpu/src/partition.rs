//! Picking a pivot, and splitting words into those below it and those above.

use fearless_simd::{Level, prelude::*};

use crate::{
    network,
    sample::scattered,
    simd::{MAX_LANES, Vector, Word, dispatch, is_wide, load, store_flagged},
};

/// The most words that a pivot is chosen from.
const MAX_SAMPLE: usize = 2 * MAX_LANES;

/// A word that probably has a rank near `rank`, and on the side of it that faces the middle.
///
/// The smaller part of a split around it then holds that rank.
pub fn pivot<B: Word>(level: Level, words: &[B], rank: usize) -> B {
    let count = match words.len() {
        0..1024 => 8,
        1024..8192 => 32,
        _ => MAX_SAMPLE.min(network::capacity::<B>(level)),
    };
    let mut sample = [B::ZERO; MAX_SAMPLE];
    for (word, position) in sample.iter_mut().zip(scattered(words.len(), count)) {
        *word = words[position];
    }
    network::sort_few(level, &mut sample[..count], None);
    let expected = (rank as f32 / words.len() as f32 * count as f32) as usize;
    let margin = count.ilog2() as usize - 2;
    sample[(count / 2).clamp(expected.saturating_sub(margin), expected + margin).min(count - 1)]
}

/// Moves the words below `pivot` to the front, and those above it to the front of `above`, which
/// is at least as long. Returns both counts. Both parts keep their order.
pub fn split<B: Word>(level: Level, words: &mut [B], above: &mut [B], pivot: B) -> (usize, usize) {
    dispatch!(level, simd => split_vectors(simd, words, above, pivot))
}

#[inline(always)]
fn split_vectors<B: Word, S: Simd>(
    simd: S,
    words: &mut [B],
    above: &mut [B],
    pivot: B,
) -> (usize, usize) {
    let lanes = Vector::<B, S>::LEN;
    let (mut at, mut low, mut high) = (0, 0, 0);
    // Neither count passes `at`, so a whole vector's store only reaches what has been read.
    while const { is_wide::<S>() } && at + lanes <= words.len() {
        let vector = load(simd, words, at);
        store_flagged(simd, vector, vector.simd_lt(pivot).to_bitmask(), words, &mut low);
        store_flagged(simd, vector, vector.simd_gt(pivot).to_bitmask(), above, &mut high);
        at += lanes;
    }
    for at in at..words.len() {
        let word = words[at];
        (words[low], above[high]) = (word, word);
        low += usize::from(word < pivot);
        high += usize::from(word > pivot);
    }
    (low, high)
}

//! Sorting words, on one thread or several.

use std::mem;

use fearless_simd::Level;

use crate::{
    network, parallel, partition,
    simd::{Word, vector_bytes},
};

/// Parts shorter than this are not split for the sake of other threads.
const SHARED_FROM: usize = 8192;

/// Words to sort, with as many to spare.
type Part<'a, B> = (&'a mut [B], &'a mut [B]);

/// Sorts `words`. `spare` is at least as long, and is overwritten.
pub fn sort<B: Word>(level: Level, threads: usize, words: &mut [B], spare: &mut [B]) {
    let depth = 2 * words.len().max(1).ilog2();
    if threads == 1 {
        return sort_part(level, (words, spare), depth);
    }
    let mut parts = vec![(words, spare)];
    for _ in 0..(4 * threads).ilog2() {
        let mut halves: Vec<[Part<B>; 2]> =
            parts.into_iter().map(|part| [part, Part::default()]).collect();
        let long = halves.iter_mut().filter(|[part, _]| part.0.len() >= SHARED_FROM);
        parallel::for_each(threads, long.collect::<Vec<_>>().into_iter(), |halves| {
            *halves = halve(level, mem::take(&mut halves[0]));
        });
        parts = halves.into_iter().flatten().collect();
    }
    parts.sort_unstable_by_key(|part| part.0.len());
    parallel::for_each(threads, parts.into_iter().rev(), |part| sort_part(level, part, depth));
}

fn sort_part<B: Word>(level: Level, part: Part<B>, depth: u32) {
    let bytes = vector_bytes(level);
    if depth == 0 || bytes == 16 {
        part.0.sort_unstable();
    } else if size_of_val(part.0) <= network::MAX_VECTORS * bytes {
        network::sort_few(level, part.0);
    } else {
        for half in halve(level, part) {
            sort_part(level, half, depth - 1);
        }
    }
}

/// Puts a pivot and its equals in their final place, and gives the words on either side.
fn halve<B: Word>(level: Level, (words, spare): Part<B>) -> [Part<B>; 2] {
    let pivot = partition::pivot(level, words, words.len() / 2);
    let (below, above) = partition::split(level, words, spare, pivot);
    let (low, rest) = words.split_at_mut(below);
    let (equal, high) = rest.split_at_mut(rest.len() - above);
    equal.fill(pivot);
    high.copy_from_slice(&spare[..above]);
    let (low_spare, high_spare) = spare.split_at_mut(below);
    [(low, low_spare), (high, high_spare)]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{SIZES, for_each_width, levels, patterns};

    fn sorts<B: Word>() {
        for words in (0..140).chain(SIZES).flat_map(patterns::<B>) {
            let mut expected = words.clone();
            expected.sort_unstable();
            for (level, threads) in levels().flat_map(|level| [(level, 1), (level, 3)]) {
                let (mut words, mut spare) = (words.clone(), words.clone());
                sort(level, threads, &mut words, &mut spare);
                assert_eq!(words, expected);
            }
        }
    }

    #[test]
    fn sorts_as_the_standard_library_does() {
        for_each_width!(sorts);
    }
}

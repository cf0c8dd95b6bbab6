//! Sorting more words than a core's cache holds, on any number of threads, in two passes.
//!
//! A sample gives the splitters between buckets. The first pass deals each chunk of words into
//! those buckets, in place. The second collects each bucket's share of every chunk, and sorts it.
//! Chunks and buckets are both sized for the cache, so all splits run at its speed.

use std::ops::Range;

use fearless_simd::Level;

use super::plan::Cut;
use crate::{
    buffer::{Buffer, Fallible, try_vec},
    parallel,
    quicksort::{self, Span},
    sample::scattered,
    simd::{CACHE_LINE, Word, prefetch},
};

/// The words that are sampled for each bucket.
const OVERSAMPLING: usize = 16;
/// How many chunks ahead a bucket's words are fetched.
const CHUNKS_AHEAD: usize = 4;

/// Writes the words to sort from a given place on.
pub type Source<'a, W> = dyn Fn(usize, &mut [W]) + Sync + 'a;

/// Words after the first pass.
pub struct Buckets<'a, W> {
    level: Level,
    words: &'a [W],
    chunk_len: usize,
    span: Span,
    splitters: Vec<u64>,
    /// For each chunk, where each bucket ends within it.
    ends: Buffer<u32>,
}

/// A task of the second pass: a bucket, or a part of one whose words all have the same key.
pub struct Share {
    bucket: usize,
    chunks: Range<usize>,
    pub len: usize,
}

impl<'a, W: Word> Buckets<'a, W> {
    /// Fills `words` from `source`, and deals them. `word_at` gives any one of them.
    pub fn deal(
        level: Level,
        cut: Cut,
        words: &'a mut [W],
        span: Span,
        word_at: &dyn Fn(usize) -> W,
        source: &Source<W>,
    ) -> Fallible<Self> {
        let (chunk_len, count) = (cut.chunk_len, words.len().div_ceil(cut.chunk_len));
        let splitters = splitters(level, words.len(), count, span, word_at)?;
        let mut ends = Buffer::default();
        let tasks = words.chunks_mut(chunk_len).zip(ends.take(count * count)?.chunks_mut(count));
        let deal = |spare: &mut Buffer<W>, (index, (chunk, ends)): (usize, (&mut [W], _))| {
            source(index * chunk_len, chunk);
            quicksort::deal(level, chunk, spare.take(chunk_len)?, span, &splitters, ends);
            Ok(())
        };
        parallel::try_for_each(cut.threads, tasks.enumerate(), deal)?;
        Ok(Self { level, words, chunk_len, span, splitters, ends })
    }

    /// The number of buckets, and of chunks.
    fn count(&self) -> usize {
        self.splitters.len() + 1
    }

    /// The tasks of the second pass, in the order of their words.
    pub fn shares(&self) -> Fallible<Vec<Share>> {
        let count = self.count();
        let mut totals = try_vec(count)?;
        totals.resize(count, 0);
        for ends in self.ends[..count * count].chunks(count) {
            totals.iter_mut().zip(ends).for_each(|(total, &end)| *total += end as usize);
        }
        let (mut shares, mut before) = (try_vec(2 * count)?, 0);
        for (bucket, total) in totals.into_iter().enumerate() {
            let mut rest = Share { bucket, chunks: 0..count, len: total - before };
            before = total;
            while rest.len > self.chunk_len && self.span_of(bucket).has_one_key() {
                let (first, mut len) = (rest.chunks.start, 0);
                while len < self.chunk_len {
                    len += self.fragment(rest.chunks.start, bucket).len();
                    rest.chunks.start += 1;
                }
                rest.len -= len;
                shares.push(Share { bucket, chunks: first..rest.chunks.start, len });
            }
            shares.extend((rest.len > 0).then_some(rest));
        }
        Ok(shares)
    }

    /// Leaves a share's words in `sorted`. Both slices have its length.
    pub fn sort(&self, share: &Share, sorted: &mut [W], spare: &mut [W]) {
        let mut at = 0;
        for chunk in share.chunks.clone() {
            if chunk + CHUNKS_AHEAD < share.chunks.end {
                let ahead = self.fragment(chunk + CHUNKS_AHEAD, share.bucket);
                let lines = ahead.chunks(CACHE_LINE / size_of::<W>()).take(32);
                lines.for_each(|line| prefetch(line.as_ptr()));
            }
            let fragment = self.fragment(chunk, share.bucket);
            sorted[at..][..fragment.len()].copy_from_slice(fragment);
            at += fragment.len();
        }
        quicksort::sort(self.level, sorted, spare, self.span_of(share.bucket));
    }

    fn span_of(&self, bucket: usize) -> Span {
        let after = bucket.checked_sub(1).map(|before| self.splitters[before]);
        self.span.between(after, self.splitters.get(bucket).copied())
    }

    #[inline]
    fn fragment(&self, chunk: usize, bucket: usize) -> &[W] {
        let ends = &self.ends[chunk * self.count()..];
        let start = if bucket == 0 { 0 } else { ends[bucket - 1] };
        &self.words[chunk * self.chunk_len..][start as usize..ends[bucket] as usize]
    }
}

/// The last word of each of `count` buckets but the last. A common key gets a bucket to itself.
fn splitters<W: Word>(
    level: Level,
    len: usize,
    count: usize,
    span: Span,
    word_at: &dyn Fn(usize) -> W,
) -> Fallible<Vec<u64>> {
    let (mut room, drawn) = (Buffer::default(), count * OVERSAMPLING);
    let (sample, spare) = room.take(2 * drawn)?.split_at_mut(drawn);
    for (word, position) in sample.iter_mut().zip(scattered(len, drawn)) {
        *word = word_at(position);
    }
    quicksort::sort(level, sample, spare, span);
    let end = |bucket: usize| span.end_of_key(sample[bucket * OVERSAMPLING - 1].into());
    let mut splitters = try_vec(count)?;
    splitters.extend((1..count).map(|bucket| {
        let begins_repeat =
            end(bucket) == end(bucket + 1) && (bucket == 1 || end(bucket - 1) < end(bucket));
        span.before_key(end(bucket)).filter(|_| begins_repeat).unwrap_or(end(bucket))
    }));
    Ok(splitters)
}

/// Sorts `words`, whole or by buckets. `spare` is at least as long, and is overwritten.
pub fn sort<W: Word>(
    level: Level,
    cut: Cut,
    words: &mut [W],
    spare: &mut [W],
    span: Span,
) -> Fallible {
    if words.len() <= cut.chunk_len {
        quicksort::sort(level, words, spare, span);
        return Ok(());
    }
    let copy = |start: usize, to: &mut [W]| to.copy_from_slice(&words[start..][..to.len()]);
    let buckets =
        Buckets::deal(level, cut, &mut spare[..words.len()], span, &|at| words[at], &copy)?;
    sort_into(&buckets, cut.threads, words)
}

/// Runs the second pass into a slice that holds all the words.
pub fn sort_into<W: Word>(buckets: &Buckets<W>, threads: usize, mut sorted: &mut [W]) -> Fallible {
    let tasks =
        buckets.shares()?.into_iter().map(|share| (sorted.split_off_mut(..share.len), share));
    parallel::try_for_each(threads, tasks, |spare: &mut Buffer<W>, (sorted, share)| {
        let sorted = sorted.expect("the shares add up to the words");
        buckets.sort(&share, sorted, spare.take(share.len)?);
        Ok(())
    })
}

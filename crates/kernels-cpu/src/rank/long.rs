//! Long rows in about one read: sample, bracket each rank, sieve, and select among what is kept.
//!
//! Adjacent rows are read together. A row is counted in segments, so that finding the position of
//! a key reads only one of them again. A bracket that misses or overflows costs a radix select.

use std::{ops::Range, sync::Mutex};

use smallvec::SmallVec;

use super::{
    Engine,
    bracket::{self, Bracket, Sample},
    engine::{divide, share},
    group::Group,
    question::{NanRule, Shares},
    radix,
    sieve::{Kept, Pending, Tally, sieve},
};
use crate::{
    buffer::{Buffer, Fallible},
    panel::Panel,
    parallel::{lock, ranges, task_size},
    quickselect::{Quickselect, Target},
    sample::sampler,
    simd::{CACHE_LINE, Word},
};

/// What one read has found out about a group of rows, and the scratch for it.
#[derive(Default)]
pub struct Sieved<B> {
    /// Those of all the rows.
    brackets: Vec<Bracket<B>>,
    /// Which brackets each row has.
    rows: Vec<Range<usize>>,
    /// For each bracket.
    kept: Vec<Mutex<Kept<B>>>,
    /// For each bracket.
    totals: Vec<Tally>,
    /// For each segment and bracket.
    tallies: Buffer<Tally>,
    len: usize,
    segment_len: usize,

    sample: Buffer<B>,
    chooser: (Quickselect<B>, Buffer<B>),
    reader: (Buffer<B>, Vec<Pending<B>>),
    /// Selects among the keys that were kept.
    inner: Option<Box<Self>>,
}

impl<B: Word> Sieved<B> {
    /// Reads the rows, with brackets around the `shares` of each from a sample of `sample_len`.
    pub fn read(
        &mut self,
        engine: &Engine<B>,
        group: Group<B>,
        threads: usize,
        sample_len: usize,
        rule: NanRule,
        shares: &[Shares],
    ) -> Fallible {
        self.len = group.len();
        self.segment_len = engine.tuning.segment_len(self.len, engine.chunk_len_of(group), threads);
        self.brackets.clear();
        self.rows.clear();
        self.draw(engine, group, threads, sample_len)?;
        let (count, len) = (group.count(), self.len);
        let drawn = Panel::packed(&self.sample, sample_len, count).turned();
        let mut chosen = SmallVec::<[_; 1]>::from_elem(SmallVec::new(), count);
        let tasks = chosen.iter_mut().zip(shares).enumerate();
        share(
            threads.min(count),
            &mut self.chooser,
            tasks,
            |(quickselect, stage), (row, (chosen, shares))| {
                let sample = Group::from(drawn).row(row);
                let keys = quickselect.words(sample_len)?;
                let nans = engine.write_keys(sample, 1, keys, stage)?;
                let sample = Sample { quickselect, len: sample_len, nans };
                *chosen = bracket::choose(engine, sample, len, shares, rule)?;
                Ok(())
            },
        )?;
        for brackets in chosen {
            self.rows.push(self.brackets.len()..self.brackets.len() + brackets.len());
            self.brackets.extend(brackets);
        }
        self.sieve(engine, group, threads)
    }

    /// Samples the same positions of every row, since adjacent rows share cache lines.
    fn draw(
        &mut self,
        engine: &Engine<B>,
        group: Group<B>,
        threads: usize,
        len: usize,
    ) -> Fallible {
        let (count, position) = (group.count(), sampler(group.len(), len));
        let drawn = self.sample.take(count * len)?;
        let threads = engine.tuning.threads_for(len * 4 * CACHE_LINE, threads);
        let size = task_size(len, threads);
        share(threads, &mut (), drawn.chunks_mut(size * count).enumerate(), |(), (task, drawn)| {
            group.gather((task * size..len).map(position), drawn);
            Ok(())
        })
    }

    fn sieve(&mut self, engine: &Engine<B>, group: Group<B>, threads: usize) -> Fallible {
        let (brackets, rows, count) = (&self.brackets, &self.rows, self.brackets.len());
        self.totals.clear();
        if count == 0 {
            return Ok(());
        }
        self.kept.resize_with(count.max(self.kept.len()), Mutex::default);
        let kept = &self.kept;
        brackets.iter().zip(kept).try_for_each(|(bracket, kept)| lock(kept).reset(bracket.room))?;
        let tallies = self.tallies.take(self.len.div_ceil(self.segment_len) * count)?;
        let tasks = ranges(self.len, self.segment_len).zip(tallies.chunks_mut(count)).enumerate();
        let worth_a_lock = engine.chunk_len_of(group).div_ceil(4);
        share(
            threads,
            &mut self.reader,
            tasks,
            |(stage, pending), (segment, (positions, tallies))| {
                pending.resize_with(count.max(pending.len()), Pending::default);
                let flush = |pending: &mut [Pending<B>], mut which: Range<usize>, least| {
                    which.try_for_each(|at| {
                        pending[at].flush(least, segment, &brackets[at], &kept[at])
                    })
                };
                engine.read(group, positions, stage, |row, _, elements| {
                    let own = || rows[row].clone();
                    sieve(engine, elements, &brackets[own()], &mut pending[own()])?;
                    flush(pending, own(), worth_a_lock)
                })?;
                flush(pending, 0..count, 1)?;
                tallies
                    .iter_mut()
                    .zip(pending)
                    .for_each(|(tally, pending)| *tally = pending.finish());
                Ok(())
            },
        )?;
        self.totals.resize(count, Tally::default());
        for segment in tallies.chunks(count) {
            for (total, tally) in self.totals.iter_mut().zip(segment) {
                (total.below, total.within) =
                    (total.below + tally.below, total.within + tally.within);
            }
        }
        Ok(())
    }

    /// The NaNs of a row, which were counted unless they are just the largest elements.
    pub fn nans(&self, engine: &Engine<B>, row: usize, rule: NanRule) -> usize {
        match engine.nan.is_some() && rule != NanRule::Largest {
            true => self.totals[self.rows[row].start].within,
            false => 0,
        }
    }

    /// The first of a row's brackets that passes `test` and has lost none of its keys.
    fn bracket(&self, row: usize, test: impl Fn(Bracket<B>, Tally) -> bool) -> Option<usize> {
        self.rows[row].clone().find(|&index| {
            let (bracket, total) = (self.brackets[index], self.totals[index]);
            test(bracket, total) && (bracket.is_single() || total.within <= bracket.room)
        })
    }

    fn holder(&self, row: usize, rank: usize) -> Option<usize> {
        self.bracket(row, |_, total| (total.below..total.below + total.within).contains(&rank))
    }

    /// Finds the targets of each row that was read.
    pub fn settle(
        &mut self,
        engine: &Engine<B>,
        group: Group<B>,
        threads: usize,
        targets: &mut dyn Iterator<Item = &mut [Target<B>]>,
    ) -> Fallible {
        let mut inner = self.inner.take().unwrap_or_default();
        let (mut tasks, mut work) = (SmallVec::<[_; 8]>::new(), 0);
        for (row, targets) in targets.enumerate() {
            let holder = |target: &Target<B>| self.holder(row, target.rank);
            for targets in targets.chunk_by_mut(|a, b| holder(a) == holder(b)) {
                match holder(&targets[0]) {
                    None => targets.iter_mut().try_for_each(|target| {
                        radix::select(engine, group.row(row), threads, target, &mut inner.reader.0)
                    })?,
                    Some(index) if self.brackets[index].is_single() => {
                        let (key, below) = (self.brackets[index].low, self.totals[index].below);
                        targets.iter_mut().for_each(|target| target.settle(key, below));
                    }
                    Some(index) => {
                        work += self.totals[index].within * size_of::<B>();
                        tasks.push((index, targets));
                    }
                }
            }
        }
        let threads = engine.tuning.threads_for(work, threads);
        let (across, within) = divide(threads, tasks.len());
        let (kept, totals, len) = (&self.kept, &self.totals, self.len);
        share(across, &mut *inner, tasks.into_iter(), |inner, (index, targets)| {
            let below = totals[index].below;
            targets.iter_mut().for_each(|target| target.rank -= below);
            inner.select(&engine.plain(), lock(&kept[index]).keys(), len, within, targets)?;
            targets.iter_mut().for_each(|target| target.rank += below);
            Ok(())
        })?;
        self.inner = Some(inner);
        Ok(())
    }

    /// Finds targets among the `keys` kept from `outer_len`, by another sieve if they are many.
    fn select(
        &mut self,
        engine: &Engine<B>,
        keys: &[B],
        outer_len: usize,
        threads: usize,
        targets: &mut [Target<B>],
    ) -> Fallible {
        let len = keys.len();
        let sample_len = engine.tuning.sample_len(len, targets.len().div_ceil(2));
        let Some(sample_len) = sample_len.filter(|_| len <= outer_len / 2) else {
            let (quickselect, _) = &mut self.chooser;
            quickselect.words(len)?.copy_from_slice(keys);
            return quickselect.select_all(engine.level, 1, targets);
        };
        let shares = [targets.iter().map(|target| target.rank as f64 / len as f64).collect()];
        self.read(engine, keys.into(), threads, sample_len, NanRule::Largest, &shares)?;
        self.settle(engine, keys.into(), threads, &mut [targets].into_iter())
    }

    pub fn segment_len(&self) -> usize {
        self.segment_len
    }

    /// Writes how many elements with `key` each segment of a row has. Returns whether that is known.
    pub fn count(&self, engine: &Engine<B>, row: usize, key: B, counts: &mut [usize]) -> bool {
        let holds = |bracket: Bracket<B>, _| (bracket.low..=bracket.high).contains(&key);
        let Some(index) = self.bracket(row, holds) else { return false };
        if self.brackets[index].is_single() {
            let tallies = self.tallies[index..].iter().step_by(self.brackets.len());
            counts.iter_mut().zip(tallies).for_each(|(count, tally)| *count = tally.within);
        } else {
            counts.fill(0);
            for (segment, keys) in lock(&self.kept[index]).runs() {
                counts[segment] += engine.plain().count(keys, key);
            }
        }
        true
    }

    #[cfg(test)]
    pub fn bytes(&self) -> usize {
        let kept: usize = self.kept.iter().map(|kept| lock(kept).bytes()).sum();
        let inner = self.inner.as_ref().map_or(0, |inner| inner.bytes());
        kept + inner + size_of_val(&*self.sample) + self.chooser.0.bytes()
    }
}

#[cfg(test)]
mod tests {
    use fearless_simd::Level;
    use ordinate_tensor::DType;

    use super::{
        super::plan::{TUNING, Tuning},
        *,
    };
    use crate::testing::{for_each_width, patterns};

    fn reads_once<B: Word>() {
        let (engine, len) = (Engine::new(Level::new(), &TUNING, DType::U8, false), 1 << 21);
        let sample_len = TUNING.sample_len(len, 1).unwrap();
        let [any, ..] = patterns::<B>(len);
        let mut rows = patterns::<B>(len).to_vec();
        rows.push(any.iter().map(|&word| word.max(B::MAX >> 1)).collect());
        rows.push(any.iter().map(|&word| word.min(B::MAX >> 1)).collect());
        rows.push((0..len).map(|at| if at % 64 == 0 { B::ZERO } else { any[at] }).collect());
        for row in rows.iter().map(|row| Group::from(&row[..])) {
            for (rank, threads) in
                [(0, 1), (len / 100, 4), (len / 2, 1), (len / 2, 4), (len - 1, 1)]
            {
                let (mut sieved, mut targets) = (Sieved::default(), [Target::at(rank)]);
                let shares = [Shares::from_slice(&[rank as f64 / len as f64])];
                sieved.read(&engine, row, threads, sample_len, NanRule::Largest, &shares).unwrap();
                assert!(sieved.holder(0, rank).is_some(), "rank {rank} needs a second read");
                sieved.settle(&engine, row, threads, &mut [&mut targets[..]].into_iter()).unwrap();
                assert!(sieved.bytes() < len * size_of::<B>() / 4, "{} bytes", sieved.bytes());
            }
        }
    }

    /// A row that is too short for a quarter to do takes little, however it is selected.
    fn scratch_is_bounded<B: Word>() {
        let engine = Engine::new(Level::new(), &TUNING, DType::U8, false);
        let lens = std::iter::successors(Some(TUNING.sieved_len), |len| Some(len * 5 / 4));
        for len in lens.take_while(|&len| len < 1 << 20) {
            let ([row, ..], mut sieved) = (patterns::<B>(len), Sieved::default());
            let (row, sample_len) = (Group::from(&row[..]), TUNING.sample_len(len, 1).unwrap());
            let shares = [Shares::from_slice(&[0.5])];
            sieved.read(&engine, row, 1, sample_len, NanRule::Largest, &shares).unwrap();
            sieved
                .settle(&engine, row, 1, &mut [&mut [Target::at(len / 2)][..]].into_iter())
                .unwrap();
            let most = (len / 4).max(1 << 17) * size_of::<B>();
            assert!(sieved.bytes() < most, "{} bytes for {len} elements", sieved.bytes());
        }
    }

    #[test]
    fn shorter_rows_take_the_room_of_at_most_128k_elements() {
        for_each_width!(scratch_is_bounded);
    }

    #[test]
    fn a_miss_or_an_overflow_is_still_exact() {
        let [row, ..] = patterns::<u64>(50_000);
        let (group, rank) = (Group::from(&row[..]), row.len() / 2);
        let expected = *row.clone().select_nth_unstable(rank).1;
        for (share, room_margin, is_covered) in [(0.1, 4.0, false), (0.5, -8.0, true)] {
            let tuning = Tuning { room_margin, ..TUNING };
            let engine = Engine::new(Level::new(), &tuning, DType::U64, false);
            let (mut sieved, mut targets) = (Sieved::default(), [Target::at(rank)]);
            let shares = [Shares::from_slice(&[share])];
            sieved.read(&engine, group, 3, 1000, NanRule::Largest, &shares).unwrap();
            let Tally { below, within } = sieved.totals[0];
            assert_eq!((below..below + within).contains(&rank), is_covered);
            assert_eq!(sieved.holder(0, rank), None);
            sieved.settle(&engine, group, 3, &mut [&mut targets[..]].into_iter()).unwrap();
            assert_eq!(targets, [Target { rank, key: expected, tie: 0 }]);
        }
    }

    #[test]
    fn one_rank_takes_one_read_and_under_a_quarter_of_the_row() {
        for_each_width!(reads_once);
    }
}

//! Answering a batch of rows on each path, with what a thread keeps from batch to batch.

use ordinate_tensor::Dims;
use smallvec::SmallVec;

use super::{
    Engine,
    columns::{Columns, Pick},
    engine::{divide, share},
    group::Group,
    long::Sieved,
    question::{Aim, Kind, Question},
    ties::Cursor,
};
use crate::{
    buffer::{Buffer, Fallible},
    quickselect::Quickselect,
    rows::Batch,
    simd::Word,
};

/// One call.
pub struct Job<'a, B> {
    pub engine: Engine<'a, B>,
    pub question: Question<B>,
    /// The threads that share a batch.
    pub threads: usize,
    pub has_windows: bool,
}

#[derive(Default)]
pub struct Scratch<B> {
    columns: Columns<B>,
    quickselect: Quickselect<B>,
    sieved: Option<Box<Sieved<B>>>,
    aim: Aim<B>,
    /// For rows that are sieved together.
    aims: Vec<Aim<B>>,
    stage: Buffer<B>,
    /// A stage, and a count for each segment of a sieved row.
    search: (Buffer<B>, Buffer<usize>),
}

impl<B: Word> Scratch<B> {
    pub fn columns(&mut self, job: &Job<B>, group: Group<B>, batch: &mut Batch<B>) -> Fallible {
        let (Job { engine, question, .. }, len) = (job, group.len());
        let usual = question.rank(None, len, 0);
        let is_only = !job.has_windows && !matches!(question.kind, Kind::Quantiles(..));
        self.columns.sort(
            engine,
            group,
            job.has_windows.then_some(batch),
            usual.filter(|_| is_only),
        )?;
        let word = |rank: Option<usize>| rank.map_or(B::MAX, |rank| B::truncate(rank as u64));
        let (ranks, plain) = (self.columns.ranks(), word(usual));
        match question.kind {
            Kind::Quantiles(..) => return self.quantiles_of_columns(job, len, batch),
            Kind::Kth(Some(_)) if !job.has_windows => ranks.fill(plain),
            Kind::Kth(_) => ranks.iter_mut().enumerate().for_each(|(row, rank)| {
                let len = if job.has_windows { batch.window(row).len() } else { len };
                *rank = word(question.rank(batch.k(row), len, 0));
            }),
            Kind::Median if ranks.iter().fold(B::ZERO, |any, &nans| any | nans) == B::ZERO => {
                ranks.fill(plain);
            }
            Kind::Median => ranks.iter_mut().for_each(|nans| {
                *nans = word(question.rank(None, len, (*nans).into() as usize));
            }),
        }
        let (values, positions) = self.columns.pick(engine, Pick::Rank)?;
        let index = |position: B, start: usize| match position == B::MAX {
            true => u64::MAX,
            false => position.into() + start as u64,
        };
        if job.has_windows {
            for (row, (&value, &position)) in values.iter().zip(positions).enumerate() {
                let index = index(position, batch.window(row).start);
                batch.output(row).put(0, value, index);
            }
        } else {
            let indices = positions.iter().map(|&position| index(position, 0));
            batch.output_across(0).write(values.iter().copied(), indices);
        }
        Ok(())
    }

    fn quantiles_of_columns(&mut self, job: &Job<B>, len: usize, batch: &mut Batch<B>) -> Fallible {
        let Self { columns, aim, stage, .. } = self;
        for row in 0..batch.count() {
            job.question.aim(aim, None, len, columns.ranks()[row].into() as usize)?;
            for target in &mut aim.targets {
                target.key = columns.key(row, target.rank);
                // Only a zero is ever looked up.
                if Some(target.key) == job.question.signed_zero {
                    let is_tie = |&rank: &usize| columns.key(row, rank) == target.key;
                    target.tie = (0..target.rank).rev().take_while(is_tie).count();
                }
            }
            let (stage, columns) = (&mut *stage, &*columns);
            job.question.look_up(aim, move |key| {
                Ok(Cursor::new(&job.engine, columns.row(row), key, stage))
            })?;
            job.question.write(aim, 0, batch.output(row));
        }
        Ok(())
    }

    pub fn each_row(&mut self, job: &Job<B>, group: Group<B>, batch: &mut Batch<B>) -> Fallible {
        for row in 0..group.count() {
            match if job.has_windows { batch.window(row) } else { 0..group.len() } {
                window if window.is_empty() => batch.output(row).pad(),
                window => {
                    let start = window.start;
                    self.select(job, group.row(row).window(window), row, start, batch)?;
                }
            }
        }
        Ok(())
    }

    /// Answers the batch's rows from `first` on, whose positions count from `start`.
    /// There are several only if they are long enough to sieve.
    pub fn select(
        &mut self,
        job: &Job<B>,
        group: Group<B>,
        first: usize,
        start: usize,
        batch: &mut Batch<B>,
    ) -> Fallible {
        let (Job { engine, question, .. }, len) = (job, group.len());
        let bytes = (len * group.count()).saturating_mul(size_of::<B>());
        let threads =
            if job.threads == 1 { 1 } else { engine.tuning.threads_for(bytes, job.threads) };
        let Some(sample_len) = engine.tuning.sample_len(len, question.results()) else {
            let Self { quickselect, aim, stage, .. } = self;
            let nans = engine.write_keys(group, threads, quickselect.words(len)?, stage)?;
            question.aim(aim, batch.k(first), len, nans)?;
            if !aim.targets.is_empty() {
                quickselect.select_all(engine.level, threads, &mut aim.targets)?;
            }
            question.look_up(aim, |key| Ok(Cursor::new(engine, group, key, stage)))?;
            question.write(aim, start, batch.output(first));
            return Ok(());
        };

        let Self { sieved, aims, search, .. } = self;
        let (sieved, mut dims) = (sieved.get_or_insert_default(), Dims::new());
        let reordered = group.in_memory_order(&mut dims);
        let read = reordered.unwrap_or(group);
        let shares: SmallVec<[_; 1]> =
            (0..group.count()).map(|row| question.shares(batch.k(first + row), len)).collect();
        sieved.read(engine, read, threads, sample_len, question.rule, &shares)?;
        aims.resize_with(group.count(), Aim::default);
        for (row, aim) in aims.iter_mut().enumerate() {
            question.aim(
                aim,
                batch.k(first + row),
                len,
                sieved.nans(engine, row, question.rule),
            )?;
        }
        sieved.settle(
            engine,
            read,
            threads,
            &mut aims.iter_mut().map(|aim| &mut aim.targets[..]),
        )?;

        let (segment_len, (across, within)) = (sieved.segment_len(), divide(threads, aims.len()));
        share(across, search, aims.iter_mut().enumerate(), |(stage, counts), (row, aim)| {
            question.look_up(aim, |key| {
                let counts = counts.take(len.div_ceil(segment_len))?;
                let mut cursor = Cursor::new(engine, read.row(row), key, stage);
                if !sieved.count(engine, row, key, counts) {
                    cursor.count_segments(within, segment_len, counts)?;
                }
                // The order of memory serves unless it decides which bits are given.
                if reordered.is_some() && cursor.has_mixed_bits(within, segment_len, counts)? {
                    cursor.row = group.row(row);
                    cursor.count_segments(within, segment_len, counts)?;
                }
                Ok(cursor.guided_by(segment_len, counts))
            })
        })?;
        for (row, aim) in aims.iter().enumerate() {
            question.write(aim, start, batch.output(first + row));
        }
        Ok(())
    }
}

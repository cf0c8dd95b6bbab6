//! One row: bound its first k keys, collect what passes, trim that to k, and write it.
//!
//! A row is cut into pieces when threads share it, or when its positions pass 32 bits. Candidates
//! stay in the order of their positions, which settles ties and is the order of unsorted results.

use std::mem;

use ordinate_tensor::Lane;
use smallvec::SmallVec;

use super::{
    Job,
    candidates::{CHUNK, Candidates, Filter},
    minima,
    plan::Bound,
};
use crate::{
    buffer::{Buffer, Fallible},
    parallel,
    quickselect::Quickselect,
    rows::Output,
    sample::scattered,
    simd::Word,
    sort::{Packing, Row, Sorter, Survey},
};

/// Sorting this many surplus candidates costs less than trimming them first.
const SORTED_SURPLUS: usize = 24;
/// The number of one-byte keys.
const COUNTED_KEYS: usize = 256;

/// What a thread keeps from row to row.
#[derive(Default)]
pub struct RowScratch<B> {
    pieces: SmallVec<[Piece<B>; 1]>,
    minima: Buffer<B>,
    quickselect: Quickselect<B>,
    words: Buffer<u64>,
    /// The last row's length, and the cut that it got.
    last: Option<(usize, Cut)>,
}

#[derive(Default)]
struct Piece<B> {
    candidates: Candidates<B>,
    stage: Buffer<B>,
}

/// How a row is divided.
#[derive(Clone, Copy)]
struct Cut {
    bound: Bound,
    threads: usize,
    pieces: usize,
    piece_len: usize,
    block: usize,
    /// The minima of a whole piece, and of the row.
    minima_lens: (usize, usize),
}

impl Cut {
    fn new<B: Word>(job: &Job<B>, len: usize, bound: Bound, threads: usize) -> Self {
        let tuning = job.tuning;
        let work = tuning.row_work(len, job.k.min(len), size_of::<B>());
        let threads = parallel::threads_for(work, tuning.work_per_thread, threads);
        let block = match bound {
            Bound::Minima { depth } => depth * job.lanes,
            _ => CHUNK,
        };
        let wanted = if threads == 1 { 1 } else { threads * tuning.pieces_per_thread };
        let blocks = len.div_ceil(wanted).min(tuning.max_piece).div_ceil(block);
        let piece_len = blocks * block;
        let minima_lens = (blocks * job.lanes, len.div_ceil(block) * job.lanes);
        Self { bound, threads, pieces: len.div_ceil(piece_len), piece_len, block, minima_lens }
    }

    #[inline]
    fn piece<'a, B>(&self, row: Lane<'a, B>, index: usize) -> Lane<'a, B> {
        row.part(index * self.piece_len..row.len().min((index + 1) * self.piece_len))
    }

    /// Runs one task per piece.
    #[inline(always)]
    fn share<T>(
        &self,
        mut tasks: impl Iterator<Item = T> + Send,
        run: impl Fn(T) -> Fallible + Sync,
    ) -> Fallible {
        match self.threads {
            1 => tasks.try_for_each(run),
            threads => parallel::try_for_each(threads, tasks, |(), task| run(task)),
        }
    }
}

impl<B: Word> RowScratch<B> {
    /// Writes the first results of a row that is not empty, and whose indices count from `start`.
    pub fn select(
        &mut self,
        job: &Job<B>,
        row: Lane<B>,
        start: usize,
        threads: usize,
        output: &mut Output<B>,
    ) -> Fallible {
        let (len, k) = (row.len(), job.k.min(row.len()));
        if job.sorted && job.tuning.sorts_whole_row(len, k) {
            let row = Row { elements: row, start, threads, is_one_of_many: true };
            return Sorter::stable(job.level, job.map).sort_row(row, &mut self.words, output);
        }
        let mut cut = match self.last {
            Some((last_len, cut)) if last_len == len => cut,
            _ => Cut::new(job, len, job.tuning.bound(len, k, job.lanes), threads),
        };
        self.last = Some((len, cut));
        let count = loop {
            match self.collect(job, row, k, &cut)? {
                count if count >= k => break count,
                _ => cut = Cut::new(job, len, job.tuning.sure_bound(len, k, job.lanes), threads),
            }
        };
        if job.sorted && size_of::<B>() == 1 && count >= COUNTED_KEYS / 2 {
            self.write_counted(job, start, &cut, output);
            return Ok(());
        }
        if job.sorted {
            return self.write_sorted(job, row, start, &cut, count, output);
        }
        let pieces = self.pieces[..cut.pieces].iter().enumerate();
        let mut rest = output.reborrow();
        let tasks = pieces.map(|(index, Piece { candidates, .. })| {
            (start + index * cut.piece_len, candidates, rest.split_off(candidates.len()))
        });
        cut.share(tasks, |(start, candidates, mut output)| {
            let indices = candidates.positions().iter().map(|&at| start as u64 + u64::from(at));
            output.write(candidates.bits().iter().copied(), indices);
            Ok(())
        })
    }

    /// Leaves the first `k` elements in the pieces, with a few more if they will be sorted.
    /// Returns their number, which is below `k` if a sampled bound missed.
    fn collect(&mut self, job: &Job<B>, row: Lane<B>, k: usize, cut: &Cut) -> Fallible<usize> {
        if self.pieces.len() < cut.pieces {
            self.pieces.resize_with(cut.pieces, Piece::default);
        }
        let (bound, expected) = self.bound(job, row, k, cut)?;
        let Self { pieces, minima, quickselect, .. } = self;
        let pieces = &mut pieces[..cut.pieces];
        let has_minima = matches!(cut.bound, Bound::Minima { .. });
        let collect = |index: usize, piece: &mut Piece<B>, quota| {
            let minima = has_minima.then(|| &minima[index * cut.minima_lens.0..]);
            let filter = Filter { bound, quota, expected, block: cut.block, minima };
            piece.candidates.collect(job, cut.piece(row, index), filter, &mut piece.stage)
        };
        // Each piece stops taking ties at its share, so that a row of ties needs little memory.
        let quota = if cut.pieces == 1 { k } else { k.div_ceil(cut.pieces) };
        cut.share(pieces.iter_mut().enumerate(), |(index, piece)| collect(index, piece, quota))?;

        let count = pieces.iter().map(|piece| piece.candidates.len()).sum();
        let surplus = if job.sorted { SORTED_SURPLUS } else { 0 };
        if cut.pieces == 1 && count <= k + surplus {
            return Ok(count);
        }
        let below = |pieces: &[Piece<B>], bound| -> usize {
            pieces.iter().map(|piece| piece.candidates.count_below(job, bound)).sum()
        };
        let (mut last, mut settled) = (bound, below(pieces, bound));
        if settled >= k {
            let mut keys = quickselect.words(count)?;
            for Piece { candidates, .. } in &*pieces {
                job.map.write_keys(job.level, candidates.bits(), keys);
                keys = &mut keys[candidates.len()..];
            }
            last = quickselect.select(job.level, k - 1);
            settled = below(pieces, last);
        }
        let mut ties = k - settled;
        for (index, piece) in pieces.iter_mut().enumerate() {
            let may_lack_ties = last == bound && piece.candidates.len() >= quota;
            let mut lacking = piece.candidates.keep(job, last, ties);
            if lacking > 0 && may_lack_ties {
                collect(index, piece, piece.candidates.len() + lacking)?;
                lacking = piece.candidates.keep(job, last, ties);
            }
            ties = lacking;
        }
        Ok(k - ties)
    }

    /// A key that `k` elements probably do not exceed, and how many candidates a piece can expect.
    fn bound(&mut self, job: &Job<B>, row: Lane<B>, k: usize, cut: &Cut) -> Fallible<(B, usize)> {
        match cut.bound {
            Bound::Loosest => Ok((B::MAX, cut.piece_len.min(row.len()))),
            Bound::Sample { count, rank } => {
                let keys = self.quickselect.words(count)?;
                for (key, position) in keys.iter_mut().zip(scattered(row.len(), count)) {
                    *key = row[position];
                }
                keys.iter_mut().for_each(|key| *key = job.map.key(*key));
                let expected = cut.piece_len.div_ceil(count) * (rank + rank / 8 + 1);
                Ok((self.quickselect.select(job.level, rank), expected.min(cut.piece_len)))
            }
            Bound::Minima { .. } => {
                let (per_piece, count) = cut.minima_lens;
                let minima = self.minima.take(count)?;
                let tasks = self.pieces.iter_mut().zip(minima.chunks_mut(per_piece)).enumerate();
                cut.share(tasks, |(index, (piece, minima))| {
                    let part = cut.piece(row, index);
                    minima::write(job.level, job.map, part, cut.block, &mut piece.stage, minima)
                })?;
                self.quickselect.words(count)?.copy_from_slice(minima);
                Ok((self.quickselect.select(job.level, k - 1), 2 * k / cut.pieces))
            }
        }
    }

    fn write_sorted(
        &mut self,
        job: &Job<B>,
        row: Lane<B>,
        start: usize,
        cut: &Cut,
        count: usize,
        output: &mut Output<B>,
    ) -> Fallible {
        let sorter = Sorter::stable(job.level, job.map);
        let packing = Packing::new(&sorter, row, start, &Survey::UNKNOWN);
        let (room, spare) = self.words.take(2 * count)?.split_at_mut(count);
        let mut words = &mut *room;
        for (index, Piece { candidates, .. }) in self.pieces[..cut.pieces].iter().enumerate() {
            packing.pack_chosen(
                candidates.bits(),
                index * cut.piece_len,
                candidates.positions(),
                words,
            );
            words = &mut words[candidates.len()..];
        }
        packing.sort(&sorter, cut.threads, room, spare)?;
        let work = count.saturating_mul(job.tuning.work_per_result);
        let threads = parallel::threads_for(work, job.tuning.work_per_thread, cut.threads);
        packing.write_shared(threads, room, output);
        Ok(())
    }

    /// Sorts one-byte keys by counting them, which needs no scratch.
    fn write_counted(&self, job: &Job<B>, start: usize, cut: &Cut, output: &mut Output<B>) {
        let digit = |bits| job.map.key(bits).into() as u8 as usize;
        let pieces = &self.pieces[..cut.pieces];
        let mut places = [0; COUNTED_KEYS];
        for Piece { candidates, .. } in pieces {
            candidates.bits().iter().for_each(|&bits| places[digit(bits)] += 1);
        }
        places.iter_mut().fold(0, |before, place| before + mem::replace(place, before));
        for (index, Piece { candidates, .. }) in pieces.iter().enumerate() {
            for (&bits, &position) in candidates.bits().iter().zip(candidates.positions()) {
                let place = &mut places[digit(bits)];
                if *place < job.k {
                    let index = start + index * cut.piece_len + position as usize;
                    output.put(*place, bits, index as u64);
                }
                *place += 1;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use fearless_simd::Level;
    use ordinate_tensor::{Encoding, Order};

    use super::{super::plan::TUNING, *};
    use crate::{
        key::KeyMap,
        simd::vector_bytes,
        testing::{for_each_width, patterns},
    };

    fn stays_small<B: Word>() {
        let (level, len) = (Level::new(), 1 << 22);
        let map = KeyMap::new(Encoding::Unsigned, Order::default());
        for row in patterns::<B>(len) {
            for (k, threads) in [1, 100, len / 2048, len / 2047, len / 100]
                .into_iter()
                .flat_map(|k| [(k, 1), (k, 4)])
            {
                let lanes = vector_bytes(level) / size_of::<B>();
                let job = Job { level, lanes, tuning: &TUNING, map, k, sorted: true };
                let mut scratch = RowScratch::default();
                scratch.select(&job, row[..].into(), 0, threads, &mut Output::default()).unwrap();
                let RowScratch { pieces, minima, quickselect, words, .. } = scratch;
                let candidates: usize = pieces.iter().map(|piece| piece.candidates.bytes()).sum();
                let bytes =
                    candidates + size_of_val(&*minima) + quickselect.bytes() + size_of_val(&*words);
                assert!(
                    bytes < size_of_val(&*row) / 4,
                    "{bytes} bytes for k = {k} on {threads} threads"
                );
            }
        }
    }

    #[test]
    fn scratch_is_under_a_quarter_of_a_long_row() {
        for_each_width!(stays_small);
    }
}

//! Ranges of keys that probably hold the wanted ranks, chosen from a sample.

use smallvec::SmallVec;

use super::{Engine, question::NanRule};
use crate::{
    buffer::Fallible,
    quickselect::{Quickselect, Target},
    simd::Word,
};

/// The keys from `low` to `high`, both included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bracket<B> {
    pub low: B,
    pub high: B,
    /// The most keys to keep. A single key is only counted, so ties can take no room.
    pub room: usize,
    /// Whether so few keys are expected that a lane seldom has three of them in a block.
    pub is_sparse: bool,
}

impl<B: Word> Bracket<B> {
    fn single(key: B) -> Self {
        Self { low: key, high: key, room: 0, is_sparse: false }
    }

    #[inline(always)]
    pub fn is_single(&self) -> bool {
        self.low == self.high
    }
}

/// Keys drawn from a row.
pub struct Sample<'a, B> {
    /// Holds the keys.
    pub quickselect: &'a mut Quickselect<B>,
    pub len: usize,
    pub nans: usize,
}

/// Brackets around the rising `shares` of a row of `len` elements, from a sample of its keys.
///
/// If NaNs matter, the first bracket counts them.
pub fn choose<B: Word>(
    engine: &Engine<B>,
    sample: Sample<B>,
    len: usize,
    shares: &[f64],
    rule: NanRule,
) -> Fallible<SmallVec<[Bracket<B>; 4]>> {
    let nan = engine.nan.filter(|_| rule != NanRule::Largest);
    let mut brackets: SmallVec<_> = nan.into_iter().map(Bracket::single).collect();
    let counted = rule.counted(sample.len, sample.nans);
    if counted == 0 && rule == NanRule::Spreads {
        return Ok(brackets);
    }
    let marks = marks(shares, counted, engine.tuning.sample_margin);
    let mut ranks: SmallVec<[_; 16]> = marks.iter().flatten().copied().collect();
    ranks.retain(|rank| (0..counted as isize).contains(rank));
    ranks.sort_unstable();
    ranks.dedup();
    let mut targets: SmallVec<[_; 16]> = ranks.iter().map(|&at| Target::at(at as usize)).collect();
    sample.quickselect.select_all(engine.level, 1, &mut targets)?;

    let largest = nan.map_or(B::MAX, |nan| nan - B::ONE);
    for marks in marks {
        let [before, mut low, mut high, after] =
            marks.map(|rank| match ranks.binary_search(&rank) {
                Ok(index) => targets[index].key,
                Err(_) if rank < 0 => B::ZERO,
                Err(_) => largest,
            });
        let span = (marks[3].min(counted as isize) - marks[0].max(-1)).max(1) as f64;
        let span = span + engine.tuning.room_margin * (span.sqrt() + 1.0);
        let room = len.min((span / sample.len as f64 * len as f64) as usize);
        // An end that reaches as far as the mark outside it may have any number of ties.
        let mut ends = [None; 2];
        if low < high && low == before && marks[1] >= 0 {
            (ends[0], low) = (Some(low), low + B::ONE);
        }
        if low < high && high == after && marks[2] < counted as isize {
            (ends[1], high) = (Some(high), high - B::ONE);
        }
        let share = (marks[2] - marks[1].max(0)) as f64 / sample.len as f64;
        let is_sparse = share.powi(3) * engine.lanes as f64 <= engine.tuning.sparse_limit;
        let middle =
            if low == high { Bracket::single(low) } else { Bracket { low, high, room, is_sparse } };
        for bracket in ends.into_iter().flatten().map(Bracket::single).chain([middle]) {
            if !brackets.contains(&bracket) {
                brackets.push(bracket);
            }
        }
    }
    Ok(brackets)
}

/// For each bracket, the ranks of its ends in a sample of `count`, between two that lie a little
/// further out. They may lie outside the sample. Brackets that would overlap are joined.
fn marks(shares: &[f64], count: usize, margin: f64) -> SmallVec<[[isize; 4]; 4]> {
    let mut ends = SmallVec::<[[isize; 2]; 4]>::new();
    for &share in shares {
        let expected = share * count as f64;
        let reach = margin * ((expected * (1.0 - share)).sqrt() + 0.5);
        let low = (expected - reach).floor() as isize - 1;
        let high = low.max((expected + reach).ceil() as isize);
        match ends.last_mut() {
            Some(last) if low <= last[1] => *last = [last[0].min(low), last[1].max(high)],
            _ => ends.push([low, high]),
        }
    }
    let widened = |[low, high]: [isize; 2]| {
        let slack = (high - low) / 8 + 1;
        [low - slack, low, high, high + slack]
    };
    ends.into_iter().map(widened).collect()
}

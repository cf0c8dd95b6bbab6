//! Which ranks a row is asked for, and the results that follow from their keys.

use ordinate_tensor::{DType, Encoding, Interpolation, Place, RankQuery, Ranks, interpolate};
use smallvec::SmallVec;

use super::{number, ties::Cursor};
use crate::{
    buffer::{Fallible, try_vec},
    quickselect::Target,
    rows::Output,
    simd::Word,
};

/// What is asked of every row.
pub struct Question<B> {
    pub kind: Kind,
    pub rule: NanRule,
    /// The key of the zeros, if a quantile can depend on their signs.
    pub signed_zero: Option<B>,
    dtype: DType,
    by_magnitude: bool,
}

pub enum Kind {
    /// The rank from 0, unless each row has its own.
    Kth(Option<usize>),
    Median,
    /// Each q with the place of its result, by rising q.
    Quantiles(Vec<(f64, usize)>, Interpolation),
}

/// What NaNs do to a row.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NanRule {
    /// They are its largest elements.
    Largest,
    /// One makes its result a NaN.
    Spreads,
    Skipped,
}

impl NanRule {
    /// How many of a row's elements its results are taken from. With none, they are NaN.
    #[inline]
    pub fn counted(self, len: usize, nans: usize) -> usize {
        match self {
            Self::Spreads if nans > 0 => 0,
            Self::Skipped => len - nans,
            _ => len,
        }
    }
}

/// Roughly where ranks lie among the elements that count, from 0 to 1 and rising.
pub type Shares = SmallVec<[f64; 8]>;

/// The ranks that one row is asked for.
#[derive(Default)]
pub struct Aim<B> {
    /// Distinct, and by rising rank. There are none if the result is a quantile's NaN, or padding.
    pub targets: Vec<Target<B>>,
    /// For each quantile, its first target and how far it lies towards the next.
    places: Vec<(usize, f64)>,
    /// The number of elements that the places are for.
    counted: usize,
}

impl<B: Word> Question<B> {
    pub fn new(query: &RankQuery<'_>, dtype: DType) -> Fallible<Self> {
        let kind = match query.ranks {
            Ranks::Kth(k) => Kind::Kth(Some(k - 1)),
            Ranks::KthPerRow(_) => Kind::Kth(None),
            Ranks::Median => Kind::Median,
            Ranks::Quantiles(q, interpolation) => {
                let mut rising = try_vec(q.len())?;
                rising.extend(q.iter().copied().zip(0..));
                rising.sort_unstable_by(|a: &(f64, usize), b| a.0.total_cmp(&b.0));
                Kind::Quantiles(rising, interpolation)
            }
        };
        let RankQuery { by_magnitude, skips_nan, .. } = *query;
        let has_signs = matches!(dtype.encoding(), Encoding::Float { .. }) && !by_magnitude;
        let signed_zero = has_signs.then_some(B::MAX ^ (B::MAX >> 1));
        let rule = match kind {
            Kind::Kth(_) => NanRule::Largest,
            _ if skips_nan => NanRule::Skipped,
            _ => NanRule::Spreads,
        };
        Ok(Self { kind, rule, signed_zero, dtype, by_magnitude })
    }

    /// The results of each row.
    pub fn results(&self) -> usize {
        if let Kind::Quantiles(q, _) = &self.kind { q.len() } else { 1 }
    }

    /// The rank of a k-th value or a median, if the row has one. `k` is the row's own.
    #[inline]
    pub fn rank(&self, k: Option<i64>, len: usize, nans: usize) -> Option<usize> {
        match self.kind {
            Kind::Kth(rank) => {
                rank.or_else(|| usize::try_from(k?).ok()?.checked_sub(1)).filter(|&rank| rank < len)
            }
            _ => Some(
                self.rule.counted(len, nans).checked_sub(1).map_or(len - nans, |last| last / 2),
            ),
        }
    }

    pub fn shares(&self, k: Option<i64>, len: usize) -> Shares {
        match &self.kind {
            Kind::Quantiles(q, _) => q.iter().map(|&(q, _)| q).collect(),
            _ => self.rank(k, len, 0).iter().map(|&rank| rank as f64 / len as f64).collect(),
        }
    }

    #[inline]
    pub fn aim(&self, aim: &mut Aim<B>, k: Option<i64>, len: usize, nans: usize) -> Fallible {
        let Kind::Quantiles(q, interpolation) = &self.kind else {
            aim.targets.clear();
            aim.targets.extend(self.rank(k, len, nans).map(Target::at));
            return Ok(());
        };
        let counted = self.rule.counted(len, nans);
        if counted == aim.counted {
            return Ok(());
        }
        if aim.places.capacity() == 0 {
            (aim.targets, aim.places) = (try_vec(2 * q.len())?, try_vec(q.len())?);
        }
        aim.counted = counted;
        aim.targets.clear();
        aim.places.clear();
        for &(q, _) in q.iter().filter(|_| counted > 0) {
            let Place { rank, fraction } = interpolation.place(q, counted);
            let known = aim.targets.iter().rev().take_while(|target| target.rank >= rank).count();
            aim.places.push((aim.targets.len() - known, fraction));
            aim.targets.extend((rank + known..=rank + usize::from(fraction > 0.0)).map(Target::at));
        }
        Ok(())
    }

    /// Writes a quantile. Those of integers take the place of indices, as the bits of an f64.
    #[inline]
    fn put(&self, output: &mut Output<B>, place: usize, quantile: f64) {
        let bits = number::to_bits(self.dtype, quantile);
        output.put(place, B::truncate(bits), bits);
    }

    /// Writes a row's results from its targets, which have been found.
    ///
    /// `open` gives a cursor for a key of the row, whose positions count from `start`.
    #[inline]
    pub fn answer<'a>(
        &self,
        aim: &Aim<B>,
        output: &mut Output<B>,
        start: usize,
        open: impl FnOnce(B) -> Fallible<Cursor<'a, B>>,
    ) -> Fallible {
        let Kind::Quantiles(q, _) = &self.kind else {
            if let Some(target) = aim.targets.first() {
                let (position, bits) = open(target.key)?.seek(target.tie)?;
                output.put(0, bits, (start + position) as u64);
            } else {
                output.pad();
            }
            return Ok(());
        };
        if aim.targets.is_empty() {
            (0..q.len()).for_each(|place| self.put(output, place, f64::NAN));
        }
        let zero =
            self.signed_zero.filter(|&key| aim.targets.iter().any(|target| target.key == key));
        let mut zeros = zero.map(open).transpose()?;
        // The numbers of the last two targets that were needed, and the next target.
        let (mut numbers, mut next) = ([0.0; 2], 0);
        for (&(_, place), &(first, fraction)) in q.iter().zip(&aim.places) {
            let last = first + usize::from(fraction > 0.0);
            while next <= last {
                let target = aim.targets[next];
                numbers[next % 2] = match &mut zeros {
                    Some(zeros) if Some(target.key) == zero => {
                        number::of_float(self.dtype, zeros.seek(target.tie)?.1.into())
                    }
                    _ => number::of_key(self.dtype, self.by_magnitude, target.key.into()),
                };
                next += 1;
            }
            self.put(output, place, interpolate(numbers[first % 2], numbers[last % 2], fraction));
        }
        Ok(())
    }
}

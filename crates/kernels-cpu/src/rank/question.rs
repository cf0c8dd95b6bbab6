//! Which ranks a row is asked for, and the results that follow from their keys.

use ordinate_tensor::{
    DType, Encoding, Interpolation, Place, RankQuery, Ranks, Result, interpolate,
};
use smallvec::SmallVec;

use super::{number, ties::Cursor};
use crate::{
    buffer::{Fallible, try_vec},
    quickselect::Target,
    rows::Output,
    simd::Word,
};

/// Holds what one quantile needs without allocating.
type Few<T> = SmallVec<[T; 2]>;

fn room_for<T>(len: usize) -> Fallible<Few<T>> {
    let few = Few::new();
    if len <= few.capacity() { Ok(few) } else { try_vec(len).map(Few::from_vec) }
}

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
    /// Each q with the place of its result, by rising q. Any that are NaN come last.
    Quantiles(Few<(f64, usize)>, Interpolation),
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

/// The ranks that one row is asked for, and what lies there.
#[derive(Default)]
pub struct Aim<B> {
    /// Distinct, and by rising rank. There are none if the result is a quantile's NaN, or padding.
    pub targets: Few<Target<B>>,
    /// The position and the bits of a k-th value or a median.
    element: Option<(usize, B)>,
    /// For quantiles, the number at each target.
    numbers: Few<f64>,
    /// For each quantile, its first target and how far it lies towards the next.
    places: Few<(usize, f64)>,
    /// The number of elements that the places are for.
    counted: usize,
}

impl<B: Word> Question<B> {
    pub fn new(op: &'static str, query: &RankQuery<'_>, dtype: DType) -> Result<Self> {
        let kind = match query.ranks {
            Ranks::Kth(k) => Kind::Kth(Some(k - 1)),
            Ranks::KthPerRow(_) => Kind::Kth(None),
            Ranks::Median => Kind::Median,
            Ranks::Quantiles(ref q, interpolation) => {
                let mut rising = room_for(q.count()).map_err(|error| error.of(op))?;
                q.for_each(|q| rising.push((q, rising.len())))?;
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
            Kind::Quantiles(q, _) => q.iter().map(|&(q, _)| q).filter(|q| !q.is_nan()).collect(),
            _ => self.rank(k, len, 0).iter().map(|&rank| rank as f64 / len as f64).collect(),
        }
    }

    #[inline]
    pub fn aim(&self, aim: &mut Aim<B>, k: Option<i64>, len: usize, nans: usize) -> Fallible {
        let Kind::Quantiles(q, interpolation) = &self.kind else {
            aim.targets.clear();
            if let Some(rank) = self.rank(k, len, nans) {
                aim.targets.push(Target::at(rank));
            }
            return Ok(());
        };
        let counted = self.rule.counted(len, nans);
        if counted == aim.counted {
            return Ok(());
        }
        if aim.targets.capacity() < 2 * q.len() {
            aim.targets = room_for(2 * q.len())?;
            (aim.numbers, aim.places) = (room_for(2 * q.len())?, room_for(q.len())?);
        }
        aim.counted = counted;
        aim.targets.clear();
        aim.places.clear();
        for &(q, _) in q.iter().filter(|(q, _)| counted > 0 && !q.is_nan()) {
            let Place { rank, fraction } = interpolation.place(q, counted);
            let known = aim.targets.iter().rev().take_while(|target| target.rank >= rank).count();
            aim.places.push((aim.targets.len() - known, fraction));
            for rank in rank + known..rank + 1 + usize::from(fraction > 0.0) {
                aim.targets.push(Target::at(rank));
            }
        }
        Ok(())
    }

    /// Looks up the elements of targets whose keys are found. `open` gives a cursor for a key.
    #[inline]
    pub fn look_up<'a>(
        &self,
        aim: &mut Aim<B>,
        open: impl FnOnce(B) -> Fallible<Cursor<'a, B>>,
    ) -> Fallible {
        let targets = &aim.targets[..];
        if !matches!(self.kind, Kind::Quantiles(..)) {
            let seek = |target: &Target<B>| open(target.key)?.seek(target.tie);
            aim.element = targets.first().map(seek).transpose()?;
            return Ok(());
        }
        let number =
            |target: &Target<B>| number::of_key(self.dtype, self.by_magnitude, target.key.into());
        aim.numbers.clear();
        aim.numbers.extend(targets.iter().map(number));
        if let Some(zero) =
            self.signed_zero.filter(|&zero| targets.iter().any(|target| target.key == zero))
        {
            let mut zeros = open(zero)?;
            for (number, target) in aim.numbers.iter_mut().zip(targets) {
                if target.key == zero {
                    *number = number::of_float(self.dtype, zeros.seek(target.tie)?.1.into());
                }
            }
        }
        Ok(())
    }

    /// Writes what was looked up in a row whose positions count from `start`.
    #[inline(always)]
    pub fn write(&self, aim: &Aim<B>, start: usize, mut output: Output<B>) {
        let Kind::Quantiles(q, _) = &self.kind else {
            return match aim.element {
                Some((position, bits)) => output.put(0, bits, (start + position) as u64),
                None => output.pad(),
            };
        };
        for (index, &(_, place)) in q.iter().enumerate() {
            let quantile = aim.places.get(index).map_or(f64::NAN, |&(low, fraction)| {
                let high = low + usize::from(fraction > 0.0);
                interpolate(aim.numbers[low], aim.numbers[high], fraction)
            });
            // Those of integers take the place of indices, as the bits of an f64.
            let bits = number::to_bits(self.dtype, quantile);
            output.put(place, B::truncate(bits), bits);
        }
    }
}

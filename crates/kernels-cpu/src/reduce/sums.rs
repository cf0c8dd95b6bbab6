//! The folds that add or multiply.

use std::marker::PhantomData;

use fearless_simd::Simd;
use ordinate_tensor::{DType, Fold, Number};

use super::{
    fold::{Folder, Kernel, Work, planes},
    loops::{Monoid, NARROW, Term},
    plan::Knack,
};
use crate::{
    buffer::Fallible,
    math::Real,
    simd::{Word, read_ahead},
};

/// Shorter rows are quicker turned than taken one by one.
const SHORTEST_ROW: usize = 12;

fn of_cheap_terms<T>() -> Knack {
    Knack { shortest_row: SHORTEST_ROW, narrow_line: NARROW, own_width: Some(size_of::<T>()) }
}

/// The type that floats add up in.
pub trait Float: Real + Number + Term + Into<f64> {}

impl Float for f32 {}
impl Float for f64 {}

#[inline(always)]
fn addition<F: Float>() -> Monoid<F, impl Fn(F, F) -> F> {
    Monoid { empty: F::zero(), merge: F::add }
}

/// A fold that merges one term of each element.
struct Terms<T, Merge, Of, Value> {
    monoid: Monoid<T, Merge>,
    term: Of,
    value: Value,
    knack: Knack,
}

impl<T: Term, Merge, Of, Value> Folder for Terms<T, Merge, Of, Value>
where
    Merge: Fn(T, T) -> T + Sync,
    Of: Fn(T) -> T + Sync,
    Value: Fn(T) -> u64 + Sync,
{
    type Total = T;

    fn knack(&self) -> Knack {
        self.knack
    }

    fn empty(&self) -> T {
        self.monoid.empty
    }

    #[inline(always)]
    fn along<S: Simd>(&self, _: S, work: &mut Work, totals: &mut [T]) {
        self.monoid.along(work.lines.all_numbers(), totals, |_, element| (self.term)(element));
    }

    #[inline(always)]
    fn across<S: Simd>(&self, _: S, work: &mut Work, totals: &mut [T]) {
        if totals.len() <= self.knack.narrow_line
            && let Some(elements) = work.lines.packed_numbers()
        {
            return self.monoid.across_narrow(elements, totals, &self.term);
        }
        self.monoid.across(&mut work.lines, totals, &self.term);
    }

    fn merge(&self, earlier: T, later: T) -> T {
        (self.monoid.merge)(earlier, later)
    }

    fn value(&self, total: T) -> u64 {
        (self.value)(total)
    }
}

fn merging<T: Term>(
    monoid: Monoid<T, impl Fn(T, T) -> T + Sync>,
    value: impl Fn(T) -> u64 + Sync,
) -> impl Folder {
    Terms { monoid, term: |element| element, value, knack: of_cheap_terms::<T>() }
}

fn adding<F: Float>(
    knack: Knack,
    term: impl Fn(F) -> F + Sync,
    result: impl Fn(f64) -> f64 + Sync,
) -> impl Folder {
    Terms { monoid: addition(), term, value: move |total: F| result(total.into()).to_bits(), knack }
}

/// Runs the kernel of a sum or a product of integers.
pub fn with_integers(fold: Fold, run: impl FnOnce(&dyn Kernel) -> Fallible) -> Fallible {
    match fold {
        Fold::WrappingSum => run(&merging(Monoid { empty: 0, merge: u64::wrapping_add }, |x| x)),
        _ => run(&merging(Monoid { empty: 1, merge: u64::wrapping_mul }, |x| x)),
    }
}

/// Runs the kernel of a sum, a product or a norm of floats.
pub fn with_floats<F: Float>(fold: Fold, run: impl FnOnce(&dyn Kernel) -> Fallible) -> Fallible {
    let cheap = of_cheap_terms::<F>();
    match fold {
        Fold::Sum { divisor } => {
            let result = move |sum| if divisor == 1.0 { sum } else { sum / divisor };
            run(&adding::<F>(cheap, |x| x, result))
        }
        Fold::NanSum { averages } => run(&NanSum::<F> { averages, float: PhantomData }),
        Fold::Powers { p: 2.0 } => run(&adding::<F>(cheap, |x| x * x, f64::sqrt)),
        Fold::Powers { p: 1.0 } => run(&adding(cheap, F::abs, |sum| sum)),
        Fold::Powers { p: 0.0 } => run(&adding::<F>(cheap, |x| (!x.is_zero()).cast(), |sum| sum)),
        Fold::Powers { p } => {
            run(&adding::<F>(Knack::default(), |x| x.abs().powf(p.cast()), |sum| sum.powf(1.0 / p)))
        }
        _ => run(&merging(Monoid { empty: F::one(), merge: F::mul }, |x| x.into().to_bits())),
    }
}

/// The sum and the count of what is not NaN.
struct NanSum<F> {
    averages: bool,
    float: PhantomData<F>,
}

#[inline(always)]
fn unless_nan<F: Float>(element: F, term: F) -> F {
    if element.is_nan() { F::zero() } else { term }
}

#[inline(always)]
fn interleave<T: Copy, const N: usize>(planes: [&mut [T]; N], totals: &mut [[T; N]]) {
    for (row, total) in totals.iter_mut().enumerate() {
        *total = std::array::from_fn(|plane| planes[plane][row]);
    }
}

impl<F: Float> Folder for NanSum<F> {
    type Total = [F; 2];

    #[inline(always)]
    fn along<S: Simd>(&self, _: S, work: &mut Work, totals: &mut [[F; 2]]) {
        let (lines, [sums, counts]) = (work.lines.all_numbers(), planes(work.spare, totals.len()));
        addition().along(lines, sums, |_, x| unless_nan(x, x));
        counts.fill(F::zero());
        if self.averages {
            addition().along(lines, counts, |_, x| unless_nan(x, F::one()));
        }
        interleave([sums, counts], totals);
    }

    #[inline(always)]
    fn across<S: Simd>(&self, _: S, work: &mut Work, totals: &mut [[F; 2]]) {
        let [sums, counts] = planes::<F, 2>(work.spare, totals.len());
        sums.fill(F::zero());
        counts.fill(F::zero());
        for line in 0..work.lines.count() {
            let line = work.lines.numbers(line);
            for ((sum, count), &x) in sums.iter_mut().zip(&mut *counts).zip(line) {
                (*sum, *count) = (*sum + unless_nan(x, x), *count + unless_nan(x, F::one()));
            }
        }
        interleave([sums, counts], totals);
    }

    fn merge(&self, earlier: [F; 2], later: [F; 2]) -> [F; 2] {
        [earlier[0] + later[0], earlier[1] + later[1]]
    }

    fn value(&self, [sum, count]: [F; 2]) -> u64 {
        if self.averages { sum.into() / count.into() } else { sum.into() }.to_bits()
    }
}

/// The count, the mean and the squared deviations, in f64. Each total has a mean of its own, so
/// nothing large cancels.
pub struct Deviations {
    pub divisor: f64,
    pub root: bool,
}

impl Folder for Deviations {
    type Total = [f64; 3];

    #[inline(always)]
    fn along<S: Simd>(&self, _: S, work: &mut Work, totals: &mut [[f64; 3]]) {
        let lines = work.lines.all_numbers::<f64>();
        let [counts, means, squares] = planes(work.spare, totals.len());
        counts.fill(lines.along().0 as f64);
        // Equal elements then have exactly their own mean.
        addition().along(lines, means, |line, x| x - lines.get(line, 0));
        for (line, mean) in means.iter_mut().enumerate() {
            *mean = lines.get(line, 0) + *mean / counts[line];
        }
        addition().along(lines, squares, |line, x| (x - means[line]) * (x - means[line]));
        interleave([counts, means, squares], totals);
    }

    /// A tile is shallow, so its first line is near enough to the means.
    #[inline(always)]
    fn across<S: Simd>(&self, _: S, work: &mut Work, totals: &mut [[f64; 3]]) {
        let lines = &mut work.lines;
        let [firsts, sums, squares] = planes::<f64, 3>(work.spare, totals.len());
        firsts.copy_from_slice(lines.numbers(0));
        sums.fill(0.0);
        squares.fill(0.0);
        for line in 0..lines.count() {
            let gaps = lines.numbers::<f64>(line).iter().zip(&*firsts).map(|(x, first)| x - first);
            for ((sum, squares), gap) in sums.iter_mut().zip(&mut *squares).zip(gaps) {
                (*sum, *squares) = (*sum + gap, *squares + gap * gap);
            }
        }
        let count = lines.count() as f64;
        for (row, total) in totals.iter_mut().enumerate() {
            let gap = sums[row] / count;
            *total = [count, firsts[row] + gap, squares[row] - sums[row] * gap];
        }
    }

    fn merge(&self, earlier: [f64; 3], later: [f64; 3]) -> [f64; 3] {
        let (count, gap) = (earlier[0] + later[0], later[1] - earlier[1]);
        let step = gap * (later[0] / count);
        [count, earlier[1] + step, earlier[2] + later[2] + step * earlier[0] * gap]
    }

    fn value(&self, [.., squares]: [f64; 3]) -> u64 {
        let variance = squares / self.divisor;
        if self.root { variance.sqrt() } else { variance }.to_bits()
    }
}

/// The count of the elements that are not 0. Lanes count in the elements' own width.
pub struct Nonzeros<B> {
    /// Drops a float's sign.
    mask: B,
    at_least: Option<u64>,
}

impl<B: Word> Nonzeros<B> {
    pub fn new(dtype: DType, at_least: Option<u64>) -> Self {
        Self { mask: B::truncate(B::MAX.into() >> u32::from(dtype.is_float())), at_least }
    }

    #[inline(always)]
    fn count_into(&self, counts: &mut [B], bits: &[B]) {
        for (count, &bits) in counts.iter_mut().zip(bits) {
            *count = B::truncate((*count).into() + u64::from(bits & self.mask != B::ZERO));
        }
    }
}

impl<B: Word> Folder for Nonzeros<B> {
    type Total = u64;

    #[inline(always)]
    fn along<S: Simd>(&self, _: S, work: &mut Work, totals: &mut [u64]) {
        const LANES: usize = 64;
        let lines = work.lines.bits();
        for (line, total) in totals.iter_mut().enumerate() {
            let (mut counts, (chunks, rest)) =
                ([B::ZERO; LANES], lines.slice(line).as_chunks::<LANES>());
            for chunk in chunks {
                read_ahead(chunk);
                self.count_into(&mut counts, chunk);
            }
            let rest = rest.iter().filter(|&&bits| bits & self.mask != B::ZERO).count();
            *total = counts.iter().map(|&count| count.into()).sum::<u64>() + rest as u64;
        }
    }

    #[inline(always)]
    fn across<S: Simd>(&self, _: S, work: &mut Work, totals: &mut [u64]) {
        let (lines, [counts]) = (work.lines.bits(), planes(work.spare, totals.len()));
        counts.fill(B::ZERO);
        for line in 0..lines.across().0 {
            self.count_into(counts, lines.slice(line));
        }
        for (total, &count) in totals.iter_mut().zip(&*counts) {
            *total = count.into();
        }
    }

    fn merge(&self, earlier: u64, later: u64) -> u64 {
        earlier + later
    }

    fn value(&self, count: u64) -> u64 {
        self.at_least.map_or(count, |least| (count >= least).into())
    }
}

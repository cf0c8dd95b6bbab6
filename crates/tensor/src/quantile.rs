//! Where a quantile lies among sorted elements, and its value there.
//!
//! The GPU does the same in `kernels/rank`, operation for operation.

use crate::{DType, Fault, RawView, Result, dim_apply};

/// The q of some quantiles.
#[derive(Clone, Debug)]
pub enum QValues<'a> {
    /// Each must be from 0 to 1.
    List(&'a [f64]),
    /// f32 or f64 on the input's device, with at most one dim. The host need not see them: a q that
    /// is not from 0 to 1 gives NaN. An f32 is read [as it was written](q_as_written).
    Tensor(RawView<'a>),
}

impl QValues<'_> {
    /// How many there are.
    pub fn count(&self) -> usize {
        match self {
            Self::List(q) => q.len(),
            Self::Tensor(q) => q.layout().numel(),
        }
    }

    /// Hands each q of a checked request to `visit`, with NaN for one that is not from 0 to 1.
    /// Fails for a tensor on a GPU.
    #[inline]
    pub fn for_each(&self, mut visit: impl FnMut(f64)) -> Result<()> {
        let mut visit = |q| visit(if is_share(q) { q } else { f64::NAN });
        match self {
            Self::List(q) => q.iter().copied().for_each(visit),
            Self::Tensor(q) if q.dtype() == DType::F32 => {
                dim_apply(0, (q.elements::<f32>()?,), |(q,)| {
                    q.iter().for_each(|&q| visit(q_as_written(q)))
                })?;
            }
            Self::Tensor(q) => {
                dim_apply(0, (q.elements::<f64>()?,), |(q,)| q.iter().for_each(|&q| visit(q)))?
            }
        }
        Ok(())
    }

    /// Checks all that the host can see, and gives a tensor one dim.
    pub(crate) fn checked(self, op: &'static str, input: &RawView<'_>) -> Result<Self> {
        match self {
            Self::List(q) => match q.iter().find(|&&q| !is_share(q)) {
                Some(&q) => Err(Fault::Quantile { q }.of(op)),
                None => Ok(self),
            },
            Self::Tensor(q) => {
                q.expect_dtype(op, "q", &[DType::F32, DType::F64])?;
                q.expect_device(op, "q", input.device())?;
                let q = q.at_least_1d()?;
                q.expect_shape(op, "q", &[q.layout().numel()])?;
                Ok(Self::Tensor(q))
            }
        }
    }
}

fn is_share(q: f64) -> bool {
    (0.0..=1.0).contains(&q)
}

/// The decimal of up to six digits that a q was rounded from, or else its exact value.
///
/// The f32 nearest to 0.7 is below it, so its exact value would miss rank 7 of 10.
///
/// ```
/// use ordinate_tensor::q_as_written;
/// assert_eq!(q_as_written(0.7), 0.7);
/// assert_eq!(q_as_written(1.0 / 3.0), f64::from(1f32 / 3.0));
/// ```
pub fn q_as_written(q: f32) -> f64 {
    let (exact, mut scale) = (f64::from(q), 1e5);
    // Larger powers of ten are not exact.
    while (exact * scale).abs() < 1e5 && scale < 1e22 {
        scale *= 10.0;
    }
    let decimal = (exact * scale).round_ties_even() / scale;
    if decimal as f32 == q { decimal } else { exact }
}

/// What a quantile is when it lies between two elements.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Interpolation {
    /// The point between them that its rank gives.
    #[default]
    Linear,
    /// The lower element.
    Lower,
    /// The higher element.
    Higher,
    /// Halfway between them.
    Midpoint,
    /// The nearer element, or the one of even rank if they are as near.
    Nearest,
}

/// A place in a sorted row: `fraction` of the way from the element at `rank` to the next.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Place {
    /// From 0.
    pub rank: usize,
    /// Below 1. If it is 0, the next element is not needed.
    pub fraction: f64,
}

impl Interpolation {
    /// Where quantile `q`, from 0 to 1, lies among `len` elements, of which there is at least one.
    #[inline]
    pub fn place(self, q: f64, len: usize) -> Place {
        let exact = q * (len - 1) as f64;
        let (rank, fraction) = match self {
            Self::Linear => (exact.floor(), exact - exact.floor()),
            Self::Lower => (exact.floor(), 0.0),
            Self::Higher => (exact.ceil(), 0.0),
            Self::Midpoint => (exact.floor(), if exact == exact.floor() { 0.0 } else { 0.5 }),
            Self::Nearest => (exact.round_ties_even(), 0.0),
        };
        Place { rank: (rank as usize).min(len - 1), fraction }
    }
}

/// The value `fraction` of the way from `low` to `high`, neither of which is a NaN.
///
/// It never overflows or leaves that range. The caller rounds it once, to the output's dtype, and
/// writes any NaN as that dtype's `NAN`.
///
/// ```
/// use ordinate_tensor::interpolate;
/// assert_eq!(interpolate(f64::MIN, f64::MAX, 0.5), 0.0);
/// assert_eq!(interpolate(1.0, f64::INFINITY, 0.1), f64::INFINITY);
/// assert!(interpolate(f64::NEG_INFINITY, f64::INFINITY, 0.1).is_nan());
/// ```
#[inline]
pub fn interpolate(low: f64, high: f64, fraction: f64) -> f64 {
    let gap = high - low;
    if fraction == 0.0 || low == high {
        low
    } else if gap.is_infinite() {
        low * (1.0 - fraction) + high * fraction
    } else if fraction < 0.5 {
        low + gap * fraction
    } else {
        high - gap * (1.0 - fraction)
    }
}

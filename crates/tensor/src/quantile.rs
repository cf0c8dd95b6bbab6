//! Where a quantile lies among sorted elements, and its value there.
//!
//! The GPU does the same in `kernels/rank/results.cuh`, operation for operation.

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

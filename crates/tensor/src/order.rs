//! The order that every selection and sort shares.

/// Which elements come first.
///
/// In every order -0 equals +0, all NaNs are equal and above +inf, and equal elements keep
/// their positions' order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Order {
    /// The largest come first.
    pub descending: bool,
    /// Absolute values are compared. The lowest signed integer is then the largest.
    pub by_magnitude: bool,
}

//! Elementary functions of f32 and f64, written so that a loop over one becomes vector code.
//!
//! Each reduces its argument and evaluates a near-minimax polynomial. They have no table and no
//! branch that cannot become a select, and fuse their multiply-adds in every instruction set, so
//! that all give the same bits. `tests.rs` holds each to its error bound.

mod exp;
mod log;
mod real;
mod remainder;
#[cfg(test)]
mod tests;
mod trig;

pub use exp::{cosh, exp, sigmoid, sinh, tanh};
pub use log::{log, log1p, pow};
pub use real::{Real, select};
pub use remainder::{fmod, fmod_is_near};
pub use trig::{acos, asin, atan2, cos, is_near, sin, tan};

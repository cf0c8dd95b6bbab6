//! Kernels for many tiny matrices, which give each SIMD lane a matrix of its own.
//!
//! `ordinate-blas` checks arguments and chooses among these. Every tensor here is a batch of
//! matrices: a vector per matrix is one row, and a number per matrix is 1 × 1. Tensors are *alike*
//! if they are on the CPU, are not empty, and have one batch shape, and their floats have one
//! dtype, f32 or f64.

mod groups;
mod lanes;
mod lu;
mod product;
mod svd;
#[cfg(test)]
mod tests;

pub use lu::{factor, substitute, suits_factor, suits_substitute};
pub use product::{product, suits_product};
pub use svd::{suits_svd, svd};

/// Fewer matrices than this leave too many lanes empty.
const FEWEST: usize = 8;

/// Calls a function that is generic over [`lanes::Float`], for f32 or f64, at the best level.
macro_rules! with_float {
    ($dtype:expr, $function:ident($($argument:expr),*)) => {
        match $dtype {
            ordinate_tensor::DType::F32 => $function::<f32>(fearless_simd::Level::new(), $($argument),*),
            _ => $function::<f64>(fearless_simd::Level::new(), $($argument),*),
        }
    };
}
use with_float;

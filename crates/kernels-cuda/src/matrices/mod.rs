//! Kernels for small matrices, and the passes that go around a vendor library's for large ones.
//!
//! `ordinate-blas` checks arguments and chooses among these. Every tensor here is a batch of
//! matrices: a vector per matrix is one row, and a number per matrix is 1 × 1. Tensors are *alike*
//! if they are on the context's GPU, are not empty, and have one batch shape, and their floats have
//! one dtype, f32 or f64.

mod launch;
mod lu;
mod product;
mod svd;

pub use launch::addresses;
pub use lu::{
    determinant, extend_panel, factor, gather_rows, panel_columns, row_order, substitute,
    suits_factor, suits_substitute,
};
pub use product::{product, suits_product};
pub use svd::{scale, suits_svd, survey, svd, unscale};

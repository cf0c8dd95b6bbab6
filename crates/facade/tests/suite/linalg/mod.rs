//! Products, LU and SVD, by their residuals in f64.

mod lu;
mod product;
mod reference;
#[cfg(feature = "cuda")]
mod streams;
mod svd;

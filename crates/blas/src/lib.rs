#![doc = include_str!("../README.md")]

mod backend;
mod call;
mod cpu;
#[cfg(feature = "cuda")]
mod cuda;
mod error;
mod lu;
mod product;
mod shapes;
mod spec;
mod status;
mod svd;

pub use error::{Error, Result};
pub use lu::SolveOptions;
pub use product::{Form, ProductOptions};
pub use spec::{Output, Spec};

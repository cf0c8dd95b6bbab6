//! Dtypes and orders.

mod dtype;
mod order;

pub use dtype::{DType, Element, Encoding};
pub use half::{bf16, f16};
pub use order::Order;

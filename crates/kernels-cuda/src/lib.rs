#![doc = include_str!("../README.md")]

pub mod code;
mod copy;
mod error;
mod params;
mod sequence;
mod sort;
mod topk;

pub use code::add_nvrtc_directory;
pub use copy::{copy, fill};
pub use error::{Error, Result};
pub use sort::sort;
pub use topk::{Meeting, TopKProblem, TopKStrategy, topk, topk_with};

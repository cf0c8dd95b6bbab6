#![doc = include_str!("../README.md")]

mod buffer;
mod copy;
mod generate;
mod halves;
mod indexing;
mod key;
mod map;
mod math;
pub mod matrices;
mod mode;
mod network;
mod panel;
mod parallel;
mod partition;
mod path;
mod quickselect;
mod quicksort;
mod rank;
mod reduce;
mod rows;
mod sample;
mod scan;
mod simd;
mod sort;
#[cfg(test)]
mod testing;
mod tiles;
mod tiling;
mod topk;
mod transpose;

pub use copy::{cat, copy, fill};
pub use generate::generate;
pub use indexing::{bincount, gather, nonzero, scatter, searchsorted, survey};
pub use map::map;
pub use mode::mode;
pub use ordinate_tensor::Order;
pub use parallel::{num_threads, par_dim_apply, par_ranges, set_num_threads};
pub use rank::rank;
pub use reduce::reduce;
pub use scan::scan;
pub use sort::sort;
pub use topk::{topk, topk_of_slice};

//! Operations that run kernels, one family a file.

mod copy;
mod sort;
mod topk;

pub use sort::{PreparedSort, SortOptions, Sorted};
pub use topk::{PreparedTopK, TopK, TopKOptions};

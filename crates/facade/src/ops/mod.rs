//! Operations that run kernels, one family a file.

mod copy;
mod prepared;
mod sort;
mod topk;

pub use prepared::{Checked, Prepared};
pub use sort::{PreparedSort, SortOptions, Sorted};
pub use topk::{PreparedTopK, TopK, TopKOptions};

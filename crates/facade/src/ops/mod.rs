//! Operations that run kernels, one family a file.

mod copy;
mod topk;

pub use topk::{PreparedTopK, TopK, TopKOptions};

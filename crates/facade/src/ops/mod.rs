//! Operations that run kernels, one family a file.

mod along;
mod copy;
mod indexing;
mod map;
mod mode;
mod prepared;
mod quantile;
mod rank;
mod rank_options;
mod reduce;
mod reduce_options;
mod scan;
mod sort;
mod topk;

pub use along::Along;
pub use indexing::*;
pub use map::{Operand, Pointwise, PreparedMap};
pub use mode::{ModeOptions, PreparedMode};
pub use prepared::{Checked, Prepared, Selected};
pub use quantile::{QuantileOptions, Quantiles};
pub use rank::PreparedRank;
pub use rank_options::{Kth, RankOptions};
pub use reduce::PreparedReduce;
pub use reduce_options::ReduceOptions;
pub use scan::{PreparedScan, Running, ScanOp, ScanOptions};
pub use sort::{PreparedSort, SortOptions, Sorted};
pub use topk::{PreparedTopK, TopK, TopKOptions};

#![doc = include_str!("../README.md")]

pub mod code;
mod copy;
mod error;
mod generate;
mod indexing;
mod map;
pub mod matrices;
mod mode;
mod origin;
mod params;
mod rank;
mod reduce;
mod scan;
mod search;
mod sequence;
mod sort;
mod topk;

pub use code::add_nvrtc_directory;
pub use copy::{cat, copy, fill};
pub use error::{Error, Result};
pub use generate::generate;
pub use indexing::{bincount, gather, nonzero, scatter, searchsorted, survey};
pub use map::map;
pub use mode::{ModeProblem, ModeSegments, ModeStrategy, mode, mode_with};
pub use origin::Origin;
pub use rank::{RankProblem, RankStrategy, rank, rank_with};
pub use reduce::reduce;
pub use scan::scan;
pub use search::SearchShape;
pub use sort::{Passes, SortProblem, SortStrategy, sort, sort_with};
pub use topk::{Meeting, TopKProblem, TopKStrategy, topk, topk_with};

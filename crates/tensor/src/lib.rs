#![doc = include_str!("../README.md")]

mod data;
mod dtype;
mod error;
mod lanes;
mod layout;
mod order;
mod quantile;
mod raw;
mod request;

pub use data::{Data, SharedData};
pub use dtype::{DType, Element, Encoding};
pub use error::{Error, Fault, Result};
pub use half::{bf16, f16};
pub use lanes::{Elements, ElementsMut, Lane, LaneMut, LaneTuple, Lanes, Operands, dim_apply};
pub use layout::{Dims, Layout, MAX_RANK, MergedDims, Offsets, wrap_dim};
pub use order::Order;
pub use quantile::{Interpolation, Place, interpolate};
pub use raw::{RawOwned, RawTensor, RawView, RawViewMut};
pub use request::{
    CopyRequest, FillRequest, ModeParts, ModeRequest, ModeSpec, RankParts, RankQuery, RankRequest,
    RankSpec, Ranks, RowDims, SortParts, SortRequest, SortSpec, TopKParts, TopKRequest, TopKSpec,
    Windows, window,
};

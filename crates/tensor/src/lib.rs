#![doc = include_str!("../README.md")]

mod data;
mod dtype;
mod error;
mod lanes;
mod layout;
mod matrix;
mod number;
mod order;
mod quantile;
mod raw;
mod request;
mod scalar;

pub use data::{Data, SharedData};
pub use dtype::{DType, Element, Encoding};
pub use error::{Error, Fault, Result};
pub use half::{bf16, f16};
pub use lanes::{Elements, ElementsMut, Lane, LaneMut, LaneTuple, Lanes, Operands, dim_apply};
pub use layout::{Dims, Layout, MAX_RANK, MergedDims, Offsets, wrap_dim};
pub use matrix::{Addend, Matrix, Product, SVD_NOT_CONVERGED, SVD_NOT_FINITE};
pub use number::Number;
pub use order::Order;
pub use quantile::{Interpolation, Place, QValues, interpolate, q_as_written};
pub use raw::{RawOwned, RawTensor, RawView, RawViewMut};
pub use request::*;
pub use scalar::Scalar;

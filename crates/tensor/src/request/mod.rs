//! Operations whose arguments have been checked, ready for either back end.
//!
//! A request can only be made through its checks, so a back end may rely on them for safety.

mod copy;
mod topk;
mod windows;

pub use copy::{CopyRequest, FillRequest};
pub use topk::{TopKParts, TopKRequest, TopKSpec};
pub use windows::{Windows, window};

use crate::{DType, Fault, Result};

/// Fails unless `dtype` is an index type that can name each of `len` elements, and -1.
fn check_index_dtype(op: &'static str, dtype: DType, len: usize) -> Result<()> {
    let most = match dtype {
        DType::I64 => u64::MAX,
        DType::I32 => 1 << 31,
        DType::U32 => u32::MAX.into(),
        _ => {
            let wanted = vec![DType::I64, DType::I32, DType::U32];
            return Err(Fault::DType { argument: "indices", dtype, wanted }.of(op));
        }
    };
    if len as u64 <= most { Ok(()) } else { Err(Fault::IndexWidth { len, dtype }.of(op)) }
}

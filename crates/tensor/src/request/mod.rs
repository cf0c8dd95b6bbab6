//! Operations whose arguments have been checked, ready for either back end.
//!
//! A request can only be made through its checks, so a back end may rely on them for safety.

mod copy;
mod generate;
mod indexing;
mod map;
mod mode;
mod rank;
mod reduce;
mod scan;
mod sort;
mod topk;
mod windows;

pub use copy::{CopyRequest, FillRequest};
pub use generate::{GenerateRequest, GenerateSpec, Line, Series};
pub use indexing::*;
pub use map::{MapParts, MapRequest, MapSpec, Operand, Pointwise, Primitive, Source};
pub use mode::{ModeParts, ModeRequest, ModeSpec};
pub use rank::{RankParts, RankQuery, RankRequest, RankSpec, Ranks, RowDims};
pub use reduce::{Fold, ReduceParts, ReduceRequest, ReduceSpec, Reduction};
pub use scan::{ScanDims, ScanOp, ScanParts, ScanRequest, ScanSpec};
pub use sort::{SortParts, SortRequest, SortSpec};
pub use topk::{TopKParts, TopKRequest, TopKSpec};
pub use windows::{Windows, window};

use crate::{DType, Fault, RawView, RawViewMut, Result};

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

/// Checks the values and the indices of elements taken along `dim`, of which one may be absent.
///
/// Where `shape` lacks that dim, they get it with a size of 1.
fn check_outputs<'a>(
    op: &'static str,
    input: &RawView<'_>,
    dim: usize,
    shape: &[usize],
    [values, indices]: [Option<RawViewMut<'a>>; 2],
) -> Result<[Option<RawViewMut<'a>>; 2]> {
    if values.is_none() && indices.is_none() {
        return Err(Fault::NoOutput.of(op));
    }
    let placed = |argument, output: RawViewMut<'a>| {
        output.expect_device(op, argument, input.device())?;
        output.expect_shape(op, argument, shape)?;
        if shape.len() == input.shape().len() {
            return Ok(output);
        }
        let layout = output.layout().unsqueeze(dim as isize)?;
        output.with_layout(op, layout)
    };
    let values = values.map(|values| {
        values.expect_dtype(op, "values", &[input.dtype()])?;
        placed("values", values)
    });
    let indices = indices.map(|indices| {
        check_index_dtype(op, indices.dtype(), input.shape()[dim])?;
        placed("indices", indices)
    });
    Ok([values.transpose()?, indices.transpose()?])
}

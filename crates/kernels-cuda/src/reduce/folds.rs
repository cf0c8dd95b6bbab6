//! Each fold's kernels, and its share of the parameters.

use ordinate_tensor::{DType, Encoding, Fold, Order, ReduceParts};

use crate::{
    code::Kernel,
    params::{order::KeyOrder, reduce::ReduceParams},
};

/// The entry points that every fold has.
pub struct Kernels {
    pub rows: Kernel,
    pub packed: Kernel,
    pub columns: Kernel,
    pub join: Kernel,
}

/// Tells `params` of the request's fold, and gives its kernels.
pub fn set_up(parts: &ReduceParts<'_>, params: &mut ReduceParams) -> Kernels {
    use Kernel::*;
    let dtype = parts.input.dtype();
    let sign_if = |is_wanted: bool| u64::from(is_wanted) << (8 * dtype.size() - 1);
    let [rows, packed, columns, join] = match parts.fold {
        Fold::Sum { divisor } => {
            params.number = divisor;
            [SumRows, SumPacked, SumColumns, SumJoin]
        }
        Fold::NanSum { averages } => {
            params.flag = averages.into();
            [NanSumRows, NanSumPacked, NanSumColumns, NanSumJoin]
        }
        Fold::Product => [ProductRows, ProductPacked, ProductColumns, ProductJoin],
        Fold::Deviations { divisor, root } => {
            (params.number, params.flag) = (divisor, root.into());
            [DeviationsRows, DeviationsPacked, DeviationsColumns, DeviationsJoin]
        }
        Fold::Powers { p } => {
            (params.number, params.flag) = (p, (p == 1.0 || p == 2.0).into());
            [PowersRows, PowersPacked, PowersColumns, PowersJoin]
        }
        Fold::WrappingSum => {
            params.sign = sign_if(dtype.encoding() == Encoding::Signed);
            [WrappingSumRows, WrappingSumPacked, WrappingSumColumns, WrappingSumJoin]
        }
        Fold::WrappingProduct => {
            params.sign = sign_if(dtype.encoding() == Encoding::Signed);
            [WrappingProdRows, WrappingProdPacked, WrappingProdColumns, WrappingProdJoin]
        }
        Fold::Nonzeros { at_least } => {
            params.sign = sign_if(dtype.is_float());
            (params.at_least, params.flag) = (at_least.unwrap_or(0), at_least.is_some().into());
            [NonzerosRows, NonzerosPacked, NonzerosColumns, NonzerosJoin]
        }
        Fold::Extreme(order) => {
            params.sign = sign_if(order.by_magnitude);
            set_order(params, dtype, order);
            // Whether a thread can meet a later position before an earlier one.
            params.flag = (!parts.elements.dims().is_sorted_by(|a, b| a.1[1] >= b.1[1])).into();
            [ExtremeRows, ExtremePacked, ExtremeColumns, ExtremeJoin]
        }
    };
    Kernels { rows, packed, columns, join }
}

fn set_order(params: &mut ReduceParams, dtype: DType, order: Order) {
    // No other float has the key 0.
    params.order = KeyOrder { nan_key: 0, ..KeyOrder::new(dtype, order) };
    if dtype == DType::Bool {
        // All bytes above 0 share a key, as NaNs do.
        params.order = KeyOrder { largest_size: 0, ..KeyOrder::new(dtype, order) };
        params.order.nan_key = if order.descending { 0 } else { 1 << 24 };
    }
    let signs = if dtype.size() == 2 { 0x8000_8000 } else { 0x8000_0000 };
    params.kept_bits = if order.by_magnitude { !signs } else { u32::MAX };
    params.flipped_bits = if order.descending { 0 } else { signs };
}

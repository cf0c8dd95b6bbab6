//! Each fold's kernels, and its share of the parameters.

use ordinate_tensor::{DType, Encoding, Fold, Order, ReduceParts};

use crate::{code::Kernel, params::reduce::ReduceParams};

/// The entry points that every fold has.
pub struct Kernels {
    pub long: Kernel,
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
    let [long, rows, packed, columns, join] = match parts.fold {
        Fold::Sum { divisor } => {
            params.number = divisor;
            [SumLong, SumRows, SumPacked, SumColumns, SumJoin]
        }
        Fold::NanSum { averages } => {
            params.flag = averages.into();
            [NanSumLong, NanSumRows, NanSumPacked, NanSumColumns, NanSumJoin]
        }
        Fold::Product => [ProductLong, ProductRows, ProductPacked, ProductColumns, ProductJoin],
        Fold::Deviations { divisor, root } => {
            (params.number, params.flag) = (divisor, root.into());
            [DeviationsLong, DeviationsRows, DeviationsPacked, DeviationsColumns, DeviationsJoin]
        }
        Fold::Powers { p } => {
            (params.number, params.flag) = (p, (p == 1.0 || p == 2.0).into());
            [PowersLong, PowersRows, PowersPacked, PowersColumns, PowersJoin]
        }
        Fold::WrappingSum => {
            params.sign = sign_if(dtype.encoding() == Encoding::Signed);
            [IntegerSumLong, IntegerSumRows, IntegerSumPacked, IntegerSumColumns, IntegerSumJoin]
        }
        Fold::WrappingProduct => {
            params.sign = sign_if(dtype.encoding() == Encoding::Signed);
            [
                IntegerProductLong,
                IntegerProductRows,
                IntegerProductPacked,
                IntegerProductColumns,
                IntegerProductJoin,
            ]
        }
        Fold::Nonzeros { at_least } => {
            params.sign = sign_if(dtype.is_float());
            (params.at_least, params.flag) = (at_least.unwrap_or(0), at_least.is_some().into());
            [NonzerosLong, NonzerosRows, NonzerosPacked, NonzerosColumns, NonzerosJoin]
        }
        Fold::Extreme(order) if dtype.is_float() => {
            set_order(params, dtype, order);
            [BestFloatLong, BestFloatRows, BestFloatPacked, BestFloatColumns, BestFloatJoin]
        }
        Fold::Extreme(order) => {
            set_order(params, dtype, order);
            [
                BestIntegerLong,
                BestIntegerRows,
                BestIntegerPacked,
                BestIntegerColumns,
                BestIntegerJoin,
            ]
        }
    };
    Kernels { long, rows, packed, columns, join }
}

/// Makes the best element the largest float, or the largest unsigned integer.
fn set_order(params: &mut ReduceParams, dtype: DType, order: Order) {
    let bits = 8 * dtype.size();
    let signs = (u64::MAX / (u64::MAX >> (64 - bits))) << (bits - 1);
    let (for_largest, for_smallest) = match dtype.encoding() {
        Encoding::Unsigned => (0, u64::MAX),
        Encoding::Signed => (signs, !signs),
        Encoding::Float { .. } => (0, signs),
    };
    params.flipped_bits = if order.descending { for_largest } else { for_smallest };
    params.kept_bits = if order.by_magnitude { !signs } else { u64::MAX };
    (params.least_byte, params.most_byte) = match (dtype, order.descending) {
        (DType::Bool, true) => (0, 1),
        (DType::Bool, false) => (254, 255),
        _ => (0, 255),
    };
}

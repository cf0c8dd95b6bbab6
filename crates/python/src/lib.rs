//! `ordinate._native`: a thin front on the `ordinate` crate. Each operation is a function that
//! borrows its arrays through a [`call::Call`].

mod array;
mod axis;
mod call;
mod cupy;
mod dlpack;
mod error;
mod factor;
mod indexing;
mod int;
mod jax;
mod library;
mod linalg;
mod map;
mod mode;
mod numpy;
mod product;
mod quantile;
mod rank;
mod recorded;
mod reduce;
mod scalar;
mod scan;
mod sort;
mod topk;
mod torch;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    use std::{num::NonZeroUsize, path::PathBuf};

    use pyo3::{exceptions::PyValueError, prelude::*};

    #[pymodule_export]
    use crate::factor::{
        det, inv, inv_ex, lu_factor, lu_factor_ex, lu_solve, lu_solve_ex, solve, solve_ex, svd,
        svd_ex, svdvals, svdvals_ex,
    };
    #[pymodule_export]
    use crate::indexing::{
        find::{bincount, bincount_ex, nonzero, nonzero_ex, searchsorted},
        join::{cat, contiguous, stack},
        lookup::{
            gather, gather_ex, index_select, index_select_ex, scatter, scatter_, scatter_ex,
            scatter_ex_,
        },
    };
    use crate::int::Int;
    #[pymodule_export]
    use crate::map::{
        abs, abs_, acos, acos_, add, add_, asin, asin_, atan, atan_, atan2, atan2_, bitwise_and,
        bitwise_and_, bitwise_not, bitwise_not_, bitwise_or, bitwise_or_, bitwise_xor,
        bitwise_xor_, cast, ceil, ceil_, clamp, clamp_, cos, cos_, cosh, cosh_, div, div_, eq, exp,
        exp_, floor, floor_, frac, frac_, ge, gt, isnan, le, lerp, lerp_, log, log_, log1p, log1p_,
        logical_and, logical_and_, logical_not, logical_not_, logical_or, logical_or_, logical_xor,
        logical_xor_, lt, masked_fill, masked_fill_, maximum, maximum_, minimum, minimum_, mul,
        mul_, ne, neg, neg_, pow, pow_, reciprocal, reciprocal_, remainder, remainder_, round,
        round_, rsqrt, rsqrt_, sigmoid, sigmoid_, sign, sign_, sin, sin_, sinh, sinh_, sqrt, sqrt_,
        sub, sub_, tan, tan_, tanh, tanh_, trunc, trunc_, r#where,
    };
    #[pymodule_export]
    use crate::mode::mode;
    #[pymodule_export]
    use crate::product::{addmm, addmv, addr, baddbmm, bmm, dot, matmul, mm, mv};
    #[pymodule_export]
    use crate::quantile::{nanquantile, quantile};
    #[pymodule_export]
    use crate::rank::{kthvalue, median, nanmedian};
    #[pymodule_export]
    use crate::reduce::{
        all, amax, amin, any, argmax, argmin, max, mean, min, nanmean, nansum, norm, prod,
        standard_deviation, sum, variance,
    };
    #[pymodule_export]
    use crate::scan::{
        cummax, cummax_, cummin, cummin_, cumprod, cumprod_, cumsum, cumsum_, softmax, softmax_,
    };
    #[pymodule_export]
    use crate::sort::{argsort, sort, sort_values};
    #[pymodule_export]
    use crate::topk::topk;

    #[pymodule_export]
    #[allow(non_upper_case_globals, reason = "Python's name for it")]
    const __version__: &str = env!("CARGO_PKG_VERSION");

    /// Sets how many threads operations on the CPU may use. It does not affect PyTorch's.
    #[pyfunction]
    fn set_num_threads(count: Int) -> PyResult<()> {
        let Int(count) = count;
        let Some(count) = usize::try_from(count).ok().and_then(NonZeroUsize::new) else {
            let message = format!("set_num_threads: `count` is {count}; use at least 1");
            return Err(PyValueError::new_err(message));
        };
        ordinate::set_num_threads(count);
        Ok(())
    }

    /// Returns how many threads operations on the CPU may use.
    #[pyfunction]
    fn get_num_threads() -> usize {
        ordinate::num_threads()
    }

    /// Names a folder that may hold NVRTC.
    #[pyfunction]
    fn add_nvrtc_directory(directory: PathBuf) {
        ordinate::add_nvrtc_directory(directory);
    }
}

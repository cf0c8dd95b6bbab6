//! The pointwise functions that take only their operands.

use ordinate::Pointwise;
use pyo3::prelude::*;

use super::apply;
use crate::{call::Object, error::Result};

/// Defines each function, and its form in place if that is named.
macro_rules! functions {
    ($($(#[$doc:meta])* $Op:ident: $name:ident $operands:tt $(, $in_place:ident)?;)*) => {$(
        functions!(@allocating $(#[$doc])* $Op $name $operands);
        $(functions!(@in_place $name $in_place $operands);)?
    )*};
    (@allocating $(#[$doc:meta])* $Op:ident $name:ident($($operand:ident),+)) => {
        $(#[$doc])*
        ///
        /// Operands are arrays of one dtype and device, which broadcast, or numbers beside one.
        /// `out` takes the result. It may be an operand, but not overlap one otherwise.
        #[pyfunction]
        #[pyo3(signature = ($($operand),+, *, out = None))]
        pub fn $name<'py>(
            $($operand: &Object<'py>,)+
            out: Option<&Object<'py>>,
        ) -> Result<Object<'py>> {
            apply(Pointwise::$Op, &[$($operand),+], out)
        }
    };
    (@in_place $name:ident $in_place:ident($first:ident $(, $operand:ident)*)) => {
        #[doc = concat!("`", stringify!($name), "` in place. Returns `input`.")]
        #[pyfunction]
        pub fn $in_place<'py>($first: &Object<'py> $(, $operand: &Object<'py>)*) -> Result<Object<'py>> {
            $name($first, $($operand,)* Some($first))
        }
    };
}

functions! {
    /// Returns the magnitudes. The lowest signed integer stays as it is.
    Abs: abs(input), abs_;
    /// Returns the inverse cosines of floats.
    Acos: acos(input), acos_;
    /// Returns the inverse sines of floats.
    Asin: asin(input), asin_;
    /// Returns the inverse tangents of floats.
    Atan: atan(input), atan_;
    /// Returns the angle of each point (other, input), for floats.
    Atan2: atan2(input, other), atan2_;
    /// Returns `input & other`, for integers and bools.
    BitwiseAnd: bitwise_and(input, other), bitwise_and_;
    /// Returns `~input`, for integers and bools.
    BitwiseNot: bitwise_not(input), bitwise_not_;
    /// Returns `input | other`, for integers and bools.
    BitwiseOr: bitwise_or(input, other), bitwise_or_;
    /// Returns `input ^ other`, for integers and bools.
    BitwiseXor: bitwise_xor(input, other), bitwise_xor_;
    /// Returns the elements rounded up.
    Ceil: ceil(input), ceil_;
    /// Returns the cosines of floats, in radians.
    Cos: cos(input), cos_;
    /// Returns the hyperbolic cosines of floats.
    Cosh: cosh(input), cosh_;
    /// Returns whether `input == other`.
    Eq: eq(input, other);
    /// Returns the exponentials of floats.
    Exp: exp(input), exp_;
    /// Returns the elements rounded down.
    Floor: floor(input), floor_;
    /// Returns what `trunc` cuts off floats.
    Frac: frac(input), frac_;
    /// Returns whether `input >= other`.
    Ge: ge(input, other);
    /// Returns whether `input > other`.
    Gt: gt(input, other);
    /// Returns whether each element is a NaN.
    IsNan: isnan(input);
    /// Returns whether `input <= other`.
    Le: le(input, other);
    /// Returns `input + weight * (end - input)` for floats, exact at both ends.
    Lerp: lerp(input, end, weight), lerp_;
    /// Returns the natural logarithms of floats.
    Log: log(input), log_;
    /// Returns `log(1 + input)` for floats, accurate near 0.
    Log1p: log1p(input), log1p_;
    /// Returns whether neither is 0.
    LogicalAnd: logical_and(input, other), logical_and_;
    /// Returns whether each element is 0.
    LogicalNot: logical_not(input), logical_not_;
    /// Returns whether either is not 0.
    LogicalOr: logical_or(input, other), logical_or_;
    /// Returns whether exactly one is 0.
    LogicalXor: logical_xor(input, other), logical_xor_;
    /// Returns whether `input < other`.
    Lt: lt(input, other);
    /// Returns `value` where the bools of `mask` are true, and `input` elsewhere.
    MaskedFill: masked_fill(input, mask, value), masked_fill_;
    /// Returns the larger of each pair. A NaN wins.
    Maximum: maximum(input, other), maximum_;
    /// Returns the smaller of each pair. A NaN wins.
    Minimum: minimum(input, other), minimum_;
    /// Returns `input * other`.
    Mul: mul(input, other), mul_;
    /// Returns whether `input != other`.
    Ne: ne(input, other);
    /// Returns `-input`. Integers wrap, and bool is an error.
    Neg: neg(input), neg_;
    /// Returns `input ** exponent`. A negative power of an integer is cut toward 0.
    Pow: pow(input, exponent), pow_;
    /// Returns `1 / input`, for floats.
    Reciprocal: reciprocal(input), reciprocal_;
    /// Returns `input % other`, with the sign of `other`. Integers give 0 where that is 0.
    Remainder: remainder(input, other), remainder_;
    /// Returns `1 / sqrt(input)`, for floats.
    Rsqrt: rsqrt(input), rsqrt_;
    /// Returns `1 / (1 + exp(-input))`, for floats.
    Sigmoid: sigmoid(input), sigmoid_;
    /// Returns -1, 0 or 1 for each element. A NaN gives 0.
    Sign: sign(input), sign_;
    /// Returns the sines of floats, in radians.
    Sin: sin(input), sin_;
    /// Returns the hyperbolic sines of floats.
    Sinh: sinh(input), sinh_;
    /// Returns the square roots of floats.
    Sqrt: sqrt(input), sqrt_;
    /// Returns the tangents of floats, in radians.
    Tan: tan(input), tan_;
    /// Returns the hyperbolic tangents of floats.
    Tanh: tanh(input), tanh_;
    /// Returns the elements rounded toward 0.
    Trunc: trunc(input), trunc_;
    /// Returns `input` where the bools of `condition` are true, and `other` elsewhere.
    Where: r#where(condition, input, other);
}

//! A method for each pointwise operation. `docs/pointwise.md` has a sample of every kind.

use super::{Operand, Pointwise};
use crate::{Data, Result, Tensor, TensorBase, TensorViewMut};

/// Defines each method, and its form in place if that is named.
macro_rules! methods {
    ($($(#[$doc:meta])* $Op:ident: $name:ident $operands:tt $(, $in_place:ident)?;)*) => {
        impl<D: Data> TensorBase<D> {
            $(methods!(@allocating $(#[$doc])* $Op $name $operands);)*
        }
        impl TensorViewMut<'_> {
            $($(methods!(@in_place $Op $name $in_place $operands);)?)*
        }
    };
    (@allocating $(#[$doc:meta])* $Op:ident $name:ident()) => {
        $(#[$doc])*
        pub fn $name(&self) -> Result<Tensor> {
            Tensor::map(Pointwise::$Op, &[self.into()])
        }
    };
    (@allocating $(#[$doc:meta])* $Op:ident $name:ident($($operand:ident),*)) => {
        $(#[$doc])*
        pub fn $name<'a>(&'a self, $($operand: impl Into<Operand<'a>>),*) -> Result<Tensor> {
            Tensor::map(Pointwise::$Op, &[self.into(), $($operand.into()),*])
        }
    };
    (@in_place $Op:ident $name:ident $in_place:ident()) => {
        #[doc = concat!("[`", stringify!($name), "`](Self::", stringify!($name), ") in place.")]
        pub fn $in_place(&mut self) -> Result<()> {
            self.map_from(Pointwise::$Op, &[Operand::Output])
        }
    };
    (@in_place $Op:ident $name:ident $in_place:ident($($operand:ident),+)) => {
        #[doc = concat!("[`", stringify!($name), "`](Self::", stringify!($name), ") in place.")]
        pub fn $in_place<'a>(&mut self, $($operand: impl Into<Operand<'a>>),+) -> Result<()> {
            self.map_from(Pointwise::$Op, &[Operand::Output, $($operand.into()),+])
        }
    };
}

methods! {
    /// `self + other`. For bools, whether either is true.
    ///
    /// As in every pointwise method, `other` is a number, or a reference to a tensor of the same
    /// dtype and device, and the shapes broadcast.
    ///
    /// ```
    /// # use ordinate::*;
    /// let (column, row) = (Tensor::from_vec(vec![10, 20], &[2, 1])?, Tensor::from_vec(vec![1, 2], &[2])?);
    /// assert_eq!(column.add(&row)?.add(100)?.to_vec::<i32>()?, [111, 112, 121, 122]);
    /// # Ok::<(), Error>(())
    /// ```
    Add: add(other), add_in_place;
    /// `self + alpha * other`, rounded once.
    AddScaled: add_scaled(other, alpha), add_scaled_in_place;
    /// `self - other`.
    Sub: sub(other), sub_in_place;
    /// `self - alpha * other`, rounded once.
    SubScaled: sub_scaled(other, alpha), sub_scaled_in_place;
    /// `self * other`. For bools, whether both are true.
    Mul: mul(other), mul_in_place;
    /// `self / other`. Integers are cut toward 0, and give 0 where `other` is 0.
    Div: div(other), div_in_place;
    /// [`div`](Self::div), rounded down.
    DivFloor: div_floor(other), div_floor_in_place;
    /// [`div`](Self::div), cut toward 0.
    DivTrunc: div_trunc(other), div_trunc_in_place;
    /// What [`div_floor`](Self::div_floor) leaves, which has the sign of `other`. Integers give 0
    /// where `other` is 0.
    Remainder: remainder(other), remainder_in_place;
    /// `self` to the power of `exponent`. A negative power of an integer is cut toward 0.
    Pow: pow(exponent), pow_in_place;
    /// The smaller of each pair. A NaN wins.
    Minimum: minimum(other), minimum_in_place;
    /// The larger of each pair. A NaN wins.
    Maximum: maximum(other), maximum_in_place;
    /// At least `min`, and then at most `max`. A NaN wins.
    Clamp: clamp(min, max), clamp_in_place;
    /// `self + weight * (end - self)` for floats, exact at both ends.
    Lerp: lerp(end, weight), lerp_in_place;

    /// Whether `self == other`.
    Eq: eq(other);
    /// Whether `self != other`.
    Ne: ne(other);
    /// Whether `self < other`.
    Lt: lt(other);
    /// Whether `self <= other`.
    Le: le(other);
    /// Whether `self > other`.
    Gt: gt(other);
    /// Whether `self >= other`.
    Ge: ge(other);
    /// Whether each element is a NaN.
    IsNan: isnan();
    /// Whether neither is 0.
    LogicalAnd: logical_and(other), logical_and_in_place;
    /// Whether either is not 0.
    LogicalOr: logical_or(other), logical_or_in_place;
    /// Whether exactly one is 0.
    LogicalXor: logical_xor(other), logical_xor_in_place;
    /// Whether each element is 0.
    LogicalNot: logical_not(), logical_not_in_place;
    /// `self & other`, for integers and bools.
    BitwiseAnd: bitwise_and(other), bitwise_and_in_place;
    /// `self | other`, for integers and bools.
    BitwiseOr: bitwise_or(other), bitwise_or_in_place;
    /// `self ^ other`, for integers and bools.
    BitwiseXor: bitwise_xor(other), bitwise_xor_in_place;
    /// `!self`, for integers and bools.
    BitwiseNot: bitwise_not(), bitwise_not_in_place;
    /// `input` where these bools are true, and `other` elsewhere. Two numbers give i64, or f32 if
    /// either is a float.
    ///
    /// ```
    /// # use ordinate::*;
    /// let x = Tensor::from_vec(vec![-3, 4], &[2])?;
    /// assert_eq!(x.gt(0)?.where_cond(&x, 0)?.to_vec::<i32>()?, [0, 4]);
    /// # Ok::<(), Error>(())
    /// ```
    Where: where_cond(input, other);
    /// `value` where the bools of `mask` are true, and these elements elsewhere.
    MaskedFill: masked_fill(mask, value), masked_fill_in_place;

    /// `-self`. Integers wrap, and bool is an error.
    Neg: neg(), neg_in_place;
    /// The magnitudes. The lowest signed integer stays as it is.
    Abs: abs(), abs_in_place;
    /// -1, 0 or 1. A NaN gives 0.
    Sign: sign(), sign_in_place;
    /// Rounds up.
    Ceil: ceil(), ceil_in_place;
    /// Rounds down.
    Floor: floor(), floor_in_place;
    /// Rounds to the nearest whole number, and to the even one on a tie.
    Round: round(), round_in_place;
    /// Rounds toward 0.
    Trunc: trunc(), trunc_in_place;
    /// What [`trunc`](Self::trunc) cuts off floats.
    Frac: frac(), frac_in_place;

    /// `1 / self`, for floats.
    Reciprocal: reciprocal(), reciprocal_in_place;
    /// The square roots of floats.
    Sqrt: sqrt(), sqrt_in_place;
    /// `1 / sqrt(self)`, for floats.
    Rsqrt: rsqrt(), rsqrt_in_place;
    /// The exponentials of floats.
    Exp: exp(), exp_in_place;
    /// The natural logarithms of floats.
    Log: log(), log_in_place;
    /// `ln(1 + self)` for floats, accurate near 0.
    Log1p: log1p(), log1p_in_place;
    /// `1 / (1 + exp(-self))`, for floats.
    Sigmoid: sigmoid(), sigmoid_in_place;
    /// The sines of floats, in radians.
    Sin: sin(), sin_in_place;
    /// The cosines of floats, in radians.
    Cos: cos(), cos_in_place;
    /// The tangents of floats, in radians.
    Tan: tan(), tan_in_place;
    /// The inverse sines of floats.
    Asin: asin(), asin_in_place;
    /// The inverse cosines of floats.
    Acos: acos(), acos_in_place;
    /// The inverse tangents of floats.
    Atan: atan(), atan_in_place;
    /// The angle of each point `(other, self)`, for floats.
    Atan2: atan2(other), atan2_in_place;
    /// The hyperbolic sines of floats.
    Sinh: sinh(), sinh_in_place;
    /// The hyperbolic cosines of floats.
    Cosh: cosh(), cosh_in_place;
    /// The hyperbolic tangents of floats.
    Tanh: tanh(), tanh_in_place;
}

//! The fewer operations that back ends have, and how the others are made of them.

use super::{Pointwise, Source, math_dtype};
use crate::{DType, Encoding, Number, Scalar};

macro_rules! primitives {
    ($($Variant:ident)*) => {
        /// What a back end computes of its inputs `a`, `b` and `c`. Most mean what the
        /// [`Pointwise`] of the same name does.
        ///
        /// | Dtypes | Primitives |
        /// | --- | --- |
        /// | any | `Cast`, `Where`, `Eq`, `Ne`, `Lt`, `Le` and the logical ones |
        /// | all but bool | `Add`, `Sub`, `Mul`, `AddScaled`, `SubScaled`, `Minimum`, `Maximum`, `Clamp`, `DivFloor`, `DivTrunc`, `Remainder`, `Pow` |
        /// | integers | the bitwise ones |
        /// | signed integers and floats | `Abs` |
        /// | floats | the rest |
        ///
        /// `RoundFine` is `round(a * b) / b`, and `RoundCoarse` is `round(a / b) * b`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[allow(missing_docs, reason = "the table documents them")]
        pub enum Primitive { $($Variant,)* }

        impl Primitive {
            /// Every primitive, in the order of their numbers.
            pub const ALL: &[Self] = &[$(Self::$Variant),*];
        }
    };
}

primitives! {
    Abs Acos Add AddScaled Asin Atan Atan2 BitwiseAnd BitwiseOr BitwiseXor Cast Ceil Clamp Cos Cosh
    Cube Div DivFloor DivTrunc Eq Exp Floor Frac InverseSquare Le Lerp Log Log1p LogicalAnd
    LogicalNot LogicalOr LogicalXor Lt Maximum Minimum Mul Ne Neg Pow Reciprocal Remainder Round
    RoundCoarse RoundFine Rsqrt Sigmoid Sign Sin Sinh Sqrt Square Sub SubScaled Tan Tanh Trunc Where
}

pub(super) type Sources<'a> = [Option<Source<'a>>; 3];

/// The primitive that does `op` on `dtype`, and its inputs. `second` is the second operand, if
/// that is a scalar.
pub(super) fn lower<'a>(
    op: Pointwise,
    dtype: DType,
    second: Option<Scalar>,
    [a, b, c]: Sources<'a>,
) -> (Primitive, Sources<'a>) {
    use {Pointwise as Op, Primitive::*};
    let constant = |value: f64| {
        let dtype = math_dtype(dtype);
        let bits = match dtype {
            DType::F32 => (value as f32).to_bits().into(),
            DType::F64 => value.to_bits(),
            _ => value.cast::<i64>() as u64 & u64::MAX >> (64 - 8 * dtype.size()),
        };
        Some(Source::Constant { bits, dtype })
    };
    let (is_bool, is_float) = (dtype == DType::Bool, dtype.is_float());
    let is_unsigned = dtype.encoding() == Encoding::Unsigned;
    macro_rules! or_same_name {
        ($($pattern:pat $(if $guard:expr)? => $lowered:expr,)* ; $($Same:ident)*) => {
            match op {
                $($pattern $(if $guard)? => $lowered,)*
                $(Op::$Same => ($Same, [a, b, c]),)*
            }
        };
    }
    or_same_name! {
        Op::Add | Op::Maximum | Op::BitwiseOr if is_bool => (LogicalOr, [a, b, c]),
        Op::Mul | Op::Minimum | Op::BitwiseAnd if is_bool => (LogicalAnd, [a, b, c]),
        Op::BitwiseXor if is_bool => (LogicalXor, [a, b, c]),
        Op::BitwiseNot | Op::LogicalNot if is_bool => (LogicalNot, [a, b, c]),
        Op::BitwiseNot => (BitwiseXor, [a, constant(-1.0), c]),
        Op::LogicalNot => (Eq, [a, constant(0.0), c]),
        Op::Abs if is_unsigned => (Cast, [a, b, c]),
        Op::Sign if is_bool => (Cast, [a, b, c]),
        Op::Sign if is_unsigned => (Minimum, [a, constant(1.0), c]),
        Op::Sign if !is_float => (Clamp, [a, constant(-1.0), constant(1.0)]),
        Op::Neg if !is_float => (Sub, [constant(0.0), a, c]),
        Op::Div if !is_float => (DivTrunc, [a, b, c]),
        Op::Ceil | Op::Floor | Op::Round | Op::Trunc if !is_float => (Cast, [a, b, c]),
        Op::Cast(_) => (Cast, [a, b, c]),
        Op::ClampMax => (Minimum, [a, b, c]),
        Op::ClampMin => (Maximum, [a, b, c]),
        Op::Ge => (Le, [b, a, c]),
        Op::Gt => (Lt, [b, a, c]),
        Op::IsNan => (Ne, [a.clone(), a, c]),
        Op::MaskedFill => (Where, [b, c, a]),
        Op::RoundTo(decimals) => {
            let most = if dtype == DType::F64 { f64::MAX_10_EXP } else { f32::MAX_10_EXP };
            let scale = 10f64.powf(decimals.unsigned_abs().min(most as u32).into());
            (if decimals < 0 { RoundCoarse } else { RoundFine }, [a, constant(scale), c])
        },
        Op::Pow => match (second.map(Scalar::to_f64), is_float) {
            (Some(1.0), _) => (Cast, [a, None, c]),
            (Some(2.0), false) => (Mul, [a.clone(), a, c]),
            (Some(2.0), true) => (Square, [a, None, c]),
            (Some(3.0), true) => (Cube, [a, None, c]),
            (Some(0.5), true) => (Sqrt, [a, None, c]),
            (Some(-0.5), true) => (Rsqrt, [a, None, c]),
            (Some(-1.0), true) => (Reciprocal, [a, None, c]),
            (Some(-2.0), true) => (InverseSquare, [a, None, c]),
            _ => (Pow, [a, b, c]),
        },
        ;
        Abs Acos Add AddScaled Asin Atan Atan2 BitwiseAnd BitwiseOr BitwiseXor Ceil Clamp Cos Cosh
        Div DivFloor DivTrunc Eq Exp Floor Frac Le Lerp Log Log1p LogicalAnd LogicalOr LogicalXor Lt
        Maximum Minimum Mul Ne Neg Reciprocal Remainder Round Rsqrt Sigmoid Sign Sin Sinh Sqrt Sub
        SubScaled Tan Tanh Trunc Where
    }
}

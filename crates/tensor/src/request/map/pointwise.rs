//! The pointwise operations: their names, operands and dtypes.

use crate::DType::{self, *};

const FLOATS: &[DType] = &DType::FLOATS;
const NUMBERS: &[DType] = &[U8, U16, U32, U64, I8, I16, I32, I64, F16, BF16, F32, F64];
const BITS: &[DType] = &[Bool, U8, U16, U32, U64, I8, I16, I32, I64];
const ANY: &[DType] = DType::ALL;

macro_rules! operations {
    ($($Variant:ident $(($Option:ty))? $name:literal ($($operand:ident),+) $dtypes:ident $doc:literal;)*) => {
        /// An operation that makes each element from the elements at the same place in its operands.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Pointwise {$(
            #[doc = concat!($doc, " Operands:" $(, " `", stringify!($operand), "`")+, ".")]
            $Variant $(($Option))?,
        )*}

        impl Pointwise {
            /// What errors call it.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$Variant { .. } => $name,)* }
            }

            /// The names of its operands, in order.
            pub const fn operands(self) -> &'static [&'static str] {
                match self { $(Self::$Variant { .. } => &[$(stringify!($operand)),+],)* }
            }

            /// The dtypes that it takes.
            pub const fn dtypes(self) -> &'static [DType] {
                match self { $(Self::$Variant { .. } => $dtypes,)* }
            }
        }
    };
}

operations! {
    Abs "abs" (input) NUMBERS "The magnitude.";
    Acos "acos" (input) FLOATS "The inverse cosine.";
    Add "add" (input, other) ANY "The sum.";
    AddScaled "add" (input, other, alpha) NUMBERS "`input + alpha * other`, rounded once.";
    Asin "asin" (input) FLOATS "The inverse sine.";
    Atan "atan" (input) FLOATS "The inverse tangent.";
    Atan2 "atan2" (input, other) FLOATS "The angle of the point `(other, input)`.";
    BitwiseAnd "bitwise_and" (input, other) BITS "The bits that both have.";
    BitwiseNot "bitwise_not" (input) BITS "Every bit flipped.";
    BitwiseOr "bitwise_or" (input, other) BITS "The bits that either has.";
    BitwiseXor "bitwise_xor" (input, other) BITS "The bits that differ.";
    Cast(DType) "cast" (input) ANY "A conversion to this dtype, by the rules of [`Number`](crate::Number).";
    Ceil "ceil" (input) NUMBERS "Rounding up.";
    Clamp "clamp" (input, min, max) NUMBERS "At least `min`, and then at most `max`.";
    ClampMax "clamp" (input, max) NUMBERS "At most `max`.";
    ClampMin "clamp" (input, min) NUMBERS "At least `min`.";
    Cos "cos" (input) FLOATS "The cosine.";
    Cosh "cosh" (input) FLOATS "The hyperbolic cosine.";
    Div "div" (input, other) NUMBERS "The quotient, which for integers is cut toward 0.";
    DivFloor "div" (input, other) NUMBERS "The quotient, rounded down.";
    DivTrunc "div" (input, other) NUMBERS "The quotient, cut toward 0.";
    Eq "eq" (input, other) ANY "`==`.";
    Exp "exp" (input) FLOATS "The exponential.";
    Floor "floor" (input) NUMBERS "Rounding down.";
    Frac "frac" (input) FLOATS "What `Trunc` cuts off.";
    Ge "ge" (input, other) ANY "`>=`.";
    Gt "gt" (input, other) ANY "`>`.";
    IsNan "isnan" (input) ANY "Whether it is a NaN.";
    Le "le" (input, other) ANY "`<=`.";
    Lerp "lerp" (input, end, weight) FLOATS "`input + weight * (end - input)`.";
    Log "log" (input) FLOATS "The natural logarithm.";
    Log1p "log1p" (input) FLOATS "`ln(1 + input)`.";
    LogicalAnd "logical_and" (input, other) ANY "Whether neither is 0.";
    LogicalNot "logical_not" (input) ANY "Whether it is 0.";
    LogicalOr "logical_or" (input, other) ANY "Whether either is not 0.";
    LogicalXor "logical_xor" (input, other) ANY "Whether exactly one is 0.";
    Lt "lt" (input, other) ANY "`<`.";
    MaskedFill "masked_fill" (input, mask, value) ANY "`value` where the bool `mask` is true, or else `input`.";
    Maximum "maximum" (input, other) ANY "The larger. A NaN wins.";
    Minimum "minimum" (input, other) ANY "The smaller. A NaN wins.";
    Mul "mul" (input, other) ANY "The product.";
    Ne "ne" (input, other) ANY "`!=`.";
    Neg "neg" (input) NUMBERS "The negative.";
    Pow "pow" (input, exponent) NUMBERS "The power.";
    Reciprocal "reciprocal" (input) FLOATS "`1 / input`.";
    Remainder "remainder" (input, other) NUMBERS "What `DivFloor` leaves, which has the sign of `other`.";
    Round "round" (input) NUMBERS "Rounding to the nearest, and to the even one on a tie.";
    RoundTo(i32) "round" (input) FLOATS "`Round` to this many decimals, which may be negative.";
    Rsqrt "rsqrt" (input) FLOATS "`1 / sqrt(input)`.";
    Sigmoid "sigmoid" (input) FLOATS "`1 / (1 + exp(-input))`.";
    Sign "sign" (input) ANY "-1, 0 or 1. A NaN gives 0.";
    Sin "sin" (input) FLOATS "The sine.";
    Sinh "sinh" (input) FLOATS "The hyperbolic sine.";
    Sqrt "sqrt" (input) FLOATS "The square root.";
    Sub "sub" (input, other) NUMBERS "The difference.";
    SubScaled "sub" (input, other, alpha) NUMBERS "`input - alpha * other`, rounded once.";
    Tan "tan" (input) FLOATS "The tangent.";
    Tanh "tanh" (input) FLOATS "The hyperbolic tangent.";
    Trunc "trunc" (input) NUMBERS "Rounding toward 0.";
    Where "where" (condition, input, other) ANY "`input` where the bool `condition` is true, or else `other`.";
}

impl Pointwise {
    /// Which operand is a bool, whatever the others are.
    pub(super) fn condition(self) -> Option<usize> {
        match self {
            Self::Where => Some(0),
            Self::MaskedFill => Some(1),
            _ => None,
        }
    }

    pub(super) fn is_comparison(self) -> bool {
        matches!(self, Self::Eq | Self::Ne | Self::Lt | Self::Le | Self::Gt | Self::Ge)
    }

    /// The dtype of its result, for operands of `dtype`.
    pub(super) fn result(self, dtype: DType) -> DType {
        match self {
            Self::Cast(dtype) => dtype,
            Self::IsNan | Self::LogicalNot => Bool,
            Self::LogicalAnd | Self::LogicalOr | Self::LogicalXor => Bool,
            _ if self.is_comparison() => Bool,
            _ => dtype,
        }
    }
}

//! Rust's operators, which give a `Result`. Those that assign could not, so there are none.

use std::ops;

use super::{Operand, Pointwise};
use crate::{Data, Result, Scalar, Tensor, TensorBase};

macro_rules! binary {
    ($($Trait:ident $method:ident $Op:ident;)*) => {$(
        impl<'a, D: Data, R: Into<Operand<'a>>> ops::$Trait<R> for &'a TensorBase<D> {
            type Output = Result<Tensor>;

            fn $method(self, other: R) -> Result<Tensor> {
                Tensor::map(Pointwise::$Op, &[self.into(), other.into()])
            }
        }

        impl<'a, D: Data, R: Into<Operand<'a>>> ops::$Trait<R> for TensorBase<D> {
            type Output = Result<Tensor>;

            fn $method(self, other: R) -> Result<Tensor> {
                let other: Operand<'_> = other.into();
                Tensor::map(Pointwise::$Op, &[(&self).into(), other])
            }
        }

        // One type of each kind, so that a literal needs no suffix.
        binary!(@left $Trait $method $Op: i64 f64 Scalar);
    )*};
    (@left $Trait:ident $method:ident $Op:ident: $($Number:ident)*) => {$(
        impl<D: Data> ops::$Trait<&TensorBase<D>> for $Number {
            type Output = Result<Tensor>;

            fn $method(self, other: &TensorBase<D>) -> Result<Tensor> {
                Tensor::map(Pointwise::$Op, &[self.into(), other.into()])
            }
        }
    )*};
}

binary! {
    Add add Add;
    Sub sub Sub;
    Mul mul Mul;
    Div div Div;
    Rem rem Remainder;
    BitAnd bitand BitwiseAnd;
    BitOr bitor BitwiseOr;
    BitXor bitxor BitwiseXor;
}

macro_rules! unary {
    ($($Trait:ident $method:ident $Op:ident;)*) => {$(
        impl<D: Data> ops::$Trait for &TensorBase<D> {
            type Output = Result<Tensor>;

            fn $method(self) -> Result<Tensor> {
                Tensor::map(Pointwise::$Op, &[self.into()])
            }
        }

        impl<D: Data> ops::$Trait for TensorBase<D> {
            type Output = Result<Tensor>;

            fn $method(self) -> Result<Tensor> {
                ops::$Trait::$method(&self)
            }
        }
    )*};
}

unary! {
    Neg neg Neg;
    Not not BitwiseNot;
}

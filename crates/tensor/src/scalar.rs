//! A single number that is given beside tensors.

use std::fmt;

use bytemuck::bytes_of;
use half::{bf16, f16};

use crate::{DType, Fault, Number, Result, with_element};

/// A number with no dtype of its own, which takes that of the tensor beside it. Every element type
/// converts to this.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar {
    /// An integer, or a bool as 0 or 1.
    Integer(i128),
    /// A float.
    Float(f64),
}

impl Scalar {
    /// The nearest f64.
    pub fn to_f64(self) -> f64 {
        match self {
            Self::Integer(value) => value as f64,
            Self::Float(value) => value,
        }
    }

    /// This number as an element. Floats take the nearest. It is an error if an integer type or
    /// bool cannot hold it exactly.
    ///
    /// ```
    /// use ordinate_tensor::Scalar;
    /// assert_eq!(Scalar::from(2.0).to::<u8>("add", "other")?, 2);
    /// assert!(Scalar::from(300).to::<u8>("add", "other").is_err());
    /// # Ok::<(), ordinate_tensor::Error>(())
    /// ```
    pub fn to<T: Number>(self, op: &'static str, argument: &'static str) -> Result<T> {
        let integer = match self {
            _ if T::DTYPE.is_float() => return Ok(self.to_f64().cast()),
            Self::Integer(value) => Some(value),
            Self::Float(value) => (value.fract() == 0.0).then_some(value as i128),
        };
        let exact = integer.and_then(|value| {
            let element: T = (value as u64).cast();
            let held = match T::DTYPE {
                DType::U64 => element.cast::<u64>().into(),
                _ => i128::from(element.cast::<i64>()),
            };
            (held == value).then_some(element)
        });
        exact.ok_or_else(|| Fault::Scalar { argument, value: self, dtype: T::DTYPE }.of(op))
    }

    /// The bits of [`to`](Self::to) for a run-time dtype.
    pub fn to_bits(self, op: &'static str, argument: &'static str, dtype: DType) -> Result<u64> {
        let mut bits = [0; 8];
        with_element!(dtype, T => {
            bits[..dtype.size()].copy_from_slice(bytes_of(&self.to::<T>(op, argument)?));
        });
        Ok(u64::from_le_bytes(bits))
    }
}

macro_rules! scalars {
    ($variant:ident: $($type:ty)*) => {$(
        impl From<$type> for Scalar {
            fn from(value: $type) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}
scalars!(Integer: bool u8 u16 u32 u64 i8 i16 i32 i64);
scalars!(Float: f16 bf16 f32 f64);

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(value) => value.fmt(f),
            Self::Float(value) => write!(f, "{value:?}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integer_types_take_only_what_they_hold() {
        let bits = |value: Scalar, dtype| value.to_bits("test", "value", dtype).ok();
        assert_eq!(bits((-1).into(), DType::I16), Some(0xffff));
        assert_eq!(bits(u64::MAX.into(), DType::U64), Some(u64::MAX));
        assert_eq!(bits(1.into(), DType::BF16), Some(0x3f80));
        assert_eq!(bits(u64::MAX.into(), DType::I64), None);
        assert_eq!(bits((-1).into(), DType::U64), None);
        assert_eq!(bits(2.into(), DType::Bool), None);
        for value in [0.5, f64::NAN, f64::INFINITY, 1e300] {
            assert_eq!(bits(value.into(), DType::I64), None);
        }
    }
}

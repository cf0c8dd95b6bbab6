//! Element types, at run time ([`DType`]) and at compile time ([`Element`]).

use std::fmt;

use bytemuck::{CheckedBitPattern, NoUninit};
use half::{bf16, f16};

/// How the bits of an element are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    /// An unsigned integer. A bool is one that holds 0 or 1.
    Unsigned,
    /// A two's complement integer.
    Signed,
    /// A sign and a magnitude.
    Float {
        /// The bits of +inf. Every larger magnitude is a NaN.
        infinity: u64,
    },
}

/// A Rust type that tensors can hold. Sealed: there is one per [`DType`].
pub trait Element:
    NoUninit
    + CheckedBitPattern
    + Default
    + PartialOrd
    + fmt::Debug
    + fmt::Display
    + Send
    + Sync
    + Sealed
{
    /// This type's run-time tag.
    const DTYPE: DType;
}

mod sealed {
    pub trait Sealed {}
}
use sealed::Sealed;

macro_rules! dtypes {
    ($($variant:ident $type:ident $encoding:expr;)*) => {
        /// The type of a tensor's elements.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum DType {
            $(#[doc = concat!("`", stringify!($type), "`")] $variant,)*
        }

        impl DType {
            /// Every dtype.
            pub const ALL: &[DType] = &[$(Self::$variant),*];

            /// Bytes per element, which is also the alignment that tensors keep.
            #[inline]
            pub const fn size(self) -> usize {
                match self { $(Self::$variant => size_of::<$type>(),)* }
            }

            /// The name of the Rust type.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => stringify!($type),)* }
            }

            /// How the bits are read.
            #[inline]
            pub const fn encoding(self) -> Encoding {
                match self { $(Self::$variant => $encoding,)* }
            }
        }

        $(
            impl Sealed for $type {}
            impl Element for $type {
                const DTYPE: DType = DType::$variant;
            }
        )*
    };
}

dtypes! {
    Bool bool Encoding::Unsigned;
    U8 u8 Encoding::Unsigned;
    U16 u16 Encoding::Unsigned;
    U32 u32 Encoding::Unsigned;
    U64 u64 Encoding::Unsigned;
    I8 i8 Encoding::Signed;
    I16 i16 Encoding::Signed;
    I32 i32 Encoding::Signed;
    I64 i64 Encoding::Signed;
    F16 f16 Encoding::Float { infinity: f16::INFINITY.to_bits() as u64 };
    BF16 bf16 Encoding::Float { infinity: bf16::INFINITY.to_bits() as u64 };
    F32 f32 Encoding::Float { infinity: f32::INFINITY.to_bits() as u64 };
    F64 f64 Encoding::Float { infinity: f64::INFINITY.to_bits() };
}

impl DType {
    /// The floating-point types.
    pub const FLOATS: [Self; 4] = [Self::F16, Self::BF16, Self::F32, Self::F64];

    /// Whether this is one of the four floating-point types.
    pub const fn is_float(self) -> bool {
        matches!(self.encoding(), Encoding::Float { .. })
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// Evaluates an expression with a name bound to the Rust type of a [`DType`].
///
/// ```
/// use ordinate_tensor::{DType, with_element};
/// assert_eq!(with_element!(DType::BF16, T => size_of::<T>()), 2);
/// ```
#[macro_export]
macro_rules! with_element {
    ($dtype:expr, $T:ident => $body:expr) => {
        $crate::with_element!(@arms $dtype, $T, $body, Bool bool, U8 u8, U16 u16, U32 u32, U64 u64,
            I8 i8, I16 i16, I32 i32, I64 i64, F16 $crate::f16, BF16 $crate::bf16, F32 f32, F64 f64)
    };
    (@arms $dtype:expr, $T:ident, $body:expr, $($($variant:ident)|+ $type:ty),*) => {
        match $dtype {
            $($($crate::DType::$variant)|+ => {
                type $T = $type;
                $body
            })*
        }
    };
}

/// Evaluates an expression with a name bound to the unsigned integer as wide as a [`DType`].
///
/// Code that only moves or orders elements is compiled four times this way, not thirteen.
///
/// ```
/// use ordinate_tensor::{DType, with_bits};
/// assert_eq!(with_bits!(DType::F32, B => B::BITS), 32);
/// ```
#[macro_export]
macro_rules! with_bits {
    ($dtype:expr, $B:ident => $body:expr) => {
        $crate::with_element!(@arms $dtype, $B, $body, Bool | U8 | I8 u8, U16 | I16 | F16 | BF16 u16,
            U32 | I32 | F32 u32, U64 | I64 | F64 u64)
    };
}

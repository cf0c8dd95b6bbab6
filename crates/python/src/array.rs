//! The memory of an array that Python owns.

use std::{ops::Range, ptr::NonNull};

use ordinate::{DType, Device, Layout};
use pyo3::{exceptions::PyTypeError, prelude::*};

use crate::error::{Argument, Result};

/// What an operation does with an array.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    Read,
    Write,
}

/// An array, and where its elements are.
pub struct Array<'py> {
    /// Keeps the memory alive.
    pub object: Bound<'py, PyAny>,
    pub device: Device,
    pub dtype: DType,
    pub layout: Layout,
    /// The lowest byte of any element, on the host or a GPU.
    pub start: NonNull<u8>,
    /// The bytes from there to the end of the highest element.
    pub len: usize,
}

impl<'py> Array<'py> {
    /// Describes an array from the address of its first element and its [`Layout::spanning`].
    pub fn new(
        argument: Argument,
        object: Bound<'py, PyAny>,
        device: Device,
        dtype: DType,
        layout: Layout,
        first: *mut u8,
    ) -> Result<Self> {
        let len = layout.storage_bytes(argument.op, dtype.size())?;
        let start = match NonNull::new(first.wrapping_sub(layout.offset() * dtype.size())) {
            _ if len == 0 => NonNull::dangling(),
            Some(start) => start,
            None => return Err(argument.refuse::<PyTypeError>("has no data; pass a plain array")),
        };
        Ok(Self { object, device, dtype, layout, start, len })
    }

    pub fn addresses(&self) -> Range<usize> {
        self.start.addr().get()..self.start.addr().get() + self.len
    }
}

/// The name of a dtype in both NumPy and PyTorch.
pub const fn python_name(dtype: DType) -> &'static str {
    match dtype {
        DType::Bool => "bool",
        DType::U8 => "uint8",
        DType::U16 => "uint16",
        DType::U32 => "uint32",
        DType::U64 => "uint64",
        DType::I8 => "int8",
        DType::I16 => "int16",
        DType::I32 => "int32",
        DType::I64 => "int64",
        DType::F16 => "float16",
        DType::BF16 => "bfloat16",
        DType::F32 => "float32",
        DType::F64 => "float64",
    }
}

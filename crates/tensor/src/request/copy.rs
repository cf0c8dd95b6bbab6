//! Writing a tensor from another on the same device, or from one value.

use crate::{Element, RawView, RawViewMut, Result};

/// A checked strided copy: two tensors of the same shape, dtype and device.
#[derive(Debug)]
pub struct CopyRequest<'a> {
    target: RawViewMut<'a>,
    source: RawView<'a>,
}

impl<'a> CopyRequest<'a> {
    /// Checks a copy, and broadcasts `source` to the target's shape.
    pub fn new(op: &'static str, target: RawViewMut<'a>, source: RawView<'a>) -> Result<Self> {
        source.expect_dtype(op, "source", &[target.dtype()])?;
        source.expect_device(op, "source", target.device())?;
        let layout = source.layout().broadcast(op, "source", target.shape())?;
        Ok(Self { target, source: source.with_layout(op, layout)? })
    }

    /// The target and the source.
    pub fn into_parts(self) -> (RawViewMut<'a>, RawView<'a>) {
        (self.target, self.source)
    }
}

/// A checked fill: a tensor and a value of its dtype.
#[derive(Debug)]
pub struct FillRequest<'a> {
    target: RawViewMut<'a>,
    bits: u64,
}

impl<'a> FillRequest<'a> {
    /// Checks a fill.
    pub fn new<T: Element>(op: &'static str, target: RawViewMut<'a>, value: T) -> Result<Self> {
        target.expect_dtype(op, "self", &[T::DTYPE])?;
        let mut bytes = [0; 8];
        let low = if cfg!(target_endian = "little") { 0 } else { 8 - size_of::<T>() };
        bytes[low..][..size_of::<T>()].copy_from_slice(bytemuck::bytes_of(&value));
        Ok(Self { target, bits: u64::from_ne_bytes(bytes) })
    }

    /// The target, and the value's bits, zero-extended.
    pub fn into_parts(self) -> (RawViewMut<'a>, u64) {
        (self.target, self.bits)
    }
}

//! DLPack's description of an array.

use std::{ptr, slice};

use dlpark::ffi::{DLDataType, DLDeviceType, DLManagedTensor, DLTensor};
use ordinate::{DType, Device, Layout};
use pyo3::{exceptions::PyTypeError, ffi, prelude::*};

use crate::{
    array::Array,
    error::{Argument, Result},
    library::unsupported,
};

const DTYPES: [(DLDataType, DType); 13] = [
    (DLDataType::F32, DType::F32),
    (DLDataType::I64, DType::I64),
    (DLDataType::BF16, DType::BF16),
    (DLDataType::F16, DType::F16),
    (DLDataType::I32, DType::I32),
    (DLDataType::F64, DType::F64),
    (DLDataType::I16, DType::I16),
    (DLDataType::I8, DType::I8),
    (DLDataType::U64, DType::U64),
    (DLDataType::U32, DType::U32),
    (DLDataType::U16, DType::U16),
    (DLDataType::U8, DType::U8),
    (DLDataType::BOOL, DType::Bool),
];

/// Reads the capsule that `object.__dlpack__()` gave, and leaves it its tensor to release.
pub fn from_capsule<'py>(
    argument: Argument,
    object: &Bound<'py, PyAny>,
    capsule: &Bound<'py, PyAny>,
) -> Result<Array<'py>> {
    // SAFETY: a capsule of this name holds a managed tensor, for as long as it lives.
    unsafe {
        let managed = ffi::PyCapsule_GetPointer(capsule.as_ptr(), c"dltensor".as_ptr());
        let managed = managed.cast::<DLManagedTensor>().as_ref();
        describe(argument, object, &managed.ok_or_else(|| PyErr::fetch(object.py()))?.dl_tensor)
    }
}

/// # Safety
///
/// `tensor` describes `object`, and its sizes and strides are still lent.
#[inline]
pub unsafe fn describe<'py>(
    argument: Argument,
    object: &Bound<'py, PyAny>,
    tensor: &DLTensor,
) -> Result<Array<'py>> {
    let device = match tensor.device.device_type {
        DLDeviceType::CPU | DLDeviceType::CUDAHOST => Device::Cpu,
        DLDeviceType::CUDA => Device::Cuda(tensor.device.device_id as u32),
        _ => {
            return Err(argument.refuse::<PyTypeError>(format_args!(
                "is on {}, which is neither the CPU nor an NVIDIA GPU; move it first",
                object.getattr("device")?
            )));
        }
    };
    let Some(&(_, dtype)) = DTYPES.iter().find(|(theirs, _)| *theirs == tensor.dtype) else {
        return Err(unsupported(argument, object.getattr("dtype")?));
    };
    const { assert!(usize::BITS == i64::BITS) };
    let rank = tensor.ndim as usize;
    // SAFETY: there is a 64-bit size per dim, none negative, and a stride unless it is row-major.
    let layout = unsafe {
        let shape = if rank == 0 { &[] } else { slice::from_raw_parts(tensor.shape.cast(), rank) };
        match ptr::slice_from_raw_parts(tensor.strides.cast(), rank).as_ref() {
            Some(strides) => Layout::spanning(argument.op, shape, strides),
            None => Layout::contiguous(argument.op, shape),
        }
    };
    let first = tensor.data.cast::<u8>().wrapping_add(tensor.byte_offset as usize);
    Array::new(argument, object.clone(), device, dtype, layout?, first)
}

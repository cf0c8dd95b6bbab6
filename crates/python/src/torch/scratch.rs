//! Scratch from PyTorch's allocator, so that there is one pool and CUDA graphs own what they use.

use std::{
    ffi::{CStr, c_char, c_int, c_void},
    ptr::{self, NonNull},
};

use dlpark::ffi::{
    DLDataType, DLDevice, DLDeviceType, DLManagedTensorVersioned, DLPackExchangeAPI, DLTensor,
};
use ordinate::{
    Device, Stream,
    storage::{ForeignAllocator, ForeignBlock, Result, StorageError},
};
use pyo3::{exceptions::PyRuntimeError, prelude::*};

type SetError = unsafe extern "C" fn(*mut c_void, *const c_char, *const c_char);
type Allocate = unsafe extern "C" fn(
    *mut DLTensor,
    *mut *mut DLManagedTensorVersioned,
    *mut c_void,
    Option<SetError>,
) -> c_int;

/// Allocates for the calling thread's current stream in PyTorch. It needs no interpreter lock.
pub(super) struct Scratch(Allocate);

impl Scratch {
    pub(super) fn new(api: &DLPackExchangeAPI) -> Option<Self> {
        api.managed_tensor_allocator.map(Self)
    }
}

impl ForeignAllocator for Scratch {
    fn allocate(&self, bytes: usize, stream: &Stream) -> Result<ForeignBlock> {
        let Device::Cuda(ordinal) = stream.device() else {
            return Err(StorageError::NotAGpu { operation: "allocating scratch" });
        };
        let mut size = i64::try_from(bytes).unwrap_or(i64::MAX);
        let mut prototype = DLTensor {
            device: DLDevice { device_type: DLDeviceType::CUDA, device_id: ordinal as i32 },
            ndim: 1,
            dtype: DLDataType::U8,
            shape: &mut size,
            ..DLTensor::default()
        };
        let (mut tensor, mut message) = (ptr::null_mut(), String::new());
        // SAFETY: every pointer is to a local, and `keep_message` is given the string it expects.
        let status = unsafe {
            (self.0)(&mut prototype, &mut tensor, (&raw mut message).cast(), Some(keep_message))
        };
        let Some(tensor) = NonNull::new(tensor).filter(|_| status == 0) else {
            return Err(StorageError::Foreign(Box::new(ScratchError(message))));
        };
        // SAFETY: the tensor is ours until its deleter is called.
        let DLTensor { data, byte_offset, .. } = unsafe { tensor.as_ref().dl_tensor };
        Ok(ForeignBlock {
            address: data.addr() as u64 + byte_offset,
            owner: Box::new(Owner(tensor)),
        })
    }
}

/// # Safety
///
/// `target` points to a `String`, and `message` to a C string.
unsafe extern "C" fn keep_message(
    target: *mut c_void,
    _kind: *const c_char,
    message: *const c_char,
) {
    // SAFETY: passed on to the caller.
    let (target, message) = unsafe { (&mut *target.cast::<String>(), CStr::from_ptr(message)) };
    // The other lines are a C++ backtrace.
    target.extend(message.to_string_lossy().lines().next());
}

struct Owner(NonNull<DLManagedTensorVersioned>);

// SAFETY: the tensor has no Python object, and PyTorch lets any thread free it.
unsafe impl Send for Owner {}
// SAFETY: a shared reference gives access to nothing.
unsafe impl Sync for Owner {}

impl Drop for Owner {
    fn drop(&mut self) {
        // SAFETY: the tensor is ours, and is not used again.
        unsafe {
            if let Some(deleter) = self.0.as_ref().deleter {
                deleter(self.0.as_ptr());
            }
        }
    }
}

/// PyTorch's reason for refusing scratch.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ScratchError(String);

impl ScratchError {
    /// The exception that PyTorch itself would raise, which programs catch to shrink a batch.
    pub fn to_exception(&self) -> PyErr {
        if !self.0.contains("out of memory") {
            return PyRuntimeError::new_err(self.0.clone());
        }
        Python::attach(|py| {
            let exception = py
                .import("torch")
                .and_then(|torch| torch.call_method1("OutOfMemoryError", (&self.0,)));
            exception.map_or_else(|error| error, PyErr::from_value)
        })
    }
}

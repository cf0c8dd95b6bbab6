use std::ffi::{CString, c_void};

use super::{
    driver::{call, fetch, sys},
    gpu::Gpu,
};
use crate::{Device, Result, StorageError};

/// Compiled kernels on one GPU.
///
/// A module stays loaded until the process ends, because queued work and captured graphs,
/// including other libraries' graphs, may still run its code. Load each one once.
#[derive(Clone)]
pub struct Module {
    gpu: &'static Gpu,
    handle: sys::CUmodule,
}

/// A kernel, ready for [`Launch::kernel`](crate::Launch::kernel).
#[derive(Clone, Debug)]
pub struct Function {
    pub(super) device: Device,
    pub(super) handle: sys::CUfunction,
}

// SAFETY: module and function handles can be used from any thread.
unsafe impl Send for Module {}
// SAFETY: as above.
unsafe impl Sync for Module {}
// SAFETY: as above.
unsafe impl Send for Function {}
// SAFETY: as above.
unsafe impl Sync for Function {}

impl Module {
    /// Loads compiled code. This is allowed while a graph is being captured.
    ///
    /// # Safety
    /// `image` is a whole cubin or fatbin, or PTX that ends in a NUL: the driver is not told its length.
    pub unsafe fn load(device: Device, image: &[u8]) -> Result<Module> {
        let gpu = Gpu::get(device.ordinal("loading a module")?)?;
        let _bound = gpu.bind_outside_capture()?;
        // The driver reads an ELF header in place, and embedded bytes have no alignment.
        let aligned: Vec<u64> = bytemuck::pod_collect_to_vec(image);
        // SAFETY: the caller vouches for the image, which the driver copies.
        let handle = unsafe { fetch!(cuModuleLoadData(aligned.as_ptr().cast()))? };
        Ok(Module { gpu, handle })
    }

    /// Finds a kernel, and lets it use all the shared memory and the largest clusters of the GPU.
    pub fn function(&self, name: &str) -> Result<Function> {
        use sys::CUfunction_attribute::*;
        const NOT_FOUND: u32 = sys::CUresult::CUDA_ERROR_NOT_FOUND as u32;

        let missing = || StorageError::NoSuchFunction(name.to_owned());
        let symbol = CString::new(name).map_err(|_| missing())?;
        let limits = self.gpu.limits;
        let _bound = self.gpu.bind_outside_capture()?;
        // SAFETY: the module is loaded, and the symbol ends in a NUL.
        unsafe {
            let handle = match fetch!(cuModuleGetFunction(self.handle, symbol.as_ptr())) {
                Err(StorageError::Driver { code: NOT_FOUND, .. }) => return Err(missing()),
                found => found?,
            };
            let set = |attribute, value| call!(cuFuncSetAttribute(handle, attribute, value));
            let fixed = fetch!(cuFuncGetAttribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, handle))?;
            let dynamic = limits.shared_bytes_per_block as i32 - fixed;
            set(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, dynamic)?;
            if limits.compute_capability.0 >= 9 {
                set(CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1)?;
            }
            Ok(Function { device: Device::Cuda(self.gpu.ordinal), handle })
        }
    }
}

impl Function {
    /// The `CUfunction`.
    pub fn raw(&self) -> *mut c_void {
        self.handle.cast()
    }
}

impl std::fmt::Debug for Module {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Module({:p} on cuda:{})", self.handle, self.gpu.ordinal)
    }
}

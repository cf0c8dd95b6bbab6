//! Loading the driver, and calling it without panics.

use std::{
    ffi::CStr,
    ptr,
    sync::atomic::{AtomicBool, Ordering},
};

pub(super) use cudarc::driver::sys;

use crate::{Result, StorageError};

/// Every function used here is in CUDA 12.0. cudarc would panic on one that the driver lacks.
const OLDEST_DRIVER: u32 = 12_000;

static FORKED: AtomicBool = AtomicBool::new(false);

/// Calls a driver function, and names it in the error.
macro_rules! call {
    ($function:ident($($argument:expr),* $(,)?)) => {
        $crate::cuda::driver::check(
            stringify!($function),
            $crate::cuda::driver::sys::$function($($argument),*),
        )
    };
}

/// Calls a driver function whose first parameter receives the result.
macro_rules! fetch {
    ($function:ident($($argument:expr),* $(,)?)) => {{
        let mut result = std::mem::MaybeUninit::uninit();
        $crate::cuda::driver::call!($function(result.as_mut_ptr(), $($argument),*))
            .map(|()| result.assume_init())
    }};
}

pub(super) use {call, fetch};

#[inline]
pub(super) fn check(call: &'static str, status: sys::CUresult) -> Result<()> {
    match status {
        sys::CUresult::CUDA_SUCCESS => Ok(()),
        _ => Err(failure(call, status)),
    }
}

/// The answer of a driver function that polls.
pub(super) fn completed(call: &'static str, status: sys::CUresult) -> Result<bool> {
    match status {
        sys::CUresult::CUDA_ERROR_NOT_READY => Ok(false),
        _ => check(call, status).map(|()| true),
    }
}

/// Turns running out of memory, which can be remedied, into `None`.
pub(super) fn unless_out_of_memory<T>(result: Result<T>) -> Result<Option<T>> {
    const OUT_OF_MEMORY: u32 = sys::CUresult::CUDA_ERROR_OUT_OF_MEMORY as u32;
    match result {
        Err(StorageError::Driver { code: OUT_OF_MEMORY, .. }) => Ok(None),
        _ => result.map(Some),
    }
}

#[cold]
pub(super) fn failure(call: &'static str, status: sys::CUresult) -> StorageError {
    let mut text = ptr::null();
    // SAFETY: the driver leaves `text` null, or points it at a static string.
    let message = unsafe {
        sys::cuGetErrorString(status, &mut text);
        text.as_ref().and_then(|_| CStr::from_ptr(text).to_str().ok())
    };
    StorageError::Driver { call, code: status as u32, message: message.unwrap_or("unknown error") }
}

/// Why the driver cannot be used in this process.
#[derive(Clone, Copy)]
pub(super) enum Unusable {
    Missing,
    Old(u32),
    Failed(sys::CUresult),
}

impl From<Unusable> for StorageError {
    fn from(reason: Unusable) -> StorageError {
        match reason {
            Unusable::Missing => StorageError::NoDriver,
            Unusable::Old(found) => StorageError::OldDriver { found, needed: OLDEST_DRIVER },
            // This is how `cuInit` answers when someone else started CUDA before a fork.
            Unusable::Failed(sys::CUresult::CUDA_ERROR_NOT_INITIALIZED) => StorageError::Forked,
            Unusable::Failed(status) => failure("starting CUDA", status),
        }
    }
}

impl From<cudarc::driver::DriverError> for Unusable {
    fn from(error: cudarc::driver::DriverError) -> Unusable {
        Unusable::Failed(error.0)
    }
}

/// Loads and starts the driver, and counts the GPUs.
pub(super) fn start() -> Result<i32, Unusable> {
    let (mut version, mut count) = (0, 0);
    // SAFETY: the library is NVIDIA's driver, and the pointers are to locals.
    unsafe {
        if !sys::is_culib_present() {
            return Err(Unusable::Missing);
        }
        sys::cuDriverGetVersion(&mut version).result()?;
        if (version as u32) < OLDEST_DRIVER {
            return Err(Unusable::Old(version as u32));
        }
        match sys::cuInit(0) {
            sys::CUresult::CUDA_ERROR_NO_DEVICE => return Ok(0),
            status => status.result()?,
        }
        sys::cuDeviceGetCount(&mut count).result()?;
    }
    #[cfg(unix)]
    {
        extern "C" fn note_fork() {
            FORKED.store(true, Ordering::Relaxed);
        }
        // SAFETY: the handler only stores to an atomic.
        unsafe { libc::pthread_atfork(None, None, Some(note_fork)) };
    }
    Ok(count)
}

/// Fails in a forked child, which must touch neither the driver nor a lock that it inherited.
#[inline]
pub(super) fn check_not_forked() -> Result<()> {
    if FORKED.load(Ordering::Relaxed) { Err(StorageError::Forked) } else { Ok(()) }
}

/// While it lives, this thread may allocate, load modules and poll events even though some
/// stream is being captured into a graph, which would otherwise spoil the capture.
pub(super) struct OutsideCapture(sys::CUstreamCaptureMode);

impl OutsideCapture {
    pub fn begin() -> Result<OutsideCapture> {
        let mut mode = sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED;
        // SAFETY: the pointer is to a local.
        unsafe { call!(cuThreadExchangeStreamCaptureMode(&mut mode))? };
        Ok(OutsideCapture(mode))
    }
}

impl Drop for OutsideCapture {
    fn drop(&mut self) {
        // SAFETY: the pointer is to a field.
        unsafe { sys::cuThreadExchangeStreamCaptureMode(&mut self.0) };
    }
}

//! Borrowing cudarc's slices, in the order of their own stream.

use cudarc::driver::{CudaStream, CudaView, CudaViewMut, DevicePtr, DevicePtrMut, DeviceSlice};

use super::{
    Stream,
    driver::{call, check_not_forked, failure, sys},
};
use crate::{Context, Device, Result, StorageError, StorageMut, StorageRef};

const OPERATION: &str = "borrowing a cudarc slice";

/// Lends the bytes of a cudarc slice to `work`, without waiting for the GPU.
///
/// What `work` queues runs after all that the slice's stream was given before, and before all that
/// it is given later.
pub fn with_cuda_slice<T, R>(
    slice: &CudaView<'_, T>,
    work: impl FnOnce(StorageRef<'_>) -> R,
) -> Result<R> {
    let (address, _use) = slice.device_ptr(slice.stream());
    let turn = Turn::take(slice.stream())?;
    // SAFETY: the slice is borrowed until its stream waits for ours, and is freed on that stream.
    Ok(work(unsafe { StorageRef::from_raw_device(address, slice.num_bytes(), &turn.ours) }))
}

/// [`with_cuda_slice`], for writing.
///
/// # Safety
///
/// `work` leaves valid values of `T` in the bytes.
pub unsafe fn with_cuda_slice_mut<T, R>(
    slice: &mut CudaViewMut<'_, T>,
    work: impl FnOnce(StorageMut<'_>) -> R,
) -> Result<R> {
    let (theirs, len) = (slice.stream().clone(), slice.num_bytes());
    let (address, _use) = slice.device_ptr_mut(&theirs);
    let turn = Turn::take(&theirs)?;
    // SAFETY: as in `with_cuda_slice`, and the borrow is unique.
    Ok(work(unsafe { StorageMut::from_raw_device(address, len, &turn.ours) }))
}

/// The time during which the current stream works in place of one of cudarc's.
///
/// Borrowing that stream itself would need it to outlive the results that were allocated on it.
struct Turn<'a> {
    ours: Stream,
    theirs: &'a CudaStream,
}

impl<'a> Turn<'a> {
    fn take(theirs: &'a CudaStream) -> Result<Self> {
        check_not_forked()?;
        if !theirs.context().is_primary() {
            return Err(StorageError::NotPrimary);
        }
        let context = Context::current(Device::Cuda(theirs.context().ordinal() as u32))?;
        let ours = context.target(OPERATION)?.stream.clone();
        ours.queue.check_not_for_capture(OPERATION)?;
        if theirs.capture_status() != Ok(sys::CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE)
        {
            return Err(StorageError::NotCapturable { operation: OPERATION });
        }
        let ready = theirs.record_event(None).map_err(|error| failure("cuEventRecord", error.0))?;
        // SAFETY: both handles are live, and cudarc has made their context current.
        unsafe { call!(cuStreamWaitEvent(ours.raw().cast(), ready.cu_event(), 0))? };
        Ok(Self { ours, theirs })
    }

    fn give_back(&self) -> Result<()> {
        let (done, _bound) = (self.ours.record_event()?, self.ours.queue.gpu.bind()?);
        // SAFETY: both handles are live, and of the current context.
        unsafe { call!(cuStreamWaitEvent(self.theirs.cu_stream(), done.raw().cast(), 0)) }
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        // If this fails too, the context is lost, and nothing of ours runs any more.
        let _ = self.give_back().or_else(|_| self.ours.synchronize());
    }
}

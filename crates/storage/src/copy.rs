use crate::{Context, Result, StorageError, StorageMut, StorageRef};

/// Copies bytes between spans of equal length on any two devices.
///
/// The copy runs on the context's stream if that is on one of the two devices, and on the current
/// stream of a GPU involved otherwise. The source can be changed or dropped as soon as this returns.
///
/// It waits for the GPU when `to` is ordinary host memory. A source in ordinary host memory is
/// staged, which waits only while 64 MiB of it are still queued. Pinned memory never waits here.
pub fn copy(context: &Context, to: StorageMut<'_>, from: StorageRef<'_>) -> Result<()> {
    if to.len() != from.len() {
        return Err(StorageError::LengthMismatch { to: to.len(), from: from.len() });
    }
    if to.is_empty() {
        return Ok(());
    }
    #[cfg(feature = "cuda")]
    if let Some(gpu) = [to.device(), from.device()].into_iter().find(|&d| d != crate::Device::Cpu) {
        return if [gpu, from.device()].contains(&context.device()) && context.stream().is_some() {
            crate::cuda::transfer(context, to, from)
        } else {
            crate::cuda::transfer(&Context::current(gpu)?, to, from)
        };
    }
    let _ = context;
    if let (Some(target), Some(source)) = (to.0.ready_on_host()?, from.ready_on_host()?) {
        // SAFETY: both spans hold this many bytes, and a unique span overlaps no other.
        unsafe { target.copy_from_nonoverlapping(source, from.len()) };
    }
    Ok(())
}

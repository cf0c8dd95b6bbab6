//! Copies that involve a GPU.

use std::collections::VecDeque;

use super::{Event, Launch, PinnedMemory, driver::call, usage::Access};
use crate::{Context, Result, StorageError, StorageMut, StorageRef, span::Origin};

/// Ordinary memory is uploaded in pieces, so that the GPU takes one while the host stages the next.
const STAGED_PIECE: usize = 4 << 20;
/// A long upload waits for its own earlier pieces rather than pin more than this many.
const MOST_STAGED_PIECES: usize = 16;

/// Copies between non-empty spans of equal length, at least one of which is on a GPU.
pub(crate) fn transfer(context: &Context, to: StorageMut<'_>, from: StorageRef<'_>) -> Result<()> {
    let to = to.0;
    if to.device() == from.device() {
        let mut launch = Launch::begin(context)?;
        let (source, target) = (launch.read(from)?, launch.declare(to, Access::Write)?);
        // SAFETY: both spans hold this many bytes, and are declared.
        return launch.submit(|stream| unsafe {
            call!(cuMemcpyDtoDAsync_v2(target, source, from.len(), stream))
        });
    }
    let queue = context.target("copying between devices")?.stream.queue;
    queue.check_nobody_captures("a copy between devices")?;
    match (to.origin, from.origin) {
        (_, Origin::Host(_)) => upload_staged(context, to, from),
        (Origin::Host(_), _) => across(context, to, from)?.synchronize(),
        _ => across(context, to, from).map(drop),
    }
}

fn upload_staged(context: &Context, to: StorageRef<'_>, from: StorageRef<'_>) -> Result<()> {
    let queue = context.target("copying between devices")?.stream.queue;
    let mut in_flight = VecDeque::<Event>::new();
    for offset in (0..from.len()).step_by(STAGED_PIECE) {
        if in_flight.len() == MOST_STAGED_PIECES {
            in_flight.pop_front().map_or(Ok(()), |oldest| oldest.synchronize())?;
        }
        let len = STAGED_PIECE.min(from.len() - offset);
        let staging = PinnedMemory::new(queue, len)?;
        // SAFETY: the piece lies in the source, and the new buffer holds at least as much.
        unsafe { staging.start.as_ptr().copy_from_nonoverlapping(from.start.add(offset), len) };
        let staged = StorageRef::new(
            staging.start.as_ptr(),
            len,
            Origin::Pinned { memory: &staging, unique: false },
        );
        let piece = StorageRef::new(to.start.wrapping_add(offset), len, to.origin);
        in_flight.push_back(across(context, piece, staged)?);
    }
    Ok(())
}

/// Queues a copy between two devices and records its event at once, so that whoever needs either
/// side next waits for this copy alone.
fn across(context: &Context, to: StorageRef<'_>, from: StorageRef<'_>) -> Result<Event> {
    let mut launch = Launch::begin(context)?;
    let queue = launch.mark.queue;
    // The lock is held until the event is stored, so that events are stored in order.
    let mut pinned = match (to.origin, from.origin) {
        (Origin::Pinned { memory, .. }, _) => Some((memory.copies(), Access::Write)),
        (_, Origin::Pinned { memory, .. }) => Some((memory.copies(), Access::Read)),
        _ => None,
    };
    if let Some((copies, access)) = &pinned {
        copies.precede(queue, *access)?;
    }
    let (source, target) =
        (launch.declare(from, Access::Read)?, launch.declare(to, Access::Write)?);
    let (len, stream) = (from.len(), queue.handle);
    // SAFETY: both spans hold `len` bytes. Device memory is declared, pinned memory is kept by the
    // event, and for an ordinary destination the caller waits.
    unsafe {
        match (context_of(to), context_of(from)) {
            (Some(to), Some(from)) => {
                call!(cuMemcpyPeerAsync(target, to, source, from, len, stream))
            }
            (Some(_), None) => call!(cuMemcpyHtoDAsync_v2(target, from.start.cast(), len, stream)),
            (None, _) => call!(cuMemcpyDtoHAsync_v2(to.start.cast(), source, len, stream)),
        }?;
    }
    drop(launch);
    let event = Event::record(queue, false).map_err(|error: StorageError| {
        // With no event to keep the host memory, the copy has to end now.
        queue.synchronize().err().unwrap_or(error)
    })?;
    if let Some((copies, access)) = &mut pinned {
        copies.add(queue, *access, event.clone());
    }
    for span in [to, from] {
        if let Origin::Device(memory) = span.origin {
            memory.with_usage(|usage| usage.attach(&event));
        }
    }
    Ok(event)
}

fn context_of(span: StorageRef<'_>) -> Option<super::driver::sys::CUcontext> {
    match span.origin {
        Origin::Device(memory) => Some(memory.gpu.context),
        Origin::Stream(queue) => Some(queue.gpu.context),
        Origin::Host(_) | Origin::Pinned { .. } => None,
    }
}

//! Borrowed bytes on any device.

use std::{fmt, marker::PhantomData, ops::Range, ptr::NonNull};

use crate::{Device, Result};
#[cfg(feature = "cuda")]
use crate::{
    Stream,
    cuda::{DeviceMemory, PinnedMemory, Queue},
};

/// Bytes borrowed for reading.
///
/// A span is an address and a length, never a slice: a foreign strided tensor has gaps that
/// others may be writing.
#[derive(Clone, Copy)]
pub struct StorageRef<'a> {
    pub(crate) start: *mut u8,
    len: usize,
    pub(crate) origin: Origin<'a>,
}

/// Bytes borrowed for writing, and by nobody else.
#[derive(Debug)]
pub struct StorageMut<'a>(pub(crate) StorageRef<'a>);

/// What a span is part of, which decides how its uses are ordered.
#[derive(Clone, Copy)]
pub(crate) enum Origin<'a> {
    Host(PhantomData<&'a [u8]>),
    /// A `unique` span comes from a mutable borrow, so the host may be about to write it.
    #[cfg(feature = "cuda")]
    Pinned {
        memory: &'a PinnedMemory,
        unique: bool,
    },
    #[cfg(feature = "cuda")]
    Device(&'a DeviceMemory),
    /// Device memory that its owner orders on this stream.
    #[cfg(feature = "cuda")]
    Stream(&'static Queue),
}

impl Origin<'_> {
    pub const HOST: Self = Origin::Host(PhantomData);
}

// SAFETY: a span stands for a `&[u8]`, or inside `StorageMut` for a `&mut [u8]`.
unsafe impl Send for StorageRef<'_> {}
// SAFETY: as above.
unsafe impl Sync for StorageRef<'_> {}

impl<'a> StorageRef<'a> {
    #[inline]
    pub(crate) fn new(start: *mut u8, len: usize, origin: Origin<'a>) -> Self {
        StorageRef { start, len, origin }
    }

    /// Borrows a host slice.
    #[inline]
    pub fn from_slice(bytes: &'a [u8]) -> Self {
        StorageRef::new(bytes.as_ptr().cast_mut(), bytes.len(), Origin::HOST)
    }

    /// Borrows host memory that someone else owns.
    ///
    /// # Safety
    /// For `'a`, the `len` bytes lie in one allocation, and those that are read through the span
    /// are initialised and written by nobody.
    #[inline]
    pub unsafe fn from_raw_host(start: NonNull<u8>, len: usize) -> Self {
        StorageRef::new(start.as_ptr(), len, Origin::HOST)
    }

    /// Borrows device memory that its owner orders on `stream`.
    ///
    /// Work on another stream waits for `stream`, and `stream` then waits for that work.
    ///
    /// # Safety
    /// The `len` bytes are on the stream's device. They stay allocated, and those that are read
    /// through the span stay unchanged, until the work queued on `stream` during `'a` has run.
    #[cfg(feature = "cuda")]
    #[inline]
    pub unsafe fn from_raw_device(address: u64, len: usize, stream: &'a Stream) -> Self {
        StorageRef::on_device(address, len, Origin::Stream(stream.queue))
    }

    #[cfg(feature = "cuda")]
    #[inline]
    pub(crate) fn on_device(address: u64, len: usize, origin: Origin<'a>) -> Self {
        StorageRef::new(std::ptr::without_provenance_mut(address as usize), len, origin)
    }

    /// The length in bytes.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no bytes.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Where the bytes are.
    #[inline]
    pub fn device(&self) -> Device {
        match self.origin {
            Origin::Host(_) => Device::Cpu,
            #[cfg(feature = "cuda")]
            Origin::Pinned { .. } => Device::Cpu,
            #[cfg(feature = "cuda")]
            Origin::Device(memory) => memory.device(),
            #[cfg(feature = "cuda")]
            Origin::Stream(queue) => queue.device(),
        }
    }

    /// Whether the bytes are part of a storage in pinned host memory.
    #[inline]
    pub fn is_pinned(&self) -> bool {
        match self.origin {
            #[cfg(feature = "cuda")]
            Origin::Pinned { .. } => true,
            _ => false,
        }
    }

    /// The first byte, for reading, or `None` on a GPU.
    ///
    /// For pinned memory this first waits for any copy into it, and is `None` if that fails.
    /// [`ready_on_host`](Self::ready_on_host) gives the reason.
    #[inline]
    pub fn host_ptr(&self) -> Option<NonNull<u8>> {
        self.ready_on_host().ok().flatten()
    }

    /// [`host_ptr`](Self::host_ptr), with an error for pinned memory that must not be read: a copy
    /// into it has failed, or a forked child inherited it.
    #[inline]
    pub fn ready_on_host(&self) -> Result<Option<NonNull<u8>>> {
        match self.origin {
            Origin::Host(_) => {}
            #[cfg(feature = "cuda")]
            Origin::Pinned { memory, unique } => memory.wait_for_copies(unique)?,
            #[cfg(feature = "cuda")]
            Origin::Device(_) | Origin::Stream(_) => return Ok(None),
        }
        Ok(NonNull::new(self.start))
    }

    /// Keeps the whole storage from being reused, once it is dropped, until `stream` has finished
    /// the work that it was given before the drop.
    ///
    /// This is for kernels that are queued without a [`Launch`](crate::Launch), which does it by
    /// itself. It does nothing for a raw span, whose memory someone else frees.
    #[cfg(feature = "cuda")]
    pub fn record_stream(&self, stream: &Stream) -> Result<()> {
        match self.origin {
            _ if self.device() != stream.device() => {
                let (memory, stream) = (self.device(), stream.device());
                Err(crate::StorageError::WrongDevice { memory, stream })
            }
            Origin::Device(memory) => memory.record_stream(stream.queue),
            _ => Ok(()),
        }
    }

    /// Whether the host or device address is a multiple of `bytes`.
    #[inline]
    pub fn is_aligned_to(&self, bytes: usize) -> bool {
        self.start.addr().is_multiple_of(bytes)
    }

    /// A part of the span, or `None` if `range` is outside it. Streams still track the whole storage.
    #[inline]
    pub fn slice(self, range: Range<usize>) -> Option<Self> {
        (range.start <= range.end && range.end <= self.len).then(|| {
            StorageRef::new(self.start.wrapping_add(range.start), range.len(), self.origin)
        })
    }
}

impl<'a> StorageMut<'a> {
    /// Borrows a host slice.
    #[inline]
    pub fn from_slice(bytes: &'a mut [u8]) -> Self {
        StorageMut(StorageRef::new(bytes.as_mut_ptr(), bytes.len(), Origin::HOST))
    }

    /// Borrows host memory that someone else owns.
    ///
    /// # Safety
    /// For `'a`, the `len` bytes lie in one allocation, and those that are used through the span
    /// are initialised, writable and used by nobody else.
    #[inline]
    pub unsafe fn from_raw_host(start: NonNull<u8>, len: usize) -> Self {
        StorageMut(StorageRef::new(start.as_ptr(), len, Origin::HOST))
    }

    /// Borrows device memory that its owner orders on `stream`.
    ///
    /// # Safety
    /// As for [`StorageRef::from_raw_device`], and nobody else uses the bytes that are written.
    #[cfg(feature = "cuda")]
    #[inline]
    pub unsafe fn from_raw_device(address: u64, len: usize, stream: &'a Stream) -> Self {
        StorageMut(StorageRef::on_device(address, len, Origin::Stream(stream.queue)))
    }

    /// The same bytes, for reading.
    #[inline]
    pub fn as_ref(&self) -> StorageRef<'_> {
        self.0
    }

    /// The same bytes, for a shorter time.
    #[inline]
    pub fn reborrow(&mut self) -> StorageMut<'_> {
        StorageMut(self.0)
    }

    /// The length in bytes.
    #[inline]
    pub fn len(&self) -> usize {
        self.0.len
    }

    /// Whether there are no bytes.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Where the bytes are.
    #[inline]
    pub fn device(&self) -> Device {
        self.0.device()
    }

    /// The first byte, for reading and writing, or `None` on a GPU.
    ///
    /// For pinned memory this first waits for all its copies, and is `None` if that fails. Ask
    /// again after starting another.
    #[inline]
    pub fn host_ptr(&self) -> Option<NonNull<u8>> {
        self.0.host_ptr()
    }

    /// Whether the host or device address is a multiple of `bytes`.
    #[inline]
    pub fn is_aligned_to(&self, bytes: usize) -> bool {
        self.0.is_aligned_to(bytes)
    }

    /// A part of the span, or `None` if `range` is outside it. Streams still track the whole storage.
    #[inline]
    pub fn slice(self, range: Range<usize>) -> Option<Self> {
        self.0.slice(range).map(StorageMut)
    }
}

impl<'a> From<StorageMut<'a>> for StorageRef<'a> {
    #[inline]
    fn from(span: StorageMut<'a>) -> Self {
        span.0
    }
}

impl fmt::Debug for StorageRef<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes at {:p} on {}", self.len, self.start, self.device())
    }
}

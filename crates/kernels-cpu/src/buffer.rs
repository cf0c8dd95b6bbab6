//! Scratch memory that reports a failed allocation.

use std::{
    ops::{Deref, DerefMut},
    ptr::NonNull,
    slice,
};

use bytemuck::Pod;
use ordinate_storage::{Context, Storage};
use ordinate_tensor::Fault;

/// Scratch of this many bytes could not be allocated.
#[derive(Debug)]
pub struct OutOfMemory(usize);

impl OutOfMemory {
    /// This failure, as an error of the named operation.
    pub fn of(self, op: &'static str) -> ordinate_tensor::Error {
        Fault::OutOfMemory { bytes: self.0 }.of(op)
    }
}

/// The result of work that allocates.
pub type Fallible<T = ()> = Result<T, OutOfMemory>;

/// An empty vector with room for `len` elements.
pub fn try_vec<T>(len: usize) -> Fallible<Vec<T>> {
    let mut elements = Vec::new();
    elements.try_reserve_exact(len).map_err(|_| OutOfMemory(len.saturating_mul(size_of::<T>())))?;
    Ok(elements)
}

/// A slice of arbitrary values that can grow.
///
/// It lives in a [`Storage`], so a large one has huge pages and is reused by the next call.
pub struct Buffer<T> {
    elements: NonNull<[T]>,
    _storage: Option<Storage>,
}

// SAFETY: the buffer owns its elements.
unsafe impl<T: Send> Send for Buffer<T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for Buffer<T> {}

impl<T> Default for Buffer<T> {
    fn default() -> Self {
        Self { elements: NonNull::slice_from_raw_parts(NonNull::dangling(), 0), _storage: None }
    }
}

impl<T: Pod> Buffer<T> {
    /// The first `len` elements, which hold anything.
    #[inline]
    pub fn take(&mut self, len: usize) -> Fallible<&mut [T]> {
        self.reserve(len, 0)?;
        Ok(&mut self[..len])
    }

    /// Grows to at least `len` elements, and keeps the first `kept`.
    #[inline]
    pub fn reserve(&mut self, len: usize, kept: usize) -> Fallible {
        if len > self.len() {
            self.grow(len.max(self.len() + self.len() / 2), kept)
        } else {
            Ok(())
        }
    }

    #[cold]
    fn grow(&mut self, len: usize, kept: usize) -> Fallible {
        let bytes = len.saturating_mul(size_of::<T>());
        // SAFETY: stale bytes are valid integers, and no kernel lets them reach a result.
        let storage = unsafe { Storage::uninit(&Context::CPU, bytes) };
        let mut storage = storage.map_err(|_| OutOfMemory(bytes))?;
        let start = storage.as_mut().host_ptr().ok_or(OutOfMemory(bytes))?;
        let elements = NonNull::slice_from_raw_parts(start.cast(), len);
        let mut grown = Self { elements, _storage: Some(storage) };
        grown[..kept].copy_from_slice(&self[..kept]);
        *self = grown;
        Ok(())
    }
}

impl<T> Deref for Buffer<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        // SAFETY: host storage is initialised, aligned to 64 bytes, and owned by this buffer.
        unsafe { slice::from_raw_parts(self.elements.as_ptr().cast(), self.elements.len()) }
    }
}

impl<T> DerefMut for Buffer<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as in `deref`, and the buffer is borrowed uniquely.
        unsafe { self.elements.as_mut() }
    }
}

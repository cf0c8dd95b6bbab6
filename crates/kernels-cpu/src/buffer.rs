//! Scratch memory that reports a failed allocation.

use std::{
    cell::RefCell,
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

/// Appends to a vector that may have to grow.
pub fn try_push<T>(elements: &mut Vec<T>, element: T) -> Fallible {
    elements.try_reserve(1).map_err(|_| OutOfMemory(2 * size_of_val(&elements[..])))?;
    elements.push(element);
    Ok(())
}

/// A slice of arbitrary values that can grow.
///
/// It lives in a [`Storage`], so a large one has huge pages and is reused by the next call. A small
/// one is reused by its thread, since allocating is most of the cost of a small call.
pub struct Buffer<T> {
    elements: NonNull<[T]>,
    storage: Option<Box<Storage>>,
}

const SMALL_BYTES: usize = 8 << 10;
const MOST_KEPT: usize = 8;

thread_local! {
    /// Unused storage of [`SMALL_BYTES`].
    #[expect(clippy::vec_box, reason = "a box moves in and out faster")]
    static KEPT: RefCell<Vec<Box<Storage>>> = const { RefCell::new(Vec::new()) };
}

impl<T> Drop for Buffer<T> {
    #[inline]
    fn drop(&mut self) {
        if let Some(storage) = self.storage.take().filter(|storage| storage.len() == SMALL_BYTES) {
            // A thread that is ending keeps nothing.
            let _ = KEPT.try_with(|kept| {
                let mut kept = kept.borrow_mut();
                if kept.len() < MOST_KEPT {
                    kept.push(storage);
                }
            });
        }
    }
}

fn allocate(bytes: usize) -> Option<Box<Storage>> {
    let kept = || KEPT.try_with(|kept| kept.borrow_mut().pop()).ok()?;
    // SAFETY: stale bytes are valid integers, and no kernel lets them reach a result.
    let fresh = || unsafe { Storage::uninit(&Context::CPU, bytes) }.ok().map(Box::new);
    if bytes == SMALL_BYTES { kept().or_else(fresh) } else { fresh() }
}

// SAFETY: the buffer owns its elements.
unsafe impl<T: Send> Send for Buffer<T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for Buffer<T> {}

impl<T> Default for Buffer<T> {
    fn default() -> Self {
        Self { elements: NonNull::slice_from_raw_parts(NonNull::dangling(), 0), storage: None }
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

    #[inline(never)]
    fn grow(&mut self, len: usize, kept: usize) -> Fallible {
        let bytes = len.saturating_mul(size_of::<T>()).max(SMALL_BYTES);
        let mut storage = allocate(bytes).ok_or(OutOfMemory(bytes))?;
        let start = Storage::as_mut(&mut storage).host_ptr().ok_or(OutOfMemory(bytes))?;
        let elements = NonNull::slice_from_raw_parts(start.cast(), bytes / size_of::<T>());
        let mut grown = Self { elements, storage: Some(storage) };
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

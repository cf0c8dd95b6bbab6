use std::fmt;

use bytemuck::NoUninit;

#[cfg(feature = "cuda")]
use crate::cuda::{DeviceMemory, Launch, PinnedMemory, Queue};
use crate::{Context, Device, Result, StorageMut, StorageRef, host::HostMemory, span::Origin};

/// Owned, untyped bytes on one device.
///
/// It can be dropped at any time, on any thread: its memory is not reused while queued work
/// still needs it.
pub struct Storage {
    memory: Memory,
    len: usize,
}

enum Memory {
    Host(HostMemory),
    #[cfg(feature = "cuda")]
    Pinned(Box<PinnedMemory>),
    #[cfg(feature = "cuda")]
    Device(Box<DeviceMemory>),
    #[cfg(feature = "cuda")]
    EmptyOnDevice(&'static Queue),
}

impl Storage {
    /// Allocates `bytes` zeros on the context's device.
    pub fn zeroed(context: &Context, bytes: usize) -> Result<Storage> {
        #[cfg(feature = "cuda")]
        if context.stream().is_some() {
            let mut storage = Storage::allocate(context, bytes, false)?;
            let mut launch = Launch::begin(context)?;
            let address = launch.write(&mut storage.as_mut())?;
            // SAFETY: the range is the storage that was just declared as written.
            unsafe { launch.zero(address, bytes)? };
            return Ok(storage);
        }
        Storage::allocate(context, bytes, true)
    }

    /// Allocates `bytes` arbitrary bytes on the context's device, aligned to 64 on the host and
    /// 256 on a GPU.
    ///
    /// Host bytes are initialised in Rust's sense, so a slice of integers or floats may cover them.
    ///
    /// # Safety
    /// Write each byte before safe code can read it: it may be left from an earlier allocation.
    #[inline]
    pub unsafe fn uninit(context: &Context, bytes: usize) -> Result<Storage> {
        Storage::allocate(context, bytes, false)
    }

    #[inline]
    fn allocate(context: &Context, len: usize, zero_on_host: bool) -> Result<Storage> {
        let memory = match context.device() {
            #[cfg(feature = "cuda")]
            Device::Cuda(_) => {
                let target = context.target("allocating device memory")?;
                match len {
                    0 => Memory::EmptyOnDevice(target.stream.queue),
                    _ => Memory::Device(DeviceMemory::new(target, len)?),
                }
            }
            _ => Memory::Host(HostMemory::new(len, zero_on_host)?),
        };
        Ok(Storage { memory, len })
    }

    /// Allocates `bytes` zeros of host memory that any GPU can copy to and from without making the
    /// host wait. With the CPU's context there is no GPU to pin it for, and it is ordinary memory.
    pub fn pinned(context: &Context, bytes: usize) -> Result<Storage> {
        // SAFETY: every byte is written next.
        let storage = unsafe { Storage::pinned_uninit(context, bytes)? };
        // SAFETY: the storage is new, on the host, and this long.
        unsafe { storage.as_ref().start.write_bytes(0, bytes) };
        Ok(storage)
    }

    /// Like [`Storage::pinned`], with arbitrary contents.
    ///
    /// # Safety
    /// As for [`Storage::uninit`].
    pub unsafe fn pinned_uninit(context: &Context, bytes: usize) -> Result<Storage> {
        match context.device() {
            #[cfg(feature = "cuda")]
            Device::Cuda(_) if bytes > 0 => {
                let queue = context.target("pinning memory")?.stream.queue;
                let memory = Memory::Pinned(Box::new(PinnedMemory::new(queue, bytes)?));
                Ok(Storage { memory, len: bytes })
            }
            _ => Storage::allocate(&Context::CPU, bytes, false),
        }
    }

    /// Takes over a vector's memory without copying it.
    pub fn from_vec<T: NoUninit + Send + Sync>(elements: Vec<T>) -> Storage {
        let len = size_of_val(elements.as_slice());
        Storage { memory: Memory::Host(HostMemory::from_vec(elements)), len }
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
        self.as_ref().device()
    }

    /// Borrows all the bytes for reading.
    #[inline]
    pub fn as_ref(&self) -> StorageRef<'_> {
        self.span(false)
    }

    #[inline]
    #[cfg_attr(not(feature = "cuda"), expect(unused_variables))]
    fn span(&self, unique: bool) -> StorageRef<'_> {
        match &self.memory {
            Memory::Host(memory) => {
                StorageRef::new(memory.start().as_ptr(), self.len, Origin::HOST)
            }
            #[cfg(feature = "cuda")]
            Memory::Pinned(memory) => {
                StorageRef::new(memory.start.as_ptr(), self.len, Origin::Pinned { memory, unique })
            }
            #[cfg(feature = "cuda")]
            Memory::Device(memory) => {
                StorageRef::on_device(memory.address, self.len, Origin::Device(memory))
            }
            #[cfg(feature = "cuda")]
            Memory::EmptyOnDevice(queue) => StorageRef::on_device(0, 0, Origin::Stream(queue)),
        }
    }

    /// Borrows all the bytes for writing.
    #[inline]
    pub fn as_mut(&mut self) -> StorageMut<'_> {
        StorageMut(self.span(true))
    }
}

impl fmt::Debug for Storage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Storage").field(&self.as_ref()).finish()
    }
}

//! Declaring a tensor to a launch.

use ordinate_storage::{Launch, Result};
use ordinate_tensor::{RawView, RawViewMut};

/// The address of a tensor's first element, and the bytes of each.
#[derive(Clone, Copy, Debug, Default)]
pub struct Origin {
    /// The device address.
    pub address: u64,
    /// The bytes of an element.
    pub width: u64,
}

impl Origin {
    /// Declares that a launch reads a tensor.
    pub fn read(launch: &mut Launch, tensor: &RawView<'_>) -> Result<Self> {
        let width = tensor.dtype().size() as u64;
        let address = launch.read(*tensor.data())? + tensor.layout().offset() as u64 * width;
        Ok(Self { address, width })
    }

    /// [`read`](Self::read), or address 0 for a tensor that is absent.
    pub fn read_if_given(launch: &mut Launch, tensor: Option<&RawView<'_>>) -> Result<Self> {
        tensor.map_or(Ok(Self::default()), |tensor| Self::read(launch, tensor))
    }

    /// Declares that a launch writes a tensor.
    pub fn write(launch: &mut Launch, tensor: &mut RawViewMut<'_>) -> Result<Self> {
        let width = tensor.dtype().size() as u64;
        // SAFETY: this only takes the address. Whoever queues a kernel answers for what it writes.
        let start = launch.write(&mut unsafe { tensor.bytes_mut() })?;
        Ok(Self { address: start + tensor.layout().offset() as u64 * width, width })
    }

    /// A stride in bytes.
    pub fn bytes(self, stride: isize) -> i64 {
        stride as i64 * self.width as i64
    }
}

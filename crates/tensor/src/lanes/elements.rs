//! Typed access to the elements of a tensor on the CPU.

use std::{marker::PhantomData, ptr::NonNull, slice};

use bytemuck::Pod;
use ordinate_storage::{Device, StorageRef};

use crate::{DType, Data, Element, Fault, Layout, RawTensor, RawViewMut, Result};

const OP: &str = "elements";

/// A CPU tensor with a known element type, borrowed for reading.
#[derive(Debug)]
pub struct Elements<'a, T> {
    first: NonNull<T>,
    layout: &'a Layout,
    borrow: PhantomData<&'a [T]>,
}

/// A CPU tensor with a known element type, borrowed for writing.
#[derive(Debug)]
pub struct ElementsMut<'a, T> {
    elements: Elements<'a, T>,
    borrow: PhantomData<&'a mut [T]>,
}

impl<T> Copy for Elements<'_, T> {}
impl<T> Clone for Elements<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<'a, T> Elements<'a, T> {
    /// # Safety
    ///
    /// `bytes` and `layout` are those of one tensor, whose elements are valid as `T`.
    unsafe fn new(bytes: StorageRef<'a>, layout: &'a Layout) -> Result<Self> {
        // After a failed download, pinned memory holds what its last owner left.
        let start = bytes
            .ready_on_host()
            .map_err(|cause| Fault::Unreadable { cause: cause.to_string() }.of(OP))?;
        let first = match start {
            _ if bytes.device() != Device::Cpu => {
                return Err(Fault::Device {
                    argument: "self",
                    device: bytes.device(),
                    wanted: Device::Cpu,
                }
                .of(OP));
            }
            // SAFETY: a tensor's layout lies within its storage.
            Some(start) if !layout.is_empty() => unsafe { start.cast().add(layout.offset()) },
            _ => NonNull::dangling(),
        };
        Ok(Self { first, layout, borrow: PhantomData })
    }

    /// Where the other elements lie relative to the first.
    pub fn layout(&self) -> &'a Layout {
        self.layout
    }

    /// The address of the first element. The layout's offset is already applied.
    pub fn as_ptr(&self) -> NonNull<T> {
        self.first
    }

    /// The elements as a slice, if they are contiguous.
    pub fn as_slice(&self) -> Option<&'a [T]> {
        // SAFETY: contiguous elements are exactly those of the slice.
        self.layout
            .is_contiguous()
            .then(|| unsafe { slice::from_raw_parts(self.first.as_ptr(), self.layout.numel()) })
    }
}

impl<'a, T> ElementsMut<'a, T> {
    /// Where the other elements lie relative to the first.
    pub fn layout(&self) -> &'a Layout {
        self.elements.layout
    }

    /// The address of the first element. The layout's offset is already applied.
    pub fn as_mut_ptr(&mut self) -> NonNull<T> {
        self.elements.first
    }

    /// The elements as a slice, if they are contiguous.
    pub fn into_slice(self) -> Option<&'a mut [T]> {
        let Elements { first, layout, .. } = self.elements;
        // SAFETY: contiguous elements are exactly those of the slice, and are borrowed uniquely.
        layout
            .is_contiguous()
            .then(|| unsafe { slice::from_raw_parts_mut(first.as_ptr(), layout.numel()) })
    }
}

impl<D: Data> RawTensor<D> {
    /// The elements as their own type `T`. The tensor must be on the CPU.
    pub fn elements<T: Element>(&self) -> Result<Elements<'_, T>> {
        self.expect_dtype(OP, "self", &[T::DTYPE])?;
        // SAFETY: `T` is this tensor's element type.
        unsafe { Elements::new(self.data().bytes(), self.layout()) }
    }

    /// The elements' bits as any type `B` of their width. The tensor must be on the CPU.
    pub fn bits<B: Element + Pod>(&self) -> Result<Elements<'_, B>> {
        self.expect_width(B::DTYPE)?;
        // SAFETY: any bits of that width are a valid `B`, and as aligned.
        unsafe { Elements::new(self.data().bytes(), self.layout()) }
    }

    fn expect_width(&self, like: DType) -> Result<()> {
        if self.dtype().size() == like.size() {
            return Ok(());
        }
        let wanted: Vec<_> =
            DType::ALL.iter().copied().filter(|dtype| dtype.size() == like.size()).collect();
        self.expect_dtype(OP, "self", &wanted)
    }
}

impl RawViewMut<'_> {
    /// The elements as their own type `T`, for writing. The tensor must be on the CPU.
    pub fn elements_mut<T: Element>(&mut self) -> Result<ElementsMut<'_, T>> {
        Ok(ElementsMut { elements: self.elements()?, borrow: PhantomData })
    }

    /// The elements' bits as any type `B` of their width, for writing.
    ///
    /// # Safety
    ///
    /// If the dtype is bool, only 0 and 1 may be written.
    pub unsafe fn bits_mut<B: Element + Pod>(&mut self) -> Result<ElementsMut<'_, B>> {
        Ok(ElementsMut { elements: self.bits()?, borrow: PhantomData })
    }
}

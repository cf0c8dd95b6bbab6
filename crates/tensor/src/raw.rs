//! Storage, a dtype and a layout that has been checked against them.

use std::{fmt, sync::Arc};

use ordinate_storage::{Device, Storage, StorageMut, StorageRef};

use crate::{DType, Data, Element, Fault, Layout, Result};

/// Data and metadata, with no operations.
///
/// Its layout lies within its storage, which is aligned for its dtype. A writable one never
/// overlaps itself. If its dtype is bool, every byte of its storage is 0 or 1.
#[derive(Clone)]
pub struct RawTensor<D> {
    data: D,
    dtype: DType,
    layout: Layout,
}

/// A tensor that shares ownership of its storage.
pub type RawOwned = RawTensor<Arc<Storage>>;
/// A tensor that borrows its storage for reading.
pub type RawView<'a> = RawTensor<StorageRef<'a>>;
/// A tensor that borrows its storage for writing.
pub type RawViewMut<'a> = RawTensor<StorageMut<'a>>;

impl<D: Data> RawTensor<D> {
    /// Reads `data` as elements of `dtype`, after checking bounds, alignment and overlap.
    ///
    /// # Safety
    ///
    /// Safe code must not come to see an invalid value: every byte of `data` is initialised before
    /// it is read, and is 0 or 1 if `dtype` is bool. Memory that is a bool elsewhere must not
    /// become writable as another dtype.
    pub unsafe fn new(op: &'static str, data: D, dtype: DType, layout: Layout) -> Result<Self> {
        let bytes = data.bytes();
        layout.validate(op, bytes.len() / dtype.size(), D::WRITABLE)?;
        if !layout.is_empty() && !bytes.is_aligned_to(dtype.size()) {
            return Err(Fault::Misaligned { dtype }.of(op));
        }
        Ok(Self { data, dtype, layout })
    }

    /// The same storage under another layout, which is checked against it.
    pub fn with_layout(self, op: &'static str, layout: Layout) -> Result<Self> {
        // SAFETY: the bytes and their dtype stay as they were.
        unsafe { Self::new(op, self.data, self.dtype, layout) }
    }

    /// A scalar as a row of one element, and any other tensor as it is.
    pub(crate) fn at_least_1d(mut self) -> Result<Self> {
        if self.layout.rank() == 0 {
            self.layout = self.layout.unsqueeze(0)?;
        }
        Ok(self)
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// Where the storage is.
    pub fn device(&self) -> Device {
        self.data.bytes().device()
    }

    /// Where the elements lie in the storage.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// The size of each dim.
    pub fn shape(&self) -> &[usize] {
        self.layout.shape()
    }

    /// The hold on the storage.
    pub fn data(&self) -> &D {
        &self.data
    }

    /// Borrows this tensor for reading.
    pub fn as_view(&self) -> RawView<'_> {
        RawTensor { data: self.data.bytes(), dtype: self.dtype, layout: self.layout.clone() }
    }

    /// Fails unless this tensor, known to `op` as `argument`, has one of the `wanted` dtypes.
    pub fn expect_dtype(
        &self,
        op: &'static str,
        argument: &'static str,
        wanted: &[DType],
    ) -> Result<()> {
        if wanted.contains(&self.dtype) {
            return Ok(());
        }
        Err(Fault::DType { argument, dtype: self.dtype, wanted: wanted.to_vec() }.of(op))
    }

    /// Fails unless this tensor, known to `op` as `argument`, is on the `wanted` device.
    pub fn expect_device(
        &self,
        op: &'static str,
        argument: &'static str,
        wanted: Device,
    ) -> Result<()> {
        match self.device() {
            device if device == wanted => Ok(()),
            device => Err(Fault::Device { argument, device, wanted }.of(op)),
        }
    }

    /// Fails unless this tensor, known to `op` as `argument`, has the `wanted` shape.
    pub fn expect_shape(
        &self,
        op: &'static str,
        argument: &'static str,
        wanted: &[usize],
    ) -> Result<()> {
        if self.shape() == wanted {
            return Ok(());
        }
        Err(Fault::Shape { argument, shape: self.shape().to_vec(), wanted: wanted.to_vec() }.of(op))
    }
}

/// The row-major layout of `shape`, which must use exactly `len` elements.
fn filling(op: &'static str, shape: &[usize], len: usize) -> Result<Layout> {
    let layout = Layout::contiguous(op, shape)?;
    if layout.numel() == len {
        return Ok(layout);
    }
    Err(Fault::ElementCount { len, shape: shape.to_vec() }.of(op))
}

impl RawOwned {
    /// Takes over a vector as a row-major tensor on the CPU, without a copy.
    pub fn from_vec<T: Element>(elements: Vec<T>, shape: &[usize]) -> Result<Self> {
        let layout = filling("from_vec", shape, elements.len())?;
        // SAFETY: the bytes are valid values of `T`, and are read as `T`.
        unsafe { Self::new("from_vec", Arc::new(Storage::from_vec(elements)), T::DTYPE, layout) }
    }

    /// Whether another tensor holds the same storage.
    pub fn is_shared(&self) -> bool {
        Arc::strong_count(&self.data) > 1 || Arc::weak_count(&self.data) > 0
    }

    /// Borrows this tensor for writing, or gives `None` if its storage [is shared](Self::is_shared).
    ///
    /// It is an error if its elements overlap.
    pub fn view_mut(&mut self, op: &'static str) -> Result<Option<RawViewMut<'_>>> {
        self.layout.validate(op, usize::MAX, true)?;
        let data = Arc::get_mut(&mut self.data).map(Storage::as_mut);
        Ok(data.map(|data| RawTensor { data, dtype: self.dtype, layout: self.layout.clone() }))
    }
}

impl<'a> RawView<'a> {
    /// Borrows a slice as a row-major tensor.
    pub fn from_slice<T: Element>(elements: &'a [T], shape: &[usize]) -> Result<Self> {
        let layout = filling("from_slice", shape, elements.len())?;
        let bytes = StorageRef::from_slice(bytemuck::cast_slice(elements));
        // SAFETY: the bytes are valid values of `T`, and are read as `T`.
        unsafe { Self::new("from_slice", bytes, T::DTYPE, layout) }
    }
}

impl<'a> RawViewMut<'a> {
    /// Borrows a slice as a row-major tensor that can be written.
    pub fn from_slice<T: Element>(elements: &'a mut [T], shape: &[usize]) -> Result<Self> {
        let layout = filling("from_slice", shape, elements.len())?;
        // SAFETY: no element type has padding, and the tensor only lets values of `T` be written.
        unsafe {
            let bytes =
                std::slice::from_raw_parts_mut(elements.as_mut_ptr().cast(), size_of_val(elements));
            Self::new("from_slice", StorageMut::from_slice(bytes), T::DTYPE, layout)
        }
    }

    /// Lends this view out for a shorter time.
    pub fn reborrow(&mut self) -> RawViewMut<'_> {
        RawTensor { data: self.data.reborrow(), dtype: self.dtype, layout: self.layout.clone() }
    }

    /// The bytes of the whole storage, for writing.
    ///
    /// # Safety
    ///
    /// Only valid values of this tensor's dtype may be written.
    pub unsafe fn bytes_mut(&mut self) -> StorageMut<'_> {
        self.data.reborrow()
    }
}

impl<D: Data> fmt::Debug for RawTensor<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RawTensor")
            .field("dtype", &self.dtype)
            .field("device", &self.device())
            .field("layout", &self.layout)
            .finish()
    }
}

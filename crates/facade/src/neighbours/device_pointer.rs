//! Views over device memory that someone else owns.

use ordinate_storage::{StorageMut, StorageRef};

use crate::{DType, Layout, Result, Stream, TensorView, TensorViewMut};

const OP: &str = "from_device_pointer";

impl<'a> TensorView<'a> {
    /// Borrows device memory that its owner orders on `stream`. `first` is the address of the
    /// element whose indices are all 0, and strides are in elements.
    ///
    /// ```no_run
    /// # use ordinate::*;
    /// # let (address, handle) = (0, std::ptr::null_mut());
    /// // SAFETY: an engine keeps its stream, and its 8 rows of logits, for as long as it runs.
    /// let stream = unsafe { Stream::borrow_raw(Device::Cuda(0), handle)? };
    /// let logits = unsafe {
    ///     TensorView::from_device_pointer(address, DType::BF16, &[8, 50257], &[50304, 1], &stream)?
    /// };
    /// let top = stream.enter(|| logits.topk(50, -1))?;
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Safety
    ///
    /// The elements are valid values of `dtype` in one allocation on the stream's device. They stay
    /// allocated and unchanged until the work queued on `stream` during `'a` has run.
    pub unsafe fn from_device_pointer(
        first: u64,
        dtype: DType,
        shape: &[usize],
        strides: &[isize],
        stream: &'a Stream,
    ) -> Result<Self> {
        let (start, len, layout) = span(first, dtype, shape, strides)?;
        // SAFETY: passed on to the caller.
        unsafe {
            Self::from_raw_parts(StorageRef::from_raw_device(start, len, stream), dtype, layout)
        }
    }
}

impl<'a> TensorViewMut<'a> {
    /// [`TensorView::from_device_pointer`], for writing. It is an error if elements overlap.
    ///
    /// # Safety
    ///
    /// As there, and nobody else uses the elements meanwhile.
    pub unsafe fn from_device_pointer(
        first: u64,
        dtype: DType,
        shape: &[usize],
        strides: &[isize],
        stream: &'a Stream,
    ) -> Result<Self> {
        let (start, len, layout) = span(first, dtype, shape, strides)?;
        // SAFETY: passed on to the caller.
        unsafe {
            Self::from_raw_parts(StorageMut::from_raw_device(start, len, stream), dtype, layout)
        }
    }
}

/// The lowest address of any element, the bytes from there, and the layout within them.
fn span(
    first: u64,
    dtype: DType,
    shape: &[usize],
    strides: &[isize],
) -> Result<(u64, usize, Layout)> {
    let layout = Layout::spanning(OP, shape, strides)?;
    let len = layout.storage_bytes(OP, dtype.size())?;
    Ok((first.wrapping_sub((layout.offset() * dtype.size()) as u64), len, layout))
}

//! New tensors, and views of memory that someone else owns.

use std::sync::Arc;

use ordinate_storage::Storage;
use ordinate_tensor::{RawOwned, RawTensor, RawView, RawViewMut};

use crate::{
    Context, DType, Data, Device, Element, Layout, Result, Tensor, TensorBase, TensorView,
    TensorViewMut,
};

impl Tensor {
    /// Takes over a vector as a row-major tensor on the CPU, without a copy.
    ///
    /// ```
    /// # use ordinate::*;
    /// let matrix = Tensor::from_vec(vec![1.0f32, 2.0, 3.0, 4.0], &[2, 2])?;
    /// assert_eq!(matrix.shape(), [2, 2]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn from_vec<T: Element>(elements: Vec<T>, shape: &[usize]) -> Result<Self> {
        Ok(Self(RawOwned::from_vec(elements, shape)?))
    }

    /// A row-major tensor of zeros.
    ///
    /// ```
    /// # use ordinate::*;
    /// assert_eq!(Tensor::zeros(&[2], DType::U8, Device::Cpu)?.to_vec::<u8>()?, [0, 0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn zeros(shape: &[usize], dtype: DType, device: Device) -> Result<Self> {
        const OP: &str = "zeros";
        let layout = Layout::contiguous(OP, shape)?;
        let bytes = layout.storage_bytes(OP, dtype.size())?;
        let storage = Storage::zeroed(&Context::current(device)?, bytes)?;
        // SAFETY: zeros are valid for every dtype.
        Ok(Self(unsafe { RawOwned::new(OP, Arc::new(storage), dtype, layout)? }))
    }

    /// A row-major tensor that holds `value` everywhere, and has its dtype.
    ///
    /// ```
    /// # use ordinate::*;
    /// assert_eq!(Tensor::full(&[2], 7i64, Device::Cpu)?.to_vec::<i64>()?, [7, 7]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn full<T: Element>(shape: &[usize], value: T, device: Device) -> Result<Self> {
        // SAFETY: every element is written, or the tensor is dropped.
        let mut tensor =
            unsafe { Self::uninit("full", &Context::current(device)?, shape, T::DTYPE)? };
        tensor.view_mut()?.fill(value)?;
        Ok(tensor)
    }

    /// A row-major tensor for an operation to write.
    ///
    /// # Safety
    ///
    /// Every element is written before safe code can read it.
    pub(crate) unsafe fn uninit(
        op: &'static str,
        context: &Context,
        shape: &[usize],
        dtype: DType,
    ) -> Result<Self> {
        let layout = Layout::contiguous(op, shape)?;
        let bytes = layout.storage_bytes(op, dtype.size())?;
        // SAFETY: the elements, which the caller writes, cover the whole storage.
        unsafe {
            let storage = Arc::new(Storage::uninit(context, bytes)?);
            Ok(Self(RawOwned::new(op, storage, dtype, layout)?))
        }
    }
}

impl<'a> TensorView<'a> {
    /// Borrows a slice as a row-major tensor.
    ///
    /// ```
    /// # use ordinate::*;
    /// let view = TensorView::from_slice(&[3, 9, 4], &[3])?;
    /// assert_eq!(view.topk_indices(1, 0)?.item::<i64>()?, 1);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn from_slice<T: Element>(elements: &'a [T], shape: &[usize]) -> Result<Self> {
        Ok(Self(RawView::from_slice(elements, shape)?))
    }
}

impl<'a> TensorViewMut<'a> {
    /// Borrows a slice as a row-major tensor that can be written.
    ///
    /// ```
    /// # use ordinate::*;
    /// let mut elements = [0; 4];
    /// TensorViewMut::from_slice(&mut elements, &[2, 2])?.select(1, 0)?.fill(1)?;
    /// assert_eq!(elements, [1, 0, 1, 0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn from_slice<T: Element>(elements: &'a mut [T], shape: &[usize]) -> Result<Self> {
        Ok(Self(RawViewMut::from_slice(elements, shape)?))
    }
}

impl<D: Data> TensorBase<D> {
    /// Reads untyped bytes as a tensor, after checking bounds, alignment and overlap.
    ///
    /// Foreign memory comes in this way: see `from_raw_host` and `from_raw_device` on
    /// [`StorageRef`](crate::storage::StorageRef) and [`StorageMut`](crate::storage::StorageMut).
    ///
    /// ```
    /// # use ordinate::*;
    /// let bytes = storage::StorageRef::from_slice(&[1, 2, 3]);
    /// let backwards = Layout::spanning("example", &[3], &[-1])?;
    /// // SAFETY: any byte is a valid u8.
    /// let view = unsafe { TensorView::from_raw_parts(bytes, DType::U8, backwards)? };
    /// assert_eq!(view.to_vec::<u8>()?, [3, 2, 1]);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Safety
    ///
    /// As for [`RawTensor::new`]: the bytes are initialised, and are 0 or 1 if `dtype` is bool.
    pub unsafe fn from_raw_parts(data: D, dtype: DType, layout: Layout) -> Result<Self> {
        // SAFETY: passed on to the caller.
        Ok(Self(unsafe { RawTensor::new("from_raw_parts", data, dtype, layout)? }))
    }
}

//! Any layout over an owned storage. A view has none of this: the gaps between its elements may
//! belong to someone else.

use std::sync::Arc;

use ordinate_storage::Storage;
use ordinate_tensor::RawOwned;

use crate::{Layout, Result, Tensor};

impl Tensor {
    /// This tensor's storage under any layout that lies within it.
    ///
    /// `offset` counts elements from the start of the storage, not of this tensor.
    ///
    /// ```
    /// # use ordinate::*;
    /// let matrix = Tensor::from_vec(vec![1, 2, 3, 4], &[2, 2])?;
    /// assert_eq!(matrix.as_strided(&[2], &[3], 0)?.to_vec::<i32>()?, [1, 4]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn as_strided(&self, shape: &[usize], strides: &[isize], offset: usize) -> Result<Self> {
        const OP: &str = "as_strided";
        self.clone().with_layout(OP, Layout::new(OP, shape, strides, offset)?)
    }

    /// Makes this tensor show the storage of `source`, which must have its dtype and device.
    ///
    /// The two share that storage for reading: a write to either copies first.
    ///
    /// ```
    /// # use ordinate::*;
    /// let source = Tensor::from_vec(vec![1, 2, 3, 4], &[4])?;
    /// let mut tensor = Tensor::zeros(&[0], DType::I32, Device::Cpu)?;
    /// tensor.set_storage(&source, &[2], &[-2], 3)?;
    /// assert_eq!(tensor.to_vec::<i32>()?, [4, 2]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn set_storage(
        &mut self,
        source: &Tensor,
        shape: &[usize],
        strides: &[isize],
        offset: usize,
    ) -> Result<()> {
        const OP: &str = "set_storage";
        source.0.expect_dtype(OP, "source", &[self.dtype()])?;
        source.0.expect_device(OP, "source", self.device())?;
        *self = source.clone().with_layout(OP, Layout::new(OP, shape, strides, offset)?)?;
        Ok(())
    }

    /// Gives this tensor a shape of any rank, with row-major strides unless others are given.
    ///
    /// The offset and the whole storage's contents stay as they are; elements are not rearranged.
    /// Storage that is too small grows with zeros, and storage that is shared is copied first.
    /// After an error the tensor is unchanged.
    ///
    /// ```
    /// # use ordinate::*;
    /// let mut tensor = Tensor::from_vec(vec![1, 2, 3], &[3])?;
    /// tensor.resize(&[2, 2], None)?;
    /// assert_eq!(tensor.to_vec::<i32>()?, [1, 2, 3, 0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn resize(&mut self, shape: &[usize], strides: Option<&[isize]>) -> Result<()> {
        const OP: &str = "resize";
        let row_major = Layout::contiguous(OP, shape)?;
        let strides = strides.unwrap_or(row_major.strides());
        let layout = Layout::new(OP, shape, strides, self.layout().offset())?;
        let needed = layout.storage_bytes(OP, self.dtype().size())?;
        let old = Storage::as_ref(self.0.data());
        if needed <= old.len() && !self.0.is_shared() {
            *self = self.clone().with_layout(OP, layout)?;
            return Ok(());
        }
        let context = self.context()?;
        let mut storage = Storage::zeroed(&context, needed.max(old.len()))?;
        let kept = storage.as_mut().slice(0..old.len()).expect("storage never shrinks");
        ordinate_storage::copy(&context, kept, old)?;
        // SAFETY: the bytes are valid elements of this dtype, followed by zeros.
        *self = Self(unsafe { RawOwned::new(OP, Arc::new(storage), self.dtype(), layout)? });
        Ok(())
    }
}

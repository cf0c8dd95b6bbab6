//! Copies within a device and between devices, and fills.

use std::ops::Range;

use ordinate_tensor::{CopyRequest, FillRequest};

use crate::{
    Context, Data, Device, Element, Layout, Result, Tensor, TensorBase, TensorViewMut, backend,
};

impl<D: Data> TensorBase<D> {
    /// These elements on `device`.
    ///
    /// A [`Tensor`] that is already there is shared. Anything else is copied into a row-major
    /// tensor, and only the viewed elements move. A copy to the CPU waits for the GPU.
    ///
    /// ```
    /// # use ordinate::*;
    /// let there = Tensor::from_vec(vec![1, 2], &[2])?.to(Device::best())?;
    /// assert_eq!(there.to(Device::Cpu)?.as_slice::<i32>()?, [1, 2]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn to(&self, device: Device) -> Result<Tensor> {
        match D::share(&self.0) {
            Some(shared) if self.device() == device => Ok(shared.into()),
            _ => self.copy_to("to", device),
        }
    }

    /// These elements in row-major order with no gaps.
    ///
    /// A [`Tensor`] that is already so is shared. Anything else is copied.
    ///
    /// ```
    /// # use ordinate::*;
    /// let columns = Tensor::from_vec(vec![1, 2, 3, 4], &[2, 2])?.transpose(0, 1)?;
    /// assert_eq!(columns.contiguous()?.as_slice::<i32>()?, [1, 3, 2, 4]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn contiguous(&self) -> Result<Tensor> {
        match D::share(&self.0) {
            Some(shared) if self.is_contiguous() => Ok(shared.into()),
            _ => self.copy_to("contiguous", self.device()),
        }
    }

    /// These elements under the given sizes, of which one may be -1 and is then inferred.
    ///
    /// A [`Tensor`] is shared if strides can express that. Anything else is copied.
    ///
    /// ```
    /// # use ordinate::*;
    /// let columns = Tensor::from_vec(vec![1, 2, 3, 4], &[2, 2])?.transpose(0, 1)?;
    /// assert_eq!(columns.reshape(&[-1])?.as_slice::<i32>()?, [1, 3, 2, 4]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn reshape(&self, sizes: &[isize]) -> Result<Tensor> {
        const OP: &str = "reshape";
        let shape = self.layout().infer_shape(OP, sizes)?;
        match D::share(&self.0).zip(self.layout().reshaped(&shape)) {
            Some((shared, layout)) => Tensor::from(shared).with_layout(OP, layout),
            None => {
                self.copy_to(OP, self.device())?.with_layout(OP, Layout::contiguous(OP, &shape)?)
            }
        }
    }

    /// A row-major copy with storage of its own.
    pub(crate) fn copy_to(&self, op: &'static str, device: Device) -> Result<Tensor> {
        let context = Context::current(device)?;
        // SAFETY: every element is written, or the tensor is dropped.
        let mut copy = unsafe { Tensor::uninit(op, &context, self.shape(), self.dtype())? };
        self.pack_into(op, copy.view_mut()?)?;
        Ok(copy)
    }

    /// Writes these elements to `target`, which is on any device, has their shape and dtype, and
    /// is contiguous over its whole storage.
    pub(crate) fn pack_into(&self, op: &'static str, mut target: TensorViewMut<'_>) -> Result<()> {
        let context = self.context()?;
        if target.device() == self.device() {
            return backend::copy(&context, CopyRequest::new(op, target.0, self.0.as_view())?);
        }
        if !self.is_contiguous() {
            return self.copy_to(op, self.device())?.pack_into(op, target);
        }
        let source = self.0.data().bytes().slice(self.byte_range());
        let source = source.expect("a layout lies within its storage");
        // SAFETY: the bytes are valid elements of the target's dtype.
        Ok(ordinate_storage::copy(&context, unsafe { target.0.bytes_mut() }, source)?)
    }

    /// Where the elements of a contiguous tensor lie in its storage.
    fn byte_range(&self) -> Range<usize> {
        let (first, size) = (self.layout().offset(), self.dtype().size());
        first * size..(first + self.numel()) * size
    }
}

impl TensorViewMut<'_> {
    /// Writes `source` to these elements. It has their dtype and device, and broadcasts to their
    /// shape.
    ///
    /// ```
    /// # use ordinate::*;
    /// let mut matrix = Tensor::zeros(&[2, 2], DType::I32, Device::Cpu)?;
    /// matrix.view_mut()?.copy_from(&Tensor::from_vec(vec![1, 2], &[2])?)?;
    /// assert_eq!(matrix.to_vec::<i32>()?, [1, 2, 1, 2]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn copy_from(&mut self, source: &TensorBase<impl Data>) -> Result<()> {
        let context = self.context()?;
        backend::copy(
            &context,
            CopyRequest::new("copy_from", self.0.reborrow(), source.0.as_view())?,
        )
    }

    /// Writes `value`, which has their dtype, to these elements.
    ///
    /// ```
    /// # use ordinate::*;
    /// let mut row = Tensor::zeros(&[3], DType::F32, Device::Cpu)?;
    /// row.view_mut()?.slice(0, .., 2)?.fill(0.5f32)?;
    /// assert_eq!(row.to_vec::<f32>()?, [0.5, 0.0, 0.5]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn fill<T: Element>(&mut self, value: T) -> Result<()> {
        backend::fill(&self.context()?, FillRequest::new("fill", self.0.reborrow(), value)?)
    }
}

//! The tensor type, its three ways of holding storage, and what describes it.

use std::{fmt, sync::Arc};

use ordinate_storage::{Storage, StorageMut, StorageRef};
use ordinate_tensor::{RawOwned, RawTensor};

use crate::{Context, DType, Device, Layout, Result};

/// A strided array with a run-time dtype and device.
///
/// Use it through [`Tensor`], [`TensorView`] and [`TensorViewMut`]. Negative dims count from the
/// end. Work on a GPU is queued on the thread's current stream, and only reading a result on the
/// host waits for it.
#[derive(Clone)]
pub struct TensorBase<D>(pub(crate) RawTensor<D>);

/// A tensor that shares ownership of its storage. Clones and views of it copy nothing.
pub type Tensor = TensorBase<Arc<Storage>>;
/// A tensor that borrows its elements for reading.
pub type TensorView<'a> = TensorBase<StorageRef<'a>>;
/// A tensor that borrows its elements uniquely, for writing. They never overlap.
pub type TensorViewMut<'a> = TensorBase<StorageMut<'a>>;

/// How a tensor holds its storage: the bound for code that takes all three kinds.
pub trait Data: ordinate_tensor::Data + Sized {
    /// Another owner of the tensor's storage, if it has owners.
    #[doc(hidden)]
    fn share(_tensor: &RawTensor<Self>) -> Option<RawOwned> {
        None
    }
}

impl Data for StorageRef<'_> {}
impl Data for StorageMut<'_> {}
impl Data for Arc<Storage> {
    fn share(tensor: &RawOwned) -> Option<RawOwned> {
        Some(tensor.clone())
    }
}

/// The [`Data`] of [`Tensor`] and [`TensorView`], which can be cloned.
pub trait SharedData: Data + ordinate_tensor::SharedData {}

impl SharedData for Arc<Storage> {}
impl SharedData for StorageRef<'_> {}

impl<D: Data> TensorBase<D> {
    /// The type of the elements.
    ///
    /// ```
    /// # use ordinate::*;
    /// assert_eq!(Tensor::from_vec(vec![1.5f32], &[1])?.dtype(), DType::F32);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn dtype(&self) -> DType {
        self.0.dtype()
    }

    /// Where the elements are.
    ///
    /// ```
    /// # use ordinate::*;
    /// assert_eq!(Tensor::from_vec(vec![1], &[1])?.device(), Device::Cpu);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn device(&self) -> Device {
        self.0.device()
    }

    /// The size of each dim.
    ///
    /// ```
    /// # use ordinate::*;
    /// assert_eq!(Tensor::from_vec(vec![0; 6], &[2, 3])?.shape(), [2, 3]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn shape(&self) -> &[usize] {
        self.0.shape()
    }

    /// The distance between neighbours along each dim, in elements.
    ///
    /// ```
    /// # use ordinate::*;
    /// assert_eq!(Tensor::from_vec(vec![0; 6], &[2, 3])?.strides(), [3, 1]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn strides(&self) -> &[isize] {
        self.layout().strides()
    }

    /// The shape, the strides and the offset into the storage.
    ///
    /// ```
    /// # use ordinate::*;
    /// assert_eq!(Tensor::from_vec(vec![0; 6], &[2, 3])?.select(0, 1)?.layout().offset(), 3);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn layout(&self) -> &Layout {
        self.0.layout()
    }

    /// The number of dims.
    ///
    /// ```
    /// # use ordinate::*;
    /// assert_eq!(Tensor::from_vec(vec![0; 6], &[2, 3])?.rank(), 2);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn rank(&self) -> usize {
        self.layout().rank()
    }

    /// The number of elements.
    ///
    /// ```
    /// # use ordinate::*;
    /// assert_eq!(Tensor::from_vec(vec![0; 6], &[2, 3])?.numel(), 6);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn numel(&self) -> usize {
        self.layout().numel()
    }

    /// Whether the elements lie in row-major order with no gaps.
    ///
    /// ```
    /// # use ordinate::*;
    /// assert!(!Tensor::from_vec(vec![0; 6], &[2, 3])?.transpose(0, 1)?.is_contiguous());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn is_contiguous(&self) -> bool {
        self.layout().is_contiguous()
    }

    /// Borrows this tensor for reading.
    ///
    /// ```
    /// # use ordinate::*;
    /// let tensor = Tensor::from_vec(vec![1, 2], &[2])?;
    /// let view: TensorView = tensor.as_view();
    /// assert_eq!(view.shape(), [2]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn as_view(&self) -> TensorView<'_> {
        TensorBase(self.0.as_view())
    }

    /// The tensor as the kernel crates know it, with access to its storage.
    ///
    /// ```
    /// # use ordinate::*;
    /// assert_eq!(Tensor::from_vec(vec![1u16, 2], &[2])?.as_raw().data().len(), 4);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn as_raw(&self) -> &RawTensor<D> {
        &self.0
    }

    /// Unwraps the tensor for the kernel crates. `From` wraps it again.
    ///
    /// ```
    /// # use ordinate::*;
    /// let raw = Tensor::from_vec(vec![7], &[])?.into_raw();
    /// assert_eq!(Tensor::from(raw).item::<i32>()?, 7);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn into_raw(self) -> RawTensor<D> {
        self.0
    }

    /// The context that work on this tensor goes to.
    pub(crate) fn context(&self) -> Result<Context> {
        Ok(Context::current(self.device())?)
    }

    /// The same storage under a layout, which is checked against it.
    pub(crate) fn with_layout(self, op: &'static str, layout: Layout) -> Result<Self> {
        Ok(Self(self.0.with_layout(op, layout)?))
    }
}

impl Tensor {
    /// Borrows this tensor for writing.
    ///
    /// If another tensor shares the storage, this one first gets a contiguous copy of its own
    /// elements, so the other never changes. It is an error if elements overlap, as after `expand`.
    ///
    /// ```
    /// # use ordinate::*;
    /// let original = Tensor::from_vec(vec![1, 2, 3], &[3])?;
    /// let mut changed = original.clone();
    /// changed.view_mut()?.narrow(0, 1, 2)?.fill(0)?;
    /// assert_eq!(changed.to_vec::<i32>()?, [1, 0, 0]);
    /// assert_eq!(original.to_vec::<i32>()?, [1, 2, 3]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn view_mut(&mut self) -> Result<TensorViewMut<'_>> {
        const OP: &str = "view_mut";
        if self.0.is_shared() && !self.layout().may_overlap() {
            *self = self.copy_to(OP, self.device())?;
        }
        let view = self.0.view_mut(OP)?;
        Ok(TensorBase(view.expect("nothing can share the storage of a uniquely borrowed owner")))
    }
}

impl TensorViewMut<'_> {
    /// Lends this view to something that would consume it.
    ///
    /// ```
    /// # use ordinate::*;
    /// let mut elements = [0; 3];
    /// let mut view = TensorViewMut::from_slice(&mut elements, &[3])?;
    /// view.reborrow().select(0, 0)?.fill(1)?;
    /// view.select(0, 2)?.fill(2)?;
    /// assert_eq!(elements, [1, 0, 2]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn reborrow(&mut self) -> TensorViewMut<'_> {
        TensorBase(self.0.reborrow())
    }
}

impl<D: Data> From<RawTensor<D>> for TensorBase<D> {
    fn from(raw: RawTensor<D>) -> Self {
        Self(raw)
    }
}

/// Describes the tensor without reading its elements.
impl<D: Data> fmt::Debug for TensorBase<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tensor")
            .field("dtype", &self.dtype())
            .field("device", &self.device())
            .field("shape", &self.shape())
            .field("strides", &self.strides())
            .field("offset", &self.layout().offset())
            .finish()
    }
}

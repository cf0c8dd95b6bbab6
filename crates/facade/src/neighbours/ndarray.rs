//! Conversions from and to `ndarray`, none of which copies.

use std::ptr::NonNull;

use ndarray::{
    Array, ArrayView, ArrayViewD, ArrayViewMut, ArrayViewMutD, Axis, Dimension, IxDyn, LayoutRef,
    ShapeBuilder, StrideShape,
};
use ordinate_storage::{StorageMut, StorageRef};

use crate::{Data, Element, Error, Layout, Result, Tensor, TensorBase, TensorView, TensorViewMut};

const OP: &str = "from ndarray";

/// Takes over the array's memory. It is an error if it has more than 16 dims.
impl<T: Element, D: Dimension> TryFrom<Array<T, D>> for Tensor {
    type Error = Error;

    fn try_from(array: Array<T, D>) -> Result<Self> {
        let (shape, strides) = (array.shape().to_vec(), array.strides().to_vec());
        let (elements, offset) = array.into_raw_vec_and_offset();
        let (len, layout) =
            (elements.len(), Layout::new(OP, &shape, &strides, offset.unwrap_or(0))?);
        Tensor::from_vec(elements, &[len])?.with_layout(OP, layout)
    }
}

/// Borrows the same elements, whatever their strides.
///
/// ```
/// # use ordinate::*;
/// let scores = ndarray::array![[1, 9], [7, 3]];
/// let top = TensorView::try_from(scores.t())?.topk(1, -1)?;
/// assert_eq!(top.values.as_array::<i32>()?, ndarray::array![[7], [9]].into_dyn());
/// # Ok::<(), Error>(())
/// ```
impl<'a, T: Element, D: Dimension> TryFrom<ArrayView<'a, T, D>> for TensorView<'a> {
    type Error = Error;

    fn try_from(array: ArrayView<'a, T, D>) -> Result<Self> {
        let (start, len, layout) = span(array.as_ptr().cast_mut(), array.shape(), array.strides())?;
        // SAFETY: the layout reaches just the view's elements, which are borrowed for `'a`.
        unsafe { Self::from_raw_parts(StorageRef::from_raw_host(start, len), T::DTYPE, layout) }
    }
}

/// Borrows the same elements for writing, whatever their strides.
impl<'a, T: Element, D: Dimension> TryFrom<ArrayViewMut<'a, T, D>> for TensorViewMut<'a> {
    type Error = Error;

    fn try_from(mut array: ArrayViewMut<'a, T, D>) -> Result<Self> {
        let (start, len, layout) = span(array.as_mut_ptr(), array.shape(), array.strides())?;
        // SAFETY: the layout reaches just the view's elements, which are borrowed uniquely for `'a`.
        unsafe { Self::from_raw_parts(StorageMut::from_raw_host(start, len), T::DTYPE, layout) }
    }
}

/// The lowest byte of any element, the bytes from there, and the layout within them.
fn span<T>(
    first: *mut T,
    shape: &[usize],
    strides: &[isize],
) -> Result<(NonNull<u8>, usize, Layout)> {
    let layout = Layout::spanning(OP, shape, strides)?;
    let len = layout.storage_bytes(OP, size_of::<T>())?;
    let start = NonNull::new(first.wrapping_sub(layout.offset())).unwrap_or(NonNull::dangling());
    Ok((start.cast(), len, layout))
}

impl<D: Data> TensorBase<D> {
    /// A tensor on the CPU as an `ndarray` view with the same strides. `T` is its element type.
    ///
    /// ```
    /// # use ordinate::*;
    /// let matrix = Tensor::from_vec(vec![1, 2, 3, 4], &[2, 2])?.flip(0)?;
    /// assert_eq!(matrix.as_array::<i32>()?[[0, 1]], 4);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn as_array<T: Element>(&self) -> Result<ArrayViewD<'_, T>> {
        let (shape, lowest) = rising(self.layout(), self.elements::<T>()?.as_ptr());
        // SAFETY: these are this tensor's elements, which are borrowed, and no stride is negative.
        let mut array = unsafe { ArrayView::from_shape_ptr(shape, lowest) };
        restore_directions(array.as_mut(), self.layout());
        Ok(array)
    }
}

impl TensorViewMut<'_> {
    /// [`as_array`](TensorBase::as_array), for writing.
    ///
    /// ```
    /// # use ordinate::*;
    /// let mut row = Tensor::from_vec(vec![1, 2], &[2])?;
    /// row.view_mut()?.as_array_mut::<i32>()?.mapv_inplace(|value| 10 * value);
    /// assert_eq!(row.to_vec::<i32>()?, [10, 20]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn as_array_mut<T: Element>(&mut self) -> Result<ArrayViewMutD<'_, T>> {
        let first = self.elements_mut::<T>()?.as_mut_ptr();
        let (shape, lowest) = rising(self.layout(), first);
        // SAFETY: as in `as_array`. The borrow is unique, and no two elements overlap.
        let mut array = unsafe { ArrayViewMut::from_shape_ptr(shape, lowest) };
        restore_directions(array.as_mut(), self.layout());
        Ok(array)
    }
}

/// The same elements with no negative stride, as `ndarray` needs to make a view.
fn rising<T>(layout: &Layout, first: NonNull<T>) -> (StrideShape<IxDyn>, *mut T) {
    if layout.is_empty() {
        return (IxDyn(layout.shape()).into(), first.as_ptr());
    }
    let dims = || layout.shape().iter().zip(layout.strides());
    let strides: Vec<_> =
        dims().map(|(&size, stride)| if size > 1 { stride.unsigned_abs() } else { 0 }).collect();
    let below = dims().map(|(&size, &stride)| stride.min(0) * (size as isize - 1)).sum();
    (IxDyn(layout.shape()).strides(IxDyn(&strides)), first.as_ptr().wrapping_offset(below))
}

fn restore_directions<T>(array: &mut LayoutRef<T, IxDyn>, layout: &Layout) {
    for (dim, _) in layout.strides().iter().enumerate().filter(|(_, stride)| **stride < 0) {
        array.invert_axis(Axis(dim));
    }
}

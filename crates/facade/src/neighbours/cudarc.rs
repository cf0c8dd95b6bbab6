//! Views over cudarc's slices.

use cudarc::driver::{CudaView, CudaViewMut};
use ordinate_storage::{with_cuda_slice, with_cuda_slice_mut};

use crate::{Element, Fault, Layout, Result, TensorView, TensorViewMut};

const OP: &str = "with_cuda_slice";

impl TensorView<'_> {
    /// Lends a cudarc slice to `work` as a row-major tensor, without a copy or a wait.
    ///
    /// What `work` queues runs after all that the slice's stream was given before, and before all
    /// that it is given later. Results are tensors of their own, and outlive the slice.
    ///
    /// ```no_run
    /// # use ordinate::*;
    /// let stream = cudarc::driver::CudaContext::new(0)?.default_stream();
    /// let scores = stream.clone_htod(&[0.5f32, 2.0, 1.0])?;
    /// let top = TensorView::with_cuda_slice(&scores.as_view(), &[3], |scores| scores.topk(1, 0))?;
    /// assert_eq!(top.indices.item::<i64>()?, 1);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn with_cuda_slice<T: Element, R>(
        slice: &CudaView<'_, T>,
        shape: &[usize],
        work: impl FnOnce(TensorView<'_>) -> Result<R>,
    ) -> Result<R> {
        let layout = filling(slice.len(), shape)?;
        with_cuda_slice(slice, |bytes| {
            // SAFETY: the bytes are the slice's elements.
            work(unsafe { TensorView::from_raw_parts(bytes, T::DTYPE, layout) }?)
        })?
    }
}

impl TensorViewMut<'_> {
    /// [`TensorView::with_cuda_slice`], for writing.
    ///
    /// ```no_run
    /// # use ordinate::*;
    /// let stream = cudarc::driver::CudaContext::new(0)?.default_stream();
    /// let mut sevens = stream.alloc_zeros::<u32>(2)?;
    /// TensorViewMut::with_cuda_slice(&mut sevens.as_view_mut(), &[2], |mut view| view.fill(7u32))?;
    /// assert_eq!(stream.clone_dtoh(&sevens)?, [7, 7]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn with_cuda_slice<T: Element, R>(
        slice: &mut CudaViewMut<'_, T>,
        shape: &[usize],
        work: impl FnOnce(TensorViewMut<'_>) -> Result<R>,
    ) -> Result<R> {
        let layout = filling(slice.len(), shape)?;
        // SAFETY: the bytes are the slice's elements, and a view writes only values of its dtype.
        unsafe {
            with_cuda_slice_mut(slice, |bytes| {
                work(TensorViewMut::from_raw_parts(bytes, T::DTYPE, layout)?)
            })?
        }
    }
}

fn filling(len: usize, shape: &[usize]) -> Result<Layout> {
    let layout = Layout::contiguous(OP, shape)?;
    if layout.numel() != len {
        return Err(Fault::ElementCount { len, shape: shape.to_vec() }.of(OP).into());
    }
    Ok(layout)
}

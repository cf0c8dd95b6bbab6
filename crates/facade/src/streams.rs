//! Tensors on several streams: pinned memory, transfers that do not wait, and graphs.

use std::sync::Arc;

use ordinate_storage::{Storage, StorageMut};
use ordinate_tensor::{Data as _, RawOwned};

use crate::{
    Context, DType, Data, Device, Layout, Result, Stream, Tensor, TensorBase, TensorView,
    TensorViewMut,
};

impl<D: Data> TensorBase<D> {
    /// Keeps this tensor's whole storage from being reused, once it is dropped, until `stream` has
    /// finished the work that it was given before the drop.
    ///
    /// Only kernels that are queued behind Ordinate's back need this.
    ///
    /// ```no_run
    /// # use ordinate::*;
    /// let tensor = Tensor::zeros(&[1000], DType::F32, Device::Cuda(0))?;
    /// tensor.record_stream(&Stream::new(tensor.device())?)?;
    /// # Ok::<(), Error>(())
    /// ```
    pub fn record_stream(&self, stream: &Stream) -> Result<()> {
        Ok(self.0.data().bytes().record_stream(stream)?)
    }

    /// Whether the elements are in pinned host memory.
    ///
    /// ```
    /// # use ordinate::*;
    /// assert!(!Tensor::from_vec(vec![1], &[1])?.is_pinned());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn is_pinned(&self) -> bool {
        self.0.data().bytes().is_pinned()
    }

    /// A contiguous copy on the CPU, in pinned memory if the machine has a GPU.
    ///
    /// Transfers to and from pinned memory do not make the host wait. That includes this one: a
    /// GPU tensor is downloaded in the background, and reading the copy waits for it.
    ///
    /// ```
    /// # use ordinate::*;
    /// let batch = Tensor::from_vec(vec![3, 9, 4], &[3])?.to_pinned()?;
    /// let best = batch.to(Device::best())?.topk_values(1, 0)?.to_pinned()?;
    /// assert_eq!(best.item::<i32>()?, 9);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn to_pinned(&self) -> Result<Tensor> {
        const OP: &str = "to_pinned";
        let gpu = if self.device() == Device::Cpu { Device::best() } else { self.device() };
        // SAFETY: every element is written, or the tensor is dropped.
        let mut copy = unsafe {
            pinned(OP, self.shape(), self.dtype(), |bytes| {
                Storage::pinned_uninit(&Context::current(gpu)?, bytes)
            })?
        };
        self.pack_into(OP, copy.view_mut()?)?;
        Ok(copy)
    }
}

/// # Safety
///
/// The new storage holds valid elements by the time that safe code can read it.
unsafe fn pinned(
    op: &'static str,
    shape: &[usize],
    dtype: DType,
    allocate: impl FnOnce(usize) -> ordinate_storage::Result<Storage>,
) -> Result<Tensor> {
    let layout = Layout::contiguous(op, shape)?;
    let storage = Arc::new(allocate(layout.storage_bytes(op, dtype.size())?)?);
    // SAFETY: passed on to the caller.
    Ok(unsafe { RawOwned::new(op, storage, dtype, layout)? }.into())
}

impl Tensor {
    /// A row-major tensor of zeros on the CPU, in pinned memory if the machine has a GPU.
    ///
    /// Writing it waits for any upload from it that is still running.
    ///
    /// ```
    /// # use ordinate::*;
    /// let mut batch = Tensor::zeros_pinned(&[2], DType::I32)?;
    /// batch.view_mut()?.fill(7)?;
    /// assert_eq!(batch.to(Device::best())?.to_vec::<i32>()?, [7, 7]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn zeros_pinned(shape: &[usize], dtype: DType) -> Result<Self> {
        let allocate = |bytes| Storage::pinned(&Context::current(Device::best())?, bytes);
        // SAFETY: zeros are valid for every dtype.
        unsafe { pinned("zeros_pinned", shape, dtype, allocate) }
    }
}

impl TensorViewMut<'_> {
    /// Overwrites this view with a tensor of its shape and dtype from any device.
    ///
    /// Between a GPU and contiguous pinned memory this does not make the host wait.
    ///
    /// ```
    /// # use ordinate::*;
    /// let mut input = Tensor::zeros(&[2], DType::I32, Device::best())?;
    /// input.view_mut()?.transfer_from(&TensorView::from_slice(&[5, 6], &[2])?)?;
    /// assert_eq!(input.to_vec::<i32>()?, [5, 6]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn transfer_from(&mut self, source: &TensorBase<impl Data>) -> Result<()> {
        const OP: &str = "transfer_from";
        source.0.expect_dtype(OP, "source", &[self.dtype()])?;
        source.0.expect_shape(OP, "source", self.shape())?;
        if source.device() == self.device() {
            return self.copy_from(source);
        }
        if !self.is_contiguous() || self.numel() == 0 {
            return self.copy_from(&source.copy_to(OP, self.device())?);
        }
        let (dtype, first) = (self.dtype(), self.layout().offset());
        let range = first * dtype.size()..(first + self.numel()) * dtype.size();
        let layout = Layout::contiguous(OP, self.shape())?;
        // SAFETY: these bytes are exactly this view's elements, and keep their dtype.
        let elements = unsafe {
            let bytes = self.0.bytes_mut().slice(range).expect("a layout lies within its storage");
            TensorViewMut::from_raw_parts(bytes, dtype, layout)?
        };
        source.pack_into(OP, elements)
    }
}

/// Operations on a GPU that were captured once, and are replayed with a single launch.
///
/// A replay always uses the same memory, so the graph owns its inputs and outputs, and lends them
/// out between replays.
///
/// ```no_run
/// # use ordinate::*;
/// let gpu = Device::Cuda(0);
/// let logits = Tensor::zeros(&[4], DType::F32, gpu)?;
/// let mut graph = Graph::capture(gpu, vec![logits], &[], |inputs| {
///     Ok(vec![inputs[0].topk_indices(1, 0)?])
/// })?;
///
/// let next = [0.1f32, 0.2, 0.9, 0.3];
/// graph.inputs()?[0].transfer_from(&TensorView::from_slice(&next, &[4])?)?;
/// assert_eq!(graph.replay()?[0].item::<i64>()?, 2);
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug)]
pub struct Graph {
    captured: ordinate_storage::Graph,
    device: Device,
    inputs: Vec<Tensor>,
    constants: Vec<Tensor>,
    outputs: Vec<Tensor>,
}

fn views_mut(tensors: &mut [Tensor]) -> Result<Vec<TensorViewMut<'_>>> {
    tensors.iter_mut().map(Tensor::view_mut).collect()
}

impl Graph {
    /// Captures the operations that `work` runs on `device`, without running them.
    ///
    /// `work` may read and write the `inputs`, and returns the outputs. Any other tensor that it
    /// reads, such as a weight, must be among the `constants`, which are shared and not copied.
    /// Transfers and anything that waits for the GPU are errors inside it.
    pub fn capture(
        device: Device,
        mut inputs: Vec<Tensor>,
        constants: &[&Tensor],
        work: impl FnOnce(&mut [TensorViewMut<'_>]) -> Result<Vec<Tensor>>,
    ) -> Result<Graph> {
        const OP: &str = "Graph::capture";
        inputs.iter().try_for_each(|input| input.0.expect_device(OP, "inputs", device))?;
        let mut views = views_mut(&mut inputs)?;
        let (captured, outputs) = ordinate_storage::Graph::capture(device, |_| {
            // Each output needs storage of its own for a replay to borrow.
            let detach = |output: Tensor| {
                output.0.expect_device(OP, "outputs", device)?;
                let is_own = !output.0.is_shared() && !output.layout().may_overlap();
                if is_own { Ok(output) } else { output.copy_to(OP, device) }
            };
            work(&mut views)?.into_iter().map(detach).collect::<Result<_>>()
        })?;
        drop(views);
        let constants = constants.iter().copied().cloned().collect();
        Ok(Graph { captured, device, inputs, constants, outputs })
    }

    /// The inputs, to be written before the next replay.
    pub fn inputs(&mut self) -> Result<Vec<TensorViewMut<'_>>> {
        views_mut(&mut self.inputs)
    }

    /// Queues the captured operations on the current stream, and lends out their outputs.
    pub fn replay(&mut self) -> Result<Vec<TensorView<'_>>> {
        let reads: Vec<_> = self.constants.iter().map(|tensor| tensor.0.data().bytes()).collect();
        let owned = self.inputs.iter_mut().chain(&mut self.outputs);
        let mut views = owned.map(Tensor::view_mut).collect::<Result<Vec<_>>>()?;
        // SAFETY: the captured operations write valid elements.
        let mut writes: Vec<StorageMut<'_>> =
            views.iter_mut().map(|view| unsafe { view.0.bytes_mut() }).collect();
        self.captured.replay(&Context::current(self.device)?, &reads, &mut writes)?;
        drop(views);
        Ok(self.outputs.iter().map(Tensor::as_view).collect())
    }
}

//! One call of an operation: its device, and the temporary tensors that it takes from its context.

use std::sync::Arc;

use ordinate_storage::{Context, Device, Storage};
use ordinate_tensor::{
    CopyRequest, DType, Data, Dims, Element, FillRequest, Layout, RawOwned, RawTensor, RawView,
    RawViewMut,
};

use crate::{Result, backend::Backend, cpu::Cpu, shapes::transposed};

/// What each matrix of a staged tensor is aligned to, which suits every kernel of cuBLAS.
pub const MATRIX_ALIGNMENT: usize = 16;

#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub op: &'static str,
    pub context: &'a Context,
    pub backend: &'static dyn Backend,
}

/// A tensor that a call allocated. It is written before it is read.
pub struct Temporary(RawOwned);

impl Temporary {
    pub fn view(&self) -> RawView<'_> {
        self.0.as_view()
    }

    pub fn view_mut(&mut self) -> RawViewMut<'_> {
        self.0.view_mut("temporary").ok().flatten().expect("it is dense and never shared")
    }
}

impl<'a> Call<'a> {
    pub fn new(op: &'static str, context: &'a Context) -> Result<Self> {
        let backend: &dyn Backend = match context.device() {
            Device::Cpu => &Cpu,
            #[cfg(feature = "cuda")]
            Device::Cuda(_) => &crate::cuda::Cuda,
            #[cfg(not(feature = "cuda"))]
            Device::Cuda(_) => return Err(ordinate_storage::StorageError::CudaDisabled.into()),
        };
        Ok(Self { op, context, backend })
    }

    pub fn copy(self, target: RawViewMut<'_>, source: RawView<'_>) -> Result<()> {
        self.backend.copy(self, CopyRequest::new(self.op, target, source)?)
    }

    pub fn fill(self, target: RawViewMut<'_>, value: impl Element) -> Result<()> {
        self.backend.fill(self, FillRequest::new(self.op, target, value)?)
    }

    fn allocate(self, layout: Layout, dtype: DType) -> Result<Temporary> {
        let bytes = layout.storage_bytes(self.op, dtype.size())?;
        // SAFETY: no bool is asked for, and every element is written before it is read.
        unsafe {
            let storage = Arc::new(Storage::uninit(self.context, bytes)?);
            Ok(Temporary(RawOwned::new(self.op, storage, dtype, layout)?))
        }
    }

    /// A contiguous tensor.
    pub fn temporary(self, shape: &[usize], dtype: DType) -> Result<Temporary> {
        self.allocate(Layout::contiguous(self.op, shape)?, dtype)
    }

    /// Column-major matrices, one after another.
    pub fn by_columns(self, shape: &[usize], dtype: DType) -> Result<Temporary> {
        let mut turned = Dims::from_slice(shape);
        turned.swap(shape.len() - 2, shape.len() - 1);
        Ok(Temporary(transposed(self.temporary(&turned, dtype)?.0)?))
    }

    /// Dense matrices of the shape and memory order of `like`, each aligned to [`MATRIX_ALIGNMENT`].
    pub fn staging(self, like: &Layout, dtype: DType) -> Result<Temporary> {
        let matrix = like.matrix();
        let mut padded = Dims::from_slice(like.batch_shape());
        padded.push(matrix.numel().next_multiple_of(MATRIX_ALIGNMENT / dtype.size()));
        let batch = Layout::contiguous(self.op, &padded)?;
        let mut strides = Dims::from_slice(&batch.strides()[..padded.len() - 1]);
        strides.extend(match matrix.runs_down_columns() {
            true => [1, matrix.rows as isize],
            false => [matrix.columns as isize, 1],
        });
        self.allocate(Layout::new(self.op, like.shape(), &strides, 0)?, dtype)
    }

    /// A [`staging`](Self::staging) of `dtype` that `write` fills from `source`. Matrices that the
    /// batch repeats stay shared, so the result is only for reading.
    pub fn staged(
        self,
        source: &RawTensor<impl Data>,
        dtype: DType,
        write: impl FnOnce(RawViewMut<'_>, RawView<'_>) -> Result<()>,
    ) -> Result<Temporary> {
        let mut distinct = source.layout().clone();
        for (dim, &size) in source.layout().batch_shape().iter().enumerate() {
            if size > 1 && distinct.strides()[dim] == 0 {
                distinct = distinct.narrow(dim as isize, 0, 1)?;
            }
        }
        let mut staged = self.staging(&distinct, dtype)?;
        write(staged.view_mut(), source.as_view().with_layout(self.op, distinct)?)?;
        let repeated = staged.0.layout().broadcast(self.op, "input", source.shape())?;
        Ok(Temporary(staged.0.with_layout(self.op, repeated)?))
    }

    /// Has `work` factor a column-major copy of `input` in place, with contiguous pivots and
    /// status, and copies all three to their outputs.
    pub fn factor_by_columns(
        self,
        input: RawView<'_>,
        outputs: [RawViewMut<'_>; 3],
        work: impl FnOnce([RawViewMut<'_>; 3]) -> Result<()>,
    ) -> Result<()> {
        let mut dense = [
            self.by_columns(input.shape(), input.dtype())?,
            self.temporary(outputs[1].shape(), DType::I32)?,
            self.temporary(outputs[2].shape(), DType::I32)?,
        ];
        self.copy(dense[0].view_mut(), input)?;
        work(dense.each_mut().map(Temporary::view_mut))?;
        outputs
            .into_iter()
            .zip(&dense)
            .try_for_each(|(output, dense)| self.copy(output, dense.view()))
    }
}

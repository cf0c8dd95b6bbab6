//! CuPy arrays. As with PyTorch, the stream, the outputs and the scratch are the library's own.

use std::{ptr, sync::Arc};

use ordinate::{
    Context, DType, Device, Layout, Stream,
    storage::{self, ForeignAllocator, ForeignBlock, StorageError},
};
use pyo3::{prelude::*, sync::PyOnceLock};

use crate::{
    array::{Array, python_name},
    error::{Argument, Result},
    library::{parse_dtype, unsupported},
};

fn glue(py: Python<'_>) -> PyResult<&Bound<'_, PyModule>> {
    static GLUE: PyOnceLock<Py<PyModule>> = PyOnceLock::new();
    Ok(GLUE.get_or_try_init(py, || py.import("ordinate._cupy").map(Bound::unbind))?.bind(py))
}

pub fn borrow<'py>(argument: Argument, object: &Bound<'py, PyAny>) -> Result<Array<'py>> {
    let theirs = object.getattr("dtype")?;
    let dtype = parse_dtype(argument, &theirs).map_err(|_| unsupported(argument, &theirs))?;
    let described = glue(object.py())?.call_method1("describe", (object, argument.to_string()))?;
    let (ordinal, first, shape, strides): (u32, usize, Vec<usize>, Vec<isize>) =
        described.extract()?;
    let (layout, first) =
        (Layout::spanning(argument.op, &shape, &strides)?, ptr::without_provenance_mut(first));
    Array::new(argument, object.clone(), Device::Cuda(ordinal), dtype, layout, first)
}

pub fn empty<'py>(
    argument: Argument,
    like: &Array<'py>,
    shape: &[usize],
    dtype: DType,
) -> Result<Array<'py>> {
    let arguments = (&like.object, shape, python_name(dtype));
    borrow(argument, &glue(like.object.py())?.call_method1("empty", arguments)?)
}

/// CuPy's current stream and its allocator.
pub fn context(py: Python<'_>, device: Device) -> Result<Context> {
    let Device::Cuda(ordinal) = device else { return Ok(Context::CPU) };
    let handle: usize = glue(py)?.call_method1("stream", (ordinal,))?.extract()?;
    // SAFETY: the current stream is live and of the primary context, and nothing of ours outlives
    // the call. CuPy's pool hands out blocks for the current stream.
    Ok(unsafe {
        let stream = Stream::borrow_raw(device, ptr::without_provenance_mut(handle))?;
        Context::new(stream).with_allocator(Arc::new(Scratch { ordinal }))
    })
}

struct Scratch {
    ordinal: u32,
}

impl ForeignAllocator for Scratch {
    fn allocate(&self, bytes: usize, _: &Stream) -> storage::Result<ForeignBlock> {
        let block = Python::attach(|py| {
            let memory = glue(py)?.call_method1("allocate", (self.ordinal, bytes))?;
            let address = memory.getattr("ptr")?.extract()?;
            PyResult::Ok(ForeignBlock { address, owner: Box::new(memory.unbind()) })
        });
        block.map_err(|error| StorageError::Foreign(Box::new(error)))
    }
}

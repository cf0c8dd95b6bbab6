//! PyTorch tensors, through DLPack's C exchange API.

mod refusals;
mod scratch;

use std::{ffi::c_void, ptr, sync::Arc};

use dlpark::ffi::{DLDeviceType, DLPACK_MAJOR_VERSION, DLPackExchangeAPI, DLTensor};
use ordinate::{Context, DType, Device, Stream};
use pyo3::{
    exceptions::PyRuntimeError,
    ffi, intern,
    prelude::*,
    sync::PyOnceLock,
    types::{PyDict, PyTuple},
};
use scratch::Scratch;
pub use scratch::ScratchError;

use crate::{
    array::Array,
    dlpack,
    error::{Argument, Result},
    library::DTypes,
};

/// What is looked up in PyTorch once.
pub struct Torch {
    pub tensor: Py<PyAny>,
    pub dtypes: DTypes,
    module: Py<PyModule>,
    forward_ad: Py<PyModule>,
    increment_version: Py<PyAny>,
    is_jit_tracing: Py<PyAny>,
    has_function_mode: Py<PyAny>,
    describe: unsafe extern "C" fn(*mut c_void, *mut DLTensor) -> i32,
    current_stream: unsafe extern "C" fn(DLDeviceType, i32, *mut *mut c_void) -> i32,
    scratch: Arc<Scratch>,
    /// Per dtype, `new_empty` bound to an empty CPU tensor. It needs no lookup and no keyword.
    cpu_makers: [PyOnceLock<Py<PyAny>>; DType::ALL.len()],
}

static TORCH: PyOnceLock<Torch> = PyOnceLock::new();

impl Torch {
    pub fn known(py: Python<'_>) -> Option<&'static Self> {
        TORCH.get(py)
    }

    pub fn load(py: Python<'_>) -> PyResult<&'static Self> {
        TORCH.get_or_try_init(py, || {
            let module = py.import("torch")?;
            let tensor = module.getattr("Tensor")?;
            let functions = exchange_api(&tensor).and_then(|api| {
                let describe = api.dltensor_from_py_object_no_sync?;
                Some((describe, api.current_work_stream?, Scratch::new(api)?))
            });
            let Some((describe, current_stream, scratch)) = functions else {
                return Err(PyRuntimeError::new_err(format!(
                    "PyTorch {} lacks DLPack's C exchange API; use PyTorch 2.11 or newer, or pass \
                     `tensor.numpy()`",
                    module.getattr("__version__")?
                )));
            };
            let graph = py.import("torch.autograd.graph")?;
            // The public forms of these two are slower than the rest of a call's checks.
            let core = module.getattr("_C")?;
            Ok(Self {
                is_jit_tracing: core.getattr("_is_tracing")?.unbind(),
                has_function_mode: core.getattr("_is_torch_function_mode_enabled")?.unbind(),
                dtypes: DTypes::new(|name| module.getattr(name)),
                forward_ad: py.import("torch.autograd.forward_ad")?.unbind(),
                increment_version: graph.getattr("increment_version")?.unbind(),
                tensor: tensor.unbind(),
                module: module.unbind(),
                describe,
                current_stream,
                scratch: Arc::new(scratch),
                cpu_makers: [const { PyOnceLock::new() }; _],
            })
        })
    }

    /// PyTorch's current stream and its allocator.
    pub fn context(&self, py: Python<'_>, device: Device) -> Result<Context> {
        let Device::Cuda(ordinal) = device else { return Ok(Context::CPU) };
        let mut stream = ptr::null_mut();
        // SAFETY: the thread is attached, as the function needs to report an error.
        if unsafe { (self.current_stream)(DLDeviceType::CUDA, ordinal as i32, &mut stream) } != 0 {
            return Err(PyErr::fetch(py).into());
        }
        // SAFETY: the current stream is live and of the primary context, and nothing of ours
        // outlives the call. PyTorch's allocator hands out blocks for the current stream.
        Ok(unsafe {
            Context::new(Stream::borrow_raw(device, stream)?).with_allocator(self.scratch.clone())
        })
    }

    pub fn borrow<'py>(
        &self,
        argument: Argument,
        object: &Bound<'py, PyAny>,
    ) -> Result<Array<'py>> {
        self.check_class(argument, object)?;
        let array = self.describe(argument, object)?;
        self.check_flags(argument, object)?;
        refusals::check_not_freed(argument, &array)?;
        Ok(array)
    }

    /// Allocates a tensor of PyTorch's own. One imported through DLPack would ignore
    /// `record_stream`, and could not be resized.
    pub fn empty<'py>(
        &self,
        argument: Argument,
        like: &Array<'py>,
        shape: &[usize],
        dtype: DType,
    ) -> Result<Array<'py>> {
        let py = like.object.py();
        // Separate sizes are parsed faster than a tuple, which only a scalar needs.
        let sizes = match shape {
            [] => PyTuple::new(py, [PyTuple::empty(py)])?,
            _ => PyTuple::new(py, shape)?,
        };
        let tensor = if like.device == Device::Cpu && like.object.get_type().is(&self.tensor) {
            let maker = self.cpu_makers[dtype as usize].get_or_try_init(py, || {
                let sample = self.new_empty(argument, like, PyTuple::new(py, [0])?, dtype)?;
                self.check_class(argument, &sample)?;
                Result::Ok(sample.getattr("new_empty")?.unbind())
            })?;
            maker.bind(py).call1(sizes)?
        } else {
            self.new_empty(argument, like, sizes, dtype)?
        };
        // A dispatch mode may have made something else.
        self.check_class(argument, &tensor)?;
        self.describe(argument, &tensor)
    }

    fn new_empty<'py>(
        &self,
        argument: Argument,
        like: &Array<'py>,
        sizes: Bound<'py, PyTuple>,
        dtype: DType,
    ) -> Result<Bound<'py, PyAny>> {
        let py = like.object.py();
        let keywords = (dtype != like.dtype).then(|| PyDict::new(py));
        if let Some(keywords) = &keywords {
            keywords.set_item(intern!(py, "dtype"), self.dtypes.theirs(argument, dtype)?)?;
        }
        // A bound method takes the tuple and the dict as they are; an unbound one rebuilds both.
        Ok(like.object.getattr(intern!(py, "new_empty"))?.call(sizes, keywords.as_ref())?)
    }

    /// Tells autograd that a tensor was written.
    pub fn mark_written(&self, object: &Bound<'_, PyAny>) -> PyResult<()> {
        self.increment_version.bind(object.py()).call1((object,)).map(drop)
    }

    fn describe<'py>(&self, argument: Argument, object: &Bound<'py, PyAny>) -> Result<Array<'py>> {
        let mut tensor = DLTensor::default();
        // SAFETY: the thread is attached. PyTorch checks that the object is a tensor.
        if unsafe { (self.describe)(object.as_ptr().cast(), &mut tensor) } != 0 {
            return Err(refusals::explain(argument, object, &PyErr::fetch(object.py()))?);
        }
        // SAFETY: no Python code has run since the sizes and strides were lent.
        unsafe { dlpack::describe(argument, object, &tensor) }
    }
}

fn exchange_api(tensor: &Bound<'_, PyAny>) -> Option<&'static DLPackExchangeAPI> {
    let capsule = tensor.getattr("__dlpack_c_exchange_api__").ok()?;
    let name = c"dlpack_exchange_api".as_ptr();
    // SAFETY: a capsule of this name points to a table that lasts as long as the process. The
    // header that starts it is the same in every version.
    unsafe {
        if ffi::PyCapsule_IsValid(capsule.as_ptr(), name) == 0 {
            return None;
        }
        let api = ffi::PyCapsule_GetPointer(capsule.as_ptr(), name).cast::<DLPackExchangeAPI>();
        ((*api).header.version.major == DLPACK_MAJOR_VERSION).then(|| &*api)
    }
}

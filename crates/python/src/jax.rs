//! JAX arrays. They cannot be written and JAX lends no stream, so a call writes its results
//! elsewhere, waits for them, and hands them over.

use std::ptr;

use ordinate::{
    Context, DType, Device, Layout,
    storage::{Launch, Storage},
};
use pyo3::{exceptions::PyTypeError, prelude::*, sync::PyOnceLock};

use crate::{
    array::{Array, Use, python_name},
    dlpack,
    error::{Argument, Result},
    numpy::NumPy,
};

fn glue(py: Python<'_>) -> PyResult<&Bound<'_, PyModule>> {
    static GLUE: PyOnceLock<Py<PyModule>> = PyOnceLock::new();
    Ok(GLUE.get_or_try_init(py, || py.import("ordinate._jax").map(Bound::unbind))?.bind(py))
}

pub fn borrow<'py>(
    argument: Argument,
    object: &Bound<'py, PyAny>,
    usage: Use,
) -> Result<Array<'py>> {
    if usage == Use::Write {
        return Err(argument.refuse::<PyTypeError>("is a JAX array, which cannot be written"));
    }
    let capsule = glue(object.py())?.call_method1("lend", (object, argument.to_string()))?;
    dlpack::from_capsule(argument, object, &capsule)
}

/// A result on a GPU that JAX has yet to copy.
#[pyclass(frozen)]
struct Staged {
    #[pyo3(get)]
    address: u64,
    #[pyo3(get)]
    shape: Vec<usize>,
    #[pyo3(get)]
    dtype: &'static str,
    _storage: Storage,
}

/// Memory for a result, which [`adopt`] takes once it is written.
pub fn stage<'py>(
    argument: Argument,
    like: &Array<'py>,
    shape: &[usize],
    dtype: DType,
) -> Result<Array<'py>> {
    let py = like.object.py();
    if like.device == Device::Cpu {
        return NumPy::load(py)?.empty(argument, py, shape, dtype);
    }
    let (context, layout) =
        (Context::current(like.device)?, Layout::contiguous(argument.op, shape)?);
    // SAFETY: an operation writes all of its output, and only then is it adopted.
    let mut storage =
        unsafe { Storage::uninit(&context, layout.storage_bytes(argument.op, dtype.size())?)? };
    let address = Launch::begin(&context)?.write(&mut storage.as_mut())?;
    let staged =
        Staged { address, shape: shape.to_vec(), dtype: python_name(dtype), _storage: storage };
    let (object, first) = (Bound::new(py, staged)?, ptr::without_provenance_mut(address as usize));
    Array::new(argument, object.into_any(), like.device, dtype, layout, first)
}

pub fn adopt<'py>(staged: Bound<'py, PyAny>, like: &Array<'py>) -> Result<Bound<'py, PyAny>> {
    Ok(glue(staged.py())?.call_method1("adopt", (&staged, &like.object))?)
}

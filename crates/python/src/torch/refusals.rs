//! Tensors whose memory does not say all there is to say about them.

use pyo3::{
    exceptions::{PyRuntimeError, PyTypeError},
    intern,
    prelude::*,
};

use super::Torch;
use crate::{
    array::Array,
    error::{Argument, Exception, Result},
    library::imported,
};

impl Torch {
    /// Refuses a subclass that defines its own operations, such as a masked or a fake tensor.
    pub(super) fn check_class(&self, argument: Argument, object: &Bound<'_, PyAny>) -> Result<()> {
        let (py, class) = (object.py(), object.get_type());
        let hook = intern!(py, "__torch_dispatch__");
        if class.is(&self.tensor) || class.getattr(hook)?.is(self.tensor.bind(py).getattr(hook)?) {
            return Ok(());
        }
        Err(argument.refuse::<PyTypeError>(format_args!(
            "is a {}, which defines its own operations; pass a plain tensor",
            class.name()?
        )))
    }

    /// Refuses a tensor whose sign or gradient would be lost.
    pub(super) fn check_flags(&self, argument: Argument, object: &Bound<'_, PyAny>) -> Result<()> {
        let py = object.py();
        if object.call_method0(intern!(py, "is_neg"))?.is_truthy()? {
            return Err(
                argument.refuse::<PyTypeError>("is lazily negated; call `.resolve_neg()` first")
            );
        }
        let backward = object.getattr(intern!(py, "requires_grad"))?.is_truthy()?
            && self.module.bind(py).call_method0(intern!(py, "is_grad_enabled"))?.is_truthy()?;
        if backward || self.has_tangent(object)? {
            return Err(argument.refuse::<PyRuntimeError>(
                "needs a gradient, which this operation does not give; pass `.detach()`",
            ));
        }
        Ok(())
    }

    /// Refuses to run under a tracer, which would record the outputs' allocation and nothing else.
    pub fn check_not_traced(&self, argument: Argument, py: Python<'_>) -> Result<()> {
        let holds = |question: &Py<PyAny>| question.bind(py).call0()?.is_truthy();
        if holds(&self.is_jit_tracing)? || holds(&self.has_function_mode)? && has_proxy_mode(py)? {
            return Err(argument.refuse::<PyRuntimeError>(
                "is being traced, and the trace would leave this operation out; call it inside a \
                 `torch.library.custom_op`",
            ));
        }
        Ok(())
    }

    fn has_tangent(&self, object: &Bound<'_, PyAny>) -> PyResult<bool> {
        let forward_ad = self.forward_ad.bind(object.py());
        // The level is private, and only saves the slow call outside forward mode.
        let level = forward_ad.getattr_opt(intern!(object.py(), "_current_level"))?;
        if level.is_some_and(|level| level.extract().is_ok_and(|level: i64| level < 0)) {
            return Ok(false);
        }
        Ok(!forward_ad.call_method1("unpack_dual", (object,))?.getattr("tangent")?.is_none())
    }
}

/// Whether `make_fx` is recording.
fn has_proxy_mode(py: Python<'_>) -> PyResult<bool> {
    match imported(py, "torch.fx.experimental.proxy_tensor", "get_proxy_mode")? {
        Some(get_mode) => Ok(!get_mode.call0()?.is_none()),
        None => Ok(false),
    }
}

/// Refuses a view of a storage that was resized to nothing, as sharded training does to free
/// parameters. PyTorch then gives its offset from null as its address.
pub(super) fn check_not_freed(argument: Argument, array: &Array<'_>) -> Result<()> {
    /// No offset is as large as this, and nearly every address is.
    const TEBIBYTE: usize = 1 << 40;
    let address = array.start.addr().get();
    if array.len == 0 || address >= TEBIBYTE {
        return Ok(());
    }
    let offset = array.object.call_method0(intern!(array.object.py(), "storage_offset"))?;
    if address / array.dtype.size() == offset.extract::<usize>()? {
        return Err(argument.refuse::<PyTypeError>("has no data, since its storage was freed"));
    }
    Ok(())
}

/// Names the reason why PyTorch could not describe a tensor's memory.
#[cold]
pub(super) fn explain(
    argument: Argument,
    object: &Bound<'_, PyAny>,
    cause: &PyErr,
) -> PyResult<Exception> {
    let has = |flag| object.getattr(flag)?.is_truthy();
    let layout = object.getattr("layout")?.to_string();
    Ok(argument.refuse::<PyTypeError>(if has("is_meta")? {
        "is a meta tensor, which has no data; pass one on the CPU or a GPU".into()
    } else if has("is_nested")? {
        "is a nested tensor; pad it, and pass the rows' `lengths`".into()
    } else if has("is_quantized")? {
        "is quantized; call `.dequantize()` first".into()
    } else if layout != "torch.strided" {
        format!("has layout {layout}; call `.to_dense()` first")
    } else {
        // The other lines are a C++ backtrace.
        let cause = cause.value(object.py()).to_string();
        format!("cannot be borrowed: {}", cause.lines().next().unwrap_or_default())
    }))
}

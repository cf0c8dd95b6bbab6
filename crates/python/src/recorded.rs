//! Calls that autograd or a tracer must see, which go through `ordinate._torch` instead.

use pyo3::{prelude::*, types::PyDict};

use crate::{
    call::Object,
    error::{Exception, Result},
    library::is_instance_of,
};

/// Begins a [`Call`](crate::call::Call), or else returns what the operators make of these
/// arguments. Only a refused input is looked at again, so a plain call pays nothing.
macro_rules! call_or_record {
    ($op:expr, $input:ident $(, $argument:ident)*) => {
        match $crate::call::Call::new($op, $input) {
            Ok(call) => call,
            Err(refusal) => {
                return $crate::recorded::record($op, $input, refusal, |keywords| {
                    $(keywords.set_item(stringify!($argument), $argument)?;)*
                    Ok(())
                });
            }
        }
    };
}
pub(crate) use call_or_record;

#[cold]
pub fn record<'py>(
    op: &str,
    input: &Object<'py>,
    refusal: Exception,
    fill: impl FnOnce(&Bound<'py, PyDict>) -> PyResult<()>,
) -> Result<Object<'py>> {
    let py = input.py();
    if !is_instance_of(input, "torch", "Tensor")? {
        return Err(refusal);
    }
    let operators = py.import("ordinate._torch")?;
    match operators.getattr("functions")?.getattr_opt(op)? {
        Some(function) if operators.call_method1("is_recorded", (input,))?.is_truthy()? => {
            let keywords = PyDict::new(py);
            fill(&keywords)?;
            Ok(function.call((input,), Some(&keywords))?)
        }
        _ => Err(refusal),
    }
}

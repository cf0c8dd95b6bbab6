//! NumPy's `axis` keyword, which the top level refuses.

use pyo3::{exceptions::PyTypeError, prelude::*};

/// The type of a keyword that no value converts to. One who passes it expects NumPy's results,
/// and would silently get PyTorch's.
pub struct NoAxis;

impl FromPyObject<'_, '_> for NoAxis {
    type Error = PyErr;

    fn extract(_: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        Err(PyTypeError::new_err(
            "this function follows PyTorch, and takes `dim` in place of `axis`; for NumPy's \
             median, quantile, percentile, sort and argsort, whose results differ, use \
             `ordinate.numpy`",
        ))
    }
}

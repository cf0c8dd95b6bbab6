//! Integer arguments.

use pyo3::{exceptions::PyOverflowError, intern, prelude::*};

/// An int of any size, or anything with `__index__`.
///
/// One that does not fit becomes the nearest `isize`, which is out of range wherever the int itself
/// would be, so the operation raises its ordinary error.
#[derive(Clone, Copy, IntoPyObject)]
pub struct Int(pub isize);

impl FromPyObject<'_, '_> for Int {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        match object.extract() {
            Err(error) if PyErr::is_instance_of::<PyOverflowError>(&error, object.py()) => {
                let is_negative = object.call_method0(intern!(object.py(), "__index__"))?.lt(0)?;
                Ok(Self(if is_negative { isize::MIN } else { isize::MAX }))
            }
            fitting => fitting.map(Self),
        }
    }
}

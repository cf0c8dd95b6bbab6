//! Numbers that are given in place of arrays.

use ordinate::Scalar;
use pyo3::{
    prelude::*,
    types::{PyFloat, PyInt},
};

use crate::{
    call::Object,
    library::{Library, is_instance_of},
};

/// A real number of Python or NumPy as a scalar, and `None` for anything else.
pub fn number(object: &Object<'_>) -> PyResult<Option<Scalar>> {
    let is_builtin = |object: &Object<'_>| {
        object.is_instance_of::<PyInt>() || object.is_instance_of::<PyFloat>()
    };
    if is_builtin(object) {
        // An int beyond 128 bits can only stand for a float.
        let integer = object.cast::<PyInt>().ok().and_then(|integer| integer.extract().ok());
        return Ok(Some(match integer {
            Some(integer) => Scalar::Integer(integer),
            None => Scalar::Float(object.extract()?),
        }));
    }
    if Library::known(object).is_some() || !is_instance_of(object, "numpy", "generic")? {
        return Ok(None);
    }
    let item = object.call_method0("item")?;
    if is_builtin(&item) { number(&item) } else { Ok(None) }
}

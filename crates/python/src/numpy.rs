//! NumPy arrays, through the C side of the array interface. Unlike DLPack it describes every
//! array, in every version of NumPy.

use std::{
    ffi::{c_int, c_void},
    ptr, slice,
};

use ordinate::{DType, Device, Layout, raw::Dims};
use pyo3::{
    exceptions::{PyTypeError, PyValueError},
    ffi, intern,
    prelude::*,
    sync::PyOnceLock,
    types::{PyString, PyTuple},
};

use crate::{
    array::{Array, Use, python_name},
    error::{Argument, Result},
    library::{DTypes, is_instance_of, unsupported},
};

/// The start of NumPy's `PyArrayInterface`.
#[repr(C)]
struct Interface {
    two: c_int,
    rank: c_int,
    kind: u8,
    item_size: c_int,
    flags: c_int,
    shape: *const usize,
    byte_strides: *const isize,
    data: *mut c_void,
}

const NOT_SWAPPED: c_int = 0x200;
const WRITEABLE: c_int = 0x400;

pub struct NumPy {
    pub ndarray: Py<PyAny>,
    /// The base class's getter, which a subclass cannot override.
    interface: Py<PyAny>,
    empty: Py<PyAny>,
    dtypes: DTypes,
}

static NUMPY: PyOnceLock<NumPy> = PyOnceLock::new();

impl NumPy {
    pub fn known(py: Python<'_>) -> Option<&'static Self> {
        NUMPY.get(py)
    }

    pub fn load(py: Python<'_>) -> PyResult<&'static Self> {
        NUMPY.get_or_try_init(py, || {
            let numpy = py.import("numpy")?;
            let ndarray = numpy.getattr("ndarray")?;
            Ok(Self {
                interface: ndarray.getattr("__array_struct__")?.getattr("__get__")?.unbind(),
                ndarray: ndarray.unbind(),
                empty: numpy.getattr("empty")?.unbind(),
                dtypes: DTypes::new(|name| numpy.call_method1("dtype", (name,))),
            })
        })
    }

    pub fn borrow<'py>(
        &self,
        argument: Argument,
        object: &Bound<'py, PyAny>,
        usage: Use,
    ) -> Result<Array<'py>> {
        let py = object.py();
        if !object.get_type().is(&self.ndarray)
            && is_instance_of(object, "numpy.ma", "MaskedArray")?
        {
            return Err(argument
                .refuse::<PyTypeError>("is a masked array; fill it first, with `.filled(value)`"));
        }
        let capsule = self.interface.bind(py).call1((object,))?;
        // SAFETY: NumPy's capsule has no name, and owns an interface.
        let interface = unsafe {
            ffi::PyCapsule_GetPointer(capsule.as_ptr(), ptr::null()).cast::<Interface>().as_ref()
        };
        let interface = interface.ok_or_else(|| PyErr::fetch(py))?;
        // A subclass can report any dtype, so only the interface's size is trusted.
        let is_bf16 = || {
            interface.item_size == 2
                && object.getattr("dtype").is_ok_and(|dtype| dtype.to_string() == "bfloat16")
        };
        let Some(dtype) = interface.dtype().or_else(|| is_bf16().then_some(DType::BF16)) else {
            return Err(unsupported(argument, object.getattr(intern!(py, "dtype"))?));
        };
        if usage == Use::Write && interface.flags & WRITEABLE == 0 {
            return Err(argument.refuse::<PyValueError>("is read-only; pass a writable array"));
        }
        if let Some(strides) = interface.element_strides() {
            let layout = Layout::spanning(argument.op, interface.dims().0, &strides)?;
            let first = interface.data.cast();
            return Array::new(argument, object.clone(), Device::Cpu, dtype, layout, first);
        }
        if usage == Use::Write {
            return Err(argument.refuse::<PyValueError>(
                "is unaligned or byte-swapped; pass an ordinary array, as from `numpy.empty`",
            ));
        }
        let copy = self.empty(argument, py, interface.dims().0, dtype)?;
        copy.object.set_item(py.Ellipsis(), object)?;
        Ok(copy)
    }

    pub fn empty<'py>(
        &self,
        argument: Argument,
        py: Python<'py>,
        shape: &[usize],
        dtype: DType,
    ) -> Result<Array<'py>> {
        // NumPy learns of bfloat16 from `ml_dtypes`, which may be imported at any time.
        let theirs = match dtype {
            DType::BF16 => PyString::intern(py, python_name(dtype)).into_any(),
            _ => self.dtypes.theirs(argument, dtype)?.bind(py).clone(),
        };
        let arguments = (PyTuple::new(py, shape)?, theirs);
        self.borrow(argument, &self.empty.bind(py).call1(arguments)?, Use::Write)
    }
}

impl Interface {
    fn dtype(&self) -> Option<DType> {
        Some(match (self.kind, self.item_size) {
            (b'b', 1) => DType::Bool,
            (b'u', 1) => DType::U8,
            (b'u', 2) => DType::U16,
            (b'u', 4) => DType::U32,
            (b'u', 8) => DType::U64,
            (b'i', 1) => DType::I8,
            (b'i', 2) => DType::I16,
            (b'i', 4) => DType::I32,
            (b'i', 8) => DType::I64,
            (b'f', 2) => DType::F16,
            (b'f', 4) => DType::F32,
            (b'f', 8) => DType::F64,
            _ => return None,
        })
    }

    /// The shape, and the strides in bytes.
    fn dims(&self) -> (&[usize], &[isize]) {
        match self.rank as usize {
            0 => (&[], &[]),
            // SAFETY: NumPy gives both for each dim, and no size is negative.
            rank => unsafe {
                (
                    slice::from_raw_parts(self.shape, rank),
                    slice::from_raw_parts(self.byte_strides, rank),
                )
            },
        }
    }

    /// The strides in elements, if each element is aligned and in the machine's byte order.
    fn element_strides(&self) -> Option<Dims<isize>> {
        let (shape, strides) = self.dims();
        let size = self.item_size as isize;
        let aligned = self.data.addr().is_multiple_of(size as usize)
            && shape.iter().zip(strides).all(|(&len, stride)| len <= 1 || stride % size == 0);
        (shape.contains(&0) || aligned && self.flags & NOT_SWAPPED != 0)
            .then(|| strides.iter().map(|stride| stride / size).collect())
    }
}

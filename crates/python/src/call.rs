//! What every operation does around its kernel: borrow, allocate, and run in the right context.

use std::{cell::RefCell, mem::discriminant, ops::Range};

use ordinate::{
    Checked, Context, DType, Device, Fault, Prepared, TensorView, TensorViewMut,
    storage::{StorageMut, StorageRef, advise_huge_pages},
};
use pyo3::{
    exceptions::{PyTypeError, PyValueError},
    ffi,
    prelude::*,
    sync::PyOnceLock,
    types::{PyTuple, PyType},
};
use smallvec::SmallVec;

use crate::{
    array::{Array, Use},
    error::{Argument, Result},
    jax,
    library::{Library, parse_dtype},
};

pub type Object<'py> = Bound<'py, PyAny>;
/// Values and indices.
pub type Pair<'py> = (Option<Object<'py>>, Option<Object<'py>>);

/// Less work than this on the CPU is over before another thread could make use of the interpreter.
const ELEMENTS_WORTH_DETACHING: usize = 1 << 14;

/// One call of an operation. It keeps every array alive for as long as its views exist.
pub struct Call<'py> {
    op: &'static str,
    /// The first argument, which decides the device and the kind of the results.
    first: Array<'py>,
    library: Library,
    context: Context,
    loans: RefCell<SmallVec<[Loan<'py>; 4]>>,
}

struct Loan<'py> {
    name: &'static str,
    usage: Use,
    addresses: Range<usize>,
    _owner: Bound<'py, PyAny>,
}

/// A result, or nothing if it is not wanted.
#[derive(Default)]
pub struct Output<'a, 'py> {
    pub object: Option<Bound<'py, PyAny>>,
    pub view: Option<TensorViewMut<'a>>,
}

impl<'py> Call<'py> {
    pub fn new(op: &'static str, first: &Bound<'py, PyAny>) -> Result<Self> {
        Self::with_first(op, "input", first)
    }

    /// [`new`](Self::new), for a first argument that has another name.
    pub fn with_first(op: &'static str, name: &'static str, first: &Object<'py>) -> Result<Self> {
        let argument = Argument { op, name };
        let library = Library::of(argument, first)?;
        let first = library.borrow(argument, first, Use::Read)?;
        let context = library.context(argument, &first)?;
        Ok(Self { op, first, library, context, loans: RefCell::default() })
    }

    pub fn py(&self) -> Python<'py> {
        self.first.object.py()
    }

    pub fn argument(&self, name: &'static str) -> Argument {
        Argument { op: self.op, name }
    }

    /// Reads an argument that cannot be negative.
    pub fn count(&self, name: &'static str, value: isize) -> Result<usize> {
        usize::try_from(value).map_err(|_| {
            self.argument(name).refuse::<PyValueError>(format_args!("is {value}; use 0 or more"))
        })
    }

    /// Reads the `index_dtype` argument.
    pub fn index_dtype(&self, object: &Object<'py>) -> Result<DType> {
        parse_dtype(self.argument("index_dtype"), object)
    }

    /// The first argument.
    pub fn first(&self) -> Result<TensorView<'_>> {
        self.read("input", &self.first)
    }

    /// The dtype of the first argument.
    pub fn dtype(&self) -> DType {
        self.first.dtype
    }

    /// Whether an input has the very elements of `out`, each in the same place.
    pub fn is_exactly(
        &self,
        name: &'static str,
        input: &Object<'py>,
        out: &Object<'py>,
    ) -> Result<bool> {
        let place = |name, object| {
            let argument = self.argument(name);
            let array = Library::of(argument, object)?.borrow(argument, object, Use::Read)?;
            Result::Ok((array.device, array.dtype, array.start, array.layout))
        };
        Ok(input.is(out) || place(name, input)? == place("out", out)?)
    }

    /// Borrows another input, if it was given.
    pub fn input(
        &self,
        name: &'static str,
        object: Option<&Bound<'py, PyAny>>,
    ) -> Result<Option<TensorView<'_>>> {
        object.map(|object| self.required(name, object)).transpose()
    }

    /// Borrows another input.
    pub fn required(&self, name: &'static str, object: &Object<'py>) -> Result<TensorView<'_>> {
        self.read(name, &self.borrow(name, object, Use::Read)?)
    }

    /// Borrows the output that was given, or else allocates one, if it is `wanted`.
    pub fn output(
        &self,
        name: &'static str,
        wanted: bool,
        given: Option<Bound<'py, PyAny>>,
        shape: &[usize],
        dtype: DType,
    ) -> Result<Output<'_, 'py>> {
        let argument = self.argument(name);
        let array = match (wanted, given) {
            (false, None) => return Ok(Output::default()),
            (false, Some(_)) => {
                return Err(argument.refuse::<PyValueError>(format_args!(
                    "is in `out`, but `return_{name}` is False; pass None in its place"
                )));
            }
            (true, None) => {
                let array = self.library.empty(argument, &self.first, shape, dtype)?;
                if self.context.stream().is_none() {
                    advise_huge_pages(array.start, array.len);
                }
                array
            }
            (true, Some(object)) => self.borrow(name, &object, Use::Write)?,
        };
        Ok(Output { view: Some(self.write(name, &array)?), object: Some(array.object) })
    }

    /// Checks an operation's arguments, in the context that it will run in.
    pub fn prepare<R>(&self, check: impl FnOnce() -> ordinate::Result<R>) -> Result<R> {
        Ok(self.context.enter(check)?)
    }

    /// Runs what [`prepare`](Self::prepare) gave, which knows its context. Other Python threads
    /// run meanwhile, unless it is tiny.
    pub fn run(&self, work: impl FnOnce() -> ordinate::Result<()> + Send) -> Result<()> {
        // A launch can compile its kernel, or wait for room in the queue.
        let may_be_slow = self.context.stream().is_some()
            || self.first.layout.numel() >= ELEMENTS_WORTH_DETACHING;
        Ok(if may_be_slow { self.py().detach(work) } else { work() }?)
    }

    /// What to return for an [`Output`] that has been written.
    pub fn deliver(&self, output: Option<Object<'py>>) -> Result<Option<Object<'py>>> {
        match (self.library, output) {
            (Library::Jax, Some(staged)) => {
                // JAX knows nothing of our stream, on which its inputs are still being read.
                let context = &self.context;
                self.py().detach(|| context.synchronize())?;
                jax::adopt(staged, &self.first).map(Some)
            }
            (_, output) => Ok(output),
        }
    }

    /// [`run`](Self::run) for work that looks for its context.
    pub fn run_in_context<R: Send>(
        &self,
        work: impl FnOnce() -> ordinate::Result<R> + Send,
    ) -> Result<R> {
        let (context, mut result) = (&self.context, None);
        self.run(|| context.enter(work).map(|done| result = Some(done)))?;
        Ok(result.expect("work that succeeds has a result"))
    }

    /// Runs an operation that changes the first argument in place.
    pub fn update_first(
        &self,
        work: impl FnOnce(TensorViewMut<'_>) -> ordinate::Result<()> + Send,
    ) -> Result<()> {
        let Array { object, layout, dtype, .. } = &self.first;
        let output = self.output("input", true, Some(object.clone()), layout.shape(), *dtype)?;
        let view = output.view.expect("an output that is wanted exists");
        self.run_in_context(|| work(view))
    }

    /// Runs an operation into the values and the indices that are `wanted`, allocating those that
    /// `out` lacks.
    pub fn finish(
        &self,
        prepared: Prepared<impl Checked>,
        wanted: (bool, bool),
        out: Pair<'py>,
    ) -> Result<Pair<'py>> {
        let shape = prepared.output_shape();
        let index_dtype = if wanted.1 { prepared.index_dtype()? } else { DType::I64 };
        let values = self.output("values", wanted.0, out.0, shape, prepared.values_dtype())?;
        let indices = self.output("indices", wanted.1, out.1, shape, index_dtype)?;
        self.run(|| prepared.run(values.view, indices.view))?;
        Ok((self.deliver(values.object)?, self.deliver(indices.object)?))
    }

    /// [`finish`](Self::finish) for the values alone.
    pub fn finish_values(
        &self,
        prepared: Prepared<impl Checked>,
        out: Option<Object<'py>>,
    ) -> Result<Object<'py>> {
        let (values, _) = self.finish(prepared, (true, false), (out, None))?;
        Ok(values.expect("an output that is wanted exists"))
    }

    fn borrow(&self, name: &'static str, object: &Object<'py>, usage: Use) -> Result<Array<'py>> {
        let argument = self.argument(name);
        let library = Library::of(argument, object)?;
        let array = library.borrow(argument, object, usage)?;
        // On a GPU, each library orders its arrays on a stream of its own.
        let must_match = array.device != Device::Cpu && self.first.device != Device::Cpu
            || usage == Use::Write && matches!(self.library, Library::Jax);
        if must_match && discriminant(&library) != discriminant(&self.library) {
            return Err(argument.refuse::<PyTypeError>(
                "is of another library than the first argument; convert it",
            ));
        }
        if let (Library::Torch(torch), Use::Write) = (library, usage) {
            torch.mark_written(object)?;
        }
        Ok(array)
    }

    fn read(&self, name: &'static str, array: &Array<'py>) -> Result<TensorView<'_>> {
        self.lend(name, array, Use::Read)?;
        let Array { start, len, dtype, .. } = *array;
        // SAFETY: the loan keeps the memory alive and apart from this call's outputs, and its library
        // orders it on its current stream. As with any native code, other threads must leave it
        // alone. Kernels take bools as bytes, so one that is neither 0 nor 1 does no harm.
        unsafe {
            let bytes = match self.context.stream() {
                Some(stream) => StorageRef::from_raw_device(start.addr().get() as u64, len, stream),
                None => StorageRef::from_raw_host(start, len),
            };
            Ok(ordinate::raw::RawView::new(self.op, bytes, dtype, array.layout.clone())?.into())
        }
    }

    fn write(&self, name: &'static str, array: &Array<'py>) -> Result<TensorViewMut<'_>> {
        self.lend(name, array, Use::Write)?;
        let Array { start, len, dtype, .. } = *array;
        // SAFETY: as in `read`. The memory is writable, and apart from all else in this call.
        unsafe {
            let bytes = match self.context.stream() {
                Some(stream) => StorageMut::from_raw_device(start.addr().get() as u64, len, stream),
                None => StorageMut::from_raw_host(start, len),
            };
            Ok(ordinate::raw::RawViewMut::new(self.op, bytes, dtype, array.layout.clone())?.into())
        }
    }

    /// Does at run time what the borrow checker does for Rust callers.
    fn lend(&self, name: &'static str, array: &Array<'py>, usage: Use) -> Result<()> {
        if array.device != self.first.device {
            let (device, wanted) = (array.device, self.first.device);
            return Err(Fault::Device { argument: name, device, wanted }.of(self.op).into());
        }
        let addresses = array.addresses();
        // Outputs come first, so that each of many inputs looks at those alone.
        let matters = |loan: &&Loan<'_>| usage == Use::Write || loan.usage == Use::Write;
        let conflicts = |loan: &&Loan<'_>| {
            addresses.start.max(loan.addresses.start) < addresses.end.min(loan.addresses.end)
        };
        let mut loans = self.loans.borrow_mut();
        if let Some(Loan { name: other, .. }) = loans.iter().take_while(matters).find(conflicts) {
            return Err(self.argument(name).refuse::<PyValueError>(format_args!(
                "overlaps `{other}`, or interleaves with it; give each output memory of its own"
            )));
        }
        let at = if usage == Use::Write { 0 } else { loans.len() };
        loans.insert(at, Loan { name, usage, addresses, _owner: array.object.clone() });
        Ok(())
    }
}

/// A named tuple of `ordinate._results`.
pub struct NamedTuple {
    name: &'static str,
    class: PyOnceLock<Py<PyType>>,
}

impl NamedTuple {
    pub const fn new(name: &'static str) -> Self {
        Self { name, class: PyOnceLock::new() }
    }

    pub fn of<'py>(
        &self,
        py: Python<'py>,
        fields: impl IntoPyObject<'py>,
    ) -> Result<Bound<'py, PyAny>> {
        let class = self.class.import(py, "ordinate._results", self.name)?;
        let arguments = PyTuple::new(py, [fields])?;
        // SAFETY: the class is a subclass of tuple with no fields of its own, which tuple's own
        // constructor fills. That spares the class's `__new__`, which is Python code.
        unsafe {
            let slot = ffi::PyType_GetSlot(&raw mut ffi::PyTuple_Type, ffi::Py_tp_new);
            let new = std::mem::transmute::<*mut std::ffi::c_void, ffi::newfunc>(slot);
            let filled = new(class.as_type_ptr(), arguments.as_ptr(), std::ptr::null_mut());
            Ok(Bound::from_owned_ptr_or_err(py, filled)?)
        }
    }
}

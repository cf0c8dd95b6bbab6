//! Reading and writing elements by index.

use ordinate::{DType, Guarded, Tensor, TensorView};
use pyo3::{
    exceptions::{PyNotImplementedError, PyTypeError},
    prelude::*,
};

use super::{Form, output, tensor_or_scalar};
use crate::{
    call::{Call, Object},
    error::{Argument, Result},
    int::Int,
};

type Prepare =
    for<'a> fn(&'a TensorView<'a>, isize, &'a TensorView<'a>) -> ordinate::Result<Guarded<'a>>;

/// Borrows indices. As in PyTorch, empty ones may have any integer dtype.
fn index_of<'a, 'py>(
    call: &'a Call<'py>,
    object: &Object<'py>,
    spare: &'a mut Option<Tensor>,
) -> Result<TensorView<'a>> {
    let index = call.required("index", object)?;
    if index.numel() > 0 || index.dtype().is_float() {
        return Ok(index);
    }
    let empty = call.prepare(|| Tensor::zeros(index.shape(), DType::I64, index.device()))?;
    Ok(spare.insert(empty).as_view())
}

fn refuse_reduce(op: &'static str, reduce: Option<&str>) -> Result<()> {
    reduce.map_or(Ok(()), |reduce| {
        Err(Argument { op, name: "reduce" }.refuse::<PyNotImplementedError>(format_args!(
            "is {reduce:?}, but a scatter only overwrites; `bincount` adds up weights by index"
        )))
    })
}

macro_rules! gathers {
    ($($(#[$doc:meta])* $name:ident: $prepare:ident, $form:ident;)*) => {$(
        $(#[$doc])*
        #[pyfunction]
        #[pyo3(signature = (input, dim, index, *, out = None))]
        pub fn $name<'py>(
            input: &Object<'py>,
            dim: Int,
            index: &Object<'py>,
            out: Option<Object<'py>>,
        ) -> Result<Object<'py>> {
            let call = Call::new(stringify!($name), input)?;
            read(&call, |input, dim, index| input.$prepare(dim, index), dim, index, Form::$form, out)
        }
    )*};
}

fn read<'py>(
    call: &Call<'py>,
    prepare: Prepare,
    dim: Int,
    index: &Object<'py>,
    form: Form,
    out: Option<Object<'py>>,
) -> Result<Object<'py>> {
    let (input, mut spare) = (call.first()?, None);
    let index = index_of(call, index, &mut spare)?;
    form.finish(call, call.prepare(|| prepare(&input, dim.0, &index))?, out)
}

gathers! {
    /// Returns, for each element of `index`, the element of `input` that has it as its coordinate
    /// along `dim`, and the same other coordinates.
    ///
    /// An index that is negative or too large raises IndexError, so this waits for the GPU.
    ///
    /// Args:
    ///     input: A PyTorch tensor or a NumPy array, with any strides.
    ///     dim: The dim that is indexed.
    ///     index: int64, int32 or uint32, with as many dims as `input`, and no larger outside `dim`.
    ///     out: An array to write, with the shape of `index`. It must not overlap an input.
    gather: prepare_gather, Waits;

    /// `gather` without the wait. Returns a named tuple (values, status).
    ///
    /// An index out of range gives 0, and makes the status, an int32 scalar on the device, 1.
    gather_ex: prepare_gather, Ex;

    /// Returns the slices of `input` along `dim` that `index`, which has one dim, lists.
    ///
    /// The rest is as for `gather`.
    index_select: prepare_index_select, Waits;

    /// `index_select` without the wait. Returns a named tuple (values, status), as `gather_ex` does.
    index_select_ex: prepare_index_select, Ex;
}

macro_rules! scatters {
    ($($(#[$doc:meta])* $name:ident, $(#[$in_place_doc:meta])* $in_place:ident: $form:ident;)*) => {$(
        $(#[$doc])*
        #[pyfunction]
        #[pyo3(signature = (input, dim, index, src = None, *, value = None, reduce = None, out = None))]
        pub fn $name<'py>(
            input: &Object<'py>,
            dim: Int,
            index: &Object<'py>,
            src: Option<&Object<'py>>,
            value: Option<&Object<'py>>,
            reduce: Option<&str>,
            out: Option<Object<'py>>,
        ) -> Result<Object<'py>> {
            refuse_reduce(stringify!($name), reduce)?;
            write(stringify!($name), Form::$form, input, dim, index, [src, value], out)
        }

        $(#[$in_place_doc])*
        #[pyfunction]
        #[pyo3(signature = (input, dim, index, src = None, *, value = None, reduce = None))]
        pub fn $in_place<'py>(
            input: &Object<'py>,
            dim: Int,
            index: &Object<'py>,
            src: Option<&Object<'py>>,
            value: Option<&Object<'py>>,
            reduce: Option<&str>,
        ) -> Result<Object<'py>> {
            refuse_reduce(stringify!($in_place), reduce)?;
            write(stringify!($in_place), Form::$form, input, dim, index, [src, value], Some(input.clone()))
        }
    )*};
}

fn write<'py>(
    op: &'static str,
    form: Form,
    input: &Object<'py>,
    dim: Int,
    index: &Object<'py>,
    sources: [Option<&Object<'py>>; 2],
    out: Option<Object<'py>>,
) -> Result<Object<'py>> {
    let call = Call::new(op, input)?;
    let ([Some(source), None] | [None, Some(source)]) = sources else {
        let problem = "or `value` must be given, but not both";
        return Err(call.argument("src").refuse::<PyTypeError>(problem));
    };
    let mut spare = None;
    let index = index_of(&call, index, &mut spare)?;
    let source = tensor_or_scalar(&call, "src", source)?;
    if out.as_ref().is_some_and(|out| out.is(input)) {
        // An output that is given brings its own shape and dtype.
        let target = output(&call, ("input", out), &[], DType::U8)?;
        let guarded = call.prepare(|| target.1.prepare_scatter_in_place(dim.0, &index, source))?;
        return form.run(&call, guarded, target);
    }
    let input = call.first()?;
    form.finish(&call, call.prepare(|| input.prepare_scatter(dim.0, &index, source))?, out)
}

scatters! {
    /// Returns a copy of `input` in which each element of `index` has had its element of `src`
    /// written, at that coordinate along `dim` and the same other coordinates.
    ///
    /// Of equal indices the last wins, on both devices. An index that is negative or too large
    /// raises IndexError, so this waits for the GPU.
    ///
    /// Args:
    ///     input: A PyTorch tensor or a NumPy array, with any strides.
    ///     dim: The dim that is indexed.
    ///     index: int64, int32 or uint32, with as many dims as `input`, and no larger outside `dim`.
    ///     src: A number, or an array of the dtype of `input` that is no smaller than `index`.
    ///     value: Another name for `src`.
    ///     reduce: Must be None: adding and multiplying are not supported.
    ///     out: An array to write, with the shape of `input`. It is `input` or overlaps no input.
    scatter,
    /// `scatter` in place. Returns `input`, which is unchanged after an error.
    scatter_: Waits;

    /// `scatter` without the wait. Returns a named tuple (values, status).
    ///
    /// If any index is out of range, none is written, and the status, an int32 scalar on the
    /// device, is 1.
    scatter_ex,
    /// `scatter_ex` in place. Returns a named tuple (values, status), whose values are `input`.
    scatter_ex_: Ex;
}

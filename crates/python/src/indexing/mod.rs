//! Copies, joins and indexing. Doc comments are the docstrings, and `_native.pyi` has the types.

pub mod find;
pub mod join;
pub mod lookup;

use ordinate::{DType, Guarded, Operand, TensorViewMut};

use crate::{
    call::{Call, NamedTuple, Object},
    error::Result,
    scalar::number,
};

static WITH_STATUS: NamedTuple = NamedTuple::new("WithStatus");

/// Borrows the output that was given, or else allocates one.
fn output<'a, 'py>(
    call: &'a Call<'py>,
    (name, given): (&'static str, Option<Object<'py>>),
    shape: &[usize],
    dtype: DType,
) -> Result<(Object<'py>, TensorViewMut<'a>)> {
    let output = call.output(name, true, given, shape, dtype)?;
    Ok(output.object.zip(output.view).expect("an output that is wanted exists"))
}

/// What to return for an [`output`] that has been written.
fn delivered<'py>(call: &Call<'py>, output: Object<'py>) -> Result<Object<'py>> {
    Ok(call.deliver(Some(output))?.expect("an output is delivered as one"))
}

/// Whether an operation waits for the device to check its indices, or gives a status.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    Waits,
    Ex,
}

impl Form {
    /// Runs an operation into a borrowed output, and gives what this form returns.
    fn run<'py>(
        self,
        call: &Call<'py>,
        guarded: Guarded<'_>,
        (values, view): (Object<'py>, TensorViewMut<'_>),
    ) -> Result<Object<'py>> {
        if self == Self::Waits {
            call.run(|| guarded.run(view))?;
            return delivered(call, values);
        }
        let (status, status_view) = output(call, ("status", None), &[], DType::I32)?;
        call.run(|| guarded.run_ex(view, status_view))?;
        WITH_STATUS.of(call.py(), (delivered(call, values)?, delivered(call, status)?))
    }

    /// The same into `out`, or else a new output.
    fn finish<'py>(
        self,
        call: &Call<'py>,
        guarded: Guarded<'_>,
        out: Option<Object<'py>>,
    ) -> Result<Object<'py>> {
        let output = output(call, ("out", out), guarded.output_shape(), guarded.output_dtype())?;
        self.run(call, guarded, output)
    }
}

fn tensor_or_scalar<'a, 'py>(
    call: &'a Call<'py>,
    name: &'static str,
    object: &Object<'py>,
) -> Result<Operand<'a>> {
    Ok(match number(object)? {
        Some(value) => Operand::Scalar(value),
        None => Operand::Tensor(call.required(name, object)?.into_raw()),
    })
}

//! What products and factorisations do around `ordinate-blas`.

use ordinate::{Context, blas::Spec};
use pyo3::exceptions::PyValueError;

use crate::{
    call::{Call, Object},
    error::Result,
};

/// An `out` tuple. None in any place has that output allocated.
pub type Outputs<'py> = Option<Vec<Option<Object<'py>>>>;

/// What becomes of an operation's status, if it has one.
#[derive(Clone, Copy)]
pub enum Status {
    /// A failure is an exception.
    Raised,
    /// It is the last output, and a failure is an exception too if this holds.
    Returned(bool),
}

/// Runs an operation into `out`, and allocates the outputs that it lacks.
pub fn finish<'py>(
    call: &Call<'py>,
    spec: ordinate::blas::Result<Spec<'_>>,
    status: Status,
    out: Outputs<'py>,
) -> Result<Vec<Object<'py>>> {
    let mut spec = spec.map_err(ordinate::Error::from)?;
    if let Status::Raised = status {
        spec = spec.checked();
    }
    let count = spec.outputs().len();
    let given = out.unwrap_or_else(|| vec![None; count]);
    if given.len() != count {
        let problem = format_args!("has {} entries; pass {count}", given.len());
        return Err(call.argument("out").refuse::<PyValueError>(problem));
    }
    let (mut objects, mut views) = (Vec::new(), Vec::new());
    for (wanted, given) in spec.outputs().iter().zip(given) {
        let output = call.output(wanted.name, true, given, &wanted.shape, wanted.dtype)?;
        objects.extend(output.object);
        views.extend(output.view);
    }
    if let (Status::Returned(true), Some(wanted)) = (status, spec.outputs().last()) {
        // A call that returns has no failure to report.
        let mut info = views.pop().expect("there is a view for each output");
        info.as_raw().expect_shape(spec.op(), wanted.name, &wanted.shape)?;
        call.prepare(|| info.fill(0i32))?;
        spec = spec.checked();
    }
    let context = call.prepare(|| Ok(Context::current(spec.device())?))?;
    // The first argument says little about the work here, so other threads may always run.
    let outputs = views.into_iter().map(|view| view.into_raw());
    call.py().detach(|| spec.run(&context, outputs)).map_err(ordinate::Error::from)?;
    objects.into_iter().filter_map(|object| call.deliver(Some(object)).transpose()).collect()
}

/// [`finish`] for an operation with one result.
pub fn finish_one<'py>(
    call: &Call<'py>,
    spec: ordinate::blas::Result<Spec<'_>>,
    out: Option<Object<'py>>,
) -> Result<Object<'py>> {
    Ok(finish(call, spec, Status::Raised, Some(vec![out]))?.remove(0))
}

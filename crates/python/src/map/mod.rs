//! Pointwise operations: what they share, and those with arguments of their own.

mod plain;

use ordinate::{DType, Operand, Pointwise, Scalar, Tensor};
pub use plain::*;
use pyo3::{
    exceptions::{PyTypeError, PyValueError},
    intern,
    prelude::*,
    types::PyTuple,
};
use smallvec::SmallVec;

use crate::{
    call::{Call, Object},
    error::{Argument, Result},
    int::Int,
    library::parse_dtype,
    scalar::number,
};

/// Runs an operation on arrays and numbers, into `out` or a new array.
fn apply<'py>(
    op: Pointwise,
    objects: &[&Object<'py>],
    out: Option<&Object<'py>>,
) -> Result<Object<'py>> {
    let (name, names) = (op.name(), op.operands());
    let mut numbers = [None; 3];
    for (at, object) in objects.iter().enumerate() {
        numbers[at] = number(object)?;
    }
    let first = (0..objects.len()).find(|&at| numbers[at].is_none()).unwrap_or(0);
    let call = Call::with_first(name, names[first], objects[first])?;
    if op == Pointwise::Div && !call.dtype().is_float() {
        let problem =
            "is None, which would need floats; use \"trunc\" or \"floor\", or cast the operands";
        return Err(call.argument("rounding_mode").refuse::<PyTypeError>(problem));
    }

    let mut operands = SmallVec::<[Operand<'_>; 3]>::new();
    for (at, object) in objects.iter().enumerate() {
        operands.push(match (numbers[at], out) {
            (Some(number), _) => Operand::Scalar(number),
            (None, Some(out)) if call.is_exactly(names[at], object, out)? => Operand::Output,
            (None, _) if at == first && names[at] == "input" => {
                Operand::Tensor(call.first()?.into_raw())
            }
            (None, _) => Operand::Tensor(call.required(names[at], object)?.into_raw()),
        });
    }
    if let Some(out) = out {
        // A given output has its own shape and dtype, which the operation checks.
        let output = call.output("out", true, Some(out.clone()), &[], DType::Bool)?;
        let mut view = output.view.expect("an output that is wanted exists");
        call.run_in_context(|| view.map_from(op, &operands))?;
        return Ok(out.clone());
    }
    let prepared = call.prepare(|| Tensor::prepare_map(op, &operands))?;
    let Some((shape, dims)) = prepared.permuted_output() else {
        return call.finish_values(prepared, None);
    };
    let output = call.output("out", true, None, &shape, prepared.values_dtype())?;
    call.run(|| prepared.run(output.view.map(|view| view.permute(&dims)).transpose()?, None))?;
    let object = call.deliver(output.object)?.expect("an output that is wanted exists");
    let py = call.py();
    let permute = match object.getattr_opt(intern!(py, "permute"))? {
        Some(of_torch) => of_torch,
        None => object.getattr(intern!(py, "transpose"))?,
    };
    Ok(permute.call1((PyTuple::new(py, dims)?,))?)
}

/// `add` or `sub`, which is `scaled` unless `alpha` is 1.
fn with_alpha<'py>(
    [plain, scaled]: [Pointwise; 2],
    [input, other]: [&Object<'py>; 2],
    alpha: Option<&Object<'py>>,
    out: Option<&Object<'py>>,
) -> Result<Object<'py>> {
    match alpha {
        Some(alpha) if number(alpha)?.map(Scalar::to_f64) != Some(1.0) => {
            apply(scaled, &[input, other, alpha], out)
        }
        _ => apply(plain, &[input, other], out),
    }
}

/// Returns `input + alpha * other`. Each is an array or a number, and they broadcast.
///
/// Arrays have one dtype and one device. `out` may be an operand, but not overlap one otherwise.
#[pyfunction]
#[pyo3(
    signature = (input, other, *, alpha = None, out = None),
    text_signature = "(input, other, *, alpha=1, out=None)"
)]
pub fn add<'py>(
    input: &Object<'py>,
    other: &Object<'py>,
    alpha: Option<&Object<'py>>,
    out: Option<&Object<'py>>,
) -> Result<Object<'py>> {
    with_alpha([Pointwise::Add, Pointwise::AddScaled], [input, other], alpha, out)
}

/// `add` in place. Returns `input`.
#[pyfunction]
#[pyo3(signature = (input, other, *, alpha = None), text_signature = "(input, other, *, alpha=1)")]
pub fn add_<'py>(
    input: &Object<'py>,
    other: &Object<'py>,
    alpha: Option<&Object<'py>>,
) -> Result<Object<'py>> {
    add(input, other, alpha, Some(input))
}

/// Returns `input - alpha * other`. Each is an array or a number, and they broadcast.
///
/// Arrays have one dtype and one device. `out` may be an operand, but not overlap one otherwise.
#[pyfunction]
#[pyo3(
    signature = (input, other, *, alpha = None, out = None),
    text_signature = "(input, other, *, alpha=1, out=None)"
)]
pub fn sub<'py>(
    input: &Object<'py>,
    other: &Object<'py>,
    alpha: Option<&Object<'py>>,
    out: Option<&Object<'py>>,
) -> Result<Object<'py>> {
    with_alpha([Pointwise::Sub, Pointwise::SubScaled], [input, other], alpha, out)
}

/// `sub` in place. Returns `input`.
#[pyfunction]
#[pyo3(signature = (input, other, *, alpha = None), text_signature = "(input, other, *, alpha=1)")]
pub fn sub_<'py>(
    input: &Object<'py>,
    other: &Object<'py>,
    alpha: Option<&Object<'py>>,
) -> Result<Object<'py>> {
    sub(input, other, alpha, Some(input))
}

/// Returns `input / other`. Each is an array or a number, and they broadcast.
///
/// `rounding_mode` is None, "trunc" or "floor". Integers need one of the last two, as they are not
/// converted to floats, and give 0 where `other` is 0.
#[pyfunction]
#[pyo3(signature = (input, other, *, rounding_mode = None, out = None))]
pub fn div<'py>(
    input: &Object<'py>,
    other: &Object<'py>,
    rounding_mode: Option<&str>,
    out: Option<&Object<'py>>,
) -> Result<Object<'py>> {
    let op = match rounding_mode {
        None => Pointwise::Div,
        Some("trunc") => Pointwise::DivTrunc,
        Some("floor") => Pointwise::DivFloor,
        Some(mode) => {
            let argument = Argument { op: "div", name: "rounding_mode" };
            return Err(argument.refuse::<PyValueError>(format_args!(
                r#"is {mode:?}; use None, "trunc" or "floor""#
            )));
        }
    };
    apply(op, &[input, other], out)
}

/// `div` in place. Returns `input`.
#[pyfunction]
#[pyo3(signature = (input, other, *, rounding_mode = None))]
pub fn div_<'py>(
    input: &Object<'py>,
    other: &Object<'py>,
    rounding_mode: Option<&str>,
) -> Result<Object<'py>> {
    div(input, other, rounding_mode, Some(input))
}

/// Rounds to a number of decimals, which may be negative, and to the even digit on a tie.
#[pyfunction]
#[pyo3(signature = (input, *, decimals = Int(0), out = None), text_signature = "(input, *, decimals=0, out=None)")]
pub fn round<'py>(
    input: &Object<'py>,
    decimals: Int,
    out: Option<&Object<'py>>,
) -> Result<Object<'py>> {
    let decimals = decimals.0.clamp(i32::MIN as isize, i32::MAX as isize) as i32;
    apply(
        if decimals == 0 { Pointwise::Round } else { Pointwise::RoundTo(decimals) },
        &[input],
        out,
    )
}

/// `round` in place. Returns `input`.
#[pyfunction]
#[pyo3(signature = (input, *, decimals = Int(0)), text_signature = "(input, *, decimals=0)")]
pub fn round_<'py>(input: &Object<'py>, decimals: Int) -> Result<Object<'py>> {
    round(input, decimals, Some(input))
}

/// Returns `input`, but at least `min` and then at most `max`. A NaN wins.
///
/// Each bound is an array or a number, and one may be None.
#[pyfunction]
#[pyo3(signature = (input, min = None, max = None, *, out = None))]
pub fn clamp<'py>(
    input: &Object<'py>,
    min: Option<&Object<'py>>,
    max: Option<&Object<'py>>,
    out: Option<&Object<'py>>,
) -> Result<Object<'py>> {
    match (min, max) {
        (Some(min), Some(max)) => apply(Pointwise::Clamp, &[input, min, max], out),
        (Some(min), None) => apply(Pointwise::ClampMin, &[input, min], out),
        (None, Some(max)) => apply(Pointwise::ClampMax, &[input, max], out),
        (None, None) => Err(Argument { op: "clamp", name: "min" }
            .refuse::<PyValueError>("and `max` are both None; give at least one")),
    }
}

/// `clamp` in place. Returns `input`.
#[pyfunction]
#[pyo3(signature = (input, min = None, max = None))]
pub fn clamp_<'py>(
    input: &Object<'py>,
    min: Option<&Object<'py>>,
    max: Option<&Object<'py>>,
) -> Result<Object<'py>> {
    clamp(input, min, max, Some(input))
}

/// Returns a copy of `input` as `dtype`, which is a dtype of PyTorch or NumPy, or its name.
///
/// Integers wrap into integers. Floats are cut toward 0 and saturate, and a NaN gives 0.
#[pyfunction]
#[pyo3(signature = (input, dtype, *, out = None))]
pub fn cast<'py>(
    input: &Object<'py>,
    dtype: &Object<'py>,
    out: Option<&Object<'py>>,
) -> Result<Object<'py>> {
    let dtype = parse_dtype(Argument { op: "cast", name: "dtype" }, dtype)?;
    apply(Pointwise::Cast(dtype), &[input], out)
}

//! LU and SVD. Their doc comments are the docstrings, and `_native.pyi` has their types.
#![allow(non_snake_case, reason = "PyTorch's names for the arguments")]

use ordinate::{
    SolveOptions,
    blas::{self, Spec},
    raw::RawView,
};
use pyo3::{exceptions::PyValueError, prelude::*};

use crate::{
    call::{Call, NamedTuple, Object},
    error::Result,
    linalg::{Outputs, Status, finish, finish_one},
};

static FACTORS: NamedTuple = NamedTuple::new("LUFactors");
static FACTORS_EX: NamedTuple = NamedTuple::new("LUFactorsEx");
static SOLUTION_EX: NamedTuple = NamedTuple::new("SolutionEx");
static INVERSE_EX: NamedTuple = NamedTuple::new("InverseEx");
static SVD: NamedTuple = NamedTuple::new("SVD");
static SVD_EX: NamedTuple = NamedTuple::new("SVDEx");
static VALUES_EX: NamedTuple = NamedTuple::new("SingularValuesEx");

/// Runs an operation of one input into one result.
fn one<'py>(
    op: &'static str,
    input: &Object<'py>,
    check: impl FnOnce(RawView<'_>) -> blas::Result<Spec<'_>>,
    out: Option<Object<'py>>,
) -> Result<Object<'py>> {
    let call = Call::new(op, input)?;
    finish_one(&call, check(call.first()?.into_raw()), out)
}

/// Runs an operation of one input into a named tuple.
fn several<'py>(
    op: &'static str,
    input: &Object<'py>,
    check: impl FnOnce(RawView<'_>) -> blas::Result<Spec<'_>>,
    (tuple, status): (&NamedTuple, Status),
    out: Outputs<'py>,
) -> Result<Object<'py>> {
    let call = Call::new(op, input)?;
    tuple.of(input.py(), finish(&call, check(call.first()?.into_raw()), status, out)?)
}

fn expect_pivoting(pivot: bool) -> Result<()> {
    let message = "lu_factor: `pivot` is False; only partial pivoting is offered, so leave it out";
    if pivot { Ok(()) } else { Err(PyValueError::new_err(message).into()) }
}

/// Returns the LU factors of float32 or float64 matrices, as a named tuple (LU, pivots).
///
/// They are stored as `torch.linalg.lu_factor` stores them, with int32 pivots from 1. A singular
/// matrix raises ValueError, so this waits for the GPU. `out` is a tuple of arrays to write.
#[pyfunction]
#[pyo3(signature = (A, *, pivot = true, out = None))]
pub fn lu_factor<'py>(A: &Object<'py>, pivot: bool, out: Outputs<'py>) -> Result<Object<'py>> {
    expect_pivoting(pivot)?;
    several("lu_factor", A, |a| Spec::lu_factor(a), (&FACTORS, Status::Raised), out)
}

/// Returns `lu_factor` with a status, as a named tuple (LU, pivots, info).
///
/// `info` has the first pivot that is 0 in each matrix, from 1, or else 0. The factors of a singular
/// matrix are still finite. This does not wait for the GPU, unless `check_errors` is set.
#[pyfunction]
#[pyo3(signature = (A, *, pivot = true, check_errors = false, out = None))]
pub fn lu_factor_ex<'py>(
    A: &Object<'py>,
    pivot: bool,
    check_errors: bool,
    out: Outputs<'py>,
) -> Result<Object<'py>> {
    expect_pivoting(pivot)?;
    several(
        "lu_factor",
        A,
        |a| Spec::lu_factor(a),
        (&FACTORS_EX, Status::Returned(check_errors)),
        out,
    )
}

fn lu_solve_spec<'a, 'py>(
    call: &'a Call<'py>,
    [pivots, sides]: [&Object<'py>; 2],
    left: bool,
    adjoint: bool,
) -> Result<blas::Result<Spec<'a>>> {
    let options = if left { SolveOptions::default() } else { SolveOptions::default().right() };
    let options = if adjoint { options.adjoint() } else { options };
    let (pivots, sides) =
        (call.required("pivots", pivots)?.into_raw(), call.required("B", sides)?.into_raw());
    Ok(Spec::lu_solve(call.first()?.into_raw(), pivots, sides, options))
}

/// Returns the X of `A @ X = B`, from what `lu_factor` gave for A. Batches broadcast.
///
/// A pivot that names no row raises ValueError, so this waits for the GPU.
///
/// Args:
///     left: If False, solves `X @ A = B`.
///     adjoint: Takes the transpose of A in its place.
///     out: An array to write. It must not overlap an input.
#[pyfunction]
#[pyo3(signature = (LU, pivots, B, *, left = true, adjoint = false, out = None))]
pub fn lu_solve<'py>(
    LU: &Object<'py>,
    pivots: &Object<'py>,
    B: &Object<'py>,
    left: bool,
    adjoint: bool,
    out: Option<Object<'py>>,
) -> Result<Object<'py>> {
    let call = Call::new("lu_solve", LU)?;
    finish_one(&call, lu_solve_spec(&call, [pivots, B], left, adjoint)?, out)
}

/// Returns `lu_solve` with a status, as a named tuple (result, info), and does not wait for the GPU.
///
/// `info` has the position, from 1, of the first pivot of each matrix that names no row, or else 0.
#[pyfunction]
#[pyo3(signature = (LU, pivots, B, *, left = true, adjoint = false, out = None))]
pub fn lu_solve_ex<'py>(
    LU: &Object<'py>,
    pivots: &Object<'py>,
    B: &Object<'py>,
    left: bool,
    adjoint: bool,
    out: Outputs<'py>,
) -> Result<Object<'py>> {
    let call = Call::new("lu_solve", LU)?;
    let spec = lu_solve_spec(&call, [pivots, B], left, adjoint)?;
    SOLUTION_EX.of(LU.py(), finish(&call, spec, Status::Returned(false), out)?)
}

/// Returns the X of `A @ X = B`, or of `X @ A = B` if `left` is False. Batches broadcast.
///
/// `B` holds vectors if it has one dim, or the shape of `A` without its last dim. A singular matrix
/// raises ValueError, so this waits for the GPU.
#[pyfunction]
#[pyo3(signature = (A, B, *, left = true, out = None))]
pub fn solve<'py>(
    A: &Object<'py>,
    B: &Object<'py>,
    left: bool,
    out: Option<Object<'py>>,
) -> Result<Object<'py>> {
    let call = Call::new("solve", A)?;
    finish_one(
        &call,
        Spec::solve(call.first()?.into_raw(), call.required("B", B)?.into_raw(), left),
        out,
    )
}

/// Returns `solve` with the status of `lu_factor_ex`, as a named tuple (result, info).
#[pyfunction]
#[pyo3(signature = (A, B, *, left = true, check_errors = false, out = None))]
pub fn solve_ex<'py>(
    A: &Object<'py>,
    B: &Object<'py>,
    left: bool,
    check_errors: bool,
    out: Outputs<'py>,
) -> Result<Object<'py>> {
    let call = Call::new("solve", A)?;
    let spec = Spec::solve(call.first()?.into_raw(), call.required("B", B)?.into_raw(), left);
    SOLUTION_EX.of(A.py(), finish(&call, spec, Status::Returned(check_errors), out)?)
}

/// Returns the inverse of each matrix. A singular one raises ValueError, so this waits for the GPU.
#[pyfunction]
#[pyo3(signature = (A, *, out = None))]
pub fn inv<'py>(A: &Object<'py>, out: Option<Object<'py>>) -> Result<Object<'py>> {
    one("inv", A, |a| Spec::inv(a), out)
}

/// Returns `inv` with the status of `lu_factor_ex`, as a named tuple (inverse, info).
#[pyfunction]
#[pyo3(signature = (A, *, check_errors = false, out = None))]
pub fn inv_ex<'py>(A: &Object<'py>, check_errors: bool, out: Outputs<'py>) -> Result<Object<'py>> {
    several("inv", A, |a| Spec::inv(a), (&INVERSE_EX, Status::Returned(check_errors)), out)
}

/// Returns the determinant of each float32 or float64 matrix.
#[pyfunction]
#[pyo3(signature = (A, *, out = None))]
pub fn det<'py>(A: &Object<'py>, out: Option<Object<'py>>) -> Result<Object<'py>> {
    one("det", A, |a| Spec::det(a), out)
}

/// Returns the singular value decomposition of each matrix, as a named tuple (U, S, Vh).
///
/// Without `full_matrices`, U and Vh have min(m, n) vectors each. A matrix that is not finite
/// raises ValueError, so this waits for the GPU. `out` is a tuple of arrays to write.
#[pyfunction]
#[pyo3(signature = (A, full_matrices = true, *, out = None))]
pub fn svd<'py>(A: &Object<'py>, full_matrices: bool, out: Outputs<'py>) -> Result<Object<'py>> {
    several("svd", A, |a| Spec::svd(a, full_matrices), (&SVD, Status::Raised), out)
}

/// Returns `svd` with a status, as a named tuple (U, S, Vh, info).
///
/// `info` is 1 for a matrix that is not finite, whose values are NaN, 2 if the iteration did not
/// converge, and else 0.
#[pyfunction]
#[pyo3(signature = (A, full_matrices = true, *, out = None))]
pub fn svd_ex<'py>(A: &Object<'py>, full_matrices: bool, out: Outputs<'py>) -> Result<Object<'py>> {
    several("svd", A, |a| Spec::svd(a, full_matrices), (&SVD_EX, Status::Returned(false)), out)
}

/// Returns the singular values of each matrix, from the largest. Errors are those of `svd`.
#[pyfunction]
#[pyo3(signature = (A, *, out = None))]
pub fn svdvals<'py>(A: &Object<'py>, out: Option<Object<'py>>) -> Result<Object<'py>> {
    one("svdvals", A, |a| Spec::svdvals(a), out)
}

/// Returns `svdvals` with the status of `svd_ex`, as a named tuple (S, info).
#[pyfunction]
#[pyo3(signature = (A, *, out = None))]
pub fn svdvals_ex<'py>(A: &Object<'py>, out: Outputs<'py>) -> Result<Object<'py>> {
    several("svdvals", A, |a| Spec::svdvals(a), (&VALUES_EX, Status::Returned(false)), out)
}

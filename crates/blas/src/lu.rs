//! LU factors, and the solutions, inverses and determinants that come from them.

use ordinate_tensor::{DType, Data, Dims, Fault, RawTensor, RawView, RawViewMut};

use crate::{
    Output, Result, Spec,
    call::{Call, Temporary},
    shapes::{
        as_numbers, common_batch, expect_like, expect_matrices, in_batch, joined, transposed,
        unsqueezed,
    },
    spec::{self, Written},
    status::Check,
};

/// Which system LU factors of A are to solve. The default is A X = B.
///
/// ```
/// let transposed = ordinate_blas::SolveOptions::default().adjoint();
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct SolveOptions {
    is_right: bool,
    is_adjoint: bool,
}

impl SolveOptions {
    /// Puts A on the right: X A = B.
    pub fn right(self) -> Self {
        Self { is_right: true, ..self }
    }

    /// Takes the transpose of A in its place.
    pub fn adjoint(self) -> Self {
        Self { is_adjoint: true, ..self }
    }
}

#[derive(Debug)]
pub enum Work<'a> {
    Factor(RawView<'a>),
    FromFactors {
        factors: RawView<'a>,
        pivots: RawView<'a>,
        sides: Sides<'a>,
        is_adjoint: bool,
    },
    /// With no sides, this is the inverse.
    Solve(RawView<'a>, Option<Sides<'a>>),
    Determinant(RawView<'a>),
}

/// Right-hand sides, as columns, in the batch of the solution.
#[derive(Debug)]
pub struct Sides<'a> {
    columns: RawView<'a>,
    /// What was done to them to that end, and is done to the solution too.
    view: View,
}

#[derive(Clone, Copy, Debug)]
enum View {
    Same,
    Vectors,
    Transposed,
}

impl View {
    fn of<D: Data>(self, tensor: RawTensor<D>) -> ordinate_tensor::Result<RawTensor<D>> {
        match self {
            Self::Same => Ok(tensor),
            Self::Vectors => unsqueezed(tensor, -1),
            Self::Transposed => transposed(tensor),
        }
    }
}

impl<'a> Sides<'a> {
    /// Checks `given` against square `matrices`. Also gives the solution's output.
    fn new(
        op: &'static str,
        matrices: &RawView<'_>,
        given: RawView<'a>,
        view: View,
    ) -> Result<(Self, Output)> {
        expect_like(op, "B", &given, matrices)?;
        let refuse = |rule| {
            let (left, right) = (matrices.shape().to_vec(), given.shape().to_vec());
            Fault::MatrixSizes { left, right, rule }.of(op)
        };
        if given.shape().is_empty() {
            return Err(refuse("`B` must be a vector, a matrix or a batch of matrices").into());
        }
        let columns = view.of(given.clone())?;
        if columns.layout().matrix().rows != matrices.layout().matrix().rows {
            return Err(refuse(match view {
                View::Transposed => "`B` must have as many columns as the matrix",
                _ => "`B` must have as many rows as the matrix",
            })
            .into());
        }
        let batch = common_batch(matrices.layout().batch_shape(), columns.layout().batch_shape())
            .ok_or_else(|| refuse("the dims before their matrices must broadcast"))?;
        let own_dims = &given.shape()[columns.layout().batch_shape().len()..];
        let output = Output::new("out", &joined(&batch, own_dims), given.dtype());
        Ok((Self { columns: in_batch(op, columns, &batch)?, view }, output))
    }
}

/// The shape of the pivots of these matrices. They are i32, so a matrix must have few enough rows.
fn pivot_shape(op: &'static str, matrices: &RawView<'_>) -> Result<Dims<usize>> {
    let matrix = matrices.layout().matrix();
    if i32::try_from(matrix.rows).is_err() {
        let shape = matrices.shape().to_vec();
        return Err(Fault::MatrixTooLarge { shape, limit: "pivots of 32 bits" }.of(op).into());
    }
    Ok(joined(matrices.layout().batch_shape(), &[matrix.rows.min(matrix.columns)]))
}

impl<'a> Spec<'a> {
    fn of_lu(
        op: &'static str,
        matrices: &RawView<'_>,
        outputs: impl IntoIterator<Item = Output>,
        work: Work<'a>,
    ) -> Result<Self> {
        pivot_shape(op, matrices)?;
        let status = work.check().map(|_| Output::status(matrices.layout().batch_shape()));
        Self::new(op, matrices.device(), outputs.into_iter().chain(status), spec::Work::Lu(work))
    }

    /// LU factors with partial pivoting. The outputs are the factors, the pivots and a status: the
    /// first pivot that is 0, from 1.
    pub fn lu_factor(matrices: RawView<'a>) -> Result<Self> {
        const OP: &str = "lu_factor";
        expect_matrices(OP, "A", &matrices, false)?;
        let factors = Output::new("LU", matrices.shape(), matrices.dtype());
        let pivots = Output::new("pivots", &pivot_shape(OP, &matrices)?, DType::I32);
        Self::of_lu(OP, &matrices, [factors, pivots], Work::Factor(matrices.clone()))
    }

    /// Solves with what [`lu_factor`](Self::lu_factor) gave. The outputs are the solution, and a
    /// status for each of the factors: the position, from 1, of the first pivot that names no row.
    pub fn lu_solve(
        factors: RawView<'a>,
        pivots: RawView<'a>,
        sides: RawView<'a>,
        SolveOptions { is_right, is_adjoint }: SolveOptions,
    ) -> Result<Self> {
        const OP: &str = "lu_solve";
        expect_matrices(OP, "LU", &factors, true)?;
        pivots.expect_dtype(OP, "pivots", &[DType::I32])?;
        pivots.expect_device(OP, "pivots", factors.device())?;
        pivots.expect_shape(OP, "pivots", &pivot_shape(OP, &factors)?)?;
        let view = match sides.shape().len() {
            1 => View::Vectors,
            _ if is_right => View::Transposed,
            _ => View::Same,
        };
        let (sides, output) = Sides::new(OP, &factors, sides, view)?;
        let (pivots, is_adjoint) = (unsqueezed(pivots, -2)?, is_adjoint != is_right);
        let work = Work::FromFactors { factors: factors.clone(), pivots, sides, is_adjoint };
        Self::of_lu(OP, &factors, [output], work)
    }

    /// Solves A X = B, or X A = B unless `is_left`. The outputs are the solution, and the status of
    /// A's [`lu_factor`](Self::lu_factor).
    ///
    /// B holds vectors if it has rank 1, or the shape of A without its last dim.
    pub fn solve(matrices: RawView<'a>, sides: RawView<'a>, is_left: bool) -> Result<Self> {
        const OP: &str = "solve";
        expect_matrices(OP, "A", &matrices, true)?;
        let rank = matrices.shape().len();
        let view = match sides.shape() {
            shape if shape.len() == 1 || shape == &matrices.shape()[..rank - 1] => View::Vectors,
            _ if is_left => View::Same,
            _ => View::Transposed,
        };
        let (sides, output) = Sides::new(OP, &matrices, sides, view)?;
        let system = if is_left { matrices.clone() } else { transposed(matrices.clone())? };
        Self::of_lu(OP, &matrices, [output], Work::Solve(system, Some(sides)))
    }

    /// The outputs are the inverse, and the status of [`lu_factor`](Self::lu_factor).
    pub fn inv(matrices: RawView<'a>) -> Result<Self> {
        expect_matrices("inv", "A", &matrices, true)?;
        let output = Output::new("out", matrices.shape(), matrices.dtype());
        Self::of_lu("inv", &matrices, [output], Work::Solve(matrices.clone(), None))
    }

    /// The one output is the determinant.
    pub fn det(matrices: RawView<'a>) -> Result<Self> {
        expect_matrices("det", "A", &matrices, true)?;
        let output = Output::new("out", matrices.layout().batch_shape(), matrices.dtype());
        Self::of_lu("det", &matrices, [output], Work::Determinant(matrices.clone()))
    }
}

impl Work<'_> {
    /// What the status means, if there is one.
    pub fn check(&self) -> Option<Check> {
        match self {
            Self::Factor(_) | Self::Solve(..) => Some(Check::Singular),
            Self::FromFactors { .. } => Some(Check::Pivots),
            Self::Determinant(_) => None,
        }
    }

    pub fn run(self, call: Call<'_>, mut written: Written<'_>) -> Result<()> {
        let output = written.take();
        match self {
            Self::Factor(input) => {
                let pivots = unsqueezed(written.take(), -2)?;
                factor(call, input, [output, pivots, as_numbers(written.take())?])
            }
            Self::FromFactors { factors, pivots, sides, is_adjoint } => {
                let outputs = [sides.view.of(output)?, as_numbers(written.take())?];
                solve(call, [factors, pivots], Some(sides.columns), outputs, is_adjoint)
            }
            Self::Solve(input, sides) => {
                let mut unused = status_for(call, &input)?;
                let [factors, pivots] = factored(call, input, as_numbers(written.take())?)?;
                let output = sides.as_ref().map_or(View::Same, |sides| sides.view).of(output)?;
                let (inputs, sides) = ([factors.view(), pivots.view()], sides.map(|s| s.columns));
                solve(call, inputs, sides, [output, unused.view_mut()], false)
            }
            Self::Determinant(input) if input.layout().is_empty() => match input.dtype() {
                DType::F32 => call.fill(output, 1f32),
                _ => call.fill(output, 1f64),
            },
            Self::Determinant(input) => {
                let mut unused = status_for(call, &input)?;
                let [factors, pivots] = factored(call, input, unused.view_mut())?;
                call.backend.determinant(call, factors.view(), pivots.view(), as_numbers(output)?)
            }
        }
    }
}

fn status_for(call: Call<'_>, matrices: &RawView<'_>) -> Result<Temporary> {
    call.temporary(&joined(matrices.layout().batch_shape(), &[1, 1]), DType::I32)
}

fn factor(call: Call<'_>, input: RawView<'_>, outputs: [RawViewMut<'_>; 3]) -> Result<()> {
    if input.layout().is_empty() {
        let [.., status] = outputs;
        return call.fill(status, 0i32);
    }
    call.backend.factor(call, input, outputs)
}

/// The factors and the pivots of square matrices.
fn factored(call: Call<'_>, input: RawView<'_>, status: RawViewMut<'_>) -> Result<[Temporary; 2]> {
    let pivot_shape = joined(input.layout().batch_shape(), &[1, input.layout().matrix().rows]);
    let mut factors = call.temporary(input.shape(), input.dtype())?;
    let mut pivots = call.temporary(&pivot_shape, DType::I32)?;
    factor(call, input, [factors.view_mut(), pivots.view_mut(), status])?;
    Ok([factors, pivots])
}

/// Solves for `sides`, or for the identity. The status is that of the pivots.
fn solve(
    call: Call<'_>,
    [factors, pivots]: [RawView<'_>; 2],
    sides: Option<RawView<'_>>,
    [mut solution, status]: [RawViewMut<'_>; 2],
    is_adjoint: bool,
) -> Result<()> {
    if pivots.layout().is_empty() {
        return call.fill(status, 0i32);
    }
    let (backend, batch) = (call.backend, Dims::from_slice(solution.layout().batch_shape()));
    let mut order = call.temporary(pivots.shape(), DType::I32)?;
    backend.row_order(call, pivots, [order.view_mut(), status], is_adjoint)?;
    if solution.layout().is_empty() {
        return Ok(());
    }
    let order = Some(in_batch(call.op, order.view(), &batch)?);
    let factors = in_batch(call.op, factors, &batch)?;
    if !is_adjoint {
        backend.gather_rows(call, sides, order, solution.reborrow())?;
        return backend.substitute(call, factors, solution, false);
    }
    // The transpose of P L U has the exchanges last.
    let mut unordered = call.staging(solution.layout(), solution.dtype())?;
    backend.gather_rows(call, sides, None, unordered.view_mut())?;
    backend.substitute(call, transposed(factors)?, unordered.view_mut(), true)?;
    backend.gather_rows(call, Some(unordered.view()), order, solution)
}

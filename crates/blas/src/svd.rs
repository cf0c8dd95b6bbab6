//! Singular value decompositions of any shape, as those of matrices that are not wide.

use ordinate_tensor::{Matrix, RawView};

use crate::{
    Output, Result, Spec,
    call::Call,
    shapes::{as_numbers, expect_matrices, joined, transposed, unsqueezed},
    spec::{self, Written},
};

#[derive(Debug)]
pub struct Work<'a> {
    input: RawView<'a>,
    has_vectors: bool,
}

impl<'a> Spec<'a> {
    /// A singular value decomposition. The outputs are U, S, Vh and a status: 1 for a matrix that
    /// is not finite, and 2 if the iteration did not converge.
    ///
    /// Without `full_matrices`, U and Vh have min(m, n) vectors each.
    pub fn svd(matrices: RawView<'a>, full_matrices: bool) -> Result<Self> {
        Self::of_svd("svd", matrices, Some(full_matrices))
    }

    /// The outputs are S and the status of [`svd`](Self::svd).
    pub fn svdvals(matrices: RawView<'a>) -> Result<Self> {
        Self::of_svd("svdvals", matrices, None)
    }

    fn of_svd(op: &'static str, input: RawView<'a>, full_matrices: Option<bool>) -> Result<Self> {
        expect_matrices(op, "A", &input, false)?;
        let (batch, Matrix { rows, columns, .. }) =
            (input.layout().batch_shape(), input.layout().matrix());
        let output =
            |name, sizes: &[usize]| Output::new(name, &joined(batch, sizes), input.dtype());
        let least = rows.min(columns);
        let counts = full_matrices.map(|full| if full { (rows, columns) } else { (least, least) });
        let outputs = [
            counts.map(|(count, _)| output("U", &[rows, count])),
            Some(output("S", &[least])),
            counts.map(|(_, count)| output("Vh", &[count, columns])),
            Some(Output::status(batch)),
        ];
        let (device, work) = (input.device(), Work { input, has_vectors: counts.is_some() });
        Self::new(op, device, outputs.into_iter().flatten(), spec::Work::Svd(work))
    }
}

impl Work<'_> {
    pub fn run(self, call: Call<'_>, mut written: Written<'_>) -> Result<()> {
        let Self { mut input, has_vectors } = self;
        let left = has_vectors.then(|| written.take());
        let values = unsqueezed(written.take(), -2)?;
        let right = has_vectors.then(|| transposed(written.take())).transpose()?;
        let status = as_numbers(written.take())?;
        let mut vectors = left.zip(right).map(<[_; 2]>::from);
        if input.layout().is_empty() {
            for basis in vectors.into_iter().flatten().filter(|basis| !basis.layout().is_empty()) {
                call.backend.gather_rows(call, None, None, basis)?;
            }
            return call.fill(status, 0i32);
        }
        let matrix = input.layout().matrix();
        if matrix.rows < matrix.columns {
            input = transposed(input)?;
            vectors = vectors.map(|[left, right]| [right, left]);
        }
        call.backend.svd(call, input, [values, status], vectors)
    }
}

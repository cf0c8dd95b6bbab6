//! A tensor as a batch of matrices, which lie in its last two dims.

use crate::{Layout, RawView, RawViewMut};

/// The status of an SVD whose matrix holds a NaN or an infinity.
pub const SVD_NOT_FINITE: i32 = 1;
/// The status of an SVD whose iteration did not settle.
pub const SVD_NOT_CONVERGED: i32 = 2;

/// The sizes of a matrix and its strides in elements. A stride that has no effect is 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Matrix {
    /// The number of rows.
    pub rows: usize,
    /// The number of columns.
    pub columns: usize,
    /// The distance from one row to the next.
    pub row_stride: isize,
    /// The distance from one column to the next.
    pub column_stride: isize,
}

impl Matrix {
    /// The same elements, with rows for columns.
    #[must_use]
    pub fn transposed(self) -> Self {
        let Self { rows, columns, row_stride, column_stride } = self;
        Self { rows: columns, columns: rows, row_stride: column_stride, column_stride: row_stride }
    }

    /// The number of elements.
    pub fn numel(self) -> usize {
        self.rows * self.columns
    }

    /// Whether the elements of a column lie closer together than those of a row.
    pub fn runs_down_columns(self) -> bool {
        self.rows > 1
            && (self.columns == 1
                || self.row_stride.unsigned_abs() < self.column_stride.unsigned_abs())
    }
}

impl Layout {
    /// The last two dims. A vector is one row, and a scalar has one row and one column.
    ///
    /// ```
    /// let layout = ordinate_tensor::Layout::contiguous("example", &[5, 2, 3])?;
    /// assert_eq!((layout.batch_shape(), layout.matrix().row_stride), (&[5][..], 3));
    /// # Ok::<(), ordinate_tensor::Error>(())
    /// ```
    pub fn matrix(&self) -> Matrix {
        let [(rows, row_stride), (columns, column_stride)] =
            [2, 1].map(|from_end| self.lane(self.rank().wrapping_sub(from_end)));
        Matrix { rows, columns, row_stride, column_stride }
    }

    /// The sizes of the dims before those of the [`matrix`](Self::matrix).
    pub fn batch_shape(&self) -> &[usize] {
        &self.shape()[..self.rank().saturating_sub(2)]
    }

    /// The number of matrices.
    pub fn batch_count(&self) -> usize {
        self.batch_shape().iter().product()
    }
}

/// `output = alpha × left × right + beta × addend`, for each matrix of a batch.
///
/// It is *well formed* if all its tensors have one float dtype, one device and one batch shape,
/// their matrices are m × k, k × n, m × n and m × n, and the output is not empty.
#[derive(Debug)]
pub struct Product<'a> {
    /// The first factors.
    pub left: RawView<'a>,
    /// The second factors.
    pub right: RawView<'a>,
    /// What is added to the products.
    pub addend: Addend<'a>,
    /// Takes the results.
    pub output: RawViewMut<'a>,
    /// Scales the products.
    pub alpha: f64,
    /// Scales the addend.
    pub beta: f64,
}

/// What is added to a [`Product`].
#[derive(Debug)]
pub enum Addend<'a> {
    /// Nothing. The output is not read.
    None,
    /// What the output held before.
    Output,
    /// Another tensor.
    Tensor(RawView<'a>),
}

impl Product<'_> {
    /// The sizes m, n and k.
    pub fn sizes(&self) -> [usize; 3] {
        let (left, right) = (self.left.layout().matrix(), self.right.layout().matrix());
        [left.rows, right.columns, left.columns]
    }

    /// Where the addend lies, if there is one.
    pub fn addend_layout(&self) -> Option<&Layout> {
        match &self.addend {
            Addend::None => None,
            Addend::Output => Some(self.output.layout()),
            Addend::Tensor(addend) => Some(addend.layout()),
        }
    }
}

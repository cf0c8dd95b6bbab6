use super::{
    divisor::Divisor,
    rows::{Nesting, Operand},
};

shared_with_device! {
    includes: ["rows"];
    const MATRIX_THREADS: u32 = 128;
    /// The threads of a block in which each has a matrix.
    const TINY_THREADS: u32 = 64;
    const LU_MOST_THREADS: u32 = 512;
    /// The most columns of a panel of a larger matrix.
    const LU_PANEL_COLUMNS: u32 = 32;
    /// The most rows of a matrix that one thread decomposes.
    const SVD_MOST_ROWS: u32 = 8;
    const SVD_SURVEY_ELEMENTS: u32 = 256;
    const SVD_NOT_FINITE: u32 = ordinate_tensor::SVD_NOT_FINITE as u32;
    const SVD_NOT_CONVERGED: u32 = ordinate_tensor::SVD_NOT_CONVERGED as u32;
    structs {
        /// The matrices of one tensor.
        struct Matrices {
            /// Finds each matrix. Its stride leads from row to row.
            batch: Operand,
            column_stride: i64,
            rows: Divisor,
            columns: Divisor,
            runs_down_columns: u32,
        }
        /// Each kernel says which tensors it uses. Only the first two are not written.
        struct MatrixParams {
            source: Matrices,
            order: Matrices,
            target: Matrices,
            status: Matrices,
            extras: Matrices[2],
            /// Matrices in each tensor.
            count: u64,
            /// A block's task is one of the `parts` of a group of `per_block` matrices.
            tasks: u64,
            parts: Divisor,
            per_block: u32,
            part_columns: u32,
            first_column: u32,
            is_adjoint: u32,
            nesting: Nesting,
        }
    }
}

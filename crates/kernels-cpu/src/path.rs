//! The ways that a top-k or a sort takes its rows.

/// How rows are mapped to vectors and threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Plan {
    pub path: Path,
    /// The rows in a batch. For columns, a multiple of the lanes.
    pub width: usize,
    /// The threads that take batches.
    pub threads: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Path {
    /// Each lane of a vector follows a row of its own.
    Columns,
    /// Each batch is copied so that its rows are contiguous, and then taken row by row.
    Tiles,
    /// Each row is read and written where it lies, by up to this many threads.
    Rows { threads: usize },
}

//! What can be wrong with an operation's arguments.

use ordinate_storage::Device;

use crate::{DType, MAX_RANK, Scalar};

/// The result of checking arguments.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// An operation that refused its arguments.
#[derive(Debug, thiserror::Error)]
#[error("{op}: {fault}")]
pub struct Error {
    op: &'static str,
    // Boxed, so that results stay small on the path that succeeds.
    fault: Box<Fault>,
}

impl Error {
    /// The name of the operation.
    pub fn op(&self) -> &'static str {
        self.op
    }

    /// What was wrong.
    pub fn fault(&self) -> &Fault {
        &self.fault
    }
}

/// The reason for an [`Error`].
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant and fields")]
pub enum Fault {
    #[error("dim {dim} is out of range for shape {shape:?}; use a dim from -{rank} to {}", rank - 1)]
    Dim { dim: isize, rank: usize, shape: Vec<usize> },
    #[error("index {index} is out of range for dim {dim} of shape {shape:?}")]
    Index { index: isize, dim: usize, shape: Vec<usize> },
    #[error("`{argument}` holds {value} at {at:?}, which is out of range; {}", valid_indices(*len))]
    IndexValue { argument: &'static str, at: Vec<usize>, value: i128, len: usize },
    #[error(
        "`index` has shape {index:?}, but must have as many dims as `{argument}`, of shape \
         {shape:?}, and be no larger{}", outside(*free)
    )]
    IndexShape { index: Vec<usize>, argument: &'static str, shape: Vec<usize>, free: Option<usize> },
    #[error("tensor {at} has shape {shape:?}, but must agree with {first:?}{}", outside(*free))]
    Join { at: usize, shape: Vec<usize>, first: Vec<usize>, free: Option<usize> },
    #[error("`tensors` is empty; give at least one")]
    NoTensors,
    #[error("`{argument}` has shape {shape:?}, but must have one dim")]
    NotVector { argument: &'static str, shape: Vec<usize> },
    #[error("{len} elements from {start} do not fit in dim {dim} of shape {shape:?}")]
    Range { start: isize, len: usize, dim: usize, shape: Vec<usize> },
    #[error(
        "k = {k} is out of range for dim {dim} of shape {shape:?}; use a k from {least} to {most}"
    )]
    K { k: usize, least: usize, most: usize, dim: usize, shape: Vec<usize> },
    #[error("`{argument}` has shape {shape:?}, but must be {wanted}")]
    MatrixShape { argument: &'static str, shape: Vec<usize>, wanted: &'static str },
    #[error("{count} outputs were given, but there are {wanted}")]
    OutputCount { count: usize, wanted: usize },
    #[error("shapes {left:?} and {right:?} do not go together; {rule}")]
    MatrixSizes { left: Vec<usize>, right: Vec<usize>, rule: &'static str },
    #[error("shape {shape:?} is too large for {limit}; split it")]
    MatrixTooLarge { shape: Vec<usize>, limit: &'static str },
    #[error(
        "matrix {matrix:?} of the batch is singular, as its pivot {pivot} is 0; the `_ex` form \
         gives a status for each matrix instead"
    )]
    Singular { matrix: Vec<usize>, pivot: usize },
    #[error(
        "entry {position} of `pivots` for matrix {matrix:?} of the batch names no row; pivots \
         count from 1, as `lu_factor` gives them"
    )]
    Pivot { matrix: Vec<usize>, position: usize },
    #[error("matrix {matrix:?} of the batch holds a NaN or an infinity; replace them first")]
    NotFinite { matrix: Vec<usize> },
    #[error("the iteration did not converge for matrix {matrix:?} of the batch; try it as f64")]
    NotConverged { matrix: Vec<usize> },
    #[error("`step` is 0; use a step of at least 1")]
    ZeroStep,
    #[error(
        "steps of {step} do not lead from {start} to {end}; use finite numbers, and a step toward the end"
    )]
    Steps { start: Scalar, end: Scalar, step: Scalar },
    #[error("dims {dims:?} must name each dim of shape {shape:?} once")]
    Permutation { dims: Vec<isize>, shape: Vec<usize> },
    #[error("rank {rank} is above the limit of {MAX_RANK}")]
    Rank { rank: usize },
    #[error("shape {shape:?} needs one stride per dim, but the strides are {strides:?}")]
    StrideCount { shape: Vec<usize>, strides: Vec<isize> },
    #[error("the size of shape {shape:?} overflows; use smaller sizes")]
    Overflow { shape: Vec<usize> },
    #[error(
        "shape {shape:?} with strides {strides:?} at offset {offset} reaches outside {}",
        capacity.map_or("any storage".into(), |n| format!("its storage of {n} elements"))
    )]
    OutsideStorage {
        shape: Vec<usize>,
        strides: Vec<isize>,
        offset: usize,
        capacity: Option<usize>,
    },
    #[error("the data is not aligned to the {} bytes of {dtype}; copy it first", dtype.size())]
    Misaligned { dtype: DType },
    #[error(
        "shape {shape:?} with strides {strides:?} may reach an element twice, so it cannot be \
         written; make it contiguous first"
    )]
    Overlap { shape: Vec<usize>, strides: Vec<isize> },
    #[error(
        "shape {shape:?} cannot become {sizes:?}; the element counts must match, with at most one size of -1"
    )]
    Sizes { shape: Vec<usize>, sizes: Vec<isize> },
    #[error("{len} elements do not fill shape {shape:?} exactly")]
    ElementCount { len: usize, shape: Vec<usize> },
    #[error(
        "shape {shape:?} cannot expand to {sizes:?}; the only negative size is -1, for an existing dim"
    )]
    Expand { shape: Vec<usize>, sizes: Vec<isize> },
    #[error(
        "shape {shape:?} with strides {strides:?} cannot be viewed as {wanted:?}; use `reshape`, which copies"
    )]
    NeedsCopy { shape: Vec<usize>, strides: Vec<isize>, wanted: Vec<usize> },
    #[error("shape {shape:?} with strides {strides:?} is not row-major; call `contiguous` first")]
    NotContiguous { shape: Vec<usize>, strides: Vec<isize> },
    #[error("shape {shape:?} does not have exactly one element; use `select` or `to_vec`")]
    NotOneElement { shape: Vec<usize> },
    #[error("`{argument}` has shape {shape:?}, which does not broadcast to {wanted:?}")]
    Broadcast { argument: &'static str, shape: Vec<usize>, wanted: Vec<usize> },
    #[error("`{argument}` has shape {shape:?}, but must have shape {wanted:?}")]
    Shape { argument: &'static str, shape: Vec<usize>, wanted: Vec<usize> },
    #[error("shapes {first:?} and {other:?} must agree outside dim {dim}")]
    LaneCount { first: Vec<usize>, other: Vec<usize>, dim: usize },
    #[error("`{argument}` is {dtype}, but must be {}", list(wanted))]
    DType { argument: &'static str, dtype: DType, wanted: Vec<DType> },
    #[error("`{argument}` is on {device}, but must be on {wanted}; move it first")]
    Device { argument: &'static str, device: Device, wanted: Device },
    #[error("`{argument}` is {value}, which {dtype} cannot hold; convert the tensor first")]
    Scalar { argument: &'static str, value: Scalar, dtype: DType },
    #[error("the pinned memory cannot be used: {cause}")]
    Unreadable { cause: String },
    #[error("indices into {len} elements do not fit in {dtype}; use i64")]
    IndexWidth { len: usize, dtype: DType },
    #[error("dims {dims:?} must name at least one dim, and none twice")]
    DimList { dims: Vec<isize> },
    #[error("the rows of shape {shape:?} are empty, so there is no answer")]
    EmptyRow { shape: Vec<usize> },
    #[error("`{argument}` is NaN; use a number")]
    NotANumber { argument: &'static str },
    #[error("{count} operands were given; give one for each of {wanted:?}")]
    OperandCount { count: usize, wanted: &'static [&'static str] },
    #[error("q = {q} is out of range; use a q from 0 to 1")]
    Quantile { q: f64 },
    #[error("`{argument}` can only be used with {needs}")]
    Unsupported { argument: &'static str, needs: &'static str },
    #[error("no output was asked for; ask for values, indices or both")]
    NoOutput,
    #[error("could not allocate {bytes} bytes of host memory; free some, or use a smaller input")]
    OutOfMemory { bytes: usize },
}

impl Fault {
    /// This fault, as an error of the named operation.
    #[cold]
    pub fn of(self, op: &'static str) -> Error {
        Error { op, fault: Box::new(self) }
    }
}

fn valid_indices(len: usize) -> String {
    match len.checked_sub(1) {
        Some(last) => format!("use a value from 0 to {last}"),
        None => "there is nothing to index".into(),
    }
}

fn outside(free: Option<usize>) -> String {
    free.map_or(String::new(), |dim| format!(" outside dim {dim}"))
}

fn list(dtypes: &[DType]) -> String {
    dtypes.iter().map(|dtype| dtype.name()).collect::<Vec<_>>().join(" or ")
}

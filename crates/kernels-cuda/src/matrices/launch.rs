//! The one launcher of the kernels that take `MatrixParams`.

use ordinate_storage::{Context, LaunchShape};
use ordinate_tensor::{DType, Layout, MergedDims, RawView, RawViewMut};

use crate::{
    Result,
    code::Kernel,
    params::{
        divisor::Divisor,
        matrices::{MATRIX_THREADS, Matrices, MatrixParams},
        rows::{Operand, Rows},
    },
    sequence::{MOST_BLOCKS, Sequence},
};

/// The tensors of a kernel, by their names in `MatrixParams`.
#[derive(Default)]
pub struct Tensors<'a> {
    pub source: Option<RawView<'a>>,
    pub order: Option<RawView<'a>>,
    pub target: Option<RawViewMut<'a>>,
    pub status: Option<RawViewMut<'a>>,
    pub extras: [Option<RawViewMut<'a>>; 2],
    pub first_column: u32,
    pub is_adjoint: bool,
}

/// How a kernel's work is spread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spread {
    /// This many threads for each matrix.
    Threads(usize),
    Groups(Groups),
}

/// Blocks that each stage some columns of a few matrices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Groups {
    pub per_block: usize,
    pub parts: usize,
    pub part_columns: usize,
    pub threads: u32,
    pub shared_bytes: usize,
}

impl Groups {
    /// Whole matrices, of which each takes `bytes`.
    pub fn whole(per_block: usize, threads: u32, bytes: usize) -> Self {
        Self { per_block, parts: 1, part_columns: 0, threads, shared_bytes: per_block * bytes }
    }
}

/// Queues a kernel's variant for `dtype`.
///
/// # Safety
///
/// The tensors are alike and include a target. With `spread` they are what the kernel assumes.
pub unsafe fn launch(
    context: &Context,
    (kernel, dtype): (Kernel, DType),
    spread: Spread,
    tensors: Tensors<'_>,
) -> Result<()> {
    let Tensors {
        source,
        order,
        target,
        status,
        extras: [first, second],
        first_column,
        is_adjoint,
    } = tensors;
    let (read, mut written) = ([source, order], [target, status, first, second]);
    let layouts: [_; 6] = std::array::from_fn(|slot| match slot.checked_sub(read.len()) {
        None => read[slot].as_ref().map(RawView::layout),
        Some(slot) => written[slot].as_ref().map(RawViewMut::layout),
    });
    let batch_shape = layouts[read.len()].expect("every kernel has a target").batch_shape();
    let (dims, dim) = (MergedDims::new(batch_shape, layouts, None), batch_shape.len());
    let mut described = layouts.map(|layout| layout.map(describe).unwrap_or_default());

    let mut sequence = Sequence::begin(context, dtype, context.device().limits()?)?;
    let mut nesting = Default::default();
    let mut rows = Rows { launch: &mut sequence.launch, dims: &dims, dim, nesting: &mut nesting };
    for (slot, matrices) in described.iter_mut().enumerate() {
        matrices.batch = match slot.checked_sub(read.len()) {
            None => rows.read(slot, read[slot].as_ref())?,
            Some(at) => rows.write(slot, written[at].as_mut())?,
        };
    }
    let [source, order, target, status, extras @ ..] = described;
    let count = dims.count();
    let (tasks, groups) = match spread {
        Spread::Threads(each) => {
            ((count * each).div_ceil(MATRIX_THREADS as usize), Groups::whole(1, MATRIX_THREADS, 0))
        }
        Spread::Groups(groups) => (count.div_ceil(groups.per_block) * groups.parts, groups),
    };
    let params = MatrixParams {
        source,
        order,
        target,
        status,
        extras,
        count: count as u64,
        tasks: tasks as u64,
        parts: Divisor::new(groups.parts as u64),
        per_block: groups.per_block as u32,
        part_columns: groups.part_columns as u32,
        first_column,
        is_adjoint: is_adjoint.into(),
        nesting,
    };
    let shape = LaunchShape {
        shared_bytes: groups.shared_bytes as u32,
        ..LaunchShape::new(params.tasks.min(MOST_BLOCKS) as u32, groups.threads)
    };
    // SAFETY: passed on to the caller.
    unsafe { sequence.run(kernel, shape, &params) }
}

fn describe(layout: &Layout) -> Matrices {
    let matrix = layout.matrix();
    Matrices {
        batch: Operand::default(),
        column_stride: matrix.column_stride as i64,
        rows: Divisor::new(matrix.rows as u64),
        columns: Divisor::new(matrix.columns as u64),
        runs_down_columns: matrix.runs_down_columns().into(),
    }
}

/// Queues the listing of where each matrix starts, for a library that takes arrays of pointers.
///
/// # Safety
///
/// The tensors are alike, but that `matrices` may have any dtype. `list` has one u64 for each.
pub unsafe fn addresses(
    context: &Context,
    matrices: RawView<'_>,
    list: RawViewMut<'_>,
) -> Result<()> {
    let tensors = Tensors { source: Some(matrices), target: Some(list), ..Tensors::default() };
    // SAFETY: passed on to the caller.
    unsafe { launch(context, (Kernel::MatrixAddresses, DType::I32), Spread::Threads(1), tensors) }
}

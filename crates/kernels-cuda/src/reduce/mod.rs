//! Reductions: from a checked request to one launch, or two if rows are split.

mod folds;
mod plan;

use ordinate_storage::{Context, Launch, LaunchShape};
use ordinate_tensor::{Dims, MergedDims, RawViewMut, ReduceParts, ReduceRequest};

use self::plan::{Dim, Path, Plan, Problem, Split, block_threads, joining_team};
use crate::{
    Origin, Result,
    code::Kernel,
    params::{
        divisor::Divisor,
        reduce::{REDUCE_THREADS, REDUCE_TOTAL_BYTES, ReduceDim, ReduceParams, ReduceWalk},
    },
    sequence::{MOST_BLOCKS, Sequence, batches},
};

/// Queues a reduction on the context's stream.
pub fn reduce(context: &Context, request: ReduceRequest<'_>) -> Result<()> {
    let Some(mut work) = request.into_parts() else { return Ok(()) };
    let limits = context.device().limits()?;
    let mut sequence = Sequence::begin(context, work.input.dtype(), limits)?;
    let mut params = ReduceParams::default();
    let kernels = folds::set_up(&work, &mut params);
    declare(&mut work, &mut sequence.launch, &mut params)?;
    let (rows, elements) = (&input_dims(&work.rows), &input_dims(&work.elements));
    let width = work.input.dtype().size() as u64;
    let plan = Plan::choose(&Problem { rows, elements, width, address: params.input }, limits);
    describe(&mut work, &plan, &mut params);

    let Split { team, parts, .. } = plan.split;
    let mut shape = LaunchShape::new(0, REDUCE_THREADS);
    let kernel = match plan.path {
        Path::Long { in_cluster } => {
            if in_cluster {
                (shape.cluster, params.in_cluster) = (parts as u32, 1);
            }
            kernels.long
        }
        Path::Rows => {
            shape.threads = block_threads(team) as u32;
            kernels.rows
        }
        Path::Packed { rows, columns } => {
            (params.packed_rows, params.packed_columns) = (rows, columns);
            shape.shared_bytes = rows * (params.run_len * width) as u32 + 16;
            kernels.packed
        }
        Path::Columns => {
            params.groups = Divisor::new(plan.groups);
            kernels.columns
        }
    };
    let needs_join = parts > 1 && params.in_cluster == 0;
    if needs_join {
        let totals = params.rows.count.saturating_mul(parts);
        [params.totals] = sequence.scratch([totals.saturating_mul(REDUCE_TOTAL_BYTES.into())])?;
    }
    // SAFETY: the parameters describe the checked request's tensors, and the plan was made for them.
    unsafe { run(&mut sequence, kernel, plan.groups * parts, shape, &mut params)? };
    if !needs_join {
        return Ok(());
    }
    let team = joining_team(parts);
    let threads = block_threads(team);
    params.team_shift = team.ilog2();
    let blocks = params.rows.count.div_ceil(threads / team);
    let shape = LaunchShape::new(0, threads as u32);
    // SAFETY: as above. The first kernel has written the total of every part.
    unsafe { run(&mut sequence, kernels.join, blocks, shape, &mut params) }
}

/// Queues any number of blocks.
///
/// # Safety
///
/// As for [`Sequence::run`].
unsafe fn run(
    sequence: &mut Sequence,
    kernel: Kernel,
    blocks: u64,
    shape: LaunchShape,
    params: &mut ReduceParams,
) -> Result<()> {
    let most = MOST_BLOCKS - MOST_BLOCKS % u64::from(shape.cluster.max(1));
    for (first, blocks) in batches(0, blocks, most) {
        params.first_block = first;
        let blocks = blocks as u32;
        // SAFETY: passed on to the caller.
        unsafe { sequence.follow(kernel, LaunchShape { blocks, ..shape }, params)? };
    }
    Ok(())
}

/// Declares the tensors to the launch, and tells `params` where they start.
fn declare(
    work: &mut ReduceParts<'_>,
    launch: &mut Launch,
    params: &mut ReduceParams,
) -> Result<()> {
    params.input = Origin::read(launch, &work.input)?.address;
    (params.values, params.value_width) = output(launch, work.values.as_mut())?;
    (params.indices, params.index_width) = output(launch, work.indices.as_mut())?;
    Ok(())
}

/// Tells `params` of the walks, and of how the plan shares them.
fn describe(work: &mut ReduceParts<'_>, plan: &Plan, params: &mut ReduceParams) {
    let Split { run_dim, team, crew, piece_len, pieces, parts, part_pieces } = plan.split;
    (params.team_shift, params.crew_shift) = (team.ilog2(), crew.ilog2());
    (params.pieces, params.piece_len) = (pieces, piece_len as u32);
    (params.parts, params.part_pieces) = (Divisor::new(parts), part_pieces as u32);
    params.in_vectors = plan.in_vectors.into();

    let (width, runs) = (work.input.dtype().size() as u32, &mut work.elements);
    let (len, [stride, position_step]) =
        if runs.dims().is_empty() { (1, [0; 2]) } else { runs.remove(run_dim) };
    (params.run_len, params.position_step) = (len as u64, position_step as u64);
    params.stride = stride as i64 * i64::from(width);
    let widths = [width, params.value_width, params.index_width];
    params.rows = walk(&work.rows, widths, &mut params.dims, 0);
    params.runs = walk(runs, [width, 1], &mut params.dims, params.rows.end_dim);
    params.run_count = Divisor::new(params.runs.count.max(1));
}

/// The address of an output's first element and its width, or zeros.
fn output(launch: &mut Launch, output: Option<&mut RawViewMut<'_>>) -> Result<(u64, u32)> {
    let Some(output) = output else { return Ok((0, 0)) };
    let Origin { address, width } = Origin::write(launch, output)?;
    Ok((address, width as u32))
}

/// Scales the strides by `units`, and puts the inner dims in `table` from `first_dim`.
fn walk<const N: usize>(
    merged: &MergedDims<N>,
    units: [u32; N],
    table: &mut [ReduceDim],
    first_dim: u32,
) -> ReduceWalk {
    let scaled = |strides: &[isize; N]| {
        std::array::from_fn(|i| strides.get(i).map_or(0, |&step| step as i64 * i64::from(units[i])))
    };
    let count = merged.count() as u64;
    let mut walk = ReduceWalk { count, first_dim, end_dim: first_dim, ..Default::default() };
    if let Some(((_, strides), inner)) = merged.dims().split_first().filter(|_| count > 0) {
        walk.strides = scaled(strides);
        for (size, strides) in inner.iter().rev() {
            let size = Divisor::new(*size as u64);
            table[walk.end_dim as usize] = ReduceDim { size, strides: scaled(strides) };
            walk.end_dim += 1;
        }
    }
    walk
}

fn input_dims<const N: usize>(merged: &MergedDims<N>) -> Dims<Dim> {
    merged.dims().iter().map(|(size, strides)| (*size as u64, strides[0] as i64)).collect()
}

//! Reductions: from a checked request to one launch, or two if rows are split.

mod folds;
mod plan;

use ordinate_storage::{Context, Launch, LaunchShape};
use ordinate_tensor::{MergedDims, RawViewMut, ReduceParts, ReduceRequest};

use self::plan::{Path, Plan, Problem, Side, Split, block_threads, joining_team};
use crate::{
    Result,
    code::Kernel,
    params::{
        divisor::Divisor,
        reduce::{REDUCE_THREADS, REDUCE_TOTAL_BYTES, ReduceDim, ReduceParams, ReduceWalk},
    },
    sequence::{MOST_BLOCKS, Sequence},
};

/// Queues a reduction on the context's stream.
pub fn reduce(context: &Context, request: ReduceRequest<'_>) -> Result<()> {
    let Some(mut work) = request.into_parts() else { return Ok(()) };
    let limits = context.device().limits()?;
    let mut sequence = Sequence::begin(context, work.input.dtype(), limits)?;
    let mut params = ReduceParams::default();
    let kernels = folds::set_up(&work, &mut params);
    let problem = describe(&mut work, &mut sequence.launch, &mut params)?;
    let plan = Plan::choose(&problem, limits);

    let Split { team, crew, cuts, piece_len, pieces, parts, part_pieces } = plan.split;
    (params.team_shift, params.crew_shift) = (team.ilog2(), crew.ilog2());
    (params.cuts, params.piece_len) = (Divisor::new(cuts), piece_len as u32);
    (params.parts, params.part_pieces) = (Divisor::new(parts), part_pieces as u32);
    (params.pieces, params.in_vectors) = (pieces, plan.in_vectors.into());
    let mut shape = LaunchShape::new(0, REDUCE_THREADS);
    let kernel = match plan.path {
        Path::Rows { in_cluster } => {
            shape.threads = block_threads(team) as u32;
            if in_cluster {
                (shape.cluster, params.in_cluster) = (parts as u32, 1);
            }
            kernels.rows
        }
        Path::Packed { rows } => {
            params.packed_rows = rows;
            shape.shared_bytes = rows * (params.run_len * problem.width) as u32 + 16;
            kernels.packed
        }
        Path::Columns => {
            params.groups = Divisor::new(plan.groups);
            kernels.columns
        }
    };
    let needs_join = parts > 1 && params.in_cluster == 0;
    if needs_join {
        let totals = problem.rows.count.saturating_mul(parts);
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
    let blocks = problem.rows.count.div_ceil(threads / team);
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
    for first in (0..blocks).step_by(most as usize) {
        params.first_block = first;
        let blocks = most.min(blocks - first) as u32;
        // SAFETY: passed on to the caller.
        unsafe { sequence.follow(kernel, LaunchShape { blocks, ..shape }, params)? };
    }
    Ok(())
}

/// Declares the tensors to the launch, and tells `params` where their elements lie.
fn describe(
    parts: &mut ReduceParts<'_>,
    launch: &mut Launch,
    params: &mut ReduceParams,
) -> Result<Problem> {
    let width = parts.input.dtype().size() as u32;
    params.input =
        launch.read(*parts.input.data())? + parts.input.layout().offset() as u64 * u64::from(width);
    (params.values, params.value_width) = output(launch, parts.values.as_mut())?;
    (params.indices, params.index_width) = output(launch, parts.indices.as_mut())?;
    let widths = [width, params.value_width, params.index_width];
    params.rows = walk(&parts.rows, widths, &mut params.dims, 0);
    let (rows, elements) = (side(&parts.rows, width), side(&parts.elements, width));
    let (len, [stride, position_step]) = parts.elements.pop_inner();
    params.runs = walk(&parts.elements, [width, 1], &mut params.dims, params.rows.end_dim);
    (params.run_len, params.position_step) = (len as u64, position_step as u64);
    params.stride = stride as i64 * i64::from(width);
    Ok(Problem { rows, elements, width: width.into(), address: params.input })
}

/// The address of an output's first element and its width, or zeros.
fn output(launch: &mut Launch, output: Option<&mut RawViewMut<'_>>) -> Result<(u64, u32)> {
    let Some(output) = output else { return Ok((0, 0)) };
    let width = output.dtype().size();
    // SAFETY: each fold writes values of the dtype that the request checked.
    let storage = launch.write(&mut unsafe { output.bytes_mut() })?;
    Ok((storage + (output.layout().offset() * width) as u64, width as u32))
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

fn side<const N: usize>(merged: &MergedDims<N>, width: u32) -> Side {
    let (&(inner, strides), outer) = merged.dims().split_last().unwrap_or((&(1, [0; N]), &[]));
    let bytes = |(_, strides): &(usize, [isize; N])| strides[0] as u64;
    let outer_strides = outer.iter().map(bytes).fold(0, |all, bits| all | bits) << width.ilog2();
    Side {
        count: merged.count() as u64,
        inner: inner as u64,
        stride: strides[0] as i64,
        outer_strides,
    }
}

//! Mode: from a checked request to the launches of a strategy.

mod plan;
mod strategy;

use std::hash::{BuildHasher, RandomState};

use ordinate_storage::{Context, DeviceLimits, LaunchShape};
use ordinate_tensor::{MergedDims, ModeRequest, Order};
pub use strategy::{ModeProblem, ModeSegments, ModeStrategy};

use crate::{
    Error, Result,
    code::Kernel,
    params::{
        mode::{
            LIST_GROUPS, MODE_ITEMS, MODE_THREAD_BLOCK, ModeCandidate, ModeParams, ModeProgress,
        },
        order::KeyOrder,
        rows::{Nesting, Operand, Rows, Sink, Source, adjacent_rows},
        sort::SortJob,
    },
    sequence::{MOST_BLOCKS, Sequence, batches, check_limits},
    sort::{SortProblem, Sorter},
};

/// Blocks take row after row, since starting one costs as much as a short row does.
const BLOCKS_PER_MULTIPROCESSOR: u64 = 128;

/// Queues a mode on the context's stream.
pub fn mode(context: &Context, request: ModeRequest<'_>) -> Result<()> {
    mode_with(context, request, context.device().limits()?, ModeStrategy::choose)
}

/// Queues a mode by a strategy of the caller's choice, to tune or to test.
///
/// `limits` may be below the GPU's own. The result is the same for every strategy that
/// [serves](ModeStrategy::serves).
pub fn mode_with(
    context: &Context,
    request: ModeRequest<'_>,
    limits: &DeviceLimits,
    choose: impl FnOnce(&ModeProblem, &DeviceLimits) -> ModeStrategy,
) -> Result<()> {
    check_limits(limits)?;
    let Some(mut parts) = request.into_parts() else { return Ok(()) };
    let input = &parts.input;
    let outputs =
        [&parts.values, &parts.indices].map(|output| output.as_ref().map(|output| output.layout()));
    let layouts = [Some(input.layout()), outputs[0], outputs[1], None, None];
    let dims = MergedDims::new(input.shape(), layouts, Some(parts.dim));
    let (len, stride) = input.layout().lane(parts.dim);
    let len = len as u64;
    let problem = ModeProblem { rows: dims.count() as u64, len, width: input.dtype().size() };
    let strategy = choose(&problem, limits);
    if !strategy.serves(&problem, limits) {
        return Err(Error::ModeStrategy { strategy, problem });
    }

    let mut sequence = Sequence::begin(context, input.dtype(), limits)?;
    let mut nesting = Nesting::default();
    let mut rows =
        Rows { launch: &mut sequence.launch, dims: &dims, dim: parts.dim, nesting: &mut nesting };
    let params = ModeParams {
        source: Source { data: rows.read(0, Some(input))?, len, ..Source::default() },
        sink: Sink {
            values: rows.write(1, parts.values.as_mut())?,
            indices: rows.write(2, parts.indices.as_mut())?,
        },
        order: KeyOrder::new(input.dtype(), Order::default()),
        rows: problem.rows,
        seed: RandomState::new().hash_one(()),
        nesting,
        ..ModeParams::default()
    };
    let mut job = Job { sequence, params, problem };
    // SAFETY: the parameters describe the checked request's tensors, and the strategy serves it.
    unsafe {
        match strategy {
            ModeStrategy::Thread => job.by_thread(),
            ModeStrategy::Block { threads, slots } => job.by_block(threads, slots, limits),
            ModeStrategy::Segments(plan) => {
                job.by_segments(plan, adjacent_rows(&dims, stride), limits)
            }
        }
    }
}

/// Each unsafe method needs parameters that describe tensors of the sequence, and the arguments of
/// a strategy that serves the problem.
struct Job {
    sequence: Sequence,
    params: ModeParams,
    problem: ModeProblem,
}

impl Job {
    unsafe fn by_thread(&mut self) -> Result<()> {
        let kernel = match self.problem.len {
            ..=8 => Kernel::ModeThread8,
            9..=32 => Kernel::ModeThread32,
            _ => Kernel::ModeThread64,
        };
        for params in self.batches(MOST_BLOCKS * u64::from(MODE_THREAD_BLOCK)) {
            let blocks = params.rows.div_ceil(MODE_THREAD_BLOCK.into());
            let shape = self.shape(blocks, MODE_THREAD_BLOCK, 0);
            // SAFETY: passed on to the caller.
            unsafe { self.sequence.run(kernel, shape, &params)? };
        }
        Ok(())
    }

    unsafe fn by_block(&mut self, threads: u32, slots: u32, limits: &DeviceLimits) -> Result<()> {
        self.params.slots = slots;
        let blocks = BLOCKS_PER_MULTIPROCESSOR * u64::from(limits.multiprocessors);
        let shape = self.shape(blocks.min(self.problem.rows), threads, slots);
        let is_short = self.problem.len <= (threads * MODE_ITEMS / 2).into();
        let kernel = if is_short { Kernel::ModeBlockHalf } else { Kernel::ModeBlock };
        // SAFETY: the shared memory holds the table, and the caller vouches for the rest.
        unsafe { self.sequence.run(kernel, shape, &self.params) }
    }

    unsafe fn by_segments(
        &mut self,
        plan: ModeSegments,
        adjacent_rows: u64,
        limits: &DeviceLimits,
    ) -> Result<()> {
        let ModeProblem { rows, len, width } = self.problem;
        let (rows, may_sort) = (rows.min(plan.batch_rows.into()), len > plan.most_unlisted);
        let sorted_row_bytes = (len * u64::from(may_sort))
            .saturating_mul(width as u64)
            .div_ceil(128)
            .saturating_mul(128);
        let sorted = self.set_up_segments(plan, rows, sorted_row_bytes)?;
        let problem =
            SortProblem { rows, len, width, position_width: 0, adjacent_rows, whole_rows: false };
        let mut sorter = may_sort.then(|| Sorter::new(problem, limits));
        let partition = if self.problem.has_wide_counts() {
            Kernel::ModePartitionWide
        } else {
            Kernel::ModePartition
        };

        for mut params in self.batches(rows) {
            params.sorted = Operand::scratch(sorted, width, sorted_row_bytes, params.first_row);
            let segments = params.rows * u64::from(params.segments);
            let [listing, reading] =
                [plan.list_slots, 0].map(|slots| self.shape(segments, plan.threads, slots));
            let joining = LaunchShape {
                shared_bytes: plan.slots * self.problem.row_slot_bytes(),
                ..self.shape(params.rows * u64::from(plan.parts), 1024, 0)
            };
            let sequence = &mut self.sequence;
            // SAFETY: the scratch was sized for these shapes, and the caller vouches for the rest.
            unsafe {
                sequence.follow(Kernel::ModeList, listing, &params)?;
                sequence.follow(partition, joining, &params)?;
                if let Some(sorter) = &mut sorter {
                    sorter.run(sequence, sort_job(&params), &params.nesting)?;
                    sequence.follow(Kernel::ModeRuns, reading, &params)?;
                }
                sequence.follow(Kernel::ModeFinish, reading, &params)?;
            }
        }
        Ok(())
    }

    /// Fills in the plan, and the scratch for `rows` rows. Gives the address of the sorted ones.
    fn set_up_segments(
        &mut self,
        plan: ModeSegments,
        rows: u64,
        sorted_row_bytes: u64,
    ) -> Result<u64> {
        let ModeSegments { segment_len, list_slots, parts, slots, most_unlisted, .. } = plan;
        let segments = self.problem.len.div_ceil(segment_len.into()) as u32;
        let lists = rows * u64::from(segments);
        let entries = lists * u64::from(list_slots);
        let [list_ends, list_keys, list_counts, candidates, progress, sorted] =
            self.sequence.scratch([
                lists * u64::from(4 * LIST_GROUPS),
                entries * u64::from(self.problem.key_bytes()),
                entries * 4,
                rows * u64::from(parts.max(segments)) * size_of::<ModeCandidate>() as u64,
                rows * size_of::<ModeProgress>() as u64,
                rows.saturating_mul(sorted_row_bytes),
            ])?;
        let partition_keys = strategy::comfortable_keys(slots);
        self.params = ModeParams {
            slots,
            list_slots,
            segment_len,
            segments,
            parts,
            partition_keys,
            most_unlisted,
            list_ends,
            list_keys,
            list_counts,
            candidates,
            progress,
            ..self.params
        };
        Ok(sorted)
    }

    /// The parameters of each batch of at most `rows` rows.
    fn batches(&self, rows: u64) -> impl Iterator<Item = ModeParams> + use<> {
        let params = self.params;
        batches(0, params.rows, rows).map(move |(first_row, rows)| ModeParams {
            first_row,
            rows,
            ..params
        })
    }

    /// A grid whose blocks each have a table of `slots` slots.
    fn shape(&self, blocks: u64, threads: u32, slots: u32) -> LaunchShape {
        let shared_bytes = slots * self.problem.slot_bytes();
        LaunchShape { shared_bytes, ..LaunchShape::new(blocks as u32, threads) }
    }
}

/// The sort of a batch, in which rows that need none have an empty window.
fn sort_job(params: &ModeParams) -> SortJob {
    let &ModeParams { source, order, first_row, rows, progress, sorted, .. } = params;
    let lengths = Operand::scratch(progress, 8, size_of::<ModeProgress>() as u64, first_row);
    SortJob {
        source: Source { lengths, ..source },
        positions: Operand::default(),
        sink: Sink { values: sorted, indices: Operand::default() },
        order,
        first_row,
        rows,
    }
}

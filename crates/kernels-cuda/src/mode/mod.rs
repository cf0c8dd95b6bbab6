//! Mode: from a checked request to the launches of a strategy.

mod plan;
mod strategy;

use std::hash::{BuildHasher, RandomState};

use ordinate_storage::{Context, DeviceLimits, LaunchShape};
use ordinate_tensor::{MergedDims, ModeRequest, Order};
pub use strategy::{ModeJoin, ModeProblem, ModeStrategy};

use crate::{
    Error, Result,
    code::Kernel,
    params::{
        mode::{MODE_THREAD_BLOCK, ModeCandidate, ModeFinish, ModeParams},
        order::KeyOrder,
        rows::{Nesting, Rows, Sink, Source},
    },
    sequence::Sequence,
};

/// The rows of one launch with a thread for each.
const THREAD_BATCH: u64 = 1 << 31;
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
    let Some(mut parts) = request.into_parts() else { return Ok(()) };
    let input = &parts.input;
    let outputs =
        [&parts.values, &parts.indices].map(|output| output.as_ref().map(|output| output.layout()));
    let layouts = [Some(input.layout()), outputs[0], outputs[1], None, None];
    let dims = MergedDims::new(input.shape(), layouts, Some(parts.dim));
    let len = input.shape()[parts.dim] as u64;
    let problem = ModeProblem { rows: dims.count() as u64, len, width: input.dtype().size() };
    let strategy = choose(&problem, limits);
    if !strategy.serves(&problem, limits) {
        return Err(Error::ModeStrategy { strategy, problem });
    }

    let mut sequence = Sequence::begin(context, problem.width, limits)?;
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
            ModeStrategy::Segments { threads, segment_len, list_slots, batch_rows, join } => {
                (job.params.segment_len, job.params.list_slots) = (segment_len, list_slots);
                job.by_segments(threads, problem.rows.min(batch_rows.into()), join)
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
        let kernel = if self.problem.len <= 8 { Kernel::ModeThread8 } else { Kernel::ModeThread32 };
        for params in self.batches(THREAD_BATCH) {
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
        // SAFETY: the shared memory holds the table, and the caller vouches for the rest.
        unsafe { self.sequence.run(Kernel::ModeBlock, shape, &self.params) }
    }

    unsafe fn by_segments(&mut self, threads: u32, batch_rows: u64, join: ModeJoin) -> Result<()> {
        let params = &mut self.params;
        params.segments = self.problem.len.div_ceil(params.segment_len.into()) as u32;
        (params.joiners, params.slots, params.global_slots) = match join {
            ModeJoin::Partitions { parts, slots } => (parts, slots, 0),
            ModeJoin::Global => {
                (params.segments, strategy::tile_slots(threads), self.problem.global_slots())
            }
        };
        params.partition_keys = strategy::comfortable_keys(params.slots);
        self.allocate(batch_rows)?;
        for params in self.batches(batch_rows) {
            let per_segment =
                |slots| self.shape(params.rows * u64::from(params.segments), threads, slots);
            let joining: &[_] = match join {
                ModeJoin::Partitions { parts, slots } => &[(
                    Kernel::ModePartition,
                    self.shape(params.rows * u64::from(parts), 1024, slots),
                )],
                ModeJoin::Global => &[
                    (Kernel::ModeClear, per_segment(0)),
                    (Kernel::ModeInsert, per_segment(params.slots)),
                ],
            };
            let (list, finish) = (
                (Kernel::ModeList, per_segment(params.list_slots)),
                (Kernel::ModeFinish, per_segment(0)),
            );
            for &(kernel, shape) in [&[list], joining, &[finish]].into_iter().flatten() {
                // SAFETY: the scratch was sized for these shapes, and the caller vouches for the rest.
                unsafe { self.sequence.follow(kernel, shape, &params)? };
            }
        }
        Ok(())
    }

    fn allocate(&mut self, rows: u64) -> Result<()> {
        let (params, key_bytes) = (&mut self.params, u64::from(self.problem.key_bytes()));
        let lists = rows * u64::from(params.segments);
        let list_slots = lists * u64::from(params.list_slots);
        let global_slots = rows.saturating_mul(params.global_slots);
        [
            params.list_lens,
            params.list_keys,
            params.list_counts,
            params.candidates,
            params.finishes,
            params.global_keys,
            params.global_repeats,
        ] = self.sequence.scratch([
            lists * 4,
            list_slots * key_bytes,
            list_slots * 4,
            rows * u64::from(params.joiners) * size_of::<ModeCandidate>() as u64,
            rows * size_of::<ModeFinish>() as u64,
            global_slots.saturating_mul(key_bytes),
            global_slots.saturating_mul(8),
        ])?;
        Ok(())
    }

    /// The parameters of each batch of at most `rows` rows.
    fn batches(&self, rows: u64) -> impl Iterator<Item = ModeParams> + use<> {
        let params = self.params;
        (0..params.rows).step_by(rows as usize).map(move |first_row| ModeParams {
            first_row,
            rows: rows.min(params.rows - first_row),
            ..params
        })
    }

    /// A grid whose blocks each have a table of `slots` slots.
    fn shape(&self, blocks: u64, threads: u32, slots: u32) -> LaunchShape {
        let shared_bytes = slots * self.problem.slot_bytes();
        LaunchShape { shared_bytes, ..LaunchShape::new(blocks as u32, threads) }
    }
}

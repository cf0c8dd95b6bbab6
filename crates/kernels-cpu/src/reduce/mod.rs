//! Reductions, in tiles of some rows by some of their elements, whose totals merge pairwise.
//!
//! The sizes and strides alone decide the tiles and the order of the merges. Only the folds' inner
//! loops are generic.

mod cascade;
mod extreme;
mod fold;
mod lines;
mod loops;
mod outputs;
mod plan;
mod sums;
#[cfg(test)]
mod tests;

use std::ops::Range;

use fearless_simd::Level;
use ordinate_storage::Device;
use ordinate_tensor::{DType, Fold, ReduceParts, ReduceRequest, Result, with_bits};

use self::{
    cascade::Cascade,
    extreme::Extreme,
    fold::{Kernel, SPARE_WORDS, Work},
    lines::{Input, Staging},
    outputs::Outputs,
    plan::{Batch, Plan, Tile},
    sums::{Deviations, Nonzeros, with_floats, with_integers},
};
use crate::{
    buffer::{Buffer, Fallible},
    parallel::{self, num_threads},
    simd::CACHE_LINE,
};

const BYTES_PER_THREAD: usize = 256 << 10;

/// Runs a reduction whose tensors are on the CPU.
///
/// ```
/// use ordinate_tensor::{RawView, RawViewMut, ReduceSpec, Reduction, RowDims};
/// let rows = RawView::from_slice(&[1, 2, 3, 4], &[2, 2])?;
/// let mut sums = [0i64; 2];
/// let spec = ReduceSpec::new("sum", rows, Reduction::Sum, RowDims::Some(&[1]), false, None)?;
/// let values = RawViewMut::from_slice(&mut sums, &[2])?;
/// ordinate_kernels_cpu::reduce(spec.into_request(Some(values), None)?)?;
/// assert_eq!(sums, [3, 7]);
/// # Ok::<(), ordinate_tensor::Error>(())
/// ```
pub fn reduce(request: ReduceRequest<'_>) -> Result<()> {
    let Some(parts) = request.into_parts() else { return Ok(()) };
    let bytes = parts.input.layout().numel().saturating_mul(parts.input.dtype().size());
    run(parts, Level::new(), parallel::threads_for(bytes, BYTES_PER_THREAD, num_threads()))
}

fn run(mut parts: ReduceParts<'_>, level: Level, threads: usize) -> Result<()> {
    let (op, fold, dtype) = (parts.op, parts.fold, parts.input.dtype());
    parts.input.expect_device(op, "input", Device::Cpu)?;
    let (input, has_indices) = (Input::new(&parts.input, level)?, parts.indices.is_some());
    let outputs = Outputs::new(parts.values.as_mut(), parts.indices.as_mut(), fold)?;
    let run = |kernel: &dyn Kernel| {
        let plan = &Plan::new(parts.rows, parts.elements, kernel.knack(), dtype.size());
        Job { kernel, plan, input, outputs }.run(threads)
    };
    match fold {
        Fold::Extreme(order) => {
            with_bits!(dtype, B => run(&Extreme::<B>::new(dtype, order, has_indices)))
        }
        Fold::Nonzeros { at_least } => {
            with_bits!(dtype, B => run(&Nonzeros::<B>::new(dtype, at_least)))
        }
        Fold::Deviations { divisor, root } => run(&Deviations { divisor, root }),
        Fold::WrappingSum | Fold::WrappingProduct => with_integers(fold, run),
        _ if dtype == DType::F64 => with_floats::<f64>(fold, run),
        _ => with_floats::<f32>(fold, run),
    }
    .map_err(|error| error.of(op))
}

/// The plan and the tensors of one request.
struct Job<'a> {
    kernel: &'a dyn Kernel,
    plan: &'a Plan,
    input: Input<'a>,
    outputs: Outputs<'a>,
}

/// One thread's memory.
#[derive(Default)]
struct Scratch {
    totals: Buffer<u8>,
    staging: Staging,
    spare: Buffer<u64>,
}

impl Job<'_> {
    fn run(&self, threads: usize) -> Fallible {
        let (batches, tiles) = (self.plan.batches(), self.plan.tiles());
        // A part of a power of two tiles is a subtree of the merges, so splitting changes no bit.
        let part_len = parallel::task_size(batches * tiles, threads).next_power_of_two();
        if part_len < tiles {
            return self.run_in_parts(threads, part_len);
        }
        let tasks = parallel::ranges(batches, parallel::task_size(batches, threads));
        parallel::try_for_each(threads, tasks, |scratch: &mut Scratch, task| {
            self.plan.for_each_batch(task, |batch| {
                let (totals, spare) = self.totals(scratch, batch, 0..tiles)?;
                // SAFETY: the batch is the plan's, and no other task has it.
                unsafe { self.outputs.write(self.kernel, batch, totals, spare) };
                Ok(())
            })
        })
    }

    /// Threads share each of a few batches.
    fn run_in_parts(&self, threads: usize, part_len: usize) -> Fallible {
        let (batches, tiles, pitch) = (self.plan.batches(), self.plan.tiles(), self.pitch());
        let (parts, mut buffer) = (tiles.div_ceil(part_len), Buffer::<u8>::default());
        let partial = buffer.take(batches * parts * pitch)?;
        let tasks = partial.chunks_mut(pitch).enumerate();
        parallel::try_for_each(threads, tasks, |scratch: &mut Scratch, (task, partial)| {
            let (batch, first) = (task / parts, task % parts * part_len);
            self.plan.for_each_batch(batch..batch + 1, |batch| {
                let (totals, _) =
                    self.totals(scratch, batch, first..tiles.min(first + part_len))?;
                partial[..totals.len()].copy_from_slice(totals);
                Ok(())
            })
        })?;

        let (mut partial, mut scratch) = (partial.chunks(pitch), Scratch::default());
        self.plan.for_each_batch(0..batches, |batch| {
            let mut cascade = self.cascade(&mut scratch.totals, batch, parts)?;
            for totals in partial.by_ref().take(parts) {
                cascade.push(|next| next.copy_from_slice(&totals[..next.len()]));
            }
            let spare = scratch.spare.take(batch.count)?;
            // SAFETY: the batch is the plan's, and the other threads are done.
            unsafe { self.outputs.write(self.kernel, batch, cascade.finish(), spare) };
            Ok(())
        })
    }

    /// The bytes between the totals of two batches.
    fn pitch(&self) -> usize {
        (self.plan.tile_rows * self.kernel.total_bytes()).next_multiple_of(CACHE_LINE)
    }

    fn cascade<'s>(
        &'s self,
        buffer: &'s mut Buffer<u8>,
        batch: Batch,
        count: usize,
    ) -> Fallible<Cascade<'s>> {
        Cascade::new(self.kernel, buffer, batch.count, self.pitch(), count)
    }

    /// Each row's total over some of its batch's tiles, and some spare words.
    fn totals<'s>(
        &'s self,
        scratch: &'s mut Scratch,
        batch: Batch,
        tiles: Range<usize>,
    ) -> Fallible<(&'s [u8], &'s mut [u64])> {
        let mut cascade = self.cascade(&mut scratch.totals, batch, tiles.len())?;
        let spare = scratch.spare.take(SPARE_WORDS * batch.count.next_multiple_of(8))?;
        self.plan.for_each_tile(batch, tiles, |tile| {
            // SAFETY: the plan's tiles lie within the input.
            let lines = unsafe { self.input.lines(&tile, &mut scratch.staging) }?;
            let Tile { position, position_step, .. } = tile;
            let work = &mut Work { lines, position, position_step, spare };
            cascade.push(|totals| match self.plan.lines_are_rows {
                true => self.kernel.along(work, totals),
                false => self.kernel.across(work, totals),
            });
            Ok(())
        })?;
        Ok((cascade.finish(), spare))
    }
}

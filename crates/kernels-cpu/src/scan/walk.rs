//! Cuts a tensor into strips of neighbouring rows, and those into pieces along their length.
//!
//! The cuts along a row follow from the layout alone, and the totals of its pieces are joined in
//! their order, so results do not depend on how threads share the work.

use std::ops::Range;

use bytemuck::Pod;
use ordinate_tensor::{MergedDims, ScanDims};

use super::stage::GROUP;
use crate::{
    buffer::{Buffer, Fallible},
    parallel::{self, ranges, task_size},
};

/// The most elements in a piece, which stays in the L2 cache.
const PIECE: usize = 32 << 10;
/// The elements in a piece of short rows, which stays in the L1 cache.
const SMALL_PIECE: usize = 4 << 10;
/// The most rows in a strip.
pub const MOST_LANES: usize = 1024;
/// Strips are not made narrower than this to give each thread one.
const SHARED_LANES: usize = 128;
/// Each lane adds up a piece one element at a time, so a longer one would lose precision.
const MOST_STEPS_ACROSS: usize = SMALL_PIECE / GROUP;
const ELEMENTS_PER_THREAD: usize = 1 << 15;

/// Which way a kernel's innermost loop runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    /// Along one row.
    Along,
    /// Across the rows of a strip, taking one step in each.
    Across,
}

/// What a result depends on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// What lies before it, which must be taken in one by one.
    Sequence,
    /// The total of what lies before it.
    Prefix,
    /// The total of its whole row.
    Row,
}

/// What a kernel does with a piece.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pass {
    /// Joins the piece to the totals, and writes no result.
    Survey,
    /// Writes the results that follow from the totals. Unless they reach over the whole row, it
    /// also joins the piece to them.
    Write,
}

/// Some steps along some rows.
#[derive(Clone, Copy)]
pub struct Piece {
    /// Of its first element in the input, the values and the indices.
    pub offsets: [isize; 3],
    pub lanes: usize,
    pub steps: usize,
    /// The position of its first step.
    pub start: usize,
}

/// An operation with a total of type `T` per row.
pub trait Kernel<T>: Sync {
    fn reach(&self) -> Reach;

    fn identity(&self) -> T;

    fn join(&self, earlier: T, later: T) -> T;

    /// # Safety
    ///
    /// The piece is one of the kernel's walk, and nothing else uses its part of the outputs.
    unsafe fn run(&self, piece: Piece, pass: Pass, totals: &mut [T], stage: &mut Stage)
    -> Fallible;
}

/// Room for a converted piece.
pub type Stage = Buffer<u64>;

pub struct Walk {
    pub direction: Direction,
    /// The size of the dim along the rows, with its strides, and of the one across a strip.
    pub along: (usize, [isize; 3]),
    pub across: (usize, [isize; 3]),
    outer: MergedDims<3>,
    threads: usize,
    lanes: usize,
    steps: usize,
    /// A dim along which a strip takes several small panels, end to end, and how many.
    stack: Option<((usize, [isize; 3]), usize)>,
}

impl Walk {
    /// Pieces have up to `dense_steps` steps where the direction is along rows without gaps.
    pub fn new(dims: ScanDims, direction: Direction, dense_steps: usize, threads: usize) -> Self {
        let ScanDims { along, columns, mut outer } = dims;
        let across = if columns.0 > 1 { columns } else { outer.pop_inner() };
        let threads =
            parallel::threads_for(outer.count() * across.0 * along.0, ELEMENTS_PER_THREAD, threads);
        let is_dense = along.1.iter().all(|stride| stride.unsigned_abs() <= 1);
        let (lanes, steps) = match direction {
            Direction::Along if is_dense => ((SMALL_PIECE / along.0).max(1), dense_steps),
            // Neighbouring rows may share cache lines.
            Direction::Along => (PIECE / along.0.min(SMALL_PIECE), SMALL_PIECE),
            Direction::Across => {
                // As few strips as keep the threads equally busy, since memory likes long lines.
                let sharers = threads.div_ceil(outer.count()).min(across.0.div_ceil(SHARED_LANES));
                let strips = across.0.div_ceil(MOST_LANES).next_multiple_of(sharers);
                let steps = PIECE / across.0.min(MOST_LANES).next_multiple_of(GROUP);
                (across.0.div_ceil(strips).next_multiple_of(GROUP), steps.min(MOST_STEPS_ACROSS))
            }
        };
        Self {
            direction,
            along,
            across,
            outer,
            threads,
            lanes: lanes.min(MOST_LANES).min(across.0),
            steps,
            stack: None,
        }
    }

    /// Stacks panels that are too small to be worth a piece each, if one starts where another ends.
    ///
    /// The kernel must then start over after each whole length of a piece's steps.
    pub fn stacked(mut self) -> Self {
        let (len, strides) = self.along;
        let depth = SMALL_PIECE / (len * self.across.0.next_multiple_of(GROUP));
        let continues = |dim: &(usize, [isize; 3])| dim.1 == advanced([0; 3], strides, len);
        if self.direction == Direction::Across
            && depth > 1
            && self.lanes == self.across.0
            && self.outer.dims().last().is_some_and(continues)
        {
            self.stack = Some((self.outer.pop_inner(), depth));
        }
        self
    }

    /// Runs a kernel over all pieces.
    ///
    /// # Safety
    ///
    /// The kernel's tensors have the dims of this walk, and its outputs are borrowed uniquely.
    pub unsafe fn run<T: Pod + Send + Sync>(&self, kernel: &dyn Kernel<T>) -> Fallible {
        let threads = self.threads;
        let strips = self.outer.count() * self.strips_across();
        if kernel.reach() != Reach::Sequence && self.pieces_along() > 1 && 2 * strips <= threads {
            // SAFETY: passed on to the caller.
            return unsafe { self.share_rows(kernel, strips) };
        }
        let surveys = kernel.reach() == Reach::Row && self.pieces_along() > 1;
        let passes = &[Pass::Survey, Pass::Write][usize::from(!surveys)..];
        let tasks = ranges(strips, task_size(strips, threads));
        parallel::try_for_each(threads, tasks, |(totals, stage): &mut (Buffer<T>, Stage), task| {
            self.for_each_strip(task, |strip| {
                let totals = totals.take(strip.lanes)?;
                totals.fill(kernel.identity());
                for &pass in passes {
                    for number in 0..self.pieces_along() {
                        // SAFETY: each strip belongs to one task.
                        unsafe { kernel.run(self.piece(strip, number), pass, totals, stage)? };
                    }
                }
                Ok(())
            })
        })
    }

    /// Surveys all pieces, joins their totals, and then writes them, with a strip on several threads.
    unsafe fn share_rows<T: Pod + Send + Sync>(
        &self,
        kernel: &dyn Kernel<T>,
        strips: usize,
    ) -> Fallible {
        let (pieces, lanes, threads) = (self.pieces_along(), self.lanes, self.threads);
        let size = task_size(pieces, threads);
        let mut ledger = Buffer::<T>::default();
        let ledger = ledger.take(strips * pieces * lanes)?;
        ledger.fill(kernel.identity());
        let sweep = |ledger: &mut [T], pass| {
            let tasks =
                ledger.chunks_mut(pieces * lanes).enumerate().flat_map(|(strip, ledger)| {
                    ledger.chunks_mut(size * lanes).enumerate().map(move |task| (strip, task))
                });
            parallel::try_for_each(threads, tasks, |stage, (strip, (task, ledger))| {
                self.for_each_strip(strip..strip + 1, |strip| {
                    for (number, totals) in (task * size..).zip(ledger.chunks_mut(lanes)) {
                        let (piece, totals) =
                            (self.piece(strip, number), &mut totals[..strip.lanes]);
                        // SAFETY: each piece belongs to one task.
                        unsafe { kernel.run(piece, pass, totals, stage)? };
                    }
                    Ok(())
                })
            })
        };
        sweep(ledger, Pass::Survey)?;
        for ledger in ledger.chunks_mut(pieces * lanes) {
            for lane in 0..lanes {
                let mut total = kernel.identity();
                for entry in ledger[lane..].iter_mut().step_by(lanes) {
                    (*entry, total) = (total, kernel.join(total, *entry));
                }
                if kernel.reach() == Reach::Row {
                    ledger[lane..].iter_mut().step_by(lanes).for_each(|entry| *entry = total);
                }
            }
        }
        sweep(ledger, Pass::Write)
    }

    fn strips_across(&self) -> usize {
        let (dim, per_strip) = self.stack.unwrap_or((self.across, self.lanes));
        dim.0.div_ceil(per_strip)
    }

    fn pieces_along(&self) -> usize {
        self.along.0.div_ceil(self.steps)
    }

    fn for_each_strip(
        &self,
        strips: Range<usize>,
        mut visit: impl FnMut(Piece) -> Fallible,
    ) -> Fallible {
        parallel::for_each_tile(&self.outer, self.strips_across(), strips, |offsets, strip| {
            let ((size, strides), per_strip) = self.stack.unwrap_or((self.across, self.lanes));
            let (first, len) = (strip * per_strip, self.along.0);
            let count = per_strip.min(size - first);
            let (lanes, steps) =
                if self.stack.is_some() { (self.lanes, count * len) } else { (count, len) };
            visit(Piece { offsets: advanced(offsets, strides, first), lanes, steps, start: 0 })
        })
    }

    fn piece(&self, strip: Piece, number: usize) -> Piece {
        let start = number * self.steps;
        let offsets = advanced(strip.offsets, self.along.1, start);
        Piece { offsets, steps: self.steps.min(strip.steps - start), start, ..strip }
    }
}

#[inline(always)]
pub fn advanced(offsets: [isize; 3], strides: [isize; 3], count: usize) -> [isize; 3] {
    std::array::from_fn(|slot| offsets[slot] + strides[slot] * count as isize)
}

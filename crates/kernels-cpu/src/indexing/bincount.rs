//! Counts and sums per bin, in parts that depend on the sizes alone, so that sums repeat.

use std::{
    ops::{AddAssign, Range},
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use bytemuck::Pod;
use ordinate_storage::Device;
use ordinate_tensor::{
    BincountParts, BincountRequest, DType, Lane, LaneMut, Number, RawView, RawViewMut, Result,
    with_bits, with_element,
};

use super::{report, row_of};
use crate::{
    buffer::{Buffer, Fallible},
    panel::Panel,
    parallel::{self, num_threads, ranges},
    simd::{Word, read_ahead},
};

const OP: &str = "bincount";
/// Elements are taken this many at a time.
const RUN: usize = 128;
const LEAST_PART: usize = 64 << 10;
const MOST_PARTS: usize = 32;
/// A table of its own takes at least this many elements per bin, which pays for adding it up.
const ELEMENTS_PER_BIN: usize = 16;
const LEAST_BLOCK: usize = 4 << 10;

/// Fills a slice with the weights from a position on.
type Weights<'a> = Box<dyn Fn(usize, &mut [f64]) + Sync + 'a>;

fn widening<'a, T: Number>(row: Panel<'a, T>, widen: impl Fn(T) -> f64 + Sync + 'a) -> Weights<'a> {
    Box::new(move |first, run| {
        let lane = row.lane(0).part(first..first + run.len());
        match lane.as_slice().inspect(|lane| read_ahead(lane)) {
            Some(lane) => run.iter_mut().zip(lane).for_each(|(to, &from)| *to = widen(from)),
            None => run.iter_mut().zip(lane.iter()).for_each(|(to, &from)| *to = widen(from)),
        }
    })
}

fn weights_of<'a>(weights: &'a RawView<'_>) -> Result<Weights<'a>> {
    if weights.dtype() == DType::Bool {
        return Ok(widening(row_of(weights.bits::<u8>()?), |byte| f64::from(byte != 0)));
    }
    Ok(with_element!(weights.dtype(), T => widening(row_of(weights.elements::<T>()?), T::cast)))
}

/// Adds to a table for some of the elements, and gives whether all of them named a bin.
type Adder<'a, T> = dyn Fn(Range<usize>, &mut [T]) -> bool + Sync + 'a;

#[inline(always)]
fn add_terms<B: Word, T: AddAssign>(
    indices: Lane<B>,
    terms: impl Iterator<Item = T>,
    table: &mut [T],
) -> bool {
    let mut in_range = true;
    let add = |(&index, term): (&B, T)| match table.get_mut(index.into() as usize) {
        Some(total) => *total += term,
        None => {
            std::hint::cold_path();
            in_range = false;
        }
    };
    match indices.as_slice().inspect(|indices| read_ahead(indices)) {
        Some(indices) => indices.iter().zip(terms).for_each(add),
        None => indices.iter().zip(terms).for_each(add),
    }
    in_range
}

fn counter<'a, B: Word>(row: Panel<'a, B>) -> Box<Adder<'a, i64>> {
    Box::new(move |run, table| add_terms(row.lane(0).part(run.clone()), run.map(|_| 1), table))
}

fn weigher<'a, B: Word>(row: Panel<'a, B>, weights: Weights<'a>) -> Box<Adder<'a, f64>> {
    Box::new(move |run, table| {
        let mut terms = [0.0; RUN];
        weights(run.start, &mut terms[..run.len()]);
        add_terms(row.lane(0).part(run), terms.iter().copied(), table)
    })
}

/// Counts integers, or adds up their weights, on the CPU.
pub fn bincount(request: BincountRequest<'_>) -> Result<()> {
    let BincountParts { input, limit, weights, mut output, status, .. } = request.into_parts();
    input.expect_device(OP, "input", Device::Cpu)?;
    let tally =
        Tally { len: input.shape()[0], bins: limit as usize, failed: AtomicBool::new(false) };
    match weights.as_ref().map(weights_of).transpose()? {
        None => {
            let adder = with_bits!(input.dtype(), B => counter(row_of(input.bits::<B>()?)));
            tally.write::<i64, i64>(&*adder, &mut output)
        }
        Some(weights) => {
            let adder =
                with_bits!(input.dtype(), B => weigher(row_of(input.bits::<B>()?), weights));
            match output.dtype() {
                DType::F32 => tally.write::<f64, f32>(&*adder, &mut output),
                _ => tally.write::<f64, f64>(&*adder, &mut output),
            }
        }
    }?;
    report(OP, status, i32::from(tally.failed.into_inner()))
}

struct Tally {
    len: usize,
    /// The bins that an index can name.
    bins: usize,
    failed: AtomicBool,
}

impl Tally {
    fn write<T: Number + Pod + AddAssign, Out: Number>(
        &self,
        adder: &Adder<'_, T>,
        output: &mut RawViewMut<'_>,
    ) -> Result<()> {
        let mut tables = Buffer::default();
        let totals = self.totals(adder, &mut tables).map_err(|error| error.of(OP))?;
        let (len, stride) = output.layout().lane(0);
        // SAFETY: these are the output's elements.
        let mut lane =
            unsafe { LaneMut::from_raw(output.elements_mut::<Out>()?.as_mut_ptr(), len, stride) };
        let totals =
            totals.iter().map(|total| total.cast()).chain(std::iter::repeat(Out::default()));
        lane.iter_mut().zip(totals).for_each(|(to, total)| *to = total);
        Ok(())
    }

    fn totals<'t, T: Number + Pod + AddAssign>(
        &self,
        adder: &Adder<'_, T>,
        tables: &'t mut Buffer<T>,
    ) -> Fallible<&'t [T]> {
        let block = self.bins.saturating_mul(ELEMENTS_PER_BIN).max(LEAST_BLOCK);
        let parts = (self.len / block.max(LEAST_PART)).clamp(1, MOST_PARTS);
        let (part_len, pitch) = (self.len.div_ceil(parts), self.bins.max(1).next_multiple_of(16));
        let tables = tables.take(parts * pitch)?;
        let tasks = tables.chunks_mut(pitch).enumerate();
        parallel::try_for_each(num_threads(), tasks, |own: &mut Buffer<T>, (part, table)| {
            let (first, table) = (part * part_len, &mut table[..self.bins]);
            let len = part_len.min(self.len - first);
            // Sums go by blocks, so that their error grows slowly.
            let block = if T::DTYPE.is_float() { block } else { len.max(1) };
            self.count(first..first + len.min(block), adder, table);
            for run in ranges(len, block).skip(1) {
                let own = own.take(self.bins)?;
                self.count(first + run.start..first + run.end, adder, own);
                add(table, own);
            }
            Ok(())
        })?;
        let (totals, others) = tables.split_at_mut(pitch);
        others.chunks(pitch).for_each(|other| add(&mut totals[..self.bins], other));
        Ok(&totals[..self.bins])
    }

    /// Fills `table` from some of the elements.
    fn count<T: Number + AddAssign>(
        &self,
        elements: Range<usize>,
        adder: &Adder<'_, T>,
        table: &mut [T],
    ) {
        table.fill(T::default());
        for run in ranges(elements.len(), RUN) {
            if !adder(elements.start + run.start..elements.start + run.end, table) {
                self.failed.store(true, Relaxed);
            }
        }
    }
}

fn add<T: Copy + AddAssign>(totals: &mut [T], terms: &[T]) {
    totals.iter_mut().zip(terms).for_each(|(total, &term)| *total += term);
}

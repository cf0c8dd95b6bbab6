//! Counts and sums per bin, in parts that depend on the sizes alone, so that sums repeat.

use std::{
    ops::{AddAssign, Range},
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use bytemuck::Pod;
use ordinate_storage::Device;
use ordinate_tensor::{
    BincountParts, BincountRequest, DType, LaneMut, Number, RawView, RawViewMut, Result, with_bits,
    with_element,
};

use super::{report, row_of};
use crate::{
    buffer::{Buffer, Fallible},
    panel::Panel,
    parallel::{self, num_threads, ranges},
};

const OP: &str = "bincount";
/// Elements are widened this many at a time.
const RUN: usize = 256;
const LEAST_PART: usize = 64 << 10;
const MOST_PARTS: usize = 32;
/// A table of its own takes at least this many elements per bin, which pays for adding it up.
const ELEMENTS_PER_BIN: usize = 16;
const LEAST_BLOCK: usize = 4 << 10;

/// Fills a slice with the elements from a position on.
type Reader<'a, T> = Box<dyn Fn(usize, &mut [T]) + Sync + 'a>;

fn reader<'a, B: Number, T>(
    row: Panel<'a, B>,
    widen: impl Fn(B) -> T + Sync + 'a,
) -> Reader<'a, T> {
    Box::new(move |first, run| {
        let lane = row.lane(0).part(first..first + run.len());
        match lane.as_slice() {
            Some(lane) => run.iter_mut().zip(lane).for_each(|(to, &from)| *to = widen(from)),
            None => run.iter_mut().zip(lane.iter()).for_each(|(to, &from)| *to = widen(from)),
        }
    })
}

fn weights_reader<'a>(weights: &'a RawView<'_>) -> Result<Reader<'a, f64>> {
    if weights.dtype() == DType::Bool {
        return Ok(reader(row_of(weights.bits::<u8>()?), |byte| f64::from(byte != 0)));
    }
    Ok(with_element!(weights.dtype(), T => reader(row_of(weights.elements::<T>()?), T::cast)))
}

/// Counts integers, or adds up their weights, on the CPU.
pub fn bincount(request: BincountRequest<'_>) -> Result<()> {
    let BincountParts { input, limit, weights, mut output, status, .. } = request.into_parts();
    input.expect_device(OP, "input", Device::Cpu)?;
    let tally = Tally {
        indices: with_bits!(input.dtype(), B => reader(row_of(input.bits::<B>()?), Into::<u64>::into)),
        len: input.shape()[0],
        bins: limit as usize,
        failed: AtomicBool::new(false),
    };
    match weights.as_ref().map(weights_reader).transpose()? {
        None => tally.write::<i64, i64>(None, &mut output)?,
        Some(weights) if output.dtype() == DType::F32 => {
            tally.write::<f64, f32>(Some(&weights), &mut output)?
        }
        Some(weights) => tally.write::<f64, f64>(Some(&weights), &mut output)?,
    }
    report(OP, status, i32::from(tally.failed.into_inner()))
}

struct Tally<'a> {
    indices: Reader<'a, u64>,
    len: usize,
    /// The bins that an index can name.
    bins: usize,
    failed: AtomicBool,
}

impl Tally<'_> {
    fn write<T: Number + Pod + AddAssign, Out: Number>(
        &self,
        weights: Option<&Reader<'_, T>>,
        output: &mut RawViewMut<'_>,
    ) -> Result<()> {
        let mut tables = Buffer::default();
        let totals = self.totals(weights, &mut tables).map_err(|error| error.of(OP))?;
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
        weights: Option<&Reader<'_, T>>,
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
            let block = if weights.is_some() { block } else { len.max(1) };
            self.count(first..first + len.min(block), weights, table);
            for run in ranges(len, block).skip(1) {
                let own = own.take(self.bins)?;
                self.count(first + run.start..first + run.end, weights, own);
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
        weights: Option<&Reader<'_, T>>,
        table: &mut [T],
    ) {
        table.fill(T::default());
        let (mut indices, mut terms) = ([0; RUN], [1u8.cast::<T>(); RUN]);
        for run in ranges(elements.len(), RUN) {
            let (first, len) = (elements.start + run.start, run.len());
            (self.indices)(first, &mut indices[..len]);
            if let Some(weights) = weights {
                weights(first, &mut terms[..len]);
            }
            for (&index, &term) in indices[..len].iter().zip(&terms) {
                match table.get_mut(index as usize) {
                    Some(total) => *total += term,
                    None => self.failed.store(true, Relaxed),
                }
            }
        }
    }
}

fn add<T: Copy + AddAssign>(totals: &mut [T], terms: &[T]) {
    totals.iter_mut().zip(terms).for_each(|(total, &term)| *total += term);
}

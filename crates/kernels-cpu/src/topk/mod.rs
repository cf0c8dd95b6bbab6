//! The first k elements of each row's stable sort.

mod candidates;
mod columns;
mod minima;
mod plan;
mod row;
#[cfg(test)]
mod tests;

use fearless_simd::Level;
use ordinate_storage::Device;
use ordinate_tensor::{
    Element, Order, RawView, RawViewMut, Result, TopKParts, TopKRequest, TopKSpec, Windows,
    with_bits,
};

use self::{
    columns::Columns,
    plan::{Problem, TUNING, Tuning},
    row::RowScratch,
};
use crate::{
    buffer::{Fallible, try_vec},
    key::KeyMap,
    num_threads,
    panel::Panel,
    path::Path,
    rows::{Batch, Rows, Tensors},
    simd::{Word, vector_bytes},
    tiles::{OutputTiles, Tile},
};

const OP: &str = "topk";

/// Runs a top-k whose tensors are on the CPU.
///
/// ```
/// use ordinate_tensor::{Order, RawView, RawViewMut, TopKSpec, Windows};
/// let input = RawView::from_slice(&[5, 1, 3, 2, 6, 4], &[2, 3])?;
/// let mut smallest = [0; 3];
/// let spec = TopKSpec::new(input, 1, 0, Order::default(), true, Windows::default())?;
/// let values = RawViewMut::from_slice(&mut smallest, &[1, 3])?;
/// ordinate_kernels_cpu::topk(spec.into_request(Some(values), None)?)?;
/// assert_eq!(smallest, [2, 1, 3]);
/// # Ok::<(), ordinate_tensor::Error>(())
/// ```
pub fn topk(request: TopKRequest<'_>) -> Result<()> {
    request.into_parts().map_or(Ok(()), |parts| run(parts, Level::new(), &TUNING, num_threads()))
}

/// The first `k` of `elements` in the given order, and their indices.
///
/// ```
/// use ordinate_kernels_cpu::{Order, topk_of_slice};
/// assert_eq!(topk_of_slice(&[7u8, 3, 9, 3], 2, Order::default())?, (vec![3, 3], vec![1, 3]));
/// # Ok::<(), ordinate_tensor::Error>(())
/// ```
pub fn topk_of_slice<T: Element>(
    elements: &[T],
    k: usize,
    order: Order,
) -> Result<(Vec<T>, Vec<usize>)> {
    let input = RawView::from_slice(elements, &[elements.len()])?;
    let spec = TopKSpec::new(input, k, 0, order, true, Windows::default())?;
    let (mut values, mut indices) = (defaults::<T>(k)?, defaults::<i64>(k)?);
    topk(spec.into_request(
        Some(RawViewMut::from_slice(&mut values, &[k])?),
        Some(RawViewMut::from_slice(&mut indices, &[k])?),
    )?)?;
    Ok((values, indices.into_iter().map(|index| index as usize).collect()))
}

fn defaults<T: Element>(len: usize) -> Result<Vec<T>> {
    let mut elements = try_vec(len).map_err(|error| error.of(OP))?;
    elements.resize(len, T::default());
    Ok(elements)
}

/// What all the rows of one call have in common.
struct Job<'a, B> {
    level: Level,
    /// The elements in a vector.
    lanes: usize,
    tuning: &'a Tuning,
    map: KeyMap<B>,
    k: usize,
    sorted: bool,
}

fn run(mut parts: TopKParts<'_>, level: Level, tuning: &Tuning, threads: usize) -> Result<()> {
    parts.input.expect_device(OP, "input", Device::Cpu)?;
    let (dtype, k, sorted) = (parts.input.dtype(), parts.k, parts.sorted);
    with_bits!(dtype, B => {
        let map = KeyMap::<B>::new(dtype.encoding(), parts.order);
        let job = Job { level, lanes: vector_bytes(level) / size_of::<B>(), tuning, map, k, sorted };
        let wanted_run = tuning.wanted_run(parts.input.shape()[parts.dim], job.lanes);
        let tensors = Tensors {
            input: &parts.input,
            dim: parts.dim,
            per_row: [parts.windows.starts.as_ref(), parts.windows.lengths.as_ref(), None],
            values: parts.values.as_mut(),
            indices: parts.indices.as_mut(),
        };
        // SAFETY: every path writes elements of the input, and zeros past the end of a window.
        job.run(&mut unsafe { Rows::new(tensors, wanted_run) }?, threads).map_err(|error| error.of(OP))
    })
}

impl<B: Word> Job<'_, B> {
    fn run(&self, rows: &mut Rows<'_, B>, threads: usize) -> Fallible {
        let plan = self.tuning.plan(&Problem {
            rows: rows.count(),
            along: rows.along(),
            across: rows.across(),
            k: self.k,
            sorted: self.sorted,
            has_windows: rows.has_windows(),
            element_bytes: size_of::<B>(),
            lanes: self.lanes,
            threads,
        });
        type Scratch<B> = (Columns<B>, Tile<B>, OutputTiles<B>, RowScratch<B>);
        let least = if plan.path == Path::Columns { self.lanes } else { 1 };
        rows.for_each_batch(plan.threads, plan.width, least, |scratch: &mut Scratch<B>, batch| {
            let (columns, tile, outputs, scratch) = scratch;
            match plan.path {
                Path::Columns => columns.select(self, batch),
                Path::Tiles if self.k >= self.tuning.min_tiled_results => {
                    outputs
                        .through(self.level, batch, |batch| self.through_tile(batch, tile, scratch))
                }
                Path::Tiles => self.through_tile(batch, tile, scratch),
                Path::Rows { threads } => self.each_row(batch.input, 0, batch, threads, scratch),
            }
        })
    }

    /// Copies the span of the batch's windows to contiguous rows, unless little of it counts.
    fn through_tile(
        &self,
        batch: &mut Batch<B>,
        tile: &mut Tile<B>,
        scratch: &mut RowScratch<B>,
    ) -> Fallible {
        let (input, count) = (batch.input, batch.count());
        let (mut start, mut end, mut counted) = (usize::MAX, 0, 0);
        for window in (0..count).map(|row| batch.window(row)).filter(|window| !window.is_empty()) {
            (start, end) = (start.min(window.start), end.max(window.end));
            counted += window.len();
        }
        let len = end.saturating_sub(start);
        if len == 0 || len > counted {
            return self.each_row(input, 0, batch, 1, scratch);
        }
        let tile = tile.read(self.level, input.part(0..count, start..end))?;
        self.each_row(tile, start, batch, 1, scratch)
    }

    /// Takes the rows one by one from `input`, which lacks their first `skipped` elements.
    fn each_row(
        &self,
        input: Panel<B>,
        skipped: usize,
        batch: &mut Batch<B>,
        threads: usize,
        scratch: &mut RowScratch<B>,
    ) -> Fallible {
        for index in 0..batch.count() {
            let window = batch.window(index);
            let mut output = batch.output(index);
            if !window.is_empty() {
                let row = input.lane(index).part(window.start - skipped..window.end - skipped);
                scratch.select(self, row, window.start, threads, &mut output)?;
            }
            if window.len() < self.k {
                output.split_off(window.len());
                output.pad();
            }
        }
        Ok(())
    }
}

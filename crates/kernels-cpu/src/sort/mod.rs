//! The stable sort of each row.

mod buckets;
mod columns;
mod counting;
mod keys;
mod packing;
mod plan;
mod row;
#[cfg(test)]
mod tests;

use fearless_simd::Level;
use ordinate_storage::Device;
use ordinate_tensor::{Result, SortParts, SortRequest, with_bits};

use self::{
    columns::Columns,
    keys::{Bijection, Keys},
    plan::{Problem, TUNING, Tuning},
};
pub(crate) use self::{keys::Survey, packing::Packing, row::Row};
use crate::{
    buffer::{Buffer, Fallible},
    key::KeyMap,
    num_threads,
    panel::{Panel, PanelMut},
    path::Path,
    quicksort::Span,
    rows::{Batch, Rows, Tensors},
    simd::{Word, vector_bytes},
    tiles::{OutputTiles, Tile},
};

const OP: &str = "sort";

/// Runs a sort whose tensors are on the CPU.
///
/// ```
/// use ordinate_tensor::{Order, RawView, RawViewMut, SortSpec};
/// let input = RawView::from_slice(&[5, 1, 5, 2], &[4])?;
/// let (mut values, mut indices) = ([0; 4], [0i64; 4]);
/// ordinate_kernels_cpu::sort(SortSpec::new(input, 0, Order::default())?.into_request(
///     Some(RawViewMut::from_slice(&mut values, &[4])?),
///     Some(RawViewMut::from_slice(&mut indices, &[4])?),
/// )?)?;
/// assert_eq!((values, indices), ([1, 2, 5, 5], [1, 3, 0, 2]));
/// # Ok::<(), ordinate_tensor::Error>(())
/// ```
pub fn sort(request: SortRequest<'_>) -> Result<()> {
    request.into_parts().map_or(Ok(()), |parts| run(parts, Level::new(), &TUNING, num_threads()))
}

/// Sorts a slice of keys on up to `threads` threads. `spare` is as long, and is overwritten.
pub(crate) fn sort_keys<B: Word>(
    level: Level,
    threads: usize,
    keys: &mut [B],
    spare: &mut [B],
) -> Fallible {
    let cut = TUNING.cut(keys.len(), size_of::<B>(), threads, true);
    buckets::sort(level, cut, keys, spare, Span::new(B::MAX.into(), 0))
}

/// What all the rows of one call have in common.
#[derive(Clone, Copy)]
pub(crate) struct Sorter<'a, B> {
    level: Level,
    keys: Keys<B>,
    tuning: &'a Tuning,
}

fn run(mut parts: SortParts<'_>, level: Level, tuning: &Tuning, threads: usize) -> Result<()> {
    parts.input.expect_device(OP, "input", Device::Cpu)?;
    let (dtype, order, dim) = (parts.input.dtype(), parts.order, parts.dim);
    let outputs =
        [&parts.values, &parts.indices].into_iter().flatten().map(|output| output.layout());
    let is_strided = outputs.chain([parts.input.layout()]).any(|layout| layout.lane(dim).1 != 1);
    with_bits!(dtype, B => {
        let keys = match parts.indices {
            Some(_) => Keys::Stable(KeyMap::<B>::new(dtype.encoding(), order)),
            None => Keys::Distinct(Bijection::new(dtype.encoding(), order)),
        };
        let lanes = vector_bytes(level) / size_of::<B>();
        let wanted_run = tuning.wanted_run(parts.input.shape()[dim], lanes, keys.has_positions());
        let (values, indices) = (parts.values.as_mut(), parts.indices.as_mut());
        let tensors = Tensors { input: &parts.input, dim, per_row: [None; 3], values, indices };
        // SAFETY: every path writes elements of the input.
        let mut rows = unsafe { Rows::new(tensors, wanted_run) }?;
        let sorter = Sorter { level, keys, tuning };
        sorter.run(&mut rows, is_strided, threads).map_err(|error| error.of(OP))
    })
}

impl<B: Word> Sorter<'_, B> {
    /// Sorts stably by these keys.
    #[inline]
    pub fn stable(level: Level, map: KeyMap<B>) -> Self {
        Self { level, keys: Keys::Stable(map), tuning: &TUNING }
    }

    fn run(&self, rows: &mut Rows<'_, B>, is_strided: bool, threads: usize) -> Fallible {
        let len = rows.along().0;
        let plan = self.tuning.plan(&Problem {
            rows: rows.count(),
            len,
            run: rows.across().0,
            is_strided,
            has_positions: self.keys.has_positions(),
            element_bytes: size_of::<B>(),
            lanes: vector_bytes(self.level) / size_of::<B>(),
            threads,
        });
        let is_one_of_many = rows.count() >= 2 * plan.threads;
        let network = if plan.path == Path::Columns { columns::network(len) } else { Vec::new() };
        type Scratch<B> = (Columns<B>, Tile<B>, OutputTiles<B>, Buffer<u64>);
        rows.for_each_batch(plan.threads, plan.width, 1, |scratch: &mut Scratch<B>, batch| {
            let (columns, tile, outputs, room) = scratch;
            let mut each_row = |input: Panel<B>, batch: &mut Batch<B>, threads| {
                if !self.keys.has_positions()
                    && len <= self.tuning.max_unsurveyed_len
                    && let Some(rows) = input.joined()
                    && let Some(values) = batch.values.as_mut().and_then(PanelMut::joined)
                {
                    return self.sort_in_output(rows.into(), len, room, values);
                }
                (0..batch.count()).try_for_each(|index| {
                    let row =
                        Row { elements: input.lane(index), start: 0, threads, is_one_of_many };
                    self.sort_row(row, room, &mut batch.output(index))
                })
            };
            match plan.path {
                Path::Columns => columns.sort(self, &network, batch),
                Path::Tiles => {
                    let input = tile.read(self.level, batch.input)?;
                    outputs.through(self.level, batch, |batch| each_row(input, batch, 1))
                }
                Path::Rows { threads } => each_row(batch.input, batch, threads),
            }
        })
    }
}

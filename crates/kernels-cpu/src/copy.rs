//! Strided copies, joins and fills, in tiles of two merged dims.

use std::ptr::NonNull;

use fearless_simd::Level;
use ordinate_storage::Device;
use ordinate_tensor::{
    CatParts, CatRequest, CopyRequest, FillRequest, Layout, MergedDims, RawViewMut, Result,
    with_bits,
};

use crate::{
    panel::Origin,
    parallel::{self, num_threads},
    simd::Word,
    tiling::{Axes, Patch, Tiling},
    transpose::copy_panel,
};

const BYTES_PER_THREAD: usize = 512 << 10;
const TILE_BYTES: usize = 256 << 10;
/// The length of a tile's lanes where the source runs across them.
const TURNED_LEN: usize = 64;
/// Matrices with fewer elements are copied in lanes of `BATCH_LEN` that run across their batch.
const SMALL_MATRIX: usize = 64;
const BATCH_LEN: usize = 64;

/// Copies a tensor to another on the CPU.
///
/// ```
/// use ordinate_tensor::{CopyRequest, RawView, RawViewMut};
/// let mut rows = [0; 4];
/// let target = RawViewMut::from_slice(&mut rows, &[2, 2])?;
/// let source = RawView::from_slice(&[1, 2], &[2])?;
/// ordinate_kernels_cpu::copy(CopyRequest::new("copy", target, source)?)?;
/// assert_eq!(rows, [1, 2, 1, 2]);
/// # Ok::<(), ordinate_tensor::Error>(())
/// ```
pub fn copy(request: CopyRequest<'_>) -> Result<()> {
    let (target, source) = request.into_parts();
    target.expect_device("copy", "target", Device::Cpu)?;
    with_bits!(target.dtype(), B => {
        let first = source.bits::<B>()?.as_ptr();
        // SAFETY: the source has the target's shape and dtype, and is borrowed apart from it.
        unsafe { write(Level::new(), target, first, Some(source.layout())) }
    })
}

/// Sets every element of a tensor on the CPU to one value.
///
/// ```
/// use ordinate_tensor::{FillRequest, RawViewMut};
/// let mut row = [0; 3];
/// ordinate_kernels_cpu::fill(FillRequest::new("fill", RawViewMut::from_slice(&mut row, &[3])?, 7)?)?;
/// assert_eq!(row, [7; 3]);
/// # Ok::<(), ordinate_tensor::Error>(())
/// ```
pub fn fill(request: FillRequest<'_>) -> Result<()> {
    let (target, bits) = request.into_parts();
    target.expect_device("fill", "target", Device::Cpu)?;
    with_bits!(target.dtype(), B => {
        let value = B::truncate(bits);
        // SAFETY: these are the bits of a value of the target's dtype.
        unsafe { write(Level::new(), target, NonNull::from(&value), None) }
    })
}

/// Writes `target` from the elements that `layout` reaches from `first`, or from that one alone.
///
/// # Safety
///
/// The layout has the target's shape, and those elements are valid values of its dtype outside it.
unsafe fn write<B: Word>(
    level: Level,
    mut target: RawViewMut<'_>,
    first: NonNull<B>,
    layout: Option<&Layout>,
) -> Result<()> {
    // SAFETY: only values of the target's dtype are written.
    let mut target = unsafe { target.bits_mut::<B>() }?;
    let (to, from, target) = (Origin(target.as_mut_ptr()), Origin(first), target.layout());
    if target.is_empty() {
        return Ok(());
    }
    let dims = MergedDims::in_memory_order(target.shape(), [Some(target), layout]);
    let plan = Plan::new(dims, size_of::<B>());
    // SAFETY: each tile lies within both tensors, and no other has its elements of the target.
    plan.tiling
        .share(threads_for::<B>(target), &|tile| unsafe { plan.copy(level, to, from, tile) });
    Ok(())
}

/// Joins tensors on the CPU.
pub fn cat(request: CatRequest<'_>) -> Result<()> {
    let Some(mut parts) = request.into_parts() else { return Ok(()) };
    parts.output.expect_device("cat", "out", Device::Cpu)?;
    with_bits!(parts.output.dtype(), B => join::<B>(&mut parts))
}

fn join<B: Word>(CatParts { inputs, dim, output, .. }: &mut CatParts<'_>) -> Result<()> {
    // SAFETY: only elements of the same dtype are written.
    let mut output = unsafe { output.bits_mut::<B>() }?;
    let (level, first, output) = (Level::new(), output.as_mut_ptr(), output.layout());
    let (mut pieces, mut filled) = (Vec::with_capacity(inputs.len()), 0);
    let stride = output.lane(*dim).1;
    for input in &*inputs {
        // SAFETY: the input is not empty, so its part of the output starts at an element.
        let to = Origin(unsafe { first.offset(filled as isize * stride) });
        let dims = MergedDims::in_memory_order(input.shape(), [Some(output), Some(input.layout())]);
        let plan = Plan::new(dims, size_of::<B>());
        pieces.push((to, Origin(input.bits::<B>()?.as_ptr()), plan));
        filled += input.shape()[*dim];
    }
    // Each task takes its share of every input, so that a thread fills one region of the output.
    let threads = threads_for::<B>(output);
    let most_tiles = pieces.iter().map(|piece| piece.2.tiling.tiles()).max().unwrap_or(0);
    let shares = most_tiles.min(output.numel() / pieces.len()).max(1);
    let group = parallel::task_size(pieces.len(), threads.div_ceil(shares.div_ceil(4)));
    let groups = pieces.len().div_ceil(group);
    let run = |task: usize| {
        let share = task / groups;
        for (to, from, plan) in pieces[task % groups * group..].iter().take(group) {
            let start =
                |share| (plan.tiling.tiles() as u128 * share as u128 / shares as u128) as usize;
            // SAFETY: each tile lies within its input and that input's own part of the output.
            plan.tiling.visit(start(share)..start(share + 1), &|tile| unsafe {
                plan.copy(level, *to, *from, tile)
            });
        }
    };
    let tasks = parallel::ranges(shares * groups, parallel::task_size(shares * groups, threads));
    parallel::for_each(threads, tasks, |tasks| tasks.for_each(&run));
    Ok(())
}

fn threads_for<B>(target: &Layout) -> usize {
    let bytes = target.numel().saturating_mul(size_of::<B>());
    parallel::threads_for(bytes, BYTES_PER_THREAD, num_threads())
}

/// Tiles, each of which is copied at every step of one more dim.
struct Plan {
    tiling: Tiling<2>,
    layers: Axes<2>,
}

impl Plan {
    fn new(mut dims: MergedDims<2>, width: usize) -> Self {
        let (layers, area) = ((1, [0; 2]), TILE_BYTES / width);
        if let [.., (batch, _), (rows, _), (columns, _)] = *dims.dims()
            && rows * columns < SMALL_MATRIX.min(batch)
        {
            let (across, layers, along) = (dims.pop_inner(), dims.pop_inner(), dims.pop_inner());
            return Self {
                tiling: Tiling::new(dims, across, along, [across.0, BATCH_LEN]),
                layers,
            };
        }
        // A dim along which the source is denser goes in the tile, to use up its cache lines.
        let source_stride = |dim: &usize| dims.dims()[*dim].1[1].unsigned_abs();
        let denser = dims.dims().len().checked_sub(1).and_then(|inner| {
            let is_denser = |dim: &usize| (1..source_stride(&inner)).contains(&source_stride(dim));
            (0..inner).filter(is_denser).min_by_key(source_stride)
        });
        let Some(denser) = denser else {
            return Self { tiling: Tiling::in_order(dims, area), layers };
        };
        let (along, across) = (dims.pop_inner(), dims.remove(denser));
        let len = along.0.min(TURNED_LEN.max(area / across.0));
        Self { tiling: Tiling::new(dims, across, along, [area / len, len]), layers }
    }

    /// # Safety
    ///
    /// The tile is this plan's. It lies within a source, and within a target that nothing else
    /// reaches there meanwhile.
    unsafe fn copy<B: Word>(&self, level: Level, to: Origin<B>, from: Origin<B>, tile: &Patch<2>) {
        let Patch { offsets, across: (count, across), along: (len, along) } = *tile;
        for layer in 0..self.layers.0 as isize {
            let offset = |i: usize| offsets[i] + layer * self.layers.1[i];
            // SAFETY: passed on to the caller.
            unsafe {
                let target = to.panel_mut(offset(0), (count, across[0]), (len, along[0]));
                copy_panel(
                    level,
                    target,
                    from.panel(offset(1), (count, across[1]), (len, along[1])),
                );
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;
    use crate::testing::{SIZES, any_layout, for_each_width, levels, position, view, view_mut};

    fn copies_and_fills<B: Word>() {
        let random = &mut Rng::with_seed(0);
        let mut shapes = vec![[2, 3, 0], [1, 1, 300_001], [3, 1025, 257], [70_001, 2, 3]];
        shapes.resize_with(200, || [3, 13, 9].map(|sizes| SIZES[random.usize(..sizes)]));
        for shape @ [planes, rows, columns] in shapes {
            let (to, from) = (any_layout(random, shape, false), any_layout(random, shape, true));
            let source: Vec<_> =
                (0..from.storage_len()).map(|_| B::truncate(random.u64(..))).collect();
            let blank = vec![B::ONE; to.storage_len()];
            let (mut copied, mut filled) = (blank.clone(), blank.clone());
            for flat in 0..planes * rows * columns {
                let index = [flat / columns / rows, flat / columns % rows, flat % columns];
                copied[position(&to, index)] = source[position(&from, index)];
                filled[position(&to, index)] = B::MAX;
            }
            for level in levels() {
                let (mut target, source) = (blank.clone(), view(&source, &from));
                let first = source.bits::<B>().unwrap().as_ptr();
                // SAFETY: the source has the target's shape and dtype.
                unsafe { write(level, view_mut(&mut target, &to), first, Some(&from)) }.unwrap();
                assert!(target == copied, "{from:?} to {to:?} at {level:?}");
            }
            let mut target = blank;
            fill(FillRequest::new("fill", view_mut(&mut target, &to), B::MAX).unwrap()).unwrap();
            assert!(target == filled, "{to:?}");
        }
    }

    #[test]
    fn any_layout_is_written_and_its_gaps_are_not() {
        for_each_width!(copies_and_fills);
    }
}

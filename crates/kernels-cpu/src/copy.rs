//! Strided copies and fills, in tiles of two merged dims.

use std::{convert::Infallible, ptr::NonNull};

use fearless_simd::Level;
use ordinate_storage::Device;
use ordinate_tensor::{
    CopyRequest, FillRequest, Layout, MergedDims, RawViewMut, Result, with_bits,
};

use crate::{
    panel::Origin,
    parallel::{self, num_threads},
    simd::Word,
    transpose::copy_panel,
};

const BYTES_PER_THREAD: usize = 512 << 10;
const TILE_BYTES: usize = 256 << 10;
/// The length of a tile's lanes where the source runs across them.
const TURNED_LEN: usize = 64;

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
    let mut outer = MergedDims::in_memory_order(target.shape(), [Some(target), layout]);
    let (len, along) = outer.pop_inner();
    // A dim along which the source is denser goes in the tile, so that its cache lines are used up.
    let source_stride = |dim: &usize| outer.dims()[*dim].1[1].unsigned_abs();
    let denser = (0..outer.dims().len())
        .filter(|dim| (1..along[1].unsigned_abs()).contains(&source_stride(dim)))
        .min_by_key(source_stride);
    let (count, across) = match denser {
        Some(dim) => outer.remove(dim),
        None => outer.pop_inner(),
    };

    let area = TILE_BYTES / size_of::<B>();
    let tile_len = len.min(if denser.is_some() { TURNED_LEN.max(area / count) } else { area });
    let tile_count = count.min(area / tile_len);
    let (columns, rows) = (len.div_ceil(tile_len), count.div_ceil(tile_count));
    let (per_panel, tiles) = (columns * rows, columns * rows * outer.count());
    let bytes = target.numel().saturating_mul(size_of::<B>());
    let threads = parallel::threads_for(bytes, BYTES_PER_THREAD, num_threads());

    let tasks = parallel::ranges(tiles, parallel::task_size(tiles, threads));
    parallel::for_each(threads, tasks, |task| {
        let Ok(()) = parallel::for_each_tile(&outer, per_panel, task, |offsets, tile| {
            let (lane, element) = (tile / columns * tile_count, tile % columns * tile_len);
            let (count, len) = (tile_count.min(count - lane), tile_len.min(len - element));
            let offset =
                |i: usize| offsets[i] + lane as isize * across[i] + element as isize * along[i];
            // SAFETY: the tile lies within the target, and no other task has its elements.
            let target = unsafe { to.panel_mut(offset(0), (count, across[0]), (len, along[0])) };
            // SAFETY: the tile lies within the source.
            let source = unsafe { from.panel(offset(1), (count, across[1]), (len, along[1])) };
            copy_panel(level, target, source);
            Ok::<_, Infallible>(())
        });
    });
    Ok(())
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

//! Binary searches without branches, several at a time so that their loads overlap.

use std::{array, hint::select_unpredictable, ptr::NonNull};

use ordinate_storage::Device;
use ordinate_tensor::{
    MergedDims, Order, RawViewMut, Result, SearchSortedParts, SearchSortedRequest, Side, with_bits,
};

use super::with_index;
use crate::{
    key::KeyMap,
    panel::{Axis, Origin},
    parallel::{num_threads, threads_for},
    simd::Word,
    tiling::{Patch, Tiling},
};

const SEARCHES_PER_THREAD: usize = 4 << 10;
const TILE_AREA: usize = 1 << 10;
const TOGETHER: usize = 16;

/// Finds where values belong in sorted rows on the CPU.
pub fn searchsorted(request: SearchSortedRequest<'_>) -> Result<()> {
    let Some((parts, mut output)) = request.into_parts() else { return Ok(()) };
    output.expect_device("searchsorted", "out", Device::Cpu)?;
    with_bits!(parts.sequence.dtype(), B => {
        with_index!(output.dtype(), I => search_all::<B, I>(&parts, &mut output))
    })
}

fn search_all<B: Word, I: Word>(
    parts: &SearchSortedParts<'_>,
    output: &mut RawViewMut<'_>,
) -> Result<()> {
    let layouts =
        [Some(output.layout()), parts.values.as_ref().map(|v| v.layout()), Some(&parts.starts)];
    let dims = MergedDims::in_memory_order(output.shape(), layouts);
    let threads = threads_for(dims.count(), SEARCHES_PER_THREAD, num_threads());
    let scalar = B::truncate(parts.scalar);
    let values = Origin(match &parts.values {
        Some(values) => values.bits::<B>()?.as_ptr(),
        None => NonNull::from(&scalar),
    });
    let rows = Rows {
        first: Origin(parts.sequence.bits::<B>()?.as_ptr()),
        row: parts.row(),
        keys: KeyMap::new(parts.sequence.dtype().encoding(), Order::default()),
        side: parts.side,
    };
    // SAFETY: an index dtype takes any bits.
    let output = Origin(unsafe { output.bits_mut::<I>() }?.as_mut_ptr());
    // SAFETY: the tiles lie within all three tensors, and have no output in common.
    Tiling::in_order(dims, TILE_AREA).share(threads, &|tile| unsafe {
        search_tile(&rows, values, output, tile);
    });
    Ok(())
}

/// # Safety
///
/// The tile lies within the output, which nothing else reaches there, the values and the rows.
unsafe fn search_tile<B: Word, I: Word>(
    rows: &Rows<B>,
    values: Origin<B>,
    output: Origin<I>,
    tile: &Patch<3>,
) {
    let (count, len) = (tile.across.0, tile.along.0);
    let (mut lane, mut element) = (0, 0);
    for _ in 0..(count * len).div_ceil(TOGETHER) {
        // The last batch repeats the last element.
        let places: [_; TOGETHER] = array::from_fn(|_| {
            let place = tile.at(lane, element);
            if element + 1 < len {
                element += 1;
            } else if lane + 1 < count {
                (lane, element) = (lane + 1, 0);
            }
            place
        });
        // SAFETY: the places are the tile's.
        unsafe {
            let wanted = places.map(|place| values.0.offset(place[1]).read());
            let found = rows.search(&places.map(|place| place[2]), &wanted);
            for (place, found) in places.iter().zip(found) {
                output.0.offset(place[0]).write(I::truncate(found as u64));
            }
        }
    }
}

struct Rows<B> {
    first: Origin<B>,
    row: Axis,
    keys: KeyMap<B>,
    side: Side,
}

impl<B: Word> Rows<B> {
    /// How many elements of each row come before its value.
    ///
    /// # Safety
    ///
    /// Each start is that of a row.
    #[inline(never)]
    unsafe fn search(
        &self,
        starts: &[isize; TOGETHER],
        wanted: &[B; TOGETHER],
    ) -> [usize; TOGETHER] {
        let ((len, stride), keys) = (self.row, self.keys);
        // An element comes before a value if its key is below the bound. That wraps to 0 only to
        // the right of the largest key, which all elements come before.
        let past = u64::from(self.side == Side::Right);
        let bounds = wanted.map(|value| B::truncate(keys.key(value).into().wrapping_add(past)));
        let (mut before, mut left) = ([0; TOGETHER], len);
        while left > 0 {
            let half = left.div_ceil(2);
            for ((before, start), bound) in before.iter_mut().zip(starts).zip(bounds) {
                let middle = (*before + half - 1) as isize;
                // SAFETY: `before + left` is at most the row's length.
                let element = unsafe { self.first.0.offset(start + middle * stride).read() };
                *before += select_unpredictable(keys.key(element) < bound, half, 0);
            }
            left -= half;
        }
        array::from_fn(|at| if past == 1 && bounds[at] == B::ZERO { len } else { before[at] })
    }
}

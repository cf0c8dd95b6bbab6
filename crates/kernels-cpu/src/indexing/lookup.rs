//! Gather and scatter, which differ in the side that the indices apply to.

use std::{
    ptr::NonNull,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use fearless_simd::Level;
use ordinate_storage::Device;
use ordinate_tensor::{
    GatherParts, GatherRequest, Lane, LaneMut, Lookup, MergedDims, Result, ScatterParts,
    ScatterRequest, with_bits,
};

use super::{report, with_index};
use crate::{
    panel::Origin,
    parallel::{num_threads, threads_for},
    simd::{CACHE_LINE, Word, dispatch, prefetch},
    tiling::{Patch, Tiling},
    transpose::copy_lane,
};

const INDICES_PER_THREAD: usize = 32 << 10;
const TILE_AREA: usize = 16 << 10;
/// How many indices ahead the memory that they name is fetched.
const LOOK_AHEAD: usize = 16;
/// Lanes that share an index are copied whole from this length on.
const WHOLE_LANE: usize = 8;

// The layouts of a walk: the tensor that is taken in order, the indices, and where they start.
const WALKED: usize = 0;
const INDEX: usize = 1;
const START: usize = 2;

/// Reads elements by index on the CPU.
pub fn gather(request: GatherRequest<'_>) -> Result<()> {
    let GatherParts { input, lookup, mut output, status, .. } = request.into_parts();
    input.expect_device("gather", "input", Device::Cpu)?;
    if output.layout().is_empty() {
        return report("gather", status, 0);
    }
    let layouts = [output.layout(), lookup.index.layout(), &lookup.starts].map(Some);
    let dims = MergedDims::in_memory_order(output.shape(), layouts);
    let threads = threads_for(dims.count(), INDICES_PER_THREAD, num_threads());
    let tiling = Tiling::in_order(dims, TILE_AREA);
    let failed = with_bits!(input.dtype(), B => {
        // SAFETY: only elements of the same dtype, or zeros, are written.
        let walked = unsafe { output.bits_mut::<B>() }?.as_mut_ptr();
        let mover = Mover::<B, false>::new(walked, input.bits::<B>()?.as_ptr(), &lookup);
        // SAFETY: the tiles are the output's, and have no element of it in common.
        unsafe { mover.run(&lookup, &tiling, threads) }?
    });
    report("gather", status, i32::from(failed))
}

/// Writes elements by index on the CPU.
pub fn scatter(request: ScatterRequest<'_>) -> Result<()> {
    let ScatterParts { mut target, lookup, dim, source, filler, status, .. } = request.into_parts();
    target.expect_device("scatter", "input", Device::Cpu)?;
    let index = lookup.index.layout();
    if index.is_empty() {
        return report("scatter", status, 0);
    }
    if with_index!(lookup.index.dtype(), I => any_out_of_range::<I>(&lookup))? {
        return report("scatter", status, 1);
    }
    let layouts =
        [source.as_ref().map(|source| source.layout()), Some(index), Some(&lookup.starts)];
    let mut outer = MergedDims::new(index.shape(), layouts, Some(dim));
    let strides = layouts.map(|layout| layout.map_or(0, |layout| layout.lane(dim).1));
    let (indexed, beside) = ((index.shape()[dim], strides), outer.pop_inner());
    // No tile splits the indexed dim, so the writes to one element come in order.
    let threads = threads_for(index.numel(), INDICES_PER_THREAD, num_threads());
    let tiling = if beside.0 > 1 && beside.1[START].unsigned_abs() < lookup.stride.unsigned_abs() {
        let len = beside.0.div_ceil(threads.div_ceil(outer.count())).next_multiple_of(CACHE_LINE);
        Tiling::new(outer, indexed, beside, [indexed.0, len.min(TILE_AREA)])
    } else {
        Tiling::new(outer, beside, indexed, [TILE_AREA / indexed.0, indexed.0])
    };
    let failed = with_bits!(target.dtype(), B => {
        let filler = B::truncate(filler);
        let walked = match &source {
            Some(source) => source.bits::<B>()?.as_ptr(),
            None => NonNull::from(&filler),
        };
        // SAFETY: only values of the target's dtype are written.
        let named = unsafe { target.bits_mut::<B>() }?.as_mut_ptr();
        // SAFETY: tiles differ outside the indexed dim, so no two reach one element of the target.
        unsafe { Mover::<B, true>::new(walked, named, &lookup).run(&lookup, &tiling, threads) }?
    });
    report("scatter", status, i32::from(failed))
}

fn any_out_of_range<I: Word>(lookup: &Lookup<'_>) -> Result<bool> {
    let (first, layout) = (Origin(lookup.index.bits::<I>()?.as_ptr()), lookup.index.layout());
    let mut dims = MergedDims::in_memory_order(layout.shape(), [Some(layout)]);
    while let Some((_, [0])) = dims.dims().last() {
        dims.pop_inner();
    }
    let (level, limit, failed) = (Level::new(), lookup.limit, AtomicBool::new(false));
    let threads = threads_for(dims.count(), 4 * INDICES_PER_THREAD, num_threads());
    Tiling::in_order(dims, TILE_AREA).share(threads, &|tile| {
        let Patch { offsets: [offset], across: (count, [across]), along: (len, [along]) } = *tile;
        // SAFETY: the tile lies within the indices.
        let panel = unsafe { first.panel(offset, (count, across), (len, along)) };
        for lane in (0..count).map(|lane| panel.lane(lane)) {
            let largest = match lane.as_slice() {
                Some(lane) => dispatch!(level, _simd => lane.iter().copied().fold(I::ZERO, I::max)),
                None => lane.iter().copied().fold(I::ZERO, I::max),
            };
            if largest.into() >= limit {
                failed.store(true, Relaxed);
            }
        }
    });
    Ok(failed.into_inner())
}

/// Moves elements between a tensor that is walked and one whose elements the indices name.
#[derive(Clone, Copy)]
struct Mover<B, const SCATTERS: bool> {
    walked: Origin<B>,
    named: Origin<B>,
    stride: isize,
    limit: u64,
}

impl<B: Word, const SCATTERS: bool> Mover<B, SCATTERS> {
    fn new(walked: NonNull<B>, named: NonNull<B>, lookup: &Lookup<'_>) -> Self {
        let (stride, limit) = (lookup.stride, lookup.limit);
        Self { walked: Origin(walked), named: Origin(named), stride, limit }
    }

    /// Gives whether an index was out of range.
    ///
    /// # Safety
    ///
    /// The tiles walk the lookup and the walked tensor, and no two write the same element.
    unsafe fn run(self, lookup: &Lookup<'_>, tiling: &Tiling<3>, threads: usize) -> Result<bool> {
        let failed = AtomicBool::new(false);
        with_index!(lookup.index.dtype(), I => {
            let index = Origin(lookup.index.bits::<I>()?.as_ptr());
            tiling.share(threads, &|tile| {
                // SAFETY: passed on to the caller.
                if !unsafe { self.tile(index, *tile) } {
                    failed.store(true, Relaxed);
                }
            });
        });
        Ok(failed.into_inner())
    }

    /// Gives whether all indices were in range.
    ///
    /// # Safety
    ///
    /// As for [`run`](Self::run).
    unsafe fn tile<I: Word>(self, indices: Origin<I>, tile: Patch<3>) -> bool {
        let (count, (len, along)) = (tile.across.0, tile.along);
        // SAFETY: this is only given the offsets of elements of the tile.
        let index =
            |at: [isize; 3]| -> u64 { unsafe { indices.0.offset(at[INDEX]).read() }.into() };
        let fetch = |at: [isize; 3]| {
            let offset = (index(at) as isize).wrapping_mul(self.stride).wrapping_add(at[START]);
            prefetch(self.named.0.as_ptr().wrapping_offset(offset));
        };
        let is_far = self.limit as usize * self.stride.unsigned_abs() * size_of::<B>() > 256 << 10;
        let mut in_range = true;
        for lane in 0..count {
            let first = tile.at(lane, 0);
            if along[INDEX] == 0 && lane + LOOK_AHEAD < count {
                fetch(tile.at(lane + LOOK_AHEAD, 0));
            }
            if along[INDEX] == 0 && len >= WHOLE_LANE && index(first) < self.limit {
                // SAFETY: the index is in range, so it names a whole lane.
                unsafe { self.lane(first, index(first), len, along) };
                continue;
            }
            let fetched = if is_far { len.saturating_sub(LOOK_AHEAD) } else { 0 };
            let mut step = |element| {
                let at = tile.at(lane, element);
                // SAFETY: that element is the tile's.
                in_range &= unsafe { self.element(at, index(at)) };
            };
            for element in 0..fetched {
                fetch(tile.at(lane, element + LOOK_AHEAD));
                step(element);
            }
            (fetched..len).for_each(step);
        }
        in_range
    }

    /// Gives whether the index is in range.
    ///
    /// # Safety
    ///
    /// The offsets are those of an element of the caller's tile.
    #[inline(always)]
    unsafe fn element(self, at: [isize; 3], index: u64) -> bool {
        // SAFETY: the walked element is the caller's, and so is the one that a good index names.
        unsafe {
            let walked = self.walked.0.offset(at[WALKED]);
            if index >= self.limit {
                std::hint::cold_path();
                if !SCATTERS {
                    walked.write(B::ZERO);
                }
                return false;
            }
            let named = self.named.0.offset(at[START] + index as isize * self.stride);
            if SCATTERS {
                named.write(walked.read())
            } else {
                walked.write(named.read())
            }
            true
        }
    }

    /// # Safety
    ///
    /// The offsets start a lane of the caller's tile that has one index, which is in range.
    #[inline(always)]
    unsafe fn lane(self, at: [isize; 3], index: u64, len: usize, along: [isize; 3]) {
        // SAFETY: both lanes are the caller's, and lie in different tensors.
        unsafe {
            let walked = (self.walked.0.offset(at[WALKED]), along[WALKED]);
            let named =
                (self.named.0.offset(at[START] + index as isize * self.stride), along[START]);
            let (to, from) = if SCATTERS { (named, walked) } else { (walked, named) };
            copy_lane(LaneMut::from_raw(to.0, len, to.1), Lane::from_raw(from.0, len, from.1));
        }
    }
}

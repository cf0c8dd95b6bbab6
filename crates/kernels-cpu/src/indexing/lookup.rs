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

use super::{largest, report, with_index};
use crate::{
    panel::Origin,
    parallel::{num_threads, threads_for},
    simd::{CACHE_LINE, Word, prefetch},
    tiling::{Patch, Tiling},
    transpose::copy_lane,
};

const INDICES_PER_THREAD: usize = 32 << 10;
const TILE_AREA: usize = 16 << 10;
/// The length of a tile's lanes where the indices run across them.
const TURNED_LEN: usize = 16;
/// How many indices ahead the memory that they name is fetched.
const LOOK_AHEAD: usize = 32;
/// Indices that reach no farther than this name elements that are soon cached.
const NEAR_BYTES: usize = 1 << 20;
/// How many elements ahead the walked tensor and the indices are fetched, once in each `RUN`.
const STREAM_AHEAD: isize = 512;
const RUN: usize = 8;
const ROWS_AHEAD: usize = 8;
/// Lanes that share an index are copied whole from this length on.
const WHOLE_LANE: usize = 8;

// The layouts of a walk: the tensor that is taken in order, the indices, and where they start.
const WALKED: usize = 0;
const INDEX: usize = 1;
const START: usize = 2;
/// The strides of a contiguous lane whose indices all name elements of one row.
const DENSE: [isize; 3] = [1, 1, 0];

/// Reads elements by index on the CPU.
pub fn gather(request: GatherRequest<'_>) -> Result<()> {
    let GatherParts { input, lookup, mut output, status, .. } = request.into_parts();
    input.expect_device("gather", "input", Device::Cpu)?;
    if output.layout().is_empty() {
        return report("gather", status, 0);
    }
    let layouts = [output.layout(), lookup.index.layout(), &lookup.starts].map(Some);
    let mut dims = MergedDims::in_memory_order(output.shape(), layouts);
    let threads = threads_for(dims.count(), INDICES_PER_THREAD, num_threads());
    let (along, across) = (dims.pop_inner(), dims.pop_inner());
    let is_turned = across.0 > 1 && (1..along.1[INDEX].abs()).contains(&across.1[INDEX].abs());
    let len = along.0.min(if is_turned { TURNED_LEN } else { TILE_AREA });
    let tiling = Tiling::new(dims, across, along, [TILE_AREA / len, len]);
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
            let most = match lane.as_slice() {
                Some(lane) => largest(level, lane),
                None => lane.iter().copied().fold(I::ZERO, I::max),
            };
            if most.into() >= limit {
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
        let (len, along) = tile.along;
        let reach = (self.limit as usize).saturating_mul(self.stride.unsigned_abs());
        let is_far = reach > NEAR_BYTES / size_of::<B>() && len > 2 * LOOK_AHEAD;
        let run = match (along == DENSE && self.stride == 1, is_far) {
            _ if along[INDEX] == 0 => Self::slices::<I>,
            (true, true) => Self::elements::<I, true, true>,
            (true, false) => Self::elements::<I, true, false>,
            (false, true) => Self::elements::<I, false, true>,
            (false, false) => Self::elements::<I, false, false>,
        };
        // SAFETY: passed on to the caller.
        unsafe { run(self, indices, tile) }
    }

    /// Moves lanes with an index for each element, and gives whether all were in range.
    ///
    /// # Safety
    ///
    /// As for [`run`](Self::run). If `IS_DENSE`, so are the strides.
    unsafe fn elements<I: Word, const IS_DENSE: bool, const IS_FAR: bool>(
        self,
        indices: Origin<I>,
        tile: Patch<3>,
    ) -> bool {
        let (len, along) = tile.along;
        let (mover, along) =
            if IS_DENSE { (Self { stride: 1, ..self }, DENSE) } else { (self, along) };
        let (tile, mut in_range) = (Patch { along: (len, along), ..tile }, true);
        // A short row has too few indices to overlap its misses, so all of it is fetched.
        let lines = (self.limit as usize).saturating_mul(size_of::<B>()).div_ceil(CACHE_LINE);
        let lines = if IS_DENSE && lines <= len && len < 2 * LOOK_AHEAD { lines } else { 0 };
        for lane in 0..tile.across.0 {
            let (mut element, next) = (0, tile.at((lane + ROWS_AHEAD).min(tile.across.0 - 1), 0));
            for line in 0..lines {
                let row = mover.named.0.as_ptr().wrapping_offset(next[START]);
                prefetch(row.wrapping_byte_add(line * CACHE_LINE));
            }
            // SAFETY: only the tile's elements are reached.
            unsafe {
                while element + RUN <= len {
                    let ahead = tile.at(lane, element).map(|offset| offset + STREAM_AHEAD);
                    prefetch(indices.0.as_ptr().wrapping_offset(ahead[INDEX]));
                    prefetch(mover.walked.0.as_ptr().wrapping_offset(ahead[WALKED]));
                    let far = (element + LOOK_AHEAD).min(len - RUN);
                    for within in 0..RUN {
                        if IS_FAR {
                            mover.fetch(indices, tile.at(lane, far + within));
                        }
                        let at = tile.at(lane, element + within);
                        mover.element(at, index_at(indices, at), &mut in_range);
                    }
                    element += RUN;
                }
                for element in element..len {
                    let at = tile.at(lane, element);
                    mover.element(at, index_at(indices, at), &mut in_range);
                }
            }
        }
        in_range
    }

    /// Moves lanes that have one index each, and gives whether all were in range.
    ///
    /// # Safety
    ///
    /// As for [`run`](Self::run).
    unsafe fn slices<I: Word>(self, indices: Origin<I>, tile: Patch<3>) -> bool {
        let (count, (len, along)) = (tile.across.0, tile.along);
        let mut in_range = true;
        for lane in 0..count {
            // SAFETY: only the tile's elements are reached, and those that a good index names.
            unsafe {
                self.fetch(indices, tile.at((lane + LOOK_AHEAD).min(count - 1), 0));
                let at = tile.at(lane, 0);
                let index = index_at(indices, at);
                if len < WHOLE_LANE || index >= self.limit {
                    for element in 0..len {
                        self.element(tile.at(lane, element), index, &mut in_range);
                    }
                    continue;
                }
                let walked = (self.walked.0.offset(at[WALKED]), along[WALKED]);
                let named = self.named.0.offset(at[START] + index as isize * self.stride);
                let named = (named, along[START]);
                let (to, from) = if SCATTERS { (named, walked) } else { (walked, named) };
                copy_lane(LaneMut::from_raw(to.0, len, to.1), Lane::from_raw(from.0, len, from.1));
            }
        }
        in_range
    }

    /// Starts to fetch the element that an index names, in range or not.
    ///
    /// # Safety
    ///
    /// The offsets are those of an element of the caller's tile.
    #[inline(always)]
    unsafe fn fetch<I: Word>(self, indices: Origin<I>, at: [isize; 3]) {
        // SAFETY: passed on to the caller.
        let index = unsafe { index_at(indices, at) };
        let offset = (index as isize).wrapping_mul(self.stride).wrapping_add(at[START]);
        prefetch(self.named.0.as_ptr().wrapping_offset(offset));
    }

    /// Moves one element, or clears `in_range`.
    ///
    /// # Safety
    ///
    /// The offsets are those of an element of the caller's tile.
    #[inline(always)]
    unsafe fn element(self, at: [isize; 3], index: u64, in_range: &mut bool) {
        // SAFETY: the walked element is the caller's, and so is the one that a good index names.
        unsafe {
            let walked = self.walked.0.offset(at[WALKED]);
            if index >= self.limit {
                std::hint::cold_path();
                if !SCATTERS {
                    walked.write(B::ZERO);
                }
                *in_range = false;
                return;
            }
            let named = self.named.0.offset(at[START] + index as isize * self.stride);
            if SCATTERS { named.write(walked.read()) } else { walked.write(named.read()) }
        }
    }
}

/// # Safety
///
/// The offsets are those of an element of a tile.
#[inline(always)]
unsafe fn index_at<I: Word>(indices: Origin<I>, at: [isize; 3]) -> u64 {
    // SAFETY: passed on to the caller.
    unsafe { indices.0.offset(at[INDEX]).read() }.into()
}

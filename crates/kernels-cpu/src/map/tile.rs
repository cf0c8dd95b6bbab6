//! Computes one tile: packs what must be packed, and runs the loops over contiguous blocks.

use std::ptr::NonNull;

use fearless_simd::Level;
use ordinate_tensor::DType;

use super::{
    block::{Block, Loop},
    pack::{SLACK, Tile, pack, unpack},
    rows::RowsLoop,
};
use crate::{panel::Origin, simd::CACHE_LINE};

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    /// Each run is contiguous where it lies.
    Direct,
    /// One element stands for a whole run.
    Repeated,
    Packed,
}

/// The output or an input. Its strides between layers, rows and elements count elements.
#[derive(Clone, Copy)]
pub struct Stream {
    pub first: Origin<u8>,
    pub dtype: DType,
    pub deep: isize,
    pub across: isize,
    pub along: isize,
    pub access: Access,
    /// The dtype that the program has for it, and the loop from or to that, if one is needed.
    pub working: DType,
    pub convert: Option<Loop>,
}

pub struct TilePlan<'a> {
    pub level: Level,
    pub compute: Loop,
    /// Takes whole tiles in its place.
    pub by_rows: Option<RowsLoop>,
    /// The output, and then the inputs.
    pub streams: &'a [Stream],
    /// Whether a tile is one run of elements, and not a run for each row of its only layer.
    pub is_joined: bool,
    /// Whether every block of some stream is converted.
    pub is_staged: bool,
    /// The most elements in a tile, and in a block.
    pub tile_area: usize,
    pub block_len: usize,
}

/// What a thread keeps for one stream.
#[derive(Default)]
pub struct Scratch {
    tile: Vec<Line>,
    block: Vec<Line>,
    /// What was last packed or repeated, which broadcasting often asks for again.
    held: Option<(*mut u8, [usize; 3])>,
}

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Line(#[expect(dead_code, reason = "it is read through pointers")] [u8; CACHE_LINE]);

/// The start of a buffer, which gets its size at its first use.
#[inline(always)]
fn room(buffer: &mut Vec<Line>, len: usize, dtype: DType) -> *mut u8 {
    if buffer.is_empty() {
        *buffer = vec![Line([0; CACHE_LINE]); (len * dtype.size() + SLACK).div_ceil(CACHE_LINE)];
    }
    buffer.as_mut_ptr().cast()
}

impl TilePlan<'_> {
    /// # Safety
    ///
    /// The tile at these offsets lies within each stream, and nothing else uses its output.
    #[inline]
    pub unsafe fn run(
        &self,
        scratch: &mut [Scratch; 4],
        offsets: [isize; 4],
        sizes @ [layers, rows, len]: [usize; 3],
    ) {
        let tile_of = |at: usize| {
            let Stream { first, dtype, deep, across, along, .. } = self.streams[at];
            let first = first.0.as_ptr().wrapping_offset(offsets[at] * dtype.size() as isize);
            Tile { first, layers: (layers, deep), across: (rows, across), along: (len, along) }
        };
        if let Some(by_rows) = self.by_rows {
            // SAFETY: it is chosen only for streams that it can take.
            return unsafe { by_rows(self.level, [0, 1, 2].map(tile_of)) };
        }
        // Where each stream's next run starts, and the bytes from one to the next.
        let (mut starts, mut steps) = ([NonNull::dangling().as_ptr(); 4], [0; 4]);
        for (at, (stream, scratch)) in self.streams.iter().zip(&mut *scratch).enumerate() {
            let (tile, size) = (tile_of(at), stream.dtype.size() as isize);
            (starts[at], steps[at]) = (tile.first, stream.across * size);
            if stream.access == Access::Packed {
                starts[at] = room(&mut scratch.tile, self.tile_area, stream.dtype);
                steps[at] = len as isize * size;
                let wanted = (tile.first, sizes);
                if at > 0 && scratch.held.replace(wanted) != Some(wanted) {
                    // SAFETY: the buffer has room for a tile.
                    unsafe { pack(self.level, stream.dtype, starts[at], &tile) };
                }
            }
        }
        let results = starts[0];
        let (runs, run_len) = if self.is_joined { (1, layers * rows * len) } else { (rows, len) };
        for _ in 0..runs {
            // SAFETY: the run is part of the tile.
            unsafe { self.run_blocks(scratch, starts, run_len) };
            starts
                .iter_mut()
                .zip(steps)
                .for_each(|(start, step)| *start = start.wrapping_offset(step));
        }
        if self.streams[0].access == Access::Packed {
            // SAFETY: the buffer holds the tile's results.
            unsafe { unpack(self.level, self.streams[0].dtype, results, &tile_of(0)) };
        }
    }

    /// # Safety
    ///
    /// Each stream has a run of `rest` elements at its address.
    #[inline(always)]
    unsafe fn run_blocks(
        &self,
        scratch: &mut [Scratch; 4],
        mut places: [*mut u8; 4],
        mut rest: usize,
    ) {
        let (level, mut steps) = (self.level, [0; 4]);
        // For each stream that is converted, the loop and the block of the working dtype.
        let mut stages: [Option<(Loop, *mut u8)>; 4] = [None; 4];
        for (at, (stream, scratch)) in self.streams.iter().zip(scratch).enumerate() {
            if stream.access == Access::Repeated {
                // SAFETY: the run's one element is there.
                places[at] = unsafe { self.repeated(stream, scratch, places[at]) };
                continue;
            }
            steps[at] = self.block_len * stream.dtype.size();
            if let Some(convert) = stream.convert {
                stages[at] =
                    Some((convert, room(&mut scratch.block, self.block_len, stream.working)));
            }
        }
        while rest > 0 {
            let len = rest.min(self.block_len);
            let mut block =
                Block { level, len, output: places[0], inputs: [places[1], places[2], places[3]] };
            // SAFETY: each loop gets the dtypes that it was chosen for. An input is the output only
            // for a loop that works in place.
            unsafe {
                if self.is_staged {
                    for (input, stage) in block.inputs.iter_mut().zip(&stages[1..]) {
                        if let Some((convert, staged)) = *stage {
                            convert(&Block::unary(level, len, staged, *input));
                            *input = staged;
                        }
                    }
                }
                block.output = stages[0].map_or(places[0], |(_, staged)| staged);
                (self.compute)(&block);
                if let Some((convert, staged)) = stages[0] {
                    convert(&Block::unary(level, len, places[0], staged));
                }
            }
            places
                .iter_mut()
                .zip(steps)
                .for_each(|(place, step)| *place = place.wrapping_add(step));
            rest -= len;
        }
    }

    /// A block that is full of one element, in the working dtype.
    ///
    /// # Safety
    ///
    /// `element` is one of the stream.
    #[inline(always)]
    unsafe fn repeated(&self, stream: &Stream, scratch: &mut Scratch, element: *mut u8) -> *mut u8 {
        let block = room(&mut scratch.block, self.block_len, stream.working);
        if scratch.held.replace((element, [1; 3])) != Some((element, [1; 3])) {
            let (mut converted, mut first) = (0u64, element);
            // SAFETY: any element fits in a u64, and the buffer has room for a block.
            unsafe {
                if let Some(convert) = stream.convert {
                    first = (&raw mut converted).cast();
                    convert(&Block::unary(self.level, 1, first, element));
                }
                let tile =
                    Tile { first, layers: (1, 0), across: (1, 0), along: (self.block_len, 0) };
                pack(self.level, stream.working, block, &tile);
            }
        }
        block
    }
}

//! Cuts operands of any layouts into tiles of two merged dims, and those into contiguous blocks.
//!
//! An operand is used where it lies if its rows are contiguous and long. Otherwise a tile of it is
//! packed into scratch, which also turns a transposed one.

use std::{array, convert::Infallible, ptr::NonNull};

use fearless_simd::Level;
use ordinate_tensor::{DType, MapParts, MergedDims, RawView, Result, Source, with_bits};

use super::{
    Program,
    block::{Block, Loop},
    casts,
};
use crate::{
    panel::{Origin, Panel, PanelMut},
    parallel::{self, num_threads},
    simd::{CACHE_LINE, prefetch},
    transpose::copy_panel,
};

const BYTES_PER_THREAD: usize = 512 << 10;
/// The widest operand's share of a block, so that all that passes between loops stays in L1.
const BLOCK_BYTES: usize = 2 << 10;
/// Rows shorter than this are packed together, so that loops run long.
const SHORT_ROW: usize = 96;
/// The elements in a tile: if no operand is packed, if one is, and if one is turned.
const PLAIN_TILE: usize = 16 << 10;
const PACKED_TILE: usize = 2 << 10;
const TURNED_TILE: usize = 32 << 10;
/// The most elements in a row of a tile that is turned, if there are enough rows.
const TURNED_LEN: usize = 512;
/// How far past a block its operands are fetched, while loops work on scratch.
const FETCH_DISTANCE: usize = 4 << 10;

#[derive(Clone, Copy, PartialEq)]
enum Access {
    InPlace,
    /// One element stands for a whole run.
    Repeated,
    Packed,
}

/// The output or an input. Strides are in elements.
#[derive(Clone, Copy)]
struct Stream {
    first: Origin<u8>,
    dtype: DType,
    across: isize,
    along: isize,
    access: Access,
    /// The dtype that the program has for it, and the loop from or to that, if one is needed.
    working: DType,
    convert: Option<Loop>,
}

struct Plan<'a> {
    level: Level,
    program: &'a Program,
    /// The output, and then the inputs.
    streams: &'a [Stream],
    /// Whether a tile is one run of elements, and not a run for each row.
    is_joined: bool,
    tile_area: usize,
    block_len: usize,
    /// Whether any block passes through scratch.
    is_staged: bool,
}

/// Some rows of some elements each.
type Extent = (usize, usize);

/// # Safety
///
/// The program is that of the request.
pub unsafe fn run(level: Level, program: &Program, parts: MapParts<'_>) -> Result<()> {
    let mut outer = MergedDims::in_memory_order(parts.output.shape(), parts.layouts());
    let (len, along) = outer.pop_inner();
    // A dim along which an input is denser goes in the tile, so that its cache lines are used up.
    let denser = (1..along.len()).find_map(|input| {
        let stride = |dim: &usize| outer.dims()[*dim].1[input].unsigned_abs();
        let is_denser = |dim: &usize| (1..along[input].unsigned_abs()).contains(&stride(dim));
        (0..outer.dims().len()).filter(is_denser).min_by_key(stride)
    });
    let (rows, across) = match denser {
        Some(dim) => outer.remove(dim),
        None => outer.pop_inner(),
    };
    let is_joined = len < SHORT_ROW && rows > 1;
    let stream = |at: usize, first: NonNull<u8>, dtype: DType, working: DType| {
        let access = match (across[at], along[at]) {
            (across, 0) if !is_joined || across == 0 => Access::Repeated,
            (across, 1) if !is_joined || across == len as isize => Access::InPlace,
            _ => Access::Packed,
        };
        let (from, to) = if at == 0 { (working, dtype) } else { (dtype, working) };
        let convert = if from == to { None } else { casts::direct(from, to) };
        let (first, across, along) = (Origin(first), across[at], along[at]);
        Stream { first, dtype, across, along, access, working, convert }
    };

    let (written, dtype) = (first_of(&parts.output.as_view())?, parts.output.dtype());
    let (mut streams, mut count) = ([stream(0, written, dtype, program.result); 4], 1);
    for (input, &working) in parts.inputs.iter().flatten().zip(&program.inputs) {
        streams[count] = match input {
            Source::Tensor(view) => stream(count, first_of(view)?, view.dtype(), working),
            Source::Output => stream(count, written, dtype, working),
            Source::Constant { bits, dtype } => {
                let skipped = if cfg!(target_endian = "little") { 0 } else { 8 - dtype.size() };
                let first = NonNull::from(&bytemuck::bytes_of(bits)[skipped..]).cast();
                Stream { access: Access::Repeated, ..stream(count, first, *dtype, working) }
            }
        };
        // No loop may write where it reads, so results then pass through scratch.
        let Stream { access, convert, .. } = streams[count];
        if matches!(input, Source::Output) && access == Access::InPlace && convert.is_none() {
            streams[0].convert = streams[0].convert.or_else(|| casts::direct(dtype, dtype));
        }
        count += 1;
    }
    let streams = &streams[..count];

    let area = match streams.iter().any(|stream| stream.access == Access::Packed) {
        true if denser.is_some() => TURNED_TILE,
        true => PACKED_TILE,
        false => PLAIN_TILE,
    };
    let columns = len.div_ceil(if denser.is_some() { TURNED_LEN.max(area / rows) } else { area });
    let tile_len = len.div_ceil(columns).next_multiple_of(CACHE_LINE).min(len);
    let tile_rows = (area / tile_len).clamp(1, rows);
    let columns = len.div_ceil(tile_len);
    let per_panel = columns * rows.div_ceil(tile_rows);

    let widest = streams.iter().map(|stream| stream.working.size()).max().unwrap_or(1);
    let is_staged = streams.iter().any(|stream| stream.convert.is_some());
    let is_blocked = is_staged || streams.iter().any(|stream| stream.access == Access::Repeated);
    let run_len = if is_joined { tile_rows * tile_len } else { tile_len };
    let block_len = if is_blocked { run_len.min(BLOCK_BYTES / widest) } else { run_len };
    let tile_area = tile_rows * tile_len;
    let plan = Plan { level, program, streams, is_joined, tile_area, block_len, is_staged };

    let moved = streams.iter().filter(|stream| stream.access != Access::Repeated);
    let cost = program.cost + moved.map(|stream| stream.working.size()).sum::<usize>();
    let work = parts.output.layout().numel().saturating_mul(cost);
    let threads = parallel::threads_for(work, BYTES_PER_THREAD, num_threads());
    let tiles = per_panel * outer.count();
    let tasks = parallel::ranges(tiles, parallel::task_size(tiles, threads));
    let Ok(()) = parallel::try_for_each(threads, tasks, |scratch: &mut [Scratch; 4], task| {
        parallel::for_each_tile(&outer, per_panel, task, |offsets, tile| {
            let (row, column) = (tile / columns * tile_rows, tile % columns * tile_len);
            let extent = (tile_rows.min(rows - row), tile_len.min(len - column));
            let offsets = array::from_fn(|at| {
                offsets[at] + row as isize * across[at] + column as isize * along[at]
            });
            // SAFETY: the tile lies within each operand, and no other task has its output.
            unsafe { plan.run_tile(scratch, offsets, extent) };
            Ok::<_, Infallible>(())
        })
    });
    Ok(())
}

fn first_of(view: &RawView<'_>) -> Result<NonNull<u8>> {
    Ok(with_bits!(view.dtype(), B => view.bits::<B>()?.as_ptr().cast()))
}

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Line(#[expect(dead_code, reason = "it is read through pointers")] [u8; CACHE_LINE]);

/// What a thread keeps for one stream.
#[derive(Default)]
struct Scratch {
    tile: Vec<Line>,
    block: Vec<Line>,
    /// What was last packed or repeated, which broadcasting often asks for again.
    held: Option<(*const u8, Extent)>,
}

/// The start of a buffer, which gets its size at its first use.
#[inline]
fn room(buffer: &mut Vec<Line>, len: usize, dtype: DType) -> *mut u8 {
    if buffer.is_empty() {
        buffer.resize((len * dtype.size()).div_ceil(CACHE_LINE), Line([0; CACHE_LINE]));
    }
    buffer.as_mut_ptr().cast()
}

impl Plan<'_> {
    /// # Safety
    ///
    /// The tile at these offsets lies within each stream, and nothing else uses its output.
    unsafe fn run_tile(&self, scratch: &mut [Scratch; 4], offsets: [isize; 4], extent: Extent) {
        let (rows, len) = extent;
        // Where each stream's first run starts, and the bytes to its next.
        let mut runs = [(NonNull::dangling().as_ptr(), 0); 4];
        for (at, (stream, scratch)) in self.streams.iter().zip(&mut *scratch).enumerate() {
            let size = stream.dtype.size() as isize;
            let first = stream.first.0.as_ptr().wrapping_offset(offsets[at] * size);
            runs[at] = (first, stream.across * size);
            if stream.access == Access::Packed {
                let packed = room(&mut scratch.tile, self.tile_area, stream.dtype);
                let wanted = Some((first.cast_const(), extent));
                if at > 0 && std::mem::replace(&mut scratch.held, wanted) != wanted {
                    let strides = [(len as isize, 1), (stream.across, stream.along)];
                    // SAFETY: the buffer has room for a tile.
                    unsafe { self.copy(stream.dtype, [packed, first], strides, extent) };
                }
                runs[at] = (packed, len as isize * size);
            }
        }
        let (count, run_len) = if self.is_joined { (1, rows * len) } else { extent };
        for run in 0..count as isize {
            let starts = runs.map(|(first, step)| first.wrapping_offset(run * step));
            let mut done = 0;
            while done < run_len {
                // SAFETY: these elements are part of the tile.
                unsafe {
                    self.run_block(scratch, starts, done, self.block_len.min(run_len - done))
                };
                done += self.block_len;
            }
        }
        let Stream { first, dtype, across, along, access, .. } = self.streams[0];
        if access == Access::Packed {
            let first = first.0.as_ptr().wrapping_offset(offsets[0] * dtype.size() as isize);
            let strides = [(across, along), (len as isize, 1)];
            // SAFETY: the buffer holds the tile's results.
            unsafe { self.copy(dtype, [first, runs[0].0], strides, extent) };
        }
    }

    /// Computes `len` elements of a run, after the `done` that come before them.
    ///
    /// # Safety
    ///
    /// The run has those elements in each stream, from these addresses.
    #[inline]
    unsafe fn run_block(
        &self,
        scratch: &mut [Scratch; 4],
        starts: [*mut u8; 4],
        done: usize,
        len: usize,
    ) {
        let (level, mut addresses) = (self.level, starts);
        for (at, (stream, scratch)) in self.streams.iter().zip(&mut *scratch).enumerate() {
            if stream.access == Access::Repeated {
                // SAFETY: the run's one element is there.
                addresses[at] = unsafe { self.repeated(stream, scratch, starts[at]) };
                continue;
            }
            let source = starts[at].wrapping_add(done * stream.dtype.size());
            addresses[at] = source;
            if self.is_staged && stream.access == Access::InPlace {
                for line in 0..(len * stream.dtype.size()).div_ceil(CACHE_LINE) {
                    prefetch(source.wrapping_add(FETCH_DISTANCE + line * CACHE_LINE));
                }
            }
            if let Some(convert) = stream.convert {
                addresses[at] = room(&mut scratch.block, self.block_len, stream.working);
                if at > 0 {
                    // SAFETY: the loop is from the stream's dtype to that of the buffer.
                    unsafe { convert(&Block::unary(level, len, addresses[at], source)) };
                }
            }
        }
        let [output, inputs @ ..] = addresses;
        let Stream { dtype, convert, .. } = self.streams[0];
        // SAFETY: each address now has the program's dtype, and the output is apart from the rest.
        unsafe {
            let inputs = inputs.map(<*mut u8>::cast_const);
            (self.program.compute)(&Block { level, len, output, inputs });
            if let Some(convert) = convert {
                convert(&Block::unary(level, len, starts[0].add(done * dtype.size()), output));
            }
        }
    }

    /// A block that is full of one element, in the working dtype.
    ///
    /// # Safety
    ///
    /// `element` is one of the stream.
    #[inline]
    unsafe fn repeated(
        &self,
        stream: &Stream,
        scratch: &mut Scratch,
        element: *const u8,
    ) -> *mut u8 {
        let (block, wanted) =
            (room(&mut scratch.block, self.block_len, stream.working), (element, (1, 1)));
        if scratch.held.replace(wanted) != Some(wanted) {
            let (mut converted, mut element) = (0u64, element);
            // SAFETY: any element fits in a u64, and the buffer has room for a block.
            unsafe {
                if let Some(convert) = stream.convert {
                    let place = (&raw mut converted).cast();
                    convert(&Block::unary(self.level, 1, place, element));
                    element = place;
                }
                casts::repeat(stream.working)(&Block::unary(
                    self.level,
                    self.block_len,
                    block,
                    element,
                ));
            }
        }
        block
    }

    /// Copies a tile to the first address from the second. Strides are across and along its rows.
    ///
    /// # Safety
    ///
    /// Both hold such a tile, apart from each other.
    unsafe fn copy(
        &self,
        dtype: DType,
        [to, from]: [*mut u8; 2],
        [to_strides, from_strides]: [(isize, isize); 2],
        (rows, len): Extent,
    ) {
        // SAFETY: passed on to the caller.
        unsafe {
            let (to, from) = (NonNull::new_unchecked(to), NonNull::new_unchecked(from));
            with_bits!(dtype, B => copy_panel::<B>(
                self.level,
                PanelMut::from_raw(to.cast(), (rows, to_strides.0), (len, to_strides.1)),
                Panel::from_raw(from.cast(), (rows, from_strides.0), (len, from_strides.1)),
            ));
        }
    }
}

//! Cuts operands of any layouts into tiles of the innermost merged dims, and shares those between threads.
//!
//! An operand is used where it lies if its rows are contiguous and long. Otherwise a tile of it is
//! packed into scratch, which also turns a transposed one.

use std::{convert::Infallible, ptr::NonNull};

use fearless_simd::Level;
use ordinate_tensor::{DType, MapParts, MergedDims, RawView, Result, Source, with_bits};

use super::{
    Program, casts, rows,
    tile::{Access, Scratch, Stream, TilePlan},
};
use crate::{
    panel::Origin,
    parallel::{self, num_threads},
    simd::CACHE_LINE,
};

const BYTES_PER_THREAD: usize = 384 << 10;
/// The widest operand's share of a block, so that all that passes between loops stays in L1.
const BLOCK_BYTES: usize = 4 << 10;
/// Rows of fewer bytes than this are packed together, so that loops run long.
const SHORT_ROW: usize = 256;
/// The same, if that packs only operands that are broadcast.
const SHORT_BROADCAST_ROW: usize = 2 << 10;
/// The widest operand's bytes in a tile: if no operand is packed, if one is, and if one is turned.
const PLAIN_TILE: usize = 64 << 10;
const PACKED_TILE: usize = 8 << 10;
const TURNED_TILE: usize = 128 << 10;
/// The most elements in a row of a tile that is turned, if there are enough rows.
const TURNED_LEN: usize = 512;

/// # Safety
///
/// The program is that of the request.
pub unsafe fn run(level: Level, program: &Program, parts: MapParts<'_>) -> Result<()> {
    let mut outer = MergedDims::in_memory_order(parts.output.shape(), parts.layouts());
    let (len, along) = outer.pop_inner();
    let denser = denser_dim(&outer, along);
    let (rows, across) = match denser {
        Some(dim) => outer.remove(dim),
        None => outer.pop_inner(),
    };
    let widest = program.result.size().max(program.inputs[1].size());
    let has_gaps = (0..4).any(|at| along[at] != 0 && across[at] != 0 && across[at] != len as isize);
    let short = if has_gaps { SHORT_ROW } else { SHORT_BROADCAST_ROW };
    let by_rows = rows::of(parts.primitive, parts.dtype)
        .filter(|_| along[..3] == [1, 1, 0] && len >= rows::LEAST_LEN);
    let is_joined = len < short / widest && rows > 1 && by_rows.is_none();
    // Where all the rows make only a small tile, it takes layers along a third dim.
    let is_shallow = is_joined && rows * len < SHORT_BROADCAST_ROW / widest;
    let (layers, deep) = if is_shallow { outer.pop_inner() } else { (1, [0; 4]) };

    let stream = |at: usize, first: NonNull<u8>, dtype: DType, working: DType| {
        let goes_on = |step: usize| {
            across[at] == (step * len) as isize
                && (layers == 1 || deep[at] == (step * rows * len) as isize)
        };
        let access = match along[at] {
            0 if !is_joined || goes_on(0) => Access::Repeated,
            1 if !is_joined || goes_on(1) => Access::Direct,
            _ => Access::Packed,
        };
        let (from, to) = if at == 0 { (working, dtype) } else { (dtype, working) };
        let convert = if from == to { None } else { casts::direct(from, to) };
        let (first, deep, across, along) = (Origin(first), deep[at], across[at], along[at]);
        Stream { first, dtype, deep, across, along, access, working, convert }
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
        count += 1;
    }
    let meets_output = std::array::from_fn(|input| {
        let Stream { access, convert, .. } = streams[1 + input];
        matches!(parts.inputs[input], Some(Source::Output))
            && access == Access::Direct
            && convert.is_none()
    });
    let compute = match (meets_output, program.loops.in_place) {
        ([false, false, false], _) => program.loops.apart,
        ([true, false, false], Some(in_place)) => in_place,
        // No other loop may write where it reads, so results pass through scratch.
        _ => {
            streams[0].convert = streams[0].convert.or_else(|| casts::direct(dtype, dtype));
            program.loops.apart
        }
    };
    let streams = &streams[..count];
    let any = |access| streams.iter().any(|stream| stream.access == access);

    let area = match any(Access::Packed) {
        true if denser.is_some() => TURNED_TILE,
        true => PACKED_TILE,
        false => PLAIN_TILE,
    } / widest;
    let columns = len.div_ceil(if denser.is_some() { TURNED_LEN.max(area / rows) } else { area });
    let tile_len = len.div_ceil(columns).next_multiple_of(CACHE_LINE).min(len);
    let tile_len = if is_joined { len } else { tile_len };
    let tile_rows = (area / tile_len).clamp(1, rows);
    let tile_layers = (area / (tile_rows * tile_len)).clamp(1, layers);
    let (columns, tile_area) = (len.div_ceil(tile_len), tile_layers * tile_rows * tile_len);
    let is_staged =
        streams.iter().any(|stream| stream.access != Access::Repeated && stream.convert.is_some());
    let run_len = if is_joined { tile_area } else { tile_len };
    let block_len = if is_staged || any(Access::Repeated) {
        run_len.min(BLOCK_BYTES / widest)
    } else {
        run_len
    };
    let plan =
        TilePlan { by_rows, level, compute, streams, is_joined, is_staged, tile_area, block_len };

    let moved = streams.iter().filter(|stream| stream.access != Access::Repeated);
    let cost = program.cost + moved.map(|stream| stream.working.size()).sum::<usize>();
    let work = parts.output.layout().numel().saturating_mul(cost);
    let threads = parallel::threads_for(work, BYTES_PER_THREAD, num_threads());
    let per_panel = columns * rows.div_ceil(tile_rows) * layers.div_ceil(tile_layers);
    let tiles = per_panel * outer.count();
    let tasks = parallel::ranges(tiles, parallel::task_size(tiles, threads));
    let Ok(()) = parallel::try_for_each(threads, tasks, |scratch: &mut [Scratch; 4], task| {
        parallel::for_each_tile(&outer, per_panel, task, |mut offsets, tile| {
            // A tile that takes layers has all the rows and columns.
            let (layer, row, column) = match layers {
                1 => (0, tile / columns * tile_rows, tile % columns * tile_len),
                _ => (tile * tile_layers, 0, 0),
            };
            for (at, offset) in offsets.iter_mut().enumerate() {
                *offset += layer as isize * deep[at]
                    + row as isize * across[at]
                    + column as isize * along[at];
            }
            let sizes = [
                tile_layers.min(layers - layer),
                tile_rows.min(rows - row),
                tile_len.min(len - column),
            ];
            // SAFETY: the tile lies within each operand, and no other task has its output.
            unsafe { plan.run(scratch, offsets, sizes) };
            Ok::<_, Infallible>(())
        })
    });
    Ok(())
}

/// An outer dim along which an input is denser than `along`. With it in the tile, that input's
/// cache lines are used up.
fn denser_dim(outer: &MergedDims<4>, along: [isize; 4]) -> Option<usize> {
    (1..along.len()).find_map(|input| {
        let stride = |dim: &usize| outer.dims()[*dim].1[input].unsigned_abs();
        let is_denser = |dim: &usize| (1..along[input].unsigned_abs()).contains(&stride(dim));
        (0..outer.dims().len()).filter(is_denser).min_by_key(stride)
    })
}

fn first_of(view: &RawView<'_>) -> Result<NonNull<u8>> {
    Ok(with_bits!(view.dtype(), B => view.bits::<B>()?.as_ptr().cast()))
}

//! Joins, which copy many inputs in each launch.

use ordinate_storage::{Context, LaunchShape};
use ordinate_tensor::{CatParts, CatRequest, MergedDims};

use super::{
    copy_along,
    route::{Route, grid},
    turn::turned_dim,
};
use crate::{
    Origin, Result,
    code::Kernel,
    params::copy::{COPY_ITEMS, COPY_THREADS, JoinParams, MOST_PIECES, PIECE_RANK, Piece},
    sequence::Sequence,
};

/// Every piece gets as many blocks as the largest. One that is far above the mean and has this
/// many units would leave too many idle, and gets a launch of its own.
const LARGE_PIECE: u64 = 1 << 17;
const MOST_UNITS: u64 = 1 << 30;

/// Queues a join on the context's GPU.
pub fn cat(context: &Context, request: CatRequest<'_>) -> Result<()> {
    let Some(CatParts { inputs, dim, mut output, .. }) = request.into_parts() else {
        return Ok(());
    };
    let mut sequence = Sequence::begin(context, output.dtype(), context.device().limits()?)?;
    let mut to = Origin::write(&mut sequence.launch, &mut output)?;
    let (output, mut params) = (output.layout(), JoinParams::default());
    let mean = output.numel() / inputs.len();
    for input in &inputs {
        let from = Origin::read(&mut sequence.launch, input)?;
        let dims = MergedDims::in_memory_order(input.shape(), [Some(output), Some(input.layout())]);
        let mut route = Route::new(&dims, [to, from]);
        let unit = route.widen(to.width, [0; 2]);
        let is_alone = route.count() >= LARGE_PIECE
            && (dims.count() / 4 > mean || turned_dim(&route, unit).is_some());
        match piece(&route, unit).filter(|_| !is_alone) {
            Some(piece) => {
                params.pieces.as_flattened_mut()[params.count as usize] = piece;
                params.count += 1;
            }
            // SAFETY: the route walks the input and its own part of the output.
            None => unsafe { copy_along(&mut sequence, route, unit, 0) }?,
        }
        if params.count == MOST_PIECES {
            // SAFETY: so does each piece.
            unsafe { flush(&mut sequence, &mut params) }?;
        }
        let passed = to.bytes(output.lane(dim).1).wrapping_mul(input.shape()[dim] as i64);
        to.address = to.address.wrapping_add_signed(passed);
    }
    // SAFETY: as above.
    unsafe { flush(&mut sequence, &mut params) }
}

/// A route in the few bytes of a piece, if it fits.
fn piece(route: &Route, unit: u64) -> Option<Piece> {
    if route.legs.len() > PIECE_RANK as usize || route.count() > MOST_UNITS {
        return None;
    }
    let ([target, source, ..], count) = (route.origins, route.count() as u32);
    let mut piece = Piece { target, source, count, unit: unit as u32, ..Piece::default() };
    for (dim, &(size, [to, from, ..])) in route.legs.iter().rev().enumerate() {
        (piece.target_bytes[dim], piece.source_bytes[dim]) =
            (to.try_into().ok()?, from.try_into().ok()?);
        if dim + 1 < route.legs.len() {
            piece.sizes[dim] = size as u32;
        }
    }
    Some(piece)
}

/// # Safety
///
/// Each piece is a copy that [`copy_along`] could be given.
unsafe fn flush(sequence: &mut Sequence, params: &mut JoinParams) -> Result<()> {
    let pieces = &params.pieces.as_flattened()[..params.count as usize];
    let Some(largest) = pieces.iter().map(|piece| piece.count).max() else { return Ok(()) };
    let shape =
        LaunchShape::new(grid(largest.into(), COPY_ITEMS).blocks * params.count, COPY_THREADS);
    // SAFETY: passed on to the caller.
    unsafe { sequence.follow(Kernel::Join, shape, params) }?;
    params.count = 0;
    Ok(())
}

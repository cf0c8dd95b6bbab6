//! Copies that transpose, through tiles in shared memory.

use ordinate_storage::LaunchShape;

use super::route::Route;
use crate::{
    Result,
    code::Kernel,
    params::{
        copy::{COPY_THREADS, TURN_BITS, TurnParams, TurnSide},
        divisor::Divisor,
    },
    sequence::{MOST_BLOCKS, Sequence, batches},
};

/// A smaller copy is bound by latency, and stays in the cache.
const LEAST_UNITS: u64 = 1 << 16;
/// The plain copy uses up the lines of a source matrix of this size within a warp's few loads.
const MOST_PLAIN_BYTES: u64 = 256;

/// The dim that the source runs along, if that is not the target's and tiles pay.
pub fn turned_dim(route: &Route, unit: u64) -> Option<usize> {
    let (inner, outer) = route.legs.split_last()?;
    let stride = |dim: &usize| outer[*dim].1[1].unsigned_abs();
    let inner_stride = inner.1[1].unsigned_abs();
    let dim = (0..outer.len())
        .filter(|dim| (1..inner_stride).contains(&stride(dim)))
        .min_by_key(stride)?;
    let is_compact = inner.0.saturating_mul(inner_stride) <= MOST_PLAIN_BYTES;
    (unit < 16 && !is_compact && route.count() >= LEAST_UNITS).then_some(dim)
}

/// The bits of a tile's sides: as square as the first two sizes allow, with the rest for the third.
fn tile_bits([target, source]: [u64; 2]) -> [u32; 3] {
    let [target, source] = [target, source].map(|size| size.next_power_of_two().ilog2());
    let target = target.min(TURN_BITS - source.min(TURN_BITS / 2));
    let source = source.min(TURN_BITS - target);
    [target, source, TURN_BITS - target - source]
}

/// # Safety
///
/// As for [`copy_along`](super::copy_along). `dim` is the route's [`turned_dim`].
pub unsafe fn run(sequence: &mut Sequence, mut route: Route, dim: usize, unit: u64) -> Result<()> {
    let source = route.legs.remove(dim);
    let [target, batch] = [(); 2].map(|()| route.legs.pop().unwrap_or((1, [0; 4])));
    let (legs, bits) = ([target, source, batch], tile_bits([target.0, source.0]));
    let sides = std::array::from_fn(|side| {
        let ((size, [to, from, ..]), bits) = (legs[side], bits[side]);
        TurnSide { size, tiles: Divisor::new(size.div_ceil(1 << bits)), bytes: [to, from], bits }
    });
    let kernels = if bits[..2] == [TURN_BITS / 2; 2] {
        [Kernel::TurnSquare1, Kernel::TurnSquare2, Kernel::TurnSquare4, Kernel::TurnSquare8]
    } else {
        [Kernel::Turn1, Kernel::Turn2, Kernel::Turn4, Kernel::Turn8]
    };
    let mut params = TurnParams { first_tile: 0, sides, outer: route.walk() };
    let tiles = params.outer.count * sides.iter().map(|side| side.tiles.value).product::<u64>();
    for (first, tiles) in batches(0, tiles, MOST_BLOCKS) {
        params.first_tile = first;
        let shape = LaunchShape::new(tiles as u32, COPY_THREADS);
        // SAFETY: the tiles cover the route once.
        unsafe { sequence.run(kernels[unit.ilog2() as usize], shape, &params) }?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tiles_follow_the_shape() {
        assert_eq!(tile_bits([8192, 8192]), [6, 6, 0]);
        assert_eq!(tile_bits([3, 1 << 20]), [2, 10, 0]);
        assert_eq!(tile_bits([1 << 20, 8]), [9, 3, 0]);
        assert_eq!(tile_bits([16, 20]), [4, 5, 3]);
    }
}

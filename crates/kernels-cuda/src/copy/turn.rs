//! Copies that transpose, through tiles in shared memory.

use ordinate_storage::LaunchShape;

use super::route::{Route, blocks};
use crate::{
    Result,
    code::Kernel,
    params::{
        copy::{COPY_THREADS, SECTOR_BYTES, TURN_BITS, TurnItem, TurnParams, TurnSide},
        divisor::Divisor,
    },
    sequence::Sequence,
};

/// A smaller copy is bound by latency, and stays in the cache.
const LEAST_UNITS: u64 = 1 << 16;
/// Tiles that would be emptier than this lose to the plain copy, whose matrices are then small.
const LEAST_FILL: f64 = 0.3;
/// A shorter row of the target would lose more to its extra tile than whole sectors gain.
const LEAST_ROW_WITH_MARGIN: u64 = 256;

/// The dim that the source runs along, if that is not the target's and tiles pay.
pub fn turned_dim(route: &Route, unit: u64) -> Option<usize> {
    let (inner, outer) = route.legs.split_last()?;
    let stride = |dim: &usize| outer[*dim].1[1].unsigned_abs();
    let inner_stride = inner.1[1].unsigned_abs();
    let dim = (0..outer.len())
        .filter(|dim| (1..inner_stride).contains(&stride(dim)))
        .min_by_key(stride)?;
    let batch = (0..outer.len()).rfind(|&other| other != dim).map_or(1, |other| outer[other].0);
    let sizes = [inner.0, outer[dim].0, batch];
    let sides = sizes.into_iter().zip(tile_bits([sizes[0], sizes[1]]));
    let fills = sides.map(|(size, bits)| size as f64 / size.next_multiple_of(1 << bits) as f64);
    (unit < 16 && route.count() >= LEAST_UNITS && fills.product::<f64>() >= LEAST_FILL)
        .then_some(dim)
}

/// The bits of a tile's sides: as square as the first two sizes allow, with the rest for the third.
fn tile_bits([target, source]: [u64; 2]) -> [u32; 3] {
    let [target, source] = [target, source].map(|size| size.next_power_of_two().ilog2());
    let target = target.min(TURN_BITS - source.min(TURN_BITS / 2));
    let source = source.min(TURN_BITS - target);
    [target, source, TURN_BITS - target - source]
}

/// What each bit of a unit's number means in a thin tile, counted along the `first` side first.
fn items(sides: &[TurnSide; 3], first: usize) -> [TurnItem; TURN_BITS as usize] {
    let [target, source, _] = sides.map(|side| side.bits);
    // Shared memory is in the source's order, flipped so that either order reaches all 32 banks.
    let slot_bits = [source, 0, source + target];
    let slot = |number: u32| number ^ (number >> source.max(5) << (5 - target.min(5)) & 31);
    let spot_bits = [0, target + 1, target + source + 2];
    let mut items = [first, 1 - first, 2].into_iter().flat_map(|side| {
        (0..sides[side].bits).map(move |bit| TurnItem {
            bytes: sides[side].bytes[first] << bit,
            slot: slot(1 << (slot_bits[side] + bit)),
            spot: 1 << (spot_bits[side] + bit),
        })
    });
    std::array::from_fn(|_| items.next().unwrap_or_default())
}

/// # Safety
///
/// As for [`copy_along`](super::copy_along). `dim` is the route's [`turned_dim`].
pub unsafe fn run(sequence: &mut Sequence, mut route: Route, dim: usize, unit: u64) -> Result<()> {
    let addresses =
        route.legs.iter().rev().skip(1).fold(route.origins[0], |all, leg| all | leg.1[0] as u64);
    let source = route.legs.remove(dim);
    let [mut target, batch] = [(); 2].map(|()| route.legs.pop().unwrap_or((1, [0; 4])));
    let bits = tile_bits([target.0, source.0]);
    let is_square = bits[..2] == [TURN_BITS / 2; 2];
    let splits_sectors = target.1[0] == unit as i64 && addresses % u64::from(SECTOR_BYTES) != 0;
    let has_margin = is_square && splits_sectors && target.0 >= LEAST_ROW_WITH_MARGIN;
    let margin = if has_margin { SECTOR_BYTES / unit as u32 } else { 0 };
    target.0 += u64::from(margin);
    let sides = std::array::from_fn(|side| {
        let ((size, [to, from, ..]), bits) = ([target, source, batch][side], bits[side]);
        TurnSide { size, tiles: Divisor::new(size.div_ceil(1 << bits)), bytes: [to, from], bits }
    });
    let kernels = if is_square {
        [Kernel::TurnSquare1, Kernel::TurnSquare2, Kernel::TurnSquare4, Kernel::TurnSquare8]
    } else {
        [Kernel::TurnThin1, Kernel::TurnThin2, Kernel::TurnThin4, Kernel::TurnThin8]
    };
    let items = [0, 1].map(|first| items(&sides, first));
    let params = TurnParams { margin, sides, items, outer: route.walk() };
    let tiles = params.outer.count * sides.iter().map(|side| side.tiles.value).product::<u64>();
    let shape = LaunchShape::new(blocks(tiles, 1), COPY_THREADS);
    // SAFETY: the tiles cover the route once.
    unsafe { sequence.run(kernels[unit.ilog2() as usize], shape, &params) }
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

//! A walk through several layouts, while the host still rearranges it.

use ordinate_storage::LaunchShape;
use ordinate_tensor::{Dims, MAX_RANK, MergedDims};

use crate::{
    Origin,
    params::{
        copy::{COPY_THREADS, Walk, WalkDim},
        divisor::Divisor,
    },
};

/// A size, and a stride in bytes for each layout.
pub type Leg = (u64, [i64; 4]);

/// Up to four layouts. Where units move, the first is their target and the second their source.
#[derive(Clone, Debug)]
pub struct Route {
    pub origins: [u64; 4],
    /// Outermost first.
    pub legs: Dims<Leg>,
}

impl Route {
    pub fn new<const N: usize>(dims: &MergedDims<N>, origins: [Origin; N]) -> Self {
        let leg = |&(size, strides): &(usize, [isize; N])| {
            (
                size as u64,
                std::array::from_fn(|i| origins.get(i).map_or(0, |o| o.bytes(strides[i]))),
            )
        };
        Self {
            origins: std::array::from_fn(|i| origins.get(i).map_or(0, |origin| origin.address)),
            legs: dims.dims().iter().map(leg).collect(),
        }
    }

    pub fn count(&self) -> u64 {
        self.legs.iter().map(|leg| leg.0).product()
    }

    /// Moves the origins by a number of steps.
    pub fn advance(&mut self, bytes: [i64; 4], steps: u64) {
        for (origin, bytes) in self.origins.iter_mut().zip(bytes) {
            *origin = origin.wrapping_add_signed(bytes * steps as i64);
        }
    }

    /// The innermost dim cut into strips of `width` steps, with the strips as a new dim at `place`,
    /// and the steps that are left over. `None` if there is no whole strip, or no room for a dim.
    pub fn in_strips(&self, width: u64, place: usize) -> Option<(Self, Option<Self>)> {
        let &(size, strides) = self.legs.last().filter(|leg| leg.0 >= width)?;
        let (mut strips, mut rest, inner) = (self.clone(), self.clone(), self.legs.len() - 1);
        strips.legs[inner].0 = width;
        strips.legs.insert(place, (size / width, strides.map(|bytes| bytes * width as i64)));
        rest.advance(strides, size / width * width);
        rest.legs[inner].0 = size % width;
        // A scatter adds the indexed dim.
        (strips.legs.len() < MAX_RANK).then(|| (strips, (size % width > 0).then_some(rest)))
    }

    /// Takes the innermost dim in the widest units that alignment allows, if it is contiguous in
    /// the target and any source, and no other layout moves along it. Gives the unit's bytes.
    ///
    /// Kernels may add any multiple of the `jumps` to either address.
    pub fn widen(&mut self, width: u64, jumps: [i64; 2]) -> u64 {
        let [target, source, ..] = self.origins;
        let step = |bytes: u64| [bytes as i64, if source == 0 { 0 } else { bytes as i64 }, 0, 0];
        let Some((inner, outer)) =
            self.legs.split_last_mut().filter(|legs| legs.0.1 == step(width))
        else {
            return width;
        };
        let steps = outer.iter().fold(jumps[0] | jumps[1], |all, leg| all | leg.1[0] | leg.1[1]);
        let unit = 1 << (target | source | steps as u64 | (inner.0 * width) | 16).trailing_zeros();
        *inner = (inner.0 * width / unit, step(unit));
        if inner.0 == 1 {
            self.legs.pop();
        }
        unit
    }

    pub fn walk(&self) -> Walk {
        let rank = self.legs.len().max(1) as u32;
        let mut walk = Walk { origins: self.origins, count: self.count(), rank, ..Walk::default() };
        for (dim, &(size, bytes)) in walk.dims.iter_mut().zip(&self.legs) {
            let size = Divisor::new(size);
            let narrow_multiplier = (((size.multiplier - 1) >> 32) as u32).wrapping_add(1);
            *dim = WalkDim { size, bytes, narrow_multiplier };
        }
        let mut numbers = self.legs.iter().flat_map(|leg| leg.1).chain([walk.count as i64]);
        walk.is_narrow = numbers.all(|number| i32::try_from(number).is_ok()).into();
        walk
    }
}

/// The grid whose threads take `items` of `count` steps each.
pub fn grid(count: u64, items: u32) -> LaunchShape {
    LaunchShape::new(blocks(count, (COPY_THREADS * items).into()), COPY_THREADS)
}

/// The blocks that take `share` of `count` steps each. The driver refuses 2^31 or more, which no
/// tensor in a GPU's memory needs.
pub fn blocks(count: u64, share: u64) -> u32 {
    count.div_ceil(share).try_into().unwrap_or(u32::MAX)
}

/// An element's bits, repeated to fill a word.
pub fn repeated(bits: u64, width: usize) -> u64 {
    bits * (u64::MAX / (u64::MAX >> (64 - 8 * width)))
}

#[cfg(test)]
mod tests {
    use ordinate_tensor::Layout;

    use super::*;

    fn unit_and_count(source: &Layout, source_address: u64) -> (u64, u64) {
        let target = Layout::contiguous("test", source.shape()).unwrap();
        let merged = MergedDims::in_memory_order(source.shape(), [Some(&target), Some(source)]);
        let origins = [256, source_address].map(|address| Origin { address, width: 2 });
        let mut route = Route::new(&merged, origins);
        (route.widen(2, [0; 2]), route.count())
    }

    #[test]
    fn units_are_as_wide_as_alignment_allows() {
        let matrix = Layout::contiguous("test", &[4, 20]).unwrap();
        assert_eq!(unit_and_count(&matrix, 512), (16, 10));
        assert_eq!(unit_and_count(&matrix, 514), (2, 80));
        assert_eq!(unit_and_count(&matrix.narrow(1, 0, 16).unwrap(), 512), (8, 16));
        assert_eq!(unit_and_count(&matrix.transpose(0, 1).unwrap(), 512), (2, 80));
    }
}

//! The keys of a row, and what one read of them tells.

use bytemuck::cast;
use fearless_simd::{Level, prelude::*};
use ordinate_tensor::{Encoding, Lane, Order};

use crate::{
    key::KeyMap,
    parallel::ranges,
    simd::{Vector, Word, dispatch, load, read_ahead},
    transpose::copy_lane,
};

/// The elements that are turned into keys, or back, at a time.
pub const BLOCK: usize = 512;

/// How elements become keys.
#[derive(Clone, Copy, Debug)]
pub enum Keys<B> {
    /// Equal elements share a key, and positions go with the keys.
    Stable(KeyMap<B>),
    /// Each pattern of bits has a key of its own, so no positions are needed to get it back.
    Distinct(Bijection<B>),
}

/// A one-to-one map from bits to keys that never fall in the wanted order.
#[derive(Clone, Copy, Debug)]
pub struct Bijection<B> {
    /// The bits to invert in a negative number.
    inverted: B,
    /// 1 to make the sign the lowest bit, or 0.
    rotation: usize,
    /// Brings the lowest number to 0, which wraps a float's negative NaNs round to the top.
    offset: B,
    flip: B,
}

impl<B: Word> Bijection<B> {
    pub fn new(encoding: Encoding, order: Order) -> Self {
        let magnitude: u64 = B::MAX.into() >> 1;
        let (inverted, rotation, offset) = match (encoding, order.by_magnitude) {
            (Encoding::Unsigned, _) => (0, 0, 0),
            (Encoding::Signed, false) => (0, 0, magnitude + 1),
            (Encoding::Signed, true) => (magnitude, 1, 0),
            (Encoding::Float { infinity }, false) => (magnitude, 0, infinity + 1),
            (Encoding::Float { .. }, true) => (0, 1, 0),
        };
        let flip = if order.descending { B::MAX } else { B::ZERO };
        Self { inverted: B::truncate(inverted), rotation, offset: B::truncate(offset), flip }
    }

    #[inline(always)]
    fn key(self, bits: B) -> B {
        let bits = self.invert_negative(bits);
        let rotated =
            bits << self.rotation | (bits >> (B::BITS - 1) & B::truncate(self.rotation as u64));
        B::truncate(rotated.into().wrapping_add(self.offset.into())) ^ self.flip
    }

    #[inline(always)]
    fn bits(self, key: B) -> B {
        let rotated = B::truncate((key ^ self.flip).into().wrapping_sub(self.offset.into()));
        let sign = (rotated & B::truncate(self.rotation as u64)) << (B::BITS - 1);
        self.invert_negative(rotated >> self.rotation | sign)
    }

    #[inline(always)]
    fn invert_negative(self, bits: B) -> B {
        if cast::<B, B::Signed>(bits) < cast(B::ZERO) { bits ^ self.inverted } else { bits }
    }
}

impl<B: Word> Keys<B> {
    pub fn has_positions(self) -> bool {
        matches!(self, Self::Stable(_))
    }

    #[inline(always)]
    pub fn key(self, bits: B) -> B {
        match self {
            Self::Stable(map) => map.key(bits),
            Self::Distinct(map) => map.key(bits),
        }
    }

    /// Replaces elements with their keys, or writes those of `source`.
    #[inline(never)]
    pub fn encode(self, level: Level, keys: &mut [B], source: Option<&[B]>) {
        #[inline(always)]
        fn apply<B: Word>(keys: &mut [B], source: Option<&[B]>, map: impl Fn(B) -> B) {
            match source {
                Some(source) => keys.iter_mut().zip(source).for_each(|(to, &from)| *to = map(from)),
                None => keys.iter_mut().for_each(|key| *key = map(*key)),
            }
        }
        dispatch!(level, _simd => match self {
            Self::Stable(map) => apply(keys, source, #[inline(always)] move |bits| map.key(bits)),
            Self::Distinct(map) => apply(keys, source, #[inline(always)] move |bits| map.key(bits)),
        });
    }

    /// Replaces keys with their elements. Returns false if some key does not tell which it had.
    #[inline(never)]
    pub fn decode(self, level: Level, keys: &mut [B]) -> bool {
        dispatch!(level, _simd => match self {
            Self::Stable(map) if map.drops_signs() => false,
            Self::Stable(map) => {
                let mut merged = B::ZERO;
                for key in keys {
                    *key = map.bits(*key);
                    merged |= B::from(map.is_merged(*key));
                }
                merged == B::ZERO
            }
            Self::Distinct(map) => {
                keys.iter_mut().for_each(|key| *key = map.bits(*key));
                true
            }
        })
    }

    /// Writes the keys of a few elements, and starts to fetch those that follow.
    #[inline]
    pub fn read(self, level: Level, elements: Lane<B>, keys: &mut [B]) {
        match elements.as_slice() {
            Some(elements) => read_ahead(elements),
            None => copy_lane((&mut *keys).into(), elements),
        }
        self.encode(level, keys, elements.as_slice());
    }

    /// Visits the keys of `row` a block at a time, with the position of the first.
    #[inline]
    pub fn for_each_block(self, level: Level, row: Lane<B>, mut visit: impl FnMut(usize, &[B])) {
        let mut block = Block::new();
        for range in ranges(row.len(), BLOCK) {
            let keys = &mut block.0[..range.len()];
            self.read(level, row.part(range.clone()), keys);
            visit(range.start, keys);
        }
    }

    /// Reads a row that is not empty.
    pub fn survey(self, level: Level, row: Lane<B>) -> Survey<B> {
        let mut whole = None;
        self.for_each_block(level, row, |_, keys| {
            let next = Survey::of(level, keys);
            whole = Some(whole.map_or(next, |whole: Survey<B>| whole.then(next)));
        });
        whole.expect("the row has an element")
    }
}

/// Room for a block of keys, in whole cache lines.
#[repr(align(64))]
pub struct Block<B>(pub [B; BLOCK]);

impl<B: Word> Block<B> {
    #[inline(always)]
    pub fn new() -> Self {
        Self([B::ZERO; BLOCK])
    }
}

/// The range and the trend of a sequence of keys.
#[derive(Clone, Copy, Debug)]
pub struct Survey<B> {
    pub least: B,
    pub most: B,
    /// The bits that are not the same in all keys.
    pub varying: B,
    /// Zero if no key is above the one before it.
    rises: B,
    /// Zero if no key is below the one before it.
    falls: B,
    /// Zero if some key equals the one before it.
    closest: B,
    first: B,
    last: B,
}

impl<B: Word> Survey<B> {
    /// What holds for any keys.
    pub const UNKNOWN: Self = Self {
        most: B::MAX,
        varying: B::MAX,
        rises: B::MAX,
        falls: B::MAX,
        closest: B::ZERO,
        ..Self::single(B::ZERO)
    };

    #[inline(always)]
    const fn single(key: B) -> Self {
        let (varying, rises, falls, closest) = (B::ZERO, B::ZERO, B::ZERO, B::MAX);
        Self { least: key, most: key, varying, rises, falls, closest, first: key, last: key }
    }

    #[inline(never)]
    fn of(level: Level, keys: &[B]) -> Self {
        dispatch!(level, simd => Self::of_vectors(simd, keys))
    }

    #[inline(always)]
    fn of_vectors<S: Simd>(simd: S, keys: &[B]) -> Self {
        let (lanes, mut whole) = (Vector::<B, S>::LEN, Self::single(keys[0]));
        if keys.len() <= lanes {
            return keys[1..].iter().fold(whole, |whole, &key| whole.then(Self::single(key)));
        }
        let splat = |word| Vector::<B, S>::splat(simd, word);
        let (mut least, mut most, mut closest) = (splat(keys[0]), splat(keys[0]), splat(B::MAX));
        let [mut varying, mut rises, mut falls] = [splat(B::ZERO); 3];
        // The last vector overlaps the one before it.
        for at in (1..keys.len()).step_by(lanes).map(|at| at.min(keys.len() - lanes)) {
            let (before, key) = (load(simd, keys, at - 1), load(simd, keys, at));
            (least, most, closest) = (least.min(key), most.max(key), closest.min(before ^ key));
            varying |= before ^ key;
            rises |= before.max(key) ^ before;
            falls |= before.max(key) ^ key;
        }
        (whole.least, whole.most) = (least.reduce_min(), most.reduce_max());
        (whole.rises, whole.falls) = (rises.reduce_max(), falls.reduce_max());
        whole.varying = varying.as_slice().iter().fold(B::ZERO, |all, &lane| all | lane);
        Self { closest: closest.reduce_min(), last: keys[keys.len() - 1], ..whole }
    }

    /// The survey of these keys followed by those.
    #[inline(always)]
    pub fn then(self, next: Self) -> Self {
        let (step, higher) = (self.last ^ next.first, self.last.max(next.first));
        Self {
            least: self.least.min(next.least),
            most: self.most.max(next.most),
            varying: self.varying | next.varying | step,
            rises: self.rises | next.rises | (higher ^ self.last),
            falls: self.falls | next.falls | (higher ^ next.first),
            closest: self.closest.min(next.closest).min(step),
            first: self.first,
            last: next.last,
        }
    }

    pub fn never_falls(&self) -> bool {
        self.falls == B::ZERO
    }

    pub fn never_rises(&self) -> bool {
        self.rises == B::ZERO
    }

    pub fn has_equal_neighbours(&self) -> bool {
        self.closest == B::ZERO
    }
}

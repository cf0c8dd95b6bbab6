//! Copying one panel to another, through registers where their lanes run different ways.

use fearless_simd::{Level, prelude::*};
use ordinate_tensor::{Lane, LaneMut};

use crate::{
    panel::{Panel, PanelMut},
    parallel::ranges,
    simd::{CACHE_LINE, Vector, Word, dispatch, is_wide, prefetch},
};

/// The longest side of a square that is turned in registers.
const MAX_SIDE: usize = 16;
/// Strided lanes take turns after this many elements, while the lines they share are still cached.
const STRIDED_RUN: usize = 256;

/// Copies between panels of the same sizes, neither of which is 0.
pub fn copy_panel<B: Word>(level: Level, mut target: PanelMut<B>, mut source: Panel<B>) {
    if target.along().1 != 1 && target.across().1 == 1 {
        (target, source) = (target.turned(), source.turned());
    }
    let is_turned = target.along().1 == 1 && source.along().1 != 1 && source.across().1 == 1;
    if !(is_turned && dispatch!(level, simd => turn_squares(simd, &mut target, source.turned()))) {
        copy_lanes(target, source);
    }
}

fn copy_lanes<B: Word>(mut target: PanelMut<B>, mut source: Panel<B>) {
    if source.along().0 < source.across().0.min(MAX_SIDE / 2) {
        (target, source) = (target.turned(), source.turned());
    }
    let (count, len) = (source.across().0, source.along().0);
    if target.along().1 == 1 && source.along().1 == 1 {
        return (0..count)
            .for_each(|index| target.slice(index).copy_from_slice(source.slice(index)));
    }
    let is_dense = count == 1 || (target.along().1 == 1 && source.along().1.unsigned_abs() <= 1);
    for elements in ranges(len, if is_dense { len } else { STRIDED_RUN }) {
        let source = source.part(0..count, elements.clone());
        let mut target = target.part(0..count, elements);
        (0..count).for_each(|index| copy_lane(target.lane(index), source.lane(index)));
    }
}

/// Copies between lanes of the same length.
#[inline]
pub fn copy_lane<B: Word>(mut target: LaneMut<B>, source: Lane<B>) {
    match (target.as_mut_slice(), source.as_slice()) {
        (Some(target), Some(source)) => target.copy_from_slice(source),
        (Some(target), None) if source.stride() == 0 => target.fill(source[0]),
        (Some(target), None) if source.stride() == -1 => {
            // SAFETY: these are the lane's elements, from its last.
            let source = unsafe {
                std::slice::from_raw_parts(
                    source.as_ptr().sub(target.len() - 1).as_ptr(),
                    target.len(),
                )
            };
            target.iter_mut().zip(source.iter().rev()).for_each(|(to, from)| *to = *from);
        }
        _ => target.iter_mut().zip(source.iter()).for_each(|(to, from)| *to = *from),
    }
}

/// Writes the contiguous lanes of `source` across those of `target`, if a square fits in them.
/// Returns whether one does.
#[inline(always)]
fn turn_squares<B: Word, S: Simd>(simd: S, target: &mut PanelMut<B>, source: Panel<B>) -> bool {
    (const { is_wide::<S>() && Vector::<B, S>::LEN <= MAX_SIDE }
        && turn_with::<S, Vector<B, S>>(simd, target, source))
        || turn_with::<S, <Vector<B, S> as SimdBase<S>>::Block>(simd, target, source)
}

#[inline(always)]
fn turn_with<S: Simd, V: SimdBase<S>>(
    simd: S,
    target: &mut PanelMut<V::Element>,
    source: Panel<V::Element>,
) -> bool {
    let (count, len, side) = (source.across().0, source.along().0, V::LEN);
    if count < side || len < side {
        return false;
    }
    // Short lanes that follow one another are one stream. Others are a stream each.
    let is_packed = source.across().1 == len as isize && len * size_of::<V::Element>() <= 2048;
    let ahead = if is_packed { count * len * size_of::<V::Element>() } else { 2 * CACHE_LINE };
    // The last squares overlap their neighbours, so that no edge is left over.
    for element in (0..len).step_by(side).map(|element| element.min(len - side)) {
        for lane in (0..count).step_by(side).map(|lane| lane.min(count - side)) {
            let from = source.part(lane..lane + side, element..element + side);
            let mut to = target.part(element..element + side, lane..lane + side);
            let mut square = [V::splat(simd, Default::default()); MAX_SIDE];
            for (index, vector) in square[..side].iter_mut().enumerate() {
                *vector = V::from_slice(simd, from.slice(index));
                prefetch(from.slice(index).as_ptr().wrapping_byte_add(ahead));
            }
            for _ in 0..side.ilog2() {
                let before = square;
                for index in 0..side / 2 {
                    (square[2 * index], square[2 * index + 1]) =
                        before[index].interleave(before[index + side / 2]);
                }
            }
            for (index, vector) in square[..side].iter().enumerate() {
                vector.store_slice(to.slice(index));
            }
        }
    }
    true
}

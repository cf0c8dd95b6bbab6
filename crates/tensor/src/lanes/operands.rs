//! What [`Lanes`](super::Lanes) can walk: tuples of typed tensors, some of them optional.

use super::{Elements, ElementsMut, Lane, LaneMut};
use crate::Layout;

/// A tensor that can be cut into lanes. Not exported, which seals [`Operands`].
pub trait Operand<'a> {
    type Lane: Shift;

    fn layout(&self) -> Option<&'a Layout>;

    /// # Safety
    ///
    /// The lane may only be used if the tensor has a lane along `dim`.
    unsafe fn first_lane(self, dim: usize) -> Self::Lane;
}

/// A lane that can stand for the other lanes of its tensor.
pub trait Shift {
    /// # Safety
    ///
    /// The result is a lane of the same tensor, and is not in use if it is mutable.
    unsafe fn shifted(&self, by: isize) -> Self;
}

impl<'a, T> Operand<'a> for Elements<'a, T> {
    type Lane = Lane<'a, T>;

    fn layout(&self) -> Option<&'a Layout> {
        Some(Elements::layout(self))
    }

    unsafe fn first_lane(self, dim: usize) -> Lane<'a, T> {
        let (len, stride) = Elements::layout(&self).lane(dim);
        // SAFETY: these are elements of the tensor.
        unsafe { Lane::from_raw(self.as_ptr(), len, stride) }
    }
}

impl<'a, T> Operand<'a> for ElementsMut<'a, T> {
    type Lane = LaneMut<'a, T>;

    fn layout(&self) -> Option<&'a Layout> {
        Some(ElementsMut::layout(self))
    }

    unsafe fn first_lane(mut self, dim: usize) -> LaneMut<'a, T> {
        let (len, stride) = ElementsMut::layout(&self).lane(dim);
        // SAFETY: these are elements of the tensor, which is unique and does not overlap itself.
        unsafe { LaneMut::from_raw(self.as_mut_ptr(), len, stride) }
    }
}

impl<'a, O: Operand<'a>> Operand<'a> for Option<O> {
    type Lane = Option<O::Lane>;

    fn layout(&self) -> Option<&'a Layout> {
        self.as_ref()?.layout()
    }

    unsafe fn first_lane(self, dim: usize) -> Self::Lane {
        // SAFETY: passed on to the caller.
        self.map(|operand| unsafe { operand.first_lane(dim) })
    }
}

impl<T> Shift for Lane<'_, T> {
    #[inline]
    unsafe fn shifted(&self, by: isize) -> Self {
        // SAFETY: the caller promises that a lane starts there.
        unsafe { Lane::from_raw(self.as_ptr().offset(by), self.len(), self.stride()) }
    }
}

impl<T> Shift for LaneMut<'_, T> {
    #[inline]
    unsafe fn shifted(&self, by: isize) -> Self {
        let lane = self.as_lane();
        // SAFETY: the caller promises that an unused lane starts there.
        unsafe { LaneMut::from_raw(lane.as_ptr().offset(by), lane.len(), lane.stride()) }
    }
}

impl<L: Shift> Shift for Option<L> {
    #[inline]
    unsafe fn shifted(&self, by: isize) -> Self {
        // SAFETY: passed on to the caller.
        self.as_ref().map(|lane| unsafe { lane.shifted(by) })
    }
}

/// A tuple of lanes, one per tensor: the item of [`Lanes`](super::Lanes).
pub trait LaneTuple<const N: usize> {
    /// The lanes that start the given numbers of elements further on.
    ///
    /// # Safety
    ///
    /// Each is a lane of the same tensor, and is not in use if it is mutable.
    unsafe fn shifted(&self, by: [isize; N]) -> Self;
}

/// The hidden half of [`Operands`].
pub trait IntoLanes<'a, const N: usize> {
    type First: LaneTuple<N>;

    fn layouts(&self) -> [Option<&'a Layout>; N];

    /// # Safety
    ///
    /// As for [`Operand::first_lane`], for each tensor.
    unsafe fn first_lanes(self, dim: usize) -> Self::First;
}

/// A tuple of one to six [`Elements`] or [`ElementsMut`], each of which may be in an `Option`.
pub trait Operands<'a, const N: usize>: IntoLanes<'a, N, First = Self::Lanes> {
    /// The matching tuple of [`Lane`] and [`LaneMut`].
    type Lanes: LaneTuple<N>;
}

impl<'a, const N: usize, O: IntoLanes<'a, N>> Operands<'a, N> for O {
    type Lanes = O::First;
}

macro_rules! tuple {
    ($count:literal: $($index:tt $T:ident)+) => {
        impl<'a, $($T: Operand<'a>),+> IntoLanes<'a, $count> for ($($T,)+) {
            type First = ($($T::Lane,)+);

            fn layouts(&self) -> [Option<&'a Layout>; $count] {
                [$(self.$index.layout()),+]
            }

            unsafe fn first_lanes(self, dim: usize) -> Self::First {
                // SAFETY: passed on to the caller.
                unsafe { ($(self.$index.first_lane(dim),)+) }
            }
        }

        impl<$($T: Shift),+> LaneTuple<$count> for ($($T,)+) {
            #[inline]
            unsafe fn shifted(&self, by: [isize; $count]) -> Self {
                // SAFETY: passed on to the caller.
                unsafe { ($(self.$index.shifted(by[$index]),)+) }
            }
        }
    };
}

tuple!(1: 0 A);
tuple!(2: 0 A 1 B);
tuple!(3: 0 A 1 B 2 C);
tuple!(4: 0 A 1 B 2 C 3 D);
tuple!(5: 0 A 1 B 2 C 3 D 4 E);
tuple!(6: 0 A 1 B 2 C 3 D 4 E 5 F);

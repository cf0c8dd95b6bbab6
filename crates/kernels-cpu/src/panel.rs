//! Evenly spaced lanes: the two-dimensional unit that kernels work on.

use std::{marker::PhantomData, ops::Range, ptr::NonNull, slice};

use ordinate_tensor::{Lane, LaneMut};

use crate::simd::CACHE_LINE;

/// A size, and the distance between neighbours in elements.
pub type Axis = (usize, isize);

/// Lanes of equal length, borrowed for reading.
#[derive(Clone, Copy)]
pub struct Panel<'a, T> {
    first: NonNull<T>,
    /// From one lane to the next.
    across: Axis,
    /// Within a lane.
    along: Axis,
    borrow: PhantomData<&'a [T]>,
}

/// Lanes of equal length with no element in common, borrowed for writing.
pub struct PanelMut<'a, T> {
    panel: Panel<'a, T>,
    borrow: PhantomData<&'a mut [T]>,
}

// SAFETY: a panel gives the access that `&[T]` gives.
unsafe impl<T: Sync> Sync for Panel<'_, T> {}

impl<'a, T: Copy> Panel<'a, T> {
    /// # Safety
    ///
    /// Every element that the axes reach from `first` is valid and unchanged for `'a`.
    #[inline]
    pub unsafe fn from_raw(first: NonNull<T>, across: Axis, along: Axis) -> Self {
        Self { first, across, along, borrow: PhantomData }
    }

    /// The first `count` runs of `len` elements.
    #[inline]
    pub fn packed(elements: &'a [T], count: usize, len: usize) -> Self {
        let first = NonNull::from(&elements[..count * len]).cast();
        // SAFETY: these are the elements of that slice.
        unsafe { Self::from_raw(first, (count, len as isize), (len, 1)) }
    }

    /// The address of the first lane's first element.
    #[inline(always)]
    pub fn first(&self) -> NonNull<T> {
        self.first
    }

    #[inline(always)]
    pub fn across(&self) -> Axis {
        self.across
    }

    #[inline(always)]
    pub fn along(&self) -> Axis {
        self.along
    }

    /// The same elements, with lanes that run the other way.
    #[inline(always)]
    pub fn turned(self) -> Self {
        Self { across: self.along, along: self.across, ..self }
    }

    #[inline(always)]
    pub fn lane(&self, index: usize) -> Lane<'a, T> {
        // SAFETY: the lane's elements are part of the panel.
        unsafe { Lane::from_raw(self.at(index, 0), self.along.0, self.along.1) }
    }

    #[inline(always)]
    pub fn get(&self, lane: usize, element: usize) -> T {
        // SAFETY: the element is part of the panel.
        unsafe { self.at(lane, element).read() }
    }

    /// A lane of a panel whose lanes are contiguous.
    #[inline(always)]
    pub fn slice(&self, index: usize) -> &'a [T] {
        assert!(self.along.1 == 1);
        // SAFETY: side by side, the lane's elements are those of the slice.
        unsafe { slice::from_raw_parts(self.at(index, 0).as_ptr(), self.along.0) }
    }

    /// All the elements, if each lane is contiguous and follows the one before it.
    #[inline]
    pub fn joined(&self) -> Option<&'a [T]> {
        // SAFETY: the panel's elements are those of the slice.
        self.joined_len().map(|len| unsafe { slice::from_raw_parts(self.first.as_ptr(), len) })
    }

    #[inline]
    fn joined_len(&self) -> Option<usize> {
        let ((count, step), (len, stride)) = (self.across, self.along);
        (stride == 1 && step == len as isize).then_some(count * len)
    }

    /// Some of the elements of some of the lanes. Neither range is empty.
    #[inline(always)]
    pub fn part(&self, lanes: Range<usize>, elements: Range<usize>) -> Self {
        assert!(lanes.end <= self.across.0 && elements.end <= self.along.0);
        Self {
            first: self.at(lanes.start, elements.start),
            across: (lanes.len(), self.across.1),
            along: (elements.len(), self.along.1),
            ..*self
        }
    }

    /// Adds the address of each cache line that lies `lanes` lanes past one of this panel's, if
    /// either axis is contiguous.
    pub fn list_lines(self, lanes: usize, lines: &mut Vec<*const u8>) {
        let first = self.first.as_ptr().wrapping_offset(self.across.1.wrapping_mul(lanes as isize));
        let ((count, step), len) = match (self.across, self.along) {
            ((count, step), (len, 1)) if step == len as isize => ((1, 0), count * len),
            (across, (len, 1)) | ((len, 1), across) => (across, len),
            _ => return,
        };
        for run in (0..count).map(|run| first.wrapping_offset(run as isize * step).cast_const()) {
            let count = (len * size_of::<T>()).div_ceil(CACHE_LINE);
            lines.extend((0..count).map(|line| run.cast::<u8>().wrapping_add(line * CACHE_LINE)));
        }
    }

    #[inline(always)]
    fn at(&self, lane: usize, element: usize) -> NonNull<T> {
        assert!(lane < self.across.0 && element < self.along.0);
        // SAFETY: that element is part of the panel.
        unsafe {
            self.first.offset(lane as isize * self.across.1 + element as isize * self.along.1)
        }
    }
}

impl<'a, T: Copy> PanelMut<'a, T> {
    /// # Safety
    ///
    /// The elements that the axes reach from `first` are valid, distinct and reached through
    /// nothing else for `'a`.
    #[inline]
    pub unsafe fn from_raw(first: NonNull<T>, across: Axis, along: Axis) -> Self {
        // SAFETY: the caller promises more than a shared panel needs.
        Self { panel: unsafe { Panel::from_raw(first, across, along) }, borrow: PhantomData }
    }

    /// The first `count` runs of `len` elements.
    #[inline]
    pub fn packed(elements: &'a mut [T], count: usize, len: usize) -> Self {
        Self::pitched(elements, count, len, len)
    }

    /// The first `len` elements of each of the first `count` runs of `pitch`.
    #[inline]
    pub fn pitched(elements: &'a mut [T], count: usize, len: usize, pitch: usize) -> Self {
        assert!(len <= pitch);
        let first = NonNull::from(&mut elements[..count * pitch]).cast();
        // SAFETY: these are distinct elements of that slice.
        unsafe { Self::from_raw(first, (count, pitch as isize), (len, 1)) }
    }

    #[inline(always)]
    pub fn across(&self) -> Axis {
        self.panel.across
    }

    #[inline(always)]
    pub fn along(&self) -> Axis {
        self.panel.along
    }

    /// See [`Panel::list_lines`].
    pub fn list_lines(&self, lines: &mut Vec<*const u8>) {
        self.panel.list_lines(0, lines);
    }

    /// See [`Panel::turned`].
    #[inline(always)]
    pub fn turned(self) -> Self {
        Self { panel: self.panel.turned(), ..self }
    }

    #[inline(always)]
    pub fn lane(&mut self, index: usize) -> LaneMut<'_, T> {
        let (len, stride) = self.along();
        // SAFETY: the lane's elements are part of the panel, which is borrowed uniquely.
        unsafe { LaneMut::from_raw(self.panel.at(index, 0), len, stride) }
    }

    /// One element of each lane.
    #[inline(always)]
    pub fn lane_across(&mut self, element: usize) -> LaneMut<'_, T> {
        let (count, step) = self.across();
        // SAFETY: as in `lane`.
        unsafe { LaneMut::from_raw(self.panel.at(0, element), count, step) }
    }

    /// See [`Panel::slice`].
    #[inline(always)]
    pub fn slice(&mut self, index: usize) -> &mut [T] {
        assert!(self.along().1 == 1);
        // SAFETY: as in `lane`, and the elements lie side by side.
        unsafe { slice::from_raw_parts_mut(self.panel.at(index, 0).as_ptr(), self.along().0) }
    }

    /// See [`Panel::joined`].
    #[inline]
    pub fn joined(&mut self) -> Option<&mut [T]> {
        let len = self.panel.joined_len()?;
        // SAFETY: the panel's elements are those of the slice, and it is borrowed uniquely.
        Some(unsafe { slice::from_raw_parts_mut(self.panel.first.as_ptr(), len) })
    }

    /// See [`Panel::part`].
    #[inline(always)]
    pub fn part(&mut self, lanes: Range<usize>, elements: Range<usize>) -> PanelMut<'_, T> {
        PanelMut { panel: self.panel.part(lanes, elements), borrow: PhantomData }
    }
}

/// The address of a tensor's first element, which threads share to cut their own panels from.
#[derive(Clone, Copy)]
pub struct Origin<T>(pub NonNull<T>);

// SAFETY: the address alone gives no access. Whoever makes a panel of it answers for that.
unsafe impl<T: Send + Sync> Sync for Origin<T> {}

impl<T: Copy> Origin<T> {
    /// # Safety
    ///
    /// As for [`Panel::from_raw`], from the element at `offset`.
    #[inline]
    pub unsafe fn panel<'a>(self, offset: isize, across: Axis, along: Axis) -> Panel<'a, T> {
        // SAFETY: passed on to the caller.
        unsafe { Panel::from_raw(self.0.offset(offset), across, along) }
    }

    /// # Safety
    ///
    /// As for [`PanelMut::from_raw`], from the element at `offset`.
    #[inline]
    pub unsafe fn panel_mut<'a>(self, offset: isize, across: Axis, along: Axis) -> PanelMut<'a, T> {
        // SAFETY: passed on to the caller.
        unsafe { PanelMut::from_raw(self.0.offset(offset), across, along) }
    }
}

//! The elements along one dim, at one index of all the others.

use std::{
    marker::PhantomData,
    ops::{Index, IndexMut, Range},
    ptr::NonNull,
    slice,
};

/// Evenly spaced elements in host memory, borrowed for reading.
#[derive(Debug)]
pub struct Lane<'a, T> {
    /// Aligned, and valid at every multiple of `stride` below `len`.
    first: NonNull<T>,
    len: usize,
    stride: isize,
    borrow: PhantomData<&'a [T]>,
}

/// Evenly spaced, distinct elements in host memory, borrowed for writing.
#[derive(Debug)]
pub struct LaneMut<'a, T> {
    lane: Lane<'a, T>,
    borrow: PhantomData<&'a mut [T]>,
}

// SAFETY: a lane gives the access that `&[T]` gives.
unsafe impl<T: Sync> Send for Lane<'_, T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for Lane<'_, T> {}
// SAFETY: a mutable lane gives the access that `&mut [T]` gives.
unsafe impl<T: Send> Send for LaneMut<'_, T> {}

impl<T> Copy for Lane<'_, T> {}
impl<T> Clone for Lane<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<'a, T> From<&'a [T]> for Lane<'a, T> {
    fn from(elements: &'a [T]) -> Self {
        // SAFETY: the slice is borrowed for as long.
        unsafe { Self::from_raw(NonNull::from(elements).cast(), elements.len(), 1) }
    }
}

impl<'a, T> From<&'a mut [T]> for LaneMut<'a, T> {
    fn from(elements: &'a mut [T]) -> Self {
        let len = elements.len();
        // SAFETY: the slice is borrowed uniquely for as long.
        unsafe { Self::from_raw(NonNull::from(elements).cast(), len, 1) }
    }
}

impl<'a, T> Lane<'a, T> {
    /// A lane over raw memory.
    ///
    /// # Safety
    ///
    /// `first` is aligned, and `len` elements `stride` apart are valid and unchanged for `'a`.
    #[inline]
    pub unsafe fn from_raw(first: NonNull<T>, len: usize, stride: isize) -> Self {
        Self { first, len, stride, borrow: PhantomData }
    }

    /// The number of elements.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The distance between neighbours, in elements.
    #[inline]
    pub fn stride(&self) -> isize {
        self.stride
    }

    /// The address of the first element.
    #[inline]
    pub fn as_ptr(&self) -> NonNull<T> {
        self.first
    }

    /// The elements as a slice, if they lie side by side.
    #[inline]
    pub fn as_slice(&self) -> Option<&'a [T]> {
        // SAFETY: side by side, the lane's elements are exactly those of the slice.
        self.is_dense().then(|| unsafe { slice::from_raw_parts(self.first.as_ptr(), self.len) })
    }

    /// The elements in order.
    #[inline]
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &'a T> + ExactSizeIterator + use<'a, T> {
        let lane = *self;
        // SAFETY: each index is below the length.
        (0..lane.len).map(move |index| unsafe { lane.at(index).as_ref() })
    }

    /// A part of this lane.
    ///
    /// # Panics
    ///
    /// If the range is not within the lane, as for a slice.
    #[inline]
    pub fn part(&self, range: Range<usize>) -> Self {
        assert!(
            range.start <= range.end && range.end <= self.len,
            "{range:?} is outside a lane of {}",
            self.len
        );
        let first = if range.is_empty() { self.first } else { self.checked_at(range.start) };
        Self { first, len: range.len(), ..*self }
    }

    /// The same elements, from the last to the first.
    #[inline]
    pub fn reversed(&self) -> Self {
        match self.len {
            0 | 1 => *self,
            len => Self { first: self.checked_at(len - 1), stride: -self.stride, ..*self },
        }
    }

    #[inline]
    fn is_dense(&self) -> bool {
        self.stride == 1 || self.len <= 1
    }

    /// # Safety
    ///
    /// `index` is below the length.
    #[inline]
    unsafe fn at(&self, index: usize) -> NonNull<T> {
        // SAFETY: that element is part of the lane.
        unsafe { self.first.offset(index as isize * self.stride) }
    }

    #[inline]
    fn checked_at(&self, index: usize) -> NonNull<T> {
        assert!(index < self.len, "index {index} is outside a lane of {}", self.len);
        // SAFETY: just checked.
        unsafe { self.at(index) }
    }
}

impl<'a, T> LaneMut<'a, T> {
    /// A mutable lane over raw memory.
    ///
    /// # Safety
    ///
    /// `first` is aligned, and `len` elements `stride` apart are valid, distinct and reached
    /// through nothing else for `'a`.
    #[inline]
    pub unsafe fn from_raw(first: NonNull<T>, len: usize, stride: isize) -> Self {
        // SAFETY: the caller promises more than a shared lane needs.
        Self { lane: unsafe { Lane::from_raw(first, len, stride) }, borrow: PhantomData }
    }

    /// This lane for reading.
    #[inline]
    pub fn as_lane(&self) -> Lane<'_, T> {
        self.lane
    }

    /// The number of elements.
    #[inline]
    pub fn len(&self) -> usize {
        self.lane.len
    }

    /// Whether there are no elements.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.lane.is_empty()
    }

    /// The elements as a slice, if they lie side by side.
    #[inline]
    pub fn as_mut_slice(&mut self) -> Option<&mut [T]> {
        // SAFETY: side by side, the lane's elements are exactly those of the slice.
        self.lane
            .is_dense()
            .then(|| unsafe { slice::from_raw_parts_mut(self.lane.first.as_ptr(), self.len()) })
    }

    /// The elements in order.
    #[inline]
    pub fn iter_mut(&mut self) -> impl DoubleEndedIterator<Item = &mut T> + ExactSizeIterator {
        let lane = self.lane;
        // SAFETY: each index is below the length and names another element.
        (0..lane.len).map(move |index| unsafe { lane.at(index).as_mut() })
    }

    /// Lends this lane out for a shorter time.
    #[inline]
    pub fn reborrow(&mut self) -> LaneMut<'_, T> {
        LaneMut { lane: self.lane, borrow: PhantomData }
    }

    /// The first `count` elements, and the rest.
    ///
    /// # Panics
    ///
    /// If `count` is above the length, as for a slice.
    #[inline]
    pub fn split_at(self, count: usize) -> (Self, Self) {
        let part = |range| Self { lane: self.lane.part(range), borrow: PhantomData };
        (part(0..count), part(count..self.len()))
    }
}

impl<T> Index<usize> for Lane<'_, T> {
    type Output = T;

    #[inline]
    fn index(&self, index: usize) -> &T {
        // SAFETY: the element is part of the lane.
        unsafe { self.checked_at(index).as_ref() }
    }
}

impl<T> Index<usize> for LaneMut<'_, T> {
    type Output = T;

    #[inline]
    fn index(&self, index: usize) -> &T {
        &self.lane[index]
    }
}

impl<T> IndexMut<usize> for LaneMut<'_, T> {
    #[inline]
    fn index_mut(&mut self, index: usize) -> &mut T {
        // SAFETY: the element is part of the lane, which is borrowed uniquely.
        unsafe { self.lane.checked_at(index).as_mut() }
    }
}

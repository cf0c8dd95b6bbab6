//! The fewest dims that describe a walk over several layouts at once.

use std::{array, cmp::Reverse, ops::Range};

use super::{Dims, Layout};

/// The dims of `N` layouts, outermost first, with neighbours merged wherever all layouts allow it.
///
/// ```
/// use ordinate_tensor::{Layout, MergedDims};
/// let layout = Layout::contiguous("example", &[2, 3, 4])?;
/// let rows = MergedDims::new(layout.shape(), [Some(&layout)], Some(2));
/// assert_eq!(rows.dims(), [(6, [4])]);
/// # Ok::<(), ordinate_tensor::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct MergedDims<const N: usize> {
    dims: Dims<(usize, [isize; N])>,
}

impl<const N: usize> MergedDims<N> {
    /// Merges the dims of `shape` other than `skipped`, keeping row-major order.
    ///
    /// Each layout must have that shape outside the skipped dim. An absent or empty one gets
    /// strides of 0.
    pub fn new(shape: &[usize], layouts: [Option<&Layout>; N], skipped: Option<usize>) -> Self {
        Self::merging(gather(shape, layouts, skipped))
    }

    /// Like [`new`](Self::new), but in the first layout's memory order, which can merge more.
    pub fn in_memory_order(shape: &[usize], layouts: [Option<&Layout>; N]) -> Self {
        Self::sorting(gather(shape, layouts, None))
    }

    /// Merges sizes other than 1, with their strides, in the memory order of the first strides.
    pub(crate) fn sorting(unmerged: impl Iterator<Item = (usize, [isize; N])>) -> Self {
        let mut dims: Dims<_> = unmerged.collect();
        dims.sort_by_key(|(_, strides)| Reverse(strides[0].unsigned_abs()));
        Self::merging(dims.into_iter())
    }

    fn merging(unmerged: impl Iterator<Item = (usize, [isize; N])>) -> Self {
        let mut dims = Dims::<(usize, [isize; N])>::new();
        for (size, strides) in unmerged {
            let continues = |outer: &[isize; N]| {
                (0..N).all(|i| strides[i].checked_mul(size as isize) == Some(outer[i]))
            };
            match dims.last_mut() {
                Some(outer) if continues(&outer.1) => *outer = (outer.0 * size, strides),
                _ => dims.push((size, strides)),
            }
        }
        Self { dims }
    }

    /// The size of each dim, with its stride in each layout. No size is 1.
    pub fn dims(&self) -> &[(usize, [isize; N])] {
        &self.dims
    }

    /// The number of steps in the walk.
    pub fn count(&self) -> usize {
        self.dims.iter().map(|dim| dim.0).product()
    }

    /// Takes the innermost dim out of the walk. If there is none, gives one of size 1.
    pub fn pop_inner(&mut self) -> (usize, [isize; N]) {
        self.dims.pop().unwrap_or((1, [1; N]))
    }

    /// Takes one of [`dims`](Self::dims) out of the walk.
    ///
    /// # Panics
    ///
    /// If there is no such dim, as for a vector.
    pub fn remove(&mut self, dim: usize) -> (usize, [isize; N]) {
        self.dims.remove(dim)
    }

    /// For each of the given steps, the distance from each layout's first element.
    ///
    /// Steps past [`count`](Self::count) are left out.
    pub fn offsets(&self, steps: Range<usize>) -> Offsets<N> {
        let end = steps.end.min(self.count());
        let mut offsets = Offsets {
            dims: self.clone(),
            index: Dims::from_elem(0, self.dims.len()),
            current: [0; N],
            steps: steps.start.min(end)..end,
        };
        let mut rest = if offsets.steps.is_empty() { 0 } else { steps.start };
        for (dim, &(size, strides)) in self.dims.iter().enumerate().rev() {
            if rest > 0 {
                offsets.index[dim] = rest % size;
                advance(&mut offsets.current, strides, (rest % size) as isize);
                rest /= size;
            }
        }
        offsets
    }
}

fn gather<const N: usize>(
    shape: &[usize],
    layouts: [Option<&Layout>; N],
    skipped: Option<usize>,
) -> impl Iterator<Item = (usize, [isize; N])> {
    let strides =
        layouts.map(|layout| layout.filter(|layout| !layout.is_empty()).map(Layout::strides));
    let kept =
        shape.iter().enumerate().filter(move |&(dim, &size)| size != 1 && Some(dim) != skipped);
    kept.map(move |(dim, &size)| {
        (size, strides.map(|strides| strides.map_or(0, |strides| strides[dim])))
    })
}

#[inline]
fn advance<const N: usize>(offsets: &mut [isize; N], strides: [isize; N], steps: isize) {
    *offsets = array::from_fn(|i| offsets[i] + strides[i] * steps);
}

/// The iterator of [`MergedDims::offsets`].
#[derive(Clone, Debug)]
pub struct Offsets<const N: usize> {
    dims: MergedDims<N>,
    index: Dims<usize>,
    current: [isize; N],
    steps: Range<usize>,
}

impl<const N: usize> Offsets<N> {
    /// The next `count` steps (or all, if fewer remain), and the rest.
    pub fn split_at(mut self, count: usize) -> (Self, Self) {
        let middle = self.steps.start + count.min(self.steps.len());
        let rest = self.dims.offsets(middle..self.steps.end);
        self.steps.end = middle;
        (self, rest)
    }
}

impl<const N: usize> Iterator for Offsets<N> {
    type Item = [isize; N];

    #[inline]
    fn next(&mut self) -> Option<[isize; N]> {
        self.steps.next()?;
        let offsets = self.current;
        for (index, &(size, strides)) in self.index.iter_mut().zip(&self.dims.dims).rev() {
            if *index + 1 < size {
                *index += 1;
                advance(&mut self.current, strides, 1);
                break;
            }
            advance(&mut self.current, strides, -(*index as isize));
            *index = 0;
        }
        Some(offsets)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.steps.size_hint()
    }
}

impl<const N: usize> ExactSizeIterator for Offsets<N> {}

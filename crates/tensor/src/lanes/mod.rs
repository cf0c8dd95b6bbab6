//! Walking the lanes of several CPU tensors at once.

mod elements;
mod lane;
mod operands;

pub use elements::{Elements, ElementsMut};
pub use lane::{Lane, LaneMut};
pub use operands::{LaneTuple, Operands};

use crate::{Fault, MergedDims, Offsets, Result, wrap_dim};

/// Calls `apply` with one lane of each tensor, for every index of the dims other than `dim`.
///
/// The tensors must agree in those other dims. Their sizes along `dim` may differ.
///
/// ```
/// use ordinate_tensor::{RawView, RawViewMut, dim_apply};
/// let mut sums = [0; 2];
/// let input = RawView::from_slice(&[1, 2, 3, 4, 5, 6], &[2, 3])?;
/// let mut output = RawViewMut::from_slice(&mut sums, &[2, 1])?;
/// dim_apply(1, (input.elements::<i32>()?, output.elements_mut::<i32>()?), |(row, mut sum)| {
///     sum[0] = row.iter().sum();
/// })?;
/// assert_eq!(sums, [6, 15]);
/// # Ok::<(), ordinate_tensor::Error>(())
/// ```
pub fn dim_apply<'a, const N: usize, O: Operands<'a, N>>(
    dim: isize,
    operands: O,
    apply: impl FnMut(O::Lanes),
) -> Result<()> {
    Lanes::new(dim, operands).map(|lanes| lanes.for_each(apply))
}

/// The lanes that [`dim_apply`] visits, as an iterator that can be split between threads.
#[derive(Debug)]
pub struct Lanes<L, const N: usize> {
    /// Only ever shifted, never read or written.
    first: L,
    offsets: Offsets<N>,
}

impl<L: LaneTuple<N>, const N: usize> Lanes<L, N> {
    /// The lanes of `operands` along `dim`, in row-major order of the other dims.
    pub fn new<'a>(dim: isize, operands: impl Operands<'a, N, Lanes = L>) -> Result<Self> {
        let layouts = operands.layouts();
        let mut shapes = layouts.iter().flatten().map(|layout| layout.shape());
        let first = shapes.next().unwrap_or(&[]);
        let dim = wrap_dim("dim_apply", dim, first)?;
        let agrees = |other: &[usize]| {
            other.len() == first.len() && (0..first.len()).all(|d| d == dim || first[d] == other[d])
        };
        if let Some(other) = shapes.find(|other| !agrees(other)) {
            return Err(Fault::LaneCount { first: first.to_vec(), other: other.to_vec(), dim }
                .of("dim_apply"));
        }
        let offsets = MergedDims::new(first, layouts, Some(dim)).offsets(0..usize::MAX);
        // SAFETY: lanes are only handed out at `offsets`, which is empty if there are none.
        Ok(Self { first: unsafe { operands.first_lanes(dim) }, offsets })
    }

    /// The next `count` lanes (or all, if fewer remain), and the rest.
    pub fn split_at(self, count: usize) -> (Self, Self) {
        let (head, rest) = self.offsets.split_at(count);
        // SAFETY: the duplicate is only shifted, and the two halves share no offset.
        let first = unsafe { self.first.shifted([0; N]) };
        (Self { first, offsets: head }, Self { first: self.first, offsets: rest })
    }
}

impl<L: LaneTuple<N>, const N: usize> Iterator for Lanes<L, N> {
    type Item = L;

    #[inline]
    fn next(&mut self) -> Option<L> {
        // SAFETY: each offset is that of a lane and comes once, and writable lanes are disjoint.
        self.offsets.next().map(|offsets| unsafe { self.first.shifted(offsets) })
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.offsets.size_hint()
    }
}

impl<L: LaneTuple<N>, const N: usize> ExactSizeIterator for Lanes<L, N> {}

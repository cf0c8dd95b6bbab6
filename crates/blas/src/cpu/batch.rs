//! The matrices of a tensor as faer's, and walks over a batch on the pool.

use std::ptr::NonNull;

use faer::{MatMut, MatRef, traits::RealField};
use ordinate_kernels_cpu::par_ranges;
use ordinate_tensor::{
    Element, Layout, Matrix, MergedDims, Number, Offsets, RawView, RawViewMut, Result,
};

/// The multiplications that are worth a thread.
const STEPS_PER_THREAD: usize = 1 << 21;
/// What an element costs to fetch from memory, in multiplications.
pub const STEPS_PER_ELEMENT: usize = 16;

/// f32 or f64.
pub trait Real: RealField + Number {}

impl Real for f32 {}
impl Real for f64 {}

/// The matrices of one tensor, which each thread picks by their offsets.
#[derive(Clone, Copy)]
pub struct Matrices<T> {
    first: NonNull<T>,
    pub matrix: Matrix,
}

// SAFETY: the address alone gives no access. Whoever takes a matrix answers for that.
unsafe impl<T: Sync> Sync for Matrices<T> {}

impl<T: Element> Matrices<T> {
    pub fn read(tensor: &RawView<'_>) -> Result<Self> {
        Ok(Self { first: tensor.elements()?.as_ptr(), matrix: tensor.layout().matrix() })
    }

    pub fn write(tensor: &mut RawViewMut<'_>) -> Result<Self> {
        Ok(Self { first: tensor.elements_mut()?.as_mut_ptr(), matrix: tensor.layout().matrix() })
    }

    /// # Safety
    ///
    /// `offset` is that of a matrix of the tensor, which is borrowed for `'a`.
    pub unsafe fn at<'a>(self, offset: isize) -> MatRef<'a, T> {
        let Matrix { rows, columns, row_stride, column_stride } = self.matrix;
        let first = self.first.as_ptr().wrapping_offset(offset);
        // SAFETY: passed on to the caller.
        unsafe { MatRef::from_raw_parts(first, rows, columns, row_stride, column_stride) }
    }

    /// # Safety
    ///
    /// As for [`at`](Self::at). The tensor came through [`write`](Self::write), and nothing else
    /// uses this matrix meanwhile.
    pub unsafe fn at_mut<'a>(self, offset: isize) -> MatMut<'a, T> {
        // SAFETY: passed on to the caller.
        unsafe { self.at(offset).const_cast() }
    }
}

/// How many threads `steps` multiplications are worth.
pub fn threads_for(steps: usize) -> usize {
    steps / STEPS_PER_THREAD
}

/// Shares out the batch of `layouts`, of which the first is present, as runs of their matrices'
/// offsets. A matrix takes about `steps` multiplications.
pub fn for_each_run<const N: usize>(
    layouts: [Option<&Layout>; N],
    steps: usize,
    visit: impl Fn(Offsets<N>) -> Result<()> + Sync,
) -> Result<()> {
    let batch = layouts[0].expect("the first tensor is present").batch_shape();
    let dims = MergedDims::new(batch, layouts, None);
    let threads = threads_for(dims.count().saturating_mul(steps));
    par_ranges(dims.count(), threads, &|run| visit(dims.offsets(run)))
}

/// Takes a tile, and the number of its first row and column.
type VisitTile<'a, T> = dyn Fn(MatMut<'_, T>, usize, usize) -> Result<()> + Sync + 'a;

/// Shares out `target` in tiles of `sides`.
pub fn for_each_tile<T: Real>(
    target: MatMut<'_, T>,
    sides: (usize, usize),
    threads: usize,
    visit: &VisitTile<'_, T>,
) -> Result<()> {
    let (rows, columns) = target.shape();
    if sides.0 >= rows && sides.1 >= columns {
        return visit(target, 0, 0);
    }
    let (down, whole) = (rows.div_ceil(sides.0), target.as_ref());
    par_ranges(down * columns.div_ceil(sides.1), threads, &|mut tiles| {
        tiles.try_for_each(|tile| {
            let (row, column) = (tile % down * sides.0, tile / down * sides.1);
            let sizes = (sides.0.min(rows - row), sides.1.min(columns - column));
            // SAFETY: the tiles are apart, each is visited once, and the whole is borrowed uniquely.
            let tile = unsafe { whole.submatrix(row, column, sizes.0, sizes.1).const_cast() };
            visit(tile, row, column)
        })
    })
}

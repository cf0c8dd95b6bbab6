//! Turning layouts into the transposes and leading dimensions of column-major BLAS.

use std::{ffi::c_int, ops::Range};

use ordinate_tensor::{Layout, Matrix, MergedDims};

use crate::call::MATRIX_ALIGNMENT;

/// The most matrices in one call.
const MOST_PER_CALL: usize = 1 << 30;

/// A batch of `count` matrices, in the parts that one call each takes.
pub fn calls(count: usize) -> impl Iterator<Item = Range<usize>> {
    (0..count).step_by(MOST_PER_CALL).map(move |first| first..count.min(first + MOST_PER_CALL))
}

/// A matrix as BLAS sees it: column-major, or the transpose of such a one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stored {
    pub is_transposed: bool,
    pub leading: c_int,
}

impl Stored {
    /// How BLAS can take a matrix that is not empty, if it can.
    pub fn of(matrix: Matrix) -> Option<Self> {
        let stored = |is_transposed: bool| {
            let Matrix { rows, columns, row_stride, column_stride } =
                if is_transposed { matrix.transposed() } else { matrix };
            let leading = if columns == 1 { rows as isize } else { column_stride };
            let fits = (rows == 1 || row_stride == 1) && leading >= rows as isize;
            Some(Self { is_transposed, leading: c_int::try_from(leading).ok().filter(|_| fits)? })
        };
        // A dense row is best seen as one column, whose leading dimension is then aligned.
        let is_row = matrix.rows == 1 && matrix.columns > 1;
        stored(is_row).or_else(|| stored(!is_row))
    }
}

/// A batched `C = op(A) op(B)`, for the operands left, right and output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gemm {
    /// Which operands A and B are. An output that is stored transposed swaps them.
    pub factors: [usize; 2],
    /// A, B and C. C is never transposed.
    pub stored: [Stored; 3],
    /// m, n and k.
    pub sizes: [c_int; 3],
    /// The distance between each operand's matrices, or `None` if their addresses must be listed.
    pub strides: Option<[i64; 3]>,
}

/// What keeps cuBLAS from a product.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// This operand has a size past `INT_MAX`.
    Size(usize),
    /// This operand must be staged in dense, aligned memory.
    Layout(usize),
}

/// Plans a product of the layouts left, right and output, of which none is empty.
///
/// `is_aligned` says whether an operand's first element is aligned to a number of bytes.
pub fn plan(
    layouts: [&Layout; 3],
    width: usize,
    is_aligned: impl Fn(usize, usize) -> bool,
) -> Result<Gemm, Obstacle> {
    let matrices = layouts.map(Layout::matrix);
    let size = |operand, size: usize| c_int::try_from(size).map_err(|_| Obstacle::Size(operand));
    let (rows, depth) = (size(0, matrices[0].rows)?, size(0, matrices[0].columns)?);
    let columns = size(1, matrices[1].columns)?;
    let stored = |operand| Stored::of(matrices[operand]).ok_or(Obstacle::Layout(operand));
    let (left, right, output) = (stored(0)?, stored(1)?, stored(2)?);

    let batch = MergedDims::new(layouts[2].batch_shape(), layouts.map(Some), None);
    let strides = match *batch.dims() {
        [] => Some([0; 3]),
        [(_, strides)] if strides.iter().all(|&stride| stride >= 0) => Some(strides),
        _ => None,
    };
    if strides.is_none() {
        // cuBLAS cannot see listed addresses, and assumes that they are as aligned as k allows.
        let bytes = (width << depth.trailing_zeros().min(4)).min(MATRIX_ALIGNMENT);
        let is_ready = |&operand: &usize| {
            let mut steps = batch.dims().iter().map(|(_, strides)| strides[operand].unsigned_abs());
            is_aligned(operand, bytes) && steps.all(|step| (step * width).is_multiple_of(bytes))
        };
        if let Some(operand) = (0..3).find(|operand| !is_ready(operand)) {
            return Err(Obstacle::Layout(operand));
        }
    }

    let strides = strides.map(|strides| strides.map(|stride| stride as i64));
    if !output.is_transposed {
        let (stored, sizes) = ([left, right, output], [rows, columns, depth]);
        return Ok(Gemm { factors: [0, 1], stored, sizes, strides });
    }
    let flipped = |stored: Stored| Stored { is_transposed: !stored.is_transposed, ..stored };
    let (stored, sizes) = ([right, left, output].map(flipped), [columns, rows, depth]);
    Ok(Gemm { factors: [1, 0], stored, sizes, strides })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn layout(shape: &[usize], strides: &[isize]) -> Layout {
        Layout::spanning("test", shape, strides).unwrap()
    }

    fn dense(shape: &[usize]) -> Layout {
        Layout::contiguous("test", shape).unwrap()
    }

    fn planned(layouts: [&Layout; 3]) -> Result<Gemm, Obstacle> {
        plan(layouts, 2, |_, _| true)
    }

    /// Where BLAS finds an element of `op(stored)`, after it has checked the leading dimension.
    fn place(stored: Stored, sizes: (c_int, c_int), (row, column): (usize, usize)) -> isize {
        let (rows, along, across) =
            if stored.is_transposed { (sizes.1, column, row) } else { (sizes.0, row, column) };
        assert!(stored.leading >= rows);
        (along + across * stored.leading as usize) as isize
    }

    #[test]
    fn blas_finds_every_element_where_the_layouts_have_it() {
        let (mut rng, mut accepted) = (fastrand::Rng::with_seed(0), 0);
        for _ in 0..20_000 {
            let [m, n, k] = [(); 3].map(|()| rng.usize(1..4));
            let layouts = [[m, k], [k, n], [m, n]].map(|shape| {
                layout(&shape, &[(); 2].map(|()| [1, 1, 1, 0, -1, 2, 3, 5][rng.usize(..8)]))
            });
            let Ok(Gemm { factors, stored, sizes: [m, n, k], .. }) = planned(layouts.each_ref())
            else {
                continue;
            };
            accepted += 1;
            assert!(!stored[2].is_transposed);
            for (at, sizes) in [(m, k), (k, n), (m, n)].into_iter().enumerate() {
                let matrix = layouts[*factors.get(at).unwrap_or(&2)].matrix();
                let matrix = if factors[0] == 1 { matrix.transposed() } else { matrix };
                assert_eq!((matrix.rows as c_int, matrix.columns as c_int), sizes);
                for (row, column) in
                    (0..matrix.numel()).map(|at| (at % matrix.rows, at / matrix.rows))
                {
                    let wanted =
                        row as isize * matrix.row_stride + column as isize * matrix.column_stride;
                    assert_eq!(place(stored[at], sizes, (row, column)), wanted);
                }
            }
        }
        assert!(accepted > 2000);
    }

    #[test]
    fn transposed_padded_and_strided_operands_need_no_copy() {
        let stored = |shape, strides| {
            Stored::of(layout(shape, strides).matrix()).map(|it| (it.is_transposed, it.leading))
        };
        assert_eq!(stored(&[3, 4], &[9, 1]), Some((true, 9)));
        assert_eq!(stored(&[3, 4], &[1, 3]), Some((false, 3)));
        assert_eq!(stored(&[1, 4], &[isize::MAX, 1]), Some((true, 4)));
        assert_eq!(stored(&[1, 4], &[-7, 5]), Some((false, 5)));
        assert_eq!(stored(&[4, 1], &[5, 0]), Some((true, 5)));
        assert_eq!(stored(&[1, 1], &[0, -3]), Some((false, 1)));
        for strides in [&[0, 1], &[2, 1], &[8, 2], &[-4, 1]] {
            assert_eq!(stored(&[3, 4], strides), None);
        }
    }

    #[test]
    fn a_batch_has_strides_if_one_each_describes_it() {
        let (whole, shared) = (dense(&[2, 3, 8, 8]), layout(&[2, 3, 8, 8], &[0, 0, 8, 1]));
        assert_eq!(planned([&whole, &shared, &whole]).unwrap().strides, Some([64, 0, 64]));
        for strides in [[64, 0, 8, 1], [-192, -64, 8, 1]] {
            let other = layout(&[2, 3, 8, 8], &strides);
            assert_eq!(planned([&whole, &other, &whole]).unwrap().strides, None);
            let misaligned = plan([&whole, &other, &whole], 2, |operand, _| operand != 2);
            assert_eq!(misaligned, Err(Obstacle::Layout(2)));
        }
        let odd = layout(&[2, 3, 8, 8], &[65, 0, 8, 1]);
        assert_eq!(planned([&whole, &odd, &whole]), Err(Obstacle::Layout(1)));
    }

    #[test]
    fn nothing_is_cut_to_32_bits() {
        let (most, past) = (c_int::MAX as usize, 1 << 31);
        let dot = |len| planned([&dense(&[1, len]), &dense(&[len, 1]), &dense(&[1, 1])]);
        assert_eq!(dot(most).unwrap().sizes, [1, 1, c_int::MAX]);
        assert_eq!(dot(past), Err(Obstacle::Size(0)));
        let (wide, square) = (dense(&[2, past]), dense(&[2, 2]));
        assert_eq!(planned([&square, &wide, &wide]), Err(Obstacle::Size(1)));
        let spaced = layout(&[2, 2], &[(1 << 32) + 2, 1]);
        assert_eq!(planned([&square, &square, &spaced]), Err(Obstacle::Layout(2)));
        let (far, near) = (layout(&[2, 2, 2], &[1 << 33, 2, 1]), dense(&[2, 2, 2]));
        assert_eq!(planned([&far, &near, &near]).unwrap().strides, Some([1 << 33, 4, 4]));
        assert_eq!(
            calls(past + 5).map(|part| part.len()).collect::<Vec<_>>(),
            [1 << 30, 1 << 30, 5]
        );
    }
}

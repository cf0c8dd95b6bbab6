//! LU factors of f32 and f64, and the solutions, inverses and determinants that come from them.

use ordinate_blas::{SolveOptions, Spec};

use super::{run, run_one, run_with_status};
use crate::{Data, Result, Tensor, TensorBase, WithStatus};

/// The factors of `A = P L U`, as LAPACK and PyTorch store them.
#[derive(Clone, Debug)]
pub struct Lu {
    /// U, and below its diagonal L, whose own diagonal is 1.
    pub factors: Tensor,
    /// i32 from 1: step k exchanged row k with this one.
    pub pivots: Tensor,
}

impl<D: Data> TensorBase<D> {
    /// The LU factors, with partial pivoting, of the matrices in the last two dims.
    ///
    /// A singular matrix is an error that names it, so this waits for the GPU.
    ///
    /// ```
    /// # use ordinate::*;
    /// let a = Tensor::from_vec(vec![1., 2., 2., 2.], &[2, 2])?;
    /// let lu = a.lu_factor()?;
    /// assert_eq!(lu.factors.to_vec::<f64>()?, [2., 2., 0.5, 1.]);
    /// assert_eq!(lu.pivots.to_vec::<i32>()?, [2, 2]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn lu_factor(&self) -> Result<Lu> {
        let [factors, pivots] = run(Spec::lu_factor(self.0.as_view())?.checked())?;
        Ok(Lu { factors, pivots })
    }

    /// [`lu_factor`](Self::lu_factor) with a status: the first pivot that is 0, from 1. The factors
    /// of a singular matrix are still finite, and their product is the matrix.
    ///
    /// ```
    /// # use ordinate::*;
    /// let a = Tensor::from_vec(vec![1., 2., 2., 4.], &[2, 2])?;
    /// assert_eq!(a.lu_factor_ex()?.status.item::<i32>()?, 2);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn lu_factor_ex(&self) -> Result<WithStatus<Lu>> {
        let [factors, pivots, status] = run(Spec::lu_factor(self.0.as_view())?)?;
        Ok(WithStatus { values: Lu { factors, pivots }, status })
    }

    /// The X of `A X = self`, from the factors of A. This is one vector or matrices, whose batch
    /// broadcasts with that of A.
    ///
    /// A pivot that names no row is an error, so this waits for the GPU.
    ///
    /// ```
    /// # use ordinate::*;
    /// let a = Tensor::from_vec(vec![1., 2., 2., 2.], &[2, 2])?;
    /// let b = Tensor::from_vec(vec![5., 6.], &[2])?;
    /// assert_eq!(b.lu_solve(&a.lu_factor()?)?.to_vec::<f64>()?, [1., 2.]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn lu_solve(&self, lu: &Lu) -> Result<Tensor> {
        self.lu_solve_with(lu, SolveOptions::default())
    }

    /// [`lu_solve`](Self::lu_solve) with the transpose of A, or with A on the right.
    ///
    /// ```
    /// # use ordinate::*;
    /// let a = Tensor::from_vec(vec![1., 2., 2., 2.], &[2, 2])?;
    /// let b = Tensor::from_vec(vec![5., 6.], &[2])?;
    /// let x = b.lu_solve_with(&a.lu_factor()?, SolveOptions::default().adjoint())?;
    /// assert_eq!(x.to_vec::<f64>()?, [1., 2.]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn lu_solve_with(&self, lu: &Lu, options: SolveOptions) -> Result<Tensor> {
        run_one(self.lu_solve_spec(lu, options)?.checked())
    }

    /// [`lu_solve_with`](Self::lu_solve_with) with a status for each of the factors: the position,
    /// from 1, of the first pivot that names no row.
    ///
    /// ```
    /// # use ordinate::*;
    /// let a = Tensor::from_vec(vec![1., 2., 2., 2.], &[2, 2])?;
    /// let b = Tensor::from_vec(vec![5., 6.], &[2])?;
    /// let lu = Lu { factors: a, pivots: Tensor::from_vec(vec![1, 7], &[2])? };
    /// assert_eq!(b.lu_solve_ex(&lu, SolveOptions::default())?.status.item::<i32>()?, 2);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn lu_solve_ex(&self, lu: &Lu, options: SolveOptions) -> Result<WithStatus> {
        run_with_status(self.lu_solve_spec(lu, options)?)
    }

    /// The X of `self X = sides`, for batches that broadcast. `sides` holds vectors if it has rank
    /// 1, or this shape without its last dim.
    ///
    /// A singular matrix is an error that names it, so this waits for the GPU.
    ///
    /// ```
    /// # use ordinate::*;
    /// let a = Tensor::from_vec(vec![1., 2., 2., 2.], &[2, 2])?;
    /// let b = Tensor::from_vec(vec![5., 6.], &[2])?;
    /// assert_eq!(a.solve(&b)?.to_vec::<f64>()?, [1., 2.]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn solve(&self, sides: &TensorBase<impl Data>) -> Result<Tensor> {
        run_one(Spec::solve(self.0.as_view(), sides.0.as_view(), true)?.checked())
    }

    /// [`solve`](Self::solve) with the status of [`lu_factor_ex`](Self::lu_factor_ex).
    ///
    /// ```
    /// # use ordinate::*;
    /// let a = Tensor::from_vec(vec![1., 2., 2., 4.], &[2, 2])?;
    /// let b = Tensor::from_vec(vec![5., 6.], &[2])?;
    /// assert_eq!(a.solve_ex(&b)?.status.item::<i32>()?, 2);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn solve_ex(&self, sides: &TensorBase<impl Data>) -> Result<WithStatus> {
        run_with_status(Spec::solve(self.0.as_view(), sides.0.as_view(), true)?)
    }

    /// The inverse of each matrix. A singular one is an error that names it, so this waits for the
    /// GPU.
    ///
    /// ```
    /// # use ordinate::*;
    /// let a = Tensor::from_vec(vec![1., 2., 2., 2.], &[2, 2])?;
    /// assert_eq!(a.inv()?.to_vec::<f64>()?, [-1., 1., 1., -0.5]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn inv(&self) -> Result<Tensor> {
        run_one(Spec::inv(self.0.as_view())?.checked())
    }

    /// [`inv`](Self::inv) with the status of [`lu_factor_ex`](Self::lu_factor_ex).
    ///
    /// ```
    /// # use ordinate::*;
    /// let a = Tensor::from_vec(vec![1., 2., 2., 4.], &[2, 2])?;
    /// assert_eq!(a.inv_ex()?.status.item::<i32>()?, 2);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn inv_ex(&self) -> Result<WithStatus> {
        run_with_status(Spec::inv(self.0.as_view())?)
    }

    /// The determinant of each matrix.
    ///
    /// ```
    /// # use ordinate::*;
    /// let a = Tensor::from_vec(vec![1., 2., 2., 2.], &[2, 2])?;
    /// assert_eq!(a.det()?.item::<f64>()?, -2.);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn det(&self) -> Result<Tensor> {
        run_one(Spec::det(self.0.as_view())?)
    }

    fn lu_solve_spec<'a>(&'a self, lu: &'a Lu, options: SolveOptions) -> Result<Spec<'a>> {
        Ok(Spec::lu_solve(
            lu.factors.0.as_view(),
            lu.pivots.0.as_view(),
            self.0.as_view(),
            options,
        )?)
    }
}

//! Singular value decompositions of f32 and f64.

use ordinate_blas::Spec;

use super::{run, run_one, run_with_status};
use crate::{Data, Result, Tensor, TensorBase, WithStatus};

/// The factors of `A = U diag(S) Vh`.
#[derive(Clone, Debug)]
pub struct Svd {
    /// The left singular vectors, as columns.
    pub u: Tensor,
    /// The min(m, n) singular values, from the largest.
    pub s: Tensor,
    /// The right singular vectors, as rows.
    pub vh: Tensor,
}

/// How many singular vectors of an m × n matrix are wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vectors {
    /// min(m, n) on each side.
    Reduced,
    /// m on the left and n on the right, so that U and Vh are square.
    Full,
}

impl<D: Data> TensorBase<D> {
    /// The singular value decomposition of the matrices in the last two dims.
    ///
    /// A matrix that is not finite is an error that names it, so this waits for the GPU.
    ///
    /// ```
    /// # use ordinate::*;
    /// let a = Tensor::from_vec(vec![0., 3., 0., 4., 0., 0.], &[2, 3])?;
    /// let Svd { u, s, vh } = a.svd(Vectors::Reduced)?;
    /// assert_eq!((u.shape(), s.shape(), vh.shape()), (&[2, 2][..], &[2][..], &[2, 3][..]));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn svd(&self, vectors: Vectors) -> Result<Svd> {
        let [u, s, vh] = run(Spec::svd(self.0.as_view(), vectors == Vectors::Full)?.checked())?;
        Ok(Svd { u, s, vh })
    }

    /// [`svd`](Self::svd) with a status: 1 for a matrix that is not finite, whose values are NaN,
    /// and 2 if the iteration did not converge.
    ///
    /// ```
    /// # use ordinate::*;
    /// let a = Tensor::from_vec(vec![1., f64::NAN], &[2, 1, 1])?;
    /// assert_eq!(a.svd_ex(Vectors::Full)?.status.to_vec::<i32>()?, [0, 1]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn svd_ex(&self, vectors: Vectors) -> Result<WithStatus<Svd>> {
        let [u, s, vh, status] = run(Spec::svd(self.0.as_view(), vectors == Vectors::Full)?)?;
        Ok(WithStatus { values: Svd { u, s, vh }, status })
    }

    /// The singular values of [`svd`](Self::svd) alone.
    ///
    /// ```
    /// # use ordinate::*;
    /// let a = Tensor::from_vec(vec![0., 3., 0., 4., 0., 0.], &[2, 3])?;
    /// assert_eq!(a.svdvals()?.to_vec::<f64>()?, [4., 3.]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn svdvals(&self) -> Result<Tensor> {
        run_one(Spec::svdvals(self.0.as_view())?.checked())
    }

    /// [`svdvals`](Self::svdvals) with the status of [`svd_ex`](Self::svd_ex).
    ///
    /// ```
    /// # use ordinate::*;
    /// let a = Tensor::from_vec(vec![1., f64::NAN], &[2, 1, 1])?;
    /// assert_eq!(a.svdvals_ex()?.status.to_vec::<i32>()?, [0, 1]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn svdvals_ex(&self) -> Result<WithStatus> {
        run_with_status(Spec::svdvals(self.0.as_view())?)
    }
}

//! Pointwise operations: the general forms here, and a method for each beside them.

mod methods;
mod operators;

use ordinate_tensor::{Dims, MapRequest, MapSpec};
pub use ordinate_tensor::{Operand, Pointwise};

use super::prepared::{Prepared, impl_spec};
use crate::{Context, DType, Data, Result, Tensor, TensorBase, TensorViewMut, backend};

impl_spec!(MapSpec, map, values);

/// A checked pointwise operation that waits for its output.
pub type PreparedMap<'a> = Prepared<MapSpec<'a>>;

impl<'a, D: Data> From<&'a TensorBase<D>> for Operand<'a> {
    fn from(tensor: &'a TensorBase<D>) -> Self {
        Self::Tensor(tensor.0.as_view())
    }
}

impl PreparedMap<'_> {
    /// How to make an output whose dims lie in memory as an operand's do, unless that is
    /// row-major: allocate this shape, and permute it by these dims. Such an output is the fastest.
    pub fn permuted_output(&self) -> Option<(Dims<usize>, Dims<isize>)> {
        self.spec.permuted_output()
    }
}

impl Tensor {
    /// Any pointwise operation, of operands in any places.
    ///
    /// The result has no gaps, and its dims lie in memory as those of the first tensor do that is
    /// not broadcast.
    ///
    /// ```
    /// # use ordinate::*;
    /// let exponents = Tensor::from_vec(vec![1, 3], &[2])?;
    /// let powers = Tensor::map(Pointwise::Pow, &[2.into(), (&exponents).into()])?;
    /// assert_eq!(powers.to_vec::<i32>()?, [2, 8]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn map(op: Pointwise, operands: &[Operand<'_>]) -> Result<Self> {
        let prepared = Self::prepare_map(op, operands)?;
        let Some((shape, dims)) = prepared.permuted_output() else { return prepared.values() };
        // SAFETY: `run` writes every element, or the tensor is dropped.
        let mut result =
            unsafe { Self::uninit(op.name(), &prepared.context, &shape, prepared.values_dtype) }?
                .permute(&dims)?;
        prepared.run(Some(result.view_mut()?), None)?;
        Ok(result)
    }

    /// Checks a [`map`](Self::map), for a caller that allocates the output afterwards.
    ///
    /// ```
    /// # use ordinate::*;
    /// let x = Tensor::from_vec(vec![1, 3], &[2])?;
    /// let prepared = Tensor::prepare_map(Pointwise::Lt, &[(&x).into(), 2.into()])?;
    /// assert_eq!(prepared.values_dtype(), DType::Bool);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn prepare_map<'a>(op: Pointwise, operands: &[Operand<'a>]) -> Result<PreparedMap<'a>> {
        let spec = MapSpec::new(op, operands)?;
        let (values_dtype, context) = (spec.output_dtype(), Context::current(spec.device())?);
        Ok(Prepared { op: op.name(), spec, values_dtype, index_dtype: None, context })
    }
}

impl TensorViewMut<'_> {
    /// [`Tensor::map`] into these elements, which have the result's shape and dtype.
    /// [`Operand::Output`] stands for what they hold now.
    ///
    /// ```
    /// # use ordinate::*;
    /// let mut x = Tensor::from_vec(vec![1, 3], &[2])?;
    /// x.view_mut()?.map_from(Pointwise::Sub, &[10.into(), Operand::Output])?;
    /// assert_eq!(x.to_vec::<i32>()?, [9, 7]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn map_from(&mut self, op: Pointwise, operands: &[Operand<'_>]) -> Result<()> {
        backend::map(&self.context()?, MapRequest::new(op, operands, self.0.reborrow())?)
    }
}

impl<D: Data> TensorBase<D> {
    /// These elements as another dtype. A [`Tensor`] that has it already is shared.
    ///
    /// Integers wrap into integers. Floats are cut toward 0 and saturate, and a NaN gives 0. All
    /// but 0 is true. A float result is the nearest one.
    ///
    /// ```
    /// # use ordinate::*;
    /// let x = Tensor::from_vec(vec![-1.5f32, 2.9, 300.0], &[3])?;
    /// assert_eq!(x.cast(DType::U8)?.to_vec::<u8>()?, [0, 2, 255]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn cast(&self, dtype: DType) -> Result<Tensor> {
        match D::share(&self.0) {
            Some(shared) if self.dtype() == dtype => Ok(shared.into()),
            _ => Tensor::map(Pointwise::Cast(dtype), &[self.into()]),
        }
    }

    /// Rounds floats to a number of decimals, which may be negative.
    ///
    /// ```
    /// # use ordinate::*;
    /// assert_eq!(Tensor::from_vec(vec![1.26], &[])?.round_to(1)?.item::<f64>()?, 1.3);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn round_to(&self, decimals: i32) -> Result<Tensor> {
        Tensor::map(Pointwise::RoundTo(decimals), &[self.into()])
    }
}

//! Elements as Rust values.

use ordinate_storage::StorageError;
use ordinate_tensor::{Elements, ElementsMut, Operands};

use crate::{Data, Device, Element, Fault, Result, TensorBase, TensorViewMut};

impl<D: Data> TensorBase<D> {
    /// Copies the elements out in row-major order. `T` is their type. This waits for the GPU.
    ///
    /// ```
    /// # use ordinate::*;
    /// assert_eq!(Tensor::from_vec(vec![1u8, 2], &[2])?.flip(0)?.to_vec::<u8>()?, [2, 1]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn to_vec<T: Element>(&self) -> Result<Vec<T>> {
        const OP: &str = "to_vec";
        self.0.expect_dtype(OP, "self", &[T::DTYPE])?;
        let mut elements = Vec::new();
        elements.try_reserve_exact(self.numel()).map_err(|_| StorageError::OutOfHostMemory {
            requested: self.numel().saturating_mul(size_of::<T>()),
        })?;
        elements.resize(self.numel(), T::default());
        self.pack_into(OP, TensorViewMut::from_slice(&mut elements, self.shape())?)?;
        Ok(elements)
    }

    /// The only element. `T` is its type. This waits for the GPU.
    ///
    /// ```
    /// # use ordinate::*;
    /// assert_eq!(Tensor::from_vec(vec![1, 2], &[2])?.select(0, 1)?.item::<i32>()?, 2);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn item<T: Element>(&self) -> Result<T> {
        const OP: &str = "item";
        self.0.expect_dtype(OP, "self", &[T::DTYPE])?;
        if self.numel() != 1 {
            return Err(Fault::NotOneElement { shape: self.shape().to_vec() }.of(OP).into());
        }
        let mut element = [T::default()];
        self.pack_into(OP, TensorViewMut::from_slice(&mut element, self.shape())?)?;
        Ok(element[0])
    }

    /// The elements of a contiguous tensor on the CPU. `T` is their type.
    ///
    /// ```
    /// # use ordinate::*;
    /// assert_eq!(Tensor::from_vec(vec![1, 2, 3, 4], &[2, 2])?.as_slice::<i32>()?, [1, 2, 3, 4]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn as_slice<T: Element>(&self) -> Result<&[T]> {
        const OP: &str = "as_slice";
        self.0.expect_dtype(OP, "self", &[T::DTYPE])?;
        self.0.expect_device(OP, "self", Device::Cpu)?;
        self.elements()?.as_slice().ok_or_else(|| {
            let (shape, strides) = (self.shape().to_vec(), self.strides().to_vec());
            Fault::NotContiguous { shape, strides }.of(OP).into()
        })
    }

    /// A tensor on the CPU as an input of [`dim_apply`]. `T` is the type of its elements.
    ///
    /// ```
    /// # use ordinate::*;
    /// let (matrix, mut firsts) = (Tensor::from_vec(vec![1, 2, 3, 4], &[2, 2])?, Vec::new());
    /// dim_apply(1, (matrix.elements::<i32>()?,), |(row,)| firsts.push(row[0]))?;
    /// assert_eq!(firsts, [1, 3]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn elements<T: Element>(&self) -> Result<Elements<'_, T>> {
        Ok(self.0.elements()?)
    }
}

impl TensorViewMut<'_> {
    /// A tensor on the CPU as an output of [`dim_apply`]. `T` is the type of its elements.
    ///
    /// ```
    /// # use ordinate::*;
    /// let mut matrix = Tensor::zeros(&[2, 2], DType::I32, Device::Cpu)?;
    /// dim_apply(1, (matrix.view_mut()?.elements_mut::<i32>()?,), |(mut row,)| row[1] = 5)?;
    /// assert_eq!(matrix.to_vec::<i32>()?, [0, 5, 0, 5]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn elements_mut<T: Element>(&mut self) -> Result<ElementsMut<'_, T>> {
        Ok(self.0.elements_mut()?)
    }
}

/// Calls `apply` with one lane of each tensor, for every index of the dims other than `dim`.
///
/// `operands` is a tuple of up to six [`elements`](TensorBase::elements) and
/// [`elements_mut`](TensorBase::elements_mut). Their sizes may differ only along `dim`.
///
/// ```
/// # use ordinate::*;
/// let (matrix, mut sums) = (Tensor::from_vec(vec![1, 2, 3, 4], &[2, 2])?, [0; 2]);
/// let mut output = TensorViewMut::from_slice(&mut sums, &[2, 1])?;
/// let operands = (matrix.elements::<i32>()?, output.elements_mut::<i32>()?);
/// dim_apply(1, operands, |(row, mut sum)| sum[0] = row.iter().sum())?;
/// assert_eq!(sums, [3, 7]);
/// # Ok::<(), Error>(())
/// ```
pub fn dim_apply<'a, const N: usize, O: Operands<'a, N>>(
    dim: isize,
    operands: O,
    apply: impl FnMut(O::Lanes),
) -> Result<()> {
    Ok(ordinate_tensor::dim_apply(dim, operands, apply)?)
}

/// [`dim_apply`] on several threads, in no particular order.
///
/// ```
/// # use ordinate::*;
/// let mut matrix = Tensor::from_vec(vec![1, 2, 3, 4], &[2, 2])?;
/// let mut view = matrix.view_mut()?;
/// par_dim_apply(0, (view.elements_mut::<i32>()?,), |(mut column,)| column[1] += column[0])?;
/// assert_eq!(matrix.to_vec::<i32>()?, [1, 2, 4, 6]);
/// # Ok::<(), Error>(())
/// ```
pub fn par_dim_apply<'a, const N: usize, O: Operands<'a, N, Lanes: Send>>(
    dim: isize,
    operands: O,
    apply: impl Fn(O::Lanes) + Sync,
) -> Result<()> {
    Ok(ordinate_kernels_cpu::par_dim_apply(dim, operands, apply)?)
}

//! New tensors that are computed on their device: ones, identities, ranges and random numbers.

use ordinate_tensor::{GenerateSpec, Number, with_element};

use crate::{Context, DType, Device, Layout, Result, Scalar, Tensor, backend};

impl Tensor {
    /// A row-major tensor of ones.
    ///
    /// ```
    /// # use ordinate::*;
    /// assert_eq!(Tensor::ones(&[2], DType::F32, Device::Cpu)?.to_vec::<f32>()?, [1.0, 1.0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn ones(shape: &[usize], dtype: DType, device: Device) -> Result<Self> {
        Layout::contiguous("ones", shape)?;
        with_element!(dtype, T => Self::full(shape, 1u8.cast::<T>(), device))
    }

    /// A matrix with ones on its diagonal, and zeros elsewhere.
    ///
    /// ```
    /// # use ordinate::*;
    /// assert_eq!(Tensor::eye(2, 3, DType::U8, Device::Cpu)?.to_vec::<u8>()?, [1, 0, 0, 0, 1, 0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn eye(rows: usize, columns: usize, dtype: DType, device: Device) -> Result<Self> {
        const OP: &str = "eye";
        Layout::contiguous(OP, &[rows, columns])?;
        let layout =
            Layout::new(OP, &[rows.min(columns)], &[(columns as isize).wrapping_add(1)], 0)?;
        let mut matrix = Self::zeros(&[rows, columns], dtype, device)?;
        let mut diagonal = matrix.view_mut()?.with_layout(OP, layout)?;
        with_element!(dtype, T => diagonal.fill(1u8.cast::<T>()))?;
        Ok(matrix)
    }

    /// The numbers from `start` in steps of `step`, up to but without `end`.
    ///
    /// Each comes from its index, in f64 or exact integers. An integer dtype must hold them all.
    ///
    /// ```
    /// # use ordinate::*;
    /// assert_eq!(Tensor::arange(5, 0, -2, DType::U8, Device::Cpu)?.to_vec::<u8>()?, [5, 3, 1]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn arange(
        start: impl Into<Scalar>,
        end: impl Into<Scalar>,
        step: impl Into<Scalar>,
        dtype: DType,
        device: Device,
    ) -> Result<Self> {
        let spec = GenerateSpec::arange(start.into(), end.into(), step.into(), dtype)?;
        Self::generate(spec, &[spec.numel()], device)
    }

    /// `steps` evenly spaced numbers from `start` to `end`, which are exact.
    ///
    /// For an integer dtype both are integers, and the numbers between are cut toward 0.
    ///
    /// ```
    /// # use ordinate::*;
    /// let row = Tensor::linspace(0, 1, 3, DType::F64, Device::Cpu)?;
    /// assert_eq!(row.to_vec::<f64>()?, [0.0, 0.5, 1.0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn linspace(
        start: impl Into<Scalar>,
        end: impl Into<Scalar>,
        steps: usize,
        dtype: DType,
        device: Device,
    ) -> Result<Self> {
        let spec = GenerateSpec::linspace(start.into(), end.into(), steps, dtype)?;
        Self::generate(spec, &[steps], device)
    }

    /// `base` to the power of `steps` evenly spaced numbers from `start` to `end`.
    ///
    /// ```
    /// # use ordinate::*;
    /// let row = Tensor::logspace(1, 3, 3, 10, DType::I32, Device::Cpu)?;
    /// assert_eq!(row.to_vec::<i32>()?, [10, 100, 1000]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn logspace(
        start: impl Into<f64>,
        end: impl Into<f64>,
        steps: usize,
        base: impl Into<f64>,
        dtype: DType,
        device: Device,
    ) -> Result<Self> {
        let spec = GenerateSpec::logspace(start.into(), end.into(), steps, base.into(), dtype)?;
        Self::generate(spec, &[steps], device)
    }

    /// Random floats from 0 up to but without 1.
    ///
    /// Each depends only on the seed, the dtype and its row-major position, and has the same bits
    /// on every device.
    ///
    /// ```
    /// # use ordinate::*;
    /// let noise = Tensor::rand(&[2, 3], 7, DType::F32, Device::Cpu)?;
    /// assert!(noise.to_vec::<f32>()?.iter().all(|x| (0.0..1.0).contains(x)));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn rand(shape: &[usize], seed: u64, dtype: DType, device: Device) -> Result<Self> {
        let len = Layout::contiguous("rand", shape)?.numel();
        Self::generate(GenerateSpec::uniform(len, seed, dtype)?, shape, device)
    }

    /// Random floats from the standard normal distribution, which agree between devices up to
    /// rounding. They are made from the same words as [`rand`](Self::rand)'s of that seed.
    ///
    /// ```
    /// # use ordinate::*;
    /// let weights = Tensor::randn(&[4, 4], 7, DType::BF16, Device::Cpu)?.mul(0.02)?;
    /// assert_eq!(weights.shape(), [4, 4]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn randn(shape: &[usize], seed: u64, dtype: DType, device: Device) -> Result<Self> {
        let len = Layout::contiguous("randn", shape)?.numel();
        Self::generate(GenerateSpec::normal(len, seed, dtype)?, shape, device)
    }

    fn generate(spec: GenerateSpec, shape: &[usize], device: Device) -> Result<Self> {
        let context = Context::current(device)?;
        // SAFETY: every element is written, or the tensor is dropped.
        let mut tensor = unsafe { Self::uninit(spec.op(), &context, shape, spec.dtype())? };
        backend::generate(&context, spec.into_request(tensor.view_mut()?.0)?)?;
        Ok(tensor)
    }
}

//! Matrix products of f32, f64, f16 and bf16.

use ordinate_blas::{Form, ProductOptions, Spec};

use super::{run_into, run_one};
use crate::{Data, Result, Tensor, TensorBase, TensorView, TensorViewMut};

fn product<'a>(
    form: Form,
    [left, right]: [TensorView<'a>; 2],
    addend: Option<TensorView<'a>>,
    options: ProductOptions,
) -> Result<Spec<'a>> {
    Ok(Spec::product(form, left.0, right.0, addend.map(TensorBase::into_raw), options)?)
}

impl<D: Data> TensorBase<D> {
    /// The inner product of two vectors, as a scalar.
    ///
    /// ```
    /// # use ordinate::*;
    /// let x = Tensor::from_vec(vec![1f32, 10.], &[2])?;
    /// assert_eq!(x.dot(&x)?.item::<f32>()?, 101.);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn dot(&self, other: &TensorBase<impl Data>) -> Result<Tensor> {
        run_one(product(
            Form::Dot,
            [self.as_view(), other.as_view()],
            None,
            ProductOptions::default(),
        )?)
    }

    /// This matrix times a vector.
    ///
    /// ```
    /// # use ordinate::*;
    /// let a = Tensor::from_vec(vec![1f32, 2., 3., 4.], &[2, 2])?;
    /// let x = Tensor::from_vec(vec![1f32, 10.], &[2])?;
    /// assert_eq!(a.mv(&x)?.to_vec::<f32>()?, [21., 43.]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn mv(&self, other: &TensorBase<impl Data>) -> Result<Tensor> {
        run_one(product(
            Form::Mv,
            [self.as_view(), other.as_view()],
            None,
            ProductOptions::default(),
        )?)
    }

    /// This matrix times another.
    ///
    /// ```
    /// # use ordinate::*;
    /// let a = Tensor::from_vec(vec![1f32, 2., 3., 4.], &[2, 2])?;
    /// assert_eq!(a.mm(&a)?.to_vec::<f32>()?, [7., 10., 15., 22.]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn mm(&self, other: &TensorBase<impl Data>) -> Result<Tensor> {
        run_one(product(
            Form::Mm,
            [self.as_view(), other.as_view()],
            None,
            ProductOptions::default(),
        )?)
    }

    /// Each matrix of this batch times its partner in another. Both have rank 3.
    ///
    /// ```
    /// # use ordinate::*;
    /// let a = Tensor::from_vec(vec![1f32, 2., 3., 4.], &[2, 1, 2])?;
    /// assert_eq!(a.bmm(&a.transpose(1, 2)?)?.to_vec::<f32>()?, [5., 25.]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn bmm(&self, other: &TensorBase<impl Data>) -> Result<Tensor> {
        run_one(product(
            Form::Bmm,
            [self.as_view(), other.as_view()],
            None,
            ProductOptions::default(),
        )?)
    }

    /// The product of the matrices in the last two dims, whose other dims broadcast.
    ///
    /// A vector is a row on the left and a column on the right, and the result lacks that dim.
    /// Halves add up in f32, and round once.
    ///
    /// ```
    /// # use ordinate::*;
    /// let a = Tensor::from_vec(vec![1f32, 2., 3., 4.], &[2, 1, 2])?;
    /// let x = Tensor::from_vec(vec![1f32, 10.], &[2])?;
    /// assert_eq!(a.matmul(&x)?.to_vec::<f32>()?, [21., 43.]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn matmul(&self, other: &TensorBase<impl Data>) -> Result<Tensor> {
        self.matmul_with(other, ProductOptions::default())
    }

    /// [`matmul`](Self::matmul) with a scale, or with TF32.
    ///
    /// ```
    /// # use ordinate::*;
    /// let x = Tensor::from_vec(vec![1f32, 10.], &[2])?;
    /// assert_eq!(x.matmul_with(&x, ProductOptions::default().alpha(2.))?.item::<f32>()?, 202.);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn matmul_with(
        &self,
        other: &TensorBase<impl Data>,
        options: ProductOptions,
    ) -> Result<Tensor> {
        run_one(product(Form::Matmul, [self.as_view(), other.as_view()], None, options)?)
    }

    /// [`matmul`](Self::matmul) into an output of any layout.
    ///
    /// ```
    /// # use ordinate::*;
    /// let a = Tensor::from_vec(vec![1f32, 2., 3., 4.], &[2, 2])?;
    /// let x = Tensor::from_vec(vec![1f32, 10.], &[2])?;
    /// let mut y = [0f32; 2];
    /// a.matmul_into(&x, TensorViewMut::from_slice(&mut y, &[2])?)?;
    /// assert_eq!(y, [21., 43.]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn matmul_into(
        &self,
        other: &TensorBase<impl Data>,
        output: TensorViewMut<'_>,
    ) -> Result<()> {
        let factors = [self.as_view(), other.as_view()];
        run_into(product(Form::Matmul, factors, None, ProductOptions::default())?, [output])
    }

    /// `beta × self + alpha × left × right`, for a matrix and a vector.
    ///
    /// This tensor broadcasts to the product, and with a beta of 0 it is not read.
    ///
    /// ```
    /// # use ordinate::*;
    /// let a = Tensor::from_vec(vec![1f32, 2., 3., 4.], &[2, 2])?;
    /// let x = Tensor::from_vec(vec![1f32, 10.], &[2])?;
    /// assert_eq!(x.addmv(&a, &x, ProductOptions::default())?.to_vec::<f32>()?, [22., 53.]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn addmv(
        &self,
        left: &TensorBase<impl Data>,
        right: &TensorBase<impl Data>,
        options: ProductOptions,
    ) -> Result<Tensor> {
        run_one(product(
            Form::Mv,
            [left.as_view(), right.as_view()],
            Some(self.as_view()),
            options,
        )?)
    }

    /// `beta × self + alpha × left × right`, for a column and a row, both given as vectors.
    ///
    /// This tensor broadcasts to the product, and with a beta of 0 it is not read.
    ///
    /// ```
    /// # use ordinate::*;
    /// let a = Tensor::from_vec(vec![1f32, 2., 3., 4.], &[2, 2])?;
    /// let x = Tensor::from_vec(vec![1f32, 10.], &[2])?;
    /// let outer = a.addr(&x, &x, ProductOptions::default().beta(0.))?;
    /// assert_eq!(outer.to_vec::<f32>()?, [1., 10., 10., 100.]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn addr(
        &self,
        left: &TensorBase<impl Data>,
        right: &TensorBase<impl Data>,
        options: ProductOptions,
    ) -> Result<Tensor> {
        run_one(product(
            Form::Outer,
            [left.as_view(), right.as_view()],
            Some(self.as_view()),
            options,
        )?)
    }

    /// `beta × self + alpha × left × right`, for two matrices.
    ///
    /// This tensor broadcasts to the product, and with a beta of 0 it is not read.
    ///
    /// ```
    /// # use ordinate::*;
    /// let a = Tensor::from_vec(vec![1f32, 2., 3., 4.], &[2, 2])?;
    /// let x = Tensor::from_vec(vec![1f32, 10.], &[2])?;
    /// assert_eq!(x.addmm(&a, &a, ProductOptions::default())?.to_vec::<f32>()?, [8., 20., 16., 32.]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn addmm(
        &self,
        left: &TensorBase<impl Data>,
        right: &TensorBase<impl Data>,
        options: ProductOptions,
    ) -> Result<Tensor> {
        run_one(product(
            Form::Mm,
            [left.as_view(), right.as_view()],
            Some(self.as_view()),
            options,
        )?)
    }

    /// `beta × self + alpha × left × right`, for two batches of rank 3.
    ///
    /// This tensor broadcasts to the product, and with a beta of 0 it is not read.
    ///
    /// ```
    /// # use ordinate::*;
    /// let a = Tensor::from_vec(vec![1f32, 2., 3., 4.], &[2, 1, 2])?;
    /// let one = Tensor::full(&[], 1f32, Device::Cpu)?;
    /// let sums = one.baddbmm(&a, &a.transpose(1, 2)?, ProductOptions::default())?;
    /// assert_eq!(sums.to_vec::<f32>()?, [6., 26.]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn baddbmm(
        &self,
        left: &TensorBase<impl Data>,
        right: &TensorBase<impl Data>,
        options: ProductOptions,
    ) -> Result<Tensor> {
        run_one(product(
            Form::Bmm,
            [left.as_view(), right.as_view()],
            Some(self.as_view()),
            options,
        )?)
    }
}

impl TensorViewMut<'_> {
    /// Makes these elements `beta × self + alpha × left.matmul(right)`. With a beta of 0 they are
    /// not read.
    ///
    /// ```
    /// # use ordinate::*;
    /// let a = Tensor::from_vec(vec![1f32, 2., 3., 4.], &[2, 2])?;
    /// let x = Tensor::from_vec(vec![1f32, 10.], &[2])?;
    /// let mut y = x.clone();
    /// y.view_mut()?.add_matmul(&a, &x, ProductOptions::default().alpha(-1.))?;
    /// assert_eq!(y.to_vec::<f32>()?, [-20., -33.]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn add_matmul(
        &mut self,
        left: &TensorBase<impl Data>,
        right: &TensorBase<impl Data>,
        options: ProductOptions,
    ) -> Result<()> {
        let spec =
            Spec::product_in_place(Form::Matmul, left.0.as_view(), right.0.as_view(), options)?;
        run_into(spec, [self.reborrow()])
    }
}

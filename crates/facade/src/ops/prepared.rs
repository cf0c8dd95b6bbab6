//! What every operation does between its checks and its back end.

use ordinate_tensor::RawViewMut;

use crate::{Context, DType, Error, Fault, Result, Tensor, TensorBase, TensorViewMut};

/// One element of each row: the result of [`TensorBase::kthvalue`], [`TensorBase::median`] and
/// [`TensorBase::mode`].
#[derive(Clone, Debug)]
pub struct Selected {
    /// The elements, bit for bit.
    pub values: Tensor,
    /// Their positions in their rows.
    pub indices: Tensor,
}

/// An operation whose inputs are checked: the bound for code that takes any [`Prepared`].
pub trait Checked: Spec + Send {}

impl<S: Spec + Send> Checked for S {}

/// The parts of [`Checked`], which other crates can neither name nor implement.
pub trait Spec {
    fn output_shape(&self) -> &[usize];

    fn check_index_dtype(&self, dtype: DType) -> Result<()>;

    /// Checks the outputs, and writes every element of each.
    fn run(self, context: &Context, outputs: [Option<RawViewMut<'_>>; 2]) -> Result<()>;
}

/// Implements [`Spec`] for a spec of the tensor crate, and the back ends' function of that name.
macro_rules! impl_spec {
    // For an operation that gives no indices.
    ($Spec:ident, $name:ident, values) => {
        impl $crate::ops::prepared::Spec for $Spec<'_> {
            fn output_shape(&self) -> &[usize] {
                $Spec::output_shape(self)
            }

            fn check_index_dtype(&self, _: $crate::DType) -> $crate::Result<()> {
                Err($crate::ops::prepared::no_indices(self.op()))
            }

            fn run(
                self,
                context: &$crate::Context,
                outputs: [Option<ordinate_tensor::RawViewMut<'_>>; 2],
            ) -> $crate::Result<()> {
                match outputs {
                    [Some(values), None] => {
                        $crate::backend::$name(context, self.into_request(values)?)
                    }
                    [None, None] => Err($crate::Fault::NoOutput.of(self.op()).into()),
                    [_, Some(_)] => Err($crate::ops::prepared::no_indices(self.op())),
                }
            }
        }
    };
    ($Spec:ident, $name:ident) => {
        impl $crate::ops::prepared::Spec for $Spec<'_> {
            fn output_shape(&self) -> &[usize] {
                $Spec::output_shape(self)
            }

            fn check_index_dtype(&self, dtype: $crate::DType) -> $crate::Result<()> {
                Ok($Spec::check_index_dtype(self, dtype)?)
            }

            fn run(
                self,
                context: &$crate::Context,
                [values, indices]: [Option<ordinate_tensor::RawViewMut<'_>>; 2],
            ) -> $crate::Result<()> {
                $crate::backend::$name(context, self.into_request(values, indices)?)
            }
        }
    };
}
pub(super) use impl_spec;

pub(super) fn no_indices(op: &'static str) -> Error {
    Fault::Unsupported { argument: "indices", needs: "an operation that gives them" }.of(op).into()
}

/// A checked operation that waits for its outputs, and will run in the context it was checked in.
///
/// See [`TensorBase::prepare_topk`] for an example.
#[derive(Debug)]
#[must_use]
pub struct Prepared<S> {
    pub(super) op: &'static str,
    pub(super) spec: S,
    pub(super) values_dtype: DType,
    pub(super) index_dtype: Option<DType>,
    pub(super) context: Context,
}

impl<S: Checked> Prepared<S> {
    /// The shape of both outputs.
    pub fn output_shape(&self) -> &[usize] {
        self.spec.output_shape()
    }

    /// The dtype of the values.
    pub fn values_dtype(&self) -> DType {
        self.values_dtype
    }

    /// The dtype that the options ask indices to have. It is an error if they do not fit in it, or
    /// if the operation gives none.
    pub fn index_dtype(&self) -> Result<DType> {
        let dtype = self.index_dtype.unwrap_or(DType::I64);
        self.spec.check_index_dtype(dtype)?;
        Ok(dtype)
    }

    /// Writes the outputs, which have any layout, and of which one may be left out.
    ///
    /// Unless the options name an index dtype, `indices` may have any of the three.
    pub fn run(
        self,
        values: Option<TensorViewMut<'_>>,
        indices: Option<TensorViewMut<'_>>,
    ) -> Result<()> {
        match (self.index_dtype, &indices) {
            (Some(dtype), Some(indices)) => indices.0.expect_dtype(self.op, "indices", &[dtype])?,
            (Some(dtype), None) => self.spec.check_index_dtype(dtype)?,
            (None, _) => {}
        }
        let outputs = [values.map(TensorBase::into_raw), indices.map(TensorBase::into_raw)];
        self.spec.run(&self.context, outputs)
    }

    /// Runs into new values and indices.
    pub(super) fn both(self) -> Result<(Tensor, Tensor)> {
        let index_dtype = self.index_dtype()?;
        // SAFETY: `run` writes every element, or both are dropped.
        let (mut values, mut indices) =
            unsafe { (self.output(self.values_dtype)?, self.output(index_dtype)?) };
        self.run(Some(values.view_mut()?), Some(indices.view_mut()?))?;
        Ok((values, indices))
    }

    /// [`both`](Self::both), for one element of each row.
    pub(super) fn selected(self) -> Result<Selected> {
        self.both().map(|(values, indices)| Selected { values, indices })
    }

    /// Runs into new values alone.
    pub(super) fn values(self) -> Result<Tensor> {
        // SAFETY: `run` writes every element, or the tensor is dropped.
        let mut values = unsafe { self.output(self.values_dtype)? };
        self.run(Some(values.view_mut()?), None)?;
        Ok(values)
    }

    /// Runs into new indices alone.
    pub(super) fn indices(self) -> Result<Tensor> {
        // SAFETY: `run` writes every element, or the tensor is dropped.
        let mut indices = unsafe { self.output(self.index_dtype()?)? };
        self.run(None, Some(indices.view_mut()?))?;
        Ok(indices)
    }

    /// # Safety
    ///
    /// As for [`Tensor::uninit`].
    unsafe fn output(&self, dtype: DType) -> Result<Tensor> {
        // SAFETY: passed on to the caller.
        unsafe { Tensor::uninit(self.op, &self.context, self.output_shape(), dtype) }
    }
}

//! Matrix products. Their doc comments are the docstrings, and `_native.pyi` has their types.

use ordinate::{
    ProductOptions,
    blas::{Form, Spec},
};
use pyo3::prelude::*;

use crate::{
    call::{Call, Object},
    error::Result,
    linalg::finish_one,
};

/// The product of `input` and one factor, or that of two factors with `input` as its addend.
fn product<'py>(
    form: Form,
    input: &Object<'py>,
    factors: &[&Object<'py>],
    (alpha, beta, allow_tf32): (f64, f64, bool),
    out: Option<Object<'py>>,
) -> Result<Object<'py>> {
    let adds = factors.len() == 2;
    let (call, names) = (Call::new(form.name(adds), input)?, form.arguments(adds));
    let options = ProductOptions::default().alpha(alpha).beta(beta);
    let options = if allow_tf32 { options.allow_tf32() } else { options };
    let right = call.required(names[1], factors[factors.len() - 1])?.into_raw();
    let left = if adds { call.required(names[0], factors[0]) } else { call.first() }?.into_raw();
    let spec = match &out {
        Some(out) if adds && call.is_exactly("input", input, out)? => {
            Spec::product_in_place(form, left, right, options)
        }
        _ => {
            let addend = adds.then(|| call.first()).transpose()?;
            Spec::product(form, left, right, addend.map(|addend| addend.into_raw()), options)
        }
    };
    finish_one(&call, spec, out)
}

macro_rules! products {
    (
        $($(#[$doc:meta])* fn $name:ident($other:ident) = $form:ident;)*
        with_addend {$($(#[$add_doc:meta])* fn $add:ident($left:ident, $right:ident) = $add_form:ident;)*}
    ) => {
        $(
            $(#[$doc])*
            ///
            /// Both are PyTorch tensors or NumPy arrays with any strides, of one float dtype. Halves
            /// add up in float32.
            ///
            /// Args:
            ///     allow_tf32: Lets a GPU round float32 factors to TF32, to use its tensor cores.
            ///     out: An array to write, with the result's shape. It must not overlap an input.
            #[pyfunction]
            #[pyo3(signature = (input, $other, *, allow_tf32 = false, out = None))]
            pub fn $name<'py>(
                input: &Object<'py>,
                $other: &Object<'py>,
                allow_tf32: bool,
                out: Option<Object<'py>>,
            ) -> Result<Object<'py>> {
                product(Form::$form, input, &[$other], (1.0, 0.0, allow_tf32), out)
            }
        )*
        $(
            $(#[$add_doc])*
            ///
            /// All are PyTorch tensors or NumPy arrays with any strides, of one float dtype, and
            /// `input` broadcasts to the product. Halves add up in float32.
            ///
            /// Args:
            ///     beta: Scales `input`. With 0 it is not read, so its NaNs do not reach the result.
            ///     alpha: Scales the product. With 0 the factors are not read.
            ///     allow_tf32: Lets a GPU round float32 factors to TF32, to use its tensor cores.
            ///     out: An array to write, with the result's shape. It must not overlap an input.
            #[pyfunction]
            #[pyo3(signature = (input, $left, $right, *, beta = 1.0, alpha = 1.0, allow_tf32 = false, out = None))]
            pub fn $add<'py>(
                input: &Object<'py>,
                $left: &Object<'py>,
                $right: &Object<'py>,
                beta: f64,
                alpha: f64,
                allow_tf32: bool,
                out: Option<Object<'py>>,
            ) -> Result<Object<'py>> {
                product(Form::$add_form, input, &[$left, $right], (alpha, beta, allow_tf32), out)
            }
        )*
    };
}

products! {
    /// Returns the inner product of two vectors.
    fn dot(other) = Dot;
    /// Returns the matrix `input` times the vector `vec`.
    fn mv(vec) = Mv;
    /// Returns the product of two matrices.
    fn mm(mat2) = Mm;
    /// Returns the products of two batches of as many matrices, each of rank 3.
    fn bmm(mat2) = Bmm;
    /// Returns the product of vectors, matrices or batches of them that broadcast, as `@` does.
    fn matmul(other) = Matmul;
    with_addend {
        /// Returns `beta * input + alpha * (mat @ vec)`.
        fn addmv(mat, vec) = Mv;
        /// Returns `beta * input + alpha * outer(vec1, vec2)`.
        fn addr(vec1, vec2) = Outer;
        /// Returns `beta * input + alpha * (mat1 @ mat2)`.
        fn addmm(mat1, mat2) = Mm;
        /// Returns `beta * input + alpha * bmm(batch1, batch2)`.
        fn baddbmm(batch1, batch2) = Bmm;
    }
}

//! Every kind of matrix product, as one batched `alpha × left × right + beta × addend`.

use ordinate_tensor::{Addend, DType, Data, Fault, Layout, Product, RawTensor, RawView};

use crate::{
    Output, Result, Spec,
    call::Call,
    shapes::{common_batch, expect_like, in_batch, transposed, unsqueezed},
    spec::{self, Written},
};

/// The shapes of factors that a product takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// Two vectors of one length, which give a scalar.
    Dot,
    /// A matrix and a vector.
    Mv,
    /// Any two vectors, which give a matrix.
    Outer,
    /// Two matrices.
    Mm,
    /// Two batches of as many matrices.
    Bmm,
    /// Vectors, matrices or batches of them that broadcast, as in NumPy.
    Matmul,
}

impl Form {
    /// The name of the product, with an addend or without.
    pub fn name(self, adds: bool) -> &'static str {
        let names = match self {
            Self::Dot => ["dot", "dot"],
            Self::Mv => ["mv", "addmv"],
            Self::Outer => ["outer", "addr"],
            Self::Mm => ["mm", "addmm"],
            Self::Bmm => ["bmm", "baddbmm"],
            Self::Matmul => ["matmul", "add_matmul"],
        };
        names[usize::from(adds)]
    }

    /// The names of the factors.
    pub fn arguments(self, adds: bool) -> [&'static str; 2] {
        match (self, adds) {
            (Self::Mv, false) => ["input", "vec"],
            (Self::Mv, true) => ["mat", "vec"],
            (Self::Outer, _) => ["vec1", "vec2"],
            (Self::Mm | Self::Bmm, false) => ["input", "mat2"],
            (Self::Mm, true) => ["mat1", "mat2"],
            (Self::Bmm, true) => ["batch1", "batch2"],
            (Self::Dot | Self::Matmul, _) => ["input", "other"],
        }
    }

    /// What a factor must be, unless it has a rank that will do.
    fn refusal(self, is_left: bool, rank: usize) -> Option<&'static str> {
        let (fits, wanted) = match self {
            Self::Mv if is_left => (rank == 2, "a matrix"),
            Self::Dot | Self::Mv | Self::Outer => (rank == 1, "a vector"),
            Self::Mm => (rank == 2, "a matrix; `matmul` takes other ranks"),
            Self::Bmm => (rank == 3, "a batch of matrices, of rank 3; `matmul` takes other ranks"),
            Self::Matmul => (rank > 0, "a vector, a matrix or a batch of matrices"),
        };
        (!fits).then_some(wanted)
    }
}

/// The scales of `alpha × product + beta × addend`, both 1 by default, and its precision.
///
/// ```
/// let halved = ordinate_blas::ProductOptions::default().alpha(0.5).beta(0.0);
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct ProductOptions {
    alpha: f64,
    beta: f64,
    allows_tf32: bool,
}

impl Default for ProductOptions {
    fn default() -> Self {
        Self { alpha: 1.0, beta: 1.0, allows_tf32: false }
    }
}

impl ProductOptions {
    /// Scales the product. With 0, the factors are not read.
    pub fn alpha(self, alpha: f64) -> Self {
        Self { alpha, ..self }
    }

    /// Scales the addend. With 0 it is not read, so its NaNs do not reach the result.
    pub fn beta(self, beta: f64) -> Self {
        Self { beta, ..self }
    }

    /// Lets a GPU round f32 factors to the 11 significant bits of TF32, to use its tensor cores.
    pub fn allow_tf32(self) -> Self {
        Self { allows_tf32: true, ..self }
    }
}

#[derive(Debug)]
pub struct Work<'a> {
    left: RawView<'a>,
    right: RawView<'a>,
    addend: Addend<'a>,
    /// Whether the result lacks the dim of the rows, and that of the columns.
    dropped: [bool; 2],
    options: ProductOptions,
}

impl<'a> Spec<'a> {
    /// A product, plus an addend that broadcasts to its shape. The one output is the result.
    pub fn product(
        form: Form,
        left: RawView<'a>,
        right: RawView<'a>,
        addend: Option<RawView<'a>>,
        options: ProductOptions,
    ) -> Result<Self> {
        check(form, left, right, addend.map_or(Addend::None, Addend::Tensor), options)
    }

    /// A [`product`](Self::product) whose addend is what its output holds.
    pub fn product_in_place(
        form: Form,
        left: RawView<'a>,
        right: RawView<'a>,
        options: ProductOptions,
    ) -> Result<Self> {
        check(form, left, right, Addend::Output, options)
    }
}

fn check<'a>(
    form: Form,
    left: RawView<'a>,
    right: RawView<'a>,
    addend: Addend<'a>,
    options: ProductOptions,
) -> Result<Spec<'a>> {
    let adds = !matches!(addend, Addend::None);
    let (op, names) = (form.name(adds), form.arguments(adds));
    left.expect_dtype(op, names[0], &DType::FLOATS)?;
    expect_like(op, names[1], &right, &left)?;
    for (argument, factor, is_left) in [(names[0], &left, true), (names[1], &right, false)] {
        if let Some(wanted) = form.refusal(is_left, factor.shape().len()) {
            let shape = factor.shape().to_vec();
            return Err(Fault::MatrixShape { argument, shape, wanted }.of(op).into());
        }
    }

    let is_outer = form == Form::Outer;
    let are_vectors = [&left, &right].map(|factor| factor.shape().len() == 1);
    let shapes = [left.layout().clone(), right.layout().clone()];
    let as_matrices = |factor, is_vector, is_column| match is_vector {
        true => unsqueezed(factor, if is_column { -1 } else { -2 }),
        false => Ok(factor),
    };
    let left = as_matrices(left, are_vectors[0], is_outer)?;
    let right = as_matrices(right, are_vectors[1], !is_outer)?;
    let refuse = |rule| {
        let [left, right] = shapes.each_ref().map(|layout| layout.shape().to_vec());
        Fault::MatrixSizes { left, right, rule }.of(op)
    };
    let (a, b) = (left.layout().matrix(), right.layout().matrix());
    if a.columns != b.rows {
        return Err(refuse("the first must have as many columns as the second has rows").into());
    }
    let batches = [left.layout().batch_shape(), right.layout().batch_shape()];
    if form == Form::Bmm && batches[0] != batches[1] {
        return Err(refuse("they must hold as many matrices; `matmul` broadcasts").into());
    }
    let batch = common_batch(batches[0], batches[1])
        .ok_or_else(|| refuse("the dims before their matrices must broadcast"))?;

    let dropped = are_vectors.map(|is_vector| is_vector && !is_outer);
    let mut shape = batch.clone();
    shape
        .extend([a.rows, b.columns].into_iter().zip(dropped).filter(|dim| !dim.1).map(|dim| dim.0));
    let addend = match addend {
        Addend::Tensor(addend) => {
            expect_like(op, "input", &addend, &left)?;
            let layout = addend.layout().broadcast(op, "input", &shape)?;
            Addend::Tensor(restored(addend.with_layout(op, layout)?, dropped)?)
        }
        other => other,
    };
    let (device, output) = (left.device(), Output::new("out", &shape, left.dtype()));
    let (left, right) = (in_batch(op, left, &batch)?, in_batch(op, right, &batch)?);
    let work = Work { left, right, addend, dropped, options };
    Spec::new(op, device, [output], spec::Work::Product(work))
}

/// A tensor of the result's shape, with the dims that vectors dropped from it.
fn restored<D: Data>(
    mut tensor: RawTensor<D>,
    [rows, columns]: [bool; 2],
) -> ordinate_tensor::Result<RawTensor<D>> {
    if columns {
        tensor = unsqueezed(tensor, -1)?;
    }
    if rows { unsqueezed(tensor, -2) } else { Ok(tensor) }
}

impl Work<'_> {
    pub fn run(self, call: Call<'_>, mut written: Written<'_>) -> Result<()> {
        let Self { mut left, mut right, mut addend, dropped, options } = self;
        let output = restored(written.take(), dropped)?;
        if output.layout().is_empty() {
            return Ok(());
        }
        let ProductOptions { mut alpha, mut beta, allows_tf32 } = options;
        // A scale that is 0 in the precision of the arithmetic is 0.
        let is_zero =
            |scale: f64| scale == 0.0 || (output.dtype() != DType::F64 && scale as f32 == 0.0);
        if is_zero(beta) || matches!(addend, Addend::None) {
            (addend, beta) = (Addend::None, 0.0);
        }
        if is_zero(alpha) || left.layout().is_empty() {
            let layouts = (left.layout().narrow(-1, 0, 0)?, right.layout().narrow(-2, 0, 0)?);
            left = left.with_layout(call.op, layouts.0)?;
            right = right.with_layout(call.op, layouts.1)?;
            alpha = 0.0;
        }
        let product = folded(call.op, Product { left, right, addend, output, alpha, beta })?;
        call.backend.product(call, product, allows_tf32)
    }
}

/// A batch that shares one factor as a single product, if strides allow, and else as it is.
fn folded<'a>(op: &'static str, product: Product<'a>) -> Result<Product<'a>> {
    let is_shared = |factor: &RawView<'_>| {
        let layout = factor.layout();
        layout
            .batch_shape()
            .iter()
            .zip(layout.strides())
            .all(|(&size, &step)| size == 1 || step == 0)
    };
    if product.output.layout().batch_count() == 1 || product.left.layout().is_empty() {
        Ok(product)
    } else if is_shared(&product.right) {
        stacked(op, product)
    } else if is_shared(&product.left) {
        turned(stacked(op, turned(product)?)?)
    } else {
        Ok(product)
    }
}

/// The transposed product, which writes the same elements.
fn turned(product: Product<'_>) -> Result<Product<'_>> {
    let addend = match product.addend {
        Addend::Tensor(addend) => Addend::Tensor(transposed(addend)?),
        other => other,
    };
    let (left, right) = (transposed(product.right)?, transposed(product.left)?);
    Ok(Product { left, right, addend, output: transposed(product.output)?, ..product })
}

/// Takes the rows of all left factors as one matrix, if strides allow. All share the right one.
fn stacked<'a>(op: &'static str, product: Product<'a>) -> Result<Product<'a>> {
    let [rows, columns, depth] = product.sizes();
    let rows = rows * product.output.layout().batch_count();
    let addend = product.addend_layout().unwrap_or(product.output.layout());
    let (Some(left), Some(output), Some(added), Ok(_)) = (
        product.left.layout().reshaped(&[rows, depth]),
        product.output.layout().reshaped(&[rows, columns]),
        addend.reshaped(&[rows, columns]),
        i32::try_from(rows),
    ) else {
        return Ok(product);
    };
    let shared = product.right.layout();
    let strides = &shared.strides()[shared.rank() - 2..];
    let right = Layout::new(op, &[depth, columns], strides, shared.offset())?;
    Ok(Product {
        left: product.left.with_layout(op, left)?,
        right: product.right.with_layout(op, right)?,
        addend: match product.addend {
            Addend::Tensor(addend) => Addend::Tensor(addend.with_layout(op, added)?),
            other => other,
        },
        output: product.output.with_layout(op, output)?,
        ..product
    })
}

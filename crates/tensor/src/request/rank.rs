//! The elements at some ranks of each row's stable ascending sort: k-th value, median, quantiles.

use super::{Windows, check_index_dtype, windows::per_row};
use crate::{
    DType, Dims, Fault, Interpolation, Layout, MergedDims, QValues, RawView, RawViewMut, Result,
    wrap_dim,
};

/// Which ranks are wanted.
#[derive(Clone, Debug)]
pub enum Ranks<'a> {
    /// Element k, from 1. NaNs are the largest elements.
    Kth(usize),
    /// The same with a k per row, given as [`Windows`] are.
    KthPerRow(RawView<'a>),
    /// The lower middle element.
    Median,
    /// One result per q.
    Quantiles(QValues<'a>, Interpolation),
}

/// The dims that make up a row.
#[derive(Clone, Copy, Debug)]
pub enum RowDims<'a> {
    /// These, in the input's row-major order whichever order they are named in.
    Some(&'a [isize]),
    /// All of them.
    All,
}

/// What a rank selection is asked to do.
#[derive(Clone, Debug)]
pub struct RankQuery<'a> {
    /// Which ranks are wanted.
    pub ranks: Ranks<'a>,
    /// Whether absolute values are compared. Elements keep their signs; quantiles have none.
    pub by_magnitude: bool,
    /// Whether a median or a quantile leaves NaNs out. Otherwise, or if nothing is left, a median
    /// is the row's first NaN and a quantile is the dtype's `NAN`.
    pub skips_nan: bool,
    /// The part of each row that counts. Only a k-th value along one dim has windows.
    pub windows: Windows<'a>,
}

/// A rank selection whose inputs are checked, and which still needs its outputs.
#[derive(Debug)]
pub struct RankSpec<'a> {
    op: &'static str,
    parts: RankParts<'a>,
    output_shape: Dims<usize>,
    /// Whether the outputs' first dim has one place per q.
    has_places_dim: bool,
    along_one_dim: bool,
}

/// A checked rank selection with its outputs.
#[derive(Debug)]
pub struct RankRequest<'a>(RankParts<'a>);

/// What a [`RankRequest`] holds. All its tensors have the same device and rank, and the same sizes
/// outside their last dim, which rows run along.
#[derive(Debug)]
#[non_exhaustive]
pub struct RankParts<'a> {
    /// The first piece of each row, which is not empty.
    pub input: RawView<'a>,
    /// Where a row's pieces start relative to its first, in the order of their positions. All lie
    /// within the input's storage. There is one piece, and no dim here, unless a row spans dims
    /// that do not merge.
    pub pieces: MergedDims<1>,
    /// The question. Its tensors have a last dim of size 1.
    pub query: RankQuery<'a>,
    /// Takes one result per row, or one per q. A rank outside the row's window gives 0. It has the
    /// input's dtype, but is f64 for quantiles of integers and bools.
    pub values: Option<RawViewMut<'a>>,
    /// Takes one position per row, 4 or 8 bytes wide. A rank outside the row's window gives -1.
    /// Absent for quantiles, and for rows in several pieces.
    pub indices: Option<RawViewMut<'a>>,
}

impl RankParts<'_> {
    /// The elements in a row.
    pub fn row_len(&self) -> usize {
        self.pieces.count() * self.input.shape().last().unwrap_or(&1)
    }
}

/// Which dims of `shape` are named.
pub(super) fn named_dims(
    op: &'static str,
    dims: RowDims<'_>,
    shape: &[usize],
) -> Result<Dims<bool>> {
    let RowDims::Some(dims) = dims else { return Ok(Dims::from_elem(true, shape.len())) };
    let mut named = Dims::from_elem(false, shape.len().max(1));
    let mut distinct = !dims.is_empty();
    for &dim in dims {
        distinct &= !std::mem::replace(&mut named[wrap_dim(op, dim, shape)?], true);
    }
    if distinct { Ok(named) } else { Err(Fault::DimList { dims: dims.to_vec() }.of(op)) }
}

impl<'a> RankSpec<'a> {
    /// Checks everything but the outputs.
    pub fn new(
        op: &'static str,
        input: RawView<'a>,
        dims: RowDims<'_>,
        keepdim: bool,
        mut query: RankQuery<'a>,
    ) -> Result<Self> {
        let (layout, named) = (input.layout(), named_dims(op, dims, input.shape())?);
        let [(mut row_shape, mut row_strides), (mut shape, mut strides)] =
            <[(Dims<usize>, Dims<isize>); 2]>::default();
        for ((&size, &stride), &in_row) in layout.shape().iter().zip(layout.strides()).zip(&named) {
            if in_row { &mut row_shape } else { &mut shape }.push(size);
            if in_row { &mut row_strides } else { &mut strides }.push(stride);
        }
        let len: usize = row_shape.iter().product();
        let dim = named.iter().position(|&named| named).unwrap_or(0);
        match query.ranks {
            _ if len == 0 => return Err(Fault::EmptyRow { shape: layout.shape().to_vec() }.of(op)),
            Ranks::Kth(k) if !(1..=len).contains(&k) => {
                return Err(Fault::K {
                    k,
                    least: 1,
                    most: len,
                    dim,
                    shape: layout.shape().to_vec(),
                }
                .of(op));
            }
            Ranks::Quantiles(q, interpolation) => {
                query.ranks = Ranks::Quantiles(q.checked(op, &input)?, interpolation);
            }
            _ => {}
        }
        let along_one_dim = row_shape.len() <= 1;
        let is_kth = matches!(query.ranks, Ranks::Kth(_) | Ranks::KthPerRow(_));
        let has_windows = query.windows.starts.is_some() || query.windows.lengths.is_some();
        if has_windows && !(is_kth && along_one_dim) {
            return Err(Fault::Unsupported {
                argument: "starts` or `lengths",
                needs: "a k-th value along one dim",
            }
            .of(op));
        }
        query.skips_nan &= !is_kth;

        let mut pieces = MergedDims::default();
        let (piece_len, [stride]) = match row_strides[..] {
            [stride] if len > 1 => (len, [stride]),
            _ => {
                // An empty tensor's strides mean nothing, and it has no row to read.
                let row = match layout.is_empty() {
                    true => Layout::contiguous(op, &row_shape)?,
                    false => Layout::spanning(op, &row_shape, &row_strides)?,
                };
                pieces = MergedDims::new(&row_shape, [Some(&row)], None);
                pieces.pop_inner()
            }
        };
        let mut output_shape = match keepdim {
            true => (0..layout.rank())
                .map(|dim| if named[dim] { 1 } else { layout.shape()[dim] })
                .collect(),
            false => Dims::from_slice(&shape),
        };
        let has_places_dim = matches!(query.ranks, Ranks::Quantiles(..));
        if let Ranks::Quantiles(q, _) = &query.ranks {
            output_shape.insert(0, q.count());
        }
        let last = shape.len();
        shape.push(piece_len);
        strides.push(stride);
        let input = if shape[..] == *layout.shape() && strides[..] == *layout.strides() {
            input
        } else {
            let rows_last = Layout::new(op, &shape, &strides, layout.offset())?;
            input.with_layout(op, rows_last)?
        };
        if has_windows {
            query.windows = query.windows.aligned_with(op, &input, last)?;
        }
        if let Ranks::KthPerRow(k) = query.ranks {
            query.ranks = Ranks::KthPerRow(per_row(op, "k", k, &input, last)?);
        }
        Ok(Self {
            op,
            parts: RankParts { input, pieces, query, values: None, indices: None },
            output_shape,
            has_places_dim,
            along_one_dim,
        })
    }

    /// The shape of both outputs. Quantiles have a first dim with one place per q.
    pub fn output_shape(&self) -> &[usize] {
        &self.output_shape
    }

    /// Takes that first dim away, if there is exactly one q.
    pub fn squeeze_places(&mut self) {
        if self.has_places_dim && self.output_shape[0] == 1 {
            self.output_shape.remove(0);
            self.has_places_dim = false;
        }
    }

    /// The dtype of the values.
    pub fn values_dtype(&self) -> DType {
        let dtype = self.parts.input.dtype();
        if self.is_quantile() && !dtype.is_float() { DType::F64 } else { dtype }
    }

    /// Fails unless there can be indices of this dtype, so that a caller can ask before it allocates.
    pub fn check_index_dtype(&self, dtype: DType) -> Result<()> {
        if self.is_quantile() || !self.along_one_dim {
            return Err(Fault::Unsupported {
                argument: "indices",
                needs: "a k-th value or median along one dim",
            }
            .of(self.op));
        }
        check_index_dtype(self.op, dtype, self.parts.row_len())
    }

    /// Checks the outputs, of which one may be absent.
    pub fn into_request(
        mut self,
        values: Option<RawViewMut<'a>>,
        indices: Option<RawViewMut<'a>>,
    ) -> Result<RankRequest<'a>> {
        if values.is_none() && indices.is_none() {
            return Err(Fault::NoOutput.of(self.op));
        }
        if let Some(values) = values {
            values.expect_dtype(self.op, "values", &[self.values_dtype()])?;
            self.parts.values = Some(self.as_rows("values", values)?);
        }
        if let Some(indices) = indices {
            self.check_index_dtype(indices.dtype())?;
            self.parts.indices = Some(self.as_rows("indices", indices)?);
        }
        Ok(RankRequest(self.parts))
    }

    fn is_quantile(&self) -> bool {
        matches!(self.parts.query.ranks, Ranks::Quantiles(..))
    }

    /// An output with the input's batch dims, and then its places.
    fn as_rows(&self, argument: &'static str, output: RawViewMut<'a>) -> Result<RawViewMut<'a>> {
        output.expect_device(self.op, argument, self.parts.input.device())?;
        output.expect_shape(self.op, argument, &self.output_shape)?;
        let given = output.layout();
        let (places, place_stride) = if self.has_places_dim { given.lane(0) } else { (1, 1) };
        // The two shapes differ only in dims of size 1.
        let batch = given.shape().iter().zip(given.strides()).skip(self.has_places_dim.into());
        let mut batch_strides = batch.filter(|(size, _)| **size != 1).map(|(_, stride)| *stride);
        let mut shape = Dims::from_slice(self.parts.input.shape());
        shape.pop();
        let mut strides: Dims<_> = shape
            .iter()
            .map(|&size| if size == 1 { 0 } else { batch_strides.next().unwrap_or(0) })
            .collect();
        shape.push(places);
        strides.push(place_stride);
        let layout = Layout::new(self.op, &shape, &strides, given.offset())?;
        output.with_layout(self.op, layout)
    }
}

impl<'a> RankRequest<'a> {
    /// The work to do, or `None` if the outputs are empty.
    pub fn into_parts(self) -> Option<RankParts<'a>> {
        let output = self.0.values.as_ref().or(self.0.indices.as_ref())?;
        (!output.layout().is_empty()).then_some(self.0)
    }
}

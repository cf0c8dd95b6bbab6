//! Where values belong in sorted rows.

use ordinate_tensor::SearchSortedSpec;

use crate::{
    DType, Data, Operand, Result, Side, Tensor, TensorBase,
    ops::prepared::{Prepared, impl_spec},
};

impl_spec!(SearchSortedSpec, searchsorted, values);

/// A checked search that waits for its output, which it knows as its values.
pub type PreparedSearchSorted<'a> = Prepared<SearchSortedSpec<'a>>;

/// The side of a search, and the dtype of its result. A plain [`Side`] converts to this.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct SearchSortedOptions {
    side: Side,
    index_dtype: DType,
}

impl From<Side> for SearchSortedOptions {
    fn from(side: Side) -> Self {
        Self::side(side)
    }
}

impl SearchSortedOptions {
    /// On that side of equal elements, with i64 indices.
    pub fn side(side: Side) -> Self {
        Self { side, index_dtype: DType::I64 }
    }

    /// Gives indices as i64, i32 or u32. It is an error if a row is too long for that.
    ///
    /// ```
    /// # use ordinate::*;
    /// let options = SearchSortedOptions::side(Side::Right).index_dtype(DType::I32);
    /// assert_eq!(Tensor::from_vec(vec![1, 3], &[2])?.searchsorted(3, options)?.item::<i32>()?, 2);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn index_dtype(self, index_dtype: DType) -> Self {
        Self { index_dtype, ..self }
    }
}

impl<D: Data> TensorBase<D> {
    /// For each value, the place at which it would keep a row of this tensor ascending, in the
    /// order of [`sort`](Self::sort).
    ///
    /// One row serves a number or values of any shape. Several rows, along the last dim, each serve
    /// their row of `values`. A row that is not sorted gives some place from 0 to its length.
    /// `options` is the [`Side`], or [`SearchSortedOptions`].
    ///
    /// ```
    /// # use ordinate::*;
    /// let edges = Tensor::from_vec(vec![0.0, 1.0, 1.0, f32::NAN], &[4])?;
    /// let values = Tensor::from_vec(vec![1.0, f32::INFINITY], &[2])?;
    /// assert_eq!(edges.searchsorted(&values, Side::Left)?.to_vec::<i64>()?, [1, 3]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn searchsorted<'a>(
        &'a self,
        values: impl Into<Operand<'a>>,
        options: impl Into<SearchSortedOptions>,
    ) -> Result<Tensor> {
        self.prepare_searchsorted(values, options)?.values()
    }

    /// Checks a [`searchsorted`](Self::searchsorted), for a caller that has the output, which may
    /// have any index dtype.
    ///
    /// ```
    /// # use ordinate::*;
    /// let (edges, mut place) = (Tensor::from_vec(vec![1, 3], &[2])?, [0u32]);
    /// let output = TensorViewMut::from_slice(&mut place, &[])?;
    /// edges.prepare_searchsorted(2, Side::Left)?.run(Some(output), None)?;
    /// assert_eq!(place, [1]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn prepare_searchsorted<'a>(
        &'a self,
        values: impl Into<Operand<'a>>,
        options: impl Into<SearchSortedOptions>,
    ) -> Result<PreparedSearchSorted<'a>> {
        let SearchSortedOptions { side, index_dtype: values_dtype } = options.into();
        let spec = SearchSortedSpec::new(self.0.as_view(), values.into(), side)?;
        spec.check_index_dtype(values_dtype)?;
        Ok(Prepared {
            op: spec.op(),
            spec,
            values_dtype,
            index_dtype: None,
            context: self.context()?,
        })
    }
}

//! Operations that change only the layout, and so copy nothing.

use std::ops::RangeBounds;

use crate::{Result, SharedData, TensorBase, TensorViewMut};

/// Gives all three kinds of tensor the [`Layout`](crate::Layout) method of the same name.
macro_rules! views {
    ($($(#[$doc:meta])* fn $name:ident($($argument:ident: $type:ty),*);)*) => {
        impl<D: SharedData> TensorBase<D> {$(
            $(#[$doc])*
            pub fn $name(&self, $($argument: $type),*) -> Result<Self> {
                self.clone().with_layout(stringify!($name), self.layout().$name($($argument),*)?)
            }
        )*}

        impl TensorViewMut<'_> {$(
            #[doc = concat!("As [`Tensor::", stringify!($name), "`](crate::Tensor::", stringify!($name), "), but takes the view. Elements that overlap are an error.")]
            pub fn $name(self, $($argument: $type),*) -> Result<Self> {
                let layout = self.layout().$name($($argument),*)?;
                self.with_layout(stringify!($name), layout)
            }
        )*}
    };
}

views! {
    /// `len` elements of `dim`, from `start`, which may count from the end.
    ///
    /// ```
    /// # use ordinate::*;
    /// let row = Tensor::from_vec(vec![0, 1, 2, 3], &[4])?;
    /// assert_eq!(row.narrow(0, 1, 2)?.to_vec::<i32>()?, [1, 2]);
    /// # Ok::<(), Error>(())
    /// ```
    fn narrow(dim: isize, start: isize, len: usize);

    /// Element `index` of `dim`, without that dim. The index may count from the end.
    ///
    /// ```
    /// # use ordinate::*;
    /// let matrix = Tensor::from_vec(vec![0, 1, 2, 3], &[2, 2])?;
    /// assert_eq!(matrix.select(1, -1)?.to_vec::<i32>()?, [1, 3]);
    /// # Ok::<(), Error>(())
    /// ```
    fn select(dim: isize, index: isize);

    /// Every `step`-th element of `range` along `dim`.
    ///
    /// As in Python, negative bounds count from the end and the range is clamped to the dim.
    ///
    /// ```
    /// # use ordinate::*;
    /// let row = Tensor::from_vec(vec![0, 1, 2, 3], &[4])?;
    /// assert_eq!(row.slice(0, 1.., 2)?.to_vec::<i32>()?, [1, 3]);
    /// # Ok::<(), Error>(())
    /// ```
    fn slice(dim: isize, range: impl RangeBounds<isize>, step: usize);

    /// `dim` in reverse.
    ///
    /// ```
    /// # use ordinate::*;
    /// assert_eq!(Tensor::from_vec(vec![0, 1, 2], &[3])?.flip(0)?.to_vec::<i32>()?, [2, 1, 0]);
    /// # Ok::<(), Error>(())
    /// ```
    fn flip(dim: isize);

    /// Two dims exchanged.
    ///
    /// ```
    /// # use ordinate::*;
    /// assert_eq!(Tensor::from_vec(vec![0; 6], &[2, 3])?.transpose(0, 1)?.shape(), [3, 2]);
    /// # Ok::<(), Error>(())
    /// ```
    fn transpose(first: isize, second: isize);

    /// The dims in the given order.
    ///
    /// ```
    /// # use ordinate::*;
    /// assert_eq!(Tensor::from_vec(vec![0; 6], &[1, 2, 3])?.permute(&[2, 0, 1])?.shape(), [3, 1, 2]);
    /// # Ok::<(), Error>(())
    /// ```
    fn permute(dims: &[isize]);

    /// Windows of `size` elements, `step` apart along `dim`. Each window is a new last dim.
    ///
    /// ```
    /// # use ordinate::*;
    /// let row = Tensor::from_vec(vec![0, 1, 2], &[3])?;
    /// assert_eq!(row.unfold(0, 2, 1)?.to_vec::<i32>()?, [0, 1, 1, 2]);
    /// # Ok::<(), Error>(())
    /// ```
    fn unfold(dim: isize, size: usize, step: usize);

    /// Dims of size 1 and new leading dims repeated to the given sizes. A size of -1 keeps a dim.
    ///
    /// ```
    /// # use ordinate::*;
    /// let row = Tensor::from_vec(vec![0, 1], &[2])?;
    /// assert_eq!(row.expand(&[2, -1])?.to_vec::<i32>()?, [0, 1, 0, 1]);
    /// # Ok::<(), Error>(())
    /// ```
    fn expand(sizes: &[isize]);

    /// Without `dim` if its size is 1, and otherwise unchanged.
    ///
    /// ```
    /// # use ordinate::*;
    /// assert_eq!(Tensor::from_vec(vec![0; 2], &[1, 2, 1])?.squeeze(0)?.shape(), [2, 1]);
    /// # Ok::<(), Error>(())
    /// ```
    fn squeeze(dim: isize);

    /// With a new dim of size 1 at `dim`.
    ///
    /// ```
    /// # use ordinate::*;
    /// assert_eq!(Tensor::from_vec(vec![0; 2], &[2])?.unsqueeze(-1)?.shape(), [2, 1]);
    /// # Ok::<(), Error>(())
    /// ```
    fn unsqueeze(dim: isize);

    /// The same elements under the given sizes, of which one may be -1 and is then inferred.
    ///
    /// It is an error if no strides can express that. [`reshape`](Self::reshape) then copies.
    ///
    /// ```
    /// # use ordinate::*;
    /// assert_eq!(Tensor::from_vec(vec![0; 6], &[6])?.view(&[-1, 2])?.shape(), [3, 2]);
    /// # Ok::<(), Error>(())
    /// ```
    fn view(sizes: &[isize]);
}

impl<D: SharedData> TensorBase<D> {
    /// Without any dim of size 1.
    ///
    /// ```
    /// # use ordinate::*;
    /// assert_eq!(Tensor::from_vec(vec![0; 2], &[1, 2, 1])?.squeeze_all()?.shape(), [2]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn squeeze_all(&self) -> Result<Self> {
        self.clone().with_layout("squeeze_all", self.layout().squeeze_all())
    }
}

impl TensorViewMut<'_> {
    /// As [`Tensor::squeeze_all`](crate::Tensor::squeeze_all), but takes the view.
    pub fn squeeze_all(self) -> Result<Self> {
        let layout = self.layout().squeeze_all();
        self.with_layout("squeeze_all", layout)
    }
}

//! Printing a tensor, with the middle of a large one left out.

use std::{fmt, slice};

use ordinate_tensor::Dims;

use crate::{Data, Layout, Result, TensorBase, with_element};

/// A tensor of up to this many elements is printed whole.
const WHOLE: usize = 1000;
/// Of a larger one, this many elements are printed at each end of a dim.
const EDGE: usize = 3;
/// However high the rank, no more than this many are printed.
const MOST: usize = 4096;

/// What is printed of one dim: `head` elements, and `tail` more from its end.
#[derive(Clone, Copy)]
struct Shown {
    size: usize,
    head: usize,
    tail: usize,
}

fn choose_shown(shape: &[usize]) -> Dims<Shown> {
    let whole = shape.iter().product::<usize>() <= WHOLE;
    let mut count = 1;
    let choose = |&size: &usize| {
        let room = MOST / count;
        let (head, tail) = match room.min(2 * EDGE) {
            most if whole || size <= most => (size, 0),
            1 => (1, 0),
            most => (most / 2, most / 2),
        };
        count *= head + tail;
        Shown { size, head, tail }
    };
    let mut shown: Dims<_> = shape.iter().rev().map(choose).collect();
    shown.reverse();
    shown
}

impl<D: Data> TensorBase<D> {
    /// The shown elements as text, in row-major order. Only they are fetched from a GPU.
    fn cells(&self, shown: &[Shown], precision: Option<usize>) -> Result<Vec<String>> {
        const OP: &str = "display";
        // The two ends of a dim become a dim of their own.
        let split = |(&Shown { size, head, tail }, &stride): (&Shown, &isize)| {
            let ends = if tail > 0 { (2, stride * (size - tail) as isize) } else { (1, 0) };
            [ends, (head, stride)]
        };
        let (shape, strides): (Dims<_>, Dims<_>) =
            shown.iter().zip(self.strides()).flat_map(split).filter(|&(size, _)| size > 1).unzip();
        let layout = Layout::new(OP, &shape, &strides, self.layout().offset())?;
        let view = self.as_view().with_layout(OP, layout)?;
        let precision = precision.filter(|_| self.dtype().is_float());
        let text = |value: &dyn fmt::Debug| match precision {
            Some(precision) => format!("{value:.precision$?}"),
            None => format!("{value:?}"),
        };
        Ok(with_element!(self.dtype(), T => view.to_vec::<T>()?.iter().map(|x| text(x)).collect()))
    }
}

struct Printer<'a> {
    cells: slice::Iter<'a, String>,
    width: usize,
    rank: usize,
}

impl Printer<'_> {
    fn print(&mut self, f: &mut fmt::Formatter<'_>, dims: &[Shown]) -> fmt::Result {
        let Some((&Shown { size, head, tail }, inner)) = dims.split_first() else {
            return write!(f, "{:>1$}", self.cells.next().ok_or(fmt::Error)?, self.width);
        };
        let indent = if inner.is_empty() { 1 } else { self.rank - inner.len() };
        let separator = format!(",{}{:indent$}", "\n".repeat(inner.len().min(2)), "");
        f.write_str("[")?;
        for position in 0..head + tail {
            if position > 0 {
                f.write_str(&separator)?;
            }
            self.print(f, inner)?;
            if position + 1 == head && head < size {
                write!(f, "{separator}...")?;
            }
        }
        f.write_str("]")
    }
}

/// Prints the elements as NumPy does, then the dtype, shape and device. A precision applies to
/// floats. This waits for the GPU.
///
/// ```
/// # use ordinate::*;
/// let matrix = Tensor::from_vec(vec![1.0f32, -2.0, 3.0, 4.0], &[2, 2])?;
/// assert_eq!(format!("{matrix:.1}"), "[[ 1.0, -2.0],\n [ 3.0,  4.0]]\nf32 [2, 2] on cpu");
/// # Ok::<(), Error>(())
/// ```
impl<D: Data> fmt::Display for TensorBase<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.numel() == 0 {
            f.write_str("[]")?;
        } else {
            let shown = choose_shown(self.shape());
            match self.cells(&shown, f.precision()) {
                Ok(cells) => {
                    let width = cells.iter().map(String::len).max().unwrap_or(0);
                    Printer { cells: cells.iter(), width, rank: self.rank() }.print(f, &shown)?;
                }
                // Returning an error here would make `to_string` panic.
                Err(error) => write!(f, "<{error}>")?,
            }
        }
        write!(f, "\n{} {:?} on {}", self.dtype(), self.shape(), self.device())
    }
}

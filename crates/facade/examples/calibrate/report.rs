//! The statistics of one tensor, as lines of a table.

use ordinate::{DType, Device, QuantileOptions, Result, Tensor, TopKOptions, with_element};

const COLUMN: usize = 14;

pub struct Report {
    pub quantiles: Vec<f64>,
    pub outliers: usize,
    pub by_magnitude: bool,
    /// How many rows get a line of their own.
    pub rows: usize,
    pub label_width: usize,
}

impl Report {
    /// Checks the quantiles and starts the device, before anything is printed or timed.
    pub fn warm_up(&self, device: Device) -> Result<()> {
        self.of("", &Tensor::zeros(&[1 << 20], DType::F32, device)?).map(drop)
    }

    pub fn heading(&self) -> String {
        let of = if self.by_magnitude { "|x|" } else { "x" };
        let quantiles = self.quantiles.iter().map(|q| format!("{of} at {q}"));
        self.line("tensor", ["median".into()].into_iter().chain(quantiles), "outliers")
    }

    pub fn skipped(&self, label: &str) -> String {
        self.line(label, [], "skipped: it is empty, or tensors cannot hold its dtype")
    }

    pub fn of(&self, label: &str, tensor: &Tensor) -> Result<String> {
        let all = QuantileOptions::dim(..);
        let median = tensor.median_values(..)?;
        let tails = tensor
            .quantile(&self.quantiles, if self.by_magnitude { all.by_magnitude() } else { all })?;
        let outliers = self.outliers_of_rows(&tensor.reshape(&[1, -1])?, tensor.shape())?;
        let mut lines =
            self.line(label, texts(&median)?.into_iter().chain(texts(&tails)?), &outliers.concat());

        if self.rows > 0
            && let [_, .., len] = *tensor.shape()
        {
            let rows = tensor.reshape(&[-1, len as isize])?;
            let first = rows.narrow(0, 0, self.rows.min(rows.shape()[0]))?;
            for (row, outliers) in self.outliers_of_rows(&first, &[len])?.iter().enumerate() {
                lines += &format!("\n  row {row}: {outliers}");
            }
        }
        Ok(lines)
    }

    /// Each row's outliers as `value@[position]`, where a row stands for a tensor of `shape`.
    fn outliers_of_rows(&self, rows: &Tensor, shape: &[usize]) -> Result<Vec<String>> {
        let (k, last) = (self.outliers.min(rows.shape()[1]), TopKOptions::dim(-1));
        let top = rows.topk(k, if self.by_magnitude { last.by_magnitude() } else { last })?;
        let outlier =
            |(value, at): (String, i64)| format!("{value}@{:?}", position(at as usize, shape));
        let outliers: Vec<_> =
            texts(&top.values)?.into_iter().zip(top.indices.to_vec()?).map(outlier).collect();
        Ok(outliers.chunks(k.max(1)).map(|row| row.join(" ")).collect())
    }

    fn line(&self, label: &str, cells: impl IntoIterator<Item = String>, rest: &str) -> String {
        let cells: String = cells.into_iter().map(|cell| format!(" {cell:>COLUMN$}")).collect();
        format!("{label:width$}{cells}  {rest}", width = self.label_width.max("tensor".len()))
    }
}

fn texts(tensor: &Tensor) -> Result<Vec<String>> {
    Ok(
        with_element!(tensor.dtype(), T => tensor.to_vec::<T>()?.iter().map(|value| format!("{value:?}")).collect()),
    )
}

/// The index along each dim of an element in row-major order.
fn position(mut at: usize, shape: &[usize]) -> Vec<usize> {
    let mut position = vec![0; shape.len()];
    for (index, size) in position.iter_mut().zip(shape).rev() {
        (*index, at) = (at % size, at / size);
    }
    position
}

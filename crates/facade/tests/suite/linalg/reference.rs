//! Plain f64 arithmetic on batches of matrices, and operands in every layout.

use fastrand::Rng;
use ordinate::{DType, Device, Result, Tensor};

use crate::support::{Placement, nearest, pick, to_bits, to_float};

/// Row-major elements, with matrices in the last two dims.
#[derive(Clone, Debug)]
pub struct Host {
    pub shape: Vec<usize>,
    pub elements: Vec<f64>,
}

pub fn epsilon(dtype: DType) -> f64 {
    match dtype {
        DType::BF16 => 2f64.powi(-7),
        DType::F16 => 2f64.powi(-10),
        DType::F32 => f32::EPSILON.into(),
        _ => f64::EPSILON,
    }
}

pub fn real(rng: &mut Rng) -> DType {
    pick(rng, &[DType::F32, DType::F64])
}

/// `batch` with some leading dims left out and some sizes set to 1, and then `sizes`.
pub fn broadcasting_to(rng: &mut Rng, batch: &[usize], sizes: &[usize]) -> Vec<usize> {
    let kept = &batch[if rng.u8(..3) == 0 { rng.usize(..=batch.len()) } else { 0 }..];
    kept.iter()
        .map(|&size| if rng.u8(..4) == 0 { 1 } else { size })
        .chain(sizes.iter().copied())
        .collect()
}

impl Host {
    /// Elements from -1 to 1 that `dtype` holds exactly.
    pub fn random(rng: &mut Rng, shape: &[usize], dtype: DType) -> Self {
        let element = |_| to_float(nearest(2.0 * rng.f64() - 1.0, dtype), dtype);
        Self {
            shape: shape.to_vec(),
            elements: (0..shape.iter().product::<usize>()).map(element).collect(),
        }
    }

    pub fn of(tensor: &Tensor) -> Result<Self> {
        let elements = to_bits(tensor)?.into_iter().map(|bits| to_float(bits, tensor.dtype()));
        Ok(Self { shape: tensor.shape().to_vec(), elements: elements.collect() })
    }

    pub fn from_fn(
        batch: &[usize],
        [rows, columns]: [usize; 2],
        element: impl Fn(usize, usize, usize) -> f64,
    ) -> Self {
        let shape = [batch, &[rows, columns]].concat();
        let at = |at: usize| element(at / columns / rows, at / columns % rows, at % columns);
        Self { elements: (0..shape.iter().product()).map(at).collect(), shape }
    }

    pub fn identity(batch: &[usize], size: usize) -> Self {
        Self::from_fn(batch, [size; 2], |_, row, column| f64::from(row == column))
    }

    pub fn bits(&self, dtype: DType) -> Vec<u64> {
        self.elements.iter().map(|&element| nearest(element, dtype)).collect()
    }

    /// These elements in a random layout, half the time one that BLAS can take as it is.
    pub fn placed(&self, rng: &mut Rng, dtype: DType, device: Device) -> Result<Tensor> {
        if self.shape.len() < 2 || rng.u8(..3) > 0 {
            return Placement::random(rng, &self.shape).tensor(&self.bits(dtype), dtype, device);
        }
        let (turned, padding) = (self.transposed(), rng.usize(..4));
        let [rows, columns] = turned.sizes();
        let element =
            |at, row, column| if column < columns { turned.at(at, row, column) } else { f64::NAN };
        let padded = Self::from_fn(self.batch(), [rows, columns + padding], element);
        let tensor = crate::support::from_bits(&padded.bits(dtype), dtype, &padded.shape, device)?;
        tensor.narrow(-1, 0, columns)?.transpose(-1, -2)
    }

    pub fn batch(&self) -> &[usize] {
        &self.shape[..self.shape.len() - 2]
    }

    pub fn sizes(&self) -> [usize; 2] {
        *self.shape.last_chunk().unwrap()
    }

    pub fn at(&self, matrix: usize, row: usize, column: usize) -> f64 {
        let [rows, columns] = self.sizes();
        self.elements[(matrix * rows + row) * columns + column]
    }

    pub fn transposed(&self) -> Self {
        let [rows, columns] = self.sizes();
        Self::from_fn(self.batch(), [columns, rows], |at, row, column| self.at(at, column, row))
    }

    pub fn broadcast(&self, shape: &[usize]) -> Self {
        let element = |mut rest: usize| {
            let (mut position, mut stride) = (0, 1);
            for (&own, &size) in self.shape.iter().rev().zip(shape.iter().rev()) {
                position += rest % size % own * stride;
                (rest, stride) = (rest / size, stride * own);
            }
            self.elements[position]
        };
        Self { shape: shape.to_vec(), elements: (0..shape.iter().product()).map(element).collect() }
    }

    /// The products, in a batch that both broadcast to.
    pub fn times(&self, other: &Self, batch: &[usize]) -> Self {
        let [a, b] = [self, other].map(|it| it.broadcast(&[batch, &it.sizes()].concat()));
        let ([rows, depth], [_, columns]) = (a.sizes(), b.sizes());
        Self::from_fn(batch, [rows, columns], |at, row, column| {
            let (mut sum, mut k) = (0.0, 0);
            let (left, right) =
                (&a.elements[(at * rows + row) * depth..], &b.elements[at * depth * columns..]);
            while k < depth {
                (sum, k) = (sum + left[k] * right[k * columns + column], k + 1);
            }
            sum
        })
    }

    pub fn largest(&self) -> f64 {
        self.elements.iter().fold(0.0, |largest, element| element.abs().max(largest))
    }

    #[track_caller]
    pub fn assert_near(&self, wanted: &Self, tolerance: f64, what: impl std::fmt::Debug) {
        assert_eq!(self.elements.len(), wanted.elements.len(), "{what:?}");
        for (at, (got, wanted)) in self.elements.iter().zip(&wanted.elements).enumerate() {
            assert!(
                (got - wanted).abs() <= tolerance,
                "element {at} is {got}, not {wanted}: {what:?}"
            );
        }
    }
}

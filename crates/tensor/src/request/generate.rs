//! Tensors whose every element comes from its index: ranges and random numbers.

use crate::{DType, Encoding, Fault, Number, RawViewMut, Result, Scalar, with_element};

/// More elements than any memory holds. Below this, an index is exact as an f64, with bits to spare.
const MOST_ELEMENTS: usize = 1 << 48;

/// How to compute element `i`.
#[derive(Clone, Copy, Debug)]
pub enum Series {
    /// Integers: `start + i * (whole + numerator / denominator)`, cut toward 0, in wrapping
    /// arithmetic.
    Steps {
        /// The first element, sign-extended.
        start: u64,
        /// The step, rounded down.
        whole: u64,
        /// Less than the denominator.
        numerator: u64,
        /// From 1 to 2^48.
        denominator: u64,
    },
    /// Points on a line in f64, or a base to their power.
    Line(Line),
    /// The top [`significand_bits`](DType::significand_bits) of a word, as a fraction.
    ///
    /// Philox4x32-10, with the seed as its key and a counter from 0, gives four 32-bit words at a
    /// time. An f64 takes two, the low one first.
    Uniform {
        /// The key.
        seed: u64,
    },
    /// The Box-Muller transform of each pair of such words: the radius, and then the angle.
    Normal {
        /// The key.
        seed: u64,
    },
}

/// See [`Series::Line`].
#[derive(Clone, Copy, Debug)]
pub struct Line {
    /// The first and the last point.
    pub ends: [f64; 2],
    /// From one point to the next.
    pub step: f64,
    /// Points from this index on are counted back from the last, so that errors are symmetric.
    pub middle: u64,
    /// The base, if the points are exponents. For integers, a power that misses a whole number only
    /// by rounding is that number.
    pub base: Option<f64>,
    /// The first and the last element, as they are.
    pub exact: [f64; 2],
}

/// A checked series, which still needs its output.
#[derive(Clone, Copy, Debug)]
pub struct GenerateSpec {
    op: &'static str,
    series: Series,
    len: usize,
    dtype: DType,
}

/// A checked series with its output.
#[derive(Debug)]
pub struct GenerateRequest<'a> {
    series: Series,
    output: RawViewMut<'a>,
}

impl GenerateSpec {
    fn new(op: &'static str, series: Series, len: usize, dtype: DType) -> Result<Self> {
        let wanted = match series {
            Series::Uniform { .. } | Series::Normal { .. } => &DType::FLOATS,
            _ => &DType::ALL[1..],
        };
        if !wanted.contains(&dtype) {
            return Err(Fault::DType { argument: "dtype", dtype, wanted: wanted.to_vec() }.of(op));
        }
        if len > MOST_ELEMENTS {
            return Err(Fault::Overflow { shape: vec![len] }.of(op));
        }
        Ok(Self { op, series, len, dtype })
    }

    /// From `start` in steps of `step`, up to but without `end`.
    pub fn arange(start: Scalar, end: Scalar, step: Scalar, dtype: DType) -> Result<Self> {
        const OP: &str = "arange";
        let [first, limit, stride] = [start, end, step].map(Scalar::to_f64);
        let steps = (limit - first) / stride;
        if !([first, limit, stride, steps].iter().all(|x| x.is_finite()) && steps >= 0.0) {
            return Err(Fault::Steps { start, end, step }.of(OP));
        }
        if dtype.is_float() {
            let len = steps.ceil() as usize;
            let ends = [first, stride.mul_add(len as f64 - 1.0, first)];
            let line = Line { ends, step: stride, middle: len as u64, base: None, exact: ends };
            return Self::new(OP, Series::Line(line), len, dtype);
        }
        let first = whole(OP, "start", start, dtype)?;
        let stride = whole(OP, "step", step, if stride < 0.0 { DType::I64 } else { DType::U64 })?;
        let limit = match end {
            Scalar::Integer(limit) => limit,
            Scalar::Float(limit) => (if stride < 0 { limit.floor() } else { limit.ceil() }) as i128,
        };
        let span = limit.saturating_sub(first).saturating_mul(stride.signum()).max(0);
        let len = usize::try_from(span.unsigned_abs().div_ceil(stride.unsigned_abs()));
        let series = Series::Steps {
            start: first as u64,
            whole: stride as u64,
            numerator: 0,
            denominator: 1,
        };
        let spec = Self::new(OP, series, len.unwrap_or(usize::MAX), dtype)?;
        let last = first + stride * spec.len.saturating_sub(1) as i128;
        whole(OP, "end", Scalar::Integer(last), dtype)
            .map_err(|_| Fault::Scalar { argument: "end", value: end, dtype }.of(OP))?;
        Ok(spec)
    }

    /// `len` evenly spaced numbers, from `start` to `end`.
    pub fn linspace(start: Scalar, end: Scalar, len: usize, dtype: DType) -> Result<Self> {
        const OP: &str = "linspace";
        if dtype.is_float() {
            let line = Line::through([start, end].map(Scalar::to_f64), len, None);
            return Self::new(OP, Series::Line(line), len, dtype);
        }
        let first = whole(OP, "start", start, dtype)?;
        let (span, gaps) = (whole(OP, "end", end, dtype)? - first, len.max(2) as i128 - 1);
        let [start, whole, numerator, denominator] =
            [first, span.div_euclid(gaps), span.rem_euclid(gaps), gaps].map(|part| part as u64);
        Self::new(OP, Series::Steps { start, whole, numerator, denominator }, len, dtype)
    }

    /// `base` to the power of `len` evenly spaced numbers, from `start` to `end`.
    pub fn logspace(start: f64, end: f64, len: usize, base: f64, dtype: DType) -> Result<Self> {
        const OP: &str = "logspace";
        let line = Line::through([start, end], len, Some(base));
        let spec = Self::new(OP, Series::Line(line), len, dtype)?;
        for (argument, power) in
            ["base ^ start", "base ^ end"].into_iter().zip(line.exact).take(len)
        {
            Scalar::Float(power.trunc()).to_bits(OP, argument, dtype)?;
        }
        Ok(spec)
    }

    /// `len` random floats from 0 up to but without 1.
    pub fn uniform(len: usize, seed: u64, dtype: DType) -> Result<Self> {
        Self::new("rand", Series::Uniform { seed }, len, dtype)
    }

    /// `len` random floats from the standard normal distribution.
    pub fn normal(len: usize, seed: u64, dtype: DType) -> Result<Self> {
        Self::new("randn", Series::Normal { seed }, len, dtype)
    }

    /// What errors call the operation.
    pub fn op(&self) -> &'static str {
        self.op
    }

    /// The number of elements.
    pub fn numel(&self) -> usize {
        self.len
    }

    /// Their dtype.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// Checks the output, which is contiguous and has any shape with that many elements.
    pub fn into_request(self, output: RawViewMut<'_>) -> Result<GenerateRequest<'_>> {
        output.expect_dtype(self.op, "out", &[self.dtype])?;
        let (shape, layout) = (|| output.shape().to_vec(), output.layout());
        if layout.numel() != self.len {
            return Err(Fault::ElementCount { len: self.len, shape: shape() }.of(self.op));
        }
        if !layout.is_contiguous() {
            let strides = layout.strides().to_vec();
            return Err(Fault::NotContiguous { shape: shape(), strides }.of(self.op));
        }
        Ok(GenerateRequest { series: self.series, output })
    }
}

impl<'a> GenerateRequest<'a> {
    /// The series and its contiguous output, which is not bool, or `None` if that is empty.
    pub fn into_parts(self) -> Option<(Series, RawViewMut<'a>)> {
        (!self.output.layout().is_empty()).then_some((self.series, self.output))
    }
}

impl Line {
    /// The relative error that counts as rounding: a few times that of an exponent up to 64.
    pub const SNAP: f64 = 64.0 * f64::EPSILON;

    fn through(ends @ [start, end]: [f64; 2], len: usize, base: Option<f64>) -> Self {
        let gaps = len.max(2) as f64 - 1.0;
        let step = if (end - start).is_finite() {
            (end - start) / gaps
        } else {
            end / gaps - start / gaps
        };
        let exact = ends.map(|point| base.map_or(point, |base| base.powf(point)));
        Self { ends, step, middle: len as u64 / 2, base, exact }
    }
}

impl DType {
    /// The precision of a float, with its leading bit. An integer has all its bits.
    pub const fn significand_bits(self) -> u32 {
        match self.encoding() {
            Encoding::Float { infinity } => infinity.trailing_zeros() + 1,
            _ => 8 * self.size() as u32,
        }
    }
}

/// A scalar as an integer, which `dtype` must hold.
fn whole(op: &'static str, argument: &'static str, value: Scalar, dtype: DType) -> Result<i128> {
    with_element!(dtype, T => {
        let element = value.to::<T>(op, argument)?;
        Ok(if dtype == DType::U64 { element.cast::<u64>().into() } else { element.cast::<i64>().into() })
    })
}

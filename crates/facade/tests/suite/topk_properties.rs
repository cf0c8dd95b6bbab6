//! Top-k against a plain stable sort.

use fastrand::Rng;
use ordinate::{DType, Device, Result, Tensor, TopKOptions};

use crate::support::{
    Pattern, Placement, assert_same, for_seeds, pick, rank_of, small_shape, to_bits,
};

on_both_devices! {
    tiny_tensors_of_any_rank,
    short_rows,
    rows_of_thousands,
    rows_of_tens_of_thousands,
    long_rows,
    very_many_rows,
    wide_columns,
    lengths_around_powers_of_two,
}

fn tiny_tensors_of_any_rank(device: Device) -> Result<()> {
    for_seeds(1000, |rng| {
        let mut shape = small_shape(rng, 4);
        let dim = rng.usize(..=shape.len());
        shape.insert(dim, rng.usize(..12));
        check(rng, device, &shape, dim)
    })
}

fn short_rows(device: Device) -> Result<()> {
    for_seeds(200, |rng| rows_of(rng, device, 8..600, 4000))
}

fn rows_of_thousands(device: Device) -> Result<()> {
    for_seeds(80, |rng| rows_of(rng, device, 600..9000, 30_000))
}

fn rows_of_tens_of_thousands(device: Device) -> Result<()> {
    for_seeds(24, |rng| rows_of(rng, device, 9000..70_000, 140_000))
}

fn long_rows(device: Device) -> Result<()> {
    for_seeds(8, |rng| rows_of(rng, device, 70_000..400_000, 400_000))
}

fn very_many_rows(device: Device) -> Result<()> {
    for_seeds(2, |rng| {
        let len = pick(rng, &[2, 3, 5, 8]);
        check(rng, device, &[70_000, len], 1)
    })
}

fn wide_columns(device: Device) -> Result<()> {
    for_seeds(10, |rng| {
        let len = pick(rng, &[11, 100, 700, 3000]);
        let shape = [rng.usize(1..3), len, 70_000 / len + rng.usize(..9)];
        check(rng, device, &shape, 1)
    })
}

fn lengths_around_powers_of_two(device: Device) -> Result<()> {
    let mut lengths = (3..=16).flat_map(|power| [-1, 0, 1].map(|step| (1 << power) + step)).cycle();
    for_seeds(42, |rng| {
        let len: i32 = lengths.next().unwrap();
        check(rng, device, &[2, len as usize], 1)
    })
}

/// Rows with a length from `lens`, and up to `most` elements in all, mostly along the last dim.
fn rows_of(rng: &mut Rng, device: Device, lens: std::ops::Range<usize>, most: usize) -> Result<()> {
    let len = rng.usize(lens);
    let rows = rng.usize(1..=most / len);
    if rng.u8(..4) == 0 {
        check(rng, device, &[len, rows], 0)
    } else {
        check(rng, device, &[rows, len], 1)
    }
}

/// Checks one random input under several k and options.
fn check(rng: &mut Rng, device: Device, shape: &[usize], dim: usize) -> Result<()> {
    let case = Case::random(rng, shape, dim);
    let model = Model::new(rng, &case);
    let placement = Placement::random(rng, shape);
    let input = placement.tensor(&model.bits, case.dtype, device)?;
    let starts = window_tensor(rng, &case, model.starts.as_deref(), device)?;
    let lengths = window_tensor(rng, &case, model.lengths.as_deref(), device)?;

    let len = shape[dim];
    let beside_a_power = (1 << rng.u32(..13)) + rng.usize(..3) - 1;
    let large = [0, len / 2, len.saturating_sub(1), len, rng.usize(..=len)];
    for k in [rng.usize(1..=64), beside_a_power, len / 100 + 1, pick(rng, &large)] {
        let (k, sorted) = (k.min(len), rng.bool());
        let index_dtype = pick(rng, &[DType::I64, DType::I32, DType::U32]);
        let from_end = if rng.bool() { shape.len() as isize } else { 0 };
        let mut options = TopKOptions::dim(dim as isize - from_end).index_dtype(index_dtype);
        options = if case.smallest { options.smallest() } else { options };
        options = if case.by_magnitude { options.by_magnitude() } else { options };
        options = if sorted { options } else { options.unsorted() };
        options = starts.iter().fold(options, TopKOptions::starts);
        options = lengths.iter().fold(options, TopKOptions::lengths);

        let (values, indices) = model.first(&case, k, sorted, index_dtype);
        let what = (&case, &placement, ("k", k), ("sorted", sorted), index_dtype);
        let mut output_shape = shape.to_vec();
        output_shape[dim] = k;
        match rng.u8(..6) {
            0 => assert_same(&to_bits(&input.topk_values(k, options)?)?, &values, what),
            1 => assert_same(&to_bits(&input.topk_indices(k, options)?)?, &indices, what),
            2 => {
                let places = [(); 2].map(|()| Placement::random(rng, &output_shape));
                let mut values_out = places[0].tensor(&[], case.dtype, device)?;
                let mut indices_out = places[1].tensor(&[], index_dtype, device)?;
                input.topk_into(
                    k,
                    options,
                    Some(values_out.view_mut()?),
                    Some(indices_out.view_mut()?),
                )?;
                places[1].assert_holds(&indices_out, &indices, ("indices", what))?;
                places[0].assert_holds(&values_out, &values, ("values", what))?;
            }
            _ => {
                let top = input.topk(k, options)?;
                assert_eq!([top.values.shape(), top.indices.shape()], [&output_shape; 2]);
                assert_eq!([top.values.dtype(), top.indices.dtype()], [case.dtype, index_dtype]);
                assert_same(&to_bits(&top.indices)?, &indices, ("indices", what));
                assert_same(&to_bits(&top.values)?, &values, ("values", what));
            }
        }
    }
    placement.assert_holds(&input, &model.bits, "the input changed")
}

fn window_tensor(
    rng: &mut Rng,
    case: &Case,
    bounds: Option<&[i64]>,
    device: Device,
) -> Result<Option<Tensor>> {
    let Some(bounds) = bounds else { return Ok(None) };
    let narrow = bounds.iter().all(|&bound| i32::try_from(bound).is_ok()) && rng.bool();
    let bits: Vec<_> = bounds.iter().map(|&bound| bound as u64).collect();
    let mut rows = case.shape.clone();
    rows.remove(case.dim);
    let dtype = if narrow { DType::I32 } else { DType::I64 };
    Placement::random(rng, &rows).tensor(&bits, dtype, device).map(Some)
}

/// What a failure prints.
#[derive(Debug)]
struct Case {
    shape: Vec<usize>,
    dim: usize,
    dtype: DType,
    pattern: Pattern,
    smallest: bool,
    by_magnitude: bool,
    has_starts: bool,
    has_lengths: bool,
}

impl Case {
    fn random(rng: &mut Rng, shape: &[usize], dim: usize) -> Self {
        let common = [DType::F32, DType::BF16];
        let dtypes = if rng.u8(..4) == 0 { &common } else { DType::ALL };
        Self {
            shape: shape.to_vec(),
            dim,
            dtype: pick(rng, dtypes),
            pattern: Pattern::any(rng),
            smallest: rng.bool(),
            by_magnitude: rng.u8(..3) == 0,
            has_starts: rng.u8(..5) == 0,
            has_lengths: rng.u8(..4) == 0,
        }
    }

    /// Where an element of a row lies in row-major order, if rows have `len` elements.
    fn position(&self, row: usize, at: usize, len: usize) -> usize {
        let inner: usize = self.shape[self.dim + 1..].iter().product();
        (row / inner * len + at) * inner + row % inner
    }
}

struct Model {
    bits: Vec<u64>,
    starts: Option<Vec<i64>>,
    lengths: Option<Vec<i64>>,
    /// The positions in each row's window, after a stable sort.
    orders: Vec<Vec<usize>>,
}

impl Model {
    fn new(rng: &mut Rng, case: &Case) -> Self {
        let len = case.shape[case.dim];
        let rows: usize =
            case.shape[..case.dim].iter().chain(&case.shape[case.dim + 1..]).product();
        let bits = case.pattern.generate(rng, case.dtype, rows * len);
        let mut bounds = |most: usize| {
            let extremes = [i64::MIN, i64::MAX, 1 << 32, -1];
            let extremes = &extremes[if rng.bool() { 0 } else { 3 }..];
            let bound = |_| match rng.u8(..8) {
                0 => pick(rng, extremes),
                1 => pick(rng, &[0, 1, len as i64]),
                _ => rng.i64(-2..most as i64 + 3),
            };
            (0..rows).map(bound).collect::<Vec<_>>()
        };
        let starts = case.has_starts.then(|| bounds(len / 2));
        let lengths = case.has_lengths.then(|| bounds(len));
        let order = |row: usize| {
            let start = starts.as_ref().map_or(0, |starts| i128::from(starts[row]));
            let end =
                lengths.as_ref().map_or(i128::MAX, |lengths| start + i128::from(lengths[row]));
            let mut order: Vec<_> =
                (0..len).filter(|&at| (start..end).contains(&(at as i128))).collect();
            order.sort_by_cached_key(|&at| {
                let rank =
                    rank_of(bits[case.position(row, at, len)], case.dtype, case.by_magnitude);
                if case.smallest { rank } else { -rank }
            });
            order
        };
        let orders = (0..rows).map(order).collect();
        Self { bits, starts, lengths, orders }
    }

    /// The bits of the values and of the indices.
    fn first(
        &self,
        case: &Case,
        k: usize,
        sorted: bool,
        index_dtype: DType,
    ) -> (Vec<u64>, Vec<u64>) {
        let minus_one = u64::MAX >> (64 - 8 * index_dtype.size());
        let mut values = vec![0; self.orders.len() * k];
        let mut indices = vec![minus_one; values.len()];
        for (row, order) in self.orders.iter().enumerate() {
            let mut chosen = order[..k.min(order.len())].to_vec();
            if !sorted {
                chosen.sort_unstable();
            }
            for (place, at) in chosen.into_iter().enumerate() {
                let target = case.position(row, place, k);
                values[target] = self.bits[case.position(row, at, case.shape[case.dim])];
                indices[target] = at as u64;
            }
        }
        (values, indices)
    }
}

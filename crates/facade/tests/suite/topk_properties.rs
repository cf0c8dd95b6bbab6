//! Top-k against a plain stable sort.

use fastrand::Rng;
use ordinate::{DType, Device, Result, TopKOptions};

use crate::support::{Pattern, Placement, Windows, assert_same, pick, rank_of, to_bits};

in_every_regime!(check);

/// Checks one random input under several k and options.
fn check(rng: &mut Rng, device: Device, shape: &[usize], dim: usize) -> Result<()> {
    let case = Case::random(rng, shape, dim);
    let mut rows = shape.to_vec();
    let len = rows.remove(dim);
    let windows = Windows::random(rng, &rows, len, device)?;
    let model = Model::new(rng, &case, &windows);
    let placement = Placement::random(rng, shape);
    let input = placement.tensor(&model.bits, case.dtype, device)?;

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
        options = windows.starts.tensor.iter().fold(options, TopKOptions::starts);
        options = windows.lengths.tensor.iter().fold(options, TopKOptions::lengths);

        let (values, indices) = model.first(&case, k, sorted, index_dtype);
        let what = (&case, &placement, &windows, ("k", k), ("sorted", sorted), index_dtype);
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

/// What a failure prints.
#[derive(Debug)]
struct Case {
    shape: Vec<usize>,
    dim: usize,
    dtype: DType,
    pattern: Pattern,
    smallest: bool,
    by_magnitude: bool,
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
    /// The positions in each row's window, after a stable sort.
    orders: Vec<Vec<usize>>,
}

impl Model {
    fn new(rng: &mut Rng, case: &Case, windows: &Windows) -> Self {
        let len = case.shape[case.dim];
        let rows: usize =
            case.shape[..case.dim].iter().chain(&case.shape[case.dim + 1..]).product();
        let bits = case.pattern.generate(rng, case.dtype, rows * len);
        let order = |row: usize| {
            let mut order: Vec<_> = (0..len).filter(|&at| windows.contains(row, at)).collect();
            order.sort_by_cached_key(|&at| {
                let rank =
                    rank_of(bits[case.position(row, at, len)], case.dtype, case.by_magnitude);
                if case.smallest { rank } else { -rank }
            });
            order
        };
        let orders = (0..rows).map(order).collect();
        Self { bits, orders }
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

//! Every reduction against a plain loop in f64 or in wrapping integers, on any dtype and layout.

use fastrand::Rng;
use ordinate::{DType, Device, ReduceOptions, Reduction, Result};

use crate::support::{
    Pattern, Placement, for_seeds, nearest, pick, rank_of, small_shape, to_bits, to_float,
};

on_both_devices!(tiny_tensors, short_rows, long_rows, columns, thin_columns, several_dims);

fn tiny_tensors(device: Device) -> Result<()> {
    for_seeds(400, |rng| {
        let shape = small_shape(rng, 5);
        let dims: Vec<_> = (0..shape.len()).filter(|_| rng.bool()).collect();
        let all: Vec<_> = (0..shape.len()).collect();
        check(rng, device, &shape, if dims.is_empty() { &all } else { &dims })
    })
}

/// A size up to `most`, often a power of two or next to one.
fn size(rng: &mut Rng, most: usize) -> usize {
    let power = 1usize << rng.u32(..=most.ilog2());
    let between = rng.usize(power..2 * power);
    pick(rng, &[power, power, power + 1, power - 1, between, between & !7]).clamp(1, most)
}

/// Checks shapes up to `most`.
fn in_regime(device: Device, seeds: u64, most: &[usize], dims: &[usize]) -> Result<()> {
    for_seeds(seeds, |rng| {
        let shape: Vec<_> = most.iter().map(|&most| size(rng, most).max(size(rng, most))).collect();
        check(rng, device, &shape, dims)
    })
}

fn short_rows(device: Device) -> Result<()> {
    in_regime(device, 100, &[600, 300], &[1])
}

fn long_rows(device: Device) -> Result<()> {
    in_regime(device, 60, &[4, 150_000], &[1])
}

fn columns(device: Device) -> Result<()> {
    in_regime(device, 40, &[2, 600, 300], &[1])?;
    in_regime(device, 20, &[9, 5000], &[0])
}

fn thin_columns(device: Device) -> Result<()> {
    in_regime(device, 40, &[30_000, 17], &[0])
}

fn several_dims(device: Device) -> Result<()> {
    in_regime(device, 40, &[40, 6, 520], &[0, 2])?;
    in_regime(device, 30, &[30, 3, 70, 20], &[0, 2])?;
    in_regime(device, 40, &[260, 260], &[0, 1])
}

fn any_reduction(rng: &mut Rng, dtype: DType) -> Reduction {
    use Reduction::*;
    let correction = pick(rng, &[0.0, 1.0, 2.5]);
    let p = pick(rng, &[0.0, 1.0, 2.0, 2.0, 3.0, 0.5, -1.5, f64::INFINITY, f64::NEG_INFINITY]);
    match dtype.is_float() && rng.bool() {
        true => pick(rng, &[Mean, NanMean, Var(correction), Std(correction), Norm(p), Norm(p)]),
        false => pick(rng, &[Sum, Sum, NanSum, Prod, Max, Max, Min, Min, Any, All]),
    }
}

/// Elements whose result stays in range, and depends on each of them.
fn elements(
    rng: &mut Rng,
    reduction: Reduction,
    dtype: DType,
    count: usize,
    len: usize,
) -> Vec<u64> {
    let one = if dtype.is_float() { nearest(1.0, dtype) } else { 1 };
    let mut bits = match reduction {
        Reduction::Max | Reduction::Min => return Pattern::any(rng).generate(rng, dtype, count),
        Reduction::Any => vec![nearest(-0.0, dtype); count],
        Reduction::All => vec![one; count],
        Reduction::Prod if dtype.is_float() => {
            let factor = |_| if rng.usize(..len.max(1)) < 6 { rng.f64() - 1.5 } else { -1.0 };
            (0..count).map(factor).map(|factor| nearest(factor, dtype)).collect()
        }
        Reduction::Prod => {
            Pattern::AnyBits.generate(rng, dtype, count).iter().map(|bits| bits | 1).collect()
        }
        _ if dtype.is_float() => Pattern::Bell.generate(rng, dtype, count),
        _ => Pattern::AnyBits.generate(rng, dtype, count),
    };
    let odd = [0.0, -0.0, 2.0, f64::NAN, f64::NAN, f64::INFINITY].map(|odd| nearest(odd, dtype));
    for _ in 0..rng.usize(..=count.checked_div(len).unwrap_or(0)) {
        bits[rng.usize(..count)] = pick(rng, &odd);
    }
    bits
}

/// The elements of each row, both in row-major order.
fn rows_of(bits: &[u64], shape: &[usize], dims: &[usize]) -> Vec<Vec<u64>> {
    let mut row_numbers = vec![0];
    let mut count = 1;
    for (dim, &size) in shape.iter().enumerate() {
        let kept = if dims.contains(&dim) { 1 } else { size };
        let along = |&row: &usize| (0..size).map(move |at| row * kept + at % kept);
        row_numbers = row_numbers.iter().flat_map(along).collect();
        count *= kept;
    }
    let mut rows = vec![Vec::new(); count];
    row_numbers.iter().zip(bits).for_each(|(&row, &bits)| rows[row].push(bits));
    rows
}

/// The bits of a result that has no rounding, and an extreme's position.
fn exact(reduction: Reduction, row: &[u64], from: DType, to: DType) -> Option<(u64, u64)> {
    let ranks = row.iter().map(|&bits| rank_of(bits, from, false));
    let first_by = |key: fn(i128) -> i128| {
        let keys = ranks.clone().map(|rank| if rank == i128::MAX { i128::MIN } else { key(rank) });
        keys.zip(0..).min().map(|(_, at)| (row[at], at as u64))
    };
    let bits = match (reduction, to) {
        (Reduction::Max, _) => return first_by(|rank| -rank),
        (Reduction::Min, _) => return first_by(|rank| rank),
        _ if to.is_float() => return None,
        (Reduction::All | Reduction::Prod, DType::Bool) => ranks.clone().all(|x| x != 0).into(),
        (_, DType::Bool) => ranks.clone().any(|x| x != 0).into(),
        (Reduction::Prod, _) => ranks.fold(1, i128::wrapping_mul),
        _ => ranks.sum(),
    };
    Some((bits as u64 & (u64::MAX >> (64 - 8 * to.size())), 0))
}

/// A float result, and the size that its error is relative to.
fn rounded(reduction: Reduction, row: &[u64], dtype: DType) -> (f64, f64) {
    let skips_nan = matches!(reduction, Reduction::NanSum | Reduction::NanMean);
    let row = row.iter().map(|&bits| to_float(bits, dtype));
    let row: Vec<_> = row.filter(|x| !(skips_nan && x.is_nan())).collect();
    let sum = |term: &dyn Fn(f64) -> f64| row.iter().map(|&x| term(x)).sum::<f64>();
    let (total, sizes, count) = (sum(&|x| x), sum(&f64::abs), row.len() as f64);
    let variance =
        |correction: f64| sum(&|x| (x - total / count).powi(2)) / (count - correction).max(0.0);
    let magnitudes = row.iter().map(|x| x.abs());
    let result = match reduction {
        Reduction::Sum | Reduction::NanSum => return (total, sizes),
        Reduction::Mean | Reduction::NanMean => return (total / count, sizes / count),
        Reduction::Var(correction) => return (variance(correction), variance(correction) + 1.0),
        Reduction::Std(correction) => {
            return (variance(correction).sqrt(), variance(correction) + 1.0);
        }
        Reduction::Norm(0.0) => sum(&|x| f64::from(x != 0.0)),
        Reduction::Norm(_) if sizes.is_nan() => f64::NAN,
        Reduction::Norm(f64::INFINITY) => magnitudes.fold(0.0, f64::max),
        Reduction::Norm(f64::NEG_INFINITY) => magnitudes.fold(f64::INFINITY, f64::min),
        Reduction::Norm(p) => sum(&|x| x.abs().powf(p)).powf(1.0 / p),
        _ => row.iter().product(),
    };
    (result, result.abs())
}

/// Whether `bits` are what some number within the error of the arithmetic rounds to.
fn is_near(bits: u64, dtype: DType, (wanted, size): (f64, f64)) -> bool {
    let error = if dtype == DType::F64 { 1e-12 } else { 4e-6 } * size;
    let error = if error.is_finite() { error } else { 0.0 };
    let [low, high] = [wanted - error, wanted + error].map(|x| to_float(nearest(x, dtype), dtype));
    let found = to_float(bits, dtype);
    (low..=high).contains(&found) || (found.is_nan() && wanted.is_nan())
}

/// A dtype to ask for, or none.
fn any_result_dtype(rng: &mut Rng, reduction: Reduction, dtype: DType) -> Option<DType> {
    use Reduction::*;
    let wanted = pick(rng, DType::ALL);
    let is_wider =
        wanted.size() > dtype.size() && wanted == DType::F32 && !matches!(reduction, Norm(_));
    let fits = if dtype.is_float() { is_wider } else { !wanted.is_float() };
    (fits && rng.bool() && !matches!(reduction, Max | Min | Any | All)).then_some(wanted)
}

fn check(rng: &mut Rng, device: Device, shape: &[usize], dims: &[usize]) -> Result<()> {
    let dtype = if rng.bool() { pick(rng, DType::ALL) } else { pick(rng, &DType::FLOATS) };
    let (reduction, len) =
        (any_reduction(rng, dtype), dims.iter().map(|&dim| shape[dim]).product());
    let is_extreme = matches!(reduction, Reduction::Max | Reduction::Min);
    if len == 0 && (is_extreme || matches!(reduction, Reduction::Norm(_))) {
        return Ok(());
    }
    let bits = elements(rng, reduction, dtype, shape.iter().product(), len);
    let placement = Placement::random(rng, shape);
    let input = placement.tensor(&bits, dtype, device)?;

    let mut named: Vec<_> = dims.iter().map(|&dim| dim as isize).collect();
    rng.shuffle(&mut named);
    let mut options = if dims.is_empty() { (..).into() } else { ReduceOptions::dim(&named[..]) };
    if rng.bool() {
        options = options.keepdim();
    }
    if let Some(dtype) = any_result_dtype(rng, reduction, dtype) {
        options = options.dtype(dtype);
    }
    let prepared = input.prepare_reduce("test", reduction, options)?;
    let (to, index_dtype) = (prepared.values_dtype(), pick(rng, &[DType::I64, DType::U32]));
    let places = [(); 2].map(|()| Placement::random(rng, prepared.output_shape()));
    let mut values = places[0].tensor(&[], to, device)?;
    let mut indices = places[1].tensor(&[], index_dtype, device)?;
    let has_indices = is_extreme && rng.u8(..4) > 0;
    prepared.run(Some(values.view_mut()?), has_indices.then(|| indices.view_mut()).transpose()?)?;

    let what = (reduction, dtype, to, dims, &placement);
    let (mut wanted, mut positions) = (to_bits(&values)?, Vec::new());
    let rows = rows_of(&bits, shape, dims);
    assert_eq!(wanted.len(), rows.len(), "{what:?}");
    for (row, bits) in rows.iter().zip(&mut wanted) {
        if let Some((value, position)) = exact(reduction, row, dtype, to) {
            *bits = value;
            positions.extend(has_indices.then_some(position));
        } else {
            let (found, result) = (to_float(*bits, to), rounded(reduction, row, dtype));
            assert!(is_near(*bits, to, result), "{found} is not {}: {what:?}", result.0);
        }
    }
    places[0].assert_holds(&values, &wanted, what)?;
    places[1].assert_holds(&indices, &positions, what)
}

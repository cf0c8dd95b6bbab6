//! Scans and softmax against plain loops, in every dtype and layout.

use std::array;

use fastrand::Rng;
use ordinate::{DType, Device, Result, ScanOp, ScanOptions, Tensor};

use crate::support::{Pattern, Placement, nearest, pick, rank_of, to_bits, to_float};

in_every_regime!(check);

/// Elements whose float sums and products are exact, in any order.
fn elements(rng: &mut Rng, op: ScanOp, dtype: DType, count: usize, len: usize) -> Vec<u64> {
    let mut floats =
        |of: &dyn Fn(&mut Rng) -> f64| (0..count).map(|_| nearest(of(rng), dtype)).collect();
    match op {
        ScanOp::Sum if dtype.is_float() => floats(&|rng| rng.i8(-3..=4).into()),
        ScanOp::Product if dtype.is_float() => floats(&|rng| {
            pick(rng, &[1.0, -1.0])
                * if rng.usize(..len) < 20 { pick(rng, &[0.5, 2.0]) } else { 1.0 }
        }),
        ScanOp::Softmax => {
            floats(&|rng| if rng.u8(..9) == 0 { f64::NEG_INFINITY } else { 90.0 + 9.0 * rng.f64() })
        }
        // Odd numbers keep a product from ending in zeros.
        ScanOp::Product => {
            Pattern::AnyBits.generate(rng, dtype, count).iter().map(|bits| bits | 1).collect()
        }
        _ => Pattern::any(rng).generate(rng, dtype, count),
    }
}

/// The bits and the index of each result of a row.
fn model(op: ScanOp, exclusive: bool, [from, to]: [DType; 2], row: &[u64]) -> Vec<(u64, u64)> {
    let floats = || row.iter().map(|&bits| to_float(bits, from));
    if op == ScanOp::Softmax {
        let sum: f64 = floats().map(f64::exp).sum();
        return floats().map(|value| (nearest(value.exp() / sum, to), 0)).collect();
    }
    if op.selects() {
        let rank = |at: usize| match rank_of(row[at], from, false) {
            rank if op == ScanOp::Min && rank != i128::MAX => -rank,
            rank => rank,
        };
        let mut best = 0;
        let step = |at| {
            best = if rank(at) >= rank(best) { at } else { best };
            (row[best], best as u64)
        };
        return (0..row.len()).map(step).collect();
    }
    let (mut float, mut integer) = if op == ScanOp::Sum { (0.0, 0u64) } else { (1.0, 1) };
    let result = |float, integer: u64| {
        (
            if to.is_float() {
                nearest(float, to)
            } else {
                integer & u64::MAX >> (64 - 8 * to.size())
            },
            0,
        )
    };
    let mut results = vec![result(float, integer)];
    for &bits in row {
        let (real, whole) = (to_float(bits, from), rank_of(bits, from, false) as u64);
        (float, integer) = match op {
            ScanOp::Sum => (float + real, integer.wrapping_add(whole)),
            _ => (float * real, integer.wrapping_mul(whole)),
        };
        results.push(result(float, integer));
    }
    results[usize::from(!exclusive)..][..row.len()].to_vec()
}

/// The model's values and indices, in row-major order.
fn expected(
    shape: &[usize],
    dim: usize,
    elements: &[u64],
    model: impl Fn(&[u64]) -> Vec<(u64, u64)>,
) -> [Vec<u64>; 2] {
    let (len, inner) = (shape[dim], shape[dim + 1..].iter().product::<usize>());
    let [mut values, mut indices] = [(); 2].map(|()| vec![0; elements.len()]);
    for row in 0..elements.len() / len.max(1) {
        let places = || (0..len).map(|at| (row / inner * len + at) * inner + row % inner);
        let row: Vec<_> = places().map(|place| elements[place]).collect();
        for (place, result) in places().zip(model(&row)) {
            (values[place], indices[place]) = result;
        }
    }
    [values, indices]
}

/// Checks that a softmax is within a few roundings, and gives its bits.
fn close_to(found: &Tensor, wanted: &[u64]) -> Result<Vec<u64>> {
    let (dtype, bits) = (found.dtype(), to_bits(found)?);
    let slack = match dtype {
        DType::F64 => 2000,
        DType::F32 => 40,
        _ => 1,
    };
    for (&bits, &wanted) in bits.iter().zip(wanted) {
        let [value, exact] = [bits, wanted].map(|bits| to_float(bits, dtype));
        let is_close = bits.abs_diff(wanted) <= slack || (value.is_nan() && exact.is_nan());
        assert!(is_close, "{value} is not {exact} in {found:?}");
    }
    Ok(bits)
}

fn check(rng: &mut Rng, device: Device, shape: &[usize], dim: usize) -> Result<()> {
    use {DType::*, ScanOp::*};
    let op = pick(rng, &[Sum, Sum, Product, Max, Min, Softmax]);
    let from = if op == Softmax || rng.u8(..3) == 0 {
        pick(rng, &[F16, BF16, F32, F64])
    } else {
        pick(rng, DType::ALL)
    };
    let to = match from {
        _ if op.selects() => from,
        F16 | BF16 => pick(rng, &[from, F32]),
        Bool => I64,
        _ => pick(rng, &[from, from.of_totals()]),
    };
    let exclusive = matches!(op, Sum | Product) && rng.bool();
    let options = ScanOptions::dim(dim as isize - pick(rng, &[0, shape.len() as isize])).dtype(to);
    let options = if exclusive { options.exclusive() } else { options };
    let elements = elements(rng, op, from, shape.iter().product(), shape[dim]);
    let [mut values, mut indices] =
        expected(shape, dim, &elements, |row| model(op, exclusive, [from, to], row));

    let mut places: [_; 3] = array::from_fn(|_| Placement::random(rng, shape));
    let mut input = places[0].tensor(&elements, from, device)?;
    let mut found = places[1].tensor(&[], to, device)?;
    let mut positions = places[2].tensor(&[], pick(rng, &[I64, I32, U32]), device)?;
    let what = format!("{op:?}, {options:?} of {input:?}");
    let mut wanted = if op.selects() {
        pick(rng, &[[true, true], [true, false], [false, true]])
    } else {
        [true, false]
    };
    if from == to && rng.u8(..3) == 0 {
        input.view_mut()?.scan_in_place(op, options)?;
        (found, wanted) = (input, [true, false]);
        places.swap(0, 1);
    } else {
        let outputs =
            (wanted[0].then_some(found.view_mut()?), wanted[1].then_some(positions.view_mut()?));
        input.prepare_scan(op, options)?.run(outputs.0, outputs.1)?;
    }
    if op == Softmax {
        values = close_to(&found, &values)?;
    }
    values.retain(|_| wanted[0]);
    indices.retain(|_| wanted[1]);
    places[1].assert_holds(&found, &values, ("values", &what))?;
    places[2].assert_holds(&positions, &indices, ("indices", &what))
}

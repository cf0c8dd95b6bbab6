//! Every path, at every level, against a plain stable sort.

use bytemuck::cast_slice;
use fastrand::Rng;
use ordinate_tensor::{
    DType, Element, Encoding, Fault, Interpolation, Layout, Order, QValues, RankQuery, RankSpec,
    RawView, RawViewMut, RowDims, Windows, interpolate, window, with_element,
};

use super::*;
use crate::testing::{
    SIZES, any_layout, compare, from_bits, hostile_bits, levels, position, view, view_mut,
};

/// Small enough that short rows take the paths of long ones, and are shared between threads.
const EAGER: Tuning = Tuning {
    work_per_thread: 512,
    chunk_bytes: 1 << 10,
    tile_bytes: 4 << 10,
    column_bytes: 2 << 10,
    sieved_len: 100,
    max_kept: 4.0,
    keep_cost: 1.0,
    counted_len: 8,
    elements_per_key: 2,
    ..TUNING
};
const NO_COLUMNS: Tuning = Tuning { max_column_len: 0, ..EAGER };
pub const TUNINGS: [Tuning; 7] = [
    TUNING,
    Tuning { row_cost: 1 << 20, sparse_limit: 100.0, ..EAGER },
    NO_COLUMNS,
    // Most brackets miss, and a table of counts soon fills.
    Tuning { sample_margin: -0.5, min_keys: 3, max_keys: 5, ..NO_COLUMNS },
    // Most brackets overflow.
    Tuning { room_margin: -3.0, segments: 3, ..NO_COLUMNS },
    // Rows are held whole, and are read where they lie.
    Tuning {
        sieved_len: usize::MAX,
        counted_len: usize::MAX,
        tile_bytes: 0,
        max_tile_bytes: 0,
        ..NO_COLUMNS
    },
    Tuning { sieved_len: usize::MAX, tile_bytes: 0, ..NO_COLUMNS },
];

/// A place that holds this has not been written.
pub const BLANK: u64 = 1;

/// Checks what `run` writes to outputs with these layouts, on every path.
pub fn check_paths<T: Element, I: Element>(
    random: &mut Rng,
    case: &str,
    layouts: &[Layout; 2],
    expected: [Option<Vec<u64>>; 2],
    run: impl Fn([Option<RawViewMut<'_>>; 2], Level, &Tuning, usize),
) {
    let blanks = layouts.each_ref().map(|layout| vec![BLANK; layout.storage_len()]);
    let expected_values = from_bits::<T>(expected[0].as_ref().unwrap_or(&blanks[0]));
    let expected_indices = from_bits::<I>(expected[1].as_ref().unwrap_or(&blanks[1]));
    for level in levels() {
        for (number, tuning) in TUNINGS.iter().enumerate() {
            let (mut values, mut indices) =
                (from_bits::<T>(&blanks[0]), from_bits::<I>(&blanks[1]));
            let outputs = [
                expected[0].as_ref().map(|_| view_mut(&mut values, &layouts[0])),
                expected[1].as_ref().map(|_| view_mut(&mut indices, &layouts[1])),
            ];
            run(outputs, level, tuning, random.usize(1..4));
            assert!(
                cast_slice::<T, u8>(&values) == cast_slice::<T, u8>(&expected_values)
                    && indices == expected_indices,
                "{case}, {level:?}, tuning {number}"
            );
        }
    }
}

/// Runs `check` on a seed, a dtype and a shape of each regime, for rows along dim 1.
pub fn for_each_shape(check: impl Fn(u64, DType, [usize; 3])) {
    for seed in 0..1500 {
        let random = &mut Rng::with_seed(!seed);
        let shape = match seed % 50 {
            0 => [random.usize(1..3), 4 * TUNING.sieved_len + random.usize(..3), 1],
            1..=4 => [random.usize(1..3), random.usize(100..3000), random.usize(2..20)],
            5..=14 => [random.usize(1..3), SIZES[random.usize(..15)], SIZES[random.usize(..9)]],
            15..=28 => [random.usize(1..140), random.usize(1..40), 1],
            _ => [1, SIZES[random.usize(..SIZES.len())], 1],
        };
        check(seed, DType::ALL[random.usize(..DType::ALL.len())], shape);
    }
}

fn number(dtype: DType, bits: u64) -> f64 {
    let unused = 64 - 8 * dtype.size();
    match dtype.encoding() {
        Encoding::Unsigned => bits as f64,
        Encoding::Signed => ((bits << unused) as i64 >> unused) as f64,
        Encoding::Float { .. } => number::of_float(dtype, bits),
    }
}

/// The bits and the index of each result of one row, given as indices and bits.
fn reference(dtype: DType, query: &RankQuery, k: i64, mut row: Vec<(u64, u64)>) -> Vec<(u64, u64)> {
    let order = Order { descending: false, by_magnitude: query.by_magnitude };
    row.sort_by(|a, b| compare(dtype, order, a.1, b.1));
    let numbers = row.iter().take_while(|element| !number(dtype, element.1).is_nan()).count();
    let is_nan = numbers == 0 || (numbers < row.len() && !query.skips_nan);
    let rank = match query.ranks {
        Ranks::Kth(k) => k - 1,
        Ranks::KthPerRow(_) => (k - 1) as usize,
        Ranks::Median if is_nan => numbers,
        Ranks::Median => (numbers - 1) / 2,
        Ranks::Quantiles(QValues::Tensor(_), _) => unreachable!("the facade tests those"),
        Ranks::Quantiles(QValues::List(q), interpolation) => {
            let at = |rank: usize| match number(dtype, row[rank.min(numbers - 1)].1) {
                number if query.by_magnitude => number.abs(),
                number => number,
            };
            let quantile = |&q| {
                let place = interpolation.place(q, numbers);
                interpolate(at(place.rank), at(place.rank + 1), place.fraction)
            };
            let quantiles = q.iter().map(|q| if is_nan { f64::NAN } else { quantile(q) });
            return quantiles.map(|quantile| (number::to_bits(dtype, quantile), 0)).collect();
        }
    };
    vec![row.get(rank).map_or((0, u64::MAX), |&(index, bits)| (bits, index))]
}

/// Checks one random question about the rows of `shape` that run along `dims`.
fn check(seed: u64, dtype: DType, shape: [usize; 3], dims: &[isize]) {
    let random = &mut Rng::with_seed(seed);
    let in_row = |dim: usize| dims.contains(&(dim as isize));
    let batch: [usize; 3] = std::array::from_fn(|dim| if in_row(dim) { 1 } else { shape[dim] });
    let row_shape: [usize; 3] = std::array::from_fn(|dim| shape[dim] / batch[dim]);
    let (rows, len) = (batch.iter().product::<usize>(), row_shape.iter().product::<usize>());
    let unravel = |[_, b, c]: [usize; 3], at: usize| [at / (b * c), at / c % b, at % c];
    let input_layout = any_layout(random, shape, true);
    let mut bits = hostile_bits(random, dtype, input_layout.storage_len());
    if let (Encoding::Float { infinity }, true) = (dtype.encoding(), random.bool()) {
        // NaNs become zeros of both signs.
        let nans = bits.iter_mut().filter(|bits| number(dtype, **bits).is_nan());
        nans.for_each(|bits| *bits &= (infinity + 1).next_power_of_two());
    }

    let per_row =
        [(); 3].map(|()| (0..rows).map(|_| random.i64(-2..len as i64 + 3)).collect::<Vec<_>>());
    let per_row_shape: Vec<_> = (0..3).filter(|&dim| !in_row(dim)).map(|dim| shape[dim]).collect();
    let [starts, lengths, k] =
        per_row.each_ref().map(|numbers| RawView::from_slice(numbers, &per_row_shape).unwrap());
    let q: Vec<_> = (0..[1, 2, 5, 40][random.usize(..4)])
        .map(|_| if random.bool() { random.f64() } else { f64::from(random.u8(..5)) / 4.0 })
        .collect();
    use Interpolation::*;
    let ranks = match random.u8(..8) {
        0 => Ranks::Kth(random.usize(1..=len)),
        1 => Ranks::Kth([1, len][random.usize(..2)]),
        2 => Ranks::KthPerRow(k),
        3 | 4 => Ranks::Median,
        _ => Ranks::Quantiles(
            QValues::List(&q),
            [Linear, Lower, Higher, Midpoint, Nearest][random.usize(..5)],
        ),
    };
    let is_quantile = matches!(ranks, Ranks::Quantiles(..));
    let is_ragged = dims.len() == 1 && matches!(ranks, Ranks::Kth(_) | Ranks::KthPerRow(_));
    let [starts, lengths] =
        [starts, lengths].map(|bounds| (is_ragged && random.u8(..3) == 0).then_some(bounds));
    let windows = Windows { starts, lengths };
    let query =
        RankQuery { ranks, by_magnitude: random.u8(..3) == 0, skips_nan: random.bool(), windows };

    let layouts = [(); 2].map(|()| any_layout(random, batch, false));
    let mut outputs = layouts.clone();
    let span = layouts[0].storage_len();
    if is_quantile {
        let shape = [&[q.len()], &batch[..]].concat();
        let strides = [&[span as isize], layouts[0].strides()].concat();
        outputs[0] = Layout::spanning("test", &shape, &strides).unwrap();
    }
    let [mut values, mut indices] =
        outputs.each_ref().map(|layout| vec![BLANK; layout.storage_len()]);
    for (row, &k) in per_row[2].iter().enumerate() {
        let bound = |which: usize, given: &Option<_>| given.as_ref().map(|_| per_row[which][row]);
        let first = unravel(batch, row);
        let window = window(len, bound(0, &query.windows.starts), bound(1, &query.windows.lengths));
        let elements = window.map(|at| {
            let index = std::array::from_fn(|dim| first[dim] + unravel(row_shape, at)[dim]);
            (at as u64, bits[position(&input_layout, index)])
        });
        let results = reference(dtype, &query, k, elements.collect());
        for (place, (value, index)) in results.into_iter().enumerate() {
            values[place * span + position(&layouts[0], first)] = value;
            indices[position(&layouts[1], first)] = index;
        }
    }
    let wants_indices = !is_quantile && dims.len() == 1 && random.u8(..4) > 0;
    let expected = [
        (!wants_indices || random.u8(..4) > 0).then_some(values),
        wants_indices.then_some(indices),
    ];

    let case = format!("seed {seed}, {dtype}, {shape:?}, dims {dims:?}");
    let values_dtype = if is_quantile && !dtype.is_float() { DType::F64 } else { dtype };
    let words = with_element!(dtype, T => {
        bytemuck::pod_collect_to_vec::<u8, u64>(cast_slice(&from_bits::<T>(&bits)))
    });
    let input = with_element!(dtype, T => {
        view::<T>(bytemuck::checked::cast_slice(&words), &input_layout)
    });
    let run = |[values, indices]: [Option<RawViewMut<'_>>; 2], level, tuning: &Tuning, threads| {
        let spec = RankSpec::new("test", input.clone(), RowDims::Some(dims), true, query.clone());
        let request = spec.unwrap().into_request(values, indices).unwrap();
        run(request.into_parts().unwrap(), level, tuning, threads).unwrap();
    };
    with_element!(values_dtype, T => match random.bool() {
        true => check_paths::<T, i32>(random, &case, &outputs, expected, run),
        false => check_paths::<T, i64>(random, &case, &outputs, expected, run),
    });
}

#[test]
fn rows_along_one_dim_match_a_stable_sort() {
    for_each_shape(|seed, dtype, shape| check(seed, dtype, shape, &[1]));
}

#[test]
fn rows_along_several_dims_match_a_stable_sort() {
    for seed in 0..800 {
        let random = &mut Rng::with_seed(!seed);
        let mut shape = [random.usize(1..5), random.usize(1..24), random.usize(1..140)];
        random.shuffle(&mut shape);
        let dims = [&[0, 1][..], &[0, 2], &[2, 1], &[0, 1, 2]][random.usize(..4)];
        check(seed, DType::ALL[random.usize(..DType::ALL.len())], shape, dims);
    }
}

/// The value and the index of one rank of a flat tensor.
fn one_rank<T: Element>(input: RawView<'_>, ranks: Ranks<'_>) -> Result<(T, i64)> {
    let is_quantile = matches!(ranks, Ranks::Quantiles(..));
    let query =
        RankQuery { ranks, by_magnitude: false, skips_nan: false, windows: Windows::default() };
    let spec = RankSpec::new("test", input, RowDims::All, false, query)?;
    let (mut values, mut index) = (vec![T::default(); spec.output_shape().iter().product()], [0]);
    let outputs = RawViewMut::from_slice(&mut values, spec.output_shape())?;
    let indices = (!is_quantile).then(|| RawViewMut::from_slice(&mut index, &[])).transpose()?;
    rank(spec.into_request(Some(outputs), indices)?)?;
    Ok((values[0], index[0]))
}

#[test]
#[ignore = "needs 4 GiB of address space and reads it"]
fn a_row_past_32_bits_is_exact() {
    let len = (1 << 32) + 1000;
    let mut row = vec![0u8; len];
    (row[5], row[len - 7], row[len - 2]) = (7, 7, 9);
    let kth = |k| one_rank(RawView::from_slice(&row, &[len]).unwrap(), Ranks::Kth(k)).unwrap();
    let expected = [(9u8, len - 2), (7, len - 7), (7, 5), (0, len - 1), (0, len - 3)];
    for (from_end, (value, index)) in expected.into_iter().enumerate() {
        assert_eq!(kth(len - from_end), (value, index as i64));
    }
}

#[test]
fn scratch_that_cannot_be_had_is_an_error() {
    let repeated = view(&[0.5f32], &Layout::spanning("test", &[1 << 58], &[0]).unwrap());
    let error = one_rank::<f32>(
        repeated,
        Ranks::Quantiles(QValues::List(&[0.5; 1000]), Interpolation::Linear),
    );
    assert!(matches!(error.unwrap_err().fault(), Fault::OutOfMemory { .. }));
}

//! Every path, at every level, against a plain stable sort.

use fastrand::Rng;
use ordinate_tensor::{DType, Layout, window, with_element};

use super::{plan::Bound, *};
use crate::testing::{
    SIZES, any_layout, compare, from_bits, hostile_bits, levels, position, view, view_mut,
};

/// Small enough that short rows take the paths of long ones, and are shared between threads.
const EAGER: Tuning = Tuning {
    work_per_thread: 512,
    max_piece: 3000,
    column_bytes: 2048,
    tile_bytes: 4096,
    long_len: 200,
    sampled_ratio: 32,
    min_long_depth: 2,
    max_depth: 5,
    ..TUNING
};
const NO_COLUMNS: Tuning = Tuning { max_inserted: 0, ..EAGER };
const TUNINGS: [Tuning; 7] = [
    TUNING,
    EAGER,
    NO_COLUMNS,
    Tuning { max_inserted: 300, row_cost: 1 << 16, ..EAGER },
    // Strided rows are read where they lie, and every long row is sampled.
    Tuning { tile_bytes: 0, max_tile_bytes: 0, sampled_ratio: 1 << 20, ..NO_COLUMNS },
    // The sample misses.
    Tuning { sample_margin: -3.0, sampled_ratio: 1 << 20, ..NO_COLUMNS },
    Tuning {
        unfiltered_ratio: 1 << 20,
        min_sorted_len: usize::MAX,
        long_len: usize::MAX,
        ..NO_COLUMNS
    },
];

/// Checks one random top-k along dim 1 of `shape`, with indices and windows of type `I`.
fn check<T: Element, I: Element>(seed: u64, shape: [usize; 3], k: usize) {
    let random = &mut Rng::with_seed(seed);
    let [outer, len, inner] = shape;
    let (order, sorted) =
        (Order { descending: random.bool(), by_magnitude: random.bool() }, random.bool());
    let input_layout = any_layout(random, shape, true);
    let bits = hostile_bits(random, T::DTYPE, input_layout.storage_len());
    let [starts, lengths] = [(); 2].map(|()| {
        let bounds =
            (0..outer * inner).map(|_| random.i64(-2..len as i64 + 3) as u64).collect::<Vec<_>>();
        (random.u8(..6) == 0).then_some(bounds)
    });
    let layouts = [(); 2].map(|()| any_layout(random, [outer, k, inner], false));
    // The gaps of a strided output must keep this.
    let blanks = layouts.each_ref().map(|layout| vec![1; layout.storage_len()]);
    let (wants_values, wants_indices) =
        [(true, false), (false, true), (true, true)][random.usize(..6).min(2)];

    let [mut values, mut indices] = blanks.clone();
    for row in 0..outer * inner {
        let at = |layout, index| position(layout, [row / inner, index, row % inner]);
        let bound = |bounds: &Option<Vec<u64>>| bounds.as_ref().map(|bounds| bounds[row] as i64);
        let mut best: Vec<_> = window(len, bound(&starts), bound(&lengths))
            .map(|index| (index, bits[at(&input_layout, index)]))
            .collect();
        best.sort_by(|a, b| compare(T::DTYPE, order, a.1, b.1));
        best.truncate(k);
        if !sorted {
            best.sort_unstable();
        }
        best.resize(k, (usize::MAX, 0));
        for (place, (index, bits)) in best.into_iter().enumerate() {
            (values[at(&layouts[0], place)], indices[at(&layouts[1], place)]) =
                (bits, index as u64);
        }
    }
    let expected_values = from_bits::<T>(if wants_values { &values } else { &blanks[0] });
    let expected_indices = from_bits::<I>(if wants_indices { &indices } else { &blanks[1] });

    let input = from_bits::<T>(&bits);
    let bounds = [&starts, &lengths].map(|bounds| bounds.as_deref().map(from_bits::<I>));
    let per_row = Layout::contiguous("test", &[outer, inner]).unwrap();
    for level in levels() {
        for (tuning_index, tuning) in TUNINGS.iter().enumerate() {
            let (mut values, mut indices) =
                (from_bits::<T>(&blanks[0]), from_bits::<I>(&blanks[1]));
            let [starts, lengths] = bounds
                .each_ref()
                .map(|bounds| bounds.as_ref().map(|bounds| view(bounds, &per_row)));
            let spec = TopKSpec::new(
                view(&input, &input_layout),
                k,
                1,
                order,
                sorted,
                Windows { starts, lengths },
            );
            let request = spec.unwrap().into_request(
                wants_values.then(|| view_mut(&mut values, &layouts[0])),
                wants_indices.then(|| view_mut(&mut indices, &layouts[1])),
            );
            run(request.unwrap().into_parts().unwrap(), level, tuning, random.usize(1..4)).unwrap();
            let same_values = bytemuck::cast_slice::<T, u8>(&values)
                == bytemuck::cast_slice::<T, u8>(&expected_values);
            assert!(
                same_values && indices == expected_indices,
                "seed {seed}, {}, {shape:?}, k = {k}, {level:?}, tuning {tuning_index}",
                T::DTYPE
            );
        }
    }
}

fn check_cases(cases: u64, shape: impl Fn(&mut Rng) -> [usize; 3]) {
    for seed in 0..cases {
        let random = &mut Rng::with_seed(!seed);
        let shape = shape(random);
        let len = shape[1];
        let most = [2, 9, 34, len / 50, len / 6, len][random.usize(..6)].clamp(1, len);
        let k = if random.u8(..4) == 0 { most } else { random.usize(1..=most) };
        with_element!(DType::ALL[random.usize(..DType::ALL.len())], T => match random.bool() {
            true => check::<T, i32>(seed, shape, k),
            false => check::<T, i64>(seed, shape, k),
        });
    }
}

#[test]
fn single_rows_match_a_stable_sort() {
    check_cases(1500, |random| [1, SIZES[random.usize(..SIZES.len())], 1]);
}

#[test]
fn long_rows_match_a_stable_sort() {
    check_cases(40, |random| [random.usize(1..3), TUNING.long_len - 1 + random.usize(..3), 1]);
}

#[test]
fn many_short_rows_match_a_stable_sort() {
    check_cases(400, |random| [random.usize(1..140), random.usize(1..70), 1]);
}

#[test]
fn middle_dims_match_a_stable_sort() {
    check_cases(300, |random| {
        [random.usize(1..3), SIZES[random.usize(..15)], SIZES[random.usize(..11)]]
    });
}

#[test]
#[ignore = "needs 4 GiB of address space and reads it"]
fn a_row_past_32_bits_is_exact() {
    let mut row = vec![0u8; (1 << 32) + 1000];
    let places = [(1 << 32) + 999, 5, 1 << 31, 1 << 32];
    for (place, value) in places.into_iter().zip([9, 7, 7, 7]) {
        row[place] = value;
    }
    for k in [6, 5_000_000] {
        let order = Order { descending: true, by_magnitude: false };
        let (values, indices) = topk_of_slice(&row, k, order).unwrap();
        assert_eq!(values[..6], [9, 7, 7, 7, 0, 0]);
        assert_eq!(indices[..4], places);
        assert!(indices[4..].iter().copied().eq((0..).filter(|&index| index != 5).take(k - 4)));
    }
}

#[test]
fn scratch_that_cannot_be_had_is_an_error() {
    let error = crate::buffer::Buffer::<u64>::default().take(1 << 58).unwrap_err().of(OP);
    assert!(matches!(error.fault(), ordinate_tensor::Fault::OutOfMemory { .. }), "{error}");
}

fn plan_of(rows: usize, along: (usize, isize), step: isize, k: usize) -> (Path, usize) {
    let across = (rows, step);
    let problem = Problem {
        rows,
        along,
        across,
        k,
        sorted: true,
        has_windows: false,
        element_bytes: 4,
        lanes: 16,
        threads: 8,
    };
    let plan = TUNING.plan(&problem);
    (plan.path, plan.threads)
}

#[test]
fn the_plan_fits_the_shape() {
    assert_eq!(plan_of(1, (100_000, 1), 1, 50), (Path::Rows { threads: 1 }, 1));
    assert_eq!(plan_of(1, (100_000_000, 1), 1, 2), (Path::Rows { threads: 8 }, 1));
    assert_eq!(plan_of(500, (100_000, 1), 100_000, 50), (Path::Rows { threads: 1 }, 8));
    assert_eq!(plan_of(1_000_000, (8, 1), 8, 2), (Path::Columns, 8));
    assert_eq!(plan_of(5000, (5000, 5000), 1, 10), (Path::Columns, 8));
    assert_eq!(plan_of(5000, (5000, 5000), 1, 1000), (Path::Tiles, 8));
    assert_eq!(TUNING.bound(1000, 900, 16), Bound::Loosest);
    assert!(matches!(TUNING.bound(1_000_000, 100, 16), Bound::Minima { .. }));
    assert!(matches!(TUNING.bound(10_000_000, 100_000, 16), Bound::Sample { .. }));
}

#[test]
fn every_bound_has_a_key_of_the_rank_it_asks_for() {
    let random = &mut Rng::with_seed(0);
    for _ in 0..100_000 {
        let len = (random.usize(..) >> random.u32(20..64)) + 1;
        let (k, lanes) = ((random.usize(..len) >> random.u32(..20)) + 1, 2 << random.u32(..6));
        for bound in [TUNING.bound(len, k, lanes), TUNING.sure_bound(len, k, lanes)] {
            match bound {
                Bound::Loosest => assert!(len < 8 * k || len < 2 * lanes),
                Bound::Minima { depth } => assert!(len.div_ceil(depth * lanes) * lanes >= k),
                Bound::Sample { count, rank } => assert!(rank < count && count <= len),
            }
        }
    }
}

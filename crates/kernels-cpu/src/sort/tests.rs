//! Every path, at every level, against a plain stable sort.

use fastrand::Rng;
use ordinate_tensor::{DType, Element, Order, RawView, RawViewMut, SortSpec, with_element};

use super::{plan::Cut, *};
use crate::testing::{
    SIZES, any_layout, compare, for_each_width, from_bits, hostile_bits, levels, patterns,
    position, view, view_mut,
};

/// Small enough that short rows take the paths of long ones, and are shared between threads.
const EAGER: Tuning = Tuning {
    elements_per_thread: 64,
    column_len_per_lane: [256; 2],
    column_bytes: 512,
    tile_bytes: 1024,
    max_unsurveyed_len: 16,
    min_counted_bits: 1,
    whole_bytes: 512,
    chunk_bytes: 512,
    fragment_bytes: 64,
    chunks_per_thread: 2,
    ..TUNING
};
const TUNINGS: [Tuning; 5] = [
    TUNING,
    EAGER,
    // Strided rows are read and written where they lie.
    Tuning {
        column_len_per_lane: [0; 2],
        tile_bytes: 0,
        tile_share: 1 << 20,
        counted_ratio: 1 << 20,
        ..EAGER
    },
    // As in rows past 2^32, and then in rows so long that keys lose bits several times.
    Tuning { column_len_per_lane: [0; 2], least_position_bits: 34, ..TUNING },
    Tuning { column_len_per_lane: [0; 2], least_position_bits: 52, ..EAGER },
];

/// Hostile bits, or ones that use few bits, cluster, or are in order but for a few.
fn any_bits(random: &mut Rng, dtype: DType, order: Order, len: usize) -> Vec<u64> {
    let mut bits = hostile_bits(random, dtype, len);
    let width = 8 * dtype.size() as u32;
    match random.u8(..10) {
        0 => {
            let kept = u64::MAX >> random.u32(64 - width..64) << random.u32(..width);
            bits.iter_mut().for_each(|bits| *bits &= kept);
        }
        1 => bits.iter_mut().for_each(|bits| *bits >>= random.u32(..width)),
        2 | 3 => {
            let order = Order { descending: random.bool(), ..order };
            bits.sort_by(|&a, &b| compare(dtype, order, a, b));
            (0..random.u8(..2)).for_each(|_| bits.swap(random.usize(..len), random.usize(..len)));
        }
        _ => {}
    }
    bits
}

/// Checks one random sort along dim 1 of `shape`, with indices of type `I`.
fn check<T: Element, I: Element>(seed: u64, shape: [usize; 3]) {
    let random = &mut Rng::with_seed(seed);
    let [outer, len, inner] = shape;
    let order = Order { descending: random.bool(), by_magnitude: random.u8(..4) == 0 };
    let input_layout = any_layout(random, shape, true);
    let bits = any_bits(random, T::DTYPE, order, input_layout.storage_len());
    let layouts = [(); 2].map(|()| any_layout(random, shape, false));
    // The gaps of a strided output must keep this.
    let blanks = layouts.each_ref().map(|layout| vec![1; layout.storage_len()]);
    let (wants_values, wants_indices) =
        [(false, true), (true, false), (true, false), (true, true)][random.usize(..6).min(3)];

    let places = |layout, row: usize| {
        (0..len).map(move |index| position(layout, [row / inner, index, row % inner]))
    };
    let mut expected = blanks.clone();
    for row in 0..outer * inner {
        let mut sorted: Vec<_> = places(&input_layout, row).map(|at| bits[at]).zip(0..).collect();
        sorted.sort_by(|a, b| compare(T::DTYPE, order, a.0, b.0));
        if wants_values {
            places(&layouts[0], row).zip(&sorted).for_each(|(at, item)| expected[0][at] = item.0);
        }
        if wants_indices {
            places(&layouts[1], row).zip(&sorted).for_each(|(at, item)| expected[1][at] = item.1);
        }
    }
    // Without indices, equal elements with different bits may come in any order.
    let settled = |mut values: Vec<u64>| {
        for row in (0..outer * inner).filter(|_| !wants_indices) {
            let mut sorted: Vec<_> = places(&layouts[0], row).map(|at| values[at]).collect();
            let ties = sorted.chunk_by_mut(|&a, &b| compare(T::DTYPE, order, a, b).is_eq());
            ties.for_each(<[u64]>::sort_unstable);
            places(&layouts[0], row).zip(sorted).for_each(|(at, bits)| values[at] = bits);
        }
        values
    };
    let [expected_values, expected_indices] = expected;
    let (expected_values, expected_indices) =
        (settled(expected_values), from_bits::<I>(&expected_indices));

    let input = from_bits::<T>(&bits);
    for level in levels() {
        for (tuning_index, tuning) in TUNINGS.iter().enumerate() {
            let (mut values, mut indices) =
                (from_bits::<T>(&blanks[0]), from_bits::<I>(&blanks[1]));
            let request =
                SortSpec::new(view(&input, &input_layout), 1, order).unwrap().into_request(
                    wants_values.then(|| view_mut(&mut values, &layouts[0])),
                    wants_indices.then(|| view_mut(&mut indices, &layouts[1])),
                );
            run(request.unwrap().into_parts().unwrap(), level, tuning, random.usize(1..4)).unwrap();
            assert!(
                settled(values.iter().map(to_bits).collect()) == expected_values
                    && indices == expected_indices,
                "seed {seed}, {}, {shape:?}, {level:?}, tuning {tuning_index}",
                T::DTYPE
            );
        }
    }
}

fn to_bits<T: Element>(element: &T) -> u64 {
    bytemuck::bytes_of(element).iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
}

fn check_cases(cases: u64, shape: impl Fn(&mut Rng) -> [usize; 3]) {
    for seed in 0..cases {
        let random = &mut Rng::with_seed(!seed);
        let shape = shape(random);
        with_element!(DType::ALL[random.usize(..DType::ALL.len())], T => match random.bool() {
            true => check::<T, i32>(seed, shape),
            false => check::<T, i64>(seed, shape),
        });
    }
}

#[test]
fn single_rows_match_a_stable_sort() {
    check_cases(1000, |random| [1, SIZES[random.usize(..SIZES.len())], 1]);
}

#[test]
fn long_rows_match_a_stable_sort() {
    check_cases(16, |random| [1, random.usize(1 << 15..1 << 17), 1]);
}

#[test]
fn many_short_rows_match_a_stable_sort() {
    check_cases(300, |random| [random.usize(1..140), random.usize(1..70), 1]);
}

#[test]
fn middle_dims_match_a_stable_sort() {
    check_cases(200, |random| {
        [random.usize(1..3), SIZES[random.usize(..15)], SIZES[random.usize(..9)]]
    });
}

#[test]
fn slices_of_keys_are_sorted_on_any_threads() {
    fn sorts<B: Word>() {
        for keys in [0, 1, 1000, 100_000].into_iter().flat_map(patterns::<B>) {
            let mut expected = keys.clone();
            expected.sort_unstable();
            for (level, threads) in levels().flat_map(|level| [(level, 1), (level, 3)]) {
                let (mut keys, mut spare) = (keys.clone(), keys.clone());
                sort_keys(level, threads, &mut keys, &mut spare).unwrap();
                assert_eq!(keys, expected);
            }
        }
    }
    for_each_width!(sorts);
}

#[test]
fn the_network_of_every_length_sorts() {
    let random = &mut Rng::with_seed(0);
    for len in 1..=columns::MAX_LEN {
        let network = columns::network(len);
        for _ in 0..20 {
            let mut keys: Vec<u8> = (0..len).map(|_| random.u8(..)).collect();
            for [low, high] in network.iter().map(|places| places.map(usize::from)) {
                (keys[low], keys[high]) = (keys[low].min(keys[high]), keys[low].max(keys[high]));
            }
            assert!(keys.is_sorted(), "{len} keys");
        }
    }
}

#[test]
#[ignore = "needs 12 GiB of memory"]
fn a_row_past_32_bits_is_exact() {
    let len = (1 << 32) + 1000;
    let (mut row, mut sorted) = (vec![0i8; len], vec![0i8; len]);
    // The narrower range is dealt into buckets, and the wider one is counted.
    for most in [2, 100] {
        (row[5], row[1 << 31], row[1 << 32], row[len - 1]) = (most, 1, -1, -2);
        let spec = SortSpec::new(RawView::from_slice(&row, &[len]).unwrap(), 0, Order::default());
        let values = RawViewMut::from_slice(&mut sorted, &[len]).unwrap();
        sort(spec.unwrap().into_request(Some(values), None).unwrap()).unwrap();
        assert_eq!((&sorted[..2], &sorted[len - 2..]), (&[-2, -1][..], &[1, most][..]));
        assert!(sorted[2..len - 2].iter().all(|&value| value == 0));
    }
}

fn plan_of(rows: usize, len: usize, is_strided: bool) -> (Path, usize) {
    let problem = Problem {
        rows,
        len,
        run: rows,
        is_strided,
        has_positions: true,
        element_bytes: 4,
        lanes: 16,
        threads: 16,
    };
    let plan = TUNING.plan(&problem);
    (plan.path, plan.threads)
}

#[test]
fn the_plan_fits_the_shape() {
    assert_eq!(plan_of(1, 20, false), (Path::Rows { threads: 1 }, 1));
    assert_eq!(plan_of(1, 100_000_000, false), (Path::Rows { threads: 16 }, 1));
    assert_eq!(plan_of(17, 1_000_000, false), (Path::Rows { threads: 16 }, 1));
    assert_eq!(plan_of(16, 100_000, false), (Path::Rows { threads: 1 }, 16));
    assert_eq!(plan_of(5000, 5000, false), (Path::Rows { threads: 1 }, 16));
    assert_eq!(plan_of(5000, 5000, true), (Path::Tiles, 16));
    assert_eq!(plan_of(3, 10_000_000, true), (Path::Rows { threads: 16 }, 1));
    assert_eq!(plan_of(1_000_000, 8, false), (Path::Columns, 16));
}

#[test]
fn a_long_row_has_small_chunks_and_a_small_table_of_them() {
    let random = &mut Rng::with_seed(0);
    for _ in 0..100_000 {
        let len = (random.usize(..) >> random.u32(20..46)).max(1 << 18);
        let Cut { chunk_len, threads } = TUNING.cut(len, 8, random.usize(1..=64), false);
        assert!(threads * chunk_len <= len / 7, "{len} words on {threads} threads");
        assert!(len.div_ceil(chunk_len).pow(2) <= len / 15, "{len} words on {threads} threads");
    }
}

//! Every sort strategy, and the plan that chooses among them.

use std::{iter, mem};

use fastrand::Rng;
use ordinate_kernels_cuda::{
    Error, ModeStrategy, Passes, SortProblem, SortStrategy, mode_with, sort_with,
};
use ordinate_storage::{Context, Device, DeviceLimits};
use ordinate_tensor::{DType, Layout, ModeSpec, Order, SortSpec};

use crate::{
    case::{Case, download, packed, tensor, upload},
    length,
    plan::{gpu, h100},
    portable,
};

/// Checks seeded cases of up to so many rows and elements in each. `pick` proposes strategies
/// until one serves.
fn check(
    cases: u64,
    most: (usize, usize),
    pick: impl Fn(&mut Rng, &SortProblem, &DeviceLimits) -> SortStrategy,
) {
    check_dtypes(DType::ALL, cases, most, pick);
}

fn check_dtypes(
    dtypes: &[DType],
    cases: u64,
    (most_rows, most_len): (usize, usize),
    pick: impl Fn(&mut Rng, &SortProblem, &DeviceLimits) -> SortStrategy,
) {
    let own = Device::Cuda(0).limits().unwrap();
    let limits = [own.clone(), portable(own)];
    for seed in 0..cases {
        let mut rng = Rng::with_seed(seed);
        let limits = &limits[usize::from(rng.u8(..4) == 0)];
        let len = length(&mut rng, most_len);
        let rows = length(&mut rng, most_rows.min(400_000 / len).max(1));
        let mut drawn = iter::repeat_with(|| Case::random(&mut rng, rows, len, len));
        let case = drawn.find(|case| dtypes.contains(&case.dtype)).unwrap().whole();
        check_case(&mut rng.fork(), case, limits, |problem, limits| {
            let mut proposals = (0..100).map(|_| pick(&mut rng, problem, limits));
            let serving = proposals.find(|strategy| strategy.serves(problem, limits));
            serving.unwrap_or_else(|| SortStrategy::choose(problem, limits))
        });
    }
}

/// A hostile row, at times with a few or many elements that differ only in their last bits.
fn row(rng: &mut Rng, case: &Case) -> Vec<u64> {
    let mut row = case.row(rng);
    if case.dtype != DType::Bool && rng.u8(..3) == 0 {
        let originals = length(rng, case.len);
        for _ in 0..length(rng, case.len) {
            row[rng.usize(..case.len)] = row[rng.usize(..originals)] ^ rng.u64(..8);
        }
    }
    row
}

fn check_case(
    rng: &mut Rng,
    case: Case,
    limits: &DeviceLimits,
    choose: impl FnOnce(&SortProblem, &DeviceLimits) -> SortStrategy,
) {
    let Case { rows, len, dtype, .. } = case;
    let context = Context::current(Device::Cuda(0)).unwrap();
    let data: Vec<_> = (0..rows).map(|_| row(rng, &case)).collect();
    let (input, layout) = case.upload_rows(rng, &context, &data);

    let (wants_values, wants_indices) =
        rng.choice([(true, true), (true, true), (true, false), (false, true)]).unwrap();
    let index_dtype = if rng.bool() { DType::I32 } else { DType::I64 };
    let strides = rng.choice([[1, rows], [2 * len, 2], [len + 1, 1], [len, 1], [len, 1]]).unwrap();
    let [mut values, mut indices] =
        [dtype, index_dtype].map(|dtype| upload(&context, vec![1; 2 * rows * len], dtype));
    let output = Layout::new("test", &[rows, len], &strides.map(|n| n as isize), 0).unwrap();
    let spec = SortSpec::new(tensor(input.as_ref(), dtype, layout), 1, case.order).unwrap();
    let request = spec.into_request(
        wants_values.then(|| tensor(values.as_mut(), dtype, output.clone())),
        wants_indices.then(|| tensor(indices.as_mut(), index_dtype, output)),
    );
    let mut used = None;
    sort_with(&context, request.unwrap(), limits, |problem, limits| {
        *used.insert(choose(problem, limits))
    })
    .unwrap();

    let (mut values, mut indices) =
        (download(&context, &values, dtype), download(&context, &indices, index_dtype));
    for (row, elements) in data.iter().enumerate() {
        for (place, (value, index)) in case.expected(elements, 0, 0).into_iter().enumerate() {
            let at = row * strides[0] + place * strides[1];
            let expected = (
                if wants_values { value } else { 1 },
                if wants_indices { index as u64 } else { 1 },
            );
            assert_eq!(
                (mem::replace(&mut values[at], 1), mem::replace(&mut indices[at], 1)),
                expected,
                "row {row}, place {place} of {case:?} by {used:?}"
            );
        }
    }
    assert!(values.iter().chain(&indices).all(|&gap| gap == 1), "gaps of {case:?} by {used:?}");
}

fn threads(rng: &mut Rng) -> u32 {
    rng.choice([256, 256, 288, 384, 768, 1024]).unwrap()
}

fn passes(rng: &mut Rng, problem: &SortProblem, leading: u32) -> SortStrategy {
    let [tile_len, stretch_len] = [(); 2].map(|()| 300 + length(rng, 24_000) as u32);
    let batch_rows = rng.u64(1..=problem.rows + 1);
    SortStrategy::Passes(Passes {
        threads: threads(rng),
        tile_len,
        batch_rows,
        leading,
        stretch_len,
    })
}

#[test]
#[ignore = "needs a GPU"]
fn by_counting() {
    check(400, (300, 100), |_, _, _| SortStrategy::Counting);
    check(40, (10, 1024), |_, _, _| SortStrategy::Counting);
}

#[test]
#[ignore = "needs a GPU"]
fn by_networks() {
    let network = |rng: &mut Rng, _: &_, _: &_| SortStrategy::Network { lanes: 1 << rng.u8(..6) };
    check(300, (200, 100), network);
    check(300, (10, 1024), network);
    check(200, (6, 2048), network);
}

#[test]
#[ignore = "needs a GPU"]
fn in_blocks() {
    let block = |rng: &mut Rng, _: &_, _: &_| SortStrategy::Block {
        threads: threads(rng),
        rows: length(rng, 256) as u32,
    };
    check(200, (300, 300), block);
    check(300, (6, 24_000), block);
}

#[test]
#[ignore = "needs a GPU"]
fn by_merging() {
    let merged = |rng: &mut Rng, problem: &SortProblem, _: &_| {
        let part = length(rng, problem.len as usize) as u32;
        SortStrategy::Merged {
            head_len: if rng.bool() { part } else { problem.len as u32 - part },
            batch_rows: rng.u64(1..=problem.rows + 1),
        }
    };
    check(200, (6, 45_000), merged);
}

#[test]
#[ignore = "needs a GPU"]
fn by_gathering() {
    let halves = [DType::U16, DType::I16, DType::F16, DType::BF16];
    check_dtypes(&halves, 200, (4, 100_000), |rng, problem, _| SortStrategy::Gathered {
        threads: threads(rng),
        tile_len: (problem.len.div_ceil(32) as usize + length(rng, 24_000) - 1) as u32,
        batch_rows: rng.u64(1..=problem.rows + 1),
    });
}

#[test]
#[ignore = "needs a GPU"]
fn by_full_passes() {
    check(300, (4, 50_000), |rng, problem, _| passes(rng, problem, 0));
}

#[test]
#[ignore = "needs a GPU"]
fn by_leading_passes_and_runs() {
    check(300, (4, 100_000), |rng, problem, _| {
        let leading = rng.u32(1..8);
        passes(rng, problem, leading)
    });
}

#[test]
#[ignore = "needs a GPU"]
fn the_chosen_strategy() {
    check(150, (20_000, 400_000), |_, problem, limits| SortStrategy::choose(problem, limits));
}

#[test]
fn every_problem_gets_a_strategy_that_serves_it() {
    let mut rng = Rng::with_seed(1);
    for limits in [h100(), gpu((7, 5), 40, 64), gpu((8, 6), 1, 99), gpu((12, 0), 170, 99)] {
        for _ in 0..20_000 {
            let bits = rng.u32(1..=38);
            let len = length(&mut rng, 1 << bits);
            let most_rows = ((1 << 40) / len) >> rng.u32(..30);
            let rows = length(&mut rng, most_rows.max(1)) as u64;
            let problem = SortProblem {
                rows,
                len: len as u64,
                width: 1 << rng.u8(..4),
                position_width: rng.choice([0, if bits < 32 { 4 } else { 8 }, 8]).unwrap(),
                adjacent_rows: if rng.bool() { 1 } else { rows },
                whole_rows: rng.bool(),
            };
            let strategy = SortStrategy::choose(&problem, &limits);
            assert!(
                strategy.serves(&problem, &limits),
                "{strategy:?} for {problem:?} on {limits:?}"
            );
        }
    }
}

#[test]
fn each_regime_gets_its_own_strategy() {
    let choose = |len, adjacent_rows, limits| {
        let problem = SortProblem {
            rows: 4096,
            len,
            width: 4,
            position_width: 4,
            adjacent_rows,
            whole_rows: true,
        };
        SortStrategy::choose(&problem, &limits)
    };
    assert_eq!(choose(5, 1, h100()), SortStrategy::Counting);
    assert!(matches!(choose(700, 4096, h100()), SortStrategy::Block { .. }));
    assert_eq!(choose(70, 1, h100()), SortStrategy::Network { lanes: 4 });
    assert!(matches!(choose(3000, 1, h100()), SortStrategy::Block { .. }));
    assert_eq!(choose(1025, 1, h100()), SortStrategy::Network { lanes: 32 });
    assert!(matches!(choose(21_000, 1, h100()), SortStrategy::Merged { .. }));
    // Two blocks would fit in 99 KiB, but with next to nothing in each.
    for limits in [h100(), gpu((8, 6), 80, 99)] {
        let SortStrategy::Passes(passes) = choose(1 << 20, 1, limits) else { panic!() };
        assert!(passes.tile_len > 5000 && passes.stretch_len > 5000, "{passes:?}");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn limits_that_no_gpu_has_are_refused() {
    let (context, own) = (Context::current(Device::Cuda(0)).unwrap(), h100());
    let [input, mut values] = [(); 2].map(|()| upload(&context, vec![1; 9], DType::I32));
    for limits in [
        DeviceLimits { multiprocessors: 0, ..own },
        DeviceLimits { shared_bytes_per_block: 0, ..own },
    ] {
        let input = || tensor(input.as_ref(), DType::I32, packed(&[9]));
        let output = tensor(values.as_mut(), DType::I32, packed(&[9]));
        let spec = SortSpec::new(input(), 0, Order::default()).unwrap();
        let request = spec.into_request(Some(output), None).unwrap();
        let sorted = sort_with(&context, request, &limits, SortStrategy::choose);
        assert!(matches!(sorted, Err(Error::Limits(_))));

        let output = tensor(values.as_mut(), DType::I32, packed(&[1]));
        let spec = ModeSpec::new(input(), 0, true).unwrap();
        let request = spec.into_request(Some(output), None).unwrap();
        let counted = mode_with(&context, request, &limits, ModeStrategy::choose);
        assert!(matches!(counted, Err(Error::Limits(_))));
    }
}

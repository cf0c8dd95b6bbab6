//! Every mode strategy against the longest run of a stable sort, and the plan that chooses.

use fastrand::Rng;
use ordinate_kernels_cuda::{ModeProblem, ModeSegments, ModeStrategy, mode_with};
use ordinate_storage::{Context, Device, DeviceLimits, Storage};
use ordinate_tensor::{DType, ModeSpec, Order};

use crate::{
    case::{Case, download, packed, tensor, upload},
    length,
    plan::{gpu, h100},
    portable,
};

/// A hostile row, at times with a stretch of few values, and with repeats that decide a close race.
fn row(rng: &mut Rng, case: &Case) -> Vec<u64> {
    let mut row = case.row(rng);
    let len = row.len();
    if rng.u8(..3) == 0 {
        let (start, period) = (rng.usize(..len), length(rng, 300));
        for at in start + period..rng.usize(start..=len) {
            row[at] = row[at - period];
        }
    }
    for _ in 0..rng.u8(..6) {
        row[rng.usize(..len)] = row[rng.usize(..len)];
    }
    row
}

fn last_of_longest_run(case: &Case, row: &[u64]) -> usize {
    let mut order: Vec<_> = (0..row.len()).collect();
    order.sort_by(|&a, &b| case.compare(row[a], row[b]));
    let runs = order.chunk_by(|&a, &b| case.compare(row[a], row[b]).is_eq());
    *runs.rev().max_by_key(|run| run.len()).and_then(<[_]>::last).unwrap()
}

/// Checks seeded cases of up to so many rows and elements, by a strategy that `pick` makes up.
fn check(
    cases: u64,
    (most_rows, most_len): (usize, usize),
    pick: impl Fn(&mut Rng, &ModeProblem, &DeviceLimits) -> ModeStrategy,
) {
    let context = Context::current(Device::Cuda(0)).unwrap();
    let own = Device::Cuda(0).limits().unwrap();
    for seed in 0..cases {
        let rng = &mut Rng::with_seed(seed);
        let limits = if rng.u8(..4) == 0 { &portable(own) } else { own };
        let len = length(rng, most_len);
        let rows = length(rng, most_rows.min(1_000_000 / len));
        let mut case = Case::random(rng, rows, len, 1);
        case.order = Order::default();
        let data: Vec<_> = (0..rows).map(|_| row(rng, &case)).collect();
        let (input, layout) = case.upload_rows(rng, &context, &data);
        let dtypes = [case.dtype, if rng.bool() { DType::I32 } else { DType::I64 }];
        let [mut values, mut indices] = dtypes.map(|dtype| upload(&context, vec![1; rows], dtype));
        let output =
            |storage, dtype| Some(tensor(Storage::as_mut(storage), dtype, packed(&[rows])));
        let request =
            ModeSpec::new(tensor(input.as_ref(), case.dtype, layout), 1, false).and_then(|spec| {
                spec.into_request(output(&mut values, dtypes[0]), output(&mut indices, dtypes[1]))
            });
        let mut used = None;
        mode_with(&context, request.unwrap(), limits, |problem, limits| {
            *used.insert(pick(rng, problem, limits))
        })
        .unwrap();

        let found = download(&context, &values, dtypes[0])
            .into_iter()
            .zip(download(&context, &indices, dtypes[1]));
        for (found, row) in found.zip(&data) {
            let last = last_of_longest_run(&case, row);
            assert_eq!(found, (row[last], last as u64), "seed {seed}: {case:?} by {used:?}");
        }
    }
}

/// The smallest lists overflow, so that rows have segments with and without one.
fn segments(rng: &mut Rng, problem: &ModeProblem, most_unlisted: u64) -> ModeStrategy {
    let slots = (length(rng, 3000) as u32).max(problem.len as u32 / 12);
    ModeStrategy::Segments(ModeSegments {
        threads: [32, 96, 256][rng.usize(..3)],
        segment_len: problem.len.div_ceil(length(rng, 40) as u64) as u32,
        list_slots: [4, 64, 512, 4096][rng.usize(..4)],
        batch_rows: rng.u32(1..4),
        parts: rng.u32(1..8),
        slots: slots.next_multiple_of(4),
        most_unlisted,
    })
}

#[test]
#[ignore = "needs a GPU"]
fn a_thread_per_row() {
    check(300, (300, 64), |_, _, _| ModeStrategy::Thread);
}

#[test]
#[ignore = "needs a GPU"]
fn a_block_per_row_even_with_a_full_table() {
    check(300, (6, 2500), |rng, problem, _| ModeStrategy::Block {
        threads: [32, 32, 96, 1024][rng.usize(..4)],
        slots: (problem.len as u32 * rng.u32(1..=2) + 1).next_multiple_of(4),
    });
}

#[test]
#[ignore = "needs a GPU"]
fn a_block_takes_several_rows() {
    check(6, (100_000, 12), |_, _, _| ModeStrategy::Block { threads: 32, slots: 16 });
}

#[test]
#[ignore = "needs a GPU"]
fn partitions_even_if_they_overflow() {
    check(250, (4, 20_000), |rng, problem, _| segments(rng, problem, u64::MAX));
}

#[test]
#[ignore = "needs a GPU"]
fn the_sort_takes_some_rows_or_all() {
    check(250, (5, 60_000), |rng, problem, _| {
        let most_unlisted = [0, problem.len / 8, problem.len - 1][rng.usize(..3)];
        segments(rng, problem, most_unlisted)
    });
}

#[test]
#[ignore = "needs a GPU"]
fn the_chosen_strategy() {
    check(120, (200, 1_000_000), |_, problem, limits| ModeStrategy::choose(problem, limits));
}

#[test]
fn every_problem_gets_a_strategy_that_serves_it() {
    let mut rng = Rng::with_seed(1);
    for limits in [h100(), gpu((7, 5), 40, 64), gpu((8, 6), 1, 99), gpu((12, 0), 170, 99)] {
        for _ in 0..50_000 {
            let bits = rng.u32(1..=40);
            let len = length(&mut rng, 1 << bits);
            let rows = length(&mut rng, (1 << 40) / len) as u64;
            let problem = ModeProblem { rows, len: len as u64, width: 1 << rng.u8(..4) };
            let strategy = ModeStrategy::choose(&problem, &limits);
            assert!(
                strategy.serves(&problem, &limits),
                "{strategy:?} for {problem:?} on {limits:?}"
            );
        }
    }
}

#[test]
fn each_regime_gets_its_own_strategy() {
    let choose =
        |rows, len, width| ModeStrategy::choose(&ModeProblem { rows, len, width }, &h100());
    let join = |rows, len, width| match choose(rows, len, width) {
        ModeStrategy::Segments(plan) => (plan.parts, len > plan.most_unlisted),
        other => panic!("{other:?}"),
    };
    assert_eq!(choose(1 << 20, 7, 4), ModeStrategy::Thread);
    assert!(matches!(choose(50_000, 120, 8), ModeStrategy::Block { threads: 32, .. }));
    assert!(matches!(choose(500, 10_000, 4), ModeStrategy::Block { threads: 1024, .. }));
    assert_eq!(join(100, 50_000, 4), (3, false));
    assert_eq!(join(1, 50_000_000, 1), (1, false));
    assert_eq!(join(100, 5_000_000, 4), (15, true));
    assert_eq!(join(100, 1 << 32, 1), (1, false));
}

//! Every sort strategy, and the plan that chooses among them.

use fastrand::Rng;
use ordinate_kernels_cuda::{Passes, SortProblem, SortStrategy, sort_with};
use ordinate_storage::{Context, Device, DeviceLimits};
use ordinate_tensor::{DType, Layout, SortSpec};

use crate::{
    case::{Case, download, tensor, upload},
    length,
    plan::{gpu, h100},
    portable,
};

/// Checks seeded cases of up to so many rows and elements in each. `pick` proposes strategies
/// until one serves.
fn check(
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
        let case = Case::random(&mut rng, rows, len, len).whole();
        check_case(&mut rng.fork(), case, limits, |problem, limits| {
            let mut proposals = (0..100).map(|_| pick(&mut rng, problem, limits));
            let serving = proposals.find(|strategy| strategy.serves(problem, limits));
            serving.unwrap_or_else(|| SortStrategy::choose(problem, limits))
        });
    }
}

fn check_case(
    rng: &mut Rng,
    case: Case,
    limits: &DeviceLimits,
    choose: impl FnOnce(&SortProblem, &DeviceLimits) -> SortStrategy,
) {
    let Case { rows, len, dtype, .. } = case;
    let context = Context::current(Device::Cuda(0)).unwrap();
    let data: Vec<_> = (0..rows).map(|_| case.row(rng)).collect();
    let (input, layout) = case.upload_rows(rng, &context, &data);

    let (wants_values, wants_indices) =
        rng.choice([(true, true), (true, true), (true, false), (false, true)]).unwrap();
    let index_dtype = if rng.bool() { DType::I32 } else { DType::I64 };
    let strides = if rng.u8(..4) == 0 { [1, rows] } else { [len, 1] };
    let [mut values, mut indices] =
        [dtype, index_dtype].map(|dtype| upload(&context, vec![1; rows * len], dtype));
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

    let (values, indices) =
        (download(&context, &values, dtype), download(&context, &indices, index_dtype));
    for (row, elements) in data.iter().enumerate() {
        for (place, (value, index)) in case.expected(elements, 0, 0).into_iter().enumerate() {
            let at = row * strides[0] + place * strides[1];
            let expected = (
                if wants_values { value } else { 1 },
                if wants_indices { index as u64 } else { 1 },
            );
            assert_eq!(
                (values[at], indices[at]),
                expected,
                "row {row}, place {place} of {case:?} by {used:?}"
            );
        }
    }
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

//! The plan is a pure function, so these need no GPU.

use fastrand::Rng;
use ordinate_kernels_cuda::{Meeting, TopKProblem, TopKStrategy};
use ordinate_storage::DeviceLimits;

use crate::length;

pub fn gpu(compute_capability: (u32, u32), multiprocessors: u32, shared_kib: u32) -> DeviceLimits {
    DeviceLimits {
        compute_capability,
        multiprocessors,
        threads_per_multiprocessor: 1024,
        shared_bytes_per_block: shared_kib << 10,
        shared_bytes_per_multiprocessor: shared_kib << 10,
        l2_bytes: 4 << 20,
    }
}

pub fn h100() -> DeviceLimits {
    gpu((9, 0), 132, 227)
}

fn problem(rows: u64, len: u64, k: u64) -> TopKProblem {
    TopKProblem { rows, len, k, width: 4, sorted: true, dense: true, adjacent_rows: 1 }
}

#[test]
fn every_problem_gets_a_strategy_that_serves_it() {
    let mut rng = Rng::with_seed(1);
    for limits in [h100(), gpu((7, 5), 40, 64), gpu((8, 6), 1, 99), gpu((12, 0), 170, 99)] {
        for _ in 0..50_000 {
            let bits = rng.u32(1..=38);
            let len = length(&mut rng, 1 << bits);
            let [rows, k] = [(1 << 40) / len, len].map(|most| {
                let most = (most >> rng.u32(..30)).max(1);
                length(&mut rng, most) as u64
            });
            let adjacent_rows = if rng.bool() { 1 } else { rows };
            let problem = TopKProblem {
                width: 1 << rng.u8(..4),
                sorted: rng.bool(),
                adjacent_rows,
                ..problem(rows, len as u64, k)
            };
            let strategy = TopKStrategy::choose(&problem, &limits);
            assert!(
                strategy.serves(&problem, &limits),
                "{strategy:?} for {problem:?} on {limits:?}"
            );
        }
    }
}

#[test]
fn each_regime_gets_its_own_strategy() {
    let choose = |problem| TopKStrategy::choose(&problem, &h100());
    assert_eq!(choose(problem(1 << 20, 8, 2)), TopKStrategy::Thread);
    assert_eq!(choose(problem(1 << 16, 200, 6)), TopKStrategy::Warp);
    assert!(matches!(
        choose(TopKProblem { adjacent_rows: 5000, ..problem(5000, 9000, 10) }),
        TopKStrategy::Columns { .. }
    ));
    assert!(matches!(choose(problem(5000, 50_000, 100)), TopKStrategy::Block { parts: 1, .. }));
    assert!(matches!(
        choose(problem(2, 100_000, 40)),
        TopKStrategy::Block { parts: 2.., meeting: Meeting::Cluster, .. }
    ));
    assert!(matches!(choose(problem(1, 100_000_000, 2)), TopKStrategy::Block { parts: 100.., .. }));
    assert!(matches!(choose(problem(1, 100_000_000, 1_000_000)), TopKStrategy::Search(_)));
    assert!(matches!(choose(problem(1, 1 << 32, 1)), TopKStrategy::Search(_)));
}

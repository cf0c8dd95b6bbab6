//! Every strategy against a plain stable sort, and the plan that chooses among them.

mod case;
mod mode;
mod plan;
mod rank;
mod sort;

use case::Case;
use fastrand::Rng;
use ordinate_kernels_cuda::{Meeting, SearchShape, TopKStrategy};
use ordinate_storage::{Device, DeviceLimits};

/// A length up to `most`: spread evenly over its logarithm, or next to a power of two.
fn length(rng: &mut Rng, most: usize) -> usize {
    let spread = (most as f64 + 1.0).powf(rng.f64().sqrt()) as usize;
    let len =
        if rng.u8(..3) == 0 { spread.next_power_of_two() + rng.usize(..3) - 1 } else { spread };
    len.clamp(1, most)
}

/// The limits of a small, older GPU.
fn portable(own: &DeviceLimits) -> DeviceLimits {
    DeviceLimits { compute_capability: (7, 5), shared_bytes_per_block: 64 << 10, ..own.clone() }
}

/// Checks seeded cases, each with the GPU's own limits or with portable ones.
fn check(cases: u64, pick: impl Fn(&mut Rng) -> (Case, Option<TopKStrategy>)) {
    let own = Device::Cuda(0).limits().unwrap();
    let portable = portable(own);
    for seed in 0..cases {
        let mut rng = Rng::with_seed(seed);
        loop {
            let limits = if rng.u8(..4) == 0 { &portable } else { own };
            let (case, strategy) = pick(&mut rng);
            if strategy.is_none_or(|strategy| strategy.serves(&case.problem(), limits)) {
                break case.check(&mut rng, limits, strategy);
            }
        }
    }
}

/// A search that may have many sections, brackets that miss, and too little room.
fn search_shape(rng: &mut Rng, len: u64, width: usize) -> SearchShape {
    let shape = SearchShape {
        threads: [32, 96, 256, 1024][rng.usize(..4)],
        blocks: rng.u32(1..5),
        section_len: [16 << 10, 1 << 30][rng.usize(..2)],
        sample_len: 4096 / width.min(4) as u32 * rng.u32(1..4),
        deviations: [0, 4, 4][rng.usize(..3)],
        capacity: 48,
        bins: [256, 512, 1024, 4096][rng.usize(..4)],
        early_rounds: rng.u32(..3),
    };
    if rng.u8(..4) == 0 {
        shape
    } else {
        SearchShape { capacity: shape.roomy_capacity(len, width, 0.5), ..shape }
    }
}

fn case(rng: &mut Rng, most_rows: usize, most_len: usize, most_k: usize) -> Case {
    let len = length(rng, most_len);
    let (rows, k) = (length(rng, most_rows), length(rng, len.min(most_k)));
    Case::random(rng, rows, len, k)
}

fn block(rng: &mut Rng, case: Case, parts: u32, meeting: Meeting) -> (Case, Option<TopKStrategy>) {
    let threads = [32, 64, 96, 256, 512, 1024][rng.usize(..6)];
    // The smallest pools fill up, again and again.
    let pool = (2 * case.k as u32).max(2 * threads).max(256) * [1, 1, 3, 8][rng.usize(..4)];
    (case, Some(TopKStrategy::Block { threads, pool, parts, meeting, maxima: rng.bool() }))
}

#[test]
#[ignore = "needs a GPU"]
fn a_thread_per_row() {
    check(300, |rng| (case(rng, 300, 64, 64), Some(TopKStrategy::Thread)));
}

#[test]
#[ignore = "needs a GPU"]
fn a_warp_per_row() {
    check(500, |rng| (case(rng, 12, 5000, 32), Some(TopKStrategy::Warp)));
}

#[test]
#[ignore = "needs a GPU"]
fn columns() {
    check(300, |rng| {
        (case(rng, 40, 3000, 32), Some(TopKStrategy::Columns { columns: 4 << rng.u32(..4) }))
    });
}

#[test]
#[ignore = "needs a GPU"]
fn a_block_per_row() {
    check(800, |rng| {
        let case = case(rng, 4, 60_000, 5000);
        block(rng, case, 1, Meeting::Lists)
    });
}

#[test]
#[ignore = "needs a GPU"]
fn parts_of_a_row() {
    check(500, |rng| {
        let case = case(rng, 3, 100_000, 4000);
        let (meeting, most) = if rng.bool() { (Meeting::Cluster, 8) } else { (Meeting::Lists, 20) };
        let parts = rng.u32(2..=most);
        block(rng, case, parts, meeting)
    });
}

#[test]
#[ignore = "needs a GPU"]
fn a_search() {
    check(400, |rng| {
        let case = case(rng, 3, 60_000, 60_000);
        (case, Some(TopKStrategy::Search(search_shape(rng, case.problem().len, case.dtype.size()))))
    });
}

#[test]
#[ignore = "needs a GPU"]
fn a_search_reuses_its_scratch_for_many_rows() {
    let shape = SearchShape {
        threads: 32,
        blocks: 1,
        section_len: 1024,
        sample_len: 4096,
        deviations: 1,
        capacity: 32,
        bins: 256,
        early_rounds: 1,
    };
    check(2, |rng| (Case::random(rng, 4200, 40, 7), Some(TopKStrategy::Search(shape))));
}

#[test]
#[ignore = "needs a GPU"]
fn the_chosen_strategy() {
    check(200, |rng| {
        let rows = length(rng, 20_000);
        (case(rng, rows, 1_000_000 / rows, 100_000), None)
    });
}

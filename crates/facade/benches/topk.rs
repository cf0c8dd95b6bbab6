//! Top-k on the CPU, and on the first GPU if there is one.

mod support;

use std::hint::black_box;

use criterion::{BenchmarkId, Criterion, criterion_group, criterion_main};
use ordinate::{Context, DType, Tensor, TopKOptions};
use support::{bench, devices, host_time, quick, random};

/// A use of top-k: its name, dtype, shape, k and dim.
const USES: [(&str, DType, [usize; 2], usize, isize); 8] = [
    ("sampling, one row", DType::F32, [1, 128_000], 50, 1),
    ("sampling, a batch", DType::BF16, [64, 152_000], 50, 1),
    ("expert routing", DType::F32, [65_536, 256], 8, 1),
    ("sparse attention", DType::F32, [1024, 32_768], 2048, 1),
    ("nearest neighbours", DType::F32, [64, 1_000_000], 100, 1),
    ("one long row", DType::F32, [1, 1 << 26], 1000, 1),
    ("down columns", DType::F32, [8192, 4096], 16, 0),
    ("wide keys", DType::I64, [256, 65_536], 100, 1),
];

fn uses(c: &mut Criterion) {
    for device in devices() {
        for (name, dtype, shape, k, dim) in USES {
            let x = random(dtype, shape, device);
            bench(c, ("plain", name), &x, 1.0, || x.topk(k, dim));
            bench(c, ("by magnitude", name), &x, 1.0, || {
                x.topk(k, TopKOptions::dim(dim).by_magnitude())
            });
        }
    }
}

fn ragged(c: &mut Criterion) {
    let [rows, len] = [512, 131_072];
    for device in devices() {
        let x = random(DType::F32, [rows, len], device);
        for percent in [100, 50, 25, 10, 1] {
            let lengths = Tensor::full(&[rows], (len * percent / 100) as i32, device).unwrap();
            let options = TopKOptions::dim(-1).lengths(&lengths);
            let (name, share) = (format!("{percent}% full"), percent as f64 / 100.0);
            bench(c, ("ragged", &name), &x, share, || x.topk(64, options.clone()));
        }
    }
}

/// What a warm call costs the host. A fill is one launch and little else, so the difference is the
/// cost beyond the launch.
fn host_cost(c: &mut Criterion) {
    // This many calls fit in the GPU's queue, so the host never waits.
    const BURST: u64 = 256;
    let mut group = c.benchmark_group("host cost");
    for device in devices() {
        let context = Context::current(device).unwrap();
        let x = random(DType::F32, [1, 100], device);
        let mut filled = random(DType::F32, [1, 100], device);
        let mut time = |name: &str, work: &mut dyn FnMut()| {
            group.bench_function(BenchmarkId::new(device.to_string(), name), |bencher| {
                bencher.iter_custom(|runs| {
                    let burst = |first: u64| {
                        context.synchronize().unwrap();
                        host_time(BURST.min(runs - first), &mut *work)
                    };
                    (0..runs).step_by(BURST as usize).map(burst).sum()
                });
            });
        };
        time("topk", &mut || drop(black_box(x.topk(5, -1).unwrap())));
        time("fill", &mut || filled.view_mut().unwrap().fill(0f32).unwrap());
    }
}

criterion_group! { name = benches; config = quick(); targets = uses, ragged, host_cost }
criterion_main!(benches);

//! Top-k on the CPU, and on the first GPU if there is one.

use std::{
    hint::black_box,
    time::{Duration, Instant},
};

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use ordinate::{Context, DType, Device, Tensor, TopKOptions, bf16};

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

fn devices() -> impl Iterator<Item = Device> {
    [Device::Cpu].into_iter().chain(Device::gpus().into_iter().take(1))
}

fn random(dtype: DType, shape: [usize; 2], device: Device) -> Tensor {
    let mut rng = fastrand::Rng::with_seed(0);
    let bell = (0..shape[0] * shape[1]).map(|_| rng.f32() + rng.f32() + rng.f32() - 1.5);
    let tensor = match dtype {
        DType::BF16 => Tensor::from_vec(bell.map(bf16::from_f32).collect(), &shape),
        DType::I64 => Tensor::from_vec(bell.map(|x| (x * 1e18) as i64).collect(), &shape),
        _ => Tensor::from_vec(bell.collect(), &shape),
    };
    tensor.unwrap().to(device).unwrap()
}

fn host_time(runs: u64, mut work: impl FnMut()) -> Duration {
    let start = Instant::now();
    (0..runs).for_each(|_| work());
    start.elapsed()
}

/// The time that the device spends on `runs` calls in a row.
fn device_time(context: &Context, runs: u64, work: impl Fn()) -> Duration {
    #[cfg(feature = "cuda")]
    if let Some(stream) = context.stream() {
        let start = stream.record_event().unwrap();
        host_time(runs, work);
        return stream.record_event().unwrap().elapsed_since(&start).unwrap();
    }
    context.synchronize().unwrap();
    host_time(runs, work)
}

/// Times one top-k, which looks at `share` of the input.
fn bench(
    c: &mut Criterion,
    id: (&str, &str),
    x: &Tensor,
    share: f64,
    k: usize,
    options: TopKOptions,
) {
    let context = Context::current(x.device()).unwrap();
    let bytes = (x.numel() * x.dtype().size()) as f64 * share;
    let work = || drop(black_box(x.topk(k, options.clone()).unwrap()));
    work();
    c.benchmark_group(id.0)
        .throughput(Throughput::Bytes(bytes as u64))
        .bench_function(BenchmarkId::new(x.device().to_string(), id.1), |bencher| {
            bencher.iter_custom(|runs| device_time(&context, runs, work))
        });
}

fn uses(c: &mut Criterion) {
    for device in devices() {
        for (name, dtype, shape, k, dim) in USES {
            let x = random(dtype, shape, device);
            bench(c, ("plain", name), &x, 1.0, k, TopKOptions::dim(dim));
            bench(c, ("by magnitude", name), &x, 1.0, k, TopKOptions::dim(dim).by_magnitude());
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
            bench(
                c,
                ("ragged", &format!("{percent}% full")),
                &x,
                percent as f64 / 100.0,
                64,
                options,
            );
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

criterion_group! {
    name = benches;
    config = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_millis(600));
    targets = uses, ragged, host_cost
}
criterion_main!(benches);

//! Data and clocks for the benchmarks.

use std::{
    hint::black_box,
    time::{Duration, Instant},
};

use criterion::{BenchmarkId, Criterion, Throughput};
use ordinate::{Context, DType, Device, Result, Tensor, bf16};

pub fn quick() -> Criterion {
    Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_millis(600))
}

pub fn devices() -> impl Iterator<Item = Device> {
    [Device::Cpu].into_iter().chain(Device::gpus().into_iter().take(1))
}

pub fn random(dtype: DType, shape: [usize; 2], device: Device) -> Tensor {
    let mut rng = fastrand::Rng::with_seed(0);
    let bell = (0..shape[0] * shape[1]).map(|_| rng.f32() + rng.f32() + rng.f32() - 1.5);
    let tensor = match dtype {
        DType::BF16 => Tensor::from_vec(bell.map(bf16::from_f32).collect(), &shape),
        DType::I64 => Tensor::from_vec(bell.map(|x| (x * 1e18) as i64).collect(), &shape),
        _ => Tensor::from_vec(bell.collect(), &shape),
    };
    tensor.unwrap().to(device).unwrap()
}

pub fn host_time(runs: u64, mut work: impl FnMut()) -> Duration {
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

/// Times one call, which looks at `share` of `x`.
pub fn bench<R>(
    c: &mut Criterion,
    id: (&str, &str),
    x: &Tensor,
    share: f64,
    call: impl Fn() -> Result<R>,
) {
    let context = Context::current(x.device()).unwrap();
    let bytes = (x.numel() * x.dtype().size()) as f64 * share;
    let work = || drop(black_box(call().unwrap()));
    c.benchmark_group(id.0).throughput(Throughput::Bytes(bytes as u64)).bench_function(
        BenchmarkId::new(x.device().to_string(), id.1),
        |bencher| {
            work();
            bencher.iter_custom(|runs| device_time(&context, runs, work))
        },
    );
}

//! The host's cost of allocating and of passing the launch gateway, and the speed of transfers.

use std::{hint::black_box, time::Duration};

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use ordinate_storage::{Context, Device, Launch, Storage, StorageRef, Stream, copy};

const MIB: usize = 1 << 20;

fn unwritten(context: &Context, bytes: usize) -> Storage {
    // SAFETY: the benchmarks never look at the contents.
    unsafe { Storage::uninit(context, black_box(bytes)) }.unwrap()
}

fn contexts() -> impl Iterator<Item = Context> {
    let devices = [Device::Cpu].into_iter().chain(Device::gpus().first().copied());
    devices.map(|device| Context::current(device).unwrap())
}

fn allocate_and_free(c: &mut Criterion) {
    for context in contexts() {
        let mut group = c.benchmark_group(format!("allocate and free/{}", context.device()));
        for (name, bytes) in [("4 KiB", 4096), ("64 MiB", 64 * MIB)] {
            group.bench_function(name, |b| b.iter(|| unwritten(&context, bytes)));
        }
        if context.device() != Device::Cpu {
            let mut random = fastrand::Rng::with_seed(1);
            let mut step = || (random.usize(..256), random.usize(1..=MIB) >> random.u32(..8) | 1);
            let mut steps = (0..4096).map(|_| step()).collect::<Vec<_>>().into_iter().cycle();
            let mut live: Vec<_> = (0..256).map(|_| unwritten(&context, 1)).collect();
            group.bench_function("random sizes among 256 live", |b| {
                b.iter(|| {
                    steps.next().map(|(slot, bytes)| live[slot] = unwritten(&context, bytes))
                });
            });
        }
    }
}

fn fill_host_output(c: &mut Criterion) {
    const BYTES: usize = 128 * MIB;
    let mut group = c.benchmark_group("allocate and fill 128 MiB");
    group.bench_function("Vec", |b| b.iter(|| vec![1_u8; BYTES]));
    group.bench_function("Storage", |b| {
        b.iter(|| {
            let mut storage = unwritten(&Context::CPU, BYTES);
            // SAFETY: the storage is this long, and on the host.
            unsafe { storage.as_mut().host_ptr().unwrap().write_bytes(1, BYTES) };
            storage
        });
    });
}

fn gateway(c: &mut Criterion) {
    let Some(&gpu) = Device::gpus().first() else { return };
    let stream = Stream::new(gpu).unwrap();
    let mut group = c.benchmark_group("gateway");
    group.bench_function("borrow a stream", |b| {
        // SAFETY: the stream is alive, and no stream of this crate is ever destroyed.
        b.iter(|| unsafe { Stream::borrow_raw(gpu, black_box(stream.raw())) });
    });
    let input = unwritten(&Context::current(gpu).unwrap(), MIB);
    group.bench_function("one input and two new outputs", |b| {
        b.iter(|| {
            let context = Context::current(gpu).unwrap();
            let mut outputs = [6400, 25_600].map(|bytes| unwritten(&context, bytes));
            let mut launch = Launch::begin(&context).unwrap();
            black_box(launch.read(input.as_ref()).unwrap());
            for output in &mut outputs {
                black_box(launch.write(&mut output.as_mut()).unwrap());
            }
        });
    });
}

fn upload(c: &mut Criterion) {
    const BYTES: usize = 64 * MIB;
    let Some(context) = contexts().nth(1) else { return };
    let (ordinary, pinned) = (vec![1; BYTES], Storage::pinned(&context, BYTES).unwrap());
    let mut on_gpu = unwritten(&context, BYTES);
    let mut group = c.benchmark_group("upload 64 MiB");
    group.throughput(Throughput::Bytes(BYTES as u64));
    for (name, from) in
        [("ordinary", StorageRef::from_slice(&ordinary)), ("pinned", pinned.as_ref())]
    {
        group.bench_function(name, |b| {
            b.iter(|| copy(&context, on_gpu.as_mut(), from).and(context.synchronize()).unwrap());
        });
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(100))
        .measurement_time(Duration::from_millis(300));
    targets = allocate_and_free, fill_host_output, gateway, upload
}
criterion_main!(benches);

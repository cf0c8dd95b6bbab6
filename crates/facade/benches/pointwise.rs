//! Pointwise operations and new tensors on the CPU, and on the first GPU if there is one.

mod support;

use criterion::{Criterion, criterion_group, criterion_main};
use ordinate::{DType, Tensor};
use support::{bench, devices, quick, random};

const SHAPE: [usize; 2] = [2048, 2048];

fn operations(c: &mut Criterion) {
    for device in devices() {
        for dtype in [DType::F32, DType::BF16] {
            let (x, name) = (random(dtype, SHAPE, device), dtype.name());
            let (y, mask) = (x.abs().unwrap(), x.lt(0).unwrap());
            bench(c, ("neg", name), &x, 1.0, || x.neg());
            bench(c, ("times a number", name), &x, 1.0, || x.mul(3));
            bench(c, ("add", name), &x, 2.0, || x.add(&y));
            bench(c, ("add a row", name), &x, 1.0, || x.add(&y.select(0, 0)?));
            bench(c, ("add a column", name), &x, 1.0, || x.add(&y.narrow(1, 0, 1)?));
            bench(c, ("add a transpose", name), &x, 2.0, || x.add(&y.transpose(0, 1)?));
            bench(c, ("masked_fill", name), &x, 1.0, || x.masked_fill(&mask, 0));
            bench(c, ("exp", name), &x, 1.0, || x.exp());
            bench(c, ("log", name), &x, 1.0, || y.log());
            bench(c, ("pow", name), &x, 2.0, || y.pow(&x));
            bench(c, ("cast to f16", name), &x, 1.0, || x.cast(DType::F16));

            let len = 8 * x.numel();
            bench(c, ("new ones", name), &x, 8.0, || Tensor::ones(&[len], dtype, device));
            bench(c, ("new linspace", name), &x, 8.0, || {
                Tensor::linspace(0, 1, len, dtype, device)
            });
            bench(c, ("new logspace", name), &x, 8.0, || {
                Tensor::logspace(0, 1, len, 10, dtype, device)
            });
            bench(c, ("new rand", name), &x, 8.0, || Tensor::rand(&[len], 0, dtype, device));
            bench(c, ("new randn", name), &x, 8.0, || Tensor::randn(&[len], 0, dtype, device));
        }
        let x = random(DType::I64, SHAPE, device);
        let len = 8 * x.numel() as u64;
        bench(c, ("new arange", "i64"), &x, 8.0, || Tensor::arange(0, len, 1, DType::I64, device));
    }
}

criterion_group! { name = benches; config = quick(); targets = operations }
criterion_main!(benches);

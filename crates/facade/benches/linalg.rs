//! Products, LU and SVD on the CPU, and on the first GPU if there is one.

mod support;

use criterion::{Criterion, criterion_group, criterion_main};
use ordinate::{DType, Device, SolveOptions, Tensor, Vectors};
use support::{bench, devices, quick, random};

/// Batches of square matrices: a name, how many, and their size.
const BATCHES: [(&str, usize, usize); 4] =
    [("tiny", 1 << 17, 4), ("small", 1 << 12, 16), ("medium", 1 << 8, 64), ("one large", 1, 512)];

fn matrices(dtype: DType, count: usize, size: usize, device: Device) -> Tensor {
    random(dtype, [count * size, size], device).view(&[-1, size as isize, size as isize]).unwrap()
}

fn products(c: &mut Criterion) {
    for device in devices() {
        for dtype in [DType::F32, DType::BF16] {
            for (name, count, size) in BATCHES {
                let a = matrices(dtype, count, size, device);
                bench(c, ("bmm", &format!("{name} {dtype}")), &a, 1.0, || a.bmm(&a));
            }
            let a = random(dtype, [4096, 4096], device);
            let x = a.select(0, 0).unwrap();
            bench(c, ("mv", dtype.name()), &a, 1.0, || a.mv(&x));
        }
    }
}

fn factors(c: &mut Criterion) {
    for device in devices() {
        for (name, count, size) in BATCHES {
            let a = matrices(DType::F32, count, size, device);
            let (lu, side) = (a.lu_factor_ex().unwrap().values, a.narrow(2, 0, 1).unwrap());
            let options = SolveOptions::default();
            bench(c, ("lu_factor_ex", name), &a, 1.0, || a.lu_factor_ex());
            bench(c, ("lu_solve_ex", name), &a, 1.0, || side.lu_solve_ex(&lu, options));
            bench(c, ("inv_ex", name), &a, 1.0, || a.inv_ex());
            let few = a.narrow(0, 0, count.div_ceil(16)).unwrap();
            bench(c, ("svd_ex", name), &few, 1.0, || few.svd_ex(Vectors::Reduced));
        }
    }
}

criterion_group! { name = benches; config = quick(); targets = products, factors }
criterion_main!(benches);

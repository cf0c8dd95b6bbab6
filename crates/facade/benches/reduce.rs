//! Reductions on the CPU, and on the first GPU if there is one.

mod support;

use criterion::{Criterion, criterion_group, criterion_main};
use ordinate::DType;
use support::{bench, devices, quick, random};

/// A layout: its name, dtype, shape and reduced dims.
const LAYOUTS: [(&str, DType, [usize; 3], &[isize]); 7] = [
    ("everything", DType::F32, [1, 1, 1 << 25], &[2]),
    ("tiny rows", DType::F32, [1, 1 << 20, 25], &[2]),
    ("vocabularies", DType::BF16, [1, 64, 152_000], &[2]),
    ("down columns", DType::BF16, [1, 16_000, 2000], &[1]),
    ("tall and thin", DType::F32, [1, 1 << 22, 7], &[1]),
    ("middle dim", DType::F32, [2000, 128, 128], &[1]),
    ("per channel", DType::F32, [512, 64, 784], &[0, 2]),
];

fn layouts(c: &mut Criterion) {
    for device in devices() {
        for (name, dtype, shape, dims) in LAYOUTS {
            let x = random(dtype, [shape[0] * shape[1], shape[2]], device);
            let x = x.view(&shape.map(|size| size as isize)).unwrap();
            bench(c, ("sum", name), &x, 1.0, || x.sum(dims));
            bench(c, ("var", name), &x, 1.0, || x.var(1.0, dims));
            bench(c, ("norm", name), &x, 1.0, || x.norm(2.0, dims));
            bench(c, ("argmax", name), &x, 1.0, || x.argmax(dims));
        }
    }
}

criterion_group! { name = benches; config = quick(); targets = layouts }
criterion_main!(benches);

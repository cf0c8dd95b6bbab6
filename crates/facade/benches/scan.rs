//! Scans and softmax on the CPU, and on the first GPU if there is one.

mod support;

use criterion::{Criterion, criterion_group, criterion_main};
use ordinate::DType;
use support::{bench, devices, quick, random};

/// A use of a scan: its name, dtype, shape and dim.
const USES: [(&str, DType, [usize; 2], isize); 8] = [
    ("tiny rows", DType::F32, [1 << 19, 30], 1),
    ("medium rows", DType::F32, [4096, 4000], 1),
    ("vocabularies", DType::F32, [64, 152_000], 1),
    ("a few long rows", DType::BF16, [8, 1 << 22], 1),
    ("one long row", DType::F32, [1, 1 << 25], 1),
    ("offsets", DType::I64, [1, 1 << 23], 1),
    ("down columns", DType::F32, [4000, 4096], 0),
    ("tall and thin", DType::F32, [1 << 20, 8], 0),
];

fn uses(c: &mut Criterion) {
    for device in devices() {
        for (name, dtype, shape, dim) in USES {
            let x = random(dtype, shape, device);
            bench(c, ("cumsum", name), &x, 1.0, || x.cumsum(dim));
            bench(c, ("cummax", name), &x, 1.0, || x.cummax(dim));
            if dtype.is_float() {
                bench(c, ("softmax", name), &x, 1.0, || x.softmax(dim));
            }
        }
    }
}

criterion_group! { name = benches; config = quick(); targets = uses }
criterion_main!(benches);

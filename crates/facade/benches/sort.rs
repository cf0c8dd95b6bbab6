//! Sorts on the CPU, and on the first GPU if there is one.

mod support;

use criterion::{Criterion, criterion_group, criterion_main};
use ordinate::{DType, Tensor};
use support::{bench, devices, quick, random};

/// A use of a sort: its name, dtype, shape and dim.
const USES: [(&str, DType, [usize; 2], isize); 10] = [
    ("tiny rows", DType::F32, [1 << 19, 30], 1),
    ("short rows", DType::F32, [1 << 15, 500], 1),
    ("medium rows", DType::F32, [4096, 4000], 1),
    ("vocabularies", DType::BF16, [64, 152_000], 1),
    ("long rows", DType::F32, [128, 130_000], 1),
    ("down columns", DType::F32, [1000, 1 << 14], 0),
    ("short columns", DType::F32, [100, 1 << 17], 0),
    ("long columns", DType::F32, [250_000, 64], 0),
    ("one long row", DType::F32, [1, 1 << 24], 1),
    ("wide keys", DType::I64, [1, 1 << 23], 1),
];

fn uses(c: &mut Criterion) {
    for device in devices() {
        for (name, dtype, shape, dim) in USES {
            let x = random(dtype, shape, device);
            bench(c, ("sort", name), &x, 1.0, || x.sort(dim));
            bench(c, ("sort values", name), &x, 1.0, || x.sort_values(dim));
        }
    }
}

fn easy_rows(c: &mut Criterion) {
    const LEN: i64 = 1 << 23;
    let mut rng = fastrand::Rng::with_seed(0);
    let rows: [(&str, Vec<i64>); 3] = [
        ("in order", (0..LEN).collect()),
        ("reversed, with ties", (0..LEN).map(|at| -at / 3).collect()),
        ("64 values", (0..LEN).map(|_| rng.i64(0..64)).collect()),
    ];
    for (name, row) in rows {
        let row = Tensor::from_vec(row, &[LEN as usize]).unwrap();
        for x in devices().map(|device| row.to(device).unwrap()) {
            bench(c, ("sort", name), &x, 1.0, || x.sort(0));
        }
    }
}

criterion_group! { name = benches; config = quick(); targets = uses, easy_rows }
criterion_main!(benches);

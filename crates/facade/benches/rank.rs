//! K-th values, medians, quantiles and modes on the CPU, and on the first GPU if there is one.

mod support;

use criterion::{Criterion, criterion_group, criterion_main};
use ordinate::{DType, Tensor};
use support::{bench, devices, quick, random};

/// A use of a rank: its name, dtype, shape and dim.
const USES: [(&str, DType, [usize; 2], isize); 7] = [
    ("3x3 filter", DType::F32, [1 << 22, 9], 1),
    ("5x5 filter", DType::F32, [1 << 21, 25], 1),
    ("frame stack", DType::BF16, [101, 1 << 19], 0),
    ("rows on chip", DType::BF16, [4096, 11_000], 1),
    ("wide keys", DType::I64, [4096, 4096], 1),
    ("a few long rows", DType::F32, [32, 2_000_000], 1),
    ("one long row", DType::F32, [1, 1 << 26], 1),
];

fn ranks(c: &mut Criterion) {
    for device in devices() {
        for (name, dtype, shape, dim) in USES {
            let (x, k) = (random(dtype, shape, device), shape[dim as usize] * 9 / 10);
            bench(c, ("kthvalue", name), &x, 1.0, || x.kthvalue(k, dim));
            bench(c, ("median", name), &x, 1.0, || x.median(dim));
            bench(c, ("median values", name), &x, 1.0, || x.median_values(dim));
        }
        let gapped = random(DType::F32, [8192, 8192], device).narrow(1, 0, 4000).unwrap();
        bench(c, ("median values", "whole, with gaps"), &gapped, 1.0, || gapped.median_values(..));
    }
}

fn quantiles(c: &mut Criterion) {
    for device in devices() {
        for shape in [[1, 1 << 24], [4096, 4096]] {
            let x = random(DType::F32, shape, device);
            for count in [1, 5, 256] {
                let q: Vec<_> =
                    (1..=count).map(|at| f64::from(at) / f64::from(count + 1)).collect();
                bench(c, ("quantile", &format!("{count} of {shape:?}")), &x, 1.0, || {
                    x.quantile(&q, -1)
                });
            }
        }
    }
}

fn modes(c: &mut Criterion) {
    let mut rng = fastrand::Rng::with_seed(0);
    for device in devices() {
        for shape in [[1 << 21, 7], [1 << 17, 128], [4096, 4096], [128, 1 << 17], [1, 1 << 24]] {
            for (kind, values) in
                [("20 values", 20), ("50,000 values", 50_000), ("distinct", u32::MAX)]
            {
                let votes = (0..shape[0] * shape[1]).map(|_| rng.u32(..values)).collect();
                let x = Tensor::from_vec(votes, &shape).unwrap().to(device).unwrap();
                bench(c, ("mode", &format!("{shape:?}, {kind}")), &x, 1.0, || x.mode(-1));
            }
        }
    }
}

criterion_group! { name = benches; config = quick(); targets = ranks, quantiles, modes }
criterion_main!(benches);

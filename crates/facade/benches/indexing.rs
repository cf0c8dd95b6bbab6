//! Copies, joins and indexing on the CPU, and on the first GPU if there is one.

mod support;

use criterion::{Criterion, criterion_group, criterion_main};
use ordinate::{BincountOptions, DType, Device, Side, Tensor};
use support::{bench, devices, quick, random};

fn indices(below: usize, shape: &[usize], device: Device) -> Tensor {
    let mut rng = fastrand::Rng::with_seed(0);
    let values = (0..shape.iter().product()).map(|_| rng.i64(0..below as i64)).collect();
    Tensor::from_vec(values, shape).unwrap().to(device).unwrap()
}

fn copies(c: &mut Criterion) {
    let shapes = [("square", [4096, 4096]), ("odd", [4093, 4093]), ("thin", [1 << 22, 3])];
    for device in devices() {
        for (name, shape) in shapes {
            let x = random(DType::F32, shape, device).transpose(0, 1).unwrap();
            bench(c, ("transpose", name), &x, 1.0, || x.contiguous());
        }
        for (name, shape) in [("few large", [4, 1 << 22]), ("many small", [1000, 100])] {
            let x = random(DType::F32, shape, device);
            let rows: Vec<_> =
                (0..shape[0]).map(|row| x.select(0, row as isize).unwrap()).collect();
            bench(c, ("cat", name), &x, 1.0, || Tensor::cat(&rows, 0));
            bench(c, ("stack last", name), &x, 1.0, || Tensor::stack(&rows, -1));
        }
    }
}

fn lookups(c: &mut Criterion) {
    let uses = [
        ("rows", [4096, 4096], 1),
        ("columns", [4096, 4096], 0),
        ("vocabularies", [64, 152_000], 1),
        ("one long row", [1, 1 << 24], 1),
    ];
    for device in devices() {
        for (name, shape, dim) in uses {
            let (x, len) = (random(DType::F32, shape, device), shape[dim as usize]);
            let (index, list) = (indices(len, &shape, device), indices(len, &[len], device));
            bench(c, ("gather", name), &x, 1.0, || x.gather_ex(dim, &index));
            bench(c, ("index_select", name), &x, 1.0, || x.index_select_ex(dim, &list));
            bench(c, ("scatter", name), &x, 1.0, || x.scatter_ex(dim, &index, &x));
        }
    }
}

fn searches_and_counts(c: &mut Criterion) {
    const LEN: usize = 1 << 22;
    for device in devices() {
        let x = random(DType::F32, [1, LEN], device).squeeze(0).unwrap();
        for (name, bins) in [("256 bins", 256), ("a million bins", 1 << 20)] {
            let edges = x.narrow(0, 0, bins).unwrap().sort_values(0).unwrap();
            let (labels, options) = (indices(bins, &[LEN], device), BincountOptions::bins(bins));
            bench(c, ("searchsorted", name), &x, 1.0, || edges.searchsorted(&x, Side::Left));
            bench(c, ("bincount", name), &labels, 1.0, || labels.bincount_ex(bins));
            bench(c, ("weighted", name), &x, 1.0, || {
                labels.bincount_ex(options.clone().weights(&x))
            });
        }
        let mask = x.gt(0).unwrap();
        bench(c, ("nonzero", "half"), &mask, 1.0, || mask.nonzero());
    }
}

criterion_group! { name = benches; config = quick(); targets = copies, lookups, searches_and_counts }
criterion_main!(benches);

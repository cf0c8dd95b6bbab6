//! Every rank strategy against the CPU, whose own tests hold it to a plain stable sort.

use fastrand::Rng;
use ordinate_kernels_cuda::{RankProblem, RankStrategy, SearchShape, rank_with};
use ordinate_storage::{Context, Device, DeviceLimits, Storage, copy};
use ordinate_tensor::{
    DType, Interpolation::*, Layout, QValues, RankQuery, RankRequest, RankSpec, Ranks, RowDims,
    Windows,
};

use crate::{
    case::{Case, download, packed, tensor, upload},
    length, portable, search_shape,
};

/// A random question about random rows.
#[derive(Debug)]
struct Asked {
    case: Case,
    layout: Layout,
    /// The rows, and a start, a length and a k for each. Then the q as f32, some out of range.
    inputs: [Storage; 5],
    kind: u8,
    q: Vec<f64>,
    seed: u64,
}

impl Asked {
    fn random(
        rng: &mut Rng,
        context: &Context,
        rows: usize,
        len: usize,
        most_places: usize,
    ) -> Self {
        let k = if rng.bool() { length(rng, len) } else { len + 1 - length(rng, len) };
        let case = Case::random(rng, rows, len, k);
        let data: Vec<_> = (0..rows).map(|_| case.row(rng)).collect();
        let (input, mut layout) = case.upload_rows(rng, context, &data);
        let pieces =
            (2..9).rev().find(|pieces| len.is_multiple_of(*pieces)).filter(|_| rng.u8(..4) == 0);
        if let Some(pieces) = pieces {
            layout = layout
                .view(&[rows as isize, pieces as isize, -1])
                .unwrap()
                .transpose(1, 2)
                .unwrap();
        }
        let [starts, lengths, ks] = [len / 2, len, len / 2].map(|most| {
            upload(context, (0..rows).map(|_| rng.i64(-2..most as i64 + 3) as u64), DType::I32)
        });
        let q: Vec<_> = (0..length(rng, most_places))
            .map(|_| [0.0, 0.5, 1.0, rng.f64(), rng.f64()][rng.usize(..5)])
            .collect();
        let narrow = q.iter().map(|&q| [q as f32, q as f32, 0.7, 1.5, f32::NAN][rng.usize(..5)]);
        let held_q = upload(context, narrow.map(|q| q.to_bits().into()), DType::F32);
        Self {
            case,
            layout,
            inputs: [input, starts, lengths, ks, held_q],
            kind: rng.u8(..6),
            q,
            seed: rng.u64(..),
        }
    }

    /// The values and the indices that `run` gives on the context's device.
    fn answer(&self, context: &Context, run: impl FnOnce(RankRequest<'_>)) -> [Vec<u64>; 2] {
        let gpu = Context::current(Device::Cuda(0)).unwrap();
        let [input, starts, lengths, ks, held_q] = self.inputs.each_ref().map(|storage| {
            let mut moved = Storage::zeroed(context, storage.len()).unwrap();
            copy(&gpu, moved.as_mut(), storage.as_ref()).unwrap();
            moved
        });
        let (mut rng, one_dim) = (Rng::with_seed(self.seed), self.layout.rank() == 2);
        let per_row = |storage| {
            tensor(Storage::as_ref(storage), DType::I32, packed(&self.layout.shape()[..1]))
        };
        let ranks = match self.kind {
            0 => Ranks::Kth(self.case.k),
            1 => Ranks::KthPerRow(per_row(&ks)),
            2 => Ranks::Median,
            _ => Ranks::Quantiles(
                match self.kind {
                    3 => QValues::Tensor(tensor(
                        held_q.as_ref(),
                        DType::F32,
                        packed(&[self.q.len()]),
                    )),
                    _ => QValues::List(&self.q),
                },
                rng.choice([Linear, Linear, Lower, Higher, Midpoint, Nearest]).unwrap(),
            ),
        };
        let mut window =
            |storage| (self.kind < 2 && one_dim && rng.bool()).then(|| per_row(storage));
        let windows = Windows { starts: window(&starts), lengths: window(&lengths) };
        let query = RankQuery {
            ranks,
            by_magnitude: self.case.order.by_magnitude,
            skips_nan: rng.bool(),
            windows,
        };
        let input = tensor(input.as_ref(), self.case.dtype, self.layout.clone());
        let spec = RankSpec::new(
            "test",
            input,
            RowDims::Some(&[1, 2][..self.layout.rank() - 1]),
            false,
            query,
        )
        .unwrap();

        let (layout, dtypes) = (packed(spec.output_shape()), [spec.values_dtype(), DType::I64]);
        let [mut values, mut indices] =
            dtypes.map(|dtype| upload(context, vec![1; layout.numel()], dtype));
        let output = |storage, dtype| tensor(Storage::as_mut(storage), dtype, layout.clone());
        let wanted_indices = (self.kind < 3 && one_dim).then(|| output(&mut indices, dtypes[1]));
        run(spec.into_request(Some(output(&mut values, dtypes[0])), wanted_indices).unwrap());
        [download(context, &values, dtypes[0]), download(context, &indices, dtypes[1])]
    }
}

type Choice = fn(&mut Rng, &RankProblem, &DeviceLimits) -> RankStrategy;

/// `most` bounds the rows, their length and the places. A strategy that cannot serve a case gives
/// way to the chosen one.
fn check(cases: u64, most: [usize; 3], choose: Choice) {
    let gpu = Context::current(Device::Cuda(0)).unwrap();
    let own = gpu.device().limits().unwrap();
    let mut forced = 0;
    for seed in 0..cases {
        let rng = &mut Rng::with_seed(seed);
        let (rows, len) = (length(rng, most[0]), length(rng, most[1]));
        let asked = Asked::random(rng, &gpu, rows, len, most[2]);
        let limits = if rng.u8(..4) == 0 { &portable(own) } else { own };
        let mut used = None;
        let found = asked.answer(&gpu, |request| {
            rank_with(&gpu, request, limits, |problem, limits| {
                let wanted =
                    Some(choose(rng, problem, limits)).filter(|strategy| strategy.serves(problem));
                forced += u64::from(wanted.is_some());
                *used.insert(wanted.unwrap_or_else(|| RankStrategy::choose(problem, limits)))
            })
            .unwrap();
        });
        let expected =
            asked.answer(&Context::CPU, |request| ordinate_kernels_cpu::rank(request).unwrap());
        for (found, expected) in found.iter().zip(&expected) {
            for (at, (found, expected)) in found.iter().zip(expected).enumerate() {
                assert_eq!(found, expected, "result {at} of seed {seed} by {used:?}: {asked:?}");
            }
        }
    }
    assert!(4 * forced > cases, "the strategy served only {forced} of {cases} cases");
}

#[test]
#[ignore = "needs a GPU"]
fn a_thread_per_row() {
    check(600, [200, 40, 40], |_, _, _| RankStrategy::Thread);
}

#[test]
#[ignore = "needs a GPU"]
fn planes_in_lanes() {
    check(800, [70, 2000, 3], |_, _, _| RankStrategy::Planes);
}

#[test]
#[ignore = "needs a GPU"]
fn planes_in_a_block() {
    check(300, [3, 132_000, 3], |_, _, _| RankStrategy::Planes);
}

#[test]
#[ignore = "needs a GPU"]
fn a_search() {
    check(600, [3, 100_000, 8], |rng, problem, _| {
        RankStrategy::Search(search_shape(rng, problem.len, problem.width))
    });
}

#[test]
#[ignore = "needs a GPU"]
fn a_search_with_its_own_shape() {
    check(100, [3, 1_000_000, 8], |_, problem, limits| {
        RankStrategy::Search(SearchShape::choose(problem, limits))
    });
}

#[test]
#[ignore = "needs a GPU"]
fn sorted_rows() {
    check(300, [20, 30_000, 100], |_, _, _| RankStrategy::Sorted);
}

#[test]
fn every_problem_gets_a_strategy_that_serves_it() {
    let mut rng = Rng::with_seed(2);
    for _ in 0..100_000 {
        let len = length(&mut rng, 1 << 38);
        let [rows, places] = [(1 << 40) / len, 50].map(|most| length(&mut rng, most) as u64);
        let problem = RankProblem {
            rows,
            len: len as u64,
            width: 1 << rng.u8(..4),
            places,
            share: rng.f64() / 2.0,
        };
        let strategy = RankStrategy::choose(&problem, &crate::plan::h100());
        assert!(strategy.serves(&problem), "{strategy:?} for {problem:?}");
    }
}

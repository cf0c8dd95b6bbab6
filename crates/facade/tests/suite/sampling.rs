//! The sampling example against a plain reference.

#[path = "../../examples/sampling/sampler.rs"]
mod sampler;

use std::ops::Range;

use ordinate::{DType, Device, Result};
use sampler::Sampler;

use crate::support::{for_seeds, from_bits, nearest, on, pick, to_float};

on_both_devices!(each_draw_gives_the_token_that_owns_it);

/// What the roundings of f32 may move a probability by.
const SLACK: f64 = 1e-5;

/// The tokens of the nucleus, each with the draws that it owns.
fn reference(sampler: Sampler, top_p: f64, logits: &[f64]) -> Vec<(usize, Range<f64>)> {
    let mut tokens: Vec<_> = (0..logits.len()).collect();
    tokens.sort_by(|&a, &b| logits[b].partial_cmp(&logits[a]).unwrap());
    tokens.truncate(sampler.top_k);
    let weight = |token: usize| (logits[token] / f64::from(sampler.temperature)).exp();
    let all: f64 = tokens.iter().copied().map(weight).sum();
    let (mut nucleus, mut mass) = (Vec::new(), 0.0);
    for token in tokens {
        if mass < top_p * all && weight(token) > 0.0 {
            nucleus.push((token, mass..mass + weight(token)));
            mass += weight(token);
        }
    }
    nucleus
        .into_iter()
        .map(|(token, owned)| (token, owned.start / mass..owned.end / mass))
        .collect()
}

fn each_draw_gives_the_token_that_owns_it(device: Device) -> Result<()> {
    for_seeds(30, |rng| {
        let (rows, len) = (rng.usize(1..8), pick(rng, &[1, 30, 1000, 12_000]));
        let sampler = Sampler {
            top_k: pick(rng, &[1, 50, 2000, usize::MAX]),
            top_p: pick(rng, &[0.01, 0.5, 0.9, 1.0]),
            temperature: pick(rng, &[0.3, 1.0, 2.0]),
        };
        let (dtype, masked) = (pick(rng, &[DType::BF16, DType::F32]), pick(rng, &[0.0, 0.99]));
        let logit = |at: usize| {
            let is_masked = at % len != len / 2 && rng.f64() < masked;
            nearest(if is_masked { f64::NEG_INFINITY } else { 12.0 * rng.f64() * rng.f64() }, dtype)
        };
        let logits: Vec<_> = (0..rows * len).map(logit).collect();
        let draw = |_| [0.0, 1f32.next_down(), rng.f32(), rng.f32()][rng.usize(..4)];
        let draws: Vec<_> = (0..rows).map(draw).collect();
        let batch = from_bits(&logits, dtype, &[rows, len], device)?;
        let tokens = sampler.sample(&batch, &on(device, &draws, &[rows, 1])?)?;
        assert_eq!((tokens.shape(), tokens.device()), (&[rows, 1][..], device));

        for ((row, draw), token) in logits.chunks(len).zip(draws).zip(tokens.to_vec::<i64>()?) {
            let row: Vec<_> = row.iter().map(|&bits| to_float(bits, dtype)).collect();
            let owns = |(owner, owned): (usize, Range<f64>)| {
                owner as i64 == token
                    && (owned.start - SLACK..owned.end + SLACK).contains(&draw.into())
            };
            let mut limits =
                [0.0, -SLACK, SLACK].into_iter().map(|by| f64::from(sampler.top_p) + by);
            let is_right =
                limits.any(|top_p| reference(sampler, top_p, &row).into_iter().any(owns));
            assert!(is_right, "{sampler:?} drew {token} of {len} for {draw}");
        }
        Ok(())
    })
}

/// A capture refuses whatever waits for the GPU.
#[test]
#[cfg(feature = "cuda")]
#[ignore = "needs a GPU"]
fn a_step_can_be_captured_in_a_graph() -> Result<()> {
    let (gpu, len) = (Device::Cuda(0), 40_000);
    let sampler = Sampler { top_k: len, top_p: 0.9, temperature: 1.0 };
    let mut rng = fastrand::Rng::with_seed(0);
    let logits = on(gpu, &(0..2 * len).map(|_| rng.f32()).collect::<Vec<_>>(), &[2, len])?;
    let inputs = vec![on(gpu, &[0f32; 2], &[2, 1])?];
    let step =
        |inputs: &mut [ordinate::TensorViewMut<'_>]| Ok(vec![sampler.sample(&logits, &inputs[0])?]);
    let mut graph = ordinate::Graph::capture(gpu, inputs, &[&logits], step)?;
    for _ in 0..3 {
        let draws = on(gpu, &[rng.f32(), rng.f32()], &[2, 1])?;
        graph.inputs()?[0].copy_from(&draws)?;
        let wanted = sampler.sample(&logits, &draws)?.to_vec::<i64>()?;
        assert_eq!(graph.replay()?[0].to_vec::<i64>()?, wanted);
    }
    Ok(())
}

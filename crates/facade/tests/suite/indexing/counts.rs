//! bincount.

use fastrand::Rng;
use ordinate::{BincountOptions, DType, Device, Result, Tensor};

use super::all_ones;
use crate::support::{Pattern, Placement, for_seeds, on, pick, to_bits, to_float};

on_both_devices!(small_counts, large_counts, weights_of_any_size, sums_repeat);

fn check(
    rng: &mut Rng,
    device: Device,
    len: usize,
    span: u64,
    weights: Option<DType>,
) -> Result<()> {
    use DType::*;
    let dtype =
        pick(rng, if span > 127 { &[I32, U32, I64, U64] } else { &[U8, I8, U16, I16, I32, I64] });
    let mut labels: Vec<_> = (0..len).map(|_| rng.u64(..span)).collect();
    let bits = weights.map(|dtype| Pattern::Bell.generate(rng, dtype, len));
    let term = |at: usize| {
        bits.as_ref().zip(weights).map_or(1.0, |(bits, dtype)| to_float(bits[at], dtype))
    };
    let tensor = weights
        .zip(bits.as_ref())
        .map(|(dtype, bits)| Placement::random(rng, &[len]).tensor(bits, dtype, device));
    let tensor = tensor.transpose()?;
    let options = |bins| tensor.iter().fold(BincountOptions::bins(bins), BincountOptions::weights);
    let assert_sums = |got: &Tensor, labels: &[u64], bins: usize| {
        let mut sums = vec![(0.0, 0.0); bins];
        for (at, &label) in labels.iter().enumerate().filter(|&(_, &label)| label < bins as u64) {
            sums[label as usize].0 += term(at);
            sums[label as usize].1 += term(at).abs();
        }
        assert_eq!(got.shape(), [bins]);
        let error = if got.dtype() == F32 { 1e-7 } else { 1e-12 };
        for (bits, (sum, size)) in to_bits(got)?.into_iter().zip(sums) {
            assert!(
                (to_float(bits, got.dtype()) - sum).abs() <= error * size,
                "{weights:?} {len} {span}"
            );
        }
        Result::Ok(())
    };

    let least = pick(rng, &[0, 3, 300]);
    let bins = labels.iter().map(|&label| label as usize + 1).fold(least, usize::max);
    let input = Placement::random(rng, &[len]).tensor(&labels, dtype, device)?;
    assert_sums(&input.bincount(options(least))?, &labels, bins)?;

    let bins = pick(rng, &[0, bins / 2, bins]).min(255.max(span as usize));
    labels.iter_mut().take(rng.usize(..2)).for_each(|label| *label = all_ones(dtype));
    let input = Placement::random(rng, &[len]).tensor(&labels, dtype, device)?;
    let counted = input.bincount_ex(options(bins))?;
    let is_spoiled = labels.iter().any(|&label| label >= bins as u64);
    assert_eq!(counted.status.item::<i32>()?, i32::from(is_spoiled));
    assert_sums(&counted.values, &labels, bins)
}

fn small_counts(device: Device) -> Result<()> {
    for_seeds(80, |rng| {
        let (len, span) = (pick(rng, &[0, 1, 9, 257, 4097]), pick(rng, &[1, 5, 127, 5000]));
        let weights = Some(pick(rng, DType::ALL)).filter(|_| rng.u8(..3) > 0);
        check(rng, device, len, span, weights)
    })
}

fn large_counts(device: Device) -> Result<()> {
    for_seeds(1, |rng| {
        for (span, weights) in [
            (7, None),
            (4500, None),
            (100_000, None),
            (7, Some(DType::F64)),
            (4500, Some(DType::F32)),
            (100_000, Some(DType::BF16)),
        ] {
            check(rng, device, 300_000, span, weights)?;
        }
        Ok(())
    })
}

fn weights_of_any_size(device: Device) -> Result<()> {
    let (infinity, tiny) = (f64::INFINITY, f64::from_bits(1));
    let pairs = [
        [1e300, 1e300],
        [tiny, tiny],
        [1e-300, 0.0],
        [infinity, 1.0],
        [-infinity, -infinity],
        [f64::MAX; 2],
        [infinity, -infinity],
        [1.0, f64::NAN],
        [3.0, -3.0],
    ];
    let labels: Vec<_> = (0..18).map(|at| at / 2).collect();
    let weights = on(device, pairs.as_flattened(), &[18])?;
    let sums = on(device, &labels, &[18])?.bincount(BincountOptions::bins(0).weights(&weights))?;
    let wanted = pairs.map(|[a, b]| a + b);
    assert_eq!(format!("{:?}", sums.to_vec::<f64>()?), format!("{wanted:?}"));
    Ok(())
}

fn sums_repeat(device: Device) -> Result<()> {
    let (mut rng, len) = (Rng::with_seed(0), 200_000);
    let labels = on(device, &(0..len).map(|_| rng.u8(..3)).collect::<Vec<_>>(), &[len])?;
    let weights = on(device, &(0..len).map(|_| rng.f64().tan() - 0.6).collect::<Vec<_>>(), &[len])?;
    let sums = || to_bits(&labels.bincount(BincountOptions::bins(0).weights(&weights))?);
    let first = sums()?;
    for _ in 0..3 {
        assert_eq!(sums()?, first);
    }
    Ok(())
}

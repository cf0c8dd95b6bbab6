use fastrand::Rng;
use ordinate::{DType, Device, Fault, Result, Svd, Tensor, Vectors};

use super::reference::{Host, epsilon, real};
use crate::support::{for_seeds, pick};

on_both_devices!(tiny_decompositions, larger_decompositions, input_that_is_not_finite);

/// Decomposes matrices of full rank, of rank 1, with a column of zeros, and all zeros, at any scale.
fn check(rng: &mut Rng, device: Device, batch: &[usize], [m, n]: [usize; 2]) -> Result<()> {
    let (dtype, least, first_kind) = (real(rng), m.min(n), rng.usize(..5));
    let far = 2f64.powi(if dtype == DType::F32 { 100 } else { 900 });
    let (dense, scale) = (
        Host::random(rng, &[batch, &[m, n]].concat(), dtype),
        pick(rng, &[1.0, 1.0, far, 1.0 / far]),
    );
    let a = Host::from_fn(batch, [m, n], |at, i, j| match (at + first_kind) % 6 {
        1 => scale * dense.at(at, i, 0),
        2 if j == 0 => 0.0,
        5 => 0.0,
        _ => scale * dense.at(at, i, j),
    });
    let (input, vectors) =
        (a.placed(rng, dtype, device)?, pick(rng, &[Vectors::Full, Vectors::Reduced]));
    let what = (dtype, vectors, scale, first_kind, input.layout());
    let Svd { u, s, vh } = input.svd(vectors)?;
    let (u, s, vh) = (Host::of(&u)?, Host::of(&s)?, Host::of(&vh)?);
    let counts = if vectors == Vectors::Full { [m, n] } else { [least; 2] };
    assert_eq!((u.sizes(), vh.sizes()), ([m, counts[0]], [counts[1], n]));
    assert_eq!(s.shape, [batch, &[least]].concat());
    assert!(
        s.elements
            .chunks(least.max(1))
            .all(|values| values.is_sorted_by(|a, b| a >= b && *b >= 0.0))
    );

    let tolerance = 16.0 * epsilon(dtype) * m.max(n) as f64;
    u.transposed().times(&u, batch).assert_near(
        &Host::identity(batch, counts[0]),
        tolerance,
        ("U", what),
    );
    vh.times(&vh.transposed(), batch).assert_near(
        &Host::identity(batch, counts[1]),
        tolerance,
        ("V", what),
    );
    let diagonal =
        Host::from_fn(
            batch,
            counts,
            |at, i, j| if i == j { s.elements[at * least + i] } else { 0.0 },
        );
    u.times(&diagonal, batch).times(&vh, batch).assert_near(&a, tolerance * s.largest(), what);
    Host::of(&input.svdvals()?)?.assert_near(&s, tolerance * s.largest(), what);
    Ok(())
}

fn tiny_decompositions(device: Device) -> Result<()> {
    for_seeds(60, |rng| {
        let sizes = [(); 2].map(|()| pick(rng, &[0, 1, 2, 3, 3, 4, 7, 8]));
        let batch = pick(rng, &[&[][..], &[0], &[3], &[9, 2], &[70]]);
        check(rng, device, batch, sizes)
    })
}

fn larger_decompositions(device: Device) -> Result<()> {
    for_seeds(16, |rng| {
        let sizes = [pick(rng, &[1, 5, 9, 16, 32, 33]), pick(rng, &[9, 16, 17, 32, 33, 50])];
        let batch = pick(rng, &[&[][..], &[2, 1], &[8]]);
        let sizes = if rng.bool() { sizes } else { [sizes[1], sizes[0]] };
        check(rng, device, batch, sizes)
    })
}

fn input_that_is_not_finite(device: Device) -> Result<()> {
    for (count, size, bad) in
        [(2, 3, f32::INFINITY), (9, 3, f32::NAN), (2, 20, f32::NEG_INFINITY), (2, 40, f32::NAN)]
    {
        let mut a = Tensor::full(&[count, size, size], 1f32, device)?;
        a.view_mut()?.select(0, 1)?.select(0, -1)?.select(0, 1)?.fill(bad)?;
        assert_eq!(
            a.svd(Vectors::Full).unwrap_err().fault(),
            Some(&Fault::NotFinite { matrix: vec![1] })
        );
        let found = a.svdvals_ex()?;
        assert_eq!(found.status.to_vec::<i32>()?[..2], [0, 1]);
        let values = found.values.to_vec::<f32>()?;
        assert!((values[0] - size as f32).abs() < 1e-3 && values[size].is_nan());
    }
    Ok(())
}

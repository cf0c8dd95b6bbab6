use fastrand::Rng;
use ordinate::{DType, Device, Fault, Lu, Result, SolveOptions, Tensor, WithStatus};

use super::reference::{Host, broadcasting_to, epsilon, real};
use crate::support::{Placement, for_seeds, on, pick};

on_both_devices!(
    small_factors,
    large_factors,
    small_solves,
    large_solves,
    determinants,
    repeated_rows_cancel_at_any_scale,
    very_many_systems,
    bad_pivots_are_reported,
    bad_systems_are_refused
);

const BATCHES: [&[usize]; 6] = [&[], &[0], &[3], &[21], &[9, 1, 2], &[70]];

/// Factors matrices of which some have a column of zeros, and multiplies the factors again.
fn check_factors(rng: &mut Rng, device: Device, batch: &[usize], [m, n]: [usize; 2]) -> Result<()> {
    let (dtype, steps) = (real(rng), m.min(n));
    let (dense, empty) = (Host::random(rng, &[batch, &[m, n]].concat(), dtype), rng.usize(..=n));
    let a = Host::from_fn(batch, [m, n], |at, i, j| {
        if at % 3 == 1 && j == empty { 0.0 } else { dense.at(at, i, j) }
    });
    let input = a.placed(rng, dtype, device)?;
    let WithStatus { values: Lu { factors, pivots }, status } = input.lu_factor_ex()?;
    assert_eq!((pivots.shape(), status.shape()), (&[batch, &[steps]].concat()[..], batch));
    for (at, status) in status.to_vec::<i32>()?.into_iter().enumerate() {
        assert_eq!(status as usize, if at % 3 == 1 && empty < steps { empty + 1 } else { 0 });
    }

    let (factors, pivots) = (Host::of(&factors)?, pivots.to_vec::<i32>()?);
    let lower = Host::from_fn(batch, [m, steps], |at, i, j| {
        if i > j { factors.at(at, i, j) } else { f64::from(i == j) }
    });
    let upper =
        Host::from_fn(batch, [steps, n], |at, i, j| if i > j { 0.0 } else { factors.at(at, i, j) });
    assert!(lower.largest() <= 1.0 + epsilon(dtype));
    let mut exchanged = a.clone();
    for (step, &pivot) in pivots.iter().enumerate() {
        let [row, other] =
            [step % steps, pivot as usize - 1].map(|row| (step / steps * m + row) * n);
        (0..n).for_each(|column| exchanged.elements.swap(row + column, other + column));
    }
    let tolerance = epsilon(dtype) * steps as f64 * upper.largest();
    lower.times(&upper, batch).assert_near(&exchanged, tolerance, (dtype, input.layout()));
    Ok(())
}

fn small_factors(device: Device) -> Result<()> {
    for_seeds(80, |rng| {
        let [m, n] =
            [(); 2].map(|()| pick(rng, &[0, 1, 2, 3, 4, 5, 8, 9, 11, 12, 13, 16, 17, 32, 33]));
        let (batch, n) = (pick(rng, &BATCHES[..if m > 13 { 4 } else { 6 }]), pick(rng, &[m, n]));
        check_factors(rng, device, batch, [m, n])
    })
}

fn large_factors(device: Device) -> Result<()> {
    let cases = [
        (3, [70, 70]),
        (2, [600, 20]),
        (2, [20, 600]),
        (1, [250, 250]),
        (5, [245, 245]),
        (3, [2000, 40]),
        (2, [40, 2000]),
        (4, [1800, 50]),
    ];
    let mut rng = Rng::with_seed(0);
    cases
        .into_iter()
        .try_for_each(|(count, sizes)| check_factors(&mut rng, device, &[count], sizes))
}

/// Solves in every way, with batches that broadcast.
fn check_solves(
    rng: &mut Rng,
    device: Device,
    batch: &[usize],
    [n, count]: [usize; 2],
) -> Result<()> {
    let dtype = real(rng);
    let mut shapes = [[batch, &[n, n]].concat(), [batch, &[n, count]].concat()];
    let shared = rng.usize(..2);
    shapes[shared] = broadcasting_to(rng, batch, &[[n, n], [n, count]][shared]);
    let [a, b] = shapes.map(|shape| Host::random(rng, &shape, dtype));
    let (matrices, sides) = (a.placed(rng, dtype, device)?, b.placed(rng, dtype, device)?);
    let assert_solves = |a: &Host, x: Tensor, b: &Host, what| {
        let x = Host::of(&x).unwrap();
        let tolerance = 8.0 * epsilon(dtype) * n as f64 * (1.0 + x.largest());
        a.times(&x, x.batch()).assert_near(
            &b.broadcast(&x.shape),
            tolerance,
            (what, matrices.layout(), sides.layout()),
        );
    };
    if b.shape != a.shape[..a.shape.len() - 1] {
        assert_solves(&a, matrices.solve(&sides)?, &b, "solve");
    }
    assert_solves(&a, matrices.inv()?, &Host::identity(&[], n), "inv");

    let Lu { factors, pivots } = matrices.lu_factor()?;
    let bits = crate::support::to_bits(&pivots)?;
    let pivots = Placement::random(rng, pivots.shape()).tensor(&bits, DType::I32, device)?;
    let lu = Lu { factors: Host::of(&factors)?.placed(rng, dtype, device)?, pivots };
    let (plain, rows) = (SolveOptions::default(), sides.transpose(-1, -2)?);
    assert_solves(&a, sides.lu_solve(&lu)?, &b, "lu_solve");
    assert_solves(&a.transposed(), sides.lu_solve_with(&lu, plain.adjoint())?, &b, "adjoint");
    assert_solves(
        &a.transposed(),
        rows.lu_solve_with(&lu, plain.right())?.transpose(-1, -2)?,
        &b,
        "right",
    );
    assert_solves(
        &a,
        rows.lu_solve_with(&lu, plain.right().adjoint())?.transpose(-1, -2)?,
        &b,
        "both",
    );
    Ok(())
}

fn small_solves(device: Device) -> Result<()> {
    for_seeds(40, |rng| {
        let sizes = [pick(rng, &[0, 1, 2, 3, 4, 8, 13]), pick(rng, &[0, 1, 1, 2, 5, 131])];
        let batch = pick(rng, &BATCHES[..if sizes[1] > 5 { 3 } else { 6 }]);
        check_solves(rng, device, batch, sizes)
    })
}

fn large_solves(device: Device) -> Result<()> {
    let mut cases =
        vec![(&[][..], [40, 140]), (&[2, 2], [33, 1]), (&[17], [20, 130]), (&[], [100, 1])];
    if device != Device::Cpu {
        // Only these are large enough for cuBLAS.
        cases.extend([
            (&[][..], [250, 3]),
            (&[2], [245, 20]),
            (&[3, 3], [100, 230]),
            (&[], [512, 2]),
        ]);
    }
    let mut rng = Rng::with_seed(0);
    cases.into_iter().try_for_each(|(batch, sizes)| check_solves(&mut rng, device, batch, sizes))
}

fn determinants(device: Device) -> Result<()> {
    for (count, size) in [(1, 0), (2, 1), (20, 3), (9, 14), (2, 50)] {
        // Row i of a triangular matrix, moved down by the matrix's number, in a cycle.
        let element = |at: usize, row: usize, column| match (row + at) % size {
            row if row == column => 2.0,
            row => f64::from(row < column) / 4.0,
        };
        let a = Host::from_fn(&[count], [size; 2], element);
        let sign = |at: usize| if at * (size + 1) % 2 == 1 { -1.0 } else { 1.0 };
        let wanted: Vec<_> = (0..count).map(|at| sign(at) * 2f64.powi(size as i32)).collect();
        assert_eq!(on(device, &a.elements, &a.shape)?.det()?.to_vec::<f64>()?, wanted);
    }
    assert_eq!(on(device, &[0.3f32, 0.7, 0.3, 0.7], &[2, 2])?.det()?.item::<f32>()?, 0.0);
    Ok(())
}

fn repeated_rows_cancel_at_any_scale(device: Device) -> Result<()> {
    let mut rng = Rng::with_seed(0);
    let scales = [
        (DType::F32, 0),
        (DType::F32, -135),
        (DType::F32, 120),
        (DType::F64, 0),
        (DType::F64, -1020),
        (DType::F64, 1010),
    ];
    for (size, (dtype, exponent)) in
        [2, 8, 11, 20].into_iter().flat_map(|size| scales.map(|it| (size, it)))
    {
        let (dense, scale) =
            (Host::random(&mut rng, &[30, size, size], dtype), 2f64.powi(exponent));
        let a = Host::from_fn(&[30], [size; 2], |at, row, column| {
            scale * dense.at(at, row.max(1), column)
        });
        let WithStatus { values, status } = a.placed(&mut rng, dtype, device)?.lu_factor_ex()?;
        assert!(
            status.to_vec::<i32>()?.iter().all(|&status| status > 0),
            "{size} {dtype} {exponent}"
        );
        assert!(Host::of(&values.factors)?.elements.iter().all(|element| element.is_finite()));
    }
    Ok(())
}

fn very_many_systems(device: Device) -> Result<()> {
    let reversal =
        Host::from_fn(&[], [12; 2], |_, row, column| 2.0 * f64::from(row + column == 11));
    let reversal: Vec<_> = reversal.elements.iter().map(|&element| element as f32).collect();
    let mut a = on(device, &reversal, &[12, 12])?.expand(&[256, 256, 12, 12])?.contiguous()?;
    let solution = a.solve(&Tensor::full(&[256, 256, 12], 6f32, device)?)?;
    assert!(solution.to_vec::<f32>()?.iter().all(|&element| element == 3.0));
    for matrix in [[255, 255], [200, 7]] {
        a.view_mut()?.select(0, matrix[0])?.select(0, matrix[1])?.select(1, 4)?.fill(0f32)?;
    }
    assert_eq!(
        a.lu_factor().unwrap_err().fault(),
        Some(&Fault::Singular { matrix: vec![200, 7], pivot: 5 })
    );
    Ok(())
}

fn bad_pivots_are_reported(device: Device) -> Result<()> {
    let (factors, sides) =
        (Tensor::full(&[2, 3, 3], 1f32, device)?, Tensor::full(&[3], 1f32, device)?);
    for bad in [7, 4, 0, -1, i32::MIN, i32::MAX] {
        let lu =
            Lu { factors: factors.clone(), pivots: on(device, &[1, 2, 3, 3, bad, bad], &[2, 3])? };
        assert_eq!(
            sides.lu_solve(&lu).unwrap_err().fault(),
            Some(&Fault::Pivot { matrix: vec![1], position: 2 })
        );
        let solved = sides.lu_solve_ex(&lu, SolveOptions::default().adjoint())?;
        assert_eq!(solved.status.to_vec::<i32>()?, [0, 2]);
    }
    Ok(())
}

fn bad_systems_are_refused(device: Device) -> Result<()> {
    let zeros = |shape: &[usize]| Tensor::zeros(shape, DType::F32, device).unwrap();
    let message = |result: Result<Tensor>| result.unwrap_err().to_string();
    assert!(message(zeros(&[2, 2]).inv()).starts_with("inv: matrix [] of the batch is singular"));
    assert!(message(zeros(&[2, 2]).solve(&zeros(&[2]))).contains("singular"));
    assert!(message(zeros(&[2, 3]).det()).contains("a square matrix"));
    assert!(message(zeros(&[2, 2]).solve(&zeros(&[3, 1]))).contains("as many rows"));
    assert!(message(zeros(&[2, 2]).solve(&zeros(&[]))).contains("must be a vector"));
    assert!(message(Tensor::zeros(&[2, 2], DType::F16, device)?.inv()).contains("f32 or f64"));
    let lu = Lu { factors: zeros(&[2, 2]), pivots: on(device, &[1], &[1])? };
    assert!(message(zeros(&[2]).lu_solve(&lu)).contains("`pivots` has shape [1]"));
    let tall = zeros(&[1]).expand(&[1 << 31, 1])?.lu_factor().unwrap_err();
    assert!(matches!(tall.fault(), Some(Fault::MatrixTooLarge { .. })));
    Ok(())
}

#[test]
fn results_do_not_depend_on_the_thread_count() -> Result<()> {
    let a = Host::random(&mut Rng::with_seed(0), &[300, 300], DType::F64);
    let a = on(Device::Cpu, &a.elements, &a.shape)?;
    let on_threads = |count| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(count).build().unwrap();
        pool.install(|| a.mm(&a)?.inv()?.to_vec::<f64>())
    };
    assert!(on_threads(1)? == on_threads(3)?);
    Ok(())
}

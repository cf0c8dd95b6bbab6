use fastrand::Rng;
use ordinate::{DType, Device, Fault, ProductOptions, Result, Tensor, bf16};

use super::reference::{Host, broadcasting_to, epsilon};
use crate::support::{Placement, for_seeds, from_bits, on, pick, to_bits};

on_both_devices!(
    tiny_products,
    medium_products,
    products_in_tiles,
    every_form,
    a_bias_on_either_side,
    repeated_rows_and_columns,
    a_scale_of_zero_reads_nothing,
    halves_add_up_in_f32,
    f32_stays_f32,
    bad_products_are_refused
);

/// An in-place product of random layouts, scales and broadcasts, whose output's gaps are watched.
fn check(rng: &mut Rng, device: Device, batch: &[usize], [m, n, k]: [usize; 3]) -> Result<()> {
    let dtype = pick(rng, &DType::FLOATS);
    let mut shapes = [[batch, &[m, k]].concat(), [batch, &[k, n]].concat()];
    let shared = rng.usize(..2);
    shapes[shared] = broadcasting_to(rng, batch, &[[m, k], [k, n]][shared]);
    let [a, b] = shapes.map(|shape| Host::random(rng, &shape, dtype));
    let c = Host::random(rng, &[batch, &[m, n]].concat(), dtype);
    let (alpha, beta) = (pick(rng, &[1.0, 1.0, -0.5, 0.0]), pick(rng, &[0.0, 1.0, 2.0]));
    let (left, right) = (a.placed(rng, dtype, device)?, b.placed(rng, dtype, device)?);
    let placement = Placement::random(rng, &c.shape);
    let mut output = placement.tensor(&c.bits(dtype), dtype, device)?;
    output.view_mut()?.add_matmul(
        &left,
        &right,
        ProductOptions::default().alpha(alpha).beta(beta),
    )?;

    let what = (dtype, alpha, beta, left.layout(), right.layout(), &placement);
    let mut wanted = a.times(&b, batch);
    let tolerance = |wanted: &Host| {
        epsilon(dtype) * wanted.largest() + epsilon(dtype).min(epsilon(DType::F32)) * (4 * k) as f64
    };
    Host::of(&left.matmul(&right)?)?.assert_near(&wanted, tolerance(&wanted), what);
    for (sum, addend) in wanted.elements.iter_mut().zip(&c.elements) {
        *sum = alpha * *sum + beta * addend;
    }
    Host::of(&output)?.assert_near(&wanted, tolerance(&wanted), what);
    placement.assert_holds(&output, &to_bits(&output)?, what)
}

fn tiny_products(device: Device) -> Result<()> {
    for_seeds(150, |rng| {
        let batch = pick(rng, &[&[][..], &[0], &[3], &[37], &[3, 20], &[17, 1, 2], &[270]]);
        let sizes = [(); 3].map(|()| pick(rng, &[0, 1, 1, 2, 3, 3, 4, 4, 5, 8]));
        check(rng, device, batch, sizes)
    })
}

fn medium_products(device: Device) -> Result<()> {
    for_seeds(100, |rng| {
        let batch = pick(rng, &[&[][..], &[1], &[3], &[2, 3], &[2, 1, 2]]);
        let [m, n] = [(); 2].map(|()| pick(rng, &[1, 2, 9, 16, 33]));
        let k = pick(rng, &[1, 8, 9, 16, 17, 18, 24, 40]);
        check(rng, device, batch, [m, n, k])
    })
}

fn products_in_tiles(device: Device) -> Result<()> {
    for (seed, sizes) in [[301, 170, 180], [1, 900, 700], [1100, 1, 600]].into_iter().enumerate() {
        check(&mut Rng::with_seed(seed as u64), device, &[], sizes)?;
    }
    Ok(())
}

fn every_form(device: Device) -> Result<()> {
    for_seeds(12, |rng| {
        let [m, n, k] = [(); 3].map(|()| pick(rng, &[1, 3, 20]));
        let (dtype, options) =
            (pick(rng, &DType::FLOATS), ProductOptions::default().alpha(2.0).beta(-1.0));
        let [a, b, c] =
            [&[2, m, k][..], &[2, k, n], &[2, m, n]].map(|shape| Host::random(rng, shape, dtype));
        let product = a.times(&b, &[2]);
        let added = |term: &dyn Fn(usize, usize, usize) -> f64| {
            Host::from_fn(&[2], [m, n], |at, i, j| 2.0 * term(at, i, j) - c.at(at, i, j))
        };
        let sum = added(&|at, i, j| product.at(at, i, j));
        let outer = added(&|at, i, j| a.at(at, i, 0) * b.at(at, 0, j));
        let [a, b, c] = [
            a.placed(rng, dtype, device)?,
            b.placed(rng, dtype, device)?,
            c.placed(rng, dtype, device)?,
        ];
        let (matrix, other, addend) = (a.select(0, 0)?, b.select(0, 0)?, c.select(0, 0)?);
        let (row, column) = (matrix.select(0, 0)?, other.select(1, 0)?);
        let (firsts, tops) = (matrix.select(1, 0)?, other.select(0, 0)?);
        // Each result is a corner of the whole: its shape, and how far it reaches along each dim.
        for (got, whole, shape, [count, rows, columns]) in [
            (a.bmm(&b)?, &product, &[2, m, n][..], [2, m, n]),
            (matrix.mm(&other)?, &product, &[m, n], [1, m, n]),
            (matrix.mv(&column)?, &product, &[m], [1, m, 1]),
            (row.matmul(&other)?, &product, &[n], [1, 1, n]),
            (row.dot(&column)?, &product, &[], [1, 1, 1]),
            (c.baddbmm(&a, &b, options)?, &sum, &[2, m, n], [2, m, n]),
            (addend.addmm(&matrix, &other, options)?, &sum, &[m, n], [1, m, n]),
            (addend.select(1, 0)?.addmv(&matrix, &column, options)?, &sum, &[m], [1, m, 1]),
            (addend.addr(&firsts, &tops, options)?, &outer, &[m, n], [1, m, n]),
        ] {
            assert_eq!((got.shape(), got.dtype()), (shape, dtype));
            let wanted = Host::from_fn(&[count], [rows, columns], |at, i, j| whole.at(at, i, j));
            Host::of(&got)?.assert_near(&wanted, 40.0 * epsilon(dtype), shape);
        }
        Ok(())
    })
}

fn a_bias_on_either_side(device: Device) -> Result<()> {
    for_seeds(24, |rng| {
        let ([m, n, k], dtype) =
            ([(); 3].map(|()| pick(rng, &[24, 32, 35])), pick(rng, &DType::FLOATS));
        let sizes = [[m, k], [k, n], pick(rng, &[[1, n], [1, n], [m, 1]])];
        let [a, b, bias] = sizes.map(|sizes| Host::random(rng, &sizes, dtype));
        let mut aligned = |it: &Host| match rng.bool() {
            true => from_bits(&it.bits(dtype), dtype, &it.shape, device),
            false => {
                from_bits(&it.transposed().bits(dtype), dtype, &it.transposed().shape, device)?
                    .transpose(0, 1)
            }
        };
        let got = aligned(&bias)?.addmm(
            &aligned(&a)?,
            &aligned(&b)?,
            ProductOptions::default().alpha(0.5),
        )?;
        let (product, bias) = (a.times(&b, &[]), bias.broadcast(&[m, n]));
        let wanted =
            Host::from_fn(&[], [m, n], |_, i, j| 0.5 * product.at(0, i, j) + bias.at(0, i, j));
        Host::of(&got)?.assert_near(&wanted, 20.0 * epsilon(dtype), (dtype, sizes));
        Ok(())
    })
}

fn repeated_rows_and_columns(device: Device) -> Result<()> {
    for size in [3, 40] {
        let steps: Vec<_> = (0..2 * size).map(|at| at as f32).collect();
        let steps = on(device, &steps, &[2 * size])?;
        let (windows, bias) =
            (steps.unfold(0, size, 1)?.narrow(0, 0, size)?, steps.narrow(0, 0, size)?);
        let rows = bias.expand(&[size as isize; 2])?;
        let got = bias.addmm(&windows, &rows, ProductOptions::default())?;
        let element = |_, i, j| (j + (0..size).map(|k| (i + k) * j).sum::<usize>()) as f64;
        Host::of(&got)?.assert_near(&Host::from_fn(&[], [size; 2], element), 0.0, size);
    }
    Ok(())
}

fn a_scale_of_zero_reads_nothing(device: Device) -> Result<()> {
    fn check<T: ordinate::Element>(device: Device, [one, nan]: [T; 2]) -> Result<()> {
        for (count, size) in [(1, 2), (20, 3), (2, 40)] {
            let shape = [count, size, size];
            let (ones, nans) =
                (Tensor::full(&shape, one, device)?, Tensor::full(&shape, nan, device)?);
            let all = |got: Tensor, wanted: usize| {
                let got = Host::of(&got).unwrap();
                assert!(got.elements.iter().all(|&it| it == wanted as f64), "{shape:?}: {got:?}");
            };
            let (alone, options) = (ProductOptions::default().beta(0.0), ProductOptions::default());
            let (matrix, vector) = (ones.select(0, 0)?, ones.select(0, 0)?.select(0, 0)?);
            all(nans.baddbmm(&ones, &ones, alone)?, size);
            all(nans.select(0, 0)?.addmm(&matrix, &matrix, alone)?, size);
            all(nans.select(0, 0)?.select(0, 0)?.addmv(&matrix, &vector, alone)?, size);
            all(nans.select(0, 0)?.addr(&vector, &vector, alone)?, 1);
            all(ones.baddbmm(&nans, &nans, options.alpha(0.0).beta(3.0))?, 3);
            all(nans.baddbmm(&nans, &nans, alone.alpha(0.0))?, 0);
            let (left, right) = (nans.narrow(2, 0, 0)?, nans.narrow(1, 0, 0)?);
            all(ones.baddbmm(&left, &right, options.alpha(f64::NAN).beta(2.0))?, 2);
            let mut old = nans.clone();
            old.view_mut()?.add_matmul(&ones, &ones, alone)?;
            all(old, size);
        }
        Ok(())
    }
    check(device, [1.0, f32::NAN])?;
    check(device, [1.0, f64::NAN])?;
    check(device, [bf16::ONE, bf16::NAN])
}

fn halves_add_up_in_f32(device: Device) -> Result<()> {
    let ones = Tensor::full(&[2, 1 << 15], bf16::ONE, device)?;
    assert_eq!(ones.mm(&ones.transpose(0, 1)?)?.to_vec::<bf16>()?, [bf16::from_f32(32768.0); 4]);
    let row = Tensor::full(&[3 << 20], bf16::ONE, device)?;
    assert_eq!(row.dot(&row)?.item::<bf16>()?.to_f32(), (3 << 20) as f32);
    Ok(())
}

fn f32_stays_f32(device: Device) -> Result<()> {
    let fine = 1.0 + 2f32.powi(-14);
    let (a, ones) =
        (Tensor::full(&[256, 256], fine, device)?, Tensor::full(&[256, 256], 1f32, device)?);
    assert!(a.mm(&ones)?.to_vec::<f32>()?.iter().all(|&sum| sum == 256.0 * fine));
    let coarse = a.matmul_with(&ones, ProductOptions::default().allow_tf32())?;
    assert!(coarse.to_vec::<f32>()?.iter().all(|sum| (256.0..=256.0 * fine).contains(sum)));
    Ok(())
}

fn bad_products_are_refused(device: Device) -> Result<()> {
    let zeros = |shape: &[usize]| Tensor::zeros(shape, DType::F32, device).unwrap();
    let message = |result: Result<Tensor>| result.unwrap_err().to_string();
    let (matrix, options) = (zeros(&[2, 3]), ProductOptions::default());
    assert!(message(matrix.mm(&matrix)).starts_with("mm: shapes [2, 3] and [2, 3]"));
    assert!(message(matrix.mv(&matrix)).starts_with("mv: `vec` has shape [2, 3]"));
    assert!(message(zeros(&[]).matmul(&matrix)).starts_with("matmul: `input` has shape []"));
    assert!(message(zeros(&[1, 2, 2]).bmm(&zeros(&[3, 2, 2]))).contains("as many matrices"));
    assert!(message(zeros(&[2, 2, 2]).matmul(&zeros(&[3, 2, 2]))).contains("must broadcast"));
    assert!(
        message(matrix.addmm(&matrix, &zeros(&[3, 2]), options)).contains("does not broadcast")
    );
    assert!(message(zeros(&[2]).dot(&Tensor::zeros(&[2], DType::F64, device)?)).contains("is f64"));
    let integers = Tensor::zeros(&[2], DType::I32, device)?;
    assert!(message(integers.dot(&integers)).contains("is i32"));
    let error = matrix.matmul_into(&zeros(&[3]), zeros(&[3]).view_mut()?).unwrap_err();
    assert!(matches!(error.fault(), Some(Fault::Shape { argument: "out", .. })));
    let endless = zeros(&[1]).expand(&[1 << 40])?;
    assert!(message(zeros(&[]).addr(&endless, &endless, options)).contains("overflows"));
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn huge_products_pass_32_bits() -> Result<()> {
    let (device, count) = (Device::Cuda(0), (1 << 22) + 3);
    for depth in [1, 32] {
        let mut left = Tensor::full(&[count, 32, depth], bf16::ONE, device)?;
        left.view_mut()?.select(0, -1)?.fill(bf16::from_f32(2.0))?;
        let product = left.bmm(&left.transpose(1, 2)?)?;
        let corners = product.narrow(0, -2, 2)?.select(1, -1)?.select(1, -1)?;
        assert_eq!(Host::of(&corners)?.elements, [depth as f64, 4.0 * depth as f64]);
    }
    let long = Tensor::zeros(&[1], DType::F32, device)?.expand(&[1 << 32])?;
    assert!(matches!(long.dot(&long).unwrap_err().fault(), Some(Fault::MatrixTooLarge { .. })));
    Ok(())
}

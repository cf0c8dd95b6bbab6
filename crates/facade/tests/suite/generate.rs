//! Ranges against exact arithmetic, and random numbers against their distributions and the CPU's.

use ordinate::{DType, DType::*, Device, Fault, Result, Scalar, Tensor};

use crate::support::{for_seeds, nearest, pick, rank_of, to_bits, to_float};

on_both_devices! {
    ones_and_identities, integer_ranges_are_exact, float_ranges_come_from_their_indices, powers,
    random_numbers_have_their_distributions, bad_ranges_are_refused,
    #[ignore = "needs 5 GB of memory"] huge_ranges,
}

fn floats(tensor: Result<Tensor>) -> Result<Vec<f64>> {
    let tensor = tensor?;
    Ok(to_bits(&tensor)?.into_iter().map(|bits| to_float(bits, tensor.dtype())).collect())
}

fn integers(tensor: Result<Tensor>) -> Result<Vec<i128>> {
    let tensor = tensor?;
    Ok(to_bits(&tensor)?.into_iter().map(|bits| rank_of(bits, tensor.dtype(), false)).collect())
}

fn ones_and_identities(device: Device) -> Result<()> {
    for &dtype in DType::ALL {
        assert_eq!(floats(Tensor::ones(&[3], dtype, device))?, [1.0; 3]);
        assert_eq!(floats(Tensor::eye(3, 2, dtype, device))?, [1.0, 0.0, 0.0, 1.0, 0.0, 0.0]);
        assert_eq!(Tensor::eye(0, 4, dtype, device)?.shape(), [0, 4]);
    }
    Ok(())
}

fn integer_ranges_are_exact(device: Device) -> Result<()> {
    for_seeds(60, |rng| {
        let dtype = pick(rng, &[U8, U16, U32, U64, I8, I16, I32, I64]);
        let [start, end] =
            [(); 2].map(|()| rank_of(rng.u64(..) >> (64 - 8 * dtype.size()), dtype, false));
        let len = pick(rng, &[0, 1, 2, 7, 301, 5000]);
        let gaps = len.max(2) as i128 - 1;
        let wanted: Vec<_> =
            (0..len as i128).map(|at| (start * gaps + (end - start) * at) / gaps).collect();
        let (first, last) = (Scalar::Integer(start), Scalar::Integer(end));
        assert_eq!(integers(Tensor::linspace(first, last, len, dtype, device))?, wanted);

        let step = (end - start) / (gaps + 2) + if end < start { -1 } else { 1 };
        let wanted =
            (0..).map(|at| start + at * step).take_while(|at| (end - at).signum() == step.signum());
        let found = integers(Tensor::arange(first, last, Scalar::Integer(step), dtype, device))?;
        assert_eq!(found, wanted.collect::<Vec<_>>());
        Ok(())
    })?;
    let wide = integers(Tensor::linspace(-i32::MAX, i32::MAX, 10, I32, device))?;
    assert!(wide.windows(2).all(|pair| (477_218_588..=477_218_589).contains(&(pair[1] - pair[0]))));
    assert_eq!(integers(Tensor::arange(254, 256, 1, U8, device))?, [254, 255]);
    assert_eq!(integers(Tensor::arange(0, 2.5, 1, I8, device))?, [0, 1, 2]);
    Ok(())
}

fn float_ranges_come_from_their_indices(device: Device) -> Result<()> {
    for dtype in DType::FLOATS {
        let rounded = |value: f64| to_float(nearest(value, dtype), dtype);
        let wanted: Vec<_> = (0..5003).map(|at| rounded(0.1f64.mul_add(at.into(), -3.0))).collect();
        assert_eq!(floats(Tensor::arange(-3, 497.25, 0.1, dtype, device))?, wanted);
        let wanted: Vec<_> = (0..=4096).map(|at| rounded(1.0 - f64::from(at) / 1024.0)).collect();
        assert_eq!(floats(Tensor::linspace(1, -3, 4097, dtype, device))?, wanted);
        let falling = floats(Tensor::linspace(0.0004, 0, 204, dtype, device))?;
        assert_eq!([falling[0], falling[203]], [rounded(0.0004), 0.0]);
        assert_eq!(floats(Tensor::linspace(2, 9, 1, dtype, device))?, [2.0]);
    }
    let widest = floats(Tensor::linspace(f64::MIN, f64::MAX, 3, F64, device))?;
    assert_eq!(widest, [f64::MIN, 0.0, f64::MAX]);
    Ok(())
}

fn powers(device: Device) -> Result<()> {
    assert_eq!(integers(Tensor::logspace(1, 2, 2, 10, I32, device))?, [10, 100]);
    let wanted: Vec<_> = (0..19).map(|at| 10i128.pow(at)).collect();
    assert_eq!(integers(Tensor::logspace(0, 18, 19, 10, I64, device))?[..14], wanted[..14]);
    let thirds = integers(Tensor::logspace(0, 3, 10, 8, U16, device))?;
    assert_eq!(thirds, (0..10).map(|at| 1 << at).collect::<Vec<_>>());
    for (at, power) in
        floats(Tensor::logspace(-8, 8, 4097, 3, F64, device))?.into_iter().enumerate()
    {
        assert!((power / 3f64.powf(at as f64 / 256.0 - 8.0) - 1.0).abs() < 1e-15);
    }
    Ok(())
}

fn random_numbers_have_their_distributions(device: Device) -> Result<()> {
    const LEN: usize = 140_001;
    let mean =
        |values: &[f64], power| values.iter().map(|x| x.powi(power)).sum::<f64>() / LEN as f64;
    for dtype in DType::FLOATS {
        let uniform = floats(Tensor::rand(&[LEN], 1 << 40, dtype, device))?;
        assert!(uniform.iter().all(|x| (0.0..1.0).contains(x)));
        assert!(
            (mean(&uniform, 1) - 0.5).abs() < 0.006
                && (mean(&uniform, 2) - 1.0 / 3.0).abs() < 0.006
        );
        assert!(uniform == floats(Tensor::rand(&[LEN], 1 << 40, dtype, Device::Cpu))?);
        assert_eq!(uniform[..6], floats(Tensor::rand(&[2, 3], 1 << 40, dtype, device))?);
        assert_ne!(uniform[..6], floats(Tensor::rand(&[2, 3], 0, dtype, device))?);

        let normal = floats(Tensor::randn(&[LEN], 3, dtype, device))?;
        for (power, moment, error) in [(1, 0.0, 0.01), (2, 1.0, 0.02), (4, 3.0, 0.1)] {
            assert!((mean(&normal, power) - moment).abs() < error, "moment {power} of {dtype}");
        }
        let products: Vec<_> = normal.windows(2).map(|pair| pair[0] * pair[1]).collect();
        assert!(mean(&products, 1).abs() < 0.01);
        let rounding = 64.0 * 0.5f64.powi(dtype.significand_bits() as i32);
        let on_cpu = floats(Tensor::randn(&[LEN], 3, dtype, Device::Cpu))?;
        assert!(normal.iter().zip(on_cpu).all(|(here, there)| (here - there).abs() <= rounding));
    }
    Ok(())
}

fn bad_ranges_are_refused(device: Device) -> Result<()> {
    let fault = |result: Result<Tensor>| result.unwrap_err().fault().cloned().unwrap();
    for (end, step) in [(1.0, 0.0), (0.0, 0.0), (-1.0, 1.0), (f64::INFINITY, 1.0), (1.0, f64::NAN)]
    {
        assert!(matches!(fault(Tensor::arange(0, end, step, F32, device)), Fault::Steps { .. }));
    }
    assert!(matches!(fault(Tensor::arange(0, 1e30, 1, I64, device)), Fault::Overflow { .. }));
    assert!(matches!(
        fault(Tensor::arange(0, 257, 1, U8, device)),
        Fault::Scalar { argument: "end", .. }
    ));
    assert!(matches!(fault(Tensor::linspace(0.5, 2, 3, I32, device)), Fault::Scalar { .. }));
    assert!(matches!(fault(Tensor::logspace(0, 3, 4, 10, U8, device)), Fault::Scalar { .. }));
    assert!(matches!(fault(Tensor::rand(&[1], 0, I32, device)), Fault::DType { .. }));
    assert!(matches!(fault(Tensor::arange(0, 1, 1, Bool, device)), Fault::DType { .. }));
    Ok(())
}

fn huge_ranges(device: Device) -> Result<()> {
    let gaps = 255 * 17_000_000;
    let row = Tensor::linspace(0, 255, gaps + 1, U8, device)?;
    assert_eq!(row.narrow(0, 254 * 17_000_000 - 1, 2)?.to_vec::<u8>()?, [253, 254]);
    assert_eq!(row.narrow(0, -2, 2)?.to_vec::<u8>()?, [254, 255]);
    Ok(())
}

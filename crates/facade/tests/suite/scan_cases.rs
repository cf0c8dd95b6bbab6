//! The rules of scans and softmax, one by one.

use fastrand::Rng;
use ordinate::{DType, Device, Fault, Result, ScanOptions, Tensor, bf16};

use crate::support::{on, to_bits};

on_both_devices! {
    strides_and_wide_totals,
    scalars_and_bools,
    elements_are_cast_first,
    ties_zeros_and_nans,
    a_zero_outlasts_factors_that_overflow,
    odd_rows_of_a_softmax,
    errors_grow_slowly_along_every_dim,
    a_row_has_the_same_bits_among_any_others,
    long_chains_of_columns,
    bad_options_are_refused,
    #[ignore = "needs 10 GB of memory"] huge_rows_and_tensors,
}

fn strides_and_wide_totals(device: Device) -> Result<()> {
    let turned = on(device, &[1, 2, 3, 4], &[2, 2])?.transpose(0, 1)?;
    assert_eq!(turned.cumsum(1)?.to_vec::<i64>()?, [1, 4, 2, 6]);
    assert_eq!(on(device, &[10_000; 3], &[3])?.cumprod(0)?.to_vec::<i64>()?[2], 10i64.pow(12));
    let repeated = on(device, &[2u64], &[1])?.expand(&[3])?;
    assert_eq!(repeated.cumsum(0)?.to_vec::<u64>()?, [2, 4, 6]);
    Ok(())
}

fn scalars_and_bools(device: Device) -> Result<()> {
    let alone = on(device, &[true], &[])?;
    assert_eq!((alone.cumsum(0)?.rank(), alone.cumsum(-1)?.item::<i64>()?), (0, 1));
    assert_eq!(alone.cummin(0)?.indices.item::<i64>()?, 0);
    assert_eq!(on(device, &[-3.0], &[])?.softmax(0)?.item::<f64>()?, 1.0);
    Ok(())
}

fn elements_are_cast_first(device: Device) -> Result<()> {
    let to = |dtype| ScanOptions::dim(0).dtype(dtype);
    let floats = on(device, &[1.9f32, 1e9, -2.5], &[3])?;
    assert_eq!(floats.cumsum(to(DType::I8))?.to_vec::<i8>()?, [1, -128, 126]);
    assert_eq!(floats.cumsum(to(DType::F64))?.to_vec::<f64>()?[1], 1e9 + f64::from(1.9f32));
    let integers = on(device, &[-3i16, -3], &[2])?;
    assert_eq!(integers.cumprod(to(DType::F32).exclusive())?.to_vec::<f32>()?, [1.0, -3.0]);
    assert_eq!(integers.cumsum(to(DType::U64))?.to_vec::<u64>()?[1], -6i64 as u64);
    assert_eq!(integers.softmax(to(DType::F32))?.to_vec::<f32>()?, [0.5; 2]);
    Ok(())
}

fn ties_zeros_and_nans(device: Device) -> Result<()> {
    let row = [-0.0, 0.0, -1.0, 2.0, -f32::NAN, f32::INFINITY, f32::NAN];
    let x = on(device, &row, &[7])?;
    for (found, indices) in
        [(x.cummax(0)?, [0, 1, 1, 3, 4, 4, 6]), (x.cummin(0)?, [0, 1, 2, 2, 4, 4, 6])]
    {
        assert_eq!(found.indices.to_vec::<i64>()?, indices);
        assert_eq!(
            to_bits(&found.values)?,
            indices.map(|at| u64::from(row[at as usize].to_bits()))
        );
    }
    Ok(())
}

fn a_zero_outlasts_factors_that_overflow(device: Device) -> Result<()> {
    let row: Vec<_> = (0..100_000).map(|at| at as f32).collect();
    assert!(on(device, &row, &[row.len()])?.cumprod(0)?.to_vec::<f32>()?.iter().all(|&x| x == 0.0));
    Ok(())
}

fn odd_rows_of_a_softmax(device: Device) -> Result<()> {
    for len in [3, 100, 70_000] {
        let mut rows = vec![f32::NEG_INFINITY; 4 * len];
        (rows[len - 1], rows[2 * len + 1], rows[3 * len + 1]) = (-1e30, f32::INFINITY, f32::NAN);
        let found = on(device, &rows, &[4, len])?.softmax(1)?.to_vec::<f32>()?;
        assert!(found[..len - 1].iter().all(|&x| x == 0.0) && found[len - 1] == 1.0);
        assert!(found[len..].iter().all(|x| x.is_nan()));
    }
    Ok(())
}

fn errors_grow_slowly_along_every_dim(device: Device) -> Result<()> {
    let len = 1 << 20;
    for (shape, dim) in [([2, len], 1), ([len, 2], 0)] {
        let last = |x: Tensor| x.cumsum(dim)?.select(dim, -1)?.select(0, 1);
        let sum = last(Tensor::full(&shape, 0.1f32, device)?)?.item::<f32>()?;
        assert!((sum / (0.1 * len as f32) - 1.0).abs() < 4e-6, "{sum}");
        let sum = last(Tensor::full(&shape, bf16::ONE, device)?)?.item::<bf16>()?;
        assert_eq!(sum.to_f32(), len as f32);
    }
    Ok(())
}

fn a_row_has_the_same_bits_among_any_others(device: Device) -> Result<()> {
    let mut rng = Rng::with_seed(0);
    for (rows, len) in [(999, 7), (300, 32), (300, 45), (40, 1001), (5, 70_001)] {
        let elements: Vec<_> = (0..rows * len).map(|_| rng.f32() - 0.4).collect();
        let x = on(device, &elements, &[rows, len])?;
        let all = x.cumsum(-1)?;
        let column_major = x.transpose(0, 1)?.contiguous()?.transpose(0, 1)?;
        assert!(to_bits(&column_major.cumsum(-1)?)? == to_bits(&all)?);
        for row in [0, 3, -1] {
            assert!(to_bits(&x.select(0, row)?.cumsum(-1)?)? == to_bits(&all.select(0, row)?)?);
        }
    }
    Ok(())
}

/// Wide columns have few runs to a tile, so the tree over their tiles is deep.
fn long_chains_of_columns(device: Device) -> Result<()> {
    let (len, columns) = (9000, 70);
    let ones = Tensor::full(&[len, columns], 1f32, device)?;
    let sums = ones.cumsum(0)?.to_vec::<f32>()?;
    assert!(sums.iter().enumerate().all(|(at, &sum)| sum == (at / columns + 1) as f32));
    assert!(ones.softmax(0)?.to_vec::<f32>()?.iter().all(|&share| share == 1.0 / len as f32));
    Ok(())
}

fn bad_options_are_refused(device: Device) -> Result<()> {
    let (mut x, along) = (on(device, &[1, 2], &[2])?, ScanOptions::dim(0));
    let refused = |error: ordinate::Error| match error.fault() {
        Some(Fault::DType { argument, .. } | Fault::Unsupported { argument, .. }) => *argument,
        _ => panic!("{error}"),
    };
    assert_eq!(refused(x.softmax(0).unwrap_err()), "input");
    assert_eq!(refused(x.cumsum(along.dtype(DType::Bool)).unwrap_err()), "dtype");
    assert_eq!(refused(x.cummax(along.dtype(DType::I64)).unwrap_err()), "dtype");
    assert_eq!(refused(x.cummax(along.exclusive()).unwrap_err()), "exclusive");
    assert_eq!(refused(x.cumsum(along.index_dtype(DType::I32)).unwrap_err()), "indices");
    assert_eq!(refused(x.clone().cumsum_into(0, x.view_mut()?).unwrap_err()), "values");
    assert_eq!(
        refused(x.view_mut()?.cumsum_in_place(along.dtype(DType::I64)).unwrap_err()),
        "self"
    );
    assert!(matches!(x.cumsum(1).unwrap_err().fault(), Some(Fault::Dim { .. })));
    Ok(())
}

fn huge_rows_and_tensors(device: Device) -> Result<()> {
    let (rows, len) = (65_540, 65_537);
    let mut x = Tensor::full(&[rows * len], 1u8, device)?;
    x.view_mut()?.cumsum_in_place(0)?;
    assert_eq!(x.select(0, -1)?.item::<u8>()?, (rows * len) as u8);
    assert_eq!(x.select(0, (1 << 32) + 6)?.item::<u8>()?, 7);
    for (dim, wanted) in [(0, rows), (1, len)] {
        x.view_mut()?.fill(1u8)?;
        x.view_mut()?.view(&[rows as isize, -1])?.cumsum_in_place(dim)?;
        assert_eq!(x.select(0, -1)?.item::<u8>()?, wanted as u8);
    }
    Ok(())
}

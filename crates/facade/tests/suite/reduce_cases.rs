//! The rules of the reductions, one by one.

use ordinate::{DType, Device, Fault, ReduceOptions, Result, Tensor, bf16};

use crate::support::{on, to_bits};

on_both_devices!(
    the_first_extreme_wins_and_so_does_a_nan,
    long_sums_keep_their_small_terms,
    a_variance_survives_a_large_mean,
    integers_wrap_into_i64,
    a_dtype_casts_the_elements_first,
    empty_rows,
    bad_arguments_are_refused,
    #[ignore = "needs 5 GB of memory"]
    huge_rows_and_huge_counts_of_rows,
);

fn the_first_extreme_wins_and_so_does_a_nan(device: Device) -> Result<()> {
    let (nan, inf) = (f32::NAN, f32::INFINITY);
    let rows = [[1.0, 5.0, 5.0, 1.0], [-0.0, 0.0, -0.0, 0.0], [inf, -inf, -nan, nan]];
    let x = on(device, rows.as_flattened(), &[3, 4])?;
    assert_eq!(x.argmax(1)?.to_vec::<i64>()?, [1, 0, 2]);
    assert_eq!(x.argmin(1)?.to_vec::<i64>()?, [0, 0, 2]);
    assert_eq!(to_bits(&x.amax(1)?)?, [5.0, -0.0, -nan].map(|x| u64::from(x.to_bits())));
    // First in the tensor's own order, and not in memory.
    let turned = on(device, &[0, 0, 7, 7, 0, 0], &[2, 3])?.transpose(0, 1)?;
    assert_eq!(turned.argmax(..)?.item::<i64>()?, 1);
    Ok(())
}

fn long_sums_keep_their_small_terms(device: Device) -> Result<()> {
    let ones = Tensor::full(&[1, 4, 15], 1f32, device)?.expand(&[10_000_000, 4, 15])?;
    assert_eq!(ones.mean([0, 1])?.to_vec::<f32>()?, [1.0; 15]);
    let tenths = Tensor::full(&[1 << 22, 2], 0.1f32, device)?;
    let means = [tenths.mean(0)?.to_vec::<f32>()?[1], tenths.mean(..)?.item()?];
    assert!(means.iter().all(|mean| (mean - 0.1).abs() < 2e-7), "{means:?}");
    assert_eq!(Tensor::full(&[4096], bf16::ONE, device)?.sum(0)?.item::<bf16>()?.to_f32(), 4096.0);
    Ok(())
}

fn a_variance_survives_a_large_mean(device: Device) -> Result<()> {
    let row: Vec<_> = (0..60_000).map(|at| 1e4 + (at % 3) as f32).collect();
    let x = on(device, &row, &[1500, 40])?;
    for variance in [x.var(0.0, ..)?, x.var(0.0, 0)?] {
        assert!(variance.to_vec::<f32>()?.iter().all(|found| (found - 2.0 / 3.0).abs() < 1e-3));
    }
    assert_eq!(Tensor::full(&[9999], 0.1f64, device)?.std(1.0, 0)?.item::<f64>()?, 0.0);
    assert_eq!(Tensor::full(&[999], 1e30f32, device)?.var(1.0, 0)?.item::<f32>()?, 0.0);
    assert!(on(device, &[3f32], &[1])?.var(1.0, 0)?.item::<f32>()?.is_nan());
    Ok(())
}

fn integers_wrap_into_i64(device: Device) -> Result<()> {
    assert_eq!(on(device, &[10_000; 3], &[3])?.prod(0)?.item::<i64>()?, 10i64.pow(12));
    assert_eq!(on(device, &[i64::MAX, 1], &[2])?.sum(0)?.item::<i64>()?, i64::MIN);
    assert_eq!(on(device, &[u64::MAX, 2], &[2])?.sum(0)?.item::<u64>()?, 1);
    assert_eq!(on(device, &[true; 300], &[300])?.sum(0)?.item::<i64>()?, 300);
    Ok(())
}

fn a_dtype_casts_the_elements_first(device: Device) -> Result<()> {
    let to = |dtype| ReduceOptions::dim(0).dtype(dtype);
    assert_eq!(on(device, &[1, 2], &[2])?.mean(to(DType::F32))?.item::<f32>()?, 1.5);
    assert_eq!(on(device, &[1.9f32, 2.9], &[2])?.sum(to(DType::I32))?.item::<i32>()?, 3);
    assert_eq!(on(device, &[1e8f32, 1.0], &[2])?.sum(to(DType::F64))?.item::<f64>()?, 1e8 + 1.0);
    assert!(on(device, &[1, -1], &[2])?.sum(to(DType::Bool))?.item::<bool>()?);
    let halves = on(device, &[bf16::ONE, -bf16::PI], &[2])?;
    assert_eq!(halves.norm(f64::INFINITY, to(DType::F32))?.item::<f32>()?, bf16::PI.to_f32());
    Ok(())
}

fn empty_rows(device: Device) -> Result<()> {
    let x = Tensor::zeros(&[2, 0], DType::F32, device)?;
    assert_eq!(x.sum(1)?.to_vec::<f32>()?, [0.0; 2]);
    assert_eq!(x.prod(1)?.to_vec::<f32>()?, [1.0; 2]);
    assert_eq!(x.norm(2.0, 1)?.to_vec::<f32>()?, [0.0; 2]);
    assert_eq!((x.any(..)?.item()?, x.all(..)?.item()?), (false, true));
    assert!(x.mean(..)?.item::<f32>()?.is_nan() && x.var(0.0, ..)?.item::<f32>()?.is_nan());
    assert_eq!(x.amax(0)?.shape(), [0]);
    for result in [x.amax(1), x.argmin(..), x.norm(f64::INFINITY, 1), x.norm(-1.0, 1)] {
        assert!(matches!(result.unwrap_err().fault(), Some(Fault::EmptyRow { .. })));
    }
    Ok(())
}

fn bad_arguments_are_refused(device: Device) -> Result<()> {
    let (x, counts) = (on(device, &[1f32, 2.0], &[1, 2])?, on(device, &[1, 2], &[2])?);
    let first = || ReduceOptions::dim(0);
    let refusals = [
        (x.sum([]), "sum: dims [] must name at least one dim"),
        (x.prod([1, -1]), "prod: dims [1, -1] must name at least one dim, and none twice"),
        (x.amin(2), "amin: dim 2 is out of range for shape [1, 2]"),
        (counts.mean(0), "mean: `input` is i32, but must be f16 or"),
        (x.mean(first().dtype(DType::I64)), "mean: `dtype` is i64, but must be f16 or"),
        (x.amax(first().dtype(DType::F64)), "amax: `dtype` can only be used with a sum"),
        (x.sum(first().index_dtype(DType::I32)), "sum: `indices` can only be used with a maximum"),
        (x.norm(f64::NAN, 0), "norm: `p` is NaN"),
        (x.std(f64::NAN, 0), "std: `correction` is NaN"),
    ];
    for (result, start) in refusals {
        let message = result.unwrap_err().to_string();
        assert!(message.starts_with(start), "{message}");
    }
    Ok(())
}

fn huge_rows_and_huge_counts_of_rows(device: Device) -> Result<()> {
    let len = (1usize << 32) + 1024;
    let mut row = Tensor::full(&[len], 1u8, device)?;
    row.view_mut()?.select(0, -3)?.fill(9u8)?;
    assert_eq!(row.sum(0)?.item::<i64>()?, len as i64 + 8);
    assert_eq!(row.argmax(0)?.item::<i64>()?, len as i64 - 3);
    let matrix = row.view(&[-1, 64])?;
    assert_eq!(matrix.argmax(0)?.to_vec::<i64>()?[60..], [0, len as i64 / 64 - 1, 0, 0]);
    assert_eq!(matrix.amax(1)?.narrow(0, -2, 2)?.to_vec::<u8>()?, [1, 9]);
    let each = matrix.view(&[-1, 1])?.amax(1)?;
    assert_eq!(each.narrow(0, -4, 4)?.to_vec::<u8>()?, [1, 9, 1, 1]);
    Ok(())
}

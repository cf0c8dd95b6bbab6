//! Mode against the longest run of a plain stable sort, and its rules one by one.

use fastrand::Rng;
use ordinate::{DType, Device, ModeOptions, Result, Tensor};

use crate::support::{Rows, assert_selects, on, to_bits};

in_every_regime!(check);
on_both_devices!(ties_zeros_and_nans, scalars_and_no_rows, one_repeat_among_millions);

fn check(rng: &mut Rng, device: Device, shape: &[usize], dim: usize) -> Result<()> {
    if shape[dim] == 0 {
        return Ok(());
    }
    let (rows, keepdim) = (Rows::random(rng, device, shape, &[dim], false)?, rng.bool());
    let options = ModeOptions::dim(rows.dims[0]);
    let prepared = rows.input.prepare_mode(if keepdim { options.keepdim() } else { options })?;
    let position = |row: usize| {
        let runs = rows.orders[row].chunk_by(|&a, &b| rows.rank(row, a) == rows.rank(row, b));
        runs.rev().max_by_key(|run| run.len())?.last().copied()
    };
    assert_selects(rng, &rows, (prepared, keepdim), position, "mode")
}

fn ties_zeros_and_nans(device: Device) -> Result<()> {
    let nan = f32::NAN;
    let rows =
        [[7.0, 2.0, 2.0, 7.0], [0.0, -1.0, -0.0, 5.0], [nan, 1.0, -nan, 2.0], [nan, 9.0, 9.0, nan]];
    let winners = on(device, rows.as_flattened(), &[4, 4])?.mode(-1)?;
    assert_eq!(winners.indices.to_vec::<i64>()?, [2; 4]);
    assert_eq!(to_bits(&winners.values)?, rows.map(|row| u64::from(row[2].to_bits())));
    Ok(())
}

fn scalars_and_no_rows(device: Device) -> Result<()> {
    let alone = on(device, &[true], &[])?.mode(ModeOptions::dim(0).keepdim())?;
    assert_eq!((alone.values.rank(), alone.values.item::<bool>()?), (0, true));
    assert_eq!(Tensor::zeros(&[0, 3], DType::U8, device)?.mode(1)?.indices.shape(), [0]);
    Ok(())
}

fn one_repeat_among_millions(device: Device) -> Result<()> {
    let mut row: Vec<_> = (0..2_000_000u32).map(|at| at.wrapping_mul(2_654_435_761)).collect();
    row[1_999_000] = row[12];
    assert_eq!(on(device, &row, &[row.len()])?.mode(0)?.indices.item::<i64>()?, 1_999_000);
    Ok(())
}

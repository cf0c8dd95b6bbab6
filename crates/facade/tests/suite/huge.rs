//! Positions past 32 bits. Each test needs 5 GB or more, so even those on the CPU are ignored.

use ordinate::{DType, Device, Fault, RankOptions, Result, Tensor, TopKOptions};

use crate::support::on;

on_both_devices! {
    #[ignore = "needs 5 GB of memory"] a_row_past_2_to_the_31,
    #[ignore = "needs 5 GB of memory"] a_row_past_2_to_the_32,
    #[ignore = "needs 5 GB of memory"] a_tensor_past_2_to_the_32,
    #[ignore = "needs 5 GB of memory"] ranks_past_2_to_the_31,
    #[ignore = "needs 5 GB of memory"] ranks_past_2_to_the_32,
    #[ignore = "needs 5 GB of memory"] a_mode_past_2_to_the_32,
    #[ignore = "needs 50 GB of memory"] a_sort_past_2_to_the_32,
}

/// Ones, but for 9, 8, 7 and so on at the given positions.
fn ones_with_peaks(len: usize, peaks: &[usize], device: Device) -> Result<Tensor> {
    let mut row = Tensor::full(&[len], 1u8, device)?;
    for (&at, value) in peaks.iter().zip((2..=9u8).rev()) {
        row.view_mut()?.select(0, at as isize)?.fill(value)?;
    }
    Ok(row)
}

fn a_row_past_2_to_the_31(device: Device) -> Result<()> {
    let (half, len) = (1 << 31, (1 << 31) + 1000);
    let row = ones_with_peaks(len, &[len - 1, half, half - 1], device)?;
    let top = row.topk(5, TopKOptions::dim(0).index_dtype(DType::U32))?;
    assert_eq!(top.values.to_vec::<u8>()?, [9, 8, 7, 1, 1]);
    assert_eq!(top.indices.to_vec::<u32>()?, [len - 1, half, half - 1, 0, 1].map(|at| at as u32));
    let narrow = row.topk(5, TopKOptions::dim(0).index_dtype(DType::I32)).unwrap_err();
    assert!(matches!(narrow.fault(), Some(Fault::IndexWidth { .. })));
    Ok(())
}

fn a_row_past_2_to_the_32(device: Device) -> Result<()> {
    let (edge, len) = (1i64 << 32, (1 << 32) + 1000);
    let row = ones_with_peaks(len, &[edge as usize + 7, 7], device)?;
    assert_eq!(row.topk_indices(3, 0)?.to_vec::<i64>()?, [edge + 7, 7, 0]);
    assert_eq!(
        row.topk_indices(3, TopKOptions::dim(0).unsorted())?.to_vec::<i64>()?,
        [0, 7, edge + 7]
    );
    let start = on(device, &[edge + 1], &[])?;
    let late = row.topk_indices(2, TopKOptions::dim(0).starts(&start))?;
    assert_eq!(late.to_vec::<i64>()?, [edge + 7, edge + 1]);
    Ok(())
}

fn a_tensor_past_2_to_the_32(device: Device) -> Result<()> {
    let (rows, len) = (65_540, 65_536);
    let matrix =
        ones_with_peaks(rows * len, &[rows * len - 3], device)?.view(&[rows as isize, -1])?;
    let mut columns = vec![0; rows];
    columns[rows - 1] = len as i64 - 3;
    assert!(matrix.topk_indices(1, 1)?.to_vec::<i64>()? == columns);
    let last_columns = matrix.narrow(1, -4, 4)?;
    assert_eq!(last_columns.topk_indices(1, 0)?.to_vec::<i64>()?, [0, rows as i64 - 1, 0, 0]);
    assert_eq!(last_columns.to_vec::<u8>()?[4 * rows - 4..], [1, 9, 1, 1]);
    Ok(())
}

fn ranks_past(edge: usize, device: Device) -> Result<()> {
    let len = edge + 1001;
    let row = ones_with_peaks(len, &[edge + 7, 7], device)?;
    let index = |k: usize| row.kthvalue(k, 0)?.indices.item::<i64>();
    assert_eq!(
        [index(len)?, index(len - 1)?, index(len - 2)?],
        [edge + 7, 7, len - 1].map(|at| at as i64)
    );
    assert_eq!(row.median(0)?.indices.item::<i64>()?, len as i64 / 2 + 1);
    assert_eq!(row.quantile([0.0, 0.5, 1.0], 0)?.to_vec::<f64>()?, [1.0, 1.0, 9.0]);
    let start = on(device, &[edge as i64 + 1], &[])?;
    let late = row.kthvalue(1000, RankOptions::dim(0).starts(&start))?;
    assert_eq!((late.values.item::<u8>()?, late.indices.item::<i64>()?), (9, edge as i64 + 7));
    Ok(())
}

fn ranks_past_2_to_the_31(device: Device) -> Result<()> {
    ranks_past(1 << 31, device)
}

fn ranks_past_2_to_the_32(device: Device) -> Result<()> {
    ranks_past(1 << 32, device)
}

fn a_mode_past_2_to_the_32(device: Device) -> Result<()> {
    // A count of ones that wrapped at 32 bits would lose to the zeros.
    let mut row = Tensor::full(&[(1 << 32) + 1000], 1u8, device)?;
    row.view_mut()?.narrow(0, -900, 900)?.fill(0u8)?;
    let winner = row.mode(0)?;
    assert_eq!((winner.values.item::<u8>()?, winner.indices.item::<i64>()?), (1, (1 << 32) + 99));
    Ok(())
}

fn a_sort_past_2_to_the_32(device: Device) -> Result<()> {
    let (edge, len) = (1i64 << 32, (1 << 32) + 1000);
    let row = ones_with_peaks(len, &[7, edge as usize + 7], device)?;
    assert_eq!(row.sort_values(0)?.narrow(0, -3, 3)?.to_vec::<u8>()?, [1, 8, 9]);
    assert_eq!(row.argsort(0)?.narrow(0, -3, 3)?.to_vec::<i64>()?, [len as i64 - 1, edge + 7, 7]);
    Ok(())
}

//! Positions past 32 bits.

use ordinate::{DType, Device, Result, Side, Tensor};

use crate::support::on;

on_both_devices!(
    #[ignore = "needs 13 GB of memory"]
    a_row_past_2_to_the_32
);

fn a_row_past_2_to_the_32(device: Device) -> Result<()> {
    let (edge, len) = (1i64 << 32, (1usize << 32) + (1 << 16));
    let mut row = Tensor::zeros(&[len], DType::U8, device)?;
    let places = on(device, &[edge + 7, 7, edge + 7], &[3])?;
    row.view_mut()?.scatter_in_place(0, &places, &on(device, &[1u8, 2, 3], &[3])?)?;
    assert_eq!(row.gather(0, &places)?.to_vec::<u8>()?, [3, 2, 3]);
    assert_eq!(row.gather_ex(0, &on(device, &[-1], &[1])?)?.status.item::<i32>()?, 1);
    assert_eq!(row.nonzero()?.to_vec::<i64>()?, [7, edge + 7]);
    assert_eq!(row.bincount(0)?.to_vec::<i64>()?, [len as i64 - 2, 0, 1, 1]);
    let ascending = row.narrow(0, 8, edge as usize)?;
    assert_eq!(ascending.searchsorted(3, Side::Right)?.item::<i64>()?, edge);
    let turned = row.view(&[-1, 1 << 16])?.transpose(0, 1)?.contiguous()?;
    assert_eq!(turned.nonzero()?.to_vec::<i64>()?, [7, 0, 7, 1 << 16]);
    drop(turned);
    let joined = Tensor::cat([&row, &on(device, &[5u8], &[1])?], 0)?;
    assert_eq!(joined.nonzero()?.to_vec::<i64>()?, [7, edge + 7, len as i64]);

    // One index, more often than 32 bits count.
    let repeated = on(device, &[1], &[1])?.expand(&[edge as isize + 8])?;
    assert_eq!(on(device, &[0u8; 2], &[2])?.scatter(0, &repeated, &row)?.to_vec::<u8>()?, [0, 3]);
    Ok(())
}

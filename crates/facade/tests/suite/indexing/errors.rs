//! What each refusal says.

use ordinate::{Device, Result, Side, Tensor};

use crate::support::on;

on_both_devices!(refusals_name_the_argument);

fn refusals_name_the_argument(device: Device) -> Result<()> {
    let (matrix, row) =
        (on(device, &[0i64, 1, 2, -3], &[2, 2])?, on(device, &[1i64, 0, -1], &[3])?);
    let (floats, tall) = (on(device, &[0f32], &[1])?, on(device, &[0i64; 3], &[3, 1])?);
    let refusals = [
        (
            matrix.gather(1, &matrix),
            "gather: `index` holds 2 at [1, 0], which is out of range; use a value from 0 to 1",
        ),
        (matrix.index_select(0, &row), "index_select: `index` holds -1 at [2]"),
        (row.narrow(0, 0, 0)?.scatter(0, &row, 1), "there is nothing to index"),
        (row.bincount(0), "bincount: `input` holds -1 at [2]"),
        (matrix.gather(1, &tall), "of shape [2, 2], and be no larger outside dim 1"),
        (matrix.scatter(0, &tall, &matrix), "must have as many dims as `src`"),
        (row.gather(0, &floats), "`index` is f32, but must be i64 or i32 or u32"),
        (row.scatter(0, &row, &floats), "`src` is f32, but must be i64"),
        (row.scatter(0, &row, 0.5), "`src` is 0.5, which i64 cannot hold"),
        (row.index_select(0, &matrix), "`index` has shape [2, 2], but must have one dim"),
        (floats.bincount(0), "`input` is f32"),
        (matrix.searchsorted(&tall, Side::Left), "[2, 2] and [3, 1] must agree outside dim 1"),
        (
            Tensor::cat([&matrix, &tall], 0),
            "cat: tensor 1 has shape [3, 1], but must agree with [2, 2] outside dim 0",
        ),
        (Tensor::cat([&row, &floats], 0), "`tensors` is f32, but must be i64"),
        (Tensor::stack([&matrix, &tall], 0), "stack: tensor 1 has shape [3, 1]"),
        (Tensor::stack([&row], 2), "stack: dim 2 is out of range"),
        (Tensor::stack(&[row.clone()][..0], 0), "`tensors` is empty"),
    ];
    for (result, wanted) in refusals {
        let message = result.unwrap_err().to_string();
        assert!(message.contains(wanted), "{message}");
    }
    assert_eq!(row.nonzero()?.to_vec::<i64>()?, [0, 2]);
    Ok(())
}

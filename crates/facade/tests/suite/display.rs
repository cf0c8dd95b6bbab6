//! Printing.

use ordinate::{DType, Device, Result, Tensor, bf16};

use crate::support::on;

on_both_devices!(
    small_tensors_print_whole,
    large_tensors_print_their_corners,
    no_shape_prints_much
);

/// The text above the line that names the dtype, the shape and the device.
fn elements(text: String) -> String {
    text.rsplit_once('\n').unwrap().0.into()
}

fn small_tensors_print_whole(device: Device) -> Result<()> {
    let cube = on(device, &[1, 2, 30, 4], &[2, 2, 1])?;
    assert_eq!(
        cube.to_string(),
        format!("[[[ 1],\n  [ 2]],\n\n [[30],\n  [ 4]]]\ni32 [2, 2, 1] on {device}")
    );
    assert_eq!(
        elements(on(device, &[bf16::NAN, bf16::NEG_ZERO], &[2])?.to_string()),
        "[ NaN, -0.0]"
    );
    assert_eq!(elements(format!("{:.2}", on(device, &[true], &[])?)), "true");
    assert_eq!(elements(format!("{:.2}", on(device, &[0.126], &[1])?)), "[0.13]");
    assert_eq!(elements(Tensor::zeros(&[2, 0], DType::U8, device)?.to_string()), "[]");
    Ok(())
}

fn large_tensors_print_their_corners(device: Device) -> Result<()> {
    let matrix = on(device, &(0..2000).collect::<Vec<i32>>(), &[2, 1000])?.flip(1)?;
    assert_eq!(
        elements(matrix.to_string()),
        "[[ 999,  998,  997, ...,    2,    1,    0],\n [1999, 1998, 1997, ..., 1002, 1001, 1000]]"
    );
    assert_eq!(elements(matrix.transpose(0, 1)?.to_string()).lines().nth(3), Some(" ...,"));
    Ok(())
}

fn no_shape_prints_much(device: Device) -> Result<()> {
    let one = on(device, &[1u8], &[])?;
    for sizes in [&[1 << 30, 1 << 30][..], &[14; 16], &[2; 16], &[6; 16]] {
        let printed = elements(one.expand(sizes)?.to_string()).matches('1').count();
        assert!((36..=4096).contains(&printed), "{printed} elements of {sizes:?}");
    }
    Ok(())
}

//! Copies, fills and transfers, over every dtype and layout.

use fastrand::Rng;
use ordinate::{DType, Device, Result, Tensor, TensorView, dim_apply, par_dim_apply, with_element};

use crate::support::{
    Pattern, Placement, assert_same, for_seeds, from_bits, on, pick, small_shape, to_bits,
};

on_both_devices! {
    copies_between_any_layouts,
    copies_broadcast,
    fills_touch_only_their_elements,
    transfers_move_only_the_viewed_elements,
    reshape_copies_only_when_it_must,
    new_tensors_hold_their_value,
}

fn random(rng: &mut Rng) -> (DType, Vec<usize>, Vec<u64>) {
    let dtype = pick(rng, DType::ALL);
    let large = rng.u8(..40) == 0;
    let shape =
        if large { vec![rng.usize(30..400), rng.usize(30..400)] } else { small_shape(rng, 5) };
    let bits = Pattern::AnyBits.generate(rng, dtype, shape.iter().product());
    (dtype, shape, bits)
}

fn copies_between_any_layouts(device: Device) -> Result<()> {
    for_seeds(400, |rng| {
        let (dtype, shape, bits) = random(rng);
        let (from, to) = (Placement::random(rng, &shape), Placement::random(rng, &shape));
        let mut target = to.tensor(&[], dtype, device)?;
        target.view_mut()?.copy_from(&from.tensor(&bits, dtype, device)?)?;
        to.assert_holds(&target, &bits, (dtype, from))
    })
}

fn copies_broadcast(device: Device) -> Result<()> {
    let mut target = Tensor::zeros(&[2, 2, 3], DType::I16, device)?;
    target.view_mut()?.copy_from(&on(device, &[1i16, 2], &[2, 1])?)?;
    assert_eq!(target.to_vec::<i16>()?, [1, 1, 1, 2, 2, 2].repeat(2));
    Ok(())
}

fn fills_touch_only_their_elements(device: Device) -> Result<()> {
    for_seeds(300, |rng| {
        let (dtype, shape, bits) = random(rng);
        let value = Pattern::AnyBits.generate(rng, dtype, 1);
        let scalar = from_bits(&value, dtype, &[], Device::Cpu)?;
        let placement = Placement::random(rng, &shape);
        let mut target = placement.tensor(&bits, dtype, device)?;
        with_element!(dtype, T => target.view_mut()?.fill(scalar.item::<T>()?)?);
        placement.assert_holds(&target, &value.repeat(bits.len()), dtype)
    })
}

fn transfers_move_only_the_viewed_elements(device: Device) -> Result<()> {
    let devices = [
        Device::Cpu,
        device,
        *Device::gpus().last().filter(|_| device != Device::Cpu).unwrap_or(&device),
    ];
    for_seeds(300, |rng| {
        let (dtype, shape, bits) = random(rng);
        let (from, to) = (pick(rng, &devices), pick(rng, &devices));
        let placement = Placement::random(rng, &shape);
        let moved = placement.tensor(&bits, dtype, from)?.as_view().to(to)?;
        assert_eq!((moved.device(), moved.shape(), moved.is_contiguous()), (to, &shape[..], true));
        assert_eq!(moved.as_raw().data().len(), bits.len() * dtype.size());
        assert_same(&to_bits(&moved)?, &bits, (dtype, from, to, placement));
        Ok(())
    })
}

fn reshape_copies_only_when_it_must(device: Device) -> Result<()> {
    let matrix = on(device, &[0, 1, 2, 3, 4, 5], &[2, 3])?;
    let shares =
        |other: Tensor| std::sync::Arc::ptr_eq(other.as_raw().data(), matrix.as_raw().data());
    let columns = matrix.transpose(0, 1)?;
    assert!(shares(matrix.contiguous()?) && shares(matrix.reshape(&[3, -1])?));
    assert!(shares(columns.to(device)?) && shares(columns.reshape(&[3, 1, 2])?));
    assert!(!shares(columns.contiguous()?) && !shares(columns.reshape(&[6])?));
    let reshaped = columns.reshape(&[-1, 3])?;
    assert_eq!(
        (reshaped.shape(), reshaped.to_vec::<i32>()?),
        (&[2, 3][..], vec![0, 3, 1, 4, 2, 5])
    );
    Ok(())
}

fn new_tensors_hold_their_value(device: Device) -> Result<()> {
    for len in [0, 1, 1000, 300_000] {
        // Leaves dirty memory for the zeros to reuse.
        assert!(Tensor::full(&[len], -1i16, device)?.to_vec::<i16>()? == vec![-1; len]);
        assert!(Tensor::zeros(&[len], DType::I16, device)?.to_vec::<i16>()? == vec![0; len]);
    }
    Ok(())
}

#[test]
fn serial_and_parallel_lanes_agree() -> Result<()> {
    let elements: Vec<i64> = (0..200_000).collect();
    let matrix = TensorView::from_slice(&elements, &[4, 50_000])?;
    let mut sums = Tensor::zeros(&[2, 50_000], DType::I64, Device::Cpu)?;
    let mut serial = sums.view_mut()?.narrow(0, 0, 1)?;
    dim_apply(
        0,
        (matrix.elements::<i64>()?, serial.elements_mut::<i64>()?),
        |(column, mut sum)| {
            sum[0] += column.iter().sum::<i64>();
        },
    )?;
    let mut parallel = sums.view_mut()?.narrow(0, 1, 1)?;
    let operands = (matrix.elements::<i64>()?, parallel.elements_mut::<i64>()?);
    par_dim_apply(0, operands, |(column, mut sum)| sum[0] += column.iter().sum::<i64>())?;
    let wanted: Vec<i64> = (0..50_000).map(|column| 4 * column + 300_000).collect();
    assert!(sums.as_slice::<i64>()? == wanted.repeat(2));
    Ok(())
}

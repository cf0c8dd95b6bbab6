//! cat and stack, and copies that transpose.

use fastrand::Rng;
use ordinate::{DType, Device, Result, Tensor};

use super::{coordinates, position, random};
use crate::support::{
    Pattern, Placement, assert_same, for_seeds, from_bits, on, pick, small_shape, to_bits,
};

on_both_devices!(small_joins, many_and_large_joins, empty_rows_fit_any_shape, transposes);

fn check(
    rng: &mut Rng,
    device: Device,
    shape: &[usize],
    dim: usize,
    sizes: &[usize],
) -> Result<()> {
    let (dtype, mut shape) = (pick(rng, DType::ALL), shape.to_vec());
    let mut inputs = Vec::new();
    for &size in sizes {
        shape[dim] = size;
        inputs.push(random(rng, dtype, &shape, device)?);
    }
    shape[dim] = sizes.iter().sum();
    let outer: usize = shape[..dim].iter().product();
    let rows = |row| {
        inputs
            .iter()
            .flat_map(move |(bits, _)| &bits[row * bits.len() / outer..][..bits.len() / outer])
    };
    let wanted: Vec<_> = (0..outer).flat_map(rows).copied().collect();

    let placement = Placement::random(rng, &shape);
    let mut output = placement.tensor(&[], dtype, device)?;
    let tensors = || inputs.iter().map(|input| &input.1);
    Tensor::prepare_cat(tensors(), dim as isize)?.run(Some(output.view_mut()?), None)?;
    placement.assert_holds(&output, &wanted, (dim, sizes))?;
    if sizes.iter().all(|&size| size == 1) {
        let slices: Vec<_> = tensors().map(|t| t.squeeze(dim as isize)).collect::<Result<_>>()?;
        let stacked = Tensor::stack(&slices, dim as isize - shape.len() as isize)?;
        assert_eq!(stacked.shape(), shape);
        assert_same(&to_bits(&stacked)?, &wanted, (dim, sizes));
    }
    Ok(())
}

fn small_joins(device: Device) -> Result<()> {
    for_seeds(200, |rng| {
        let mut shape = small_shape(rng, 4);
        shape.push(pick(rng, &[1, 3, 16]));
        let (dim, most) = (rng.usize(..shape.len()), pick(rng, &[0, 4]));
        let size = |rng: &mut Rng| if most == 0 { 1 } else { rng.usize(..=most) };
        let sizes: Vec<_> = (0..rng.usize(1..5)).map(|_| size(rng)).collect();
        check(rng, device, &shape, dim, &sizes)
    })
}

fn many_and_large_joins(device: Device) -> Result<()> {
    for_seeds(2, |rng| {
        for count in [63, 64, 65, 200] {
            check(rng, device, &[3, 0, 5], 1, &vec![1; count])?;
        }
        check(rng, device, &[100_000, 0], 1, &[1, 1, 1])?;
        check(rng, device, &[0, 300], 0, &[1, 2, 1001, 0, 3, 1, 1])?;
        check(rng, device, &[0], 0, &[3001; 130])
    })
}

fn empty_rows_fit_any_shape(device: Device) -> Result<()> {
    let (none, matrix) = (on::<u8>(device, &[], &[0])?, on(device, &[1u8, 2], &[1, 2])?);
    assert_eq!(Tensor::cat([&none, &matrix, &none], 1)?.shape(), [1, 2]);
    assert_eq!(Tensor::cat([&none, &none], 0)?.shape(), [0]);
    Ok(())
}

fn transposes(device: Device) -> Result<()> {
    let shapes: [&[usize]; 11] = [
        &[5000, 4, 4],
        &[9, 20, 3, 24],
        &[301, 2, 290],
        &[256, 320],
        &[257, 319],
        &[3, 30_001],
        &[30_001, 3],
        &[5, 65, 3, 70],
        &[150, 17, 31],
        &[2, 9, 2100, 2],
        &[40, 33, 64],
    ];
    for_seeds(1, |rng| {
        for (shape, dtype) in shapes
            .iter()
            .flat_map(|&s| [DType::U8, DType::F16, DType::I32, DType::F64].map(|d| (s, d)))
        {
            let (first, last) = (rng.usize(..shape.len() - 1), shape.len() - 1);
            let bits = Pattern::AnyBits.generate(rng, dtype, shape.iter().product());
            let turned = from_bits(&bits, dtype, shape, device)?.transpose(first as isize, -1)?;
            let source = |at| {
                let mut at = coordinates(at, turned.shape());
                at.swap(first, last);
                bits[position(&at, shape)]
            };
            let wanted: Vec<_> = (0..bits.len()).map(source).collect();
            assert_same(&to_bits(&turned.contiguous()?)?, &wanted, (shape, dtype));
            let placement = Placement::random(rng, turned.shape());
            let mut target = placement.tensor(&[], dtype, device)?;
            target.view_mut()?.copy_from(&turned)?;
            placement.assert_holds(&target, &wanted, (shape, dtype))?;
        }
        Ok(())
    })
}

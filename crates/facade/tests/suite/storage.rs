//! Sharing a storage, copying on write, and resizing.

use std::sync::Arc;

use ordinate::{DType, Device, Fault, Result, Tensor, TensorView, TensorViewMut};

use crate::support::on;

on_both_devices! {
    a_write_copies_only_the_viewed_elements_of_shared_storage,
    a_write_to_unshared_storage_copies_nothing,
    overlapping_elements_cannot_be_written,
    mutable_views_chain,
    set_storage_shares_for_reading,
    resize_keeps_contents_and_zeroes_the_rest,
    resize_detaches_shared_storage,
    a_failed_resize_changes_nothing,
}

const fn crosses_threads<T: Send + Sync>() {}
const _: () = crosses_threads::<(Tensor, TensorView, TensorViewMut, ordinate::Error)>();

fn a_write_copies_only_the_viewed_elements_of_shared_storage(device: Device) -> Result<()> {
    let matrix = on(device, &[0, 1, 2, 3, 4, 5], &[2, 3])?;
    let mut column = matrix.select(1, 2)?;
    column.view_mut()?.select(0, 0)?.fill(9)?;
    assert_eq!(column.to_vec::<i32>()?, [9, 5]);
    assert_eq!(column.as_raw().data().len(), 8);
    assert_eq!(matrix.to_vec::<i32>()?, [0, 1, 2, 3, 4, 5]);
    Ok(())
}

fn a_write_to_unshared_storage_copies_nothing(device: Device) -> Result<()> {
    let mut row = on(device, &[1, 2], &[2])?;
    let storage = Arc::as_ptr(row.as_raw().data());
    row.topk(1, 0)?;
    row.view_mut()?.fill(0)?;
    assert_eq!(Arc::as_ptr(row.as_raw().data()), storage);
    Ok(())
}

fn overlapping_elements_cannot_be_written(device: Device) -> Result<()> {
    let overlaps = |view: Result<TensorViewMut>| {
        matches!(view.unwrap_err().fault(), Some(Fault::Overlap { .. }))
    };
    let mut row = on(device, &[1, 2, 3, 4], &[4])?;
    assert!(overlaps(row.expand(&[2, 4])?.view_mut()));
    assert!(overlaps(row.unfold(0, 2, 1)?.view_mut()));
    assert!(overlaps(row.view_mut()?.expand(&[2, 4])));
    assert!(overlaps(row.view_mut()?.unfold(0, 3, 1)));
    row.view_mut()?.unfold(0, 2, 2)?.select(1, 0)?.fill(0)?;
    assert_eq!(row.to_vec::<i32>()?, [0, 2, 0, 4]);
    Ok(())
}

fn mutable_views_chain(device: Device) -> Result<()> {
    let mut tensor = Tensor::zeros(&[6], DType::I32, device)?;
    let view = tensor.view_mut()?.view(&[2, 1, 3])?.permute(&[2, 1, 0])?.squeeze_all()?;
    view.flip(0)?.unsqueeze(0)?.transpose(0, 1)?.squeeze(1)?.copy_from(&on(
        device,
        &[1, 2, 3],
        &[3, 1],
    )?)?;
    assert_eq!(tensor.to_vec::<i32>()?, [3, 2, 1, 3, 2, 1]);
    Ok(())
}

fn set_storage_shares_for_reading(device: Device) -> Result<()> {
    let source = on(device, &[0, 1, 2, 3, 4, 5], &[6])?.narrow(0, 4, 1)?;
    let mut tensor = Tensor::zeros(&[], DType::I32, device)?;
    tensor.set_storage(&source, &[2, 2], &[-3, 1], 3)?;
    assert!(Arc::ptr_eq(tensor.as_raw().data(), source.as_raw().data()));
    assert_eq!(tensor.to_vec::<i32>()?, [3, 4, 0, 1]);
    tensor.view_mut()?.fill(7)?;
    assert_eq!(source.item::<i32>()?, 4);
    Ok(())
}

fn resize_keeps_contents_and_zeroes_the_rest(device: Device) -> Result<()> {
    let mut tensor = on(device, &[1u8, 2, 3, 4], &[4])?.narrow(0, 1, 3)?;
    tensor.resize(&[], None)?;
    assert_eq!(tensor.item::<u8>()?, 2);
    tensor.resize(&[1, 2, 1, 1, 1, 3], None)?;
    assert_eq!(tensor.to_vec::<u8>()?, [2, 3, 4, 0, 0, 0]);
    tensor.resize(&[2, 5], Some(&[1, 2]))?;
    assert_eq!(tensor.to_vec::<u8>()?, [2, 4, 0, 0, 0, 3, 0, 0, 0, 0]);

    let mut empty = Tensor::zeros(&[0], DType::Bool, device)?;
    empty.resize(&[2], None)?;
    assert_eq!(empty.to_vec::<bool>()?, [false; 2]);
    Ok(())
}

fn resize_detaches_shared_storage(device: Device) -> Result<()> {
    let original = on(device, &[1, 2, 3], &[3])?;
    let mut resized = original.clone();
    resized.resize(&[2], None)?;
    assert!(!Arc::ptr_eq(resized.as_raw().data(), original.as_raw().data()));
    assert_eq!((resized.to_vec::<i32>()?, original.to_vec::<i32>()?), (vec![1, 2], vec![1, 2, 3]));
    Ok(())
}

fn a_failed_resize_changes_nothing(device: Device) -> Result<()> {
    let mut row = on(device, &[1, 2], &[2])?;
    assert!(row.resize(&[usize::MAX, 2], None).is_err());
    assert!(row.resize(&[1 << 58], None).is_err());
    assert!(row.resize(&[2], Some(&[-1])).is_err());
    assert!(row.resize(&[2], Some(&[1, 1])).is_err());
    assert_eq!(row.to_vec::<i32>()?, [1, 2]);
    Ok(())
}

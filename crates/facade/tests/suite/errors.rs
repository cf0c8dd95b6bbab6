//! Bad input is an error that says what to change.

use std::fmt::Debug;

use ordinate::{DType, Device, RankOptions, Result, Tensor, TopKOptions};

use crate::support::on;

on_both_devices!(of_topk, of_ranks, of_layouts, of_copies);

#[track_caller]
fn assert_says(result: Result<impl Debug>, parts: &[&str]) {
    let message = result.unwrap_err().to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{parts:?} is not in {message:?}");
}

fn of_topk(device: Device) -> Result<()> {
    let x = Tensor::zeros(&[2, 3], DType::F32, device)?;
    let last = || TopKOptions::dim(-1);
    assert_says(x.topk(4, -1), &["topk: k = 4", "[2, 3]", "from 0 to 3"]);
    assert_says(x.topk(1, 2), &["topk: dim 2", "[2, 3]", "from -2 to 1"]);
    assert_says(x.topk(1, isize::MIN), &["topk: dim"]);
    assert_says(x.topk(1, last().index_dtype(DType::I16)), &["`indices` is i16", "i64 or i32"]);
    assert_says(x.topk(1, last().starts(&x)), &["`starts` is f32", "i32 or i64"]);
    assert_says(
        x.topk(1, last().lengths(&on(device, &[1; 3], &[3])?)),
        &["`lengths`", "[3]", "[2]"],
    );
    assert_says(x.topk_into(1, -1, None, None), &["no output"]);

    let mut output = Tensor::zeros(&[2, 2], DType::I64, device)?;
    assert_says(
        x.topk_into(1, -1, None, Some(output.view_mut()?)),
        &["`indices`", "[2, 2]", "[2, 1]"],
    );
    assert_says(x.topk_into(2, -1, Some(output.view_mut()?), None), &["`values` is i64", "f32"]);
    let narrow = last().index_dtype(DType::I32);
    assert_says(
        x.topk_into(2, narrow.clone(), None, Some(output.view_mut()?)),
        &["is i64", "be i32"],
    );

    let long = on(device, &[0u8], &[])?.expand(&[1 << 40])?;
    assert_says(long.topk(1 << 39, narrow), &["do not fit in i32", "use i64"]);
    Ok(())
}

fn of_ranks(device: Device) -> Result<()> {
    let x = Tensor::zeros(&[2, 3], DType::F32, device)?;
    let one = on(device, &[1], &[])?;
    assert_says(x.kthvalue(0, -1), &["kthvalue: k = 0", "[2, 3]", "from 1 to 3"]);
    assert_says(x.kthvalue_values(7, ..), &["kthvalue: k = 7", "from 1 to 6"]);
    assert_says(x.kthvalue(&x, -1), &["`k` is f32", "i32 or i64"]);
    assert_says(x.kthvalue(&on(device, &[1; 3], &[3])?, -1), &["`k`", "[3]", "[2]"]);
    assert_says(x.nanmedian(2), &["nanmedian: dim 2", "[2, 3]"]);
    assert_says(x.mode(-3), &["mode: dim -3", "[2, 3]"]);
    assert_says(x.median_values([1, -1]), &["median: dims [1, -1]", "none twice"]);
    assert_says(x.quantile(0.5, []), &["quantile: dims []", "at least one"]);
    assert_says(x.median([0, 1]), &["median: `indices`", "one dim"]);
    assert_says(x.median(RankOptions::dim(0).starts(&one)), &["`starts`", "k-th value"]);
    assert_says(
        x.kthvalue_values(1, RankOptions::dim(..).lengths(&one)),
        &["`lengths`", "one dim"],
    );
    assert_says(x.quantile([0.5, 1.5], 0), &["quantile: q = 1.5", "from 0 to 1"]);
    assert_says(x.nanquantile(f64::NAN, 0), &["nanquantile: q = NaN"]);

    let mut output = Tensor::zeros(&[2, 1], DType::F32, device)?;
    assert_says(x.median_into(1, Some(output.view_mut()?), None), &["`values`", "[2, 1]", "[2]"]);
    assert_says(x.mode_into(1, Some(output.view_mut()?), None), &["`values`", "[2, 1]", "[2]"]);
    assert_says(x.quantile_into([0.5], 1, output.view_mut()?), &["[2, 1]", "[1, 2]"]);
    assert_says(one.quantile_into(0.5, .., output.view_mut()?), &["`values` is f32", "f64"]);
    assert_says(x.kthvalue_into(1, 1, None, None), &["no output"]);

    let empty = x.narrow(1, 0, 0)?;
    assert_says(empty.kthvalue(1, 1), &["kthvalue", "[2, 0]", "empty"]);
    assert_says(empty.median_values(1), &["median", "empty"]);
    assert_says(empty.median(..), &["median: `indices`", "not empty"]);
    assert_says(empty.quantile(0.5, ..), &["quantile", "empty"]);
    assert_says(empty.mode(1), &["mode", "empty"]);
    assert_says(on::<i32>(device, &[], &[0])?.median_values(..), &["median", "empty"]);

    let narrow = RankOptions::dim(0).index_dtype(DType::I32);
    assert_says(one.expand(&[1 << 40])?.median(narrow), &["do not fit in i32"]);
    Ok(())
}

fn of_layouts(device: Device) -> Result<()> {
    let mut one = on(device, &[1], &[1])?;
    assert_says(one.as_strided(&[1], &[1], isize::MAX as usize), &["as_strided", "outside"]);
    assert_says(one.as_strided(&[2], &[1], 0), &["outside its storage of 1 elements"]);
    assert_says(one.as_strided(&[2], &[-1], 0), &["outside"]);
    assert_says(
        one.set_storage(&on(device, &[1u8; 4], &[4])?, &[1], &[1], 0),
        &["`source` is u8", "i32"],
    );
    assert_says(Tensor::zeros(&[1 << 40, 1 << 40], DType::U8, device), &["zeros", "overflows"]);
    assert_says(Tensor::zeros(&[1 << 62], DType::F64, device), &["overflows"]);
    assert_says(Tensor::zeros(&[1; 17], DType::U8, device), &["rank 17", "16"]);
    assert_says(Tensor::zeros(&[1 << 58], DType::U8, device), &["memory"]);
    assert_says(one.expand(&[1 << 58])?.to_vec::<i32>(), &["memory"]);
    Ok(())
}

fn of_copies(device: Device) -> Result<()> {
    let mut x = Tensor::zeros(&[2, 3], DType::F32, device)?;
    assert_says(x.to_vec::<f64>(), &["to_vec", "f32", "f64"]);
    assert_says(x.item::<f32>(), &["item", "[2, 3]"]);
    assert_says(x.reshape(&[4, -1]), &["reshape", "[2, 3]", "[4, -1]"]);
    assert_says(x.transpose(0, 1)?.view(&[6]), &["use `reshape`"]);
    assert_says(x.to(Device::Cpu)?.flip(0)?.as_slice::<f32>(), &["as_slice", "`contiguous`"]);
    assert_says(x.view_mut()?.fill(1u8), &["fill", "f32", "u8"]);
    assert_says(
        x.view_mut()?.copy_from(&on(device, &[1f32; 2], &[2])?),
        &["copy_from", "[2]", "[2, 3]"],
    );
    Ok(())
}

#[test]
fn of_a_device_that_is_not_there() -> Result<()> {
    assert_says(Tensor::zeros(&[1], DType::U8, Device::Cuda(999)), &["the CPU"]);
    assert_says(Tensor::from_vec(vec![1], &[1])?.to(Device::Cuda(999)), &["the CPU"]);
    assert_says(Tensor::from_vec(vec![1], &[2]), &["from_vec", "1 elements", "[2]"]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn of_mixed_devices_gpu() -> Result<()> {
    let mut host = Tensor::zeros(&[1], DType::I64, Device::Cpu)?;
    let gpu = host.to(Device::Cuda(0))?;
    let both = ["cpu", "cuda:0"];
    assert_says(host.view_mut()?.copy_from(&gpu), &both);
    assert_says(gpu.topk_into(1, 0, Some(host.view_mut()?), None), &both);
    assert_says(gpu.topk(1, TopKOptions::dim(0).starts(&host.squeeze(0)?)), &both);
    assert_says(gpu.as_slice::<i64>(), &both);
    assert_says(host.set_storage(&gpu, &[1], &[1], 0), &both);
    Ok(())
}

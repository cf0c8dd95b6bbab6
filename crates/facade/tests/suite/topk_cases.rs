//! Inputs to top-k that have broken other libraries, and shapes that the model cannot make.

use ordinate::{DType, Device, Result, Tensor, TopKOptions, f16};

use crate::support::{on, to_bits};

on_both_devices! {
    nan_is_above_infinity,
    zeros_tie_and_keep_their_signs,
    rows_of_padding_values_give_distinct_indices,
    top_zero_is_empty,
    scalars_are_rows_of_one,
    strides_and_offsets_are_followed,
    gaps_in_an_output_stay_untouched,
    an_odd_start_changes_nothing,
    the_lowest_integer_has_the_largest_magnitude,
    broadcast_and_overlapping_inputs,
    windows_broadcast,
    rows_of_32000,
    sixteen_dims,
    threads_share_an_input,
}

fn smallest() -> TopKOptions<'static> {
    TopKOptions::dim(-1).smallest()
}

fn nan_is_above_infinity(device: Device) -> Result<()> {
    let mut row = [f32::INFINITY; 10];
    (row[0], row[3]) = (f32::NAN, 3.0);
    let row = on(device, &row, &[10])?;
    let top = row.topk(1, smallest())?;
    assert_eq!((top.values.item::<f32>()?, top.indices.item::<i64>()?), (3.0, 3));
    assert_eq!(row.topk_indices(2, 0)?.to_vec::<i64>()?, [0, 1]);
    Ok(())
}

fn zeros_tie_and_keep_their_signs(device: Device) -> Result<()> {
    let row = on(device, &[0.0f32, -0.0], &[2])?;
    for options in [smallest(), TopKOptions::dim(0)] {
        let top = row.topk(2, options)?;
        assert_eq!(top.indices.to_vec::<i64>()?, [0, 1]);
        assert_eq!(to_bits(&top.values)?, [0, 1 << 31]);
    }
    Ok(())
}

fn rows_of_padding_values_give_distinct_indices(device: Device) -> Result<()> {
    for len in [3, 33, 1001, 70_001] {
        let rows = [
            Tensor::full(&[len], f32::NEG_INFINITY, device)?,
            Tensor::full(&[len], f32::NAN, device)?,
            Tensor::full(&[len], i64::MIN, device)?,
            Tensor::full(&[len], u32::MAX, device)?,
            Tensor::full(&[len], 0u8, device)?,
        ];
        let k = len.min(1001);
        for row in rows {
            for options in [smallest(), TopKOptions::dim(0)] {
                let indices = row.topk_indices(k, options)?.to_vec::<i64>()?;
                assert!(indices.into_iter().eq(0..k as i64), "{row:?}");
            }
        }
    }
    Ok(())
}

fn top_zero_is_empty(device: Device) -> Result<()> {
    let top = Tensor::zeros(&[11], DType::F32, device)?.topk(0, 0)?;
    assert_eq!([top.values.shape(), top.indices.shape()], [[0], [0]]);
    assert_eq!(top.values.device(), device);
    assert_eq!(Tensor::zeros(&[0, 5], DType::I32, device)?.topk_values(3, 1)?.shape(), [0, 3]);
    Ok(())
}

fn scalars_are_rows_of_one(device: Device) -> Result<()> {
    let top = on(device, &[2.5f64], &[])?.topk(1, -1)?;
    assert_eq!((top.values.rank(), top.indices.rank()), (0, 0));
    assert_eq!((top.values.item::<f64>()?, top.indices.item::<i64>()?), (2.5, 0));
    Ok(())
}

fn strides_and_offsets_are_followed(device: Device) -> Result<()> {
    let stepped = on(device, &[0, -9, 1, -9, 2], &[5])?.slice(0, .., 2)?;
    let top = stepped.topk(2, smallest())?;
    assert_eq!(
        (top.values.to_vec::<i32>()?, top.indices.to_vec::<i64>()?),
        (vec![0, 1], vec![0, 1])
    );

    let second = on(device, &[1, 2, 3, 30, 10, 20], &[2, 3])?.select(0, 1)?;
    assert_eq!(second.topk_values(3, smallest())?.to_vec::<i32>()?, [10, 20, 30]);
    Ok(())
}

fn gaps_in_an_output_stay_untouched(device: Device) -> Result<()> {
    let mut output = Tensor::full(&[12], -1, device)?;
    let every_second = output.view_mut()?.slice(0, .., 2)?;
    on(device, &[3, 5, 0, 2, 4, 1], &[6])?.topk_into(6, smallest(), Some(every_second), None)?;
    assert_eq!(output.to_vec::<i32>()?, [0, -1, 1, -1, 2, -1, 3, -1, 4, -1, 5, -1]);
    Ok(())
}

fn an_odd_start_changes_nothing(device: Device) -> Result<()> {
    let mut rng = fastrand::Rng::with_seed(0);
    for len in [64, 4096, 200_000] {
        let elements: Vec<_> = (0..=len).map(|_| f16::from_f32(rng.f32())).collect();
        let odd = on(device, &elements, &[len + 1])?.narrow(0, 1, len)?;
        let aligned = on(device, &elements[1..], &[len])?;
        assert_eq!(to_bits(&odd.topk_indices(50, 0)?)?, to_bits(&aligned.topk_indices(50, 0)?)?);
    }
    Ok(())
}

fn the_lowest_integer_has_the_largest_magnitude(device: Device) -> Result<()> {
    let row = on(device, &[127i8, -127, -128, 0], &[4])?;
    let values = row.topk_values(3, TopKOptions::dim(0).by_magnitude())?;
    assert_eq!(values.to_vec::<i8>()?, [-128, 127, -127]);
    Ok(())
}

fn broadcast_and_overlapping_inputs(device: Device) -> Result<()> {
    let row = on(device, &[4, 9, 2, 7], &[4])?;
    let repeated = row.expand(&[5000, 4])?;
    assert_eq!(repeated.topk_indices(2, 1)?.to_vec::<i64>()?, [1, 3].repeat(5000));
    assert_eq!(repeated.topk_indices(2, 0)?.to_vec::<i64>()?, [0, 0, 0, 0, 1, 1, 1, 1]);
    assert_eq!(row.unfold(0, 2, 1)?.topk_values(1, -1)?.to_vec::<i32>()?, [9, 9, 7]);
    Ok(())
}

fn windows_broadcast(device: Device) -> Result<()> {
    let rows = on(device, &[9, 1, 2, 3], &[4])?.expand(&[2, 2, 4])?;
    let (start, lengths) = (on(device, &[1i64], &[])?, on(device, &[1, 9], &[2, 1])?);
    let top = rows.topk(2, TopKOptions::dim(2).starts(&start).lengths(&lengths))?;
    assert_eq!(top.values.to_vec::<i32>()?, [1, 0, 1, 0, 3, 2, 3, 2]);
    assert_eq!(top.indices.to_vec::<i64>()?, [1, -1, 1, -1, 3, 2, 3, 2]);
    Ok(())
}

fn rows_of_32000(device: Device) -> Result<()> {
    let shuffled: Vec<i32> = (0..64_000).map(|at| at * 7919 % 32_000).collect();
    let sorted = on(device, &shuffled, &[2, 32_000])?.topk_values(32_000, smallest())?;
    assert!(sorted.to_vec::<i32>()?.into_iter().eq((0..32_000).chain(0..32_000)));
    Ok(())
}

fn sixteen_dims(device: Device) -> Result<()> {
    // Reversed, no two dims can merge.
    let reversed: Vec<isize> = (0..16).rev().collect();
    let tensor = on(device, &(0..1 << 16).collect::<Vec<i32>>(), &[2; 16])?.permute(&reversed)?;
    let larger = (0..1u16 << 15).map(|row| i32::from((row << 1 | 1).reverse_bits()));
    assert!(tensor.topk_values(1, -1)?.to_vec::<i32>()?.into_iter().eq(larger));
    Ok(())
}

fn threads_share_an_input(device: Device) -> Result<()> {
    let row = &on(device, &(0..300_000).collect::<Vec<i32>>(), &[300_000])?;
    std::thread::scope(|scope| {
        let last = |k| row.topk_values(k, 0)?.select(0, -1)?.item::<i32>();
        let threads = [1, 10, 100, 1000].map(|k| (k, scope.spawn(move || last(k))));
        for (k, thread) in threads {
            assert_eq!(thread.join().unwrap()?, 300_000 - k as i32);
        }
        Ok(())
    })
}

//! Sorts against a plain stable sort.

use fastrand::Rng;
use ordinate::{DType, Device, Fault, Result, SortOptions, Tensor};

use crate::support::{Placement, Rows, assert_same, on, pick, rank_of, to_bits};

in_every_regime!(check);

on_both_devices! {
    zeros_and_nans_keep_their_order_and_their_bits,
    offsets_and_gaps_are_respected,
    scalars_and_empty_tensors_are_ordinary,
    keys_that_only_seem_spread_out_are_sorted,
    bad_arguments_are_refused,
}

fn check(rng: &mut Rng, device: Device, shape: &[usize], dim: usize) -> Result<()> {
    let rows = Rows::random(rng, device, shape, &[dim], false)?;
    let (dtype, descending) = (rows.input.dtype(), rng.bool());
    let index_dtype = pick(rng, &[DType::I64, DType::I32, DType::U32]);
    let options = SortOptions::dim(rows.dims[0]).index_dtype(index_dtype);
    let options = if descending { options.descending() } else { options };
    let what = (&rows, options);

    let (len, inner) = (shape[dim], shape[dim + 1..].iter().product::<usize>());
    let [mut values, mut indices] = [(); 2].map(|()| vec![0; rows.input.numel()]);
    for (row, mut order) in rows.orders.iter().cloned().enumerate() {
        if descending {
            order.sort_by_cached_key(|&at| -rows.rank(row, at));
        }
        for (place, at) in order.into_iter().enumerate() {
            let cell = (row / inner * len + place) * inner + row % inner;
            (values[cell], indices[cell]) = (rows.bits[row][at], at as u64);
        }
    }

    match rng.u8(..5) {
        0 => {
            // Equal elements with different bits may come in any order.
            let mut found = to_bits(&rows.input.sort_values(options)?)?;
            let alike = |(&a, &b)| rank_of(a, dtype, false) == rank_of(b, dtype, false);
            assert!(found.iter().zip(&values).all(alike), "{what:?}");
            found.sort_unstable();
            values.sort_unstable();
            assert_same(&found, &values, what);
        }
        1 => assert_same(&to_bits(&rows.input.argsort(options)?)?, &indices, what),
        2 => {
            let places = [(); 2].map(|()| Placement::random(rng, shape));
            let mut outputs = (
                places[0].tensor(&[], dtype, device)?,
                places[1].tensor(&[], index_dtype, device)?,
            );
            rows.input.sort_into(
                options,
                Some(outputs.0.view_mut()?),
                Some(outputs.1.view_mut()?),
            )?;
            places[1].assert_holds(&outputs.1, &indices, ("indices", what))?;
            places[0].assert_holds(&outputs.0, &values, ("values", what))?;
        }
        _ => {
            let sorted = rows.input.sort(options)?;
            assert_eq!([sorted.values.shape(), sorted.indices.shape()], [shape; 2]);
            assert_eq!([sorted.values.dtype(), sorted.indices.dtype()], [dtype, index_dtype]);
            assert_same(&to_bits(&sorted.indices)?, &indices, ("indices", what));
            assert_same(&to_bits(&sorted.values)?, &values, ("values", what));
        }
    }
    Ok(())
}

fn zeros_and_nans_keep_their_order_and_their_bits(device: Device) -> Result<()> {
    let row = [-f32::NAN, 0.0, f32::INFINITY, -0.0, f32::from_bits(0x7f80_0001), -1.0];
    let x = on(device, &row, &[6])?;
    let ascending = SortOptions::dim(0);
    for (options, order) in
        [(ascending, [5, 1, 3, 2, 0, 4]), (ascending.descending(), [0, 4, 2, 1, 3, 5])]
    {
        let sorted = x.sort(options)?;
        assert_eq!(sorted.indices.to_vec::<i64>()?, order);
        assert_eq!(to_bits(&sorted.values)?, order.map(|at| u64::from(row[at as usize].to_bits())));
    }
    Ok(())
}

fn offsets_and_gaps_are_respected(device: Device) -> Result<()> {
    let second_row = on(device, &[1, 2, 3, 30, 10, 20], &[2, 3])?.select(0, 1)?;
    let mut output = Tensor::full(&[6], -1, device)?;
    second_row.sort_into(0, Some(output.view_mut()?.slice(0, .., 2)?), None)?;
    assert_eq!(output.to_vec::<i32>()?, [10, -1, 20, -1, 30, -1]);
    Ok(())
}

fn scalars_and_empty_tensors_are_ordinary(device: Device) -> Result<()> {
    let sorted = on(device, &[7u8], &[])?.sort(-1)?;
    assert_eq!(sorted.values.rank(), 0);
    assert_eq!((sorted.values.item::<u8>()?, sorted.indices.item::<i64>()?), (7, 0));
    for dim in [0, 1] {
        assert_eq!(Tensor::zeros(&[3, 0], DType::F32, device)?.argsort(dim)?.shape(), [3, 0]);
    }
    Ok(())
}

/// Each byte is spread evenly, but the leading ones all agree, so they tell few keys apart.
fn keys_that_only_seem_spread_out_are_sorted(device: Device) -> Result<()> {
    let mut rng = Rng::with_seed(0);
    let key = |_| u64::from(rng.u8(..)) * 0x0101_0101_0000_0000 + u64::from(rng.u32(..));
    let keys: Vec<_> = (0..400_000).map(key).collect();
    let mut order: Vec<_> = (0..keys.len() as u64).collect();
    order.sort_by_key(|&at| keys[at as usize]);
    assert_same(&to_bits(&on(device, &keys, &[keys.len()])?.argsort(0)?)?, &order, "indices");
    Ok(())
}

fn bad_arguments_are_refused(device: Device) -> Result<()> {
    let x = Tensor::zeros(&[2, 3], DType::F32, device)?;
    let mut turned = Tensor::zeros(&[3, 2], DType::F32, device)?;
    let errors = [
        x.sort(2).unwrap_err(),
        x.argsort(SortOptions::dim(0).index_dtype(DType::F32)).unwrap_err(),
        x.sort_into(0, Some(turned.view_mut()?), None).unwrap_err(),
        x.sort_into(0, None, None).unwrap_err(),
    ];
    assert!(errors.iter().all(|error| error.to_string().starts_with("sort: ")), "{errors:?}");
    assert!(matches!(
        errors.each_ref().map(|error| error.fault().unwrap()),
        [Fault::Dim { .. }, Fault::DType { .. }, Fault::Shape { .. }, Fault::NoOutput]
    ));
    Ok(())
}

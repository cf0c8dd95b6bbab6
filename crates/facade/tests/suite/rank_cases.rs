//! Inputs to rank selection that have broken other libraries, and shapes that the model cannot make.

use ordinate::{
    DType, Device, Interpolation, QuantileOptions, RankOptions, Result, Selected, Tensor, f16,
};

use crate::support::{on, to_bits};

on_both_devices! {
    nan_is_above_infinity,
    zeros_tie_and_keep_their_signs,
    rows_of_padding_values,
    the_median_of_no_floats_is_nan,
    scalars_and_no_rows,
    strides_and_odd_starts,
    the_lowest_integer_has_the_largest_magnitude,
    broadcast_and_overlapping_inputs,
    k_and_windows_broadcast,
    the_five_interpolations,
    quantiles_beside_infinities,
    a_quantile_is_rounded_once,
    a_quantile_of_twenty_million,
    q_in_a_tensor,
    many_quantiles_keep_the_signs_of_zeros,
    sixteen_dims,
}

fn pair(found: Selected) -> Result<(f32, i64)> {
    Ok((found.values.item()?, found.indices.item()?))
}

fn nan_is_above_infinity(device: Device) -> Result<()> {
    let mut row = [f32::INFINITY; 10];
    (row[0], row[3], row[8]) = (-f32::NAN, 3.0, f32::NAN);
    let row = on(device, &row, &[10])?;
    assert_eq!(pair(row.kthvalue(1, 0)?)?, (3.0, 3));
    assert_eq!(pair(row.kthvalue(10, 0)?)?.1, 8);
    assert_eq!(pair(row.median(0)?)?.1, 0);
    assert_eq!(row.median_values(..)?.item::<f32>()?.to_bits(), (-f32::NAN).to_bits());
    assert_eq!(pair(row.nanmedian(0)?)?, (f32::INFINITY, 4));
    Ok(())
}

fn zeros_tie_and_keep_their_signs(device: Device) -> Result<()> {
    let row = on(device, &[0.0f32, -0.0], &[2])?;
    assert_eq!(to_bits(&row.kthvalue_values(1, 0)?)?, [0]);
    assert_eq!(to_bits(&row.kthvalue_values(2, 0)?)?, [1 << 31]);
    assert_eq!(to_bits(&row.quantile([0.0, 1.0], 0)?)?, [0, 1 << 31]);
    Ok(())
}

fn rows_of_padding_values(device: Device) -> Result<()> {
    for len in [3, 25, 33, 1000, 32_000] {
        for value in [0, u32::MAX] {
            let row = Tensor::full(&[len], value, device)?;
            assert_eq!(row.kthvalue(len, 0)?.indices.item::<i64>()?, len as i64 - 1);
            assert_eq!(row.median(0)?.indices.item::<i64>()?, (len as i64 - 1) / 2);
        }
    }
    Ok(())
}

fn the_median_of_no_floats_is_nan(device: Device) -> Result<()> {
    assert!(Tensor::zeros(&[0], DType::F16, device)?.median_values(..)?.item::<f16>()?.is_nan());
    let kept = Tensor::zeros(&[3, 0], DType::F64, device)?
        .nanmedian_values(RankOptions::dim(..).keepdim())?;
    assert!(kept.shape() == [1, 1] && kept.item::<f64>()?.is_nan());
    Ok(())
}

fn scalars_and_no_rows(device: Device) -> Result<()> {
    let scalar = on(device, &[2.5f32], &[])?;
    assert_eq!(pair(scalar.kthvalue(1, -1)?)?, (2.5, 0));
    assert_eq!(scalar.median(RankOptions::dim(0).keepdim())?.values.rank(), 0);
    assert_eq!(scalar.quantile([0.0, 0.3], 0)?.to_vec::<f32>()?, [2.5; 2]);
    assert_eq!(scalar.quantile([], ..)?.shape(), [0]);
    let no_rows = Tensor::zeros(&[0, 3], DType::I8, device)?;
    assert_eq!(no_rows.median(1)?.indices.shape(), [0]);
    assert_eq!(no_rows.quantile([0.1, 0.2], 1)?.shape(), [2, 0]);
    Ok(())
}

fn strides_and_odd_starts(device: Device) -> Result<()> {
    let stepped = on(device, &[0f32, 9.0, 1.0, 9.0, 2.0], &[5])?.slice(0, .., 2)?;
    assert_eq!(pair(stepped.kthvalue(2, 0)?)?, (1.0, 1));
    let halves: Vec<_> = (0..2000).map(|at| f16::from_f32((at * 37 % 2000) as f32)).collect();
    let odd = on(device, &halves, &[2000])?.narrow(0, 1, 1999)?;
    assert_eq!(odd.median_values(0)?.item::<f16>()?.to_f32(), 1000.0);
    Ok(())
}

fn the_lowest_integer_has_the_largest_magnitude(device: Device) -> Result<()> {
    let row = on(device, &[i64::MAX, i64::MIN, -1], &[3])?;
    assert_eq!(
        row.kthvalue_values(3, RankOptions::dim(0).by_magnitude())?.item::<i64>()?,
        i64::MIN
    );
    let sizes = row.quantile([0.0, 1.0], QuantileOptions::dim(0).by_magnitude())?;
    assert_eq!(sizes.to_vec::<f64>()?, [1.0, 2f64.powi(63)]);
    Ok(())
}

fn broadcast_and_overlapping_inputs(device: Device) -> Result<()> {
    let signal = on(device, &[1, 9, 2, 3, 0], &[5])?;
    assert_eq!(signal.unfold(0, 3, 1)?.median_values(-1)?.to_vec::<i32>()?, [2, 3, 2]);
    let repeated = signal.expand(&[20_001, 5])?;
    assert_eq!(repeated.median(0)?.indices.to_vec::<i64>()?, [10_000; 5]);
    assert_eq!(repeated.kthvalue_values(4 * 20_001 + 1, ..)?.item::<i32>()?, 9);
    let image = on(device, &[1, 2, 3, 4, 99, 6, 7, 8, 9], &[3, 3])?;
    let patches = image.unfold(0, 2, 1)?.unfold(1, 2, 1)?;
    assert_eq!(patches.median_values([-2, -1])?.to_vec::<i32>()?, [2, 3, 7, 8]);
    Ok(())
}

fn k_and_windows_broadcast(device: Device) -> Result<()> {
    let x = on(device, &[4, 3, 2, 1], &[4])?.expand(&[2, 3, 4])?;
    let (k, lengths) = (on(device, &[1, 3, 0], &[3])?, on(device, &[2i64, 4], &[2, 1])?);
    let found = x.kthvalue(&k, RankOptions::dim(-1).lengths(&lengths))?;
    assert_eq!(found.values.to_vec::<i32>()?, [3, 0, 0, 1, 3, 0]);
    assert_eq!(found.indices.to_vec::<i64>()?, [1, -1, -1, 3, 1, -1]);
    Ok(())
}

fn the_five_interpolations(device: Device) -> Result<()> {
    use Interpolation::*;
    let row = on(device, &[40u8, 0, 8], &[3])?;
    for (interpolation, wanted) in [
        (Linear, [2.0, 4.0, 8.0, 24.0]),
        (Lower, [0.0, 0.0, 8.0, 8.0]),
        (Higher, [8.0, 8.0, 8.0, 40.0]),
        (Midpoint, [4.0, 4.0, 8.0, 24.0]),
        (Nearest, [0.0, 0.0, 8.0, 40.0]),
    ] {
        let options = QuantileOptions::dim(0).interpolation(interpolation);
        assert_eq!(row.quantile([0.125, 0.25, 0.5, 0.75], options)?.to_vec::<f64>()?, wanted);
    }
    Ok(())
}

fn quantiles_beside_infinities(device: Device) -> Result<()> {
    let inf = f64::INFINITY;
    let rows = [[-inf, 1.0], [1.0, inf], [inf, inf], [f64::MIN, f64::MAX], [-inf, inf]];
    let rows = on(device, rows.as_flattened(), &[5, 2])?;
    let middles = rows.quantile(0.5, 1)?.to_vec::<f64>()?;
    assert!(middles[..4] == [-inf, inf, inf, 0.0] && middles[4].is_nan(), "{middles:?}");
    assert_eq!(rows.quantile(0.0, 1)?.to_vec::<f64>()?, [-inf, 1.0, inf, f64::MIN, -inf]);
    Ok(())
}

fn a_quantile_is_rounded_once(device: Device) -> Result<()> {
    // Just past halfway. As an f32 it would be a tie, and go down to the even neighbour.
    let (q, low) = (0.5 + 1e-9, f16::ONE.to_bits());
    let row = on(device, &[low, low + 1].map(f16::from_bits), &[2])?;
    assert_eq!(row.quantile(q, 0)?.item::<f16>()?.to_bits(), low + 1);
    Ok(())
}

fn a_quantile_of_twenty_million(device: Device) -> Result<()> {
    // The last zero's rank is odd, and too large for an f32.
    let (len, zeros) = (20_000_001, 17_500_002);
    let mut row = Tensor::full(&[len], 1f32, device)?;
    row.view_mut()?.narrow(0, 1000, zeros)?.fill(0f32)?;
    let q = [-0.5, 0.5].map(|step| (zeros as f64 - 1.0 + step) / (len - 1) as f64);
    let midpoints = QuantileOptions::dim(0).interpolation(Interpolation::Midpoint);
    assert_eq!(row.quantile(q, midpoints)?.to_vec::<f32>()?, [0.0, 0.5]);
    Ok(())
}

fn q_in_a_tensor(device: Device) -> Result<()> {
    let q = on(device, &[0.7f32, 9.0, 1.5, 9.0, 0.0, 9.0, f32::NAN, 9.0], &[4, 2])?;
    for len in [11, 1001, 100_001] {
        let row = on(device, &(0..len as i32).collect::<Vec<_>>(), &[len])?;
        let lower = QuantileOptions::dim(0).interpolation(Interpolation::Lower);
        let found = row.quantile(q.select(1, 0)?, lower)?.to_vec::<f64>()?;
        let expected = [(0.7 * (len - 1) as f64).floor(), f64::NAN, 0.0, f64::NAN];
        assert!(found.iter().map(|q| q.to_bits()).eq(expected.map(f64::to_bits)), "{found:?}");
        let last = row.quantile(on(device, &[1f64], &[])?, 0)?;
        assert_eq!((last.rank(), last.item::<f64>()?), (0, (len - 1) as f64));
        assert!(row.quantile(on(device, &[-1f64], &[])?, 0)?.item::<f64>()?.is_nan());
        assert!(row.quantile(&q, 0).is_err() && row.quantile(&row, 0).is_err());
    }
    Ok(())
}

fn many_quantiles_keep_the_signs_of_zeros(device: Device) -> Result<()> {
    let row: Vec<_> = (0..=1 << 14).map(|at| [0.0f32, -0.0, 1.0, -1.0][at * at / 7 % 4]).collect();
    let q: Vec<_> = (0..=256).map(|step| f64::from(step) / 256.0).collect();
    let found = on(device, &row, &[row.len()])?.quantile(q, 0)?.to_vec::<f32>()?;
    let mut sorted = row;
    sorted.sort_by_key(|&element| element as i32);
    assert!(found.iter().map(|x| x.to_bits()).eq(sorted.iter().step_by(64).map(|x| x.to_bits())));
    Ok(())
}

fn sixteen_dims(device: Device) -> Result<()> {
    let x = on(device, &(0..1 << 16).collect::<Vec<i32>>(), &[2; 16])?;
    let x = x.permute(&(0..16).rev().collect::<Vec<_>>())?;
    assert_eq!(x.kthvalue_values(1234, ..)?.item::<i32>()?, 1233);
    assert!(x.median_values(7)?.to_vec::<i32>()? == x.select(7, 0)?.to_vec::<i32>()?);
    Ok(())
}

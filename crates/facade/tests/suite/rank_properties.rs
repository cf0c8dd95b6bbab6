//! K-th values, medians and quantiles against a plain stable sort.

use fastrand::Rng;
use ordinate::{
    Along, DType, Device, Interpolation, Kth, QuantileOptions, RankOptions, Result,
    raw::interpolate,
};

use crate::support::{
    PerRow, Placement, Rows, Windows, assert_selects, for_seeds, nearest, pick, small_shape,
    to_float,
};

in_every_regime!(along_one_dim);
on_both_devices!(small_rows_over_several_dims, large_rows_over_several_dims);

fn along_one_dim(rng: &mut Rng, device: Device, shape: &[usize], dim: usize) -> Result<()> {
    check(rng, device, shape, &[dim])
}

fn small_rows_over_several_dims(device: Device) -> Result<()> {
    for_seeds(500, |rng| {
        let shape = small_shape(rng, 5);
        over_several_dims(rng, device, &shape)
    })
}

fn large_rows_over_several_dims(device: Device) -> Result<()> {
    for_seeds(16, |rng| {
        let mut shape = [rng.usize(2..6), rng.usize(2..60), rng.usize(100..2000)];
        rng.shuffle(&mut shape);
        over_several_dims(rng, device, &shape)
    })
}

fn over_several_dims(rng: &mut Rng, device: Device, shape: &[usize]) -> Result<()> {
    let left_out = rng.usize(..=shape.len());
    let mut dims: Vec<_> = (0..shape.len()).filter(|&dim| dim != left_out).collect();
    if dims.len() > 2 && rng.bool() {
        dims.remove(rng.usize(..dims.len()));
    }
    check(rng, device, shape, if dims.is_empty() && !shape.is_empty() { &[0] } else { &dims })
}

fn check(rng: &mut Rng, device: Device, shape: &[usize], dims: &[usize]) -> Result<()> {
    let (len, by_magnitude) = (dims.iter().map(|&dim| shape[dim]).product(), rng.u8(..3) == 0);
    if len == 0 {
        return Ok(());
    }
    let rows = Rows::random(rng, device, shape, dims, by_magnitude)?;
    for _ in 0..2 {
        check_kthvalue(rng, &rows, len)?;
    }
    let skipping: &[bool] =
        if rows.input.dtype().is_float() { &[false, true] } else { &[rng.bool()] };
    for &skips_nan in skipping {
        check_median(rng, &rows, skips_nan)?;
        check_quantiles(rng, &rows, len, skips_nan)?;
    }
    Ok(())
}

fn along(rows: &Rows) -> Along {
    if rows.dims.len() == rows.input.rank() { (..).into() } else { rows.dims[..].into() }
}

fn options<'a>(rows: &Rows, keepdim: bool) -> RankOptions<'a> {
    let options = RankOptions::dim(along(rows));
    let options = if keepdim { options.keepdim() } else { options };
    if rows.by_magnitude { options.by_magnitude() } else { options }
}

fn check_kthvalue(rng: &mut Rng, rows: &Rows, len: usize) -> Result<()> {
    let (batch, device, keepdim) = (rows.reduced(false), rows.input.device(), rng.bool());
    let from_end = rng.usize(..len) >> pick(rng, &[0, 0, 4, 9, 40]);
    let k = pick(rng, &[1 + from_end, len - from_end]);
    let per_row = if rng.u8(..3) == 0 {
        PerRow::random(rng, &batch, len, len, device)?
    } else {
        PerRow::NONE
    };
    let windows = if rows.dims.len() == 1 {
        Windows::random(rng, &batch, len, device)?
    } else {
        Windows::WHOLE
    };
    let options = windows.starts.tensor.iter().fold(options(rows, keepdim), RankOptions::starts);
    let options = windows.lengths.tensor.iter().fold(options, RankOptions::lengths);
    let prepared = rows
        .input
        .prepare_kthvalue(per_row.tensor.as_ref().map_or(k.into(), Kth::from), options)?;
    let position = |row: usize| {
        let rank = usize::try_from(per_row.of(row).unwrap_or(k as i128) - 1).ok()?;
        rows.orders[row].iter().copied().filter(|&at| windows.contains(row, at)).nth(rank)
    };
    assert_selects(
        rng,
        rows,
        (prepared, keepdim),
        position,
        ("kthvalue", k, &per_row.tensor, &windows),
    )
}

/// The sorted positions that a statistic is taken over, or else the first NaN's.
fn counted(rows: &Rows, row: usize, skips_nan: bool) -> Result<&[usize], usize> {
    let order = &rows.orders[row];
    match order.split_at(order.partition_point(|&at| rows.rank(row, at) < i128::MAX)) {
        (numbers, [nan, ..]) if !skips_nan || numbers.is_empty() => Err(*nan),
        (numbers, _) => Ok(numbers),
    }
}

fn check_median(rng: &mut Rng, rows: &Rows, skips_nan: bool) -> Result<()> {
    let keepdim = rng.bool();
    let prepared = match skips_nan {
        true => rows.input.prepare_nanmedian(options(rows, keepdim))?,
        false => rows.input.prepare_median(options(rows, keepdim))?,
    };
    let position = |row| {
        Some(
            counted(rows, row, skips_nan)
                .map_or_else(|nan| nan, |order| order[(order.len() - 1) / 2]),
        )
    };
    assert_selects(rng, rows, (prepared, keepdim), position, ("median", skips_nan))
}

fn check_quantiles(rng: &mut Rng, rows: &Rows, len: usize, skips_nan: bool) -> Result<()> {
    use Interpolation::*;
    let count = pick(rng, &[1, 1, 2, 5, 9, 33, 300]).min(100_000 / rows.bits.len().max(1) + 1);
    let q = |_| match rng.u8(..4) {
        0 => pick(rng, &[0.0, 1.0, 0.5, 1e-4, 0.999]),
        // On an element, or halfway between two.
        1 if len > 1 => rng.usize(..=2 * (len - 1)) as f64 / (2 * (len - 1)) as f64,
        _ => rng.f64(),
    };
    let q: Vec<_> = (0..count).map(q).collect();
    let (keepdim, interpolation) =
        (rng.bool(), pick(rng, &[Linear, Linear, Lower, Higher, Midpoint, Nearest]));
    let options = QuantileOptions::dim(along(rows)).interpolation(interpolation);
    let options = if keepdim { options.keepdim() } else { options };
    let options = if rows.by_magnitude { options.by_magnitude() } else { options };
    let (mut shape, is_list) = (rows.reduced(keepdim), count > 1 || rng.bool());
    shape.splice(..0, is_list.then_some(count));
    let prepared = match (skips_nan, is_list) {
        (false, false) => rows.input.prepare_quantile(&q[0], options)?,
        (false, true) => rows.input.prepare_quantile(&q, options)?,
        (true, false) => rows.input.prepare_nanquantile(&q[0], options)?,
        (true, true) => rows.input.prepare_nanquantile(&q, options)?,
    };

    let dtype = if rows.input.dtype().is_float() { rows.input.dtype() } else { DType::F64 };
    let of_row = |q, row| {
        let value = counted(rows, row, skips_nan)
            .map_or(f64::NAN, |order| quantile(rows, row, order, q, interpolation));
        nearest(if value.is_nan() { f64::NAN } else { value }, dtype)
    };
    let wanted: Vec<_> =
        q.iter().flat_map(|&q| (0..rows.bits.len()).map(move |row| of_row(q, row))).collect();
    let place = Placement::random(rng, &shape);
    let mut output = place.tensor(&[], dtype, rows.input.device())?;
    prepared.run(Some(output.view_mut()?), None)?;
    place.assert_holds(&output, &wanted, (rows, interpolation, skips_nan, &q[..count.min(9)]))
}

fn quantile(rows: &Rows, row: usize, order: &[usize], q: f64, interpolation: Interpolation) -> f64 {
    let element = |rank: f64| {
        let value = to_float(rows.bits[row][order[rank as usize]], rows.input.dtype());
        if rows.by_magnitude { value.abs() } else { value }
    };
    let rank = q * (order.len() - 1) as f64;
    let (low, high) = (element(rank.floor()), element(rank.ceil()));
    match interpolation {
        Interpolation::Linear => interpolate(low, high, rank.fract()),
        Interpolation::Lower => low,
        Interpolation::Higher => high,
        Interpolation::Midpoint => interpolate(low, high, 0.5),
        Interpolation::Nearest => element(rank.round_ties_even()),
    }
}

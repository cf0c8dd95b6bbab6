//! searchsorted and nonzero.

use fastrand::Rng;
use ordinate::{DType, Device, Result, SearchSortedOptions, Side, Tensor};

use super::{INDEX_DTYPES, all_ones, coordinates};
use crate::support::{
    Pattern, Placement, assert_same, for_seeds, on, pick, rank_of, small_shape, to_bits,
};

on_both_devices!(small_searches, large_searches, zeros_and_nans, small_listings, large_listings);

fn check_search(
    rng: &mut Rng,
    device: Device,
    shape: &[usize],
    len: usize,
    is_batched: bool,
) -> Result<()> {
    let (dtype, side) = (pick(rng, DType::ALL), pick(rng, &[Side::Left, Side::Right]));
    let batch = if is_batched { &shape[..shape.len() - 1] } else { &[] };
    let (rows, count) = (batch.iter().product::<usize>(), shape.iter().product::<usize>());
    let mut values = Pattern::any(rng).generate(rng, dtype, rows * len + count);
    rng.shuffle(&mut values);
    let mut sorted = values.split_off(count);
    let rank = |&bits: &u64| rank_of(bits, dtype, false);
    sorted.chunks_mut(len.max(1)).for_each(|row| row.sort_by_cached_key(rank));
    let ranks: Vec<_> = sorted.iter().map(rank).collect();
    let place = |(at, value): (usize, i128)| {
        let row = &ranks[at / (count / rows) * len..][..len];
        row.partition_point(|&own| own < value || own == value && side == Side::Right) as u64
    };
    let wanted: Vec<_> = values.iter().map(rank).enumerate().map(place).collect();

    let sequence =
        Placement::random(rng, &[batch, &[len]].concat()).tensor(&sorted, dtype, device)?;
    let values = Placement::random(rng, shape).tensor(&values, dtype, device)?;
    let placement = Placement::random(rng, shape);
    let mut output = placement.tensor(&[], pick(rng, &INDEX_DTYPES), device)?;
    sequence.prepare_searchsorted(&values, side)?.run(Some(output.view_mut()?), None)?;
    placement.assert_holds(&output, &wanted, (&sequence, &values, side))
}

fn small_searches(device: Device) -> Result<()> {
    for_seeds(300, |rng| {
        let (shape, len) = (small_shape(rng, 3), pick(rng, &[0, 1, 2, 3, 8, 31, 100]));
        let is_batched = !shape.is_empty() && rng.bool();
        check_search(rng, device, &shape, len, is_batched)
    })
}

fn large_searches(device: Device) -> Result<()> {
    for_seeds(1, |rng| {
        check_search(rng, device, &[300_001], 1000, false)?;
        check_search(rng, device, &[700, 400], 33, true)?;
        check_search(rng, device, &[3, 50], 40_000, true)
    })
}

fn zeros_and_nans(device: Device) -> Result<()> {
    let row = on(device, &[-1.0, 0.0, -0.0, f32::INFINITY, f32::NAN, -f32::NAN], &[6])?;
    let place = |value: f32, side| {
        row.searchsorted(value, SearchSortedOptions::side(side).index_dtype(DType::I32))?
            .item::<i32>()
    };
    assert_eq!([place(-0.0, Side::Left)?, place(-0.0, Side::Right)?], [1, 3]);
    assert_eq!([place(-f32::NAN, Side::Left)?, place(f32::NAN, Side::Right)?], [4, 6]);
    Ok(())
}

fn check_listing(rng: &mut Rng, device: Device, shape: &[usize]) -> Result<()> {
    let (dtype, period) = (pick(rng, DType::ALL), pick(rng, &[1, 2, 2, 50, 9000]));
    let mut bits = Pattern::Hostile.generate(rng, dtype, shape.iter().product());
    bits.iter_mut().filter(|_| rng.usize(..period) > 0).for_each(|bits| *bits = 0);
    let found: Vec<_> =
        (0..bits.len()).filter(|&at| rank_of(bits[at], dtype, false) != 0).collect();
    let mut wanted: Vec<_> =
        found.iter().flat_map(|&at| coordinates(at, shape)).map(|at| at as u64).collect();
    let input = Placement::random(rng, shape).tensor(&bits, dtype, device)?;
    let listed = input.nonzero()?;
    assert_eq!(listed.shape(), [found.len(), shape.len()]);
    assert_same(&to_bits(&listed)?, &wanted, &input);

    let (room, index_dtype) = (rng.usize(..2 * found.len() + 3), pick(rng, &INDEX_DTYPES));
    wanted.resize(room * shape.len(), all_ones(index_dtype));
    let placement = Placement::random(rng, &[room, shape.len()]);
    let mut output = placement.tensor(&[], index_dtype, device)?;
    let mut count = Tensor::full(&[], -1i64, device)?;
    input.prepare_nonzero()?.run(output.view_mut()?, Some(count.view_mut()?))?;
    assert_eq!(count.item::<i64>()?, found.len() as i64);
    placement.assert_holds(&output, &wanted, &input)
}

fn small_listings(device: Device) -> Result<()> {
    for_seeds(150, |rng| {
        let shape = small_shape(rng, 5);
        check_listing(rng, device, &shape)
    })
}

fn large_listings(device: Device) -> Result<()> {
    let shapes: [&[usize]; 7] =
        [&[4095], &[4096], &[4097], &[3, 8192], &[9000, 2], &[7, 130, 50], &[140_000]];
    for_seeds(2, |rng| shapes.iter().try_for_each(|shape| check_listing(rng, device, shape)))?;
    // Parts of several runs.
    let (len, places) = (4_300_000, [0, 4095, 4096, 8191, 8192, 4_299_999i64]);
    let row =
        Tensor::zeros(&[len], DType::U8, device)?.scatter(0, &on(device, &places, &[6])?, 1)?;
    assert_eq!(row.nonzero_ex(6)?.indices.to_vec::<i64>()?, places);
    Ok(())
}

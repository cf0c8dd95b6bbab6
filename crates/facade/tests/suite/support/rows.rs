//! A random tensor as rows, each with its stable ascending sort.

use std::fmt::{self, Debug};

use fastrand::Rng;
use ordinate::{Checked, DType, Device, Prepared, Result, Tensor};

use super::{Pattern, Placement, nearest, pick, rank_of};

pub struct Rows {
    pub input: Tensor,
    /// The dims that make up a row, in any order and counted from either end.
    pub dims: Vec<isize>,
    pub by_magnitude: bool,
    /// The bits of each row.
    pub bits: Vec<Vec<u64>>,
    /// The positions in each row, after a stable sort.
    pub orders: Vec<Vec<usize>>,
    pattern: Pattern,
}

impl Rows {
    /// Rows along `dims`, which are not empty. Floats have NaN holes at times.
    pub fn random(
        rng: &mut Rng,
        device: Device,
        shape: &[usize],
        dims: &[usize],
        by_magnitude: bool,
    ) -> Result<Self> {
        let common = [DType::F32, DType::BF16];
        let dtypes = if rng.u8(..4) == 0 { &common } else { DType::ALL };
        let (dtype, pattern) = (pick(rng, dtypes), Pattern::any(rng));
        let mut elements = pattern.generate(rng, dtype, shape.iter().product());
        if dtype.is_float() && rng.u8(..3) == 0 {
            let (share, nan) = (pick(rng, &[0.001, 0.1, 0.9]), nearest(f64::NAN, dtype));
            for element in &mut elements {
                *element = if rng.f64() < share { nan | rng.u64(..4) } else { *element };
            }
        }
        let input = Placement::random(rng, shape).tensor(&elements, dtype, device)?;

        // The row of each element, in row-major order.
        let (mut owners, mut count) = (vec![0], 1);
        for (dim, &size) in shape.iter().enumerate() {
            let in_row = dims.contains(&dim);
            let along =
                |&row: &usize| (0..size).map(move |at| if in_row { row } else { row * size + at });
            owners = owners.iter().flat_map(along).collect();
            count *= if in_row { 1 } else { size };
        }
        let mut bits = vec![Vec::new(); count];
        owners.into_iter().zip(elements).for_each(|(row, element)| bits[row].push(element));
        let order = |row: &Vec<u64>| {
            let mut order: Vec<_> = (0..row.len()).collect();
            order.sort_by_cached_key(|&at| rank_of(row[at], dtype, by_magnitude));
            order
        };
        let orders = bits.iter().map(order).collect();
        let rank = shape.len() as isize;
        let mut dims: Vec<_> =
            dims.iter().map(|&dim| dim as isize - pick(rng, &[0, rank])).collect();
        rng.shuffle(&mut dims);
        Ok(Self { input, dims, by_magnitude, bits, orders, pattern })
    }

    /// Where an element stands in the ascending order. That of a NaN is `i128::MAX`.
    pub fn rank(&self, row: usize, at: usize) -> i128 {
        rank_of(self.bits[row][at], self.input.dtype(), self.by_magnitude)
    }

    /// The shape with one element per row.
    pub fn reduced(&self, keepdim: bool) -> Vec<usize> {
        let rank = self.input.rank() as isize;
        let size = |(dim, &size): (isize, &usize)| {
            let in_row = self.dims.contains(&dim) || self.dims.contains(&(dim - rank));
            if in_row { keepdim.then_some(1) } else { Some(size) }
        };
        (0..).zip(self.input.shape()).filter_map(size).collect()
    }
}

impl Debug for Rows {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { input, dims, by_magnitude, pattern, .. } = self;
        write!(f, "{pattern:?} in {input:?} along {dims:?}, by_magnitude: {by_magnitude}")
    }
}

/// Runs a selection into some outputs of random layouts, and checks that it takes the element at
/// `position(row)` of each row, or else pads.
pub fn assert_selects(
    rng: &mut Rng,
    rows: &Rows,
    (prepared, keepdim): (Prepared<impl Checked>, bool),
    position: impl Fn(usize) -> Option<usize>,
    what: impl Debug,
) -> Result<()> {
    let (shape, device) = (rows.reduced(keepdim), rows.input.device());
    assert_eq!(prepared.output_shape(), shape, "{what:?} of {rows:?}");
    let index_dtype = pick(rng, &[DType::I64, DType::I32, DType::U32]);
    let minus_one = u64::MAX >> (64 - 8 * index_dtype.size());
    let result = |(row, bits): (usize, &Vec<u64>)| {
        position(row).map_or((0, minus_one), |at| (bits[at], at as u64))
    };
    let (values, indices): (Vec<_>, Vec<_>) = rows.bits.iter().enumerate().map(result).unzip();

    let forms = [[true, false], [false, true], [true, true], [true, true]];
    let wanted = if rows.dims.len() == 1 { pick(rng, &forms) } else { forms[0] };
    let places = [(); 2].map(|()| Placement::random(rng, &shape));
    let mut values_out = places[0].tensor(&[], rows.input.dtype(), device)?;
    let mut indices_out = places[1].tensor(&[], index_dtype, device)?;
    prepared.run(
        wanted[0].then_some(values_out.view_mut()?),
        wanted[1].then_some(indices_out.view_mut()?),
    )?;
    places[1].assert_holds(
        &indices_out,
        if wanted[1] { &indices } else { &[] },
        ("indices", &what, rows),
    )?;
    places[0].assert_holds(
        &values_out,
        if wanted[0] { &values } else { &[] },
        ("values", &what, rows),
    )
}

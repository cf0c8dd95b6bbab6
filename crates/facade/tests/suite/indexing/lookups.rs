//! gather, index_select and scatter, with indices that repeat and indices that are out of range.

use fastrand::Rng;
use ordinate::{DType, Device, Fault, Operand, Result, Tensor};

use super::{INDEX_DTYPES, all_ones, coordinates, position, random};
use crate::support::{Placement, assert_same, for_seeds, on, pick, small_shape, to_bits};

on_both_devices!(small_lookups, large_lookups, columns_that_outgrow_the_cache, scalars);

/// Indices into a tensor.
#[derive(Debug)]
struct Case {
    shape: Vec<usize>,
    dim: usize,
    index: Tensor,
    /// For each index, the position that it names.
    named: Vec<Option<usize>>,
}

impl Case {
    /// The indices repeat along the `shared` dims.
    fn new(
        rng: &mut Rng,
        device: Device,
        (shape, dim, index_shape): (&[usize], usize, &[usize]),
        shared: &[usize],
        spoils: bool,
    ) -> Result<Self> {
        let (dtype, len) = (pick(rng, &INDEX_DTYPES), shape[dim] as u64);
        let mut distinct = index_shape.to_vec();
        shared.iter().for_each(|&dim| distinct[dim] = 1);
        let span = pick(rng, &[len, len, len.min(3)]).max(1);
        let mut values: Vec<_> = (0..distinct.iter().product()).map(|_| rng.u64(..span)).collect();
        if spoils && !values.is_empty() {
            let at = rng.usize(..values.len());
            values[at] =
                pick(rng, &[len, all_ones(dtype), all_ones(dtype) / 2 + 1, all_ones(dtype) / 2]);
        }
        let sizes: Vec<_> = index_shape.iter().map(|&size| size as isize).collect();
        let index =
            Placement::random(rng, &distinct).tensor(&values, dtype, device)?.expand(&sizes)?;
        let name = |at| {
            let mut at = coordinates(at, index_shape);
            let own: Vec<_> = at.iter().zip(&distinct).map(|(at, size)| at % size).collect();
            at[dim] = values[position(&own, &distinct)] as usize;
            (at[dim] < shape[dim]).then(|| position(&at, shape))
        };
        Ok(Self {
            named: (0..index.numel()).map(name).collect(),
            shape: shape.to_vec(),
            dim,
            index,
        })
    }

    fn first_bad(&self) -> Option<Vec<usize>> {
        self.named.iter().position(Option::is_none).map(|at| coordinates(at, self.index.shape()))
    }

    fn assert_verdict(&self, status: &Tensor, waited: Result<()>) -> Result<()> {
        assert_eq!(
            status.item::<i32>()?,
            i32::from(self.first_bad().is_some()),
            "{:?}",
            self.index
        );
        let named = waited.err().map(|error| match error.fault() {
            Some(Fault::IndexValue { at, .. }) => at.clone(),
            _ => panic!("{error}"),
        });
        assert_eq!(named, self.first_bad());
        Ok(())
    }

    fn check_gather(&self, rng: &mut Rng, is_selection: bool) -> Result<()> {
        let (dtype, device, dim) = (pick(rng, DType::ALL), self.index.device(), self.dim as isize);
        let (bits, input) = random(rng, dtype, &self.shape, device)?;
        let wanted: Vec<_> = self.named.iter().map(|at| at.map_or(0, |at| bits[at])).collect();
        let placement = Placement::random(rng, self.index.shape());
        let mut output = placement.tensor(&[], dtype, device)?;
        let mut status = Tensor::full(&[], 7, device)?;
        input.prepare_gather(dim, &self.index)?.run_ex(output.view_mut()?, status.view_mut()?)?;
        placement.assert_holds(&output, &wanted, (&input, dim, &self.index))?;
        self.assert_verdict(&status, input.gather(dim, &self.index).map(drop))?;
        if is_selection && !wanted.is_empty() {
            let (len, stride) = self.index.layout().lane(self.dim);
            let list = self.index.as_strided(&[len], &[stride], self.index.layout().offset())?;
            let selected = input.index_select_ex(dim, &list)?;
            assert_eq!(selected.values.shape(), self.index.shape());
            assert_same(&to_bits(&selected.values)?, &wanted, (&input, dim, &list));
            assert_eq!(selected.status.item::<i32>()?, status.item::<i32>()?);
        }
        Ok(())
    }

    fn check_scatter(&self, rng: &mut Rng) -> Result<()> {
        let (dtype, device, dim) = (pick(rng, DType::ALL), self.index.device(), self.dim as isize);
        let (before, input) = random(rng, dtype, &self.shape, device)?;
        let source_shape: Vec<_> =
            self.index.shape().iter().map(|size| size + rng.usize(..5) / 4).collect();
        let (bits, tensor) = random(rng, dtype, &source_shape, device)?;
        let is_scalar = rng.u8(..4) == 0;
        let source = || if is_scalar { Operand::from(1) } else { (&tensor).into() };
        let one = ordinate::Scalar::from(1).to_bits("test", "one", dtype)?;
        let mut wanted = before.clone();
        for (at, named) in self.written() {
            let own = position(&coordinates(at, self.index.shape()), &source_shape);
            wanted[named.unwrap()] = if is_scalar { one } else { bits[own] };
        }
        let what = (&input, dim, &self.index, source());
        let placement = Placement::random(rng, &self.shape);
        let mut target = placement.tensor(&before, dtype, device)?;
        let waited = target.view_mut()?.scatter_in_place(dim, &self.index, source());
        placement.assert_holds(&target, &wanted, &what)?;
        let copy = input.scatter_ex(dim, &self.index, source())?;
        assert_same(&to_bits(&copy.values)?, &wanted, &what);
        self.assert_verdict(&copy.status, waited)
    }

    /// The indices that a scatter follows, in order: all or none.
    fn written(&self) -> impl Iterator<Item = (usize, &Option<usize>)> {
        self.named.iter().enumerate().take(if self.first_bad().is_some() { 0 } else { usize::MAX })
    }
}

fn check(
    rng: &mut Rng,
    device: Device,
    shape: &[usize],
    dim: usize,
    count: usize,
    shared: &[usize],
    spoils: bool,
) -> Result<()> {
    let is_selection = shared.len() + 1 == shape.len() && !shared.contains(&dim);
    let mut index_shape = shape.to_vec();
    if !is_selection && rng.u8(..3) == 0 {
        index_shape.iter_mut().for_each(|size| *size -= usize::from(*size > 1 && rng.bool()));
    }
    index_shape[dim] = count;
    let case = Case::new(rng, device, (shape, dim, &index_shape), shared, spoils)?;
    case.check_gather(rng, is_selection)?;
    case.check_scatter(rng)
}

fn small_lookups(device: Device) -> Result<()> {
    for_seeds(300, |rng| {
        let mut shape = small_shape(rng, 3);
        shape.push(pick(rng, &[1, 2, 7, 16, 40]));
        let (dim, count) = (rng.usize(..shape.len()), pick(rng, &[0, 1, 2, 2, 3, 9, 9, 30]));
        let style = rng.u8(..3);
        let is_shared =
            |&other: &usize| style == 0 && other != dim || style == 1 && rng.u8(..3) == 0;
        let shared: Vec<_> = (0..shape.len()).filter(is_shared).collect();
        let spoils = rng.u8(..4) == 0;
        check(rng, device, &shape, dim, count, &shared, spoils)
    })
}

fn large_lookups(device: Device) -> Result<()> {
    let cases: [(&[usize], usize, usize, &[usize]); 13] = [
        (&[90_000], 0, 70_000, &[]),
        (&[300_000], 0, 20_000, &[]),
        (&[100], 0, 70_000, &[]),
        (&[5000], 0, 4096, &[]),
        (&[5000], 0, 4097, &[]),
        (&[70, 1500], 1, 1100, &[]),
        (&[4, 70_000], 1, 40_000, &[]),
        (&[90, 2203], 0, 60, &[]),
        (&[600, 300], 1, 9, &[]),
        (&[300, 260], 0, 280, &[]),
        (&[900, 128], 0, 700, &[1]),
        (&[9000, 24], 0, 1100, &[1]),
        (&[2, 40_000], 1, 35_000, &[0]),
    ];
    for_seeds(1, |rng| {
        for (at, (shape, dim, count, shared)) in cases.into_iter().enumerate() {
            check(rng, device, shape, dim, count, shared, false)?;
            if at % 2 == 0 {
                check(rng, device, shape, dim, count, shared, true)?;
            }
        }
        Ok(())
    })
}

fn columns_that_outgrow_the_cache(device: Device) -> Result<()> {
    let (rows, columns, mut rng) = (40_000, 150, Rng::with_seed(0));
    let positions =
        Tensor::arange(0, rows * columns, 1, DType::I64, device)?.view(&[rows as isize, -1])?;
    let index: Vec<_> = (0..30 * columns).map(|_| rng.i64(0..rows)).collect();
    let wanted: Vec<_> = (0..).zip(&index).map(|(at, row)| row * columns + at % columns).collect();
    let picked = positions.gather(0, &on(device, &index, &[30, columns as usize])?)?;
    assert!(picked.to_vec::<i64>()? == wanted);
    Ok(())
}

fn scalars(device: Device) -> Result<()> {
    let (scalar, zero) = (on(device, &[5u8], &[])?, on(device, &[0i64], &[])?);
    for picked in [scalar.gather(0, &zero)?, scalar.index_select(-1, &zero)?] {
        assert_eq!((picked.rank(), picked.item::<u8>()?), (0, 5));
    }
    assert_eq!(scalar.scatter(0, &zero, 9)?.item::<u8>()?, 9);
    assert_eq!(on(device, &[1, 2], &[2])?.index_select(0, &zero)?.shape(), [1]);
    Ok(())
}

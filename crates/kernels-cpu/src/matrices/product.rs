//! Products of tiny matrices.

use fearless_simd::{Level, prelude::*};
use ordinate_tensor::{Addend, Product, Result};

use super::{
    FEWEST,
    groups::{Operand, Tile, for_each_group},
    lanes::{Float, vectors},
    with_float,
};
use crate::simd::dispatch;

/// The most multiplications in one product.
const MOST_TERMS: usize = 512;

/// Whether [`product`] takes `count` products of these sizes m, n and k, faster than one by one.
pub fn suits_product(count: usize, sizes: [usize; 3]) -> bool {
    let terms = sizes.into_iter().fold(1, usize::saturating_mul);
    count >= FEWEST && (1..=MOST_TERMS).contains(&terms)
}

/// Computes a product of f32 or f64.
///
/// # Safety
///
/// It is well formed and on the CPU, and [`suits_product`] holds.
pub unsafe fn product(op: &'static str, product: Product<'_>) -> Result<()> {
    // SAFETY: passed on to the caller.
    unsafe { with_float!(product.output.dtype(), multiply(op, product)) }
}

pub(super) unsafe fn multiply<T: Float>(
    level: Level,
    op: &'static str,
    mut product: Product<'_>,
) -> Result<()> {
    let output = Operand::<T::Word>::write(&mut product.output)?;
    let (left, right) = (Operand::read(&product.left)?, Operand::read(&product.right)?);
    let addend = match &product.addend {
        Addend::None => None,
        Addend::Output => Some(output),
        Addend::Tensor(addend) => Some(Operand::read(addend)?),
    };
    let layouts = [
        Some(product.output.layout()),
        Some(product.left.layout()),
        Some(product.right.layout()),
        product.addend_layout(),
    ];
    let cost = (product.sizes().iter().product(), size_of::<T>());
    let (alpha, beta) = (T::of(product.alpha), addend.map(|_| T::of(product.beta)));
    for_each_group((op, level), layouts, cost, |tiles: &mut [Tile<T::Word>; 4], groups| {
        tiles[0].blank(output.matrix, groups[0])?;
        for (at, operand) in [(1, Some(left)), (2, Some(right)), (3, addend)] {
            // SAFETY: each group is of its own operand.
            operand.map_or(Ok(()), |operand| unsafe { tiles[at].read(operand, groups[at]) })?;
        }
        let count = groups[0].places();
        dispatch!(level, simd => multiply_tiles(simd, tiles, count, alpha, beta));
        // SAFETY: as above.
        unsafe { tiles[0].write(output, groups[0]) };
        Ok(())
    })
}

#[inline(always)]
fn multiply_tiles<T: Float, S: Simd>(
    simd: S,
    [output, left, right, addend]: &mut [Tile<T::Word>; 4],
    count: usize,
    alpha: T,
    beta: Option<T>,
) {
    for first in vectors::<T, S>(simd, count) {
        let (a, b) = (left.lanes::<T, S>(simd, first), right.lanes::<T, S>(simd, first));
        let addend = beta.map(|beta| (addend.lanes::<T, S>(simd, first), beta));
        let mut c = output.lanes::<T, S>(simd, first);
        for i in 0..c.rows {
            for j in 0..c.columns {
                let mut sum = a.get(i, 0) * b.get(0, j);
                for k in 1..a.columns {
                    sum += a.get(i, k) * b.get(k, j);
                }
                sum *= alpha;
                if let Some((addend, beta)) = &addend {
                    sum += addend.get(i, j) * *beta;
                }
                c.set(i, j, sum);
            }
        }
    }
}

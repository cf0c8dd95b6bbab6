//! Putting rows in the order that pivots give them.

use ordinate_tensor::{Number, RawView, RawViewMut, Result};

use super::batch::{Matrices, Real, STEPS_PER_ELEMENT, for_each_run};

pub fn order(
    pivots: RawView<'_>,
    [mut order, mut status]: [RawViewMut<'_>; 2],
    is_adjoint: bool,
) -> Result<()> {
    let source = Matrices::<i32>::read(&pivots)?;
    let targets = [Matrices::<i32>::write(&mut order)?, Matrices::write(&mut status)?];
    let size = source.matrix.columns;
    let layouts = [pivots.layout(), order.layout(), status.layout()].map(Some);
    for_each_run(layouts, 4 * size * STEPS_PER_ELEMENT, |run| {
        for [p, o, s] in run {
            // SAFETY: each offset is of its own tensor, and is visited once.
            let (pivots, mut order, mut status) =
                unsafe { (source.at(p), targets[0].at_mut(o), targets[1].at_mut(s)) };
            (0..size).for_each(|row| order[(0, row)] = row as i32);
            let mut first_bad = None;
            for k in (0..size).map(|step| if is_adjoint { size - 1 - step } else { step }) {
                match (pivots[(0, k)] as usize).wrapping_sub(1) {
                    other if other < size => {
                        (order[(0, k)], order[(0, other)]) = (order[(0, other)], order[(0, k)]);
                    }
                    _ => first_bad = Some(k.min(first_bad.unwrap_or(k))),
                }
            }
            status[(0, 0)] = first_bad.map_or(0, |k| k as i32 + 1);
        }
        Ok(())
    })
}

pub fn gather<T: Real>(
    source: Option<RawView<'_>>,
    order: Option<RawView<'_>>,
    mut target: RawViewMut<'_>,
) -> Result<()> {
    let from = source.as_ref().map(Matrices::<T>::read).transpose()?;
    let names = order.as_ref().map(Matrices::<i32>::read).transpose()?;
    let to = Matrices::<T>::write(&mut target)?;
    let layouts = [
        Some(target.layout()),
        source.as_ref().map(RawView::layout),
        order.as_ref().map(RawView::layout),
    ];
    for_each_run(layouts, 4 * to.matrix.numel() * STEPS_PER_ELEMENT, |run| {
        for [t, s, o] in run {
            // SAFETY: each offset is of its own tensor, and each target is visited once.
            let (mut target, source, order) = unsafe {
                (to.at_mut(t), from.map(|from| from.at(s)), names.map(|names| names.at(o)))
            };
            for row in 0..target.nrows() {
                let named = order.map_or(row, |order| order[(0, row)] as usize);
                for column in 0..target.ncols() {
                    target[(row, column)] =
                        source.map_or((named == column).cast(), |source| source[(named, column)]);
                }
            }
        }
        Ok(())
    })
}

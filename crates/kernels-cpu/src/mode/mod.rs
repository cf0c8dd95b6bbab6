//! The most frequent value of each row, with the plan and the columns of rank selection.

mod counts;
mod row;
#[cfg(test)]
mod tests;

use fearless_simd::Level;
use ordinate_storage::Device;
use ordinate_tensor::{ModeParts, ModeRequest, Result, with_bits};

use self::row::RowScratch;
use crate::{
    num_threads,
    rank::{
        columns::{Columns, Pick},
        engine::Engine,
        plan::{Path, TUNING, Tuning},
    },
    rows::{Rows, Tensors},
    simd::Word,
};

const OP: &str = "mode";

/// Runs a mode whose tensors are on the CPU.
///
/// ```
/// use ordinate_tensor::{ModeSpec, RawView, RawViewMut};
/// let votes = RawView::from_slice(&[7, 2, 7, 2, 9], &[5])?;
/// let (mut winner, mut index) = ([0], [0i64]);
/// ordinate_kernels_cpu::mode(ModeSpec::new(votes, 0, false)?.into_request(
///     Some(RawViewMut::from_slice(&mut winner, &[])?),
///     Some(RawViewMut::from_slice(&mut index, &[])?),
/// )?)?;
/// assert_eq!((winner, index), ([2], [3]));
/// # Ok::<(), ordinate_tensor::Error>(())
/// ```
pub fn mode(request: ModeRequest<'_>) -> Result<()> {
    request.into_parts().map_or(Ok(()), |parts| run(parts, Level::new(), &TUNING, num_threads()))
}

fn run(mut parts: ModeParts<'_>, level: Level, tuning: &Tuning, threads: usize) -> Result<()> {
    parts.input.expect_device(OP, "input", Device::Cpu)?;
    let dtype = parts.input.dtype();
    with_bits!(dtype, B => select(&mut parts, Engine::<B>::new(level, tuning, dtype, false), threads))
}

fn select<B: Word>(parts: &mut ModeParts<'_>, engine: Engine<B>, threads: usize) -> Result<()> {
    let (input, dim) = (&parts.input, parts.dim);
    let (values, indices) = (parts.values.as_mut(), parts.indices.as_mut());
    let tensors = Tensors { input, dim, per_row: [None; 3], values, indices };
    let wanted_run = engine.tuning.wanted_run(input.shape()[dim], engine.lanes);
    // SAFETY: the values are elements of the input.
    let mut rows = unsafe { Rows::new(tensors, wanted_run) }?;
    let plan = engine.plan(&rows, &[], None, threads);
    type Scratch<B> = (Columns<B>, RowScratch<B>);
    // SAFETY: each row is one piece.
    unsafe {
        engine.for_each_batch(&mut rows, &[], plan, |scratch: &mut Scratch<B>, group, batch| {
            let (columns, scratch) = scratch;
            if plan.path == Path::Columns {
                columns.sort(&engine, group, None, None)?;
                let (values, positions) = columns.pick(&engine, Pick::Mode)?;
                let indices = positions.iter().map(|&position| position.into());
                batch.output_across(0).write(values.iter().copied(), indices);
                return Ok(());
            }
            (0..group.count()).try_for_each(|row| {
                let (position, bits) = scratch.mode(&engine, group.row(row), plan.sharing)?;
                batch.output(row).put(0, bits, position as u64);
                Ok(())
            })
        })
    }
    .map_err(|error| error.of(OP))
}

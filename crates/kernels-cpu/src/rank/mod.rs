//! The elements at some ranks of each row's stable sort: k-th values, medians and quantiles.
//!
//! Every path finds the key at each rank and how many equal keys come before it. That names one
//! element of the row, whose bits and position are then looked up.

mod bracket;
pub mod columns;
pub mod engine;
pub mod group;
mod long;
mod network;
mod number;
pub mod plan;
mod question;
mod radix;
mod scratch;
mod sieve;
#[cfg(test)]
pub mod tests;
mod ties;

use fearless_simd::Level;
use ordinate_storage::Device;
use ordinate_tensor::{Dims, RankParts, RankRequest, Ranks, Result, with_bits};

use self::{
    engine::Engine,
    plan::{Path, TUNING, Tuning},
    question::Question,
    scratch::{Job, Scratch},
};
use crate::{
    num_threads,
    rows::{Rows, Tensors},
    simd::Word,
};

/// Runs a k-th value, a median or quantiles whose tensors are on the CPU.
///
/// ```
/// use ordinate_tensor::{RankQuery, RankSpec, Ranks, RawView, RawViewMut, RowDims, Windows};
/// let input = RawView::from_slice(&[5, 1, 3, 2, 6, 4], &[2, 3])?;
/// let (ranks, windows) = (Ranks::Median, Windows::default());
/// let query = RankQuery { ranks, by_magnitude: false, skips_nan: false, windows };
/// let spec = RankSpec::new("median", input, RowDims::Some(&[1]), false, query)?;
/// let mut medians = [0; 2];
/// let values = RawViewMut::from_slice(&mut medians, &[2])?;
/// ordinate_kernels_cpu::rank(spec.into_request(Some(values), None)?)?;
/// assert_eq!(medians, [3, 4]);
/// # Ok::<(), ordinate_tensor::Error>(())
/// ```
pub fn rank(request: RankRequest<'_>) -> Result<()> {
    request.into_parts().map_or(Ok(()), |parts| run(parts, Level::new(), &TUNING, num_threads()))
}

fn run(mut parts: RankParts<'_>, level: Level, tuning: &Tuning, threads: usize) -> Result<()> {
    let (dtype, by_magnitude) = (parts.input.dtype(), parts.query.by_magnitude);
    with_bits!(dtype, B => {
        select(&mut parts, Engine::<B>::new(level, tuning, dtype, by_magnitude), threads)
    })
}

fn select<B: Word>(parts: &mut RankParts<'_>, engine: Engine<B>, threads: usize) -> Result<()> {
    let (len, input, query) = (parts.row_len(), &parts.input, &parts.query);
    let (mut values, mut indices) = (parts.values.as_mut(), parts.indices.as_mut());
    let (op, k) = match &query.ranks {
        Ranks::Kth(_) => ("kthvalue", None),
        Ranks::KthPerRow(k) => ("kthvalue", Some(k)),
        Ranks::Median => ("median", None),
        Ranks::Quantiles(..) => {
            if !input.dtype().is_float() {
                // These values are f64, which only the place of indices is wide enough for.
                indices = values.take();
            }
            ("quantile", None)
        }
    };
    input.expect_device(op, "input", Device::Cpu)?;
    let per_row = [query.windows.starts.as_ref(), query.windows.lengths.as_ref(), k];
    let tensors = Tensors { input, dim: input.shape().len() - 1, per_row, values, indices };
    // SAFETY: the values are elements of the input, zeros, or floats.
    let mut rows = unsafe { Rows::new(tensors, engine.tuning.wanted_run(len, engine.lanes)) }?;
    let pieces: Dims<_> = parts.pieces.dims().iter().map(|&(size, [step])| (size, step)).collect();
    let question = Question::new(op, query, input.dtype())?;
    let plan = engine.plan(&rows, &pieces, Some(question.results()), threads);
    let job = Job { engine, question, threads: plan.sharing, has_windows: rows.has_windows() };
    // SAFETY: these are the request's own pieces.
    unsafe {
        engine.for_each_batch(&mut rows, &pieces, plan, |scratch: &mut Scratch<B>, group, batch| {
            match plan.path {
                Path::Columns => scratch.columns(&job, group, batch),
                Path::Tiles | Path::Rows => scratch.each_row(&job, group, batch),
                Path::Sieve => scratch.select(&job, group, 0, 0, batch),
            }
        })
    }
    .map_err(|error| error.of(op))
}

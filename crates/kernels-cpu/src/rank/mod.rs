//! The elements at some ranks of each row's stable sort: k-th values, medians and quantiles.

pub mod group;
mod number;
pub mod plan;
mod question;
pub mod ties;

use fearless_simd::Level;
use ordinate_storage::Device;
use ordinate_tensor::{Dims, Encoding, Order, RankRequest, Ranks, Result, with_bits};

use self::{
    group::Group,
    plan::{TUNING, Tuning},
    question::{Aim, Question},
    ties::Cursor,
};
use crate::{
    buffer::Buffer,
    key::KeyMap,
    num_threads, parallel,
    quickselect::Quickselect,
    rows::{Rows, Tensors},
    simd::Word,
};

const OP: &str = "rank";

/// What all the rows of one call have in common.
pub struct Engine<'a, B> {
    pub level: Level,
    pub tuning: &'a Tuning,
    pub map: KeyMap<B>,
}

/// Runs a k-th value, a median or quantiles whose tensors are on the CPU.
pub fn rank(request: RankRequest<'_>) -> Result<()> {
    let Some(mut parts) = request.into_parts() else { return Ok(()) };
    parts.input.expect_device(OP, "input", Device::Cpu)?;
    let (dtype, query, len) = (parts.input.dtype(), &parts.query, parts.row_len());
    let pieces: Dims<_> = parts.pieces.dims().iter().map(|&(size, [step])| (size, step)).collect();
    let (k, is_widened) = match &query.ranks {
        Ranks::KthPerRow(k) => (Some(k), false),
        ranks => (None, matches!(ranks, Ranks::Quantiles(..)) && !dtype.is_float()),
    };
    let (values, indices) = match is_widened {
        true => (None, parts.values.as_mut()),
        false => (parts.values.as_mut(), parts.indices.as_mut()),
    };
    let per_row = [query.windows.starts.as_ref(), query.windows.lengths.as_ref(), k];
    let (input, dim) = (&parts.input, parts.input.shape().len() - 1);
    let tensors = Tensors { input, dim, per_row, values, indices };
    with_bits!(dtype, B => {
        let order = Order { descending: false, by_magnitude: query.by_magnitude };
        let map = KeyMap::<B>::new(dtype.encoding(), order);
        let engine = Engine { level: Level::new(), tuning: &TUNING, map };
        let question = Question::new(query, dtype).map_err(|error| error.of(OP))?;
        // SAFETY: the values are elements of the input, zeros, or floats.
        let mut rows = unsafe { Rows::<B>::new(tensors, 1) }?;
        let threads = parallel::threads_for(rows.count() * len, TUNING.work_per_thread, num_threads());
        let width = parallel::task_size(rows.count(), threads);
        type Scratch = (Quickselect<B>, Aim<B>, Buffer<B>);
        rows.for_each_batch(threads, width, 1, |(quickselect, aim, stage): &mut Scratch, batch| {
            // SAFETY: these are the request's pieces.
            let group = unsafe { Group::in_pieces(batch.input, &pieces) };
            for index in 0..group.count() {
                let window = if pieces.is_empty() { batch.window(index) } else { 0..len };
                if window.is_empty() {
                    batch.output(index).pad();
                    continue;
                }
                let row = group.row(index).window(window.clone());
                let (keys, mut nans) = (quickselect.words(row.len())?, 0);
                row.read(engine.level, 0..row.len(), stage, |_, bits| {
                    map.write_keys(engine.level, bits, keys);
                    if let Encoding::Float { infinity } = dtype.encoding() {
                        nans = ties::count(engine.level, map, bits, map.key(B::truncate(infinity + 1)));
                    }
                })?;
                question.aim(aim, batch.k(index), row.len(), nans)?;
                quickselect.select_all(engine.level, 1, &mut aim.targets)?;
                let mut cursor = None;
                question.answer(aim, &mut batch.output(index), &mut |target| {
                    let cursor = cursor.get_or_insert_with(|| Cursor::new(row, target.key, &[], 0));
                    let (position, bits) = cursor.seek(&engine, target.tie, stage)?;
                    Ok((window.start + position, bits))
                })?;
            }
            Ok(())
        })
        .map_err(|error| error.of(OP))
    })
}

//! The most frequent value of each row.

use fearless_simd::Level;
use ordinate_storage::Device;
use ordinate_tensor::{ModeRequest, Order, Result, with_bits};

use crate::{
    buffer::Buffer,
    key::KeyMap,
    num_threads, parallel,
    rank::{Engine, group::Group, plan::TUNING, ties::Cursor},
    rows::{Rows, Tensors},
    sort::sort_keys,
};

const OP: &str = "mode";

/// Runs a mode whose tensors are on the CPU.
pub fn mode(request: ModeRequest<'_>) -> Result<()> {
    let Some(mut parts) = request.into_parts() else { return Ok(()) };
    parts.input.expect_device(OP, "input", Device::Cpu)?;
    let (input, dim, dtype) = (&parts.input, parts.dim, parts.input.dtype());
    let (values, indices, len) =
        (parts.values.as_mut(), parts.indices.as_mut(), input.shape()[dim]);
    let tensors = Tensors { input, dim, per_row: [None; 3], values, indices };
    with_bits!(dtype, B => {
        let map = KeyMap::<B>::new(dtype.encoding(), Order::default());
        let engine = Engine { level: Level::new(), tuning: &TUNING, map };
        // SAFETY: the values are elements of the input.
        let mut rows = unsafe { Rows::<B>::new(tensors, 1) }?;
        let threads = parallel::threads_for(rows.count() * len, TUNING.work_per_thread, num_threads());
        let width = parallel::task_size(rows.count(), threads);
        rows.for_each_batch(threads, width, 1, |(room, stage): &mut (Buffer<B>, Buffer<B>), batch| {
            for index in 0..batch.count() {
                let row = Group::from(batch.input).row(index);
                let (keys, spare) = room.take(len.saturating_mul(2))?.split_at_mut(len);
                row.read(engine.level, 0..len, stage, |_, bits| map.write_keys(engine.level, bits, keys))?;
                sort_keys(engine.level, 1, keys, spare)?;
                let runs = keys.chunk_by(|a, b| a == b);
                let run = runs.fold(&[][..], |best, run| if run.len() > best.len() { run } else { best });
                let (position, bits) = Cursor::new(row, run[0], &[], 0).seek(&engine, run.len() - 1, stage)?;
                batch.output(index).put(0, bits, position as u64);
            }
            Ok(())
        })
        .map_err(|error| error.of(OP))
    })
}

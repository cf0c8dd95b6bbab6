//! The key of a rank by counting digits: slow, but exact and with no scratch, whatever the data.

use std::sync::Mutex;

use super::{Engine, engine::share, group::Group};
use crate::{
    buffer::{Buffer, Fallible},
    parallel::{lock, ranges, task_size},
    quickselect::Target,
    simd::Word,
};

const DIGIT_BITS: usize = 11;
const DIGITS: usize = 1 << DIGIT_BITS;

/// Finds a target of one row, with a read for each digit of its key.
pub fn select<B: Word>(
    engine: &Engine<B>,
    row: Group<B>,
    threads: usize,
    target: &mut Target<B>,
    stage: &mut Buffer<B>,
) -> Fallible {
    let (mut prefix, mut known, mut below) = (0u64, 0u64, 0);
    for shift in (0..8 * size_of::<B>()).step_by(DIGIT_BITS).rev() {
        let totals = Mutex::new(vec![0; DIGITS]);
        let tasks = ranges(row.len(), task_size(row.len(), threads));
        share(threads, stage, tasks, |stage, positions| {
            let mut counts = [0; DIGITS];
            engine.read(row, positions, stage, |_, _, elements| {
                for key in elements.iter().map(|&bits| engine.map.key(bits).into()) {
                    counts[(key >> shift) as usize % DIGITS] += usize::from(key & known == prefix);
                }
                Ok(())
            })?;
            lock(&totals).iter_mut().zip(counts).for_each(|(total, count)| *total += count);
            Ok(())
        })?;
        for &count in lock(&totals).iter() {
            if below + count > target.rank {
                break;
            }
            (below, prefix) = (below + count, prefix + (1 << shift));
        }
        known = u64::MAX << shift;
    }
    target.settle(B::truncate(prefix), below);
    Ok(())
}

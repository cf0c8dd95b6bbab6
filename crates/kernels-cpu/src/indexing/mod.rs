//! Moving elements by index, and finding indices.

mod bincount;
mod lookup;
mod nonzero;
mod searchsorted;

pub use bincount::bincount;
use fearless_simd::{Level, prelude::*};
pub use lookup::{gather, scatter};
pub use nonzero::{nonzero, survey};
use ordinate_storage::Device;
use ordinate_tensor::{Element, Elements, RawViewMut, Result};
pub use searchsorted::searchsorted;

use crate::{
    panel::Panel,
    simd::{Vector, Word, dispatch, load, read_ahead},
};

/// Evaluates an expression with a name bound to the unsigned integer as wide as an index dtype.
macro_rules! with_index {
    ($dtype:expr, $I:ident => $body:expr) => {
        if $dtype.size() == 4 {
            type $I = u32;
            $body
        } else {
            type $I = u64;
            $body
        }
    };
}
use with_index;

/// Writes a tensor of one element.
fn report<T: Element>(op: &'static str, mut output: RawViewMut<'_>, value: T) -> Result<()> {
    output.expect_device(op, "status", Device::Cpu)?;
    output.elements_mut::<T>()?.into_slice().into_iter().flatten().for_each(|only| *only = value);
    Ok(())
}

/// A tensor of one dim, as a panel of one lane.
fn row_of<T: Copy>(row: Elements<'_, T>) -> Panel<'_, T> {
    // SAFETY: these are the tensor's elements.
    unsafe { Panel::from_raw(row.as_ptr(), (1, 0), row.layout().lane(0)) }
}

/// The largest word, or 0.
fn largest<B: Word>(level: Level, words: &[B]) -> B {
    #[inline(always)]
    fn with<B: Word, S: Simd>(simd: S, words: &[B]) -> B {
        let chunks = words.chunks_exact(Vector::<B, S>::LEN);
        let rest = chunks.remainder().iter().copied().fold(B::ZERO, B::max);
        let mut most = Vector::<B, S>::splat(simd, rest);
        for chunk in chunks {
            read_ahead(chunk);
            most = most.max(load(simd, chunk, 0));
        }
        most.reduce_max()
    }
    dispatch!(level, simd => with(simd, words))
}

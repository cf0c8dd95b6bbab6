//! Float arithmetic whose second operand is one number for each row: a scalar, or a column.
//!
//! These are common and cheap enough that repeating the number in scratch would show.

use std::slice;

use fearless_simd::Level;
use ordinate_tensor::{DType, Primitive};

use super::pack::Tile;
use crate::{math::Real, simd::dispatch};

/// Shorter rows do not fill a loop's vectors.
pub const LEAST_LEN: usize = 32;

/// Writes a tile of the output from tiles of two inputs.
///
/// # Safety
///
/// The tiles have the loop's dtype, one layer, and the same sizes. The first two have contiguous
/// rows, and are the same tile or apart. The last is apart from the output.
pub type RowsLoop = unsafe fn(Level, [Tile; 3]);

pub fn of(primitive: Primitive, dtype: DType) -> Option<RowsLoop> {
    match dtype {
        DType::F32 => of_type::<f32>(primitive),
        DType::F64 => of_type::<f64>(primitive),
        _ => None,
    }
}

fn of_type<F: Real>(primitive: Primitive) -> Option<RowsLoop> {
    macro_rules! with {
        ($operator:tt) => {
            // SAFETY: a loop's caller answers for the tiles.
            Some(|level, tiles| unsafe { by_rows(level, tiles, |a: F, b: F| a $operator b) })
        };
    }
    match primitive {
        Primitive::Add => with!(+),
        Primitive::Div => with!(/),
        Primitive::Mul => with!(*),
        Primitive::Sub => with!(-),
        _ => None,
    }
}

/// # Safety
///
/// As for a [`RowsLoop`].
#[inline(always)]
unsafe fn by_rows<F: Real>(level: Level, tiles: [Tile; 3], function: impl Fn(F, F) -> F) {
    let (rows, len) = (tiles[0].across.0, tiles[0].along.0);
    dispatch!(level, _simd => for row in 0..rows as isize {
        let start = |at: usize| tiles[at].first.cast::<F>().wrapping_offset(row * tiles[at].across.1);
        // SAFETY: these are rows of the tiles, and the input is borrowed only if it is not the output.
        let (output, input, number) = unsafe {
            let input = (start(1) != start(0)).then(|| slice::from_raw_parts(start(1), len));
            (slice::from_raw_parts_mut(start(0), len), input, start(2).read())
        };
        if let Some(input) = input {
            for (result, &element) in output.iter_mut().zip(input) {
                *result = function(element, number);
            }
        } else {
            for element in output {
                *element = function(*element, number);
            }
        }
    });
}

//! A tile as contiguous lines of the type that a fold works in.

use std::{marker::PhantomData, slice};

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use fearless_simd::{Level, prelude::*};
use ordinate_tensor::{DType, Number, RawView, Result, bf16, f16, with_bits};

use super::plan::{LINE_LEN, Tile};
use crate::{
    buffer::{Buffer, Fallible},
    halves::load_f32,
    panel::{Origin, Panel, PanelMut},
    simd::{dispatch, read_ahead},
    transpose::copy_panel,
};

/// The elements of a tensor.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    first: Origin<u8>,
    dtype: DType,
    level: Level,
    borrow: PhantomData<&'a [u8]>,
}

/// Room for a tile whose lines are strided, and for widened elements.
#[derive(Default)]
pub struct Staging {
    tile: Buffer<u8>,
    widened: Buffer<u64>,
}

/// Contiguous lines of equal length.
pub struct Lines<'a> {
    bytes: Panel<'a, u8>,
    len: usize,
    dtype: DType,
    pub level: Level,
    widened: &'a mut [u64],
}

impl<'a> Input<'a> {
    pub fn new(tensor: &'a RawView<'_>, level: Level) -> Result<Self> {
        let dtype = tensor.dtype();
        let first = with_bits!(dtype, B => tensor.bits::<B>()?.as_ptr().cast());
        Ok(Self { first: Origin(first), dtype, level, borrow: PhantomData })
    }

    /// # Safety
    ///
    /// The tile lies within the tensor.
    pub unsafe fn lines<'s>(
        &'s self,
        tile: &Tile,
        staging: &'s mut Staging,
    ) -> Fallible<Lines<'s>> {
        let (&Tile { offset, across, along, .. }, Self { dtype, level, .. }) = (tile, *self);
        let (count, len, width) = (across.0, along.0, dtype.size());
        let bytes = if along.1 == 1 || len == 1 {
            let across = (count, across.1 * width as isize);
            // SAFETY: these are the bytes of the tile.
            unsafe { self.first.panel(offset * width as isize, across, (len * width, 1)) }
        } else {
            let staged = staging.tile.take(count * len * width)?;
            with_bits!(dtype, B => {
                // SAFETY: this is the tile.
                let source = unsafe { Origin::<B>(self.first.0.cast()).panel(offset, across, along) };
                copy_panel(level, PanelMut::packed(cast_slice_mut(staged), count, len), source);
            });
            Panel::packed(staged, count, len * width)
        };
        Ok(Lines {
            bytes,
            len,
            dtype,
            level,
            widened: staging.widened.take((count * len).min(LINE_LEN))?,
        })
    }
}

impl<'a> Lines<'a> {
    #[inline(always)]
    pub fn count(&self) -> usize {
        self.bytes.across().0
    }

    /// The bits of the elements, as a type of their width.
    #[inline(always)]
    pub fn bits<B: Pod>(&self) -> Panel<'a, B> {
        assert!(size_of::<B>() == self.dtype.size());
        let across = (self.count(), self.bytes.across().1 / size_of::<B>() as isize);
        // SAFETY: these are the same bytes, which are whole elements, and as aligned as those.
        unsafe { Panel::from_raw(self.bytes.first().cast(), across, (self.len, 1)) }
    }

    /// A line of floats as f32 or f64, or of integers as u64.
    #[inline(always)]
    pub fn numbers<T: Pod>(&mut self, line: usize) -> &[T] {
        self.widened(self.bytes.slice(line), self.len)
    }

    /// All lines likewise. If they must be widened, they have at most [`LINE_LEN`] elements.
    #[inline(always)]
    pub fn all_numbers<T: Pod>(&mut self) -> Panel<'_, T> {
        let (count, len) = (self.count(), self.len);
        if self.dtype.size() == size_of::<T>() {
            return self.bits();
        }
        if let Some(bytes) = self.packed_bytes() {
            return Panel::packed(self.widened(bytes, count * len), count, len);
        }
        let room = cast_slice_mut::<_, u8>(self.widened).chunks_mut(len * size_of::<T>());
        for (line, to) in room.take(count).enumerate() {
            widen(self.level, self.dtype, self.bytes.slice(line), size_of::<T>(), to);
        }
        Panel::packed(cast_slice(self.widened), count, len)
    }

    /// The same as one slice, if the lines follow one another.
    #[inline(always)]
    pub fn packed_numbers<T: Pod>(&mut self) -> Option<&[T]> {
        Some(self.widened(self.packed_bytes()?, self.count() * self.len))
    }

    fn packed_bytes(&self) -> Option<&'a [u8]> {
        let ((count, pitch), len) = (self.bytes.across(), self.bytes.along().0);
        // SAFETY: with no gaps between them, the lines are exactly these bytes.
        let all = || unsafe { slice::from_raw_parts(self.bytes.first().as_ptr(), count * len) };
        (pitch == len as isize).then(all)
    }

    #[inline(always)]
    fn widened<T: Pod>(&mut self, bytes: &'a [u8], len: usize) -> &[T] {
        if self.dtype.size() == size_of::<T>() {
            return cast_slice(bytes);
        }
        widen(self.level, self.dtype, bytes, size_of::<T>(), cast_slice_mut(self.widened));
        &cast_slice(self.widened)[..len]
    }
}

#[inline(never)]
fn widen(level: Level, dtype: DType, bytes: &[u8], width: usize, to: &mut [u8]) {
    dispatch!(level, simd => match (dtype, width) {
        (DType::F16, 4) => widen_floats::<f16, f32, _>(simd, bytes, to),
        (DType::F16, _) => widen_floats::<f16, f64, _>(simd, bytes, to),
        (DType::BF16, 4) => widen_floats::<bf16, f32, _>(simd, bytes, to),
        (DType::BF16, _) => widen_floats::<bf16, f64, _>(simd, bytes, to),
        (DType::F32, _) => widen_floats::<f32, f64, _>(simd, bytes, to),
        (DType::I8, _) => widen_integers::<i8>(bytes, to),
        (DType::I16, _) => widen_integers::<i16>(bytes, to),
        (DType::I32, _) => widen_integers::<i32>(bytes, to),
        (DType::U16, _) => widen_integers::<u16>(bytes, to),
        (DType::U32, _) => widen_integers::<u32>(bytes, to),
        _ => widen_integers::<u8>(bytes, to),
    })
}

#[inline(always)]
fn widen_floats<T: Number + Pod, W: Number + Pod, S: Simd>(simd: S, bytes: &[u8], to: &mut [u8]) {
    let (from, lanes) = (cast_slice::<_, T>(bytes), S::f32s::LEN);
    let to = &mut cast_slice_mut::<_, W>(to)[..from.len()];
    let Some(last) = from.len().checked_sub(lanes) else {
        return to.iter_mut().zip(from).for_each(|(to, from)| *to = from.cast());
    };
    for (to, from) in to.chunks_exact_mut(lanes).zip(from.chunks_exact(lanes)) {
        read_ahead(from);
        widen_vector(simd, from, to);
    }
    // The last vector overlaps the one before it.
    widen_vector(simd, &from[last..], &mut to[last..]);
}

#[inline(always)]
fn widen_vector<T: Number, W: Number, S: Simd>(simd: S, from: &[T], to: &mut [W]) {
    let vector = load_f32(simd, from);
    for (to, lane) in to[..S::f32s::LEN].iter_mut().zip(vector.as_slice()) {
        *to = lane.cast();
    }
}

#[inline(always)]
fn widen_integers<T: Number + Pod>(bytes: &[u8], to: &mut [u8]) {
    for (to, from) in cast_slice_mut::<_, u64>(to).iter_mut().zip(cast_slice::<_, T>(bytes)) {
        *to = from.cast();
    }
}

//! Shows a kernel each piece as lines without gaps, in the one type that it computes in.
//!
//! A piece is used where it lies if it can be, and is otherwise converted through a [`Stage`].

use std::{ptr::NonNull, slice};

use bytemuck::Pod;
use fearless_simd::{Level, f32x16, f64x8, prelude::*, u64x8};
use ordinate_tensor::{DType, Number, ScanParts, bf16, f16};

use super::walk::{Direction, Pass, Piece, Stage, Walk};
use crate::{
    buffer::Fallible,
    halves::{load_f32, store_f32},
    panel::{Panel, PanelMut},
    simd::{Word, dispatch, prefetch},
    transpose::copy_panel,
};

/// The most elements in a vector.
pub const GROUP: usize = 16;

/// The first element of the input, the values and the indices. The first two may be the same.
#[derive(Clone, Copy)]
pub struct Firsts(pub [*mut u8; 3]);

// SAFETY: the addresses alone give no access. Whoever uses them answers for that.
unsafe impl Sync for Firsts {}

/// Lines that start `pitch` elements apart, and whose elements are `stride` apart.
#[derive(Clone, Copy)]
struct Grid {
    first: *mut u8,
    pitch: isize,
    stride: isize,
}

/// Converts some lines of some elements from the first grid to the second.
type Convert = unsafe fn(Level, Grid, Grid, [usize; 2]);

/// A type that kernels compute in.
pub trait Value: Number + Pod {
    /// 64 bytes in every instruction set, so that all of them add in the same order.
    type Vector<S: Simd>: SimdBase<S, Element = Self>;

    #[expect(private_interfaces, reason = "only this file converts")]
    fn converters(input: DType, output: DType) -> [Convert; 2];
}

#[expect(private_interfaces, reason = "only this file converts")]
impl Value for f32 {
    type Vector<S: Simd> = f32x16<S>;

    fn converters(input: DType, output: DType) -> [Convert; 2] {
        let both_ways = |dtype| -> [Convert; 2] {
            match dtype {
                DType::F16 => [convert_halves::<f16, f32>, convert_halves::<f32, f16>],
                DType::BF16 => [convert_halves::<bf16, f32>, convert_halves::<f32, bf16>],
                _ => [copy::<u32>; 2],
            }
        };
        [both_ways(input)[0], both_ways(output)[1]]
    }
}

#[expect(private_interfaces, reason = "only this file converts")]
impl Value for f64 {
    type Vector<S: Simd> = f64x8<S>;

    fn converters(_: DType, _: DType) -> [Convert; 2] {
        [copy::<u64>; 2]
    }
}

/// Integers wrap, so all of them can be added up in 64 bits.
#[expect(private_interfaces, reason = "only this file converts")]
impl Value for u64 {
    type Vector<S: Simd> = u64x8<S>;

    fn converters(input: DType, output: DType) -> [Convert; 2] {
        let read: Convert = match input {
            DType::Bool => convert_bools,
            DType::U8 => convert::<u8, u64>,
            DType::U16 => convert::<u16, u64>,
            DType::U32 => convert::<u32, u64>,
            DType::I8 => convert::<i8, u64>,
            DType::I16 => convert::<i16, u64>,
            DType::I32 => convert::<i32, u64>,
            _ => copy::<u64>,
        };
        let write: Convert = match output.size() {
            1 => convert::<u64, u8>,
            2 => convert::<u64, u16>,
            4 => convert::<u64, u32>,
            _ => copy::<u64>,
        };
        [read, write]
    }
}

/// `count` lines of `len` elements to read, and as many to write, which may be the same ones.
#[derive(Clone, Copy)]
pub struct Lines<V> {
    from: (*const V, isize),
    to: (*mut V, isize),
    pub count: usize,
    pub len: usize,
}

impl<V> Lines<V> {
    /// Starts to fetch a place in both the lines to read and those to write, which need not exist.
    #[inline(always)]
    pub fn prefetch(&self, line: usize, at: usize) {
        for (first, pitch) in [self.from, (self.to.0.cast_const(), self.to.1)] {
            prefetch(first.wrapping_offset(pitch.wrapping_mul(line as isize)).wrapping_add(at));
        }
    }

    /// # Safety
    ///
    /// Those lines exist.
    #[inline(always)]
    pub unsafe fn part(&self, first: usize, count: usize) -> Self {
        // SAFETY: passed on to the caller.
        let (from, to) = unsafe { self.line(first) };
        Self { from: (from, self.from.1), to: (to, self.to.1), count, len: self.len }
    }

    /// # Safety
    ///
    /// The line exists.
    #[inline(always)]
    pub unsafe fn line(&self, line: usize) -> (*const V, *mut V) {
        let line = line as isize;
        // SAFETY: passed on to the caller.
        unsafe { (self.from.0.offset(line * self.from.1), self.to.0.offset(line * self.to.1)) }
    }
}

/// The vector from `line[at]` on. The line may also be written, so it cannot stay a slice.
///
/// # Safety
///
/// Those elements exist.
#[inline(always)]
pub unsafe fn load<V: Value, S: Simd>(simd: S, line: *const V, at: usize) -> V::Vector<S> {
    // SAFETY: passed on to the caller.
    V::Vector::from_slice(simd, unsafe { slice::from_raw_parts(line.add(at), V::Vector::<S>::LEN) })
}

/// # Safety
///
/// As for [`load`], and nothing else uses the elements.
#[inline(always)]
pub unsafe fn store<V: Value, S: Simd>(vector: V::Vector<S>, line: *mut V, at: usize) {
    // SAFETY: passed on to the caller.
    vector.store_slice(unsafe { slice::from_raw_parts_mut(line.add(at), V::Vector::<S>::LEN) });
}

/// The input and the values of a walk.
pub struct Stager<'a> {
    pub walk: &'a Walk,
    pub level: Level,
    firsts: Firsts,
    dtypes: [DType; 2],
}

impl<'a> Stager<'a> {
    pub fn new(walk: &'a Walk, level: Level, firsts: Firsts, parts: &ScanParts<'_>) -> Self {
        let output = parts.values.as_ref().map_or(parts.dtype, |values| values.dtype());
        Self { walk, level, firsts, dtypes: [parts.dtype, output] }
    }

    /// Lets `kernel` turn a piece of the input into values, which a survey throws away.
    ///
    /// With `whole_groups`, lines can be read and written up to a multiple of [`GROUP`].
    ///
    /// # Safety
    ///
    /// As for [`Kernel::run`](super::walk::Kernel::run). `V` is what the dtypes compute in.
    #[inline]
    pub unsafe fn through<V: Value>(
        &self,
        (piece, pass): (Piece, Pass),
        whole_groups: bool,
        stage: &mut Stage,
        kernel: impl FnOnce(Lines<V>),
    ) -> Fallible {
        let Walk { along, across, direction, .. } = *self.walk;
        let (size @ [count, len], pitches, strides) = match direction {
            Direction::Along => ([piece.lanes, piece.steps], across.1, along.1),
            Direction::Across => ([piece.steps, piece.lanes], along.1, across.1),
        };
        let [input, values] = [0, 1].map(|slot| Grid {
            first: self.firsts.0[slot]
                .wrapping_offset(piece.offsets[slot] * self.dtypes[slot].size() as isize),
            pitch: pitches[slot],
            stride: strides[slot],
        });
        let padded = if whole_groups { len.next_multiple_of(GROUP) } else { len };
        // Lines that start in the same sets of the cache would evict one another.
        let pitch = padded + if padded.is_multiple_of(256) { GROUP } else { 0 };
        let fits = |slot: usize| {
            self.dtypes[slot].size() == size_of::<V>() && strides[slot] == 1 && padded == len
        };
        let (reads_directly, writes_directly) = (fits(0), fits(1) && pass == Pass::Write);
        let room =
            if reads_directly && writes_directly { 0 } else { count * pitch * size_of::<V>() };
        let first = NonNull::from(stage.take(room.div_ceil(8))?).cast().as_ptr();
        let staged = Grid { first, pitch: pitch as isize, stride: 1 };
        let from = if reads_directly { input } else { staged };
        let to = if writes_directly { values } else { staged };

        let [read, write] = V::converters(self.dtypes[0], self.dtypes[1]);
        if !reads_directly {
            // SAFETY: the piece lies in the input, and fits in the stage.
            unsafe { read(self.level, input, staged, size) };
        }
        kernel(Lines {
            from: (from.first.cast(), from.pitch),
            to: (to.first.cast(), to.pitch),
            count,
            len,
        });
        if !writes_directly && pass == Pass::Write {
            // SAFETY: the piece lies in the values, and nothing else uses it.
            unsafe { write(self.level, staged, values, size) };
        }
        Ok(())
    }
}

/// Hands lines without gaps to `dense`, and each other element to `single`.
///
/// # Safety
///
/// Both grids have that size, and do not overlap. Nothing else uses the second.
#[inline(always)]
unsafe fn convert_with<A: Copy, B>(
    mut from: Grid,
    mut to: Grid,
    [mut count, mut len]: [usize; 2],
    dense: impl Fn(&[A], &mut [B]),
    single: impl Fn(A) -> B,
) {
    if [from, to].iter().all(|grid| grid.pitch == grid.stride.wrapping_mul(len as isize)) {
        (count, len) = (1, count * len);
    } else if count > 1
        && [from, to].iter().any(|grid| grid.pitch.unsigned_abs() < grid.stride.unsigned_abs())
        && count >= len.min(GROUP / 2)
    {
        // Uses up each cache line of the tensor before the next.
        [from, to] = [from, to].map(|grid| Grid { pitch: grid.stride, stride: grid.pitch, ..grid });
        (count, len) = (len, count);
    }
    for line in 0..count as isize {
        // SAFETY: these are elements of the grids.
        unsafe {
            let source = from.first.cast::<A>().offset(line * from.pitch);
            let target = to.first.cast::<B>().offset(line * to.pitch);
            if from.stride == 1 && to.stride == 1 {
                dense(slice::from_raw_parts(source, len), slice::from_raw_parts_mut(target, len));
                continue;
            }
            for at in 0..len as isize {
                *target.offset(at * to.stride) = single(*source.offset(at * from.stride));
            }
        }
    }
}

#[inline(always)]
fn convert_slice<A: Copy, B>(from: &[A], to: &mut [B], single: impl Fn(A) -> B) {
    to.iter_mut().zip(from).for_each(|(to, from)| *to = single(*from));
}

unsafe fn convert<A: Number, B: Number>(_: Level, from: Grid, to: Grid, size: [usize; 2]) {
    // SAFETY: passed on to the caller.
    unsafe {
        convert_with(from, to, size, |from, to| convert_slice(from, to, A::cast::<B>), A::cast)
    }
}

unsafe fn copy<B: Word>(level: Level, from: Grid, to: Grid, [count, len]: [usize; 2]) {
    let first = |grid: Grid| NonNull::new(grid.first.cast::<B>()).expect("a piece is not empty");
    // SAFETY: passed on to the caller.
    unsafe {
        let source = Panel::from_raw(first(from), (count, from.pitch), (len, from.stride));
        copy_panel(
            level,
            PanelMut::from_raw(first(to), (count, to.pitch), (len, to.stride)),
            source,
        );
    }
}

unsafe fn convert_bools(_: Level, from: Grid, to: Grid, size: [usize; 2]) {
    let single = |byte: u8| u64::from(byte != 0);
    // SAFETY: passed on to the caller.
    unsafe { convert_with(from, to, size, |from, to| convert_slice(from, to, single), single) }
}

unsafe fn convert_halves<A: Number, B: Number>(
    level: Level,
    from: Grid,
    to: Grid,
    size: [usize; 2],
) {
    #[inline(always)]
    fn in_vectors<A: Number, B: Number, S: Simd>(simd: S, from: &[A], to: &mut [B]) {
        let Some(last) = from.len().checked_sub(S::f32s::LEN) else {
            return convert_slice(from, to, A::cast);
        };
        for at in (0..last).step_by(S::f32s::LEN) {
            store_f32(simd, load_f32(simd, &from[at..]), &mut to[at..]);
        }
        store_f32(simd, load_f32(simd, &from[last..]), &mut to[last..]);
    }
    let dense = |from: &[A], to: &mut [B]| dispatch!(level, simd => in_vectors(simd, from, to));
    // SAFETY: passed on to the caller.
    unsafe { convert_with(from, to, size, dense, A::cast) }
}

//! Running maxima and minima, with their positions, on the bits of elements where they lie.

use std::marker::PhantomData;

use bytemuck::{Pod, Zeroable};
use ordinate_tensor::{DType, Encoding, ScanOp, ScanParts, with_bits};

use super::{
    stage::{Firsts, GROUP},
    walk::{Direction, Kernel, Pass, Piece, Reach, Stage, Walk, advanced},
};
use crate::{buffer::Fallible, simd::Word};

/// # Safety
///
/// As for [`Walk::run`]. The addresses are those of the request's tensors.
pub unsafe fn run(parts: &ScanParts<'_>, walk: &Walk, firsts: Firsts) -> Fallible {
    let index_width = parts.indices.as_ref().map_or(0, |indices| indices.dtype().size());
    let place = Place { walk, firsts, index_width };
    let (dtype, least) = (parts.dtype, parts.op == ScanOp::Min);
    // The smallest element is the largest once its sign, or all of an integer, is flipped.
    let sign = 1 << (8 * dtype.size() - 1);
    let flip = match dtype.encoding() {
        Encoding::Float { .. } => u64::from(least) * sign,
        Encoding::Signed => sign - u64::from(least),
        Encoding::Unsigned => u64::from(least) * u64::MAX,
    };
    // SAFETY: passed on to the caller.
    unsafe {
        match dtype {
            DType::Bool => place.run(move |bits: u8| bits.min(1) ^ flip as u8),
            DType::F16 => place.run(move |bits: u16| rank_of_f16(bits ^ flip as u16)),
            DType::BF16 => {
                place.run(move |bits: u16| f32::from_bits(u32::from(bits ^ flip as u16) << 16))
            }
            DType::F32 => place.run(move |bits: u32| f32::from_bits(bits ^ flip as u32)),
            DType::F64 => place.run(move |bits: u64| f64::from_bits(bits ^ flip)),
            _ => {
                with_bits!(dtype, B => place.run(move |bits: B| bits ^ B::truncate(flip)))
            }
        }
    }
}

/// A number that is in the order of an f16, with all NaNs at the top.
fn rank_of_f16(bits: u16) -> i32 {
    const NAN: i32 = 0x7c01;
    let magnitude = i32::from(bits & 0x7fff).min(NAN);
    if bits >> 15 == 1 && magnitude != NAN { -magnitude } else { magnitude }
}

/// The element that leads so far.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
struct Leader {
    bits: u64,
    position: u64,
}

#[derive(Clone, Copy)]
struct Place<'a> {
    walk: &'a Walk,
    firsts: Firsts,
    /// In bytes, or 0 for none.
    index_width: usize,
}

impl Place<'_> {
    unsafe fn run<B: Word, K: PartialOrd>(self, key: impl Fn(B) -> K + Sync + Copy) -> Fallible {
        // SAFETY: passed on to the caller.
        unsafe { self.walk.run(&Extremes { place: self, key, bits: PhantomData }) }
    }
}

/// The element with the highest `key` leads, or one whose key is a NaN.
struct Extremes<'a, B, F> {
    place: Place<'a>,
    key: F,
    bits: PhantomData<B>,
}

#[inline(always)]
fn overtakes<K: PartialOrd>(key: K, leading: K) -> bool {
    (key >= leading) | key.partial_cmp(&key).is_none()
}

impl<B: Word, K: PartialOrd, F: Fn(B) -> K + Sync + Copy> Kernel<Leader> for Extremes<'_, B, F> {
    fn reach(&self) -> Reach {
        Reach::Sequence
    }

    fn identity(&self) -> Leader {
        Leader::default()
    }

    fn join(&self, earlier: Leader, later: Leader) -> Leader {
        let key = |leader: Leader| (self.key)(B::truncate(leader.bits));
        if overtakes(key(later), key(earlier)) { later } else { earlier }
    }

    unsafe fn run(&self, piece: Piece, _: Pass, leaders: &mut [Leader], _: &mut Stage) -> Fallible {
        let Place { walk, firsts: Firsts([input, values, indices]), index_width } = self.place;
        let (&Walk { along, across, direction, .. }, key) = (walk, self.key);
        let place = |lane, step| advanced(advanced(piece.offsets, across.1, lane), along.1, step);
        // SAFETY: only places of the piece are read.
        let read = |at: [isize; 3]| unsafe { *input.cast::<B>().offset(at[0]) };
        // SAFETY: only places of the piece are written, and bools as they were read.
        let write = |at: [isize; 3], bits: B, position: u64| unsafe {
            if !values.is_null() {
                *values.cast::<B>().offset(at[1]) = bits;
            }
            match index_width {
                8 => *indices.cast::<u64>().offset(at[2]) = position,
                4 => *indices.cast::<u32>().offset(at[2]) = position as u32,
                _ => {}
            }
        };
        let advance = |leader: &mut Leader, lane, step| {
            let (at, leading) = (place(lane, step), B::truncate(leader.bits));
            if overtakes(key(read(at)), key(leading)) {
                *leader = Leader { bits: read(at).into(), position: (piece.start + step) as u64 };
            }
            write(at, B::truncate(leader.bits), leader.position);
        };
        if piece.start == 0 {
            for (lane, leader) in leaders.iter_mut().enumerate() {
                leader.bits = read(place(lane, 0)).into();
            }
        }
        let is_plain = along.1 == [1; 3] && index_width == 8;
        if direction == Direction::Along {
            for (lane, kept) in leaders.iter_mut().enumerate() {
                let mut leader = *kept;
                let mut done = 0;
                // Most groups of a long row leave its leader as it is.
                while is_plain && done + GROUP <= piece.steps {
                    let (at, bits) = (place(lane, done), B::truncate(leader.bits));
                    // SAFETY: these are places of the piece, and bools are written as they were read.
                    unsafe {
                        let group = *input.cast::<B>().offset(at[0]).cast::<[B; GROUP]>();
                        if group
                            .iter()
                            .fold(false, |any, &next| any | overtakes(key(next), key(bits)))
                        {
                            (done..done + GROUP).for_each(|step| advance(&mut leader, lane, step));
                        } else {
                            *values.cast::<B>().offset(at[1]).cast() = [bits; GROUP];
                            *indices.cast::<u64>().offset(at[2]).cast() = [leader.position; GROUP];
                        }
                    }
                    done += GROUP;
                }
                (done..piece.steps).for_each(|step| advance(&mut leader, lane, step));
                *kept = leader;
            }
        } else {
            for step in 0..piece.steps {
                leaders
                    .iter_mut()
                    .enumerate()
                    .for_each(|(lane, leader)| advance(leader, lane, step));
            }
        }
        Ok(())
    }
}

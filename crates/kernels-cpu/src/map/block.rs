//! Loops over contiguous elements, behind one type of function pointer.

use std::slice;

use fearless_simd::Level;

use crate::simd::dispatch;

/// The same number of contiguous elements in an output and up to three inputs.
pub struct Block {
    pub level: Level,
    pub len: usize,
    pub output: *mut u8,
    pub inputs: [*mut u8; 3],
}

/// Writes a block's output.
///
/// # Safety
///
/// The block holds aligned elements of the loop's types, and its output is apart from its inputs.
/// An input that the loop lacks is any address but 0.
pub type Loop = unsafe fn(&Block);

/// The loops of one operation.
#[derive(Clone, Copy)]
pub struct Loops {
    pub apart: Loop,
    /// Takes its first input from the output. Only common, cheap operations are worth this code.
    pub in_place: Option<Loop>,
}

impl From<Loop> for Loops {
    fn from(apart: Loop) -> Self {
        Self { apart, in_place: None }
    }
}

/// A [`Loop`] of a function of one to three elements, compiled for each instruction set.
///
/// With `scalar`, it is compiled once. With `both`, it gives [`Loops`]. With `if` and `else`, a
/// slower function gives the results for which a test fails.
macro_rules! each {
    (@closure [$a:ident: $A:ty] $body:expr) => { $crate::map::block::each!(@closure [$a: $A, _b: ()] $body) };
    (@closure [$a:ident: $A:ty, $b:ident: $B:ty] $body:expr) => {
        $crate::map::block::each!(@closure [$a: $A, $b: $B, _c: ()] $body)
    };
    (@closure [$($x:ident: $X:ty),+] $body:expr) => { #[inline(always)] |$($x: $X),+| $body };
    (@loop $method:ident $arguments:tt $($body:expr),+) => {{
        let run: $crate::map::block::Loop = |block| {
            // SAFETY: a loop's caller answers for the block.
            let elements = unsafe { block.elements() };
            elements.$method($($crate::map::block::each!(@closure $arguments $body)),+)
        };
        run
    }};
    (both |$($x:ident: $X:ty),+| $body:expr) => {
        $crate::map::block::Loops {
            apart: $crate::map::block::each!(@loop vectorised [$($x: $X),+] $body),
            in_place: Some(|block| {
                // SAFETY: a loop's caller answers for the block.
                let elements = unsafe { block.elements() };
                elements.update($crate::map::block::each!(@closure [$($x: $X),+] $body))
            }),
        }
    };
    (scalar |$($x:ident: $X:ty),+| $body:expr) => {
        $crate::map::block::each!(@loop scalar [$($x: $X),+] $body)
    };
    (|$($x:ident: $X:ty),+| $body:expr, if $test:expr, else $other:expr) => {
        $crate::map::block::each!(@loop guarded [$($x: $X),+] $body, $test, $other)
    };
    (|$($x:ident: $X:ty),+| $body:expr) => {
        $crate::map::block::each!(@loop vectorised [$($x: $X),+] $body)
    };
}
pub(super) use each;

/// A [`Block`] with its types.
pub struct Elements<'a, O, A, B, C> {
    pub level: Level,
    pub output: &'a mut [O],
    pub inputs: (&'a [A], &'a [B], &'a [C]),
}

impl Block {
    /// A block with one input.
    pub fn unary(level: Level, len: usize, output: *mut u8, input: *mut u8) -> Self {
        Self { level, len, output, inputs: [input; 3] }
    }

    /// # Safety
    ///
    /// As for a [`Loop`] of these types.
    #[inline(always)]
    pub unsafe fn elements<O, A, B, C>(&self) -> Elements<'_, O, A, B, C> {
        let Self { level, len, output, inputs: [a, b, c] } = *self;
        // SAFETY: passed on to the caller.
        unsafe {
            Elements {
                level,
                output: slice::from_raw_parts_mut(output.cast(), len),
                inputs: (
                    slice::from_raw_parts(a.cast(), len),
                    slice::from_raw_parts(b.cast(), len),
                    slice::from_raw_parts(c.cast(), len),
                ),
            }
        }
    }
}

impl<O, A: Copy, B: Copy, C: Copy> Elements<'_, O, A, B, C> {
    #[inline(always)]
    pub fn scalar(self, function: impl Fn(A, B, C) -> O) {
        let (a, b, c) = self.inputs;
        write(self.output, a, b, c, &function);
    }

    #[inline(always)]
    pub fn vectorised(self, function: impl Fn(A, B, C) -> O) {
        let Self { level, output, inputs: (a, b, c) } = self;
        dispatch!(level, _simd => write(output, a, b, c, &function));
    }

    #[inline(always)]
    pub fn guarded(
        self,
        function: impl Fn(A, B, C) -> O,
        applies: impl Fn(A, B, C) -> bool,
        otherwise: impl Fn(A, B, C) -> O,
    ) {
        let Self { level, output, inputs: (a, b, c) } = self;
        let exceptions = dispatch!(level, _simd => {
            write(output, a, b, c, &function);
            let (b, c, mut exceptions) = (&b[..a.len()], &c[..a.len()], 0u32);
            for at in 0..a.len() {
                exceptions |= u32::from(!applies(a[at], b[at], c[at]));
            }
            exceptions
        });
        if exceptions != 0 {
            for at in (0..a.len()).filter(|&at| !applies(a[at], b[at], c[at])) {
                output[at] = otherwise(a[at], b[at], c[at]);
            }
        }
    }
}

impl<A: Copy, B: Copy, C: Copy> Elements<'_, A, (), B, C> {
    #[inline(always)]
    pub fn update(self, function: impl Fn(A, B, C) -> A) {
        let Self { level, output, inputs: (_, b, c) } = self;
        dispatch!(level, _simd => {
            let (b, c) = (&b[..output.len()], &c[..output.len()]);
            for at in 0..output.len() {
                output[at] = function(output[at], b[at], c[at]);
            }
        });
    }
}

/// The loop itself, in the form that takes least to compile.
#[inline(always)]
fn write<O, A: Copy, B: Copy, C: Copy>(
    output: &mut [O],
    a: &[A],
    b: &[B],
    c: &[C],
    function: &impl Fn(A, B, C) -> O,
) {
    let len = output.len();
    assert!(a.len() == len && b.len() == len && c.len() == len);
    let mut at = 0;
    while at < len {
        output[at] = (*function)(a[at], b[at], c[at]);
        at += 1;
    }
}

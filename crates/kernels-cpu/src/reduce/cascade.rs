//! Pairwise merging of totals that arrive one after another.

use super::fold::Kernel;
use crate::buffer::{Buffer, Fallible};

/// A stack that holds the totals of 2^k arrivals for each bit k of their count.
pub struct Cascade<'a> {
    kernel: &'a dyn Kernel,
    stack: &'a mut [u8],
    /// The bytes of one arrival, and those between two.
    len: usize,
    pitch: usize,
    depth: usize,
    arrivals: usize,
}

impl<'a> Cascade<'a> {
    /// For up to `most` arrivals of `rows` totals each.
    pub fn new(
        kernel: &'a dyn Kernel,
        buffer: &'a mut Buffer<u8>,
        rows: usize,
        pitch: usize,
        most: usize,
    ) -> Fallible<Self> {
        let stack = buffer.take((most.max(1).ilog2() as usize + 1) * pitch)?;
        Ok(Self { kernel, stack, len: rows * kernel.total_bytes(), pitch, depth: 0, arrivals: 0 })
    }

    /// Takes the totals that `fill` writes.
    pub fn push(&mut self, fill: impl FnOnce(&mut [u8])) {
        fill(&mut self.stack[self.depth * self.pitch..][..self.len]);
        self.depth += 1;
        self.arrivals += 1;
        self.merge_down_to(self.arrivals.count_ones() as usize);
    }

    /// The totals of all arrivals.
    pub fn finish(mut self) -> &'a [u8] {
        if self.depth == 0 {
            self.kernel.clear(&mut self.stack[..self.len]);
        }
        self.merge_down_to(1);
        &self.stack[..self.len]
    }

    fn merge_down_to(&mut self, depth: usize) {
        while self.depth > depth {
            self.depth -= 1;
            let (below, top) = self.stack.split_at_mut(self.depth * self.pitch);
            let earlier = &mut below[(self.depth - 1) * self.pitch..][..self.len];
            self.kernel.merge(earlier, &top[..self.len]);
        }
    }
}

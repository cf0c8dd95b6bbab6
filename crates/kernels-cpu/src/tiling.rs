//! A walk over several layouts, cut into tiles of two dims that threads can share.

use std::{convert::Infallible, ops::Range};

use ordinate_tensor::MergedDims;

use crate::parallel;

/// A size, and the distance between neighbours in each layout.
pub type Axes<const N: usize> = (usize, [isize; N]);

/// Lanes of equal length in each of `N` layouts.
#[derive(Clone, Copy)]
pub struct Patch<const N: usize> {
    /// The distance of the first element from each layout's first.
    pub offsets: [isize; N],
    /// From one lane to the next.
    pub across: Axes<N>,
    /// Within a lane.
    pub along: Axes<N>,
}

impl<const N: usize> Patch<N> {
    /// The offsets of an element.
    #[inline(always)]
    pub fn at(&self, lane: usize, element: usize) -> [isize; N] {
        let mut offsets = self.offsets;
        for (i, offset) in offsets.iter_mut().enumerate() {
            *offset += lane as isize * self.across.1[i] + element as isize * self.along.1[i];
        }
        offsets
    }
}

/// The tiles of a walk that is not empty.
pub struct Tiling<const N: usize> {
    outer: MergedDims<N>,
    across: Axes<N>,
    along: Axes<N>,
    tile_count: usize,
    tile_len: usize,
}

impl<const N: usize> Tiling<N> {
    /// Tiles of up to `count` lanes of `len` elements, for each step of `outer`.
    pub fn new(outer: MergedDims<N>, across: Axes<N>, along: Axes<N>, tile: [usize; 2]) -> Self {
        let [count, len] = tile;
        let (tile_count, tile_len) = (count.clamp(1, across.0), len.clamp(1, along.0));
        Self { outer, across, along, tile_count, tile_len }
    }

    /// Tiles of about `area` elements of the two innermost dims, in the walk's order.
    pub fn in_order(mut dims: MergedDims<N>, area: usize) -> Self {
        let (along, across) = (dims.pop_inner(), dims.pop_inner());
        Self::new(dims, across, along, [area / along.0, area])
    }

    fn columns(&self) -> usize {
        self.along.0.div_ceil(self.tile_len)
    }

    fn per_step(&self) -> usize {
        self.columns() * self.across.0.div_ceil(self.tile_count)
    }

    pub fn tiles(&self) -> usize {
        self.per_step() * self.outer.count()
    }

    /// Visits some of the tiles, in order.
    pub fn visit(&self, tiles: Range<usize>, visit: &(dyn Fn(&Patch<N>) + Sync)) {
        let (across, along, columns) = (self.across, self.along, self.columns());
        let Ok(()) =
            parallel::for_each_tile(&self.outer, self.per_step(), tiles, |offsets, tile| {
                let (lane, element) =
                    (tile / columns * self.tile_count, tile % columns * self.tile_len);
                visit(&Patch {
                    offsets: Patch { offsets, across, along }.at(lane, element),
                    across: (self.tile_count.min(across.0 - lane), across.1),
                    along: (self.tile_len.min(along.0 - element), along.1),
                });
                Ok::<_, Infallible>(())
            });
    }

    /// Visits every tile, on up to `threads` threads.
    pub fn share(&self, threads: usize, visit: &(dyn Fn(&Patch<N>) + Sync)) {
        let tasks = parallel::ranges(self.tiles(), parallel::task_size(self.tiles(), threads));
        parallel::for_each(threads, tasks, |task| self.visit(task, visit));
    }
}

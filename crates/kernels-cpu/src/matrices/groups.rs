//! Cutting a batch into groups, and turning a group so that its matrices lie side by side.

use std::ptr::NonNull;

use bytemuck::{Pod, cast_slice_mut};
use fearless_simd::Level;
use ordinate_tensor::{Layout, Matrix, MergedDims, RawView, RawViewMut, Result};

use super::lanes::Lanes;
use crate::{
    buffer::{Buffer, Fallible},
    panel::{Axis, Origin, Panel, PanelMut},
    parallel::{self, num_threads},
    simd::Word,
    transpose::copy_panel,
};

/// The most lanes of a vector of floats. Every group's pitch is a multiple.
const MOST_LANES: usize = 16;
/// What a group of the largest operand aims to take, so that all its tiles stay in the L1 cache.
const TILE_BYTES: usize = 8 << 10;
const STEPS_PER_THREAD: usize = 1 << 17;

/// The matrices of one tensor.
#[derive(Clone, Copy)]
pub struct Operand<B> {
    origin: Origin<B>,
    pub matrix: Matrix,
}

impl<B: Word> Operand<B> {
    pub fn read(tensor: &RawView<'_>) -> Result<Self> {
        Ok(Self { origin: Origin(tensor.bits()?.as_ptr()), matrix: tensor.layout().matrix() })
    }

    pub fn write(tensor: &mut RawViewMut<'_>) -> Result<Self> {
        // SAFETY: only floats and integers are 4 or 8 bytes wide, and all their bits are valid.
        let first: NonNull<B> = unsafe { tensor.bits_mut() }?.as_mut_ptr();
        Ok(Self { origin: Origin(first), matrix: tensor.layout().matrix() })
    }
}

/// Where a group's matrices lie in one operand.
#[derive(Clone, Copy)]
pub struct Group {
    pub level: Level,
    offset: isize,
    across: Axis,
    /// The lanes that a tile has for each element.
    pitch: usize,
}

impl Group {
    pub fn count(&self) -> usize {
        self.across.0
    }
}

/// Visits the batch of `layouts`, of which the first is present, on several threads. A matrix
/// takes about `steps` operations on elements of `width` bytes.
pub fn for_each_group<State: Default, const N: usize>(
    op: &'static str,
    layouts: [Option<&Layout>; N],
    (steps, width): (usize, usize),
    visit: impl Fn(&mut State, [Group; N]) -> Fallible + Sync,
) -> Result<()> {
    let first = layouts[0].expect("the first operand is present");
    let mut outer = MergedDims::new(first.batch_shape(), layouts, None);
    let longest = (0..outer.dims().len()).max_by_key(|&dim| outer.dims()[dim].0);
    let (len, strides) = longest.map_or((1, [0; N]), |dim| outer.remove(dim));
    let largest =
        layouts.iter().flatten().map(|layout| layout.matrix().numel()).fold(1, usize::max);
    let pitch = (TILE_BYTES / (largest * width * MOST_LANES)).clamp(1, 16) * MOST_LANES;

    let (per_step, level) = (len.div_ceil(pitch), Level::new());
    let work = first.batch_count().saturating_mul(steps);
    let threads = parallel::threads_for(work, STEPS_PER_THREAD, num_threads());
    let count = outer.count() * per_step;
    let tasks = parallel::ranges(count, parallel::task_size(count, threads));
    parallel::try_for_each(threads, tasks, |state, task| {
        parallel::for_each_tile(&outer, per_step, task, |offsets, group| {
            let (start, count) = (group * pitch, pitch.min(len - group * pitch));
            let place = |at: usize| Group {
                level,
                offset: offsets[at] + start as isize * strides[at],
                across: (count, strides[at]),
                pitch,
            };
            visit(state, std::array::from_fn(place))
        })
    })
    .map_err(|error| error.of(op))
}

/// A group of matrices, in which each element is a run that holds it for all of them.
#[derive(Default)]
pub struct Tile<B> {
    runs: Buffer<B>,
    sizes: (usize, usize),
    /// Whether the runs are in column-major order.
    is_turned: bool,
    pitch: usize,
}

impl<B: Word> Tile<B> {
    /// Makes room for matrices like this one, in its memory order. They hold anything.
    pub fn blank(&mut self, matrix: Matrix, group: Group) -> Fallible {
        (self.sizes, self.pitch) = ((matrix.rows, matrix.columns), group.pitch);
        self.is_turned = matrix.runs_down_columns();
        self.runs.reserve(matrix.numel().max(1) * group.pitch, 0)
    }

    /// # Safety
    ///
    /// The group is one of this operand, which is still borrowed.
    pub unsafe fn read(&mut self, operand: Operand<B>, group: Group) -> Fallible {
        self.blank(operand.matrix, group)?;
        if !group.count().is_multiple_of(MOST_LANES) {
            // Stale bits in spare lanes could be slow denormals, or keep an iteration going.
            self.runs[..operand.matrix.numel() * self.pitch].fill(B::ZERO);
        }
        for (run, offset, along) in self.pieces(operand.matrix) {
            let runs = &mut self.runs[run * self.pitch..];
            let target = PanelMut::pitched(runs, along.0, group.count(), self.pitch).turned();
            // SAFETY: these are elements of the group's matrices.
            let source =
                unsafe { operand.origin.panel(group.offset + offset, group.across, along) };
            copy_panel(group.level, target, source);
        }
        Ok(())
    }

    /// Writes the leading rows and columns of each matrix, as many as the operand has.
    ///
    /// # Safety
    ///
    /// The group is one of this operand, which is borrowed for writing.
    pub unsafe fn write(&self, operand: Operand<B>, group: Group) {
        for (run, offset, along) in self.pieces(operand.matrix) {
            let runs = Panel::packed(&self.runs[run * self.pitch..], along.0, self.pitch);
            let source = runs.part(0..along.0, 0..group.count()).turned();
            // SAFETY: these are elements of the group's matrices, which no other thread has.
            let target =
                unsafe { operand.origin.panel_mut(group.offset + offset, group.across, along) };
            copy_panel(group.level, target, source);
        }
    }

    /// The parts of a matrix that one stride describes: each one's first run, offset and extent.
    fn pieces(&self, matrix: Matrix) -> impl Iterator<Item = (usize, isize, Axis)> + use<B> {
        let (matrix, runs) = if self.is_turned {
            (matrix.transposed(), self.sizes.0)
        } else {
            (matrix, self.sizes.1)
        };
        let Matrix { rows, columns, row_stride, column_stride } = matrix;
        let is_whole = columns == runs && row_stride == columns as isize * column_stride;
        let (count, len) = if is_whole { (1, rows * columns) } else { (rows, columns) };
        (0..count).map(move |row| (row * runs, row as isize * row_stride, (len, column_stride)))
    }

    /// The matrices from number `first` on, as `T`.
    #[inline(always)]
    pub fn lanes<T: Pod, S>(&mut self, simd: S, first: usize) -> Lanes<'_, T, S> {
        let ((rows, columns), pitch) = (self.sizes, self.pitch);
        let (row_pitch, column_pitch) =
            if self.is_turned { (pitch, rows * pitch) } else { (columns * pitch, pitch) };
        let elements = cast_slice_mut(&mut self.runs[first..]);
        Lanes { simd, elements, rows, columns, row_pitch, column_pitch }
    }
}

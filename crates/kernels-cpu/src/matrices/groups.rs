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

/// The most lanes of a vector of floats. A tile's runs are this long.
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
///
/// Each lane takes several consecutive ones, which lie in successive layers of a tile. So dense
/// matrices of any size are turned as long rows, in whole squares.
#[derive(Clone, Copy)]
pub struct Group {
    level: Level,
    offset: isize,
    across: Axis,
}

impl Group {
    /// The places in a tile, which the matrices may not all fill.
    pub fn places(&self) -> usize {
        self.across.0.next_multiple_of(MOST_LANES)
    }

    fn layers(&self) -> usize {
        self.places() / MOST_LANES
    }
}

/// Visits the batch of `layouts`, of which the first is present, on several threads. A matrix
/// takes about `steps` operations on elements of `width` bytes.
pub fn for_each_group<State: Default, const N: usize>(
    (op, level): (&'static str, Level),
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
    let size = (TILE_BYTES / (largest * width * MOST_LANES)).clamp(1, 16) * MOST_LANES;

    let per_step = len.div_ceil(size);
    let work = first.batch_count().saturating_mul(steps);
    let threads = parallel::threads_for(work, STEPS_PER_THREAD, num_threads());
    let count = outer.count() * per_step;
    let tasks = parallel::ranges(count, parallel::task_size(count, threads));
    parallel::try_for_each(threads, tasks, |state, task| {
        parallel::for_each_tile(&outer, per_step, task, |offsets, group| {
            let (start, count) = (group * size, size.min(len - group * size));
            let place = |at: usize| Group {
                level,
                offset: offsets[at] + start as isize * strides[at],
                across: (count, strides[at]),
            };
            visit(state, std::array::from_fn(place))
        })
    })
    .map_err(|error| error.of(op))
}

/// A group of matrices in layers. A layer has a run for each element, with a matrix in each lane.
#[derive(Default)]
pub struct Tile<B> {
    runs: Buffer<B>,
    sizes: (usize, usize),
    /// Whether a layer's runs are in column-major order.
    is_turned: bool,
}

/// Elements of a group that one panel describes, and the run from which a tile holds them.
struct Piece {
    run: usize,
    offset: isize,
    across: Axis,
    along: Axis,
}

impl<B: Word> Tile<B> {
    /// Makes room for matrices like this one, in its memory order. They hold anything.
    pub fn blank(&mut self, matrix: Matrix, group: Group) -> Fallible {
        (self.sizes, self.is_turned) = ((matrix.rows, matrix.columns), matrix.runs_down_columns());
        self.runs.reserve(matrix.numel().max(1) * group.places(), 0)
    }

    /// # Safety
    ///
    /// The group is one of this operand, which is still borrowed.
    pub unsafe fn read(&mut self, operand: Operand<B>, group: Group) -> Fallible {
        self.blank(operand.matrix, group)?;
        if group.across.0 < group.places() {
            // Stale bits in spare lanes could be slow denormals, or keep an iteration going.
            self.runs[..operand.matrix.numel() * group.places()].fill(B::ZERO);
        }
        for Piece { run, offset, across, along } in self.pieces(operand.matrix, group) {
            let runs = &mut self.runs[run * MOST_LANES..];
            let target = PanelMut::pitched(runs, along.0, across.0, MOST_LANES).turned();
            // SAFETY: these are elements of the group's matrices.
            copy_panel(group.level, target, unsafe { operand.origin.panel(offset, across, along) });
        }
        Ok(())
    }

    /// Writes the leading rows and columns of each matrix, as many as the operand has.
    ///
    /// # Safety
    ///
    /// The group is one of this operand, which is borrowed for writing.
    pub unsafe fn write(&self, operand: Operand<B>, group: Group) {
        for Piece { run, offset, across, along } in self.pieces(operand.matrix, group) {
            let runs = Panel::packed(&self.runs[run * MOST_LANES..], along.0, MOST_LANES);
            // SAFETY: these are elements of the group's matrices, which no other thread has.
            let target = unsafe { operand.origin.panel_mut(offset, across, along) };
            copy_panel(group.level, target, runs.part(0..along.0, 0..across.0).turned());
        }
    }

    /// One piece for all if strides allow, or else one for each layer, or for each row of each.
    fn pieces(&self, matrix: Matrix, group: Group) -> impl Iterator<Item = Piece> + use<B> {
        let (Matrix { rows, columns, row_stride, column_stride }, runs_per_row) =
            match self.is_turned {
                true => (matrix.transposed(), self.sizes.0),
                false => (matrix, self.sizes.1),
            };
        let ((count, stride), layers) = (group.across, group.layers());
        let runs_per_layer = self.sizes.0 * self.sizes.1;
        let joins_rows = columns == runs_per_row
            && (rows == 1 || row_stride == columns as isize * column_stride);
        let joins_layers = joins_rows
            && (count, rows * columns) == (group.places(), runs_per_layer)
            && stride == runs_per_layer as isize * column_stride;
        let (parts, len) = match (joins_layers, joins_rows) {
            (true, _) => ((1, 1), layers * runs_per_layer),
            (_, true) => ((layers, 1), rows * columns),
            _ => ((layers, rows), columns),
        };
        (0..parts.0).flat_map(move |layer| {
            (0..parts.1).map(move |row| Piece {
                run: layer * runs_per_layer + row * runs_per_row,
                offset: group.offset + layer as isize * stride + row as isize * row_stride,
                across: ((count - layer).div_ceil(layers), layers as isize * stride),
                along: (len, column_stride),
            })
        })
    }

    /// The matrices from this place on, as `T`.
    #[inline(always)]
    pub fn lanes<T: Pod, S>(&mut self, simd: S, place: usize) -> Lanes<'_, T, S> {
        let (rows, columns) = self.sizes;
        let steps = if self.is_turned { [1, rows] } else { [columns, 1] };
        let first = place / MOST_LANES * rows * columns * MOST_LANES + place % MOST_LANES;
        let (row_pitch, column_pitch) = (steps[0] * MOST_LANES, steps[1] * MOST_LANES);
        let elements = cast_slice_mut(&mut self.runs[first..]);
        Lanes { simd, elements, rows, columns, row_pitch, column_pitch }
    }
}

//! How rows and their elements are cut into tiles.

use std::ops::Range;

use ordinate_tensor::MergedDims;

use crate::{buffer::Fallible, panel::Axis, parallel};

/// The most elements in a line, and in a tile that is staged. A byte can count the line's vectors.
pub const LINE_LEN: usize = 4096;
/// The same for a fold that needs no room for them.
const IN_PLACE_LEN: usize = 1 << 15;
/// The most lines in a tile whose lines run across its rows. A byte can count them.
const TILE_DEPTH: usize = 128;
const TILE_WIDTH: usize = 2048;
/// The most lines in such a tile if it is staged, and if its lines are narrow.
const STAGED_DEPTH: usize = 64;
const NARROW_DEPTH: usize = 512;
/// Fewer rows than this do not fill a vector's lanes.
const FEW_ROWS: usize = 16;
/// A smaller tile is not worth its set-up.
const SMALL_TILE: usize = 64;

/// Which awkward lines a fold takes as they are. Others are turned first.
#[derive(Clone, Copy)]
pub struct Knack {
    /// The shortest rows, from 1 to [`STAGED_DEPTH`].
    pub shortest_row: usize,
    /// The most elements in lines that run across a few rows, and follow one another.
    pub narrow_line: usize,
    /// The width of the elements, if any, that it reads in place however many a tile has.
    pub own_width: Option<usize>,
}

impl Default for Knack {
    fn default() -> Self {
        Self { shortest_row: STAGED_DEPTH, narrow_line: 0, own_width: None }
    }
}

/// A size, and its stride in each of `N` spaces.
type Dim<const N: usize> = (usize, [isize; N]);

/// The two dims that tiles span, and the walks over all others.
pub struct Plan {
    rows: Dim<3>,
    other_rows: MergedDims<3>,
    run: Dim<2>,
    other_runs: MergedDims<2>,
    pub tile_rows: usize,
    tile_len: usize,
    /// Whether a tile's lines are parts of rows. Otherwise each has one element of every row.
    pub lines_are_rows: bool,
}

/// Evenly spaced rows, in the input, the values and the indices.
#[derive(Clone, Copy)]
pub struct Batch {
    pub count: usize,
    pub offsets: [isize; 3],
    pub strides: [isize; 3],
}

/// Evenly spaced elements of a batch's rows, as lines.
pub struct Tile {
    pub offset: isize,
    pub across: Axis,
    pub along: Axis,
    /// That of each row's first element here, and its distance to the next.
    pub position: u64,
    pub position_step: u64,
}

/// Takes out the innermost dim, or if `wants_long`, the innermost long one or else the longest.
fn take_dim<const N: usize>(dims: &mut MergedDims<N>, wants_long: bool) -> Dim<N> {
    let best = (0..dims.dims().len()).max_by_key(|&dim| dims.dims()[dim].0.min(FEW_ROWS));
    match best {
        Some(dim) if wants_long => dims.remove(dim),
        _ => dims.pop_inner(),
    }
}

impl Plan {
    pub fn new(
        mut other_rows: MergedDims<3>,
        mut other_runs: MergedDims<2>,
        knack: Knack,
        width: usize,
    ) -> Self {
        let inner_rows = other_rows.dims().last().map_or(1, |dim| dim.0);
        let inner_run = other_runs.dims().last().map_or(1, |dim| dim.0);
        let is_small = inner_rows * inner_run < SMALL_TILE;
        let (rows, run) =
            (take_dim(&mut other_rows, is_small), take_dim(&mut other_runs, is_small));

        let (count, len) = (rows.0, run.0.max(1));
        let rows_are_denser =
            count > 1 && (len == 1 || rows.1[0].unsigned_abs() < run.1[0].unsigned_abs());
        let is_narrow = rows_are_denser
            && count <= knack.narrow_line
            && (rows.1[0], run.1[0]) == (1, count as isize);
        let lines_are_rows = match count < FEW_ROWS {
            true => len >= count && !is_narrow,
            false => !rows_are_denser && len >= knack.shortest_row,
        };
        let (tile_rows, tile_len) = match (lines_are_rows, rows_are_denser) {
            _ if is_narrow => (count, NARROW_DEPTH),
            (true, true) => (count, LINE_LEN / count.next_power_of_two()),
            (true, false) => {
                let is_in_place = run.1[0] == 1 && knack.own_width == Some(width);
                let area = if is_in_place { IN_PLACE_LEN } else { LINE_LEN };
                ((area / len).clamp(1, TILE_WIDTH), area)
            }
            (false, _) if rows.1[0] == 1 => {
                (count.div_ceil(count.div_ceil(TILE_WIDTH)).next_multiple_of(64), TILE_DEPTH)
            }
            (false, _) => {
                let width = LINE_LEN / len.min(STAGED_DEPTH) / FEW_ROWS * FEW_ROWS;
                (width.min(TILE_WIDTH), STAGED_DEPTH)
            }
        };
        let tile_rows = tile_rows.min(count);
        Self { rows, other_rows, run, other_runs, tile_rows, tile_len, lines_are_rows }
    }

    pub fn batches(&self) -> usize {
        self.other_rows.count() * self.rows.0.div_ceil(self.tile_rows)
    }

    /// The tiles of each batch.
    pub fn tiles(&self) -> usize {
        self.other_runs.count() * self.run.0.div_ceil(self.tile_len)
    }

    pub fn for_each_batch(
        &self,
        batches: Range<usize>,
        mut visit: impl FnMut(Batch) -> Fallible,
    ) -> Fallible {
        for_each_piece(&self.other_rows, self.rows, self.tile_rows, batches, |count, offsets| {
            visit(Batch { count, offsets, strides: self.rows.1 })
        })
    }

    pub fn for_each_tile(
        &self,
        batch: Batch,
        tiles: Range<usize>,
        mut visit: impl FnMut(Tile) -> Fallible,
    ) -> Fallible {
        let [stride, position_step] = self.run.1;
        for_each_piece(
            &self.other_runs,
            self.run,
            self.tile_len,
            tiles,
            |len, [offset, position]| {
                let (rows, run) = ((batch.count, batch.strides[0]), (len, stride));
                let (across, along) = if self.lines_are_rows { (rows, run) } else { (run, rows) };
                let (position, position_step) = (position as u64, position_step as u64);
                visit(Tile {
                    offset: batch.offsets[0] + offset,
                    across,
                    along,
                    position,
                    position_step,
                })
            },
        )
    }
}

/// Cuts a dim into pieces of `len` at each step of `outer`, and visits the length and the offsets
/// of some of them.
fn for_each_piece<const N: usize>(
    outer: &MergedDims<N>,
    (size, strides): Dim<N>,
    len: usize,
    pieces: Range<usize>,
    mut visit: impl FnMut(usize, [isize; N]) -> Fallible,
) -> Fallible {
    let mut visit = |offsets: [isize; N], piece: usize| {
        let first = piece * len;
        visit(
            len.min(size - first),
            std::array::from_fn(|i| offsets[i] + first as isize * strides[i]),
        )
    };
    if outer.dims().is_empty() || pieces.is_empty() {
        return pieces.into_iter().try_for_each(|piece| visit([0; N], piece));
    }
    parallel::for_each_tile(outer, size.div_ceil(len), pieces, visit)
}

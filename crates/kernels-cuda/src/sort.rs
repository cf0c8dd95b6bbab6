//! The long sort: stable radix passes over rows of any length.

use ordinate_storage::LaunchShape;

use crate::{
    Result,
    code::Kernel,
    params::{
        order::{KeyOrder, key_bits},
        rows::{Nesting, Operand, Sink},
        sort::{SORT_BINS, SORT_ITEMS, SortParams},
    },
    sequence::Sequence,
};

/// Queues a sort on the context's stream.
pub fn sort(
    context: &ordinate_storage::Context,
    request: ordinate_tensor::SortRequest<'_>,
) -> Result<()> {
    crate::topk(context, request.into_topk().expect("a checked sort is a valid top-k"))
}

/// Scratch for sorting rows of elements with their positions.
pub struct LongSort {
    len: u64,
    position_width: usize,
    tiles: u32,
    /// Each pass moves the rows from one pair of buffers to the other.
    buffers: [[u64; 2]; 2],
    counts: u64,
    width: usize,
}

impl LongSort {
    /// Room for `rows` rows of `len` elements, whose positions are below `positions_end`.
    pub fn new(sequence: &mut Sequence, rows: u64, len: u64, positions_end: u64) -> Result<Self> {
        let (width, position_width) = (sequence.width, if positions_end > 1 << 32 { 8 } else { 4 });
        let tiles = len.div_ceil((SORT_BINS * SORT_ITEMS).into());
        let [values, positions] =
            [width, position_width].map(|width| (rows * len).saturating_mul(width as u64));
        // Bytes take one pass, straight to the sink.
        let second = u64::from(width > 1);
        let counts = (rows * u64::from(SORT_BINS) * 8).saturating_mul(tiles + 1);
        let [a, b, c, d, counts] =
            sequence.scratch([values, positions, values * second, positions * second, counts])?;
        Ok(Self {
            len,
            position_width,
            tiles: tiles as u32,
            buffers: [[a, b], [c, d]],
            counts,
            width,
        })
    }

    /// Where to put the rows from `first_row` on, before [`run`](Self::run).
    pub fn input(&self, first_row: u64) -> Sink {
        self.buffer(0, first_row)
    }

    fn buffer(&self, turn: usize, first_row: u64) -> Sink {
        let operand =
            |address, width| Operand::scratch(address, width, self.len * width as u64, first_row);
        let [values, indices] = self.buffers[turn % 2];
        Sink { values: operand(values, self.width), indices: operand(indices, self.position_width) }
    }

    /// Sorts the first `lengths` elements of each row into `sink`.
    ///
    /// # Safety
    ///
    /// Earlier kernels of the sequence wrote those elements to [`input`](Self::input). The rows are
    /// no more than this has room for, and `lengths` and `sink` hold them.
    pub unsafe fn run(
        &self,
        sequence: &mut Sequence,
        rows: std::ops::Range<u64>,
        order: KeyOrder,
        lengths: Operand,
        sink: Sink,
        nesting: &Nesting,
    ) -> Result<()> {
        let count = (rows.end - rows.start) as u32;
        let per_tile = LaunchShape::new(count * self.tiles, SORT_BINS);
        let per_digit =
            LaunchShape::new(count * SORT_BINS, self.tiles.next_multiple_of(32).min(1024));
        let mut params = SortParams {
            order,
            first_row: rows.start,
            counts: self.counts,
            tiles: self.tiles,
            nesting: *nesting,
            ..Default::default()
        };
        (params.source.lengths, params.source.len) = (lengths, self.len);
        for pass in 0..self.width {
            let from = self.buffer(pass, rows.start);
            (params.source.data, params.positions) = (from.values, from.indices);
            params.sink =
                if pass + 1 == self.width { sink } else { self.buffer(pass + 1, rows.start) };
            params.shift = key_bits(self.width) - 8 * (self.width - pass) as u32;
            // SAFETY: the scratch was sized for these shapes, and the caller vouches for the rest.
            unsafe {
                sequence.follow(Kernel::SortCount, per_tile, &params)?;
                sequence.follow(Kernel::SortScan, per_digit, &params)?;
                sequence.follow(Kernel::SortMove, per_tile, &params)?;
            }
        }
        Ok(())
    }
}

//! Scans and softmax: from a checked request to their launches.

mod plan;

use ordinate_storage::{Context, LaunchShape};
use ordinate_tensor::{DType, MergedDims, ScanDims, ScanOp, ScanParts, ScanRequest};

use self::plan::Problem;
use crate::{
    Result,
    code::Kernel,
    params::{
        rows::{Nesting, Operand, Rows},
        scan::{
            SCAN_LINE, SCAN_THREADS, ScanClearParams, ScanOperand, ScanParams, SoftmaxRowsParams,
        },
    },
    sequence::{MOST_BLOCKS, Sequence, batches},
};

/// A softmax reads rows once if they fit in a tile of this many times the usual size.
const SOFTMAX_STRETCH: u32 = 2;
/// The entries that each thread of a softmax may join for its own tile.
const ENTRIES_PER_THREAD: u64 = 8;
/// The threads of a block whose rows each take a warp or less.
const SHORT_ROW_BLOCK: u32 = 128;
/// Per multiprocessor. With fewer, the early reads hold up the first tickets by more than they save.
const TILES_TO_READ_AHEAD: u64 = 32;
const MOST_CLEARING_BLOCKS: u64 = 1024;

/// Queues a scan or a softmax on the context's stream.
pub fn scan(context: &Context, request: ScanRequest<'_>) -> Result<()> {
    let Some(mut parts) = request.into_parts() else { return Ok(()) };
    let ScanDims { along, columns, mut outer } = parts.dims();
    let limits = context.device().limits()?;
    let mut sequence = Sequence::begin(context, parts.dtype, limits)?;
    if parts.op == ScanOp::Softmax
        && columns.0 == 1
        && along.1[..2] == [1, 1]
        && let Some(shape) = plan::in_registers(along.0, sequence.width)
    {
        return softmax_in_registers(sequence, &mut parts, (&outer, along.0), shape);
    }

    let rows = outer.pop_inner();
    let (operands, nesting) = declare(&mut sequence, &mut parts, &outer)?;
    let [width, values_width, index_width] = operands.map(|operand| operand.width);
    // Values as wide as the elements replace them in shared memory.
    let widths = [width, if values_width > width { values_width } else { 0 }, index_width];
    let has_room = parts.op == ScanOp::Softmax && limits.shared_bytes_per_block >= 96 << 10;
    let problem = Problem {
        outer: outer.count() as u64,
        rows: rows.0 as u64,
        len: along.0 as u64,
        columns: columns.0 as u64,
        width,
        footprint: widths.iter().sum(),
        stretch: if has_room { SOFTMAX_STRETCH } else { 1 },
    };
    let tiling = problem.tiling();

    let mut shared_bytes = 0;
    let [input, values, indices] = std::array::from_fn(|slot| {
        let mut outer = operands[slot];
        outer.stride = along.1[slot] as i64;
        let [row_bytes, column_bytes] =
            [rows, columns].map(|dim| dim.1[slot] as i64 * i64::from(outer.width));
        let mut shared_offset = 0;
        if widths[slot] > 0 {
            shared_offset = shared_bytes;
            // A tile starts up to a line late, to be aligned as it is in its tensor.
            shared_bytes +=
                (tiling.tile_elements() * widths[slot]).next_multiple_of(SCAN_LINE) + SCAN_LINE;
        }
        ScanOperand { outer, row_bytes, column_bytes, shared_offset }
    });
    let is_dense = tiling.column_tiles.value == 1
        && along.1[0] == columns.0 as isize
        && (columns.0 == 1 || columns.1[0] == 1);
    let tiles = tiling.links * tiling.chains.value;
    let is_long =
        tiling.links > 1 && tiles >= TILES_TO_READ_AHEAD * u64::from(limits.multiprocessors);
    let params = ScanParams {
        tiling,
        reads_ahead: (is_dense && is_long).into(),
        input,
        values,
        indices,
        exclusive: parts.exclusive.into(),
        least: (parts.op == ScanOp::Min).into(),
        nesting,
        ..ScanParams::default()
    };

    let job = Job { sequence, params, shared_bytes };
    let accumulator = if is_single(parts.dtype) { 4 } else { 8 };
    let exponent = if parts.dtype.is_float() { accumulator } else { 0 };
    // SAFETY: the parameters describe the checked request's tensors, and these are the totals' sizes.
    unsafe {
        match parts.op {
            ScanOp::Sum => job.scan(Kernel::ScanSum, accumulator),
            ScanOp::Product => job.scan(Kernel::ScanProduct, accumulator + exponent),
            ScanOp::Max | ScanOp::Min => job.scan(Kernel::ScanExtreme, 16),
            ScanOp::Softmax => job.softmax(2 * accumulator),
        }
    }
}

/// The input, the values and the indices, as rows at the steps of `dims`.
fn declare(
    sequence: &mut Sequence,
    parts: &mut ScanParts<'_>,
    dims: &MergedDims<3>,
) -> Result<([Operand; 3], Nesting)> {
    let mut nesting = Nesting::default();
    let mut rows =
        Rows { launch: &mut sequence.launch, dims, dim: parts.dim, nesting: &mut nesting };
    let values = rows.write(1, parts.values.as_mut())?;
    let input = if parts.input.is_some() { rows.read(0, parts.input.as_ref())? } else { values };
    Ok(([input, values, rows.write(2, parts.indices.as_mut())?], nesting))
}

fn softmax_in_registers(
    mut sequence: Sequence,
    parts: &mut ScanParts<'_>,
    (dims, len): (&MergedDims<3>, usize),
    (packs, lanes): (u32, u32),
) -> Result<()> {
    let ([input, values, _], nesting) = declare(&mut sequence, parts, dims)?;
    let kernel = if packs == 2 { Kernel::SoftmaxRows2 } else { Kernel::SoftmaxRows4 };
    let threads = if lanes > 32 { lanes } else { SHORT_ROW_BLOCK };
    let per_block = u64::from(threads / lanes);
    for (first_row, rows) in batches(0, dims.count() as u64, MOST_BLOCKS * per_block) {
        let params =
            SoftmaxRowsParams { input, values, first_row, rows, len: len as u32, lanes, nesting };
        let shape = LaunchShape::new(rows.div_ceil(per_block) as u32, threads);
        // SAFETY: the parameters describe the checked request's tensors, whose rows fit.
        unsafe { sequence.run(kernel, shape, &params)? };
    }
    Ok(())
}

/// Whether arithmetic on these elements is done in f32.
fn is_single(dtype: DType) -> bool {
    dtype.is_float() && dtype != DType::F64
}

/// Each unsafe method needs parameters that describe tensors of the sequence and tiles of
/// `shared_bytes`, and the size of its kernels' totals.
struct Job {
    sequence: Sequence,
    params: ScanParams,
    shared_bytes: u32,
}

impl Job {
    unsafe fn scan(mut self, kernel: Kernel, total_bytes: u64) -> Result<()> {
        if self.params.tiling.links > 1 {
            self.params.entries = self.params.tiling.nodes();
            // The tickets have a cache line of their own, and an entry has a word per 4 bytes.
            let count = 16 + self.ledger_columns() * self.params.entries * (total_bytes / 4);
            let [words] = self.sequence.scratch([8 * count])?;
            (self.params.tickets, self.params.ledger) = (words, words + 128);
            let blocks = count.div_ceil(SCAN_THREADS.into()).min(MOST_CLEARING_BLOCKS);
            let shape = LaunchShape::new(blocks as u32, SCAN_THREADS);
            // SAFETY: these words are the scratch.
            unsafe {
                self.sequence.run(Kernel::ScanClear, shape, &ScanClearParams { words, count })?
            };
        }
        // SAFETY: the ledger is clear, and the caller vouches for the rest.
        unsafe { self.launch(kernel, self.params.tiling.links) }
    }

    unsafe fn softmax(mut self, total_bytes: u64) -> Result<()> {
        let links = self.params.tiling.links;
        // SAFETY: the ledger has an entry per tile and column, and the caller vouches for the rest.
        unsafe {
            if links > 1 {
                let bytes = self.ledger_columns() * links * total_bytes;
                [self.params.ledger] = self.sequence.scratch([bytes])?;
                self.params.entries = links;
                self.launch(Kernel::SoftmaxSurvey, links)?;
            }
            if links > ENTRIES_PER_THREAD * u64::from(self.params.tiling.runs) {
                self.launch(Kernel::SoftmaxJoin, 1)?;
                self.params.entries = 1;
            }
            self.launch(Kernel::SoftmaxFinish, links)
        }
    }

    fn ledger_columns(&self) -> u64 {
        self.params.tiling.chains.value * u64::from(self.params.tiling.tile_columns)
    }

    /// Queues a block for each of the first `links` tiles of every chain.
    unsafe fn launch(&mut self, kernel: Kernel, links: u64) -> Result<()> {
        let tiles = self.params.tiling.chains.value * links;
        for (first_tile, blocks) in batches(0, tiles, MOST_BLOCKS) {
            self.params.first_tile = first_tile;
            let blocks = LaunchShape::new(blocks as u32, SCAN_THREADS);
            let shape = LaunchShape { shared_bytes: self.shared_bytes, ..blocks };
            // SAFETY: passed on to the caller.
            unsafe { self.sequence.follow(kernel, shape, &self.params)? };
        }
        Ok(())
    }
}

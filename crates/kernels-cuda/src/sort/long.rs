//! Launches and scratch for radix passes through global memory.

use ordinate_storage::{DeviceLimits, LaunchShape};

use super::{Passes, SortProblem, position_width, tile::Tile};
use crate::{
    Result,
    code::Kernel,
    params::{
        rows::{Nesting, Operand, Sink},
        sort::{
            DIGITS, FULL_ROUND, LEADING_ROUND, LongSortParams, RowPlan, SURVEY_THREADS, SortJob,
            SortProgress, TABLE_LEN,
        },
    },
    sequence::Sequence,
};

/// A block surveys a multiple of the first length, and at most the second.
const PART_LEN: (u64, u64) = (2 << 10, 1 << 30);
const LEAST_PART_LEN: u64 = 8 << 10;
/// The survey fills the GPU once for each of these per block, up to a few times.
const WAVE_LEN: u64 = 64 << 10;
const MOST_WAVES: u64 = 3;
/// Shorter rows are not worth the room of a table.
const LEAST_TABLE_ROW: u64 = 20_000;
/// The most shared memory for a block's bins.
const BIN_BYTES: u32 = 64 << 10;

pub struct LongSort<'a> {
    pub passes: Passes,
    pub problem: &'a SortProblem,
    pub limits: &'a DeviceLimits,
}

pub struct Scratch {
    /// The values and positions of both buffers, or 0 for those that need no memory of their own.
    planes: [[u64; 2]; 2],
    progress: u64,
    plans: u64,
    histograms: u64,
    chains: u64,
    tables: u64,
    /// Where all that starts as zeros ends. It begins with `progress`.
    end: u64,
}

/// The most buckets that a table cuts a row into.
fn buckets(problem: &SortProblem, stretch_len: u32) -> u64 {
    problem.len / u64::from(Tile::of_runs(problem, stretch_len).len / 2) + 1
}

/// Whether one pass by a table can cut such rows into buckets that are finished on chip.
pub fn suits_a_table(problem: &SortProblem, stretch_len: u32) -> bool {
    problem.width == 4
        && problem.len >= LEAST_TABLE_ROW
        && buckets(problem, stretch_len) < DIGITS.into()
}

impl LongSort<'_> {
    fn tile(&self) -> Tile {
        Tile::passing(self.problem, self.passes.tile_len)
    }

    fn tiles(&self) -> u64 {
        self.problem.len.div_ceil(self.tile().len.into())
    }

    fn runs(&self) -> Tile {
        Tile::of_runs(self.problem, self.passes.stretch_len)
    }

    fn has_tables(&self) -> bool {
        self.passes.leading > 0
            && suits_a_table(self.problem, self.passes.stretch_len)
            && self.tile().with_table().fits(self.passes.threads, self.limits)
    }

    /// The bytes of a buffer's row, which starts on a cache line.
    fn row_bytes(&self, width: usize) -> u64 {
        (self.problem.len * width as u64).next_multiple_of(128)
    }

    /// Whether an output's memory can hold a plane of the second buffer. Strided planes are slow,
    /// so only a sort of whole rows, whose peak memory is bounded, takes those.
    fn can_lend(&self, output: Operand, width: usize) -> bool {
        output.width as usize >= width && (output.stride == 1 || self.problem.whole_rows)
    }

    /// Whether a buffer holds each value and its position in one word, which halves the runs that a
    /// pass scatters. The second does not if that would keep it from lying in the sink.
    fn pairs(&self, buffer: usize, sink: &Sink) -> bool {
        let indices = sink.indices;
        let is_free = (indices.width == 8 && indices.stride == 1) || !self.can_lend(indices, 4);
        self.problem.width == 4 && self.problem.position_width == 4 && (buffer == 0 || is_free)
    }

    /// The bytes per element in each of a buffer's planes.
    fn widths(&self, buffer: usize, sink: &Sink) -> [usize; 2] {
        let &SortProblem { width, position_width, .. } = self.problem;
        if self.pairs(buffer, sink) { [0, 8] } else { [width, position_width] }
    }

    pub fn scratch(&self, sequence: &mut Sequence, sink: &Sink) -> Result<Scratch> {
        let (rows, width) = (self.passes.batch_rows.min(self.problem.rows), self.problem.width);
        // Bytes take one pass, and halves two.
        let bytes = |buffer: usize, plane: usize| {
            let needed = self.widths(buffer, sink)[plane];
            let lent = buffer == 1 && self.can_lend([sink.values, sink.indices][plane], needed);
            if width > buffer + 1 && !lent {
                rows.saturating_mul(self.row_bytes(needed))
            } else {
                0
            }
        };
        let sizes = [bytes(0, 0), bytes(0, 1), bytes(1, 0), bytes(1, 1)];
        let bins = rows * u64::from(DIGITS) * 8;
        let [a, b, c, d, progress, plans, histograms, chains, tables, end] = sequence.scratch([
            sizes[0],
            sizes[1],
            sizes[2],
            sizes[3],
            size_of::<SortProgress>() as u64,
            rows * size_of::<RowPlan>() as u64,
            bins * width as u64,
            bins * self.tiles(),
            if self.has_tables() { rows * u64::from(4 * TABLE_LEN) } else { 0 },
            0,
        ])?;
        let own = |address, bytes| if bytes > 0 { address } else { 0 };
        let planes = [[own(a, sizes[0]), own(b, sizes[1])], [own(c, sizes[2]), own(d, sizes[3])]];
        Ok(Scratch { planes, progress, plans, histograms, chains, tables, end })
    }

    fn buffer(&self, buffer: usize, planes: [u64; 2], job: &SortJob) -> Sink {
        let [values, indices] = [0, 1].map(|plane| {
            let width = self.widths(buffer, &job.sink)[plane];
            let output = [job.sink.values, job.sink.indices][plane];
            // Narrow positions keep to the places of wide indices, unless those have no gaps.
            let spread = if output.stride == 1 { 1 } else { output.width / width.max(1) as u32 };
            match planes[plane] {
                0 => Operand {
                    width: width as u32,
                    stride: output.stride * i64::from(spread),
                    ..output
                },
                address => Operand::scratch(address, width, self.row_bytes(width), job.first_row),
            }
        });
        if !self.pairs(buffer, &job.sink) {
            return Sink { values, indices };
        }
        let half = |offset, width: u32| Operand {
            address: indices.address.wrapping_add(offset),
            stride: (8 / width).into(),
            width,
            ..indices
        };
        Sink { values: half(0, self.problem.width as u32), indices: half(4, 4) }
    }

    /// # Safety
    ///
    /// As for [`Sorter::run`](super::Sorter::run). The scratch is this sort's, and its strategy
    /// serves its problem.
    pub unsafe fn run(
        &self,
        sequence: &mut Sequence,
        scratch: &Scratch,
        job: SortJob,
        nesting: &Nesting,
    ) -> Result<()> {
        let &Scratch { planes, progress, plans, histograms, chains, tables, end } = scratch;
        for job in job.batches(self.passes.batch_rows) {
            let mut params = LongSortParams {
                job,
                buffers: [0, 1].map(|buffer| self.buffer(buffer, planes[buffer], &job)),
                pairs: [0, 1].map(|buffer| self.pairs(buffer, &job.sink).into()),
                progress,
                plans,
                histograms,
                chains,
                tables: if self.has_tables() { tables } else { 0 },
                table_offset: self.tile().shared_bytes(),
                tiles: self.tiles() as u32,
                leading_passes: self.passes.leading,
                across: self.problem.is_across().into(),
                nesting: *nesting,
                ..Default::default()
            };
            // SAFETY: the scratch is sized as `LongSortParams` says, and the caller vouches for the rest.
            unsafe {
                sequence.launch.zero(progress, (end - progress) as usize)?;
                self.survey(sequence, &mut params)?;
                if self.passes.leading > 0 {
                    self.round(sequence, &mut params, LEADING_ROUND, self.passes.leading)?;
                    self.finish(sequence, &mut params)?;
                }
                self.round(sequence, &mut params, FULL_ROUND, self.problem.width as u32)?;
            }
        }
        Ok(())
    }

    unsafe fn survey(&self, sequence: &mut Sequence, params: &mut LongSortParams) -> Result<()> {
        let (len, rows) = (self.problem.len, params.job.rows);
        let resident = 2 * u64::from(self.limits.multiprocessors);
        let waves = (rows * len / (resident * WAVE_LEN)).clamp(1, MOST_WAVES);
        let parts = (waves * resident / rows).max(1);
        let part_len =
            len.div_ceil(parts).next_multiple_of(PART_LEN.0).clamp(LEAST_PART_LEN, PART_LEN.1);
        let copy_bytes = self.problem.width as u32 * DIGITS * 4;
        // Clearing and summing the copies must cost less than the conflicts that they avoid.
        let room = BIN_BYTES.min(self.limits.shared_bytes_per_block / 3).min(part_len as u32 * 2);
        (params.part_len, params.copies) =
            (part_len as u32, 1 << (room / copy_bytes).clamp(1, 32).ilog2());
        let table_bytes = if self.has_tables() { 4 * TABLE_LEN } else { 0 };
        if self.has_tables() {
            params.layout = self.runs().layout();
        }
        let shape = LaunchShape {
            shared_bytes: params.copies * copy_bytes + table_bytes,
            ..LaunchShape::new((rows * len.div_ceil(part_len)) as u32, SURVEY_THREADS)
        };
        // SAFETY: passed on to the caller.
        unsafe { sequence.run(Kernel::SortSurvey, shape, params) }
    }

    unsafe fn round(
        &self,
        sequence: &mut Sequence,
        params: &mut LongSortParams,
        round: u32,
        passes: u32,
    ) -> Result<()> {
        let is_wide = self.problem.position_width.max(position_width(self.problem.len)) == 8;
        let kernel = if is_wide { Kernel::SortPassWide } else { Kernel::SortPass };
        let looks_up = round == LEADING_ROUND && self.has_tables();
        let tile = if looks_up { self.tile().with_table() } else { self.tile() };
        let shape = self.filling(tile, params.job.rows * self.tiles());
        (params.round, params.layout) = (round, self.tile().layout());
        for step in 0..passes {
            params.step = step;
            // SAFETY: passed on to the caller.
            unsafe { sequence.follow(kernel, shape, params)? };
            params.launch += 1;
        }
        Ok(())
    }

    unsafe fn finish(&self, sequence: &mut Sequence, params: &mut LongSortParams) -> Result<()> {
        let stretch_len = self.passes.stretch_len;
        let tile = self.runs();
        let stretches = self.problem.len.div_ceil(stretch_len.into());
        let stretches = if self.has_tables() {
            stretches.max(buckets(self.problem, stretch_len))
        } else {
            stretches
        };
        (params.stretch_len, params.stretches) = (stretch_len, stretches as u32);
        params.layout = tile.layout();
        // SAFETY: passed on to the caller.
        unsafe {
            sequence.follow(
                Kernel::SortRuns,
                self.filling(tile, params.job.rows * stretches),
                params,
            )
        }
    }

    /// As many blocks as the GPU holds. Each takes one tile after another.
    fn filling(&self, tile: Tile, tiles: u64) -> LaunchShape {
        let threads = self.passes.threads;
        let blocks =
            tiles.min((tile.resident(threads, self.limits) * self.limits.multiprocessors).into());
        LaunchShape {
            shared_bytes: tile.shared_bytes(),
            ..LaunchShape::new(blocks as u32, threads)
        }
    }
}

//! The search for a few ranks of long rows, which rank selection and a large top-k share.

use ordinate_storage::{DeviceLimits, LaunchShape};

use crate::{
    RankProblem, Result,
    code::Kernel,
    params::{
        job::Job,
        rank::RankJob,
        search::{MOST_BRACKETS, RowState, SAMPLE_THREADS, SearchParams, THREAD_BINS},
    },
    sequence::{MOST_BLOCKS, Sequence},
};

/// The tuning numbers, measured on an H100.
mod tuning {
    /// The threads that a multiprocessor holds.
    pub const RESIDENT_THREADS: u64 = 1024;
    /// The least that a block reads before a row is spread further, by the binary logarithm of the
    /// width. Each block has spare room for candidates, which weighs most against single bytes.
    pub const LEAST_BLOCK_BYTES: [u64; 4] = [512 << 10, 128 << 10, 64 << 10, 64 << 10];
    /// What a candidate costs against a sample, for elements of one byte.
    pub const CANDIDATE_COST: f64 = 5.6;
    pub const MOST_SAMPLES: u64 = 32768;
    pub const DEVIATIONS: u32 = 4;
    /// What is fetched early fills at most one of this many parts of the L2 cache.
    pub const EARLY_CACHE_PARTS: u64 = 2;
    /// The bins per thread of the read, and the fewest for a place.
    pub const READER_BINS: u32 = 4;
    pub const LEAST_BINS: u32 = 512;
    /// The smallest sample is used while the candidates take at most these shares of the L2 cache
    /// and of the row, and an average bin this share of a list.
    pub const KEPT_CACHE_SHARE: f64 = 0.7;
    pub const KEPT_ROW_SHARE: f64 = 0.17;
    pub const KEPT_LIST_SHARE: f64 = 0.06;
    /// And while all scratch, spare room included, stays under a quarter of the row.
    pub const SCRATCH_ROW_SHARE: f64 = 0.23;
    /// The most rows that share one set of scratch. Later rows use it again.
    pub const BATCH_ROWS: u64 = 4096;
}

/// The most that a lane holds of a tile.
const LANE_BYTES: u64 = 64;
/// The most elements in a warp's tile, and a multiple of every other such length.
const TILE_LEN: u64 = 1024;
/// A row can start this many elements after the boundary that its tiles count from.
const MOST_SKEW: u64 = 16;
const LONGEST_SECTION: u32 = 1 << 30;
/// The bins of all brackets fit the shared memory that every GPU gives a block.
const MOST_SHARED_BINS: u64 = 6144;

/// The elements that a thread can hold as bit planes, and the most threads of a block that does.
pub fn plane_capacity(width: usize) -> (u64, u64) {
    (128 / width.min(4) as u64, if width == 8 { 512 } else { 1024 })
}

/// The threads that hold `len` elements as bit planes.
pub fn plane_threads(len: u64, width: usize) -> u32 {
    len.div_ceil(plane_capacity(width).0).next_multiple_of(32) as u32
}

/// How a search for ranks in long rows is spread over the GPU. Any shape gives the exact result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SearchShape {
    /// Threads per block.
    pub threads: u32,
    /// Blocks per row.
    pub blocks: u32,
    /// Rows are cut into sections of this length, a multiple of 1024, whose offsets fit 32 bits.
    pub section_len: u32,
    /// The samples per row, a multiple of 4096 over the width, and of 1024.
    pub sample_len: u32,
    /// How many standard deviations a bracket reaches to either side.
    pub deviations: u32,
    /// The candidates that a block can keep per section and bracket, a multiple of 16.
    pub capacity: u32,
    /// The bins that a bracket's candidates are counted in, a power of two from 256 to 4096.
    pub bins: u32,
    /// The tiles that each warp starts to fetch while the sample is being looked at.
    pub early_rounds: u32,
}

impl SearchShape {
    /// The shape for some `places` that lie at most a `share` of the row from its nearer end.
    pub fn choose(problem: &RankProblem, limits: &DeviceLimits) -> Self {
        Self::choose_beside(problem, 0, limits)
    }

    /// The same for a top-k, whose marks take scratch too.
    pub(crate) fn choose_marking(problem: &RankProblem, limits: &DeviceLimits) -> Self {
        Self::choose_beside(problem, 4 * Self::mark_words(problem.len), limits)
    }

    fn choose_beside(problem: &RankProblem, other_row_bytes: u64, limits: &DeviceLimits) -> Self {
        let &RankProblem { rows, len, width, places, share } = problem;
        let bytes = len.saturating_mul(width as u64);
        let multiprocessors = u64::from(limits.multiprocessors);
        // Smaller blocks divide the GPU more evenly among more rows.
        let threads = if 16 * rows <= multiprocessors && bytes >= 16 << 20 {
            1024
        } else if rows <= multiprocessors {
            512
        } else {
            256
        };
        let resident = multiprocessors * tuning::RESIDENT_THREADS / threads;
        let least_part = tuning::LEAST_BLOCK_BYTES[width.ilog2() as usize];
        let blocks = (resident / rows.max(1)).min(bytes / least_part).max(1);
        let places = places.clamp(1, MOST_BRACKETS.into());
        let round_bytes = rows.max(1).saturating_mul(blocks * threads * LANE_BYTES);
        let early_rounds = (limits.l2_bytes / tuning::EARLY_CACHE_PARTS / round_bytes).min(4);
        let (items, most_threads) = plane_capacity(width);
        let mut shape = Self {
            threads: threads as u32,
            blocks: blocks as u32,
            section_len: LONGEST_SECTION,
            sample_len: 32 * items as u32,
            deviations: tuning::DEVIATIONS,
            capacity: 0,
            // The places of a row are narrowed side by side, and all their blocks should be resident.
            bins: ((tuning::READER_BINS * threads as u32) >> places.ilog2())
                .max(tuning::LEAST_BINS),
            early_rounds: early_rounds.min(1) as u32,
        };
        let slots = places * blocks * u64::from(shape.roomy_capacity(len, width, share));
        let scratch = slots * (width as u64 + 4) + other_row_bytes;
        if scratch as f64 > bytes as f64 * tuning::SCRATCH_ROW_SHARE
            || !shape.keeps_little(&RankProblem { places, ..*problem }, limits)
        {
            // Candidates fall with the square root of the samples, so their total cost is least here.
            let balanced = (tuning::CANDIDATE_COST * len as f64 * (share * (1.0 - share)).sqrt()
                / width as f64)
                .powf(2.0 / 3.0);
            // A rank at the very end still has a bracket of a few samples.
            let least = (20.0 * len as f64 / width as f64).sqrt() / 2.0;
            shape.sample_len = (balanced.max(least) as u64)
                .max(1)
                .next_multiple_of(32 * items)
                .min(tuning::MOST_SAMPLES.min(items * most_threads))
                as u32;
            shape.early_rounds = early_rounds as u32;
        }
        shape.capacity = shape.roomy_capacity(len, width, share);
        shape
    }

    /// Whether the candidates stay in the cache, take little scratch, and need only one round. If
    /// that holds for a sample that one warp holds, it is the best, since it spares a launch.
    fn keeps_little(&self, problem: &RankProblem, limits: &DeviceLimits) -> bool {
        let &RankProblem { rows, len, width, places, share } = problem;
        let kept = self.most_kept(share) * len as f64;
        let row_bytes = kept * (places * (width as u64 + 4)) as f64;
        row_bytes * rows as f64 <= limits.l2_bytes as f64 * tuning::KEPT_CACHE_SHARE
            && row_bytes <= len as f64 * width as f64 * tuning::KEPT_ROW_SHARE
            && kept <= f64::from(self.bins).powi(2) * tuning::KEPT_LIST_SHARE
    }

    /// A share of the row that a bracket is very unlikely to pass.
    fn most_kept(&self, share: f64) -> f64 {
        let samples = f64::from(self.sample_len);
        let deviation = (samples * share * (1.0 - share)).sqrt();
        // The widest that a bracket gets, in samples, and then four of its own deviations more.
        let bracket = 2.0 * (1.25 * f64::from(self.deviations) * (deviation + 1.0) + 2.0);
        ((bracket + 4.0 * bracket.sqrt()) / samples).min(1.0)
    }

    /// A capacity that the brackets are very unlikely to overflow.
    pub fn roomy_capacity(&self, len: u64, width: usize, share: f64) -> u32 {
        let chunk_len = len.min(self.section_len.into()).div_ceil(self.blocks.into());
        // Sorted rows hand out candidates in whole tiles, and ties come in whole tiles too.
        let spare = 4 * TILE_LEN / width.max(2) as u64;
        let capacity = (self.most_kept(share) * chunk_len as f64) as u64 + spare;
        capacity.min(chunk_len + 2 * TILE_LEN).next_multiple_of(32) as u32
    }

    pub(crate) fn serves(&self, len: u64, width: usize, places: u64) -> bool {
        let (items, most_threads) = plane_capacity(width);
        self.threads.is_multiple_of(32)
            && (32..=1024).contains(&self.threads)
            && (1..=4096).contains(&self.blocks)
            && self.section_len.is_multiple_of(TILE_LEN as u32)
            && (1..=LONGEST_SECTION).contains(&self.section_len)
            && self.sample_len.is_multiple_of(32 * items as u32)
            && (1..=items * most_threads).contains(&self.sample_len.into())
            && self.deviations <= 1000
            && self.capacity.is_multiple_of(16)
            && (1..=1 << 29).contains(&self.capacity)
            && self.bins.is_power_of_two()
            && (32 * THREAD_BINS..=512 * THREAD_BINS).contains(&self.bins)
            && u64::from(self.bins) * places.min(MOST_BRACKETS.into()) <= MOST_SHARED_BINS
            && self.early_rounds <= 64
            && self.chunks(len) <= MOST_BLOCKS
    }

    pub(crate) fn chunks(&self, len: u64) -> u64 {
        (len + MOST_SKEW).div_ceil(self.section_len.into()).saturating_mul(self.blocks.into())
    }

    /// How many of a job's rows to search at a time.
    pub(crate) fn batch_rows(&self, job: &Job) -> u64 {
        job.rows.min(tuning::BATCH_ROWS).min(MOST_BLOCKS / self.chunks(job.source.len))
    }

    /// The words of a bitmap with a bit for each element of a row's tiles.
    pub(crate) fn mark_words(len: u64) -> u64 {
        (len + MOST_SKEW).next_multiple_of(TILE_LEN) / 32
    }

    /// Takes the scratch for a batch of `ranks`, with up to as many places. The candidates and
    /// their offsets get at least `reused` bytes, for a caller that fills them afterwards.
    pub(crate) fn prepare(
        &self,
        sequence: &mut Sequence,
        ranks: RankJob,
        reused: [u64; 2],
    ) -> Result<SearchParams> {
        let (rows, width) = (self.batch_rows(&ranks.job), sequence.width as u64);
        let (chunks, brackets) =
            (self.chunks(ranks.job.source.len), u64::from(ranks.question.places));
        assert!(brackets <= MOST_BRACKETS.into());
        let bins = rows * brackets * u64::from(self.bins);
        let lists = rows * chunks * brackets;
        let slots = lists.saturating_mul(self.capacity.into());
        let [
            states,
            first_histograms,
            histograms,
            last_lists,
            samples,
            candidate_counts,
            candidates,
            candidate_offsets,
        ] = sequence.scratch([
            rows * size_of::<RowState>() as u64,
            bins * 4,
            bins * 8,
            bins * 16,
            rows * u64::from(self.sample_len) * width,
            lists * 4,
            slots.saturating_mul(width).max(reused[0]),
            slots.saturating_mul(4).max(reused[1]),
        ])?;
        let &Self { blocks, section_len, sample_len, deviations, capacity, early_rounds, .. } =
            self;
        Ok(SearchParams {
            chooses_ends: (plane_threads(sample_len.into(), sequence.width) == 32).into(),
            bin_bits: self.bins.ilog2(),
            early_rounds,
            sample_len,
            deviations,
            chunks: chunks as u32,
            blocks,
            section_len,
            capacity,
            states,
            first_histograms,
            histograms,
            samples,
            lists: last_lists,
            candidate_counts,
            candidates,
            candidate_offsets,
            ranks,
            ..Default::default()
        })
    }

    /// Queues the search of one batch.
    ///
    /// # Safety
    ///
    /// This shape serves the job, which describes tensors of the sequence. `params` is from
    /// [`prepare`](Self::prepare), with no more rows or places, and any marks have room for the batch.
    pub(crate) unsafe fn run(&self, sequence: &mut Sequence, params: &SearchParams) -> Result<()> {
        let (rows, brackets) = (params.ranks.job.rows as u32, params.ranks.question.places);
        let per_sample =
            LaunchShape::new(rows * (self.sample_len / SAMPLE_THREADS), SAMPLE_THREADS);
        let per_cutoff = LaunchShape::new(
            rows * 2 * brackets,
            plane_threads(self.sample_len.into(), sequence.width),
        );
        let per_chunk = LaunchShape {
            shared_bytes: brackets * self.bins * 4,
            ..LaunchShape::new(rows * params.chunks, self.threads)
        };
        let per_place = LaunchShape {
            shared_bytes: self.bins * 4,
            ..LaunchShape::new(rows * brackets * self.blocks, self.bins / THREAD_BINS)
        };
        // SAFETY: the scratch is sized as `SearchParams` says, and the caller vouches for the rest.
        unsafe {
            sequence.follow(Kernel::SearchSample, per_sample, params)?;
            if params.chooses_ends == 0 {
                sequence.follow(Kernel::SearchBracket, per_cutoff, params)?;
            }
            sequence.follow(Kernel::SearchRead, per_chunk, params)?;
            sequence.follow(Kernel::SearchNarrow, per_place, params)
        }
    }
}

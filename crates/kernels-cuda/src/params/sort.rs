use super::{
    Address,
    order::KeyOrder,
    rows::{Nesting, Operand, Sink, Source},
};
use crate::sequence::batches;

shared_with_device! {
    includes: ["order", "rows"];
    const DIGIT_BITS: u32 = 8;
    /// The values of a digit, and the fewest threads of a block that ranks a tile.
    const DIGITS: u32 = 1 << DIGIT_BITS;
    /// The most, for elements of up to 4 bytes and of 8, which leaves each 64 or 80 registers.
    const MOST_NARROW_THREADS: u32 = 1024;
    const MOST_WIDE_THREADS: u32 = 768;
    /// The most groups of four elements that a thread ranks on chip.
    const THREAD_QUADS: u32 = 5;
    /// The same in a pass, where a tile has a high fixed cost: of up to 2 bytes, of 4 and of 8.
    /// The last two need the registers of wide blocks.
    const PASS_QUADS_2: u32 = 7;
    const PASS_QUADS_4: u32 = 9;
    const PASS_QUADS_8: u32 = 6;
    /// A counter per digit and lane.
    const COUNTER_BYTES: u32 = DIGITS * 32 * 4;
    const COUNTING_THREADS: u32 = 256;
    /// The room for their rows, with a gap after each.
    const COUNTING_QUADS: u32 = COUNTING_THREADS / 2 * 3;
    /// The unit in which the GPU writes memory.
    const SECTOR_BYTES: u32 = 32;
    const NETWORK_WARPS: u32 = 4;
    const MERGE_THREADS: u32 = 256;
    /// The results of each, an odd number to spread over the banks.
    const MERGE_ITEMS: u32 = 11;
    /// The most tiles of a row that a pass can gather from: one for each lane.
    const GATHERED_TILES: u32 = 32;
    /// The most rows that a block turns, and the room for them.
    const TURNED_ROWS: u32 = 32;
    const TURNED_ROOM: u32 = 4 * COUNTING_THREADS + TURNED_ROWS;
    const SMALL_DIVISOR_SHIFT: u32 = 22;
    const SURVEY_THREADS: u32 = 512;
    /// The top bits by which a digit can be looked up.
    const TABLE_BITS: u32 = 13;
    const TABLE_LEN: u32 = 1 << TABLE_BITS;
    /// How far a run of equal leading digits may reach past a block's stretch.
    const RUN_MARGIN: u32 = 1024;
    /// The longest run that a plan may expect, which leaves room for chance.
    const LONGEST_RUN: u32 = RUN_MARGIN / 5 * 4;
    /// Passes by the leading digits, whose runs are then sorted on chip.
    const LEADING_ROUND: u32 = 0;
    /// Passes by every digit that varies.
    const FULL_ROUND: u32 = 1;
    structs {
        /// Some rows to sort. Each window goes to the start of its row of the sink.
        struct SortJob {
            source: Source,
            /// What travels with each element; its position if this is absent.
            positions: Operand,
            sink: Sink,
            order: KeyOrder,
            first_row: u64,
            rows: u64,
        }
        /// For `n` below 2048 and below 1024 times a `value` of up to 2048, `n / value` is
        /// `n * multiplier >> SMALL_DIVISOR_SHIFT`.
        struct SmallDivisor {
            value: u32,
            multiplier: u32,
        }
        /// The room in shared memory: elements, and bytes for their keys or for the counters.
        struct TileLayout {
            len: u32,
            key_bytes: u32,
        }
        struct ShortSortParams {
            job: SortJob,
            block_rows: u32,
            /// The distance between rows in shared memory.
            pitch: u32,
            across: u32,
            /// Whether the sink's rows follow each other with no gap.
            packed: u32,
            /// These split a thread's number, and an element's, into a row and a place.
            thread_divisor: SmallDivisor,
            element_divisor: SmallDivisor,
            /// The threads that walk one row together, and how many such teams work side by side.
            team_size: u32,
            teams: u32,
            layout: TileLayout,
            nesting: Nesting,
        }
        /// The job's source and positions hold two sorted parts of each row, with no gap.
        struct MergeParams {
            job: SortJob,
            /// The length of the first part. Each counts positions from its own start.
            head_len: u32,
            /// Per row, and the length of each.
            tiles: u32,
            tile_len: u32,
            nesting: Nesting,
        }
        /// What the survey learns of a row. It starts as zeros.
        struct RowPlan {
            inverted_least: u64,
            greatest: u64,
            /// The blocks that are done with the survey.
            surveyed: u32,
            /// One bit per digit: those that tell keys apart, and those that each round sorts by.
            varying: u32,
            digits: u32[2],
            /// The highest varying digit, and what to subtract from it.
            top: u32,
            bias: u32,
            /// Whether the leading round is one pass by a table.
            by_table: u32,
        }
        /// It starts as zeros.
        struct SortProgress {
            /// The tiles claimed in each launch.
            tickets: u32[16],
            /// The most passes that any row takes in each round.
            passes: u32[2],
        }
        struct LongSortParams {
            job: SortJob,
            /// Where rows lie between passes. The second may share memory with the sink.
            buffers: Sink[2],
            /// Whether each holds a value and its position in one word of 8 bytes.
            pairs: u32[2],
            progress: Address,
            /// Per row: a `RowPlan`, a u64 per value of each digit, and one per value for each tile.
            /// A gathering sort has no plans, and its histograms are a u32 per value for each tile.
            plans: Address,
            histograms: Address,
            chains: Address,
            /// Per row: `TABLE_LEN` u32. Null if no row may use a table.
            tables: Address,
            /// Where a pass keeps its copy in shared memory.
            table_offset: u32,
            /// What a block surveys, and the copies of each bin that it keeps: a power of two.
            part_len: u32,
            copies: u32,
            /// Per row. Their length is that of `layout`, an odd multiple of 128.
            tiles: u32,
            /// What a block finishes on chip, and how many there are in a row.
            stretch_len: u32,
            stretches: u32,
            leading_passes: u32,
            /// A pass's round, its number in that round, and its number among all.
            round: u32,
            step: u32,
            launch: u32,
            /// Whether consecutive tickets go to consecutive rows.
            across: u32,
            /// That of the finish while surveying.
            layout: TileLayout,
            nesting: Nesting,
        }
    }
}

impl SortJob {
    /// This job in batches of at most `rows` rows.
    pub fn batches(self, rows: u64) -> impl Iterator<Item = Self> {
        batches(self.first_row, self.rows, rows).map(move |(first_row, rows)| Self {
            first_row,
            rows,
            ..self
        })
    }
}

impl SmallDivisor {
    pub fn new(value: u32) -> Self {
        Self { value, multiplier: (1u32 << SMALL_DIVISOR_SHIFT).div_ceil(value) }
    }
}

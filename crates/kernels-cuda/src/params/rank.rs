//! Which ranks are asked of each row.

use super::{
    Address,
    job::Job,
    rows::{Nesting, Operand, Pieces},
};

shared_with_device! {
    includes: ["job"];
    /// The kinds of question. Those from `ASKS_LINEAR` on are quantiles.
    const ASKS_LAST_OF_TOP_K: u32 = 0;
    const ASKS_KTH: u32 = 1;
    const ASKS_MEDIAN: u32 = 2;
    const ASKS_LINEAR: u32 = 3;
    const ASKS_MIDPOINT: u32 = 4;
    const ASKS_LOWER: u32 = 5;
    const ASKS_HIGHER: u32 = 6;
    const ASKS_NEAREST: u32 = 7;
    /// How a quantile reads an element. `NUMBER_FLOAT` is bf16, f32 or f64.
    const NUMBER_UNSIGNED: u32 = 0;
    const NUMBER_SIGNED: u32 = 1;
    const NUMBER_F16: u32 = 2;
    const NUMBER_FLOAT: u32 = 3;
    /// The most places that one launch answers.
    const MOST_PLACES: u32 = 32;
    /// Each thread loads its own elements, which are evenly spaced.
    const LOADS_DIRECTLY: u32 = 0;
    /// The same, for rows in pieces.
    const LOADS_PIECES: u32 = 1;
    /// A warp first copies its dense rows to shared memory.
    const LOADS_TURNED: u32 = 2;
    /// The same, 16 aligned bytes at a time, for rows with no gaps between them.
    const LOADS_PACKED: u32 = 3;
    /// With more lanes than this to a row, direct loads coalesce well enough.
    const MOST_TURNED_LANES: u32 = 2;
    const CHIP_THREADS: u32 = 128;
    structs {
        struct Question {
            /// A k per row, in place of the job's.
            ks: Operand,
            /// An f64 per place, in place of the job's q, unless it is 0.
            device_q: Address,
            kind: u32,
            /// The results per row, and where in the row of results they start.
            places: u32,
            first_place: u64,
            /// Whether there can be NaNs and the kind treats them apart, and whether it leaves them out.
            minds_nan: u32,
            skips_nan: u32,
            by_magnitude: u32,
            number: u32,
        }
        struct RankJob {
            job: Job,
            question: Question,
            /// The bits of an f64 per place.
            q: u64[MOST_PLACES as usize],
            pieces: Pieces,
            nesting: Nesting,
        }
        struct QParams {
            /// `count` floats of `width` bytes, which become as many f64.
            from: Address,
            step_bytes: i64,
            width: u32,
            count: u64,
            to: Address,
        }
        /// What a segment of a row holds: elements below zero, zeros, and whether one of those is -0.
        struct ZeroTally {
            below: u32,
            zeros: u32,
            has_negative: u32,
        }
        struct ZerosParams {
            /// Its sink holds the sorted values of its source.
            job: Job,
            /// A `ZeroTally` per row and segment.
            tallies: Address,
            segments: u32,
            segment_len: u64,
            nesting: Nesting,
        }
        struct ChipParams {
            loader: u32,
            /// The distance between rows in shared memory, in elements, and a warp's room there.
            pitch: u32,
            warp_bytes: u32,
            /// 2^32 over the elements or vectors of a row, rounded up, or 0 if rows get no padding.
            unit_reciprocal: u32,
            ranks: RankJob,
        }
    }
}

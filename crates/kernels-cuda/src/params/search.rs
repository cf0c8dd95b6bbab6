//! The state of a search for ranks in long rows.

use super::{Address, rank::RankJob, rows::Sink};

shared_with_device! {
    includes: ["rank"];
    /// The most places that share one read.
    const MOST_BRACKETS: u32 = 6;
    /// The bins that each thread of `search_narrow` looks at.
    const THREAD_BINS: u32 = 8;
    const SAMPLE_THREADS: u32 = 128;
    /// A block that collects a top-k, and the elements that each of its warps takes.
    const COLLECT_THREADS: u32 = 256;
    const COLLECT_SLICE: u32 = 16384;
    structs {
        /// The search for one rank, or for two in a row.
        struct Search {
            /// The keys that remain lie in `least ..= least + span`. Once only `key` is left, their
            /// positions do.
            least: u64,
            span: u64,
            key: u64,
            /// How many elements remain, and the rank among them, from 0.
            left: u64,
            rank: u64,
            by_position: u32,
            on_whole_row: u32,
            /// Whether it also seeks the next element, and 1 if it seeks only that.
            with_next: u32,
            side: u32,
        }
        struct BracketEnd {
            /// A cutoff.
            key: u64,
            ties_end: u64,
            /// Its key again, or that of the last sample on its side if it lies beyond them all.
            drawn_key: u64,
        }
        /// The state of one place of a row.
        struct Bracket {
            /// The lower and the upper.
            ends: BracketEnd[2],
            /// The elements before and within it, and whether those did not fit.
            below: u64,
            inside: u64,
            overflowed: u32,
            tickets: u32,
            arrivals: u32,
            rounds_ended: u32,
            listed: u32,
            /// What the next round works on.
            search: Search,
            /// The element found, and its position within the window.
            element: u64,
            position: u64,
        }
        struct RowState {
            nans: u64,
            /// With its bits inverted, so that it starts as 0.
            inverted_first_nan: u64,
            /// For a top-k: the tickets of the blocks that collect it, and how many elements it has.
            later_tickets: u32,
            found: u64,
            brackets: Bracket[MOST_BRACKETS as usize],
        }
        struct SearchParams {
            sample_len: u32,
            deviations: u32,
            /// Whether each block of the read chooses the brackets, from a sample that a warp holds.
            chooses_ends: u32,
            /// The binary logarithm of a histogram's bins, and of the elements that a list holds.
            bin_bits: u32,
            /// The tiles that each warp starts to fetch before the brackets are known.
            early_rounds: u32,
            /// Per row, and per section of a row, which is `section_len` long.
            chunks: u32,
            blocks: u32,
            section_len: u32,
            /// The candidates that a chunk can keep per bracket.
            capacity: u32,
            /// Per row: a `RowState`, and the sample's bit planes.
            states: Address,
            samples: Address,
            /// Per row, bracket and bin: a u32 that the read fills, a u64 for later rounds, and 16 bytes.
            first_histograms: Address,
            histograms: Address,
            lists: Address,
            /// Per chunk and bracket: a u32, and `capacity` elements and u32.
            candidate_counts: Address,
            candidates: Address,
            candidate_offsets: Address,
            /// Takes a bit per element that the first bracket's upper cutoff admits, unless it is 0.
            marks: Address,
            marks_per_row: u64,
            /// Words of u64 that the search clears for a later kernel.
            cleared: Address,
            cleared_per_row: u64,
            ranks: RankJob,
        }
        struct CollectParams {
            /// Takes the k elements in position order.
            selected: Sink,
            search: SearchParams,
        }
    }
}

//! The state of a search for ranks in long rows.

use super::{Address, rank::RankJob, rows::Sink};

shared_with_device! {
    includes: ["rank"];
    /// The most places that share one read.
    const MOST_BRACKETS: u32 = 6;
    const SEARCH_BINS: u32 = 1024;
    /// A search lists its elements once they are this few.
    const MOST_LISTED: u32 = 1024;
    const SAMPLE_THREADS: u32 = 128;
    /// What a search does in the next round.
    const STEP_COUNT: u32 = 0;
    const STEP_LIST: u32 = 1;
    const STEP_DONE: u32 = 2;
    /// A block that collects a top-k, and the elements that each of its warps takes.
    const COLLECT_THREADS: u32 = 256;
    const COLLECT_SLICE: u32 = 16384;
    structs {
        /// The search for one rank.
        struct Search {
            /// The keys that remain lie in `least ..= least + span`. Once only `key` is left, their
            /// positions do.
            least: u64,
            span: u64,
            key: u64,
            /// Among those that remain, from 0.
            rank: u64,
            /// Of the element found, within the window.
            position: u64,
            step: u32,
            by_position: u16,
            on_whole_row: u16,
        }
        struct RowState {
            tickets: u32,
            arrivals: u32,
            rounds_ended: u32,
            /// A bit per bracket whose candidates did not fit.
            overflowed: u32,
            nans: u64,
            first_nan: u64,
            /// Per bracket: its lower and its upper cutoff.
            cutoff_keys: u64[2 * MOST_BRACKETS as usize],
            cutoff_ties_ends: u64[2 * MOST_BRACKETS as usize],
            /// The key of each cutoff, or of the last sample on its side if it lies beyond them all.
            likely_ends: u64[2 * MOST_BRACKETS as usize],
            /// Per bracket: the elements before and within it.
            below: u64[MOST_BRACKETS as usize],
            inside: u64[MOST_BRACKETS as usize],
            /// For a top-k: the tickets of the blocks that collect it, and how many elements it has.
            later_tickets: u32,
            found: u64,
            searches: Search[2 * MOST_BRACKETS as usize],
            /// How many elements each search has listed.
            listed: u32[2 * MOST_BRACKETS as usize],
        }
        struct SearchParams {
            /// Searches per bracket: 2 where a quantile may need the next element too.
            sides: u32,
            sample_len: u32,
            deviations: u32,
            /// Per row, and per section of a row, which is `section_len` long.
            chunks: u32,
            blocks: u32,
            section_len: u32,
            /// The candidates that a chunk can keep per bracket.
            capacity: u32,
            /// Per row: a `RowState`, `SEARCH_BINS` u64 per search, and the sample's bit planes.
            states: Address,
            histograms: Address,
            samples: Address,
            /// Per row and search: twice `MOST_LISTED` u64.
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

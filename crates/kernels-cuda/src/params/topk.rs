use super::{
    Address,
    order::KeyOrder,
    rows::{Nesting, Sink, Source},
};

shared_with_device! {
    includes: ["order", "rows"];
    /// The longest row that one thread takes.
    const THREAD_ROW_LEN: u32 = 64;
    const THREAD_BLOCK: u32 = 128;
    /// Keys per lane in a tile of columns.
    const COLUMN_ITEMS: u32 = 8;
    /// The most maxima from which a cutoff is chosen.
    const MOST_MAXIMA: u32 = 128;
    const RADIX_BINS: u32 = 2048;
    structs {
        /// A top-k over `rows` rows from `first_row`.
        struct Job {
            source: Source,
            order: KeyOrder,
            sink: Sink,
            first_row: u64,
            rows: u64,
            k: u64,
            sorted: u32,
        }
        struct ShortParams {
            job: Job,
            /// The room of each warp's list.
            warp_entries: u32,
            nesting: Nesting,
        }
        struct BlockParams {
            job: Job,
            /// Blocks per row. Without `lists_out` they are one cluster.
            parts: u32,
            /// The entries that the pool holds.
            capacity: u32,
            /// The `Team::run_bits` with which to try the maxima first, or 0 not to.
            run_bits: u32,
            /// The entries of a list: k and some slack.
            list_len: u32,
            lists_per_row: u32,
            /// Lists to merge, in place of the source, or 0.
            lists_in: Address,
            /// Takes a list per block, in place of the sink, or 0.
            lists_out: Address,
            nesting: Nesting,
        }
        /// The state of one row's radix select.
        struct RowSearch {
            /// The lesser of k and the window's length.
            found: u64,
            cutoff: u64,
            last_tie: u64,
            /// How many elements passed the cutoff.
            passed: u64,
            /// The bits of the k-th key that are settled, and their values.
            mask: u64,
            digits: u64,
            /// How many of the keys that share those bits are among the k.
            wanted: u64,
            /// Whether all of them are.
            done: u32,
            arrivals: u32,
        }
        struct RadixParams {
            job: Job,
            /// Takes the k elements in position order.
            selected: Sink,
            segment_len: u32,
            blocks_per_row: u32,
            /// The candidates that a segment can keep, or 0 if there is no filter.
            capacity: u32,
            shift: u32,
            /// Per row: a `RowSearch`, and `RADIX_BINS` u64.
            searches: Address,
            histograms: Address,
            /// Per block: two u64.
            block_counts: Address,
            /// Per segment: a u64, a u32, and `capacity` elements and u16.
            segment_counts: Address,
            candidate_counts: Address,
            candidates: Address,
            candidate_offsets: Address,
            nesting: Nesting,
        }
    }
}

use super::{Address, job::Job, rows::Nesting};

shared_with_device! {
    includes: ["job"];
    /// The longest row that one thread takes.
    const THREAD_ROW_LEN: u32 = 64;
    const THREAD_BLOCK: u32 = 128;
    /// Keys per lane in a tile of columns.
    const COLUMN_ITEMS: u32 = 8;
    /// The most maxima from which a cutoff is chosen.
    const MOST_MAXIMA: u32 = 128;
    structs {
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
    }
}

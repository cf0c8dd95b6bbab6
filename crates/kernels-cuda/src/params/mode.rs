use super::{
    Address,
    order::KeyOrder,
    rows::{Nesting, Operand, Sink, Source},
};

shared_with_device! {
    includes: ["order", "rows"];
    /// Elements per thread in a tile.
    const MODE_ITEMS: u32 = 8;
    /// Threads in a block that has a row per thread.
    const MODE_THREAD_BLOCK: u32 = 128;
    /// The most threads in a block that has a segment.
    const MODE_SEGMENT_BLOCK: u32 = 512;
    /// A list is grouped by this many top bits of its keys' hashes.
    const LIST_GROUP_BITS: u32 = 5;
    const LIST_GROUPS: u32 = 1 << LIST_GROUP_BITS;
    structs {
        /// A mode of `rows` rows from `first_row`.
        struct ModeParams {
            source: Source,
            order: KeyOrder,
            sink: Sink,
            first_row: u64,
            rows: u64,
            seed: u64,
            /// Of the table in shared memory, but for the one that becomes a list.
            slots: u32,
            list_slots: u32,
            segment_len: u32,
            /// Per row: the segments, and the partitions that join them.
            segments: u32,
            parts: u32,
            /// The entries that a partition is meant to take.
            partition_keys: u32,
            /// A row with more elements than this in segments that have no list is sorted, into `sorted`.
            most_unlisted: u64,
            sorted: Operand,
            /// Per segment: a u32 for the end of each group, and `list_slots` keys and u32.
            list_ends: Address,
            list_keys: Address,
            list_counts: Address,
            /// Per row: a `ModeCandidate` per segment or partition, and a `ModeProgress`.
            candidates: Address,
            progress: Address,
            nesting: Nesting,
        }
        struct ModeCandidate {
            count: u64,
            key: u64,
        }
        struct ModeProgress {
            /// The row's length if it is to be sorted, or else 0. The sort reads this as its window.
            sorted_len: u64,
            /// The last position of the winner that any segment has found.
            last: u64,
            arrivals: u32,
        }
    }
}

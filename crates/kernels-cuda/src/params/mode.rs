use super::{
    Address,
    order::KeyOrder,
    rows::{Nesting, Sink, Source},
};

shared_with_device! {
    includes: ["order", "rows"];
    /// Elements per thread in a tile.
    const MODE_ITEMS: u32 = 8;
    /// Threads in a block that has a row per thread.
    const MODE_THREAD_BLOCK: u32 = 128;
    /// The most threads in a block that has a segment.
    const MODE_SEGMENT_BLOCK: u32 = 512;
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
            /// Per row: the segments, and the blocks that join them.
            segments: u32,
            joiners: u32,
            /// The keys that a partition is meant to hold.
            partition_keys: u32,
            global_slots: u64,
            /// Per segment: a u32, and `list_slots` keys and u32.
            list_lens: Address,
            list_keys: Address,
            list_counts: Address,
            /// Per row: `joiners` of `ModeCandidate`, a `ModeFinish`, and `global_slots` keys and u64.
            candidates: Address,
            finishes: Address,
            global_keys: Address,
            global_repeats: Address,
            nesting: Nesting,
        }
        struct ModeCandidate {
            count: u64,
            key: u64,
        }
        struct ModeFinish {
            /// The last position of the winner that any segment has found.
            last: u64,
            arrivals: u32,
        }
    }
}

use super::{
    Address,
    order::KeyOrder,
    rows::{Nesting, Operand, Sink, Source},
};

shared_with_device! {
    includes: ["order", "rows"];
    /// The values of a digit, and the threads of a block.
    const SORT_BINS: u32 = 256;
    /// Elements per thread.
    const SORT_ITEMS: u32 = 8;
    structs {
        struct SortParams {
            source: Source,
            /// What travels with each element; its position if this is absent.
            positions: Operand,
            order: KeyOrder,
            sink: Sink,
            first_row: u64,
            /// Per row and digit: `tiles + 1` u64.
            counts: Address,
            /// Per row.
            tiles: u32,
            shift: u32,
            nesting: Nesting,
        }
    }
}

use super::{
    Address,
    divisor::Divisor,
    rows::{Nesting, Operand},
};

shared_with_device! {
    includes: ["rows"];
    const SCAN_THREADS: u32 = 256;
    /// The bytes in a line of the caches, and in all banks of shared memory.
    const SCAN_LINE: u32 = 128;
    /// The most threads that hold a row of a softmax in registers.
    const SOFTMAX_ROW_THREADS: u32 = 512;
    structs {
        /// How a tensor of shape [outer, rows, len, columns] is cut into tiles, and those into runs.
        ///
        /// The tiles that follow one another along the length form a chain.
        struct ScanTiling {
            rows: u64,
            len: u64,
            columns: u64,
            /// The tiles across the rows and the columns, and the chains of the whole tensor.
            row_tiles: Divisor,
            column_tiles: Divisor,
            chains: Divisor,
            /// The tiles in a chain. With more than one, a tile has one row and several runs.
            links: u64,
            tile_rows: u32,
            tile_columns: u32,
            /// The runs along a tile. With more than one, a tile has at most a run per thread.
            runs: u32,
            run_len: u32,
            /// 2^31 over `tile_columns` and over `runs`, rounded up.
            per_column: u32,
            per_run: u32,
            /// The largest power of two that divides a row's length, up to the elements in 128
            /// bytes, where rows would start in the same banks. Otherwise 0.
            crowding: u32,
        }
        struct ScanOperand {
            /// Its rows are the outer dims.
            outer: Operand,
            row_bytes: i64,
            column_bytes: i64,
            /// Where its tile lies in shared memory. Values at 0 replace the input's.
            shared_offset: u32,
        }
        struct ScanParams {
            tiling: ScanTiling,
            input: ScanOperand,
            values: ScanOperand,
            indices: ScanOperand,
            first_tile: u64,
            /// What tiles tell the others of their chain, with this many entries per chain and column.
            ledger: Address,
            entries: u64,
            /// A u64 that counts the tiles that have been claimed.
            tickets: Address,
            /// Needs tiles of one row that have no gaps in the input.
            reads_ahead: u32,
            exclusive: u32,
            /// Turns a maximum into a minimum.
            least: u32,
            nesting: Nesting,
        }
        /// A softmax of `rows` rows from `first_row`.
        struct SoftmaxRowsParams {
            input: Operand,
            values: Operand,
            first_row: u64,
            rows: u64,
            len: u32,
            /// The threads of a row: a power of two up to a warp, or else the whole block.
            lanes: u32,
            nesting: Nesting,
        }
        struct ScanClearParams {
            words: Address,
            count: u64,
        }
    }
}

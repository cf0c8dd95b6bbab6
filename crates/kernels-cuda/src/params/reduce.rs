use ordinate_tensor::MAX_RANK;

use super::{Address, divisor::Divisor, order::KeyOrder};

/// What the device calls an f64.
#[allow(non_camel_case_types, reason = "the header takes over the name")]
type double = f64;

shared_with_device! {
    includes: ["divisor", "order"];
    /// Threads in a block, unless it is one team.
    const REDUCE_THREADS: u32 = 256;
    const REDUCE_MOST_THREADS: u32 = 1024;
    /// The most columns that a thread takes.
    const REDUCE_COLUMN_LANES: u32 = 4;
    /// No fold's total is larger.
    const REDUCE_TOTAL_BYTES: u32 = 24;
    structs {
        /// An inner dim of a walk.
        struct ReduceDim {
            size: Divisor,
            strides: i64[3],
        }
        /// Merged dims. Rows have strides in the input, the values and the indices, in bytes. A
        /// row's runs have them in the input, in bytes, and in positions.
        struct ReduceWalk {
            count: u64,
            /// Of the outermost dim.
            strides: i64[3],
            /// Which of the parameters' dims are the others, innermost first.
            first_dim: u32,
            end_dim: u32,
        }
        struct ReduceParams {
            input: Address,
            rows: ReduceWalk,
            /// Where a row's runs start.
            runs: ReduceWalk,
            /// A run's elements, and their strides in bytes and in positions.
            run_len: u64,
            stride: i64,
            position_step: u64,
            /// A run is cut into this many pieces, of `piece_len` elements but for the last.
            cuts: Divisor,
            /// A row has this many pieces and parts, of `part_pieces` pieces but for the last.
            pieces: u64,
            parts: Divisor,
            piece_len: u32,
            part_pieces: u32,
            first_block: u64,
            /// The blocks that take the same part of all columns.
            groups: Divisor,
            /// Takes the total of each part of each row, unless it is 0.
            totals: Address,
            values: Address,
            indices: Address,
            /// In bytes, and 0 for an output that is absent.
            value_width: u32,
            index_width: u32,
            /// A team and a crew have 2 to these powers threads.
            team_shift: u32,
            crew_shift: u32,
            /// Whether a load takes several elements.
            in_vectors: u32,
            /// Whether a row's parts are the blocks of a cluster.
            in_cluster: u32,
            /// The rows that a block stages.
            packed_rows: u32,
            /// The rest is the fold's. This is its divisor or its p.
            number: double,
            at_least: u64,
            /// The sign bit that integers extend, or that counts and extremes drop, or else 0.
            sign: u64,
            order: KeyOrder,
            /// Turn a word of floats so that the best is the largest.
            kept_bits: u32,
            flipped_bits: u32,
            /// The fold's one choice.
            flag: u32,
            dims: ReduceDim[MAX_RANK - 1],
        }
    }
}

use ordinate_tensor::MAX_RANK;

use super::{Address, divisor::Divisor};

/// What the device calls an f64.
#[allow(non_camel_case_types, reason = "the header takes over the name")]
type double = f64;

shared_with_device! {
    includes: ["divisor"];
    /// Threads in a block, unless it is one team.
    const REDUCE_THREADS: u32 = 256;
    const REDUCE_MOST_THREADS: u32 = 1024;
    /// The most parts of a row that meet in a cluster.
    const REDUCE_CLUSTER_BLOCKS: u32 = 8;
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
            run_count: Divisor,
            /// A run's elements, and their strides in bytes and in positions.
            run_len: u64,
            stride: i64,
            position_step: u64,
            /// A row has this many pieces and parts. A piece has `piece_len` elements unless it ends a
            /// run, and a part has `part_pieces` pieces unless it is the last.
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
            /// The rows that a block stages, and how many of them interleave.
            packed_rows: u32,
            packed_columns: u32,
            /// The rest is the fold's. This is its divisor or its p.
            number: double,
            at_least: u64,
            /// The sign bit that integers extend, or that a count drops, or else 0.
            sign: u64,
            /// Turn a word of elements so that the best is the largest. A byte is then clamped.
            kept_bits: u64,
            flipped_bits: u64,
            least_byte: u32,
            most_byte: u32,
            /// The fold's one choice.
            flag: u32,
            dims: ReduceDim[MAX_RANK - 1],
        }
    }
}

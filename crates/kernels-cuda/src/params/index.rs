use ordinate_tensor::{MAX_RANK, SURVEY_RUN};

use super::{Address, copy::Walk, divisor::Divisor, order::KeyOrder};

shared_with_device! {
    includes: ["copy", "order"];
    /// Steps per thread and round.
    const INDEX_ITEMS: u32 = 4;
    const RUN_LEN: u32 = SURVEY_RUN as u32;
    const BINCOUNT_THREADS: u32 = 1024;
    const BINCOUNT_ITEMS: u32 = 4;
    const WEIGHT_UNSIGNED: u32 = 0;
    const WEIGHT_SIGNED: u32 = 1;
    const WEIGHT_BOOL: u32 = 2;
    /// f16, f32 or f64.
    const WEIGHT_FLOAT: u32 = 3;
    const WEIGHT_BF16: u32 = 4;
    structs {
        /// Indices, and where to report one that is not below `limit`.
        struct Guard {
            status: Address,
            limit: u64,
            width: u32,
            /// 1 if one block checks all the indices. Otherwise the status starts as 0.
            is_few: u32,
            /// Each index once.
            indices: Walk,
        }
        struct GatherParams {
            /// From what one index names to what the next does.
            index_bytes: i64,
            unit: u32,
            /// The output, what an index of 0 names, and the indices.
            walk: Walk,
            guard: Guard,
        }
        struct ScatterParams {
            /// In the target, from what one index names to what the next does.
            index_bytes: i64,
            /// In the indices and in the source, from one position of a lane to the next.
            position_bytes: i64,
            source_bytes: i64,
            /// In a lane's table, from one slot to the next.
            slot_bytes: u64,
            /// The tables, if they are in global memory.
            table: Address,
            filler: u64,
            /// On chip, a block's share of either walk and of the tables.
            block_claims: u64,
            block_writes: u64,
            block_slots: u32,
            unit: u32,
            /// Leaves a slot of a 64-bit hash, or is 0 if each index has a slot.
            hash_shift: u32,
            /// 1 if most claims must lose.
            is_crowded: u32,
            /// A step for each index: the index, its lane's table, and its position.
            claims: Walk,
            /// A step for each slot: the target, the lane's source and indices, and the slot.
            writes: Walk,
            guard: Guard,
        }
        struct SearchSortedParams {
            len: u64,
            element_bytes: i64,
            scalar: u64,
            is_right: u32,
            /// Of the output.
            width: u32,
            order: KeyOrder,
            /// The output, the values or 0 for `scalar`, and each value's row.
            walk: Walk,
        }
        struct SurveyedRow {
            first: Address,
            element_bytes: i64,
            len: u64,
            part_len: u64,
            /// The bits that make an element nonzero.
            mask: u64,
            answers: Address,
        }
        struct NonzeroParams {
            row: SurveyedRow,
            output: Address,
            row_bytes: i64,
            column_bytes: i64,
            /// The output's rows, or 0 if it is empty.
            room: u64,
            /// 0 if it is not wanted.
            total: Address,
            parts: u32,
            width: u32,
            rank: u32,
            sizes: Divisor[MAX_RANK],
        }
        /// A tensor of one dim.
        struct Column {
            first: Address,
            bytes: i64,
            width: u32,
        }
        struct BincountParams {
            input: Column,
            weights: Column,
            output: Column,
            len: u64,
            bins: u64,
            /// The bins that an element can name.
            limit: u64,
            status: Address,
            /// For each of those a u32, and two i64. They start as 0.
            exponents: Address,
            limbs: Address,
            limb_bits: i32,
            weight_kind: u32,
            is_on_chip: u32,
        }
    }
}

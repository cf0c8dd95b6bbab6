use ordinate_tensor::MAX_RANK;

use super::{Address, divisor::Divisor};

shared_with_device! {
    includes: ["divisor"];
    const COPY_THREADS: u32 = 256;
    /// Units per thread.
    const COPY_ITEMS: u32 = 4;
    /// A tile that is turned has 2 to this power of units.
    const TURN_BITS: u32 = 12;
    const SECTOR_BYTES: u32 = 32;
    const PIECE_RANK: u32 = 3;
    /// As many as fit in the 4 KiB that a launch can carry.
    const MOST_PIECES: u32 = 64;
    structs {
        struct WalkDim {
            size: Divisor,
            /// The stride in each layout.
            bytes: i64[4],
            /// Stands for the size's multiplier, for dividends below 2^31.
            narrow_multiplier: u32,
        }
        /// Steps through up to four layouts at once.
        struct Walk {
            origins: Address[4],
            count: u64,
            /// At least 1.
            rank: u32,
            /// 1 if the count and all strides fit in an i32.
            is_narrow: u32,
            /// Outermost first.
            dims: WalkDim[MAX_RANK],
        }
        struct CopyParams {
            filler: u64,
            /// The target and the source, which stays at 0 to write `filler`.
            walk: Walk,
        }
        struct TurnSide {
            size: u64,
            tiles: Divisor,
            /// The stride in the target and in the source.
            bytes: i64[2],
            /// A tile has 2 to this power of units along this side.
            bits: u32,
        }
        /// What a bit of a unit's number in a thin tile adds to its offset and its packed
        /// coordinates, and flips in its place in shared memory.
        struct TurnItem {
            bytes: i64,
            slot: u32,
            spot: u32,
        }
        struct TurnParams {
            /// The units by which a square tile may move its rows back: 0, or a sector's worth.
            margin: u32,
            /// The dims that the target and the source run along, and one more.
            sides: TurnSide[3],
            /// In the target's order of threads and in the source's, for each bit of a unit's number.
            items: TurnItem[2][TURN_BITS as usize],
            outer: Walk,
        }
        /// Its dims are innermost first.
        struct Piece {
            target: Address,
            source: Address,
            count: u32,
            unit: u32,
            /// 0 for the outermost dim.
            sizes: u32[2],
            target_bytes: i32[3],
            source_bytes: i32[3],
        }
        struct JoinParams {
            count: u32,
            /// In two halves, as `Default` ends at 32 elements.
            pieces: Piece[2][32],
        }
    }
}

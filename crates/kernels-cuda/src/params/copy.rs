use ordinate_tensor::MAX_RANK;

use super::{Address, divisor::Divisor};

shared_with_device! {
    includes: ["divisor"];
    const COPY_THREADS: u32 = 256;
    /// Units per thread.
    const COPY_ITEMS: u32 = 4;
    structs {
        struct CopyDim {
            size: Divisor,
            target_bytes: i64,
            source_bytes: i64,
        }
        struct CopyParams {
            target: Address,
            /// 0 to write `filler`.
            source: Address,
            filler: u64,
            count: u64,
            rank: u32,
            /// Outermost first.
            dims: CopyDim[MAX_RANK],
        }
    }
}

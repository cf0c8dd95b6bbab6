use ordinate_tensor::MAX_RANK;

shared_with_device! {
    includes: [];
    const COPY_THREADS: u32 = 256;
    /// Units per thread.
    const COPY_ITEMS: u32 = 4;
    structs {
        struct CopyDim {
            size: u64,
            target_bytes: i64,
            source_bytes: i64,
        }
        struct CopyParams {
            target: u64,
            /// 0 to write `filler`.
            source: u64,
            filler: u64,
            count: u64,
            rank: u32,
            /// Outermost first.
            dims: CopyDim[MAX_RANK],
        }
    }
}

use ordinate_tensor::MAX_RANK;

use super::{Address, divisor::Divisor};

shared_with_device! {
    includes: ["divisor"];
    const PRODUCT_THREADS: u32 = 256;
    /// Outputs per thread.
    const PRODUCT_ITEMS: u32 = 8;
    const PRODUCT_OUTPUT: u32 = 0;
    const PRODUCT_LEFT: u32 = 1;
    const PRODUCT_RIGHT: u32 = 2;
    const PRODUCT_ADDEND: u32 = 3;
    const PRODUCT_OPERANDS: u32 = 4;
    structs {
        struct ProductDim {
            size: Divisor,
            bytes: i64[PRODUCT_OPERANDS as usize],
        }
        struct ProductParams {
            /// 0 for an operand that is not read.
            addresses: Address[PRODUCT_OPERANDS as usize],
            /// The dim along which a thread's items lie, `spacing` steps apart.
            along_size: u64,
            along_bytes: i64[PRODUCT_OPERANDS as usize],
            spacing: u64,
            item_bytes: i64[PRODUCT_OPERANDS as usize],
            /// The factors' strides along the inner dim, whose size is `depth`.
            left_bytes: i64,
            right_bytes: i64,
            depth: u32,
            rank: u32,
            alpha: f64,
            beta: f64,
            threads: u64,
            /// The output's other dims, innermost first.
            dims: ProductDim[MAX_RANK],
        }
    }
}

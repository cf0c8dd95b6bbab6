//! A dtype and an order as a few numbers, so that kernels are compiled per width alone.

use ordinate_tensor::{DType, Encoding, Order};

shared_with_device! {
    includes: [];
    /// A filter compares keys.
    const COMPARE_KEYS: u32 = 0;
    /// A filter can compare the elements themselves, widened to f32 by appending zeros.
    const COMPARE_AS_F32: u32 = 1;
    /// A filter can compare the elements themselves, as pairs of f16.
    const COMPARE_AS_F16: u32 = 2;
    structs {
        /// With an element in the top bits of a word, its key is `origin + size * step`, wrapping,
        /// where its size is its bits under `size_mask` and its top bit picks the step.
        struct KeyOrder {
            size_mask: u64,
            origin: u64,
            /// 1 or -1.
            positive_step: u64,
            negative_step: u64,
            /// Larger sizes are NaNs.
            largest_size: u64,
            nan_key: u64,
            /// The bits that count where elements are compared as floats.
            compared_bits: u32,
            compare: u32,
        }
    }
}

/// The bits of the word that holds a key.
pub fn key_bits(width: usize) -> u32 {
    if width == 8 { 64 } else { 32 }
}

impl KeyOrder {
    pub fn new(dtype: DType, order: Order) -> Self {
        let word = key_bits(dtype.size());
        let unused = word - 8 * dtype.size() as u32;
        let all = u64::MAX >> (64 - word) >> unused << unused;
        let sign = 1 << (word - 1);
        let (size_mask, origin, negates, largest_size) = match dtype.encoding() {
            Encoding::Unsigned => (all, 0, false, all),
            Encoding::Signed if order.by_magnitude => (all, 0, true, all),
            Encoding::Signed => (all, sign, false, all),
            Encoding::Float { infinity } => {
                (all ^ sign, sign, !order.by_magnitude, infinity << unused)
            }
        };
        let (origin, step) = if order.descending { (origin ^ all, u64::MAX) } else { (origin, 1) };
        Self {
            size_mask,
            origin,
            positive_step: step,
            negative_step: if negates { step.wrapping_neg() } else { step },
            largest_size,
            nan_key: origin.wrapping_add(largest_size.wrapping_add(1 << unused).wrapping_mul(step))
                & all,
            compared_bits: (if order.by_magnitude { size_mask } else { all }) as u32,
            compare: match dtype {
                DType::F32 | DType::BF16 => COMPARE_AS_F32,
                DType::F16 => COMPARE_AS_F16,
                _ => COMPARE_KEYS,
            },
        }
    }
}

use std::fmt::Debug;

use ordinate_tensor::{DType, MAX_RANK, Primitive};

use super::Address;

shared_with_device! {
    includes: [];
    const MAP_THREADS: u32 = 128;
    /// A pack has 16 bytes of the widest operand, but no more elements than this.
    const MAP_LONGEST_PACK: u32 = 8;
    /// The packs that a thread takes.
    const MAP_PACKS: u32 = 2;
    /// The elements that a thread takes where they do not come in packs, or a pack's if that is more.
    const MAP_SINGLES: u32 = 4;
    structs {
        struct MapDim {
            size: u32,
            /// For `n` below 2^31, `n / size` is `(high half of n * multiplier + n) >> shift`.
            multiplier: u32,
            shift: u32,
            /// The stride of the output and of each input.
            bytes: i32[4],
        }
        struct MapParams {
            /// Of the output and of each input.
            addresses: Address[4],
            constants: u64[3],
            /// No operand reaches 2^31 bytes from its address.
            count: u32,
            /// The first elements, which come in packs, and the blocks that take those.
            packed: u32,
            packed_blocks: u32,
            primitive: u32,
            dtype: u32,
            output_dtype: u32,
            is_float: u32,
            is_signed: u32,
            /// A bit for each input that is a constant, or absent.
            constant_inputs: u32,
            /// A bit for each input that has one element for a whole pack.
            repeated_inputs: u32,
            inner_dims: u32,
            outermost: MapDim,
            /// Innermost first.
            inner: MapDim[MAX_RANK - 1],
        }
    }
}

/// [`header`], and the enums whose numbers the parameters hold.
pub fn header_with_enums() -> String {
    fn spell(name: &str, variants: &[impl Debug]) -> String {
        let variants: Vec<_> = variants.iter().map(|variant| format!("{variant:?}")).collect();
        format!("enum class {name} : u32 {{ {} }};\n", variants.join(", "))
    }
    header() + &spell("DType", DType::ALL) + &spell("Primitive", Primitive::ALL)
}

use super::Address;

shared_with_device! {
    includes: [];
    const GENERATE_THREADS: u32 = 256;
    /// The consecutive elements that a thread makes at a time.
    const GENERATE_ITEMS: u32 = 4;
    structs {
        /// The fields of `Series`, of which each kernel reads its own.
        struct GenerateParams {
            output: Address,
            count: u64,
            start: u64,
            whole: u64,
            numerator: u64,
            denominator: u64,
            /// `numerator / denominator`, or the step of a line.
            step: double,
            ends: double[2],
            exact: double[2],
            base: double,
            /// The relative distance from which a power goes to a whole number.
            snap: double,
            middle: u64,
            seed: u64,
            has_base: u32,
            /// The bits of a uniform number.
            bits: u32,
            dtype: u32,
            is_signed: u32,
        }
    }
}

#[expect(non_camel_case_types, reason = "the name that C++ has for it")]
type double = f64;

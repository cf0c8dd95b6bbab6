//! What kernels are told. Each file here is also the CUDA header `params/<file>.cuh`.

/// Declares constants and `repr(C)` structs, and a function `header` that spells them in C++.
///
/// The sources alias the integer types and `Address`, so types keep their names.
macro_rules! shared_with_device {
    (
        includes: [$($include:literal),*];
        $($(#[$constant_doc:meta])* const $constant:ident: u32 = $value:expr;)*
        structs {$(
            $(#[$doc:meta])*
            struct $name:ident {
                $($(#[$field_doc:meta])* $field:ident: $type:ident $([$len:expr])*,)*
            }
        )*}
    ) => {
        $($(#[$constant_doc])* pub const $constant: u32 = $value;)*
        $(
            $(#[$doc])*
            #[derive(Clone, Copy, Debug, Default)]
            #[repr(C)]
            pub struct $name {
                $($(#[$field_doc])* pub $field: shared_with_device!(@type $type $([$len])*),)*
            }
        )*

        pub fn header() -> String {
            let mut text = String::from("#pragma once\n#include \"common/platform.cuh\"\n");
            $(text += concat!("#include \"params/", $include, ".cuh\"\n");)*
            $(text += &format!("constexpr u32 {} = {}u;\n", stringify!($constant), $constant);)*
            $(
                text += concat!("struct ", stringify!($name), " {\n");
                $(
                    text += concat!("  ", stringify!($type), " ", stringify!($field));
                    $(text += &format!("[{}]", $len);)*
                    text += ";\n";
                )*
                text += &format!("}};\nstatic_assert(sizeof({}) == {});\n", stringify!($name), size_of::<$name>());
            )*
            text
        }
    };
    (@type $type:ident) => { $type };
    (@type $type:ident [$len:expr] $($inner:tt)*) => { [shared_with_device!(@type $type $($inner)*); $len] };
}

/// A device address, which kernels see as a pointer.
pub type Address = u64;

pub mod copy;
pub mod divisor;
pub mod generate;
pub mod index;
pub mod job;
pub mod map;
pub mod matrices;
pub mod mode;
pub mod order;
pub mod product;
pub mod rank;
pub mod reduce;
pub mod rows;
pub mod scan;
pub mod search;
pub mod sort;
pub mod topk;

/// The text of a generated header.
pub fn header(path: &str) -> Option<String> {
    Some(match path {
        "params/copy.cuh" => copy::header(),
        "params/divisor.cuh" => divisor::header(),
        "params/index.cuh" => index::header(),
        "params/generate.cuh" => generate::header(),
        "params/map.cuh" => map::header_with_enums(),
        "params/matrices.cuh" => matrices::header(),
        "params/mode.cuh" => mode::header(),
        "params/job.cuh" => job::header(),
        "params/order.cuh" => order::header(),
        "params/product.cuh" => product::header(),
        "params/rank.cuh" => rank::header(),
        "params/reduce.cuh" => reduce::header(),
        "params/rows.cuh" => rows::header(),
        "params/scan.cuh" => scan::header(),
        "params/search.cuh" => search::header(),
        "params/sort.cuh" => sort::header(),
        "params/topk.cuh" => topk::header(),
        _ => return None,
    })
}

//! Tests of the public API, in one binary to save link time.
//!
//! `cargo test --release -p ordinate --test suite -- --ignored --skip huge` runs the GPU's twins.

/// Makes a test on the CPU, and a twin on the first GPU, of each function of a device.
macro_rules! on_both_devices {
    ($($(#[$on_cpu:meta])* $name:ident),* $(,)?) => {$(
        mod $name {
            #[test]
            $(#[$on_cpu])*
            fn cpu() -> ordinate::Result<()> {
                super::$name(ordinate::Device::Cpu)
            }

            #[test]
            #[ignore = "needs a GPU"]
            fn gpu() -> ordinate::Result<()> {
                super::$name(ordinate::Device::Cuda(0))
            }
        }
    )*};
}

/// Makes those tests of a [`support::regimes::Check`] for each regime.
macro_rules! in_every_regime {
    ($check:ident) => {
        in_every_regime!(
            $check: tiny_tensors_of_any_rank, short_rows, rows_of_thousands,
            rows_of_tens_of_thousands, long_rows, rows_of_millions, very_many_rows, wide_columns,
            lengths_around_powers_of_two
        );
    };
    ($check:ident: $($regime:ident),*) => {
        on_both_devices!($($regime),*);
        $(fn $regime(device: ordinate::Device) -> ordinate::Result<()> {
            crate::support::regimes::$regime(device, $check)
        })*
    };
}

mod copies;
mod display;
mod errors;
#[cfg(all(feature = "npy", feature = "safetensors"))]
mod files;
mod generate;
mod huge;
mod indexing;
#[cfg(feature = "linalg")]
mod linalg;
mod map;
mod map_model;
mod mode;
mod neighbours;
mod rank_cases;
mod rank_properties;
mod reduce_cases;
mod reduce_properties;
mod sampling;
#[cfg(all(feature = "npy", feature = "safetensors"))]
mod saving;
mod scan_cases;
mod scan_properties;
mod sort;
mod storage;
mod support;
mod topk_cases;
mod topk_properties;

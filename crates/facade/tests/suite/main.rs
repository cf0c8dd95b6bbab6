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

mod copies;
mod display;
mod errors;
#[cfg(all(feature = "npy", feature = "safetensors"))]
mod files;
mod huge;
mod storage;
mod support;
mod topk_cases;
mod topk_properties;

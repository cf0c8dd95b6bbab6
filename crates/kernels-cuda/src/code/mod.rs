//! Compiled kernels: the table of variants, the compiler, and where their code is looked for.
//!
//! At its first use on a GPU, a [`Variant`] is taken from the first of: the code embedded through
//! `ORDINATE_EMBED_KERNELS` at build time, the folder `ORDINATE_KERNELS`, the disk cache
//! (`ORDINATE_CACHE`, or the user's cache folder), and NVRTC.

mod file;
mod libraries;
mod loader;
mod nvrtc;
mod table;
mod target;

pub use file::{read_code, write_code};
pub use libraries::{add_nvrtc_directory, library_folders, open_library};
pub(crate) use loader::function;
pub use nvrtc::{Compiled, Nvrtc};
pub(crate) use table::Kernel;
pub use table::Variant;
pub use target::Target;

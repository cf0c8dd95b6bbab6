//! Views of other libraries' memory, and theirs of ours.

#[cfg(feature = "cudarc")]
mod cudarc;
#[cfg(feature = "cuda")]
mod device_pointer;
#[cfg(feature = "ndarray")]
mod ndarray;

use crate::Device;

/// The result of a storage operation.
pub type Result<T, E = StorageError> = std::result::Result<T, E>;

/// Why a device, stream or storage operation failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StorageError {
    /// A string does not name a device.
    #[error("{0:?} is not a device; write \"cpu\", \"cuda\" or \"cuda:N\"")]
    UnknownDevice(String),

    /// The crate was built without GPU support.
    #[error("this build has no GPU support; turn on the `cuda` feature, or use the CPU")]
    CudaDisabled,

    /// The NVIDIA driver library could not be loaded.
    #[error("no NVIDIA driver was found; install one, or use the CPU")]
    NoDriver,

    /// The NVIDIA driver is too old. Versions are 1000 × major + 10 × minor.
    #[error(
        "the NVIDIA driver supports CUDA {}.{}, and {}.{} is needed; update it, or use the CPU",
        found / 1000, found % 1000 / 10, needed / 1000, needed % 1000 / 10
    )]
    OldDriver {
        /// The CUDA version of the installed driver.
        found: u32,
        /// The oldest version that works.
        needed: u32,
    },

    /// The machine has no such GPU.
    #[error("there is no {device}: found {count} GPU(s); pick one of `Device::gpus()`, or the CPU")]
    NoSuchDevice {
        /// The device asked for.
        device: Device,
        /// How many GPUs are visible.
        count: usize,
    },

    /// The process was forked after it started CUDA.
    #[error(
        "CUDA cannot be used in a process forked after CUDA started; \
         spawn the process instead, or use the CPU"
    )]
    Forked,

    /// Something that only a GPU has was asked of the CPU.
    #[error("{operation} needs a GPU, and the device is the CPU")]
    NotAGpu {
        /// What was attempted.
        operation: &'static str,
    },

    /// Memory was used with a stream of another device.
    #[error("memory on {memory} cannot be used by a stream of {stream}; copy it to {stream} first")]
    WrongDevice {
        /// Where the memory is.
        memory: Device,
        /// The device of the stream.
        stream: Device,
    },

    /// The two sides of a copy differ in length.
    #[error("copy: the source has {from} bytes and the destination {to}; make them equal")]
    LengthMismatch {
        /// Bytes in the destination.
        to: usize,
        /// Bytes in the source.
        from: usize,
    },

    /// The host refused an allocation.
    #[error("out of host memory: cannot allocate {requested} bytes")]
    OutOfHostMemory {
        /// Bytes asked for.
        requested: usize,
    },

    /// The per-thread default stream was borrowed.
    #[error(
        "the per-thread default stream is a different stream on each thread and cannot be \
         borrowed; pass a stream that you created, or the legacy default stream"
    )]
    PerThreadStream,

    /// A module has no kernel of this name.
    #[error("the module has no kernel named {0:?}; check the name, and declare it `extern \"C\"`")]
    NoSuchFunction(String),

    /// A call to the CUDA driver failed.
    #[error("{call} failed with CUDA error {code}: {message}")]
    Driver {
        /// The driver function.
        call: &'static str,
        /// Its `CUresult`.
        code: u32,
        /// The driver's description of the code.
        message: &'static str,
    },

    /// Someone else's allocator failed.
    #[error(transparent)]
    Foreign(Box<dyn std::error::Error + Send + Sync>),
}

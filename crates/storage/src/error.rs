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

    /// A GPU has too little memory left, even after its cache was released. Sizes are in bytes.
    #[error(
        "out of memory on {device}: cannot allocate {} with {} in use, {} cached and {} free{}; \
         drop some tensors, or work on smaller ones",
        readable(*requested), readable(*in_use), readable(*cached), readable(*free),
        limit.map_or(String::new(), |limit| format!(", under a limit of {}", readable(limit)))
    )]
    OutOfMemory {
        /// The GPU.
        device: Device,
        /// What was asked for.
        requested: u64,
        /// What storage and scratch hold.
        in_use: u64,
        /// What else the allocator holds, for graphs or next to blocks in use.
        cached: u64,
        /// What the driver has left.
        free: u64,
        /// The allocator's limit, if one is set.
        limit: Option<u64>,
    },

    /// Something that a graph cannot hold was done on its capturing stream.
    #[error("{operation} cannot be captured in a graph; do it before or after the capture")]
    NotCapturable {
        /// What was attempted.
        operation: &'static str,
    },

    /// The stream of a finished capture was used.
    #[error("this stream captured a graph and has finished; use it only inside the capture")]
    CaptureEnded,

    /// Storage from a capture was used before the graph had run.
    #[error("this memory is the result of a graph that has not run yet; replay the graph first")]
    NotYetComputed,

    /// A replay was not lent all the storage that the graph uses.
    #[error(
        "replay: the graph {} a storage of {bytes} bytes that it was not given{}; \
         make it one of the graph's inputs or outputs",
        if *written { "writes" } else { "reads" },
        if *written { " for writing, or that is shared" } else { "" }
    )]
    NotLent {
        /// The length of the storage.
        bytes: usize,
        /// Whether the graph writes it.
        written: bool,
    },

    /// The per-thread default stream was borrowed.
    #[error(
        "the per-thread default stream is a different stream on each thread and cannot be \
         borrowed; pass a stream that you created, or the legacy default stream"
    )]
    PerThreadStream,

    /// Memory belongs to a CUDA context that was made apart from the device's own.
    #[error("the slice is not in its device's primary context; make that with `CudaContext::new`")]
    NotPrimary,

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

fn readable(bytes: u64) -> String {
    let units = [(30, "GiB"), (20, "MiB"), (10, "KiB")];
    match units.into_iter().find(|(bits, _)| bytes >> bits > 0) {
        Some((bits, unit)) => format!("{:.1} {unit}", bytes as f64 / (1u64 << bits) as f64),
        None => format!("{bytes} bytes"),
    }
}

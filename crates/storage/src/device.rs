use std::{fmt, str::FromStr};

use crate::{Result, StorageError};

/// Where memory lives and work runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Device {
    /// The host.
    #[default]
    Cpu,
    /// The NVIDIA GPU with this ordinal.
    Cuda(u32),
}

/// What a launch plan needs to know about a GPU.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DeviceLimits {
    /// Major and minor version, such as `(9, 0)` for an H100.
    pub compute_capability: (u32, u32),
    /// Streaming multiprocessors.
    pub multiprocessors: u32,
    /// Threads that can be resident on one multiprocessor.
    pub threads_per_multiprocessor: u32,
    /// The most shared memory that a block can opt in to.
    pub shared_bytes_per_block: u32,
    /// Shared memory of one multiprocessor.
    pub shared_bytes_per_multiprocessor: u32,
    /// Size of the L2 cache.
    pub l2_bytes: u64,
}

impl Device {
    /// The usable GPUs: none without a recent driver, or in a process forked after CUDA started.
    pub fn gpus() -> Vec<Device> {
        cfg_select! {
            feature = "cuda" => {
                let cards = crate::cuda::cards().unwrap_or_default();
                (0..cards.len() as u32).map(Device::Cuda).collect()
            }
            _ => { Vec::new() }
        }
    }

    /// The first GPU, or the CPU if there is none.
    pub fn best() -> Device {
        Device::gpus().first().copied().unwrap_or(Device::Cpu)
    }

    /// The limits of this GPU. The CPU has none, which is an error.
    pub fn limits(self) -> Result<&'static DeviceLimits> {
        let ordinal = self.ordinal("reading device limits")?;
        cfg_select! {
            feature = "cuda" => { Ok(&crate::cuda::card(ordinal)?.limits) }
            _ => {
                let _ = ordinal;
                Err(StorageError::CudaDisabled)
            }
        }
    }

    #[inline]
    pub(crate) fn ordinal(self, operation: &'static str) -> Result<u32> {
        match self {
            Device::Cpu => Err(StorageError::NotAGpu { operation }),
            Device::Cuda(ordinal) => Ok(ordinal),
        }
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Device::Cpu => f.write_str("cpu"),
            Device::Cuda(ordinal) => write!(f, "cuda:{ordinal}"),
        }
    }
}

impl FromStr for Device {
    type Err = StorageError;

    fn from_str(name: &str) -> Result<Device> {
        match name {
            "cpu" => Ok(Device::Cpu),
            "cuda" => Ok(Device::Cuda(0)),
            _ => name
                .strip_prefix("cuda:")
                .and_then(|ordinal| ordinal.parse().ok())
                .map(Device::Cuda)
                .ok_or_else(|| StorageError::UnknownDevice(name.to_owned())),
        }
    }
}

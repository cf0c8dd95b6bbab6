//! The header of a .safetensors file.

use std::fs::File;

use safetensors::{Dtype, tensor::Metadata};

use super::{Entry, FileFault, read_start};
use crate::DType;

/// The bytes that give the header's length.
const PREFIX: u64 = 8;
/// The format's own limit.
const MAX_HEADER: u64 = 100_000_000;

pub(super) fn entries(file: &mut File, len: u64) -> Result<Vec<Entry>, FileFault> {
    let invalid = |reason: String| FileFault::Header { format: "safetensors", reason };
    let prefix = read_start(file, PREFIX)?.try_into();
    let header_len =
        u64::from_le_bytes(prefix.map_err(|_| FileFault::Length { needed: PREFIX, len })?);
    if header_len > MAX_HEADER {
        return Err(invalid(format!(
            "it claims {header_len} bytes, and the limit is {MAX_HEADER}"
        )));
    }
    let data_start = PREFIX + header_len;
    if data_start > len {
        return Err(FileFault::Length { needed: data_start, len });
    }
    // Deserializing checks that the tensors tile the data, each as large as its shape says.
    let header = read_start(file, data_start)?;
    let metadata: Metadata = serde_json::from_slice(header.get(PREFIX as usize..).unwrap_or(&[]))
        .map_err(|error| invalid(error.to_string()))?;
    let needed = data_start.saturating_add(metadata.data_len() as u64);
    if needed != len {
        return Err(FileFault::Length { needed, len });
    }
    let entries = metadata.tensors().into_iter().map(|(name, info)| Entry {
        name,
        shape: info.shape.clone(),
        dtype: dtype(info.dtype),
        start: data_start + info.data_offsets.0 as u64,
        column_major: false,
        big_endian: false,
    });
    Ok(entries.collect())
}

/// The format names each dtype as Rust does, in capitals.
fn dtype(theirs: Dtype) -> Result<DType, String> {
    let name = theirs.to_string();
    DType::ALL.iter().copied().find(|ours| ours.name().eq_ignore_ascii_case(&name)).ok_or(name)
}

//! The header of a .safetensors file, read and written.

use std::{cmp::Reverse, collections::HashSet, fs::File, path::Path};

use safetensors::{
    Dtype,
    tensor::{Metadata, TensorInfo},
};

use super::{Entry, FileFault, OP, TensorFile, read_start, save::save};
use crate::{DType, Layout, TensorView};

/// The bytes that give the header's length.
const PREFIX: u64 = 8;
/// The format's own limit.
const MAX_HEADER: u64 = 100_000_000;

pub(super) fn entries(file: &mut File, len: u64) -> Result<Vec<Entry>, FileFault> {
    let prefix = read_start(file, PREFIX)?.try_into();
    let header_len =
        u64::from_le_bytes(prefix.map_err(|_| FileFault::Length { needed: PREFIX, len })?);
    check_header_len(header_len)?;
    let data_start = PREFIX + header_len;
    if data_start > len {
        return Err(FileFault::Length { needed: data_start, len });
    }
    // Deserializing checks that the tensors tile the data, each as large as its shape says.
    let header = read_start(file, data_start)?;
    let metadata: Metadata =
        serde_json::from_slice(header.get(PREFIX as usize..).unwrap_or(&[])).map_err(invalid)?;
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

fn invalid(reason: impl ToString) -> FileFault {
    FileFault::Header { format: "safetensors", reason: reason.to_string() }
}

/// The format names each dtype as Rust does, in capitals.
fn dtype(theirs: Dtype) -> Result<DType, String> {
    let name = theirs.to_string();
    DType::ALL.iter().copied().find(|ours| ours.name().eq_ignore_ascii_case(&name)).ok_or(name)
}

impl TensorFile {
    /// Writes named tensors, from any devices, as a .safetensors file.
    ///
    /// If this fails, a file that was at `path` is unchanged. Tensors that are not contiguous on
    /// the CPU are copied there one at a time.
    ///
    /// ```
    /// # use ordinate::*;
    /// # let folder = tempfile::tempdir().unwrap();
    /// let path = folder.path().join("top.safetensors");
    /// let top = Tensor::from_vec(vec![3, 9, 4], &[3])?.topk(2, 0)?;
    /// let tensors = [("values", top.values.as_view()), ("indices", top.indices.as_view())];
    /// TensorFile::save_safetensors(&path, tensors)?;
    /// assert_eq!(TensorFile::open(&path)?.load("indices")?.to_vec::<i64>()?, [1, 2]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn save_safetensors<'a>(
        path: impl AsRef<Path>,
        tensors: impl IntoIterator<Item = (impl Into<String>, TensorView<'a>)>,
    ) -> crate::Result<()> {
        let mut named: Vec<_> =
            tensors.into_iter().map(|(name, tensor)| (name.into(), tensor)).collect();
        // Widest first, so that each is aligned for readers that map the file.
        named.sort_by_key(|(_, tensor)| Reverse(tensor.dtype().size()));
        let header = header(&named);
        save(path.as_ref(), header, &Vec::from_iter(named.into_iter().map(|(_, tensor)| tensor)))
    }
}

fn header(tensors: &[(String, TensorView<'_>)]) -> Result<Vec<u8>, FileFault> {
    let (mut taken, mut infos, mut end) = (HashSet::from(["__metadata__"]), Vec::new(), 0usize);
    for (name, tensor) in tensors {
        if !taken.insert(name) {
            return Err(FileFault::Name(name.clone()));
        }
        let (ours, start) = (tensor.dtype(), end);
        let len = Layout::contiguous(OP, tensor.shape())?.storage_bytes(OP, ours.size())?;
        end = end.saturating_add(len);
        let dtype = serde_json::from_value(ours.name().to_uppercase().into()).map_err(invalid)?;
        let info = TensorInfo { dtype, shape: tensor.shape().to_vec(), data_offsets: (start, end) };
        infos.push((name.clone(), info));
    }
    let metadata = Metadata::new(None, infos).map_err(invalid)?;
    let mut text = serde_json::to_vec(&metadata).map_err(invalid)?;
    text.resize(text.len().next_multiple_of(8), b' ');
    check_header_len(text.len() as u64)?;
    Ok([&(text.len() as u64).to_le_bytes()[..], &text].concat())
}

fn check_header_len(len: u64) -> Result<(), FileFault> {
    if len > MAX_HEADER {
        return Err(invalid(format!("it claims {len} bytes, and the limit is {MAX_HEADER}")));
    }
    Ok(())
}

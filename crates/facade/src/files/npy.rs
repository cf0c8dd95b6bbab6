//! The header of a .npy file, read and written.

use std::{fs::File, io, path::Path};

use npyz::{Endianness, NpyHeader, Order, TypeChar, WriteOptions, WriterBuilder};

use super::{Entry, FileFault, OP, read_start, save::save};
use crate::{DType, Data, TensorBase};

/// NumPy's own default limit. The header of a plain array takes a few hundred bytes.
const MAX_HEADER: u64 = 10_000;

pub(super) fn entry(file: &mut File, len: u64, path: &Path) -> Result<Entry, FileFault> {
    let bytes = read_start(file, MAX_HEADER)?;
    let start = data_start(&bytes)?;
    if start > len {
        return Err(FileFault::Length { needed: start, len });
    }
    let bytes = bytes.get(..start as usize);
    let bytes = bytes.ok_or_else(|| invalid(format!("it is longer than {MAX_HEADER} bytes")))?;
    check_plain(bytes)?;
    let header = NpyHeader::from_reader(bytes).map_err(invalid)?;
    let npyz::DType::Plain(element) = header.dtype() else {
        return Err(invalid("its dtype is structured"));
    };
    let entry = Entry {
        name: path.file_stem().unwrap_or_default().to_string_lossy().into_owned(),
        shape: header.shape().iter().map(|&size| size.try_into().unwrap_or(usize::MAX)).collect(),
        dtype: dtype(element.type_char(), element.size_field()).ok_or_else(|| element.to_string()),
        start,
        column_major: header.order() == Order::Fortran,
        big_endian: element.endianness() == Endianness::Big,
    };
    if let Some(dtype) = entry.dtype() {
        let needed = start + entry.layout()?.storage_bytes(OP, dtype.size())? as u64;
        if needed > len {
            return Err(FileFault::Length { needed, len });
        }
    }
    Ok(entry)
}

fn invalid(reason: impl ToString) -> FileFault {
    FileFault::Header { format: "npy", reason: reason.to_string() }
}

/// Where the data starts. The parser would allocate as much as this claims, unchecked.
fn data_start(bytes: &[u8]) -> Result<u64, FileFault> {
    match *bytes.get(super::NPY_MAGIC.len()..).unwrap_or(&[]) {
        [1, _, a, b, ..] => Ok(10 + u64::from(u16::from_le_bytes([a, b]))),
        [_, _, a, b, c, d, ..] => Ok(12 + u64::from(u32::from_le_bytes([a, b, c, d]))),
        _ => Err(invalid(io::ErrorKind::UnexpectedEof)),
    }
}

/// Refuses what the parser cannot take: it recurses on brackets and multiplies sizes unchecked.
fn check_plain(header: &[u8]) -> Result<(), FileFault> {
    let text = String::from_utf8_lossy(&header[if header[6] == 1 { 10 } else { 12 }..]);
    if text.matches(['{', '(', '[']).count() > 3 {
        return Err(invalid("its dtype is structured, or it is damaged; save a plain array"));
    }
    let mut numbers = text
        .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
        .filter(|word| word.starts_with(|c: char| c.is_ascii_digit()));
    let product =
        numbers.try_fold(1u64, |all, word| all.checked_mul(word.parse::<u64>().ok()?.max(2)));
    product.map(drop).ok_or_else(|| invalid("its sizes overflow, or are not plain numbers"))
}

fn dtype(kind: TypeChar, size: u64) -> Option<DType> {
    let choices: &[DType] = match kind {
        TypeChar::Bool => &[DType::Bool],
        TypeChar::Uint => &[DType::U8, DType::U16, DType::U32, DType::U64],
        TypeChar::Int => &[DType::I8, DType::I16, DType::I32, DType::I64],
        TypeChar::Float => &[DType::F16, DType::F32, DType::F64],
        _ => &[],
    };
    choices.iter().copied().find(|dtype| dtype.size() as u64 == size)
}

impl<D: Data> TensorBase<D> {
    /// Writes this tensor, from any device, as a row-major .npy file. That format has no bf16.
    ///
    /// If this fails, a file that was at `path` is unchanged.
    ///
    /// ```
    /// # use ordinate::*;
    /// # let folder = tempfile::tempdir().unwrap();
    /// let path = folder.path().join("counts.npy");
    /// Tensor::from_vec(vec![4, 5], &[2])?.save_npy(&path)?;
    /// assert_eq!(TensorFile::open(&path)?.load("counts")?.to_vec::<i32>()?, [4, 5]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn save_npy(&self, path: impl AsRef<Path>) -> crate::Result<()> {
        save(path.as_ref(), header(self.dtype(), self.shape()), &[self.as_view()])
    }
}

fn header(ours: DType, shape: &[usize]) -> Result<Vec<u8>, FileFault> {
    let size = ours.size() as u64;
    let kinds = [TypeChar::Bool, TypeChar::Uint, TypeChar::Int, TypeChar::Float];
    let kind = kinds.into_iter().find(|&kind| dtype(kind, size) == Some(ours));
    let kind = kind.ok_or(FileFault::NpyDType(ours))?.to_str();
    let order = if size == 1 { '|' } else { '<' };
    let element = format!("{order}{kind}{size}").parse().map_err(invalid)?;
    let shape: Vec<_> = shape.iter().map(|&size| size as u64).collect();
    let options = WriteOptions::new_header_only().dtype(npyz::DType::Plain(element)).shape(&shape);
    Ok(options.writer(Vec::new()).write_header_only()?)
}

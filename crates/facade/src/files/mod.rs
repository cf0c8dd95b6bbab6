//! Loading and saving tensors.
//!
//! Files are read, never mapped: a mapped file that changes would change memory under safe code.

#[cfg(feature = "npy")]
mod npy;
#[cfg(feature = "safetensors")]
mod safetensors;
mod save;

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    path::{Path, PathBuf},
    slice,
    sync::{Arc, Mutex, PoisonError},
};

use ordinate_storage::Storage;

use crate::{Context, DType, Error, Layout, Result, Tensor};

const OP: &str = "load";
const NPY_MAGIC: &[u8] = b"\x93NUMPY";
/// How many names an error lists.
const LISTED: usize = 20;

/// An open .safetensors or .npy file, of which only the header has been read.
///
/// ```
/// # use ordinate::*;
/// # #[cfg(feature = "safetensors")] {
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("model.safetensors");
/// # let header = br#"{"bias":{"dtype":"U8","shape":[2],"data_offsets":[0,2]}}"#;
/// # std::fs::write(&path, [&(header.len() as u64).to_le_bytes()[..], header, &[4, 5]].concat()).unwrap();
/// let file = TensorFile::open(&path)?;
/// let entry = &file.entries()[0];
/// assert_eq!((entry.name(), entry.shape(), entry.dtype()), ("bias", &[2][..], Some(DType::U8)));
/// assert_eq!(file.load("bias")?.to_vec::<u8>()?, [4, 5]);
/// # }
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug)]
pub struct TensorFile {
    path: PathBuf,
    file: Mutex<File>,
    /// Sorted by name.
    entries: Vec<Entry>,
}

/// What a [`TensorFile`] says about one of its tensors.
#[derive(Clone, Debug)]
pub struct Entry {
    name: String,
    shape: Vec<usize>,
    /// The file's name for it, if there is no such dtype.
    dtype: Result<DType, String>,
    start: u64,
    column_major: bool,
    big_endian: bool,
}

impl Entry {
    /// The tensor's name. That of a .npy file is the file's name without its extension.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The size of each dim.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The type of the elements, or `None` if tensors cannot hold it.
    pub fn dtype(&self) -> Option<DType> {
        self.dtype.as_ref().ok().copied()
    }

    fn layout(&self) -> ordinate_tensor::Result<Layout> {
        if !self.column_major {
            return Layout::contiguous(OP, &self.shape);
        }
        let reversed: Vec<_> = self.shape.iter().rev().copied().collect();
        let dims: Vec<_> = (0..reversed.len() as isize).rev().collect();
        Layout::contiguous(OP, &reversed)?.permute(&dims)
    }
}

/// What is wrong with a tensor file.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant and fields")]
pub enum FileFault {
    #[error("{0}")]
    Io(#[from] io::Error),
    #[error("it has no valid {format} header: {reason}")]
    Header { format: &'static str, reason: String },
    #[error("its header calls for {needed} bytes, but it has {len}; it is truncated or damaged")]
    Length { needed: u64, len: u64 },
    #[error("this build cannot read {format} files; turn on the `{format}` feature")]
    FormatDisabled { format: &'static str },
    #[error("it has no tensor named {name:?}; it has {}", list(names))]
    NoSuchTensor { name: String, names: Vec<String> },
    #[error("{name:?} has dtype {dtype}, which tensors cannot hold; convert it first")]
    DType { name: String, dtype: String },
    #[error("{name:?} is bool, but holds a byte other than 0 and 1")]
    InvalidBool { name: String },
    #[error("a .npy file cannot hold {0}; convert it to f32, or use .safetensors")]
    NpyDType(DType),
    #[error("the name {0:?} is reserved or given twice")]
    Name(String),
    #[error("{0}")]
    Layout(#[from] ordinate_tensor::Error),
}

fn list(names: &[String]) -> String {
    match names.len() {
        0 => "none".into(),
        1..=LISTED => names.join(", "),
        len => format!("{} and {} more", names[..LISTED].join(", "), len - LISTED),
    }
}

impl FileFault {
    fn of(self, path: &Path) -> Error {
        Error::File { path: path.to_owned(), fault: self }
    }
}

impl TensorFile {
    /// Reads the header, and checks it against the file's length. The contents tell the format.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let (file, mut entries) = read_header(path).map_err(|fault| fault.of(path))?;
        entries.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        Ok(Self { path: path.to_owned(), file: Mutex::new(file), entries })
    }

    /// The file's tensors, sorted by name.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// Reads one tensor to the CPU. A column-major one keeps its strides.
    pub fn load(&self, name: &str) -> Result<Tensor> {
        let in_file = |fault: FileFault| fault.of(&self.path);
        let (entry, dtype, layout, len) = self.find(name).map_err(in_file)?;
        let mut storage = Storage::zeroed(&Context::CPU, len)?;
        if let Some(start) = storage.as_mut().host_ptr() {
            // SAFETY: these are the storage's bytes, which are initialised and not shared yet.
            let bytes = unsafe { slice::from_raw_parts_mut(start.as_ptr(), len) };
            self.read(entry, dtype, bytes).map_err(in_file)?;
        }
        // SAFETY: `read` has checked bools, and any bits are valid for the other dtypes.
        unsafe { Tensor::from_raw_parts(Arc::new(storage), dtype, layout) }
    }

    /// An entry with its dtype, its layout and its length in bytes.
    fn find(&self, name: &str) -> Result<(&Entry, DType, Layout, usize), FileFault> {
        let Ok(at) = self.entries.binary_search_by(|entry| entry.name().cmp(name)) else {
            let names = self.entries.iter().map(|entry| entry.name.clone()).collect();
            return Err(FileFault::NoSuchTensor { name: name.into(), names });
        };
        let entry = &self.entries[at];
        let dtype =
            entry.dtype.clone().map_err(|dtype| FileFault::DType { name: name.into(), dtype })?;
        let layout = entry.layout()?;
        let len = layout.storage_bytes(OP, dtype.size())?;
        Ok((entry, dtype, layout, len))
    }

    fn read(&self, entry: &Entry, dtype: DType, bytes: &mut [u8]) -> Result<(), FileFault> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(entry.start))?;
        file.read_exact(bytes)?;
        drop(file);
        if entry.big_endian != cfg!(target_endian = "big") {
            bytes.chunks_exact_mut(dtype.size()).for_each(<[u8]>::reverse);
        }
        if dtype == DType::Bool && bytes.iter().fold(0, |all, byte| all | byte) > 1 {
            return Err(FileFault::InvalidBool { name: entry.name.clone() });
        }
        Ok(())
    }
}

fn read_header(path: &Path) -> Result<(File, Vec<Entry>), FileFault> {
    let mut file = File::open(path)?;
    let len = file.metadata()?.len();
    let entries = if read_start(&mut file, NPY_MAGIC.len() as u64)? == NPY_MAGIC {
        cfg_select! {
            feature = "npy" => { npy::entry(&mut file, len, path).map(|entry| vec![entry]) }
            _ => { Err(FileFault::FormatDisabled { format: "npy" }) }
        }
    } else {
        cfg_select! {
            feature = "safetensors" => { safetensors::entries(&mut file, len) }
            _ => { Err(FileFault::FormatDisabled { format: "safetensors" }) }
        }
    };
    Ok((file, entries?))
}

/// The first `count` bytes of a file, or all if it has fewer.
fn read_start(file: &mut File, count: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(count).read_to_end(&mut bytes)?;
    Ok(bytes)
}

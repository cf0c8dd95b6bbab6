//! Writing a file whole or not at all.

use std::{
    fs::{self, File},
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
};

use ordinate_tensor::with_bits;

use super::FileFault;
use crate::{Device, Error, Result, TensorView};

/// Writes a header and then the tensors' elements beside `path`, and moves that file there.
pub(super) fn save(
    path: &Path,
    header: Result<Vec<u8>, FileFault>,
    tensors: &[TensorView<'_>],
) -> Result<()> {
    let failed = |fault| Error::Save { path: path.to_owned(), fault };
    let failed_io = |error: io::Error| failed(error.into());
    let header = header.map_err(failed)?;
    let target = follow_links(path).map_err(failed_io)?;
    let mut draft = draft_for(&target).map_err(failed_io)?;

    let mut writer = BufWriter::new(draft.as_file_mut());
    writer.write_all(&header).map_err(failed_io)?;
    for tensor in tensors {
        let is_ready = tensor.device() == Device::Cpu && tensor.is_contiguous();
        let copy = (!is_ready).then(|| tensor.copy_to("save", Device::Cpu)).transpose()?;
        let packed = copy.as_ref().map_or(tensor.as_view(), |copy| copy.as_view());
        const { assert!(cfg!(target_endian = "little")) };
        let bytes = with_bits!(packed.dtype(), B => {
            bytemuck::cast_slice(packed.0.bits::<B>()?.as_slice().expect("it is contiguous"))
        });
        writer.write_all(bytes).map_err(failed_io)?;
    }
    writer.flush().and_then(|()| writer.get_ref().sync_all()).map_err(failed_io)?;
    drop(writer);
    draft.persist(target).map(drop).map_err(|error| failed_io(error.error))
}

/// The file that `path` leads to, which need not exist yet. So a link stays a link.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    let Ok(link) = fs::read_link(path) else { return Ok(path.to_owned()) };
    match fs::canonicalize(path) {
        // A cycle of links is another error.
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            follow_links(&path.with_file_name(link))
        }
        target => target,
    }
}

/// A new file in the folder of `target`, with its permissions. It is removed if it is dropped.
fn draft_for(target: &Path) -> io::Result<tempfile::NamedTempFile> {
    let existing = fs::metadata(target).ok();
    if let Some(existing) = &existing {
        if !existing.is_file() {
            return Err(io::Error::other("it exists, and is no regular file"));
        }
        // Renaming would replace even a file that is protected from writing.
        File::options().write(true).open(target)?;
    }
    let folder = target.parent().unwrap_or(target);
    let draft = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    if let Some(existing) = existing {
        draft.as_file().set_permissions(existing.permissions())?;
    }
    Ok(draft)
}

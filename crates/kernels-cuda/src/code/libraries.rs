//! Finding NVIDIA's libraries outside the system's library path.

use std::{
    env,
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
};

use libloading::Library;

static DIRECTORIES: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// Adds a folder in which to look for NVRTC, cuBLAS and cuSOLVER, such as that of a Python wheel.
///
/// `ORDINATE_NVRTC` is tried first, then these folders, then the system's library path.
pub fn add_nvrtc_directory(folder: PathBuf) {
    DIRECTORIES.lock().unwrap_or_else(PoisonError::into_inner).push(folder);
}

/// The folders to try before the system's library path, in order.
pub fn library_folders() -> Vec<PathBuf> {
    let mut folders = DIRECTORIES.lock().unwrap_or_else(PoisonError::into_inner).clone();
    folders.splice(..0, env::var_os("ORDINATE_NVRTC").map(PathBuf::from));
    folders
}

/// Opens the newest library of a folder whose name starts with one of `prefixes`.
///
/// # Safety
///
/// That library's initialisers are harmless.
pub unsafe fn open_library(folder: &Path, prefixes: &[&str]) -> Option<Library> {
    let named = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        prefixes.iter().any(|prefix| name.starts_with(prefix)) && !name.contains(".alt")
    };
    let mut paths: Vec<_> =
        folder.read_dir().ok()?.flatten().map(|entry| entry.path()).filter(named).collect();
    paths.sort();
    // SAFETY: passed on to the caller.
    paths.iter().rev().find_map(|path| unsafe { Library::new(path) }.ok())
}

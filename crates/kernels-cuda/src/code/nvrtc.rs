//! Finding NVRTC, and compiling a variant with it.

use std::{
    ffi::{CString, c_char},
    mem,
    path::Path,
    ptr,
};

use cudarc::nvrtc::sys::{self, nvrtcResult::NVRTC_SUCCESS};

use super::{Target, Variant, library_folders, open_library};
use crate::{Error, Result};

const NEEDED: (i32, i32) = (12, 0);

/// Proof that a usable NVRTC is loaded.
#[derive(Clone, Copy, Debug)]
pub struct Nvrtc {
    version: (i32, i32),
}

/// The output of a compilation.
#[derive(Debug)]
pub struct Compiled {
    /// A cubin, or PTX that ends in a NUL.
    pub image: Vec<u8>,
    /// Warnings, and for a cubin the registers and spills of each kernel.
    pub log: String,
}

/// Loads the NVRTC of a folder for good, after which the system finds it by name.
fn preload(folder: &Path) -> bool {
    // SAFETY: NVRTC's initialisers are harmless, and it is never unloaded.
    let load =
        |prefixes: [&str; 2]| unsafe { open_library(folder, &prefixes) }.map(mem::forget).is_some();
    load(["libnvrtc-builtins.so", "nvrtc-builtins64"]);
    load(["libnvrtc.so", "nvrtc64"])
}

impl Nvrtc {
    /// Loads NVRTC, unless it is loaded already.
    pub fn load() -> Result<Self> {
        library_folders().iter().any(|folder| preload(folder));

        let mut version = (0, 0);
        // SAFETY: as in `preload`. Every NVRTC has `nvrtcVersion`, which writes two integers.
        let present = unsafe {
            sys::is_culib_present()
                && sys::nvrtcVersion(&mut version.0, &mut version.1) == NVRTC_SUCCESS
        };
        if present && version >= NEEDED {
            return Ok(Self { version });
        }
        Err(Error::NoNvrtc { needed: NEEDED, found: present.then_some(version) })
    }

    /// The major and minor version.
    pub fn version(self) -> (i32, i32) {
        self.version
    }

    /// Whether it knows the target's architecture.
    pub fn supports(self, target: Target) -> bool {
        let mut count = 0;
        // SAFETY: the first call writes one integer, and the second that many.
        unsafe {
            sys::nvrtcGetNumSupportedArchs(&mut count);
            let mut numbers = vec![0; count as usize];
            count > 0
                && sys::nvrtcGetSupportedArchs(numbers.as_mut_ptr()) == NVRTC_SUCCESS
                && numbers.contains(&(target.number() as i32))
        }
    }

    /// Compiles a variant. Needs no GPU.
    pub fn compile(self, variant: Variant, target: Target) -> Result<Compiled> {
        let sources = variant.sources();
        let paths = CStrings::new(sources.iter().map(|(path, _)| path.as_str()));
        let texts = CStrings::new(sources.iter().map(|(_, text)| text.as_ref()));
        let mut options = variant.options();
        options.extend([format!("--gpu-architecture={target}"), "--ptxas-options=-v".to_owned()]);
        let options = CStrings::new(options.iter().map(String::as_str));

        let mut program = Program(ptr::null_mut());
        // SAFETY: each pointer is to a string that outlives the call, and each count is its list's.
        let status = unsafe {
            let (texts, paths, headers) =
                (&texts.pointers, &paths.pointers, sources.len() as i32 - 1);
            sys::nvrtcCreateProgram(
                &mut program.0,
                texts[0],
                paths[0],
                headers,
                texts[1..].as_ptr(),
                paths[1..].as_ptr(),
            );
            sys::nvrtcCompileProgram(
                program.0,
                options.pointers.len() as i32,
                options.pointers.as_ptr(),
            )
        };
        let log = program
            .output(sys::nvrtcGetProgramLogSize, sys::nvrtcGetProgramLog)
            .unwrap_or_default();
        let log = String::from_utf8_lossy(&log).trim_end_matches('\0').to_owned();
        let image = match target {
            Target::Cubin(_) => program.output(sys::nvrtcGetCUBINSize, sys::nvrtcGetCUBIN),
            Target::Ptx(_) => program.output(sys::nvrtcGetPTXSize, sys::nvrtcGetPTX),
        };
        match image {
            Some(image) if status == NVRTC_SUCCESS => Ok(Compiled { image, log }),
            _ => Err(Error::Compile {
                file: variant.file_name(target),
                log: format!("{status:?}\n{log}"),
            }),
        }
    }
}

struct CStrings {
    pointers: Vec<*const c_char>,
    _strings: Vec<CString>,
}

impl CStrings {
    fn new<'a>(texts: impl Iterator<Item = &'a str>) -> Self {
        let strings: Vec<_> =
            texts.map(|text| CString::new(text).expect("kernel sources hold no NUL")).collect();
        Self { pointers: strings.iter().map(|string| string.as_ptr()).collect(), _strings: strings }
    }
}

/// A program, or null, which every NVRTC function refuses with a status.
struct Program(sys::nvrtcProgram);

type Getter<T> = unsafe fn(sys::nvrtcProgram, *mut T) -> sys::nvrtcResult;

impl Program {
    /// `size` must give the number of bytes that `read` writes.
    fn output(&self, size: Getter<usize>, read: Getter<c_char>) -> Option<Vec<u8>> {
        let mut len = 0;
        // SAFETY: the buffer has the length that NVRTC asked for.
        unsafe {
            size(self.0, &mut len).result().ok().filter(|()| len > 0)?;
            let mut bytes = vec![0; len];
            read(self.0, bytes.as_mut_ptr().cast()).result().ok().map(|()| bytes)
        }
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        // SAFETY: the program is not used again.
        unsafe { sys::nvrtcDestroyProgram(&mut self.0) };
    }
}

//! Finds or compiles a variant's code at its first use on a GPU, and remembers its kernels.

use std::{
    collections::HashMap,
    env,
    path::{Path, PathBuf},
    sync::{LazyLock, Mutex, OnceLock, PoisonError},
};

use ordinate_storage::{Device, Function, Module};
use ordinate_tensor::DType;

use super::{Kernel, Nvrtc, Target, Variant, file::verified, read_code, write_code};
use crate::{Error, Result};

const EMBEDDED: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/embedded.rs"));

/// What is loaded on one GPU.
struct Loaded {
    device: Device,
    functions: [[OnceLock<Function>; DType::ALL.len()]; Kernel::COUNT],
    modules: Mutex<HashMap<Variant, Module>>,
}

static GPUS: LazyLock<Vec<Loaded>> = LazyLock::new(|| {
    let nothing_on = |device| Loaded {
        device,
        functions: std::array::from_fn(|_| Default::default()),
        modules: Mutex::default(),
    };
    Device::gpus().into_iter().map(nothing_on).collect()
});

/// A kernel for elements of `dtype`, on the GPU of a launch.
#[inline]
pub(crate) fn function(
    launch: &ordinate_storage::Launch,
    kernel: Kernel,
    dtype: DType,
) -> Result<&'static Function> {
    let loaded =
        GPUS.iter().find(|gpu| gpu.device == launch.device()).expect("a launch is on a listed GPU");
    let slot = &loaded.functions[kernel as usize][dtype as usize];
    if let Some(function) = slot.get() {
        return Ok(function);
    }
    let function = loaded.module(kernel.variant(dtype))?.function(kernel.symbol())?;
    Ok(slot.get_or_init(|| function))
}

impl Loaded {
    #[cold]
    fn module(&self, variant: Variant) -> Result<Module> {
        // Held while compiling, so that threads that start together compile once.
        let mut modules = self.modules.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(module) = modules.get(&variant) {
            return Ok(module.clone());
        }
        let targets = Target::for_gpu(self.device.limits()?.compute_capability)?;
        let folder = env::var_os("ORDINATE_KERNELS").map(PathBuf::from);
        let cache = env::var_os("ORDINATE_CACHE")
            .map(PathBuf::from)
            .or_else(|| Some(dirs::cache_dir()?.join("ordinate")));
        let image = match prebuilt(variant, &targets, folder.as_deref()) {
            Some(image) => image,
            None => cached_or_compiled(variant, &targets, cache.as_deref())?,
        };
        // SAFETY: the image is NVRTC's whole output, fresh or checked against its checksum.
        let module = unsafe { Module::load(self.device, &image)? };
        modules.insert(variant, module.clone());
        Ok(module)
    }
}

fn prebuilt(variant: Variant, targets: &[Target], folder: Option<&Path>) -> Option<Vec<u8>> {
    targets.iter().copied().map(variant.file_names()).find_map(|name| {
        let embedded =
            EMBEDDED.iter().find(|file| file.0 == name).and_then(|file| verified(file.1));
        embedded.map(<[u8]>::to_vec).or_else(|| read_code(&folder?.join(name)))
    })
}

fn cached_or_compiled(
    variant: Variant,
    targets: &[Target],
    cache: Option<&Path>,
) -> Result<Vec<u8>> {
    let no_code =
        |cause| Error::NoCode { file: variant.file_name(targets[0]), cause: Box::new(cause) };
    let nvrtc = Nvrtc::load().map_err(no_code)?;
    let target =
        targets.iter().copied().find(|&target| nvrtc.supports(target)).unwrap_or(targets[0]);
    let (major, minor) = nvrtc.version();
    let folder = cache.map(|cache| cache.join(format!("nvrtc-{major}.{minor}")));
    let name = variant.file_name(target);
    if let Some(image) = folder.as_ref().and_then(|folder| read_code(&folder.join(&name))) {
        return Ok(image);
    }
    let image = nvrtc.compile(variant, target)?.image;
    if let Some(folder) = folder {
        // Without a cache, the next process compiles again.
        let _ = write_code(&folder, &name, &image);
    }
    Ok(image)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn prebuilt_code_is_found_by_its_sources_and_target() {
        let folder = tempfile::tempdir().unwrap();
        let (variant, other) =
            (Kernel::TopKBlock.variant(DType::F32), Kernel::TopKBlock.variant(DType::F16));
        write_code(folder.path(), &variant.file_name(Target::Ptx(100)), b"ptx").unwrap();
        write_code(folder.path(), &variant.file_name(Target::Cubin(100)), b"cubin").unwrap();
        let find =
            |variant, gpu| prebuilt(variant, &Target::for_gpu(gpu).unwrap(), Some(folder.path()));
        assert_eq!(find(variant, (10, 3)).unwrap(), b"cubin");
        assert_eq!(find(variant, (12, 0)).unwrap(), b"ptx");
        assert_eq!(find(variant, (9, 0)), None);
        assert_eq!(find(other, (10, 3)), None);
    }

    #[test]
    #[ignore = "needs NVRTC"]
    fn nvrtc_output_is_cached_and_rebuilt_if_damaged() {
        let cache = tempfile::tempdir().unwrap();
        let (variant, targets) = (Kernel::Copy1.variant(DType::U8), [Target::Cubin(90)]);
        let get = |cache: &Path| cached_or_compiled(variant, &targets, Some(cache)).unwrap();
        let image = get(cache.path());
        assert!(image.starts_with(b"\x7fELF"));

        let folder = fs::read_dir(cache.path()).unwrap().next().unwrap().unwrap().path();
        let name = variant.file_name(targets[0]);
        write_code(&folder, &name, b"from the cache").unwrap();
        assert_eq!(get(cache.path()), b"from the cache");

        fs::write(folder.join(&name), &image[..100]).unwrap();
        assert_eq!(get(cache.path()), image);
        assert_eq!(read_code(&folder.join(&name)).unwrap(), image);
        assert_eq!(get(&folder.join(&name).join("not a folder")), image);
    }
}

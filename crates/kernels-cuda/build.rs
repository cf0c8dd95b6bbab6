//! Embeds the prebuilt kernels of the folder that `ORDINATE_EMBED_KERNELS` names, if it is set.

use std::{env, error::Error, fmt::Write, fs, path::Path};

const VARIABLE: &str = "ORDINATE_EMBED_KERNELS";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-env-changed={VARIABLE}");
    let mut entries = String::new();
    if let Some(folder) = env::var_os(VARIABLE) {
        let folder = Path::new(&folder);
        let advice = "give the absolute path of a folder that `cargo xtask build-kernels` wrote";
        let listing = fs::read_dir(folder).ok().filter(|_| folder.is_absolute());
        let mut paths: Vec<_> =
            listing.into_iter().flatten().flatten().map(|entry| entry.path()).collect();
        paths.retain(|path| path.extension().is_some_and(|kind| kind == "cubin" || kind == "ptx"));
        paths.sort();
        if paths.is_empty() {
            return Err(format!("{VARIABLE}: no kernels in {}; {advice}", folder.display()).into());
        }
        println!("cargo::rerun-if-changed={}", folder.display());
        for path in paths {
            let name = path.file_name().unwrap_or_default();
            writeln!(entries, "({name:?}, include_bytes!({path:?})),")?;
        }
    }
    fs::write(Path::new(&env::var("OUT_DIR")?).join("embedded.rs"), format!("&[{entries}]"))?;
    Ok(())
}

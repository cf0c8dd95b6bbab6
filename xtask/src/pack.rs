//! Gathers what a GPU machine needs to test and time the project without a Rust toolchain.

use std::path::Path;

use anyhow::{Context, Result};
use ordinate_kernels_cuda::code::Target;
use serde_json::Value;
use xshell::{Shell, cmd};

use crate::build_kernels;

const SCRIPT: &str = include_str!("pack.sh");

pub fn run(shell: &Shell, targets: &[Target]) -> Result<()> {
    let pack = shell.current_dir().join("pack");
    for folder in ["tests", "benches", "examples", "python", "wheel"] {
        shell.remove_path(pack.join(folder))?;
    }
    let targets = if targets.is_empty() { &[Target::Cubin(90)] } else { targets };
    build_kernels::run(targets, &[], &pack.join("kernels"))?;
    binaries(shell, &pack)?;

    let (wheel, python) = (pack.join("wheel"), pack.join("python"));
    cmd!(shell, "python -m maturin build --release --strip --out {wheel}").run()?;
    let built = shell.read_dir(&wheel)?;
    cmd!(shell, "python -m zipfile --extract {built...} {python}").run()?;
    shell.remove_path(wheel)?;
    for (from, to) in [("crates/python/tests", "python/tests"), ("benches", "python/benches")] {
        let to = shell.create_dir(pack.join(to))?;
        for file in shell
            .read_dir(from)?
            .iter()
            .filter(|file| file.extension().is_some_and(|kind| kind == "py"))
        {
            shell.copy_file(file, &to)?;
        }
    }
    shell.copy_file("pyproject.toml", &python)?;
    shell.write_file(pack.join("run.sh"), SCRIPT)?;
    println!("Copy pack/ to the GPU machine and run `sh pack/run.sh` there.");
    Ok(())
}

/// Builds and strips the tests, benchmarks and examples of the crates that use a GPU.
fn binaries(shell: &Shell, pack: &Path) -> Result<()> {
    let messages = cmd!(
        shell,
        "cargo build --release --tests --benches --examples --message-format json-render-diagnostics
            --package ordinate --package ordinate-kernels-cuda --package ordinate-storage"
    )
    .read()?;
    for line in messages.lines() {
        let message: Value = serde_json::from_str(line)?;
        let Some(executable) = message["executable"].as_str() else { continue };
        let folder = match message["target"]["kind"][0].as_str() {
            Some("bench") => "benches",
            Some("example") => "examples",
            _ => "tests",
        };
        let manifest =
            Path::new(message["manifest_path"].as_str().context("an artifact has a manifest")?);
        let owner =
            manifest.parent().and_then(Path::file_name).context("a manifest lies in a folder")?;
        let name = message["target"]["name"].as_str().context("a target has a name")?;
        let stripped =
            shell.create_dir(pack.join(folder))?.join(format!("{}-{name}", owner.display()));
        cmd!(shell, "strip -o {stripped} {executable}").quiet().run()?;
    }
    Ok(())
}

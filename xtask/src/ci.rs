//! Every check that needs no GPU, beyond `cargo test --workspace`.

use anyhow::Result;
use ordinate_kernels_cuda::code::Target;
use xshell::{Shell, cmd};

use crate::build_kernels;

pub fn run(shell: &Shell) -> Result<()> {
    cmd!(shell, "cargo fmt --all --check").run()?;
    cmd!(shell, "python -m ruff format --check").run()?;
    cmd!(shell, "python -m ruff check").run()?;
    cmd!(shell, "python -m mypy").run()?;
    cmd!(shell, "cargo clippy --workspace --all-targets --all-features -- -D warnings").run()?;
    cmd!(shell, "cargo clippy --package ordinate --no-default-features -- -D warnings").run()?;

    // The oldest architecture takes the portable branches, and Hopper the others.
    let kernels = shell.current_dir().join("target/kernels");
    build_kernels::run(&[Target::Cubin(75), Target::Cubin(90)], &[], &kernels)?;

    cmd!(shell, "cargo test --workspace --lib -- --ignored nvrtc_").run()?;

    cmd!(shell, "python -m pip install --no-deps --force-reinstall .").run()?;
    cmd!(shell, "python -m pytest").run()?;
    Ok(())
}

//! The project's own commands: `cargo xtask --help`.

mod build_kernels;
mod ci;
mod pack;
mod packages;

use std::path::Path;

use xshell::Shell;

mod flags {
    use std::path::PathBuf;

    use ordinate_kernels_cuda::code::Target;

    xflags::xflags! {
        cmd xtask {
            /// Compiles every kernel variant ahead of time. Needs NVRTC, but no GPU.
            cmd build-kernels {
                /// Such as sm_90, or compute_90 for PTX. By default, all GPUs from 7.5 up.
                repeated --arch target: Target
                /// The folder to write; target/kernels by default.
                optional --out folder: PathBuf
                /// Only the variants whose names hold this, such as `sort` or `f32`.
                repeated --only part: String
            }
            /// Runs the linters, compiles the kernels and tests the Python package.
            /// Needs NVRTC, and a Python with the `dev` dependency group.
            cmd ci {}
            /// Packs tests, benchmarks, examples, kernels and the Python module into pack/, for a
            /// GPU machine that has no Rust toolchain.
            cmd pack {
                /// The GPU's architecture; sm_90 by default.
                repeated --arch target: Target
            }
            /// Packages the crates and the wheel, and uses each as an outside project would.
            /// Needs NVRTC, and a Python with the `dev` dependency group.
            cmd packages {
                /// The architectures to embed kernels for; sm_90 by default.
                repeated --arch target: Target
            }
        }
    }
}

fn main() -> anyhow::Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask lies in the workspace");
    let shell = Shell::new()?;
    shell.change_dir(root);
    match flags::Xtask::from_env_or_exit().subcommand {
        flags::XtaskCmd::BuildKernels(flags) => {
            let folder = flags.out.unwrap_or(root.join("target/kernels"));
            build_kernels::run(&flags.arch, &flags.only, &folder)
        }
        flags::XtaskCmd::Ci(_) => ci::run(&shell),
        flags::XtaskCmd::Packages(flags) => packages::run(&shell, &flags.arch),
        flags::XtaskCmd::Pack(flags) => pack::run(&shell, &flags.arch),
    }
}

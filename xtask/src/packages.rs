//! Uses the crates and the wheel from outside the workspace, as their users get them.

use std::path::Path;

use anyhow::{Context, Result};
use ordinate_kernels_cuda::code::Target;
use xshell::{Shell, cmd};

use crate::build_kernels;

const VERSION: &str = env!("CARGO_PKG_VERSION");
const CRATES: [&str; 7] = [
    "ordinate-storage",
    "ordinate-tensor",
    "ordinate-kernel-sources",
    "ordinate-kernels-cpu",
    "ordinate-kernels-cuda",
    "ordinate-blas",
    "ordinate",
];

pub fn run(shell: &Shell, targets: &[Target]) -> Result<()> {
    let root = shell.current_dir();
    // Everything is built below, from the very files that this packs.
    cmd!(shell, "cargo package --workspace --no-verify").run()?;
    let folder = root.join("target/packages");
    let outside = Outside { shell, folder: &folder };
    let mut patches = String::from("[patch.crates-io]\n");
    for name in CRATES {
        let (archive, unpacked) = (format!("{name}-{VERSION}.crate"), format!("{name}-{VERSION}"));
        shell.remove_path(folder.join(&unpacked))?;
        let into = shell.create_dir(&folder)?;
        cmd!(shell, "tar -xmf target/package/{archive} -C {into}").quiet().run()?;
        patches += &format!("{name} = {{ path = '../{unpacked}' }}\n");
    }

    for name in CRATES {
        let program = format!("use {} as _;\nfn main() {{}}\n", name.replace('-', "_"));
        outside.run(
            &format!("only-{name}"),
            &format!("{name} = '{VERSION}'\n{patches}"),
            &program,
        )?;
    }
    let readme = &programs(shell, "README.md")?[0];
    let bare =
        format!("ordinate = {{ version = '{VERSION}', default-features = false }}\n{patches}");
    outside.run("bare", &bare, readme)?;
    let url = format!("file://{}", root.display());
    outside.run("from-git", &format!("ordinate = {{ git = '{url}' }}"), readme)?;

    let neighbours = programs(shell, "docs/neighbours.md")?;
    let using = |library| {
        neighbours.iter().find(|text| text.contains(library)).context("the docs have a sample")
    };
    let with_candle = format!("anyhow = '1'\ncandle-core = '0.11'\n{bare}");
    outside.run("with-candle", &with_candle, using("candle_core")?)?;

    let kernels = root.join("target/kernels");
    let targets = if targets.is_empty() { &[Target::Cubin(90)] } else { targets };
    build_kernels::run(targets, &[], &kernels)?;
    let _embedded = shell.push_env("ORDINATE_EMBED_KERNELS", kernels);
    let with_cudarc = format!(
        "anyhow = '1'\ncudarc = {{ version = '0.19', default-features = false }}\n\
         ordinate = {{ version = '{VERSION}', features = ['cudarc'] }}\n{patches}"
    );
    outside.run("embedded", &with_cudarc, readme)?;
    outside.cargo("build", "with-cudarc", &with_cudarc, using("cudarc::")?)?;

    wheel(shell, &folder, &url)?;
    println!("On a GPU, run `embedded` and `with-cudarc` of {}/target/debug.", folder.display());
    Ok(())
}

/// The Rust samples of a page.
fn programs(shell: &Shell, page: &str) -> Result<Vec<String>> {
    let text = shell.read_file(page)?;
    let blocks = text.split("```").filter(|block| block.starts_with("rust"));
    Ok(blocks.filter_map(|block| Some(block.split_once('\n')?.1.to_owned())).collect())
}

/// Projects of one file that are no members of the workspace, and share a target folder.
struct Outside<'a> {
    shell: &'a Shell,
    folder: &'a Path,
}

impl Outside<'_> {
    fn run(&self, name: &str, dependencies: &str, program: &str) -> Result<()> {
        self.cargo("run", name, dependencies, program)
    }

    fn cargo(&self, verb: &str, name: &str, dependencies: &str, program: &str) -> Result<()> {
        let (shell, target) = (self.shell, self.folder.join("target"));
        shell.remove_path(self.folder.join(name))?;
        let _inside = shell.push_dir(shell.create_dir(self.folder.join(name))?);
        let package = format!("[workspace]\n[package]\nname = '{name}'\nedition = '2024'");
        shell.write_file("Cargo.toml", format!("{package}\n[dependencies]\n{dependencies}\n"))?;
        shell.write_file("src/main.rs", program)?;
        Ok(cmd!(shell, "cargo {verb} --quiet --target-dir {target}").run()?)
    }
}

/// Builds a wheel from the git URL, and runs it where no array library is installed.
fn wheel(shell: &Shell, folder: &Path, url: &str) -> Result<()> {
    let (wheels, environment) = (folder.join("wheels"), folder.join("environment"));
    shell.remove_path(&wheels)?;
    cmd!(shell, "python -m pip wheel --quiet --no-deps --wheel-dir {wheels} git+{url}").run()?;
    cmd!(shell, "python -m venv --clear {environment}").run()?;
    let (python, built) = (environment.join("bin/python"), shell.read_dir(wheels)?);
    cmd!(shell, "{python} -m pip install --quiet {built...}").run()?;
    Ok(cmd!(shell, "{python} -c 'import ordinate; print(ordinate.__version__)'").run()?)
}

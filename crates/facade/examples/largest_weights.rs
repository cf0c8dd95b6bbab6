//! Prints the largest weights of each row of a tensor, and the time taken to find them.
//!
//! `cargo run --release --example largest_weights -- model.safetensors wte.weight`

#![allow(missing_docs, reason = "xflags generates public items")]

use std::{
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
    process::ExitCode,
    time::{Duration, Instant},
};

use anyhow::{Context as _, Result, bail};
use ordinate::{Context, Device, Entry, Tensor, TensorFile, TopK, TopKOptions, with_element};

const TIMED_RUNS: usize = 10;
const SHOWN_ROWS: usize = 8;

xflags::xflags! {
    /// Prints the largest weights of each row of a tensor, and the time taken to find them.
    cmd largest-weights {
        /// A .safetensors or .npy file. Without one, the data is generated.
        optional file: PathBuf
        /// The tensor's name. The default is the file's largest tensor.
        optional tensor: String
        /// How many weights to keep of each row. The default is 5.
        optional -k, --keep k: usize
        /// Compares absolute values.
        optional --by-magnitude
        /// Prints every row, and not only the first few.
        optional --all
        /// cpu, cuda or cuda:N. The default is the first GPU, if there is one.
        optional --device device: Device
    }
}

fn main() -> ExitCode {
    let Err(error) = run(LargestWeights::from_env_or_exit()) else { return ExitCode::SUCCESS };
    if error.downcast_ref().is_some_and(|e: &io::Error| e.kind() == io::ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    eprintln!("error: {error}");
    ExitCode::FAILURE
}

fn run(flags: LargestWeights) -> Result<()> {
    let (name, weights) = match &flags.file {
        Some(path) => load(path, flags.tensor.as_deref())?,
        None => ("generated data".into(), generate()?),
    };
    let device = flags.device.unwrap_or_else(Device::best);
    let weights = weights.to(device)?;
    let row_len = weights.shape().last().copied().unwrap_or(1);
    let k = flags.keep.unwrap_or(row_len.min(5));
    let options = TopKOptions::dim(-1);
    let options = if flags.by_magnitude { options.by_magnitude() } else { options };

    // The first call loads kernels and starts threads, so it is not the one to time.
    let top = weights.topk(k, options.clone())?;
    let time = fastest(device, || weights.topk(k, options.clone()))?;

    let mut out = BufWriter::new(io::stdout().lock());
    writeln!(out, "{name}: {} {:?} on {device}", weights.dtype(), weights.shape())?;
    print_rows(&mut out, &top, k, if flags.all { usize::MAX } else { SHOWN_ROWS })?;
    let gigabytes = (weights.numel() * weights.dtype().size()) as f64 / 1e9;
    let speed = gigabytes / time.as_secs_f64();
    writeln!(out, "top {k} of each row in {time:.1?} ({speed:.1} GB/s, best of {TIMED_RUNS})")?;
    Ok(out.flush()?)
}

fn load(path: &Path, name: Option<&str>) -> Result<(String, Tensor)> {
    let file = TensorFile::open(path)?;
    let loadable = || file.entries().iter().filter(|entry| entry.dtype().is_some());
    let size = |entry: &&Entry| entry.shape().iter().product::<usize>();
    let name = name.or_else(|| loadable().max_by_key(size).map(Entry::name));
    let name = name.with_context(|| format!("{} has no tensor to load", path.display()))?;
    if file.entries().iter().all(|entry| entry.name() != name) {
        let lines: String =
            loadable().map(|entry| format!("\n  {} {:?}", entry.name(), entry.shape())).collect();
        bail!("{} has no tensor named {name:?}; choose one of:{lines}", path.display());
    }
    Ok((name.into(), file.load(name)?))
}

fn generate() -> Result<Tensor> {
    let (rows, columns) = (4096, 1024);
    let mut rng = fastrand::Rng::with_seed(0);
    let bell = |_| rng.f32() + rng.f32() + rng.f32() - 1.5;
    Ok(Tensor::from_vec((0..rows * columns).map(bell).collect(), &[rows, columns])?)
}

/// The shortest time from a call to the end of its work on the device.
fn fastest(device: Device, call: impl Fn() -> ordinate::Result<TopK>) -> Result<Duration> {
    let context = Context::current(device)?;
    let mut best = Duration::MAX;
    for _ in 0..TIMED_RUNS {
        context.synchronize()?;
        let start = Instant::now();
        call()?;
        context.synchronize()?;
        best = best.min(start.elapsed());
    }
    Ok(best)
}

/// Prints `value@column` pairs. All dims but the last count as rows.
fn print_rows(out: &mut impl Write, top: &TopK, k: usize, most: usize) -> Result<()> {
    let Some(rows) = top.values.numel().checked_div(k) else { return Ok(()) };
    let shown = |tensor: &Tensor| tensor.reshape(&[-1])?.narrow(0, 0, rows.min(most) * k);
    let columns = shown(&top.indices)?.to_vec::<i64>()?;
    let values: Vec<String> = with_element!(top.values.dtype(), T => {
        shown(&top.values)?.to_vec::<T>()?.iter().map(T::to_string).collect()
    });
    for (row, (values, columns)) in values.chunks(k).zip(columns.chunks(k)).enumerate() {
        write!(out, "row {row}:")?;
        for (value, column) in values.iter().zip(columns) {
            write!(out, " {value}@{column}")?;
        }
        writeln!(out)?;
    }
    if rows > most {
        writeln!(out, "... and {} more rows; --all prints them", rows - most)?;
    }
    Ok(())
}

//! Prints the median, the tail quantiles and the largest outliers of each tensor in a file, which
//! show where a quantizer should clip it.
//!
//! `cargo run --release --example calibrate -- model.safetensors`

#![allow(missing_docs, reason = "xflags generates public items")]

mod report;
mod source;

use std::{
    io::{self, Write},
    path::PathBuf,
    process::ExitCode,
    time::{Duration, Instant},
};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use ordinate::{Context, Device};
use report::Report;
use source::Source;

/// A shorter run shows no progress bar.
const LONG_RUN: Duration = Duration::from_millis(500);

xflags::xflags! {
    /// Prints the median, the tail quantiles and the largest outliers of each tensor in a file.
    cmd calibrate {
        /// A .safetensors or .npy file. Without one, the data is generated.
        optional file: PathBuf
        /// The names of the tensors to look at. The default is all of them.
        repeated tensor: String
        /// A quantile to print, from 0 to 1. The default is 0.99, 0.999 and 0.9999.
        repeated -q, --quantile q: f64
        /// How many outliers to print. The default is 3.
        optional -k, --keep k: usize
        /// Takes quantiles and outliers of the values, and not of their magnitudes.
        optional --signed
        /// Also prints the outliers of each tensor's first so many rows.
        optional --rows count: usize
        /// cpu, cuda or cuda:N. The default is the first GPU, if there is one.
        optional --device device: Device
    }
}

fn main() -> ExitCode {
    let Err(error) = run(Calibrate::from_env_or_exit()) else { return ExitCode::SUCCESS };
    if error.downcast_ref().is_some_and(|e: &io::Error| e.kind() == io::ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    eprintln!("error: {error}");
    ExitCode::FAILURE
}

fn run(flags: Calibrate) -> Result<()> {
    let device = flags.device.unwrap_or_else(Device::best);
    let source = Source::open(flags.file.as_deref(), &flags.tensor)?;
    let report = Report {
        quantiles: if flags.quantile.is_empty() {
            vec![0.99, 0.999, 0.9999]
        } else {
            flags.quantile
        },
        outliers: flags.keep.unwrap_or(3),
        by_magnitude: !flags.signed,
        rows: flags.rows.unwrap_or(0),
        label_width: source.items.iter().map(|item| item.label.len()).max().unwrap_or(0),
    };
    report.warm_up(device)?;
    let bytes = source.items.iter().map(|item| item.bytes).sum();
    let style = ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes}, {eta} left")?;
    let bar = ProgressBar::with_draw_target(Some(bytes), ProgressDrawTarget::hidden())
        .with_style(style)
        .with_finish(ProgressFinish::AndClear);

    let (mut out, mut selecting) = (io::stdout().lock(), Duration::ZERO);
    writeln!(out, "{}", report.heading())?;
    for item in &source.items {
        if bar.is_hidden() && bar.elapsed() > LONG_RUN {
            bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        let lines = if item.bytes == 0 {
            report.skipped(&item.label)
        } else {
            let tensor = source.load(item)?.to(device)?;
            Context::current(device)?.synchronize()?;
            let start = Instant::now();
            let lines = report.of(&item.label, &tensor)?;
            selecting += start.elapsed();
            lines
        };
        bar.suspend(|| writeln!(out, "{lines}"))?;
        bar.inc(item.bytes);
    }
    bar.finish_and_clear();
    let (megabytes, total) = (bytes as f64 / 1e6, bar.elapsed());
    Ok(writeln!(
        out,
        "{megabytes:.1} MB on {device}: {selecting:.1?} to select, {total:.1?} with loading"
    )?)
}

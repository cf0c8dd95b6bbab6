//! Compiles every variant for some targets, and reports what each kernel uses.

use std::{fmt::Write, fs, path::Path, time::Instant};

use anyhow::{Context, Result};
use ordinate_kernels_cuda::code::{Nvrtc, Target, Variant, read_code, write_code};
use rayon::prelude::*;

/// Machine code for Turing to Hopper, and PTX for what came after.
const EVERY_GPU: &[Target] =
    &[Target::Cubin(75), Target::Cubin(80), Target::Cubin(90), Target::Ptx(90)];

pub fn run(targets: &[Target], only: &[String], folder: &Path) -> Result<()> {
    let targets = if targets.is_empty() { EVERY_GPU } else { targets };
    let started = Instant::now();
    let mut variants = Variant::all();
    variants.retain(|variant| {
        only.is_empty() || only.iter().any(|part| variant.to_string().contains(part))
    });
    let wanted: Vec<_> = targets
        .iter()
        .flat_map(|&target| variants.iter().map(move |&variant| (variant, target)))
        .collect();
    let missing: Vec<_> = wanted
        .iter()
        .filter(|(variant, target)| read_code(&folder.join(variant.file_name(*target))).is_none())
        .collect();
    missing
        .par_iter()
        .with_max_len(1)
        .try_for_each(|&&(variant, target)| build(variant, target, folder))?;
    remove_outdated(folder)?;
    let (built, seconds) = (missing.len(), started.elapsed().as_secs_f32());
    println!(
        "{built} compiled in {seconds:.0} s and {} unchanged, in {}",
        wanted.len() - built,
        folder.display()
    );
    Ok(())
}

fn build(variant: Variant, target: Target, folder: &Path) -> Result<()> {
    let compiled = Nvrtc::load()?.compile(variant, target)?;
    write_code(folder, &variant.file_name(target), &compiled.image)
        .with_context(|| format!("writing to {}", folder.display()))?;
    print!(
        "{variant} for {target}, {} KiB\n{}",
        compiled.image.len() / 1024,
        report(&compiled.log)
    );
    Ok(())
}

/// Removes code that this command built from other sources, so that it is not embedded.
fn remove_outdated(folder: &Path) -> Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        let [stem, _, target, _] = name.split('.').collect::<Vec<_>>()[..] else { continue };
        let variant = Variant::all().into_iter().find(|variant| variant.to_string() == stem);
        if variant
            .zip(target.parse().ok())
            .is_some_and(|(variant, target)| variant.file_name(target) != name)
        {
            fs::remove_file(entry.path())?;
        }
    }
    Ok(())
}

/// The registers and spills of each kernel, and any warnings.
fn report(log: &str) -> String {
    let before =
        |line: &str, word| Some(line.split_once(word)?.0.split_whitespace().last()?.to_owned());
    let (mut report, mut kernel, mut spilled) = (String::new(), "", None);
    for line in log.lines() {
        if line.contains("Compiling entry function") {
            (kernel, spilled) = (line.split('\'').nth(1).unwrap_or_default(), None);
        } else if let Some(bytes) = before(line, "bytes spill stores") {
            spilled.get_or_insert(bytes);
        } else if let Some(registers) = before(line, "registers") {
            let spilled = spilled.as_deref().unwrap_or("0");
            let _ = writeln!(
                report,
                "  {kernel:<16} {registers:>3} registers, {spilled} bytes spilled"
            );
        } else if !line.starts_with("ptxas info") && !line.trim().is_empty() {
            let _ = writeln!(report, "  {line}");
        }
    }
    report
}

#[cfg(test)]
mod tests {
    #[test]
    fn reports_registers_spills_and_warnings() {
        let log = "a.cu(1): warning: unused\n\
            ptxas info    : Compiling entry function 'topk_block' for 'sm_90'\n\
            ptxas info    : Function properties for topk_block\n\
            ptxas         .     8 bytes stack frame, 4 bytes spill stores, 12 bytes spill loads\n\
            ptxas info    : Used 64 registers, used 1 barriers\n";
        assert_eq!(
            super::report(log),
            "  a.cu(1): warning: unused\n  topk_block        64 registers, 4 bytes spilled\n"
        );
    }
}

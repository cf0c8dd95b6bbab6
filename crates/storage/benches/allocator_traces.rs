//! Replays allocation traces on the first GPU and prints the peak memory of each.
//!
//! With `--print` it writes out the traces instead, for benches/allocator_torch.py to replay on PyTorch.

#[path = "../src/allocator/tests/traces.rs"]
mod traces;

use std::{collections::HashMap, time::Instant};

use ordinate_storage::{Context, Device, DeviceAllocator, Result, Storage};

fn main() -> Result<()> {
    if std::env::args().any(|argument| argument == "--print") {
        for (name, trace) in traces::all() {
            trace.iter().for_each(|(slot, bytes)| println!("{name},{slot},{bytes}"));
        }
        return Ok(());
    }
    let Some(&gpu) = Device::gpus().first() else {
        println!("The allocation traces need an NVIDIA GPU, and there is none.");
        return Ok(());
    };
    let (context, allocator) = (Context::current(gpu)?, DeviceAllocator::of(gpu)?);
    println!("| trace | peak in use, MiB | peak reserved, MiB | ratio | ms | ms again |");
    println!("| --- | --- | --- | --- | --- | --- |");
    for (name, trace) in traces::all() {
        allocator.empty_cache()?;
        allocator.reset_peaks()?;
        let first = replay(&context, &trace)?;
        let stats = allocator.stats()?;
        let (used, reserved) = (stats.peak_in_use >> 20, stats.peak_reserved >> 20);
        let (ratio, again) = (reserved as f64 / used as f64, replay(&context, &trace)?);
        println!("| {name} | {used} | {reserved} | {ratio:.2} | {first:.1} | {again:.1} |");
    }
    Ok(())
}

/// Returns the milliseconds taken.
fn replay(context: &Context, trace: &traces::Trace) -> Result<f64> {
    let start = Instant::now();
    let mut slots = HashMap::new();
    for &(slot, bytes) in trace {
        // SAFETY: the contents are never read.
        slots.insert(slot, unsafe { Storage::uninit(context, bytes as usize) }?);
    }
    Ok(start.elapsed().as_secs_f64() * 1e3)
}

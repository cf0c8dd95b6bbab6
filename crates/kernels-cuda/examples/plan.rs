//! Shows the strategy for a top-k of f32 rows, and runs it if there is a GPU.
//!
//! `cargo run -p ordinate-kernels-cuda --example plan -- ROWS LEN K`

use anyhow::{Result, bail};
use ordinate_kernels_cuda::{TopKProblem, TopKStrategy, topk};
use ordinate_storage::{Context, Device, DeviceLimits, Storage, StorageMut, StorageRef, copy};
use ordinate_tensor::{DType, Layout, Order, RawTensor, TopKSpec, Windows};

const H100: DeviceLimits = DeviceLimits {
    compute_capability: (9, 0),
    multiprocessors: 132,
    threads_per_multiprocessor: 2048,
    shared_bytes_per_block: 227 << 10,
    shared_bytes_per_multiprocessor: 228 << 10,
    l2_bytes: 50 << 20,
};

fn main() -> Result<()> {
    let numbers =
        std::env::args().skip(1).map(|number| number.parse()).collect::<Result<Vec<usize>, _>>()?;
    let (rows, len, k) = match numbers[..] {
        [] => (64, 151_936, 50),
        [rows, len, k] if rows > 0 && (1..=len).contains(&k) => (rows, len, k),
        _ => bail!("give ROWS LEN K, all positive, with K at most LEN"),
    };
    let problem = TopKProblem {
        rows: rows as u64,
        len: len as u64,
        k: k as u64,
        width: 4,
        sorted: true,
        dense: true,
        adjacent_rows: 1,
    };
    println!("on an H100: {:?}", TopKStrategy::choose(&problem, &H100));

    let Some(&gpu) = Device::gpus().first() else { return Ok(()) };
    let context = Context::current(gpu)?;
    let (input, output) =
        (Layout::contiguous("plan", &[rows, len])?, Layout::contiguous("plan", &[rows, k])?);
    let mut scores = Storage::zeroed(&context, input.storage_bytes("plan", 4)?)?;
    let mut best = Storage::zeroed(&context, output.storage_bytes("plan", 4)?)?;
    let waves: Vec<f32> = (0..input.numel()).map(|at| (at as f32).sin()).collect();
    copy(&context, scores.as_mut(), StorageRef::from_slice(bytemuck::cast_slice(&waves)))?;
    // SAFETY: both storages are initialised, and neither dtype is bool.
    let (input, output) = unsafe {
        (
            RawTensor::new("plan", scores.as_ref(), DType::F32, input)?,
            RawTensor::new("plan", best.as_mut(), DType::I32, output)?,
        )
    };
    let largest = Order { descending: true, ..Order::default() };
    let spec = TopKSpec::new(input, k, -1, largest, true, Windows::default())?;
    topk(&context, spec.into_request(None, Some(output))?)?;

    let mut positions = vec![0i32; rows * k];
    copy(
        &context,
        StorageMut::from_slice(bytemuck::cast_slice_mut(&mut positions)),
        best.as_ref(),
    )?;
    println!("on {gpu}, row 0 peaks at {:?}", &positions[..k.min(8)]);
    Ok(())
}

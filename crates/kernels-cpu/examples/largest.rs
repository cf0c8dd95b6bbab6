//! Finds the largest magnitudes among 16M floats, and prints how long that took.

use std::time::Instant;

use ordinate_kernels_cpu::{Order, num_threads, topk_of_slice};

fn main() -> ordinate_tensor::Result<()> {
    let mut random = fastrand::Rng::with_seed(0);
    let samples: Vec<f32> = (0..1 << 24).map(|_| (random.f32() * 3.0).tan()).collect();

    let start = Instant::now();
    let order = Order { descending: true, by_magnitude: true };
    let (values, indices) = topk_of_slice(&samples, 5, order)?;
    let elapsed = start.elapsed();

    for (value, index) in values.iter().zip(&indices) {
        println!("{index:>9}  {value}");
    }
    println!("{} elements in {elapsed:.1?} on {} threads", samples.len(), num_threads());
    Ok(())
}

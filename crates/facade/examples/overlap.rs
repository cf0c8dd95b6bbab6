//! Uploads batches on one stream while another selects from the earlier ones, and compares the
//! time with that of each job alone. The streams are ordered without any event in this program.

use std::time::Instant;

use ordinate::{Device, Result, Stream, Tensor};

const BATCHES: usize = 48;
const SHAPE: [usize; 2] = [64, 131_072];
const K: usize = 1000;

fn main() -> Result<()> {
    let Some(&gpu) = Device::gpus().first() else {
        println!("This example needs an NVIDIA GPU, and there is none.");
        return Ok(());
    };
    let (copying, computing) = (Stream::new(gpu)?, Stream::new(gpu)?);
    let mut random = fastrand::Rng::with_seed(0);
    let scores = (0..SHAPE[0] * SHAPE[1]).map(|_| random.f32()).collect();
    let on_host = Tensor::from_vec(scores, &SHAPE)?.to_pinned()?;

    let upload = || copying.enter(|| on_host.to(gpu));
    let select = |batch: &Tensor, times: usize| {
        computing.enter(|| (0..times).try_for_each(|_| batch.topk(K, -1).map(drop)))
    };
    // The best of four runs over all batches, in milliseconds. The first one fills the caches.
    let time = |step: &dyn Fn() -> Result<()>| {
        (0..4).try_fold(f64::INFINITY, |best, _| -> Result<f64> {
            let start = Instant::now();
            (0..BATCHES).try_for_each(|_| step())?;
            copying.synchronize()?;
            computing.synchronize()?;
            Ok(best.min(start.elapsed().as_secs_f64() * 1e3))
        })
    };

    let resident = upload()?;
    let uploads = time(&|| upload().map(drop))?;
    // Overlap matters most when the two jobs are as long, and one selection is much the quicker.
    let repeats = (uploads / time(&|| select(&resident, 1))?).ceil() as usize;
    let selections = time(&|| select(&resident, repeats))?;
    let both = time(&|| select(&upload()?, repeats))?;

    println!("{BATCHES} batches of {SHAPE:?} f32, and the top {K} of each row {repeats} times");
    println!("uploads alone     {uploads:6.1} ms");
    println!("selections alone  {selections:6.1} ms");
    println!(
        "both              {both:6.1} ms, {:.2} times the longer",
        both / uploads.max(selections)
    );
    Ok(())
}

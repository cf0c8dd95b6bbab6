//! Draws a token from each row of a batch of logits, step after step, wholly on the device. The
//! host waits only once, for the tokens of all steps.

mod sampler;

use std::time::Instant;

use ordinate::{DType, Device, Result, Tensor};
use sampler::Sampler;

const ROWS: usize = 64;
const VOCABULARY: usize = 151_936;
const STEPS: u64 = 100;

fn main() -> Result<()> {
    let device = Device::best();
    let sampler = Sampler { top_k: 50, top_p: 0.9, temperature: 0.8 };
    let logits = Tensor::randn(&[ROWS, VOCABULARY], 0, DType::BF16, device)?.mul(3)?;
    let generate = || {
        let step =
            |seed| sampler.sample(&logits, &Tensor::rand(&[ROWS, 1], seed, DType::F32, device)?);
        let steps = (1..=STEPS).map(step).collect::<Result<Vec<_>>>()?;
        Tensor::cat(&steps, 1)?.to(Device::Cpu)
    };

    // The first run loads the kernels.
    generate()?;
    let start = Instant::now();
    let tokens = generate()?;
    let micros = start.elapsed().as_secs_f64() * 1e6 / STEPS as f64;

    println!("{sampler:?} over {ROWS} rows of {VOCABULARY} bf16 logits on {device}");
    println!("{micros:.0} us a step; the first row drew {:?}", &tokens.as_slice::<i64>()?[..8]);
    Ok(())
}

use std::thread;

use ordinate::{Data, Device, Graph, Result, SolveOptions, Stream, Tensor, TensorBase};

use super::reference::Host;
use crate::support::on;

const GPU: Device = Device::Cuda(0);
/// Too large for our own kernels, so that both libraries work.
const SIZE: usize = 260;

fn diagonal(value: f64) -> Result<Tensor> {
    let matrix = Host::from_fn(&[], [SIZE; 2], |_, row, column| value * f64::from(row == column));
    on(GPU, &matrix.elements, &matrix.shape)
}

/// A³ / A, without a wait.
fn square(a: &TensorBase<impl Data>) -> Result<Tensor> {
    let cube = a.mm(a)?.mm(a)?;
    Ok(cube.lu_solve_ex(&a.lu_factor_ex()?.values, SolveOptions::default())?.values)
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_threads_share_handles_across_streams() -> Result<()> {
    let work = |value: f64, stream: Stream| -> Result<()> {
        let (a, wanted) = (diagonal(value)?, diagonal(value * value)?.to_vec::<f64>()?);
        for _ in 0..8 {
            assert!(stream.enter(|| square(&a))?.to_vec::<f64>()? == wanted);
        }
        Ok(())
    };
    let shared = Stream::new(GPU)?;
    let streams = [shared.clone(), shared, Stream::new(GPU)?];
    thread::scope(|scope| {
        let spawn = |(stream, value)| scope.spawn(move || work(value, stream));
        let threads: Vec<_> = streams.into_iter().zip([2.0, 4.0, 8.0]).map(spawn).collect();
        threads.into_iter().try_for_each(|thread| thread.join().unwrap())
    })
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_graphs_capture_both_libraries() -> Result<()> {
    let mut graph =
        Graph::capture(GPU, vec![diagonal(2.0)?], &[], |inputs| Ok(vec![square(&inputs[0])?]))?;
    for value in [4.0, 0.5] {
        graph.inputs()?[0].copy_from(&diagonal(value)?)?;
        assert!(graph.replay()?[0].to_vec::<f64>()? == diagonal(value * value)?.to_vec::<f64>()?);
    }
    Ok(())
}

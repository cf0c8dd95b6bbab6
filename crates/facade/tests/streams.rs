//! Tensors across streams, pinned memory and graphs.
#![cfg(feature = "cuda")]

use ordinate::{storage::StorageError, *};

const GPU: Device = Device::Cuda(0);

fn counting(shape: &[usize], from: i32) -> Result<Tensor> {
    Tensor::from_vec((from..).take(shape.iter().product()).collect(), shape)
}

fn transfers_reach_any_view(device: Device) -> Result<()> {
    for (from, to) in [(Device::Cpu, device), (device, Device::Cpu), (device, device)] {
        let mut matrix = Tensor::zeros(&[3, 2], DType::I32, to)?;
        let (row, column) = (counting(&[2], 1)?.to(from)?, counting(&[3], 7)?.to(from)?);
        matrix.view_mut()?.select(1, 1)?.transfer_from(&column.flip(0)?)?;
        matrix.view_mut()?.select(0, 1)?.transfer_from(&row)?;
        matrix
            .view_mut()?
            .select(0, 2)?
            .narrow(0, 2, 0)?
            .transfer_from(&row.clone().narrow(0, 0, 0)?)?;
        assert_eq!(matrix.to_pinned()?.to_vec::<i32>()?, [0, 9, 1, 2, 0, 7]);
        let error = matrix.view_mut()?.transfer_from(&row).unwrap_err();
        assert!(matches!(error.fault(), Some(Fault::Shape { .. })), "{error}");
    }
    Ok(())
}

#[test]
fn transfers_on_the_cpu() -> Result<()> {
    transfers_reach_any_view(Device::Cpu)
}

#[test]
#[ignore = "needs a GPU"]
fn transfers_on_a_gpu() -> Result<()> {
    transfers_reach_any_view(GPU)
}

#[test]
fn a_graph_needs_a_gpu() {
    let result = Graph::capture(Device::Cpu, Vec::new(), &[], |_| Ok(Vec::new()));
    assert!(matches!(result, Err(Error::Storage(StorageError::NotAGpu { .. }))));
}

#[test]
#[ignore = "needs a GPU"]
fn a_pipeline_over_three_streams_needs_no_events() -> Result<()> {
    let [uploading, selecting, downloading] =
        [Stream::new(GPU)?, Stream::new(GPU)?, Stream::new(GPU)?];
    let mut staging = Tensor::zeros_pinned(&[16, 1 << 18], DType::I32)?;
    assert!(staging.is_pinned());
    let mut results = Vec::new();
    for round in 0..20 {
        // The last upload may still be reading these rows.
        staging.view_mut()?.select(1, 5)?.fill(round)?;
        let batch = uploading.enter(|| staging.to(GPU))?;
        let best = selecting.enter(|| batch.topk_values(1, 1))?;
        results.push(downloading.enter(|| best.to_pinned())?);
    }
    for (round, result) in (0..).zip(results) {
        assert_eq!(result.to_vec::<i32>()?, [round; 16]);
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn record_stream_needs_the_tensors_own_device() -> Result<()> {
    let (stream, on_cpu) = (Stream::new(GPU)?, counting(&[8], 0)?);
    on_cpu.to(GPU)?.narrow(0, 3, 2)?.record_stream(&stream)?;
    let result = on_cpu.record_stream(&stream);
    assert!(matches!(result, Err(Error::Storage(StorageError::WrongDevice { .. }))));
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_replayed_topk_follows_its_input() -> Result<()> {
    let mut random = fastrand::Rng::with_seed(1);
    for (shape, k) in [([64, 100], 5), ([4, 150_000], 50), ([1, 1 << 22], 5000)] {
        let input = Tensor::zeros(&shape, DType::I32, GPU)?;
        let mut graph = Graph::capture(GPU, vec![input], &[], |inputs| {
            let TopK { values, indices } = inputs[0].topk(k, 1)?;
            Ok(vec![values, indices])
        })?;
        for stream in [Stream::new(GPU)?, Stream::new(GPU)?] {
            let elements = (0..shape[0] * shape[1]).map(|_| random.i32(..)).collect();
            let next = Tensor::from_vec(elements, &shape)?;
            graph.inputs()?[0].transfer_from(&next)?;
            let (outputs, wanted) = (stream.enter(|| graph.replay())?, next.topk(k, 1)?);
            assert_eq!(outputs[0].to_vec::<i32>()?, wanted.values.to_vec::<i32>()?);
            assert_eq!(outputs[1].to_vec::<i64>()?, wanted.indices.to_vec::<i64>()?);
        }
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_replay_changes_no_tensor_outside_its_graph() -> Result<()> {
    let (state, mut weights) = (counting(&[3], 0)?.to(GPU)?, counting(&[3], 10)?.to(GPU)?);
    let mut graph = Graph::capture(GPU, vec![state.clone()], &[&weights], |inputs| {
        let before = inputs[0].contiguous()?;
        inputs[0].copy_from(&weights)?;
        Ok(vec![before.clone(), before, weights.clone()])
    })?;
    weights.view_mut()?.fill(-1)?;
    for before in [[0, 1, 2], [10, 11, 12]] {
        let outputs: Result<Vec<_>> = graph.replay()?.iter().map(|t| t.to_vec::<i32>()).collect();
        assert_eq!(outputs?, [before, before, [10, 11, 12]]);
    }
    assert_eq!(state.to_vec::<i32>()?, [0, 1, 2]);

    let mut undeclared = Graph::capture(GPU, Vec::new(), &[], |_| Ok(vec![state.clone()]))?;
    assert!(matches!(undeclared.replay(), Err(Error::Storage(StorageError::NotLent { .. }))));
    let reading = Graph::capture(GPU, Vec::new(), &[&state], |_| Ok(vec![state.to(Device::Cpu)?]));
    assert!(matches!(reading, Err(Error::Storage(StorageError::NotCapturable { .. }))));
    Ok(())
}

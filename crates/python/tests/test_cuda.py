"""Streams, graphs and memory that are shared with PyTorch."""

import gc
from concurrent.futures import ThreadPoolExecutor

import ordinate
import pytest
import torch
from reference import assert_same, expected

pytestmark = pytest.mark.gpu

# Short rows, a few long ones, and a k too large for one block.
PROBLEMS = [((512, 256), 8), ((2, 500_000), 50), ((1, 1_000_000), 20_000)]
DELAY_CYCLES = 200_000_000


@pytest.mark.parametrize(("shape", "k"), PROBLEMS)
def test_work_goes_to_the_current_stream(shape, k):
    x, late = torch.randn(shape, device="cuda"), torch.zeros(shape, device="cuda")
    ordinate.topk(x, k)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(DELAY_CYCLES)
        top = ordinate.topk(late.copy_(x), k)
    torch.cuda.synchronize()
    assert_same(top, expected(x, k))


@pytest.mark.parametrize(("shape", "k"), PROBLEMS)
def test_a_warm_call_does_not_wait(shape, k):
    x = torch.randn(shape, device="cuda")
    ordinate.topk(x, k)
    torch.cuda._sleep(5 * DELAY_CYCLES)
    asleep = torch.cuda.current_stream().record_event()
    ordinate.topk(x, k)
    assert not asleep.query()


@pytest.mark.parametrize(("shape", "k"), PROBLEMS)
def test_graph_capture(shape, k):
    x, graph = torch.randn(shape, device="cuda"), torch.cuda.CUDAGraph()
    lengths = torch.full(shape[:1], shape[1], device="cuda")
    ordinate.topk(x, k, lengths=lengths)
    with torch.cuda.graph(graph):
        top = ordinate.topk(x, k, lengths=lengths)
    for length in (shape[1], shape[1] // 2, shape[1]):
        x.normal_()
        lengths.fill_(length)
        graph.replay()
        assert_same(top, expected(x[:, :length], k))


def test_record_stream_protects_a_result():
    x, side = torch.randn(64, 1000, device="cuda"), torch.cuda.Stream()
    values = ordinate.topk(x, 100).values
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        torch.cuda._sleep(5 * DELAY_CYCLES)
        copied = values.clone()
    values.record_stream(side)
    address = values.data_ptr()
    del values
    others = [torch.empty(64, 100, device="cuda") for _ in range(20)]
    assert address not in [other.data_ptr() for other in others]
    side.synchronize()
    assert_same([copied], expected(x, 100)[:1])


@pytest.mark.parametrize("dtype", [torch.int8, torch.bfloat16, torch.float32, torch.float64])
@pytest.mark.parametrize("shape", [(1, 1 << 24), (16, 1 << 20)])
@pytest.mark.parametrize("sorted", [True, False])
def test_scratch_is_small_and_is_returned(dtype, shape, sorted):
    x = (30 * torch.randn(shape, device="cuda")).to(dtype)
    for k in (50, 1000, shape[1] // 100):
        out = ordinate.topk(x, k, sorted=sorted)
        gc.collect()
        before = torch.cuda.memory_allocated()
        torch.cuda.reset_peak_memory_stats()
        ordinate.topk(x, k, sorted=sorted, out=out)
        assert torch.cuda.max_memory_allocated() - before < x.nbytes / 4, k
        assert torch.cuda.memory_allocated() == before


def test_scratch_comes_from_pytorch_and_can_run_out():
    x = torch.randn(1 << 26, device="cuda")
    out = ordinate.topk(x, len(x))
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(1e-6)
    try:
        with pytest.raises(torch.OutOfMemoryError):
            ordinate.topk(x, len(x), out=out)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert ordinate.topk(x, 1).values == x.max()


def test_threads_with_streams_of_their_own():
    x = torch.randn(4, 300_000, device="cuda")
    torch.cuda.synchronize()

    def select(k):
        with torch.cuda.stream(torch.cuda.Stream()):
            return [tensor.cpu() for tensor in ordinate.topk(x, k)]

    ks = [1, 10, 100, 1000] * 2
    with ThreadPoolExecutor(4) as pool:
        for k, top in zip(ks, pool.map(select, ks), strict=True):
            assert_same(top, expected(x, k))

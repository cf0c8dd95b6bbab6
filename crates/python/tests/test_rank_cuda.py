"""Rank selection takes little of PyTorch's memory, and never waits for the host."""

import ordinate
import pytest
import torch
from reference import assert_same

pytestmark = pytest.mark.gpu

CALLS = {
    "kthvalue": lambda x, k: ordinate.kthvalue(x, k, lengths=2 * k),
    "median": lambda x, k: ordinate.median(x, -1),
    "whole median": lambda x, k: [ordinate.nanmedian(x[:, 1:])],
    "quantiles": lambda x, k: [ordinate.quantile(x, [0.01, 0.5, 0.99], -1)],
    "many quantiles": lambda x, k: [ordinate.nanquantile(x, [q / 200 for q in range(200)], -1)],
    "q on the device": lambda x, k: [ordinate.quantile(x, k[:2] / 2**20, -1)],
    "mode": lambda x, k: ordinate.mode(x),
}


@pytest.mark.parametrize("shape", [(1000, 25), (100, 3000), (40, 50_000), (2, 1_000_000)])
@pytest.mark.parametrize("name", CALLS)
def test_a_captured_call_follows_its_data(name, shape):
    call, graph = CALLS[name], torch.cuda.CUDAGraph()
    x, k = torch.randn(shape, device="cuda"), torch.full(shape[:1], 5, device="cuda")
    call(x, k)
    with torch.cuda.graph(graph):
        found = call(x, k)
    # Which kernels have work to do depends on the data, so the device must decide that.
    for fill in (x.normal_, lambda: x.random_(7), x.zero_, x.normal_):
        fill()
        k.random_(1, shape[1])
        graph.replay()
        assert_same(found, call(x.cpu(), k.cpu()))


def test_q_is_read_on_the_device():
    x = torch.arange(11, device="cuda")
    q = torch.tensor([0.7, -0.1, 1, 1.5, torch.nan], device="cuda")
    found = ordinate.quantile(x, q, interpolation="lower")
    assert found.nan_to_num(-1).tolist() == [7, -1, 10, -1, -1]
    with pytest.raises(TypeError, match="`q` is i64"):
        ordinate.quantile(x, x)


@pytest.mark.parametrize("shape", [(1, 1 << 24), (4096, 4096)])
def test_many_quantiles_take_the_scratch_of_a_sort_of_values(shape):
    x = torch.randn(shape, device="cuda").round()
    q = [place / 100 for place in range(101)]
    before = torch.cuda.memory_allocated()
    torch.cuda.reset_peak_memory_stats()
    found = ordinate.quantile(x, q, -1)
    assert torch.cuda.max_memory_allocated() - before < 3 * x.nbytes
    # Over a third of the elements are zeros, of both signs.
    assert found.cpu().view(torch.int32).equal(ordinate.quantile(x.cpu(), q, -1).view(torch.int32))


@pytest.mark.parametrize("dtype", [torch.uint8, torch.bfloat16, torch.float32, torch.float64])
@pytest.mark.parametrize("shape", [(1, 1 << 25), (16, 1 << 21)])
def test_scratch_for_one_rank_is_small_and_is_returned(dtype, shape):
    x = (100 * torch.rand(shape, device="cuda")).to(dtype)
    gapped = x.view(-1, 4096)[:, :4000]
    before = torch.cuda.memory_allocated()
    for name, call in {
        "kthvalue": lambda: ordinate.kthvalue(x, shape[1] // 10),
        "median": lambda: ordinate.median(x, -1),
        "whole median": lambda: ordinate.median(gapped),
        "quantile": lambda: ordinate.quantile(x, 0.995, -1),
    }.items():
        torch.cuda.reset_peak_memory_stats()
        call()
        assert torch.cuda.max_memory_allocated() - before < x.nbytes / 4, name
        assert torch.cuda.memory_allocated() == before

"""Scans and softmax, against PyTorch."""

import numpy as np
import ordinate
import pytest
import torch
from reference import assert_same


@pytest.mark.parametrize("name", ["cumsum", "cumprod", "cummax", "cummin"])
@pytest.mark.parametrize("dtype", [torch.bool, torch.int16, torch.float32, torch.float64])
@pytest.mark.parametrize("dim", [0, 1, -1])
def test_scans_are_pytorchs(device, name, dtype, dim):
    x = (torch.randint(0, 2, (6, 21, 500)) * 2 - 1).to(dtype).transpose(0, 1)
    found, wanted = getattr(ordinate, name)(x.to(device), dim), getattr(torch, name)(x, dim)
    if isinstance(wanted, tuple):
        assert isinstance(found, ordinate.Running)
        assert_same(found, wanted)
    else:
        assert_same([found], [wanted])


def test_nans_and_ties_are_pytorchs(device):
    x = torch.randint(-3, 3, (50, 300)).float()
    x[torch.rand(x.shape) < 0.005] = torch.nan
    for name in ("cummax", "cummin"):
        assert_same(getattr(ordinate, name)(x.to(device), 1), getattr(torch, name)(x, 1))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
@pytest.mark.parametrize(("shape", "dim"), [((9, 5), 1), ((7, 1000), -1), ((300, 70), 0)])
def test_softmax_is_pytorchs(device, dtype, shape, dim):
    x = (5 * torch.randn(shape, device=device)).to(dtype)
    torch.testing.assert_close(ordinate.softmax(x, dim), torch.softmax(x.double(), dim).to(dtype))
    wanted = torch.softmax(x, dim, torch.float32)
    torch.testing.assert_close(ordinate.softmax(x, dim, torch.float32), wanted)


def test_options_outputs_and_in_place(device):
    x = torch.randint(0, 9, (5, 300), dtype=torch.int32, device=device)
    sums, out = x.cumsum(1, dtype=torch.int32), torch.empty(300, 5, device=device).T
    assert ordinate.cumsum(x, 1, exclusive=True, dtype=torch.float32, out=out) is out
    assert torch.equal(out, (sums - x).float())
    assert ordinate.cummin(x, 0, index_dtype=torch.int32).indices.dtype == torch.int32
    version = x._version
    assert ordinate.cumsum_(x, 1) is x and torch.equal(x, sums) and x._version > version
    with pytest.raises(ValueError, match="cumsum"):
        ordinate.cumsum_(x[:1].expand(5, 300), 1)
    with pytest.raises(TypeError, match="softmax"):
        ordinate.softmax(x, 1)


def test_any_byte_but_0_is_true(device):
    flags = torch.tensor([0, 7, 1, 0, 2], dtype=torch.uint8, device=device).view(torch.bool)
    assert ordinate.cumsum(flags, 0).tolist() == [0, 1, 2, 2, 3]
    assert ordinate.cummax(flags, 0).indices.tolist() == [0, 1, 2, 2, 4]


def test_numpy():
    x = np.arange(12, dtype=np.uint8).reshape(3, 4)[::-1]
    np.testing.assert_array_equal(ordinate.cumsum(x, 0), x.cumsum(0))
    wanted = np.maximum.accumulate(x, 0)
    np.testing.assert_array_equal(ordinate.cummax_(x, 0), wanted)


@pytest.mark.gpu
@pytest.mark.parametrize("name", ["cumsum", "softmax"])
def test_a_graph_replays_the_same_bits(name):
    x, graph = torch.randn(3, 2_000_000, device="cuda"), torch.cuda.CUDAGraph()
    function = getattr(ordinate, name)
    function(x, 1)
    with torch.cuda.graph(graph):
        found = function(x, 1)
    for _ in range(3):
        x.normal_()
        graph.replay()
        assert_same([found], [function(x, 1)])

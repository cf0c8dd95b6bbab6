"""Reductions, against PyTorch."""

import inspect
import math

import numpy as np
import ordinate
import pytest
import torch
from torch.testing import assert_close


def turned(device, dtype=torch.float32):
    return (3 * torch.randn(21, 6, 300)).to(dtype).to(device).transpose(0, 1)


@pytest.mark.parametrize("dim", [0, -1, (0, 2), None])
@pytest.mark.parametrize("keepdim", [False, True])
def test_arguments_and_results_are_pytorchs(device, dim, keepdim):
    x = turned(device, torch.float64)
    x[0, 0, 0] = math.nan
    for name in ["sum", "nansum", "mean", "nanmean", "var", "std", "amax", "amin", "any", "all"]:
        wanted = getattr(torch, name)(x, dim=dim, keepdim=keepdim)
        assert_close(getattr(ordinate, name)(x, dim, keepdim=keepdim), wanted, equal_nan=True)
    for p in [0, 1, 2, 2.5, -1, math.inf, -math.inf]:
        wanted = torch.linalg.vector_norm(x[1:], p, dim, keepdim)
        assert_close(ordinate.norm(x[1:], p, dim, keepdim), wanted)


@pytest.mark.parametrize("dtype", [torch.int8, torch.bfloat16])
def test_extremes_are_the_first(device, dtype):
    x = turned(device, dtype)
    for name in ["max", "min"]:
        found = getattr(ordinate, name)(x, 2)
        assert isinstance(found, ordinate.Selected)
        assert_close(tuple(found), tuple(getattr(torch, name)(x.cpu(), 2)), check_device=False)
        assert_close(getattr(ordinate, name)(x), getattr(torch, name)(x))
        first = getattr(torch, f"arg{name}")(x.cpu()).item()
        assert getattr(ordinate, f"arg{name}")(x, index_dtype=torch.int32).item() == first


def test_dtypes_corrections_and_outputs(device):
    x, counts = turned(device), turned(device, torch.int16)
    assert_close(ordinate.prod(counts, 0), counts.prod(0))
    assert_close(ordinate.mean(counts, 1, dtype=torch.float32), counts.mean(1, dtype=torch.float32))
    assert_close(ordinate.var(x, 1, correction=2), x.var(1, correction=2))
    assert_close(ordinate.std(x, 1, False, True), x.std(1, False, True))
    assert_close(ordinate.var(x[0, :2, :2], False), x[0, :2, :2].var(False))
    assert_close(ordinate.norm(x, "fro"), x.double().norm().float())
    out = torch.empty(21, 6, dtype=torch.int64, device=device).T
    assert ordinate.sum(counts, 2, out=out) is out
    assert_close(out, counts.sum(2))
    assert ordinate.max(x, 2, out=(None, out)).indices is out
    assert_close(out, x.argmax(2))


def test_pytorchs_other_forms(device):
    x, two = turned(device, torch.uint8), torch.tensor(2, dtype=torch.uint8, device=device)
    assert_close(ordinate.max(x, two), torch.max(x, two))
    assert_close(ordinate.min(x, other=x.flip(0)), torch.min(x, x.flip(0)))
    assert_close(ordinate.all(x, 0), x.all(0))
    with pytest.raises(TypeError, match="leave those out"):
        ordinate.max(x, 0, other=two)


def test_any_byte_but_0_is_true(device):
    flags = torch.tensor([[2, 255, 0, 1]], dtype=torch.uint8, device=device).repeat(70, 300)
    flags = flags.view(torch.bool)
    assert ordinate.sum(flags).item() == 70 * 900
    assert ordinate.argmax(flags).item() == 0
    assert ordinate.argmin(flags[:, 1::2]).item() == 0
    assert ordinate.all(flags, 0)[:4].tolist() == [True, True, False, True]


def test_numpy_arrays_and_signatures():
    x = np.arange(12, dtype=np.int32).reshape(3, 4)[:, ::-1]
    np.testing.assert_array_equal(ordinate.sum(x, 0), x.sum(0, dtype=np.int64), strict=True)
    assert ordinate.mean(x, dtype=np.float64) == 5.5
    assert str(inspect.signature(ordinate.amax)) == "(input, dim=None, keepdim=False, *, out=None)"


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda x: ordinate.sum(x, ()), ValueError, "at least one dim"),
        (lambda x: ordinate.sum(x, axis=0), TypeError, "in place of `axis`"),
        (lambda x: ordinate.mean(x.int()), TypeError, "mean: `input` is i32"),
        (lambda x: ordinate.argmax(x[:0]), ValueError, "empty"),
        (lambda x: ordinate.var(x, 0, True, correction=1), ValueError, "use one of them"),
        (lambda x: ordinate.norm(x, "nuc"), ValueError, "`p` is nuc"),
        (lambda x: ordinate.max(x, 0, out=x[0].clone()), TypeError, "must be a tuple"),
        (lambda x: ordinate.sum(x, 0, out=x[0]), ValueError, "overlaps"),
    ],
)
def test_bad_arguments_are_refused(call, kind, message):
    with pytest.raises(kind, match=message):
        call(torch.ones(3, 3))


@pytest.mark.gpu
def test_a_graph_replays_the_same_bits():
    x = torch.randn(3, 1_000_001, device="cuda")

    def reduce():
        return ordinate.sum(x), ordinate.argmax(x, 1), ordinate.sum(x, 0, dtype=torch.float64)

    reduce()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        captured = reduce()
    x.normal_()
    graph.replay()
    assert_close(captured, reduce(), rtol=0, atol=0)

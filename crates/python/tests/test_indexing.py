"""Copies, joins and indexing, against PyTorch."""

import numpy as np
import ordinate
import pytest
import torch
from reference import assert_same


@pytest.mark.parametrize("dtype", [torch.bool, torch.bfloat16, torch.int32, torch.float64])
@pytest.mark.parametrize("dim", [0, 1, -1])
def test_movement_is_pytorchs(device, dtype, dim):
    x = torch.randint(-3, 3, (70, 9, 130), device=device).to(dtype).transpose(0, 2)
    order = torch.rand(x.shape, device=device).argsort(dim)
    rows = torch.randint(x.size(dim), (50,), device=device, dtype=torch.int32)
    source = x.flip(0)
    for name, arguments in [
        ("cat", ([x, source, x], dim)),
        ("stack", ((x, source), dim)),
        ("gather", (x, dim, order)),
        ("index_select", (x, dim, rows)),
        ("scatter", (x, dim, order, source)),
        ("scatter", (x, dim, order.narrow(dim, 0, 2), 1)),
        ("nonzero", (x,)),
    ]:
        assert_same([getattr(ordinate, name)(*arguments)], [getattr(torch, name)(*arguments)])
    assert_same(ordinate.nonzero(x, as_tuple=True), torch.nonzero(x, as_tuple=True))
    packed = ordinate.contiguous(x)
    assert packed.is_contiguous() and ordinate.contiguous(packed) is packed
    assert_same([packed], [x])


@pytest.mark.parametrize("options", [{}, {"right": True}, {"side": "right", "out_int32": True}])
def test_searchsorted_is_pytorchs(device, options):
    rows = torch.randint(20, (4, 50), device=device).sort().values
    values = torch.randint(-1, 22, (4, 9), device=device)
    for arguments in [(rows, values), (rows[0], values), (rows[0], 7)]:
        wanted = torch.searchsorted(*arguments, **options)
        assert_same([ordinate.searchsorted(*arguments, **options)], [wanted])
    places = ordinate.searchsorted(values, rows, sorter=values.argsort(), **options)
    assert_same([places], [torch.searchsorted(values.sort().values, rows, **options)])
    with pytest.raises(ValueError, match="`side` is"):
        ordinate.searchsorted(rows, values, side="left", right=True)


def test_bincount_is_pytorchs(device):
    labels = torch.randint(30, (5000,), device=device)
    assert_same([ordinate.bincount(labels, minlength=40)], [torch.bincount(labels, minlength=40)])
    for dtype in (torch.float32, torch.float64, torch.int16):
        weights = torch.randint(-9, 9, labels.shape, device=device).to(dtype)
        assert_same([ordinate.bincount(labels, weights)], [torch.bincount(labels, weights)])
    assert ordinate.bincount_ex(labels, 29).status.item() == 1


def test_a_bad_index_is_named_and_changes_nothing(device):
    x, index = torch.arange(4.0, device=device), torch.tensor([0, 4], device=device)
    for call in (ordinate.gather, ordinate.index_select, lambda *a: ordinate.scatter_(*a, 9)):
        with pytest.raises(IndexError, match=r"`index` holds 4 at \[1\]"):
            call(x, 0, index)
    values, status = ordinate.scatter_ex_(x, 0, index, value=9)
    assert values is x and status.item() == 1 and x.tolist() == [0, 1, 2, 3]
    assert ordinate.scatter_(x, 0, index[:1], 9) is x and x.tolist() == [9, 1, 2, 3]
    with pytest.raises(ValueError, match="`input` overlaps `src`"):
        ordinate.scatter_(x, 0, index[:1], x)


def test_empty_indices_have_any_integer_dtype_and_nothing_is_reduced(device):
    x, none = torch.ones(3, device=device), torch.empty(0, dtype=torch.uint8, device=device)
    assert_same([ordinate.gather(x, 0, none), ordinate.scatter(x, 0, none, 2)], [x[:0], x])
    with pytest.raises(NotImplementedError, match='`reduce` is "add"'):
        ordinate.scatter_(x, 0, none, x, reduce="add")


def test_numpy_arrays_and_odd_bools():
    mask = np.array([[0, 2], [255, 0]], dtype=np.uint8).view(bool)
    np.testing.assert_array_equal(ordinate.nonzero(mask, as_tuple=True), [[0, 1], [1, 0]])
    assert ordinate.bincount(np.zeros(4, np.uint8), mask.ravel()).tolist() == [2]
    pieces, out = [np.full(2, at) for at in range(500)], np.empty((2, 500), np.int64).T
    assert ordinate.stack(pieces, out=out) is out
    np.testing.assert_array_equal(out, np.stack(pieces))
    with pytest.raises(ValueError, match="`tensors` is empty"):
        ordinate.cat([])


@pytest.mark.gpu
@pytest.mark.parametrize("count", [100, 100_000])
def test_captured_calls_follow_their_data(count):
    x = torch.randn(count, device="cuda")
    index, graph = torch.zeros(count, dtype=torch.int64, device="cuda"), torch.cuda.CUDAGraph()

    def calls():
        return (
            ordinate.gather_ex(x, 0, index),
            ordinate.index_select_ex(x, 0, index),
            ordinate.scatter_ex(x, 0, index, x),
            ordinate.bincount_ex(index, count, x),
            ordinate.nonzero_ex(index, count),
        )

    calls()
    with torch.cuda.graph(graph):
        captured = calls()
    for high in (count, 2 * count, 3):
        index.random_(high)
        graph.replay()
        assert captured[0].status.item() == (high > count)
        for got, wanted in zip(captured, calls(), strict=True):
            assert_same(got, wanted)

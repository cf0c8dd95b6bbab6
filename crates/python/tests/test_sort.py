"""Sorts, against a plain stable sort."""

import numpy as np
import ordinate
import pytest
import torch
from reference import assert_same, expected


@pytest.mark.parametrize("dtype", [torch.bool, torch.int16, torch.bfloat16, torch.float64])
@pytest.mark.parametrize("dim", [0, 1, -1])
@pytest.mark.parametrize("descending", [False, True])
def test_arguments_and_results_are_pytorchs(device, dtype, dim, descending):
    x = torch.randint(-9, 9, (6, 21, 500)).to(dtype).to(device).transpose(0, 1)
    values, indices = expected(x, x.size(dim), dim, descending)
    found = ordinate.sort(x, dim, descending, stable=False)
    assert isinstance(found, ordinate.Sorted) and found.values.device == x.device
    assert_same(found, (values, indices))
    assert_same([ordinate.argsort(x, dim, descending, stable=True)], [indices])
    assert_same([ordinate.sort_values(x, dim, descending)], [values])


def test_outputs_can_be_given(device):
    x = torch.randn(5, 300, device=device)
    values, indices = torch.empty(300, 5, device=device).T, torch.empty_like(x, dtype=torch.int32)
    wanted = torch.sort(x, stable=True)
    assert ordinate.sort(x, out=(values, None)).values is values
    assert ordinate.argsort(x, out=indices) is indices
    assert_same([values, indices.long()], wanted)
    assert ordinate.sort_values(x, out=values.zero_()) is values
    assert_same([values, ordinate.argsort(x, index_dtype="int32")], [wanted.values, indices])
    with pytest.raises(ValueError, match="sort_values: `values` overlaps `input`"):
        ordinate.sort_values(x, out=x)


def test_numpy_arrays_give_numpy_arrays():
    x = np.random.default_rng(0).integers(0, 50, (40, 700), dtype=np.uint16)[:, ::-2]
    values, indices = ordinate.sort(x, 0)
    assert isinstance(values, np.ndarray) and values.dtype == x.dtype
    np.testing.assert_array_equal(values, np.sort(x, 0))
    np.testing.assert_array_equal(indices, np.argsort(x, 0, kind="stable"))


@pytest.mark.gpu
@pytest.mark.parametrize("shape", [(1000, 25), (100, 3000), (40, 50_000), (1, 3_000_000)])
def test_a_captured_call_follows_its_data(shape):
    x, graph = torch.randn(shape, device="cuda"), torch.cuda.CUDAGraph()
    ordinate.sort(x)
    with torch.cuda.graph(graph):
        found = ordinate.sort(x)
    for fill in (x.normal_, lambda: x.random_(7), x.zero_, x.normal_):
        fill()
        graph.replay()
        assert_same(found, torch.sort(x + 0.0, stable=True))


@pytest.mark.gpu
@pytest.mark.parametrize(
    "shape", [(1, 1 << 25), (2, 1 << 22), (256, 1 << 17), (800, 21_000), (8192, 4096), (1 << 22, 3)]
)
@pytest.mark.parametrize("dim", [0, 1])
@pytest.mark.parametrize("index_dtype", ["int64", "int32"])
@pytest.mark.parametrize("transposed", [False, True])
def test_peak_memory_is_under_six_times_the_input(shape, dim, index_dtype, transposed):
    x = torch.randn(shape, device="cuda")
    x = x.T if transposed else x
    before = torch.cuda.memory_allocated()
    torch.cuda.reset_peak_memory_stats()
    ordinate.sort(x, dim, index_dtype=index_dtype)
    assert torch.cuda.max_memory_allocated() - before < 6 * x.nbytes
    assert torch.cuda.memory_allocated() == before

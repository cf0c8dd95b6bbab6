"""Results for PyTorch tensors, on both devices."""

import math
import pickle

import ordinate
import pytest
import torch
from reference import assert_same, expected

DTYPES = "bool uint8 uint16 uint32 uint64 int8 int16 int32 int64 float16 bfloat16 float32 float64"
LAYOUTS = {
    "plain": lambda x: x,
    "transposed": lambda x: x.transpose(0, 2),
    "stepped": lambda x: x[1:, ::2, 3::3],
    "broadcast": lambda x: x[:1].expand(5, -1, -1),
    "windows": lambda x: x[0].unfold(1, 7, 2),
}


@pytest.mark.parametrize("name", DTYPES.split())
def test_every_dtype(device, name):
    x = torch.randint(0, 2 if name == "bool" else 100, (7, 300)).to(getattr(torch, name)).to(device)
    top = ordinate.topk(x, 20)
    assert top.values.device == top.indices.device == x.device
    assert_same(top, expected(x, 20))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dim", [0, 1, -1])
def test_layouts_and_options(device, layout, dim):
    x = LAYOUTS[layout](torch.randn(6, 20, 50, device=device).round(decimals=1))
    for largest in (True, False):
        for sorted in (True, False):
            for by_magnitude in (True, False):
                top = ordinate.topk(x, 3, dim, largest, sorted, by_magnitude=by_magnitude)
                assert_same(top, expected(x, 3, dim, largest, sorted, by_magnitude))


def test_odd_floats(device):
    x = torch.tensor([0.0, -math.nan, -0.0, math.inf, math.nan, -math.inf], device=device)
    assert ordinate.topk(x, 6).indices.tolist() == [1, 4, 3, 0, 2, 5]
    assert_same(ordinate.topk(x, 6), expected(x, 6))


def test_scalars_and_empty_tensors(device):
    for x, k in [(torch.tensor(2.0), 1), (torch.ones(11), 0), (torch.ones(0, 4), 2)]:
        assert_same(ordinate.topk(x.to(device), k), torch.topk(x, k))


def test_result_is_a_named_tuple_of_ordinary_tensors(device):
    top = ordinate.topk(input=torch.arange(4.0, device=device), k=2)
    assert isinstance(top, ordinate.TopK) and top._fields == ("values", "indices")
    assert_same(pickle.loads(pickle.dumps(top)), top)
    assert top.values.resize_(1000)[:2].tolist() == [3, 2]


def test_ragged_rows(device):
    x = torch.arange(5, device=device).expand(3, 5)
    starts = torch.tensor([0, 3, 9], device=device, dtype=torch.int32)
    top = ordinate.topk(x, 3, starts=starts, lengths=torch.tensor(4, device=device))
    assert top.values.tolist() == [[3, 2, 1], [4, 3, 0], [0, 0, 0]]
    assert top.indices.tolist() == [[3, 2, 1], [4, 3, -1], [-1, -1, -1]]


@pytest.mark.parametrize("dtype", [torch.int32, torch.uint32, torch.int64])
def test_indices_alone(device, dtype):
    x = torch.tensor([1, 9, 5], device=device)
    values, indices = ordinate.topk(x, 2, index_dtype=dtype, return_values=False)
    assert (values, indices.dtype, indices.tolist()) == (None, dtype, [1, 2])


def test_values_alone(device):
    values, indices = ordinate.topk(torch.tensor([1, 9, 5], device=device), 2, return_indices=False)
    assert (values.tolist(), indices) == ([9, 5], None)


def test_out_is_written_in_place(device):
    x = torch.tensor([1.0, 9.0, 5.0], device=device)
    storage, indices = x.new_full((4,), -1), x.new_empty(2, dtype=torch.int32)
    out = (storage[::2], indices)
    top = ordinate.topk(x, 2, out=out)
    assert top.values is out[0] and top.indices is out[1]
    assert (storage.tolist(), indices.tolist()) == ([9, -1, 5, -1], [1, 2])
    assert ordinate.topk(x, 2, out=(None, indices)).values.tolist() == [9, 5]


def test_autograd_sees_that_out_was_written(device):
    weight, saved = torch.ones(2, device=device, requires_grad=True), torch.ones(2, device=device)
    loss = (weight * saved).sum()
    ordinate.topk(torch.randn(5, device=device), 2, out=(saved, None))
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_parameters_where_no_gradient_is_needed(device, mode):
    x = torch.nn.Parameter(torch.randn(50, device=device))
    with mode():
        top = ordinate.topk(x, 5)
        assert_same(ordinate.topk(x, 5, out=top), expected(x, 5))


def test_results_ignore_the_default_device(device):
    x = torch.randn(50, device=device)
    with torch.device("meta"):
        top = ordinate.topk(x, 5)
    assert_same(top, expected(x, 5))

"""K-th values, medians, quantiles and modes, against PyTorch and NumPy where they define them."""

import math

import numpy as np
import ordinate
import pytest
import torch
from reference import assert_same, expected

INTERPOLATIONS = ["linear", "lower", "higher", "midpoint", "nearest"]


def with_holes(*shape):
    x = torch.randn(shape, dtype=torch.float64)
    return x.masked_fill(torch.rand(shape) < 0.1, math.nan)


@pytest.mark.parametrize("dim", [0, 1, -1])
@pytest.mark.parametrize("keepdim", [False, True])
def test_arguments_and_results_are_pytorchs(device, dim, keepdim):
    x, holed = torch.randn(6, 21, 50, dtype=torch.float64), with_holes(6, 21, 50)
    there = x.to(device)
    assert_same(ordinate.kthvalue(there, 3, dim, keepdim), torch.kthvalue(x, 3, dim, keepdim))
    assert_same(ordinate.median(there, dim, keepdim), torch.median(x, dim, keepdim))
    assert_same(ordinate.mode(there, dim, keepdim), torch.mode(x, dim, keepdim))
    found = ordinate.nanmedian(holed.to(device), dim, keepdim)
    assert isinstance(found, ordinate.Selected) and found.values.device == there.device
    assert_same(found, torch.nanmedian(holed, dim, keepdim))


def test_defaults_are_pytorchs(device):
    x = torch.randn(5, 8).to(device).T
    assert_same(ordinate.kthvalue(x, 2), torch.kthvalue(x, 2))
    assert_same([ordinate.mode(x).values], [x.amin(-1)])
    assert_same([ordinate.median(x), ordinate.nanmedian(x)], [x.median()] * 2)
    torch.testing.assert_close(ordinate.quantile(x, 0.3), torch.quantile(x, 0.3))
    assert ordinate.median(x[:0]).isnan()


@pytest.mark.parametrize("interpolation", INTERPOLATIONS)
@pytest.mark.parametrize("q", [0.3, [0.5], (0, 0.125, 0.999, 1), np.linspace(0, 1, 200)])
@pytest.mark.parametrize("dim", [None, 1, (0, 2)])
def test_quantiles_are_numpys(device, interpolation, q, dim):
    x = with_holes(4, 37, 9)
    for name, data in [("quantile", x.nan_to_num()), ("quantile", x), ("nanquantile", x)]:
        got = getattr(ordinate, name)(data.to(device), q, dim, True, interpolation=interpolation)
        wanted = getattr(np, name)(data.numpy(), q, dim, method=interpolation, keepdims=True)
        np.testing.assert_allclose(got.cpu().numpy(), wanted, atol=1e-12, strict=True)


@pytest.mark.parametrize("interpolation", ["lower", "higher"])
def test_a_float32_q_means_what_was_written(interpolation):
    tenths = [place / 10 for place in range(11)]
    for q in (torch.tensor(tenths), np.float32(tenths)):
        got = ordinate.quantile(torch.arange(11.0), q, interpolation=interpolation)
        assert got.tolist() == list(range(11))
    # This one is exact, and has no short decimal.
    q = torch.tensor(2.0**-20)
    assert ordinate.quantile(torch.arange(2.0**20 + 1), q, interpolation=interpolation) == 1


def test_q_as_a_tensor(device):
    x = torch.arange(5, device=device)
    for q, wanted in [(0.25, 1), ([0.25], [1]), ([1, 0.125], [4, 0.5])]:
        got = ordinate.quantile(x, torch.tensor(q, device=device))
        assert (got.dtype, got.tolist()) == (torch.float64, wanted)


def test_several_dims_give_the_values_alone(device):
    x = torch.randn(4, 5, 6, device=device)
    rows = x.transpose(0, 1).flatten(1)
    assert_same([ordinate.median(x, (2, 0))], [rows.median(1).values])
    assert_same([ordinate.kthvalue(x, 7, [0, -1])], [rows.kthvalue(7).values])
    assert_same([ordinate.kthvalue(x, 7, None)], [x.flatten().kthvalue(7).values])


def test_by_magnitude(device):
    x = torch.randn(9, 301, device=device).round(decimals=1)
    wanted = [part[:, -1] for part in expected(x, 151, largest=False, by_magnitude=True)]
    assert_same(ordinate.kthvalue(x, 151, by_magnitude=True), wanted)
    assert_same(ordinate.median(x, 1, by_magnitude=True), wanted)
    assert_same([ordinate.quantile(x, 0.5, 1, by_magnitude=True)], [wanted[0].abs()])


def test_ragged_rows_with_a_k_each(device):
    x = torch.arange(10, 15, device=device).expand(3, 5)
    k, starts = torch.tensor([[2, 1, 3], [0, 3, 3]], device=device, dtype=torch.int32)
    found = ordinate.kthvalue(x, k, starts=starts, lengths=torch.tensor(4, device=device))
    assert (found.values.tolist(), found.indices.tolist()) == ([11, 13, 0], [1, 3, -1])


def test_outputs(device):
    x = torch.tensor([[4.0, 1.0, 4.0], [2.0, 9.0, 3.0]], device=device)
    storage, indices = x.new_zeros(4), x.new_empty(2, dtype=torch.int32)
    assert ordinate.median(x, 1, out=(storage[::2], indices)).indices is indices
    assert (storage.tolist(), indices.tolist()) == ([4, 0, 3, 0], [0, 2])
    assert ordinate.mode(x, out=(None, indices)).indices.tolist() == [2, 0]
    ordinate.median(x, out=storage[1])
    ordinate.quantile(x, [0, 1], out=storage[2:])
    assert storage.tolist() == [4, 3, 1, 9]
    assert ordinate.kthvalue(x, 1, return_indices=False).indices is None
    assert ordinate.median(x, 0, index_dtype=torch.int32).indices.dtype == torch.int32
    assert ordinate.mode(x, index_dtype="int32").indices.dtype == torch.int32


def test_numpy_arrays():
    x = np.array([[3, 1, 3, 2], [5, 8, 6, 7]], dtype=np.uint16)[:, ::-1]
    assert ordinate.kthvalue(x, np.int64(2)).values.tolist() == [2, 6]
    assert ordinate.kthvalue(x, np.array([1, 4])).values.tolist() == [1, 8]
    assert ordinate.mode(x).indices.tolist() == [3, 3]
    whole = ordinate.median(x)
    assert (type(whole), whole.shape, whole.dtype, whole) == (np.ndarray, (), np.uint16, 3)
    assert ordinate.quantile(x, np.float32(0.5), 1).tolist() == [2.5, 6.5]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: ordinate.kthvalue(x, 0), ValueError, "from 1 to 3"),
        (lambda x: ordinate.kthvalue(x, -1), ValueError, "`k` is -1; use 1 or more"),
        (lambda x: ordinate.kthvalue(x, 2**70), ValueError, "from 1 to 3"),
        (lambda x: ordinate.topk(x, 2**70), ValueError, "from 0 to 3"),
        (lambda x: ordinate.topk(x, -(2**70)), ValueError, "use 0 or more"),
        (lambda x: ordinate.topk(x, 1, 2**70), IndexError, "out of range"),
        (lambda x: ordinate.median(x, (0, -(2**70))), IndexError, "out of range"),
        (
            lambda x: ordinate.median(x, 0, index_dtype=torch.int8, return_indices=False),
            TypeError,
            "i8",
        ),
        (lambda x: ordinate.kthvalue(x, 1.5), TypeError, "`k` is 1.5"),
        (lambda x: ordinate.kthvalue(x, x[:, 0]), TypeError, "`k` is f32"),
        (lambda x: ordinate.median(x, 2), IndexError, "dim 2"),
        (lambda x: ordinate.median(x, ()), ValueError, "at least one dim"),
        (lambda x: ordinate.median(x, 0.5), TypeError, "`dim` is 0.5"),
        (lambda x: ordinate.median(x, 0, out=x[:, 0].clone()), TypeError, "must be a tuple"),
        (lambda x: ordinate.median(x, out=x[0, 0]), ValueError, "overlaps `input`"),
        (lambda x: ordinate.mode(x[:, :0]), ValueError, "empty"),
        (lambda x: ordinate.quantile(x, 50), ValueError, "from 0 to 1"),
        (lambda x: ordinate.quantile(x, x), TypeError, "1-D array"),
        (lambda x: ordinate.quantile(x, 0.5, interpolation="cubic"), ValueError, "use linear"),
    ],
)
def test_errors(call, error, message):
    with pytest.raises(error, match=message):
        call(torch.zeros(2, 3))

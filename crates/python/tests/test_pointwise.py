import numpy as np
import ordinate
import pytest
import torch

UNARY = "abs acos asin atan ceil cos cosh exp floor frac log log1p neg reciprocal round rsqrt"
UNARY += " sigmoid sign sin sinh sqrt tan tanh trunc"
BINARY = "add atan2 div maximum minimum mul pow remainder sub"
TESTS = "eq ge gt le lt ne logical_and logical_or logical_xor"
FLOATS = [torch.bfloat16, torch.float32, torch.float64]


def assert_close(found, wanted):
    torch.testing.assert_close(found, wanted, equal_nan=True, check_stride=True)


@pytest.mark.parametrize("dtype", FLOATS)
def test_functions_match_pytorch_also_in_place(device, dtype):
    x = (2 * torch.randn(37, 50, device=device)).to(dtype).T
    y = torch.randn(37, device=device).to(dtype)
    for names, others in [(UNARY, ()), (BINARY, (y,))]:
        for name in names.split():
            wanted, copy = getattr(torch, name)(x, *others), x.clone()
            assert_close(getattr(ordinate, name)(x, *others), wanted)
            assert getattr(ordinate, name + "_")(copy, *others) is copy
            assert_close(copy, wanted)


def test_tests_and_integers_match_pytorch(device):
    x = torch.randint(-9, 9, (40, 5), device=device)
    y = torch.tensor([-4, -1, 2, 3, 7], device=device)
    for name in (TESTS + " add sub mul remainder bitwise_and bitwise_or bitwise_xor").split():
        assert_close(getattr(ordinate, name)(x, y), getattr(torch, name)(x, y))
    for name in ["abs", "neg", "sign", "isnan", "logical_not", "bitwise_not", "round"]:
        assert_close(getattr(ordinate, name)(x), getattr(torch, name)(x))


def test_arguments_match_pytorch(device):
    x, y = torch.randn(2, 100, device=device)
    calls = [
        lambda lib: lib.add(x, y, alpha=0.3),
        lambda lib: lib.sub(x, 2, alpha=-4),
        lambda lib: lib.div(x, y, rounding_mode="floor"),
        lambda lib: lib.div((9 * x).int(), -2, rounding_mode="trunc"),
        lambda lib: lib.round(100 * x, decimals=-1),
        lambda lib: lib.round(x, decimals=2),
        lambda lib: lib.clamp(x, -0.5, 0.5),
        lambda lib: lib.clamp(x, min=y),
        lambda lib: lib.clamp(x, max=0),
        lambda lib: lib.lerp(x, y, 0.75),
        lambda lib: lib.pow(2, x),
        lambda lib: lib.where(x > 0, 1.5, y),
        lambda lib: lib.where(x > 0, 1, 0),
        lambda lib: lib.masked_fill(x, y > 0, float("-inf")),
    ]
    for call in calls:
        assert_close(call(ordinate), call(torch))
    assert_close(ordinate.cast(x, torch.float16), x.half())


def test_an_out_that_is_an_input_works_in_place(device):
    x = torch.arange(6.0, device=device)
    ordinate.sub(10, x[:], out=x)
    ordinate.mul(x, x, out=x.view(6))
    assert x.tolist() == [100, 81, 64, 49, 36, 25]
    with pytest.raises(ValueError, match="overlaps `input`"):
        ordinate.neg(x[1:], out=x[:-1])


def test_bools_may_hold_any_byte(device):
    odd = torch.tensor([0, 1, 2, 255], dtype=torch.uint8, device=device).view(torch.bool)
    results = [
        ordinate.cast(odd, "uint8"),
        ordinate.eq(odd, True),
        ordinate.mul(odd, True),
        ordinate.where(odd, odd, odd),
    ]
    for result in results:
        assert result.view(torch.uint8).tolist() == [0, 1, 1, 1]


def test_numpy_arrays_and_numbers():
    x = np.arange(6, dtype=np.float32).reshape(2, 3).T
    result = ordinate.mul(np.float32(2), x)
    assert result.strides == x.strides
    np.testing.assert_array_equal(result, 2 * x)


def test_nothing_is_converted_silently():
    integers = torch.arange(3)
    with pytest.raises(TypeError, match="`other` is f32, but must be i64"):
        ordinate.add(integers, integers.float())
    with pytest.raises(TypeError, match="rounding_mode"):
        ordinate.div(integers, 2)
    with pytest.raises(ValueError, match="i64 cannot hold"):
        ordinate.mul(integers, 0.5)
    with pytest.raises(TypeError, match="`other` is a str"):
        ordinate.add(integers, "1")
    with pytest.raises(ValueError, match="both None"):
        ordinate.clamp(integers)


@pytest.mark.gpu
def test_overlapped_launches_keep_their_order_also_in_a_graph():
    x, source = torch.zeros(2, 1 << 22, dtype=torch.int32, device="cuda")

    def chain():
        x.copy_(source)
        for _ in range(20):
            ordinate.add_(x, 1)
            # This starts with what the launch before it writes last.
            ordinate.add_(x[-1000:], 1)
            ordinate.add_(x[:-1000], 1)

    chain()
    assert x.unique().tolist() == [40]
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        chain()
    source.fill_(2)
    graph.replay()
    assert x.unique().tolist() == [42]

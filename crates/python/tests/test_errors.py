"""What cannot be honoured is an ordinary exception that names the cause."""

import numpy as np
import ordinate
import pytest
import torch
from torch.autograd import forward_ad
from torch.fx.experimental.proxy_tensor import make_fx

UNUSABLE = {
    "builtins.list|is a list": lambda: [1.0, 2.0],
    "masked array": lambda: np.ma.array([1.0, 2.0], mask=[0, 1]),
    "complex128": lambda: np.ones(2, complex),
    "dtype object": lambda: np.ones(2, object),
    "datetime64": lambda: np.zeros(2, "M8[s]"),
    "sparse_coo": lambda: torch.ones(2).to_sparse(),
    "sparse_csr": lambda: torch.ones(2, 2).to_sparse_csr(),
    "meta tensor": lambda: torch.ones(2, device="meta"),
    "torch.complex64": lambda: torch.ones(2, dtype=torch.complex64),
    "float8_e5m2": lambda: torch.ones(2, dtype=torch.float8_e5m2),
    "lazily negated": lambda: torch.ones(2, dtype=torch.complex64).conj().imag,
    "nested": lambda: torch.nested.nested_tensor([torch.ones(2), torch.ones(3)]),
    "MaskedTensor": lambda: torch.masked.masked_tensor(torch.ones(2), torch.ones(2).bool()),
}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("cause", UNUSABLE)
def test_unusable_inputs(cause):
    with pytest.raises(TypeError, match=f"topk: `input` .*({cause})"):
        ordinate.topk(UNUSABLE[cause](), 1)


def test_vmap_is_refused():
    with pytest.raises(TypeError, match="cannot be borrowed"):
        torch.vmap(lambda row: ordinate.topk(row, 1))(torch.ones(2, 2))


TRACERS = {
    "jit": torch.jit.trace,
    "make_fx": lambda function, x: make_fx(function)(x),
    "pre_dispatch": lambda function, x: make_fx(function, pre_dispatch=True)(x),
}


@torch.library.custom_op("ordinate_tests::largest", mutates_args=())
def largest(x: torch.Tensor) -> torch.Tensor:
    return ordinate.topk(x, 1).values


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("tracer", TRACERS)
def test_a_trace_never_leaves_the_operation_out(tracer):
    x = torch.arange(3.0)
    with pytest.raises(RuntimeError, match="`input` is being traced"):
        TRACERS[tracer](lambda x: ordinate.cumprod(x, 0), x)
    assert TRACERS[tracer](lambda x: ordinate.topk(x, 1).values, x)(x + 10).tolist() == [12]
    assert TRACERS[tracer](lambda x: largest(x), x)(x + 10).tolist() == [12]


def test_a_mode_that_does_not_trace_is_allowed():
    with torch.device("cpu"):
        assert ordinate.topk(torch.arange(3.0), 1).values.tolist() == [2]


@pytest.mark.parametrize(
    ("exception", "message", "arguments"),
    [
        (ValueError, r"k = 4 .* \[2, 3\]; use a k from 0 to 3", {"k": 4}),
        (ValueError, "`k` is -1", {"k": -1}),
        (TypeError, "float", {"k": 1.5}),
        (IndexError, "use a dim from -2 to 1", {"dim": 2}),
        (TypeError, "`indices` is f32", {"index_dtype": torch.float32}),
        (TypeError, "`index_dtype` is wide", {"index_dtype": "wide"}),
        (TypeError, "`lengths` is a .*list", {"lengths": [1, 2]}),
        (ValueError, "no output", {"return_values": False, "return_indices": False}),
    ],
)
def test_bad_arguments(device, exception, message, arguments):
    with pytest.raises(exception, match=message):
        ordinate.topk(torch.ones(2, 3, device=device), **{"k": 1, **arguments})


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_gradients_are_never_dropped(device):
    x = torch.ones(3, device=device)
    with pytest.raises(RuntimeError, match="`input` needs a gradient"):
        ordinate.cumprod(x.clone().requires_grad_(), 0)
    with pytest.raises(RuntimeError, match="needs a gradient cannot go to `out`"):
        ordinate.topk(x.clone().requires_grad_(), 3, out=(x.clone(), None))
    for input in (x, x.clone().requires_grad_()):
        with pytest.raises(RuntimeError, match="`q` needs a gradient"):
            ordinate.quantile(input, torch.tensor(0.5, requires_grad=True))
    with pytest.raises(RuntimeError, match="`values` needs a gradient"):
        ordinate.topk(x, 3, out=(x.clone().requires_grad_(), None))
    with forward_ad.dual_level(), pytest.raises(RuntimeError, match="needs a gradient"):
        ordinate.topk(forward_ad.make_dual(x, x), 1)


def test_bad_outputs(device):
    x, other = torch.arange(4, device=device), torch.zeros(4, dtype=torch.int64, device=device)
    for message, arguments in {
        "`values` overlaps `input`": {"out": (x[2:], None)},
        "`indices` overlaps `values`": {"out": (other[:2], other[1:3])},
        "`indices` overlaps `lengths`": {"lengths": other[0], "out": (None, other[:2])},
        "an element twice": {"out": (other[:1].expand(2), None)},
        r"must have shape \[2\]": {"out": (other, None)},
        "`return_values` is False": {"out": (other[:2], None), "return_values": False},
    }.items():
        with pytest.raises(ValueError, match=message):
            ordinate.topk(x, 2, **arguments)
    assert (x.tolist(), other.tolist()) == ([0, 1, 2, 3], [0] * 4)
    ordinate.topk(x, 2, out=(other[:2], other[2:]))
    assert other.tolist() == [3, 2, 3, 2]


def test_bad_numpy_outputs():
    for message, out in {
        "read-only": np.frombuffer(bytes(8)),
        "byte-swapped": np.zeros(1, np.dtype("f8").newbyteorder()),
    }.items():
        with pytest.raises(ValueError, match=message):
            ordinate.topk(np.ones(3), 1, out=(out, None))


def test_a_tensor_whose_storage_was_freed():
    x = torch.ones(1000)
    tail = x[500:]
    x.untyped_storage().resize_(0)
    for tensor in (x, tail):
        with pytest.raises(TypeError, match="`input` (has no data|cannot be borrowed)"):
            ordinate.topk(tensor, 1)


@pytest.mark.gpu
def test_mixed_devices():
    for first, second in [("cpu", "cuda"), ("cuda", "cpu")]:
        x, other = torch.arange(3, device=first), torch.tensor([1], device=second)
        for arguments in ({"lengths": other[0]}, {"out": (other, None)}):
            with pytest.raises(ValueError, match=f"is on {second}.* must be on {first}"):
                ordinate.topk(x, 1, **arguments)

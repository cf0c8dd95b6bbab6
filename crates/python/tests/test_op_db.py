"""PyTorch's own operator samples agree, but for the departures that docs/python.md lists."""

import re

import ordinate
import pytest
import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_leaves, tree_map

pytestmark = pytest.mark.filterwarnings("ignore")

DTYPES = [torch.float64, torch.float32, torch.bfloat16, torch.int64, torch.uint8, torch.bool]
# PyTorch has two functions for each of these names, and ours follows the other.
OTHERS = {"svd", "linalg.norm", "lu_solve"}
OPS = {
    f"{op.name} {op.variant_test_name}".strip(): op
    for op in op_db
    if hasattr(ordinate, op.name.removeprefix("linalg.")) and op.name not in OTHERS
}
REFUSED = [
    r"is (i64|u8|bool), but must be (f16|f32) or",
    "which would need floats",
    r"(add|abs): `input` is bool",
    "`value` is on cpu",
    "`pivot` is False",
    r"clamp: `(min|max)` is i32",
    "cannot hold",
    r"dims \[\] must name",
    "`p` is nuc",
    r"gather: `index` has shape \[2, 0\]",
    "a scatter only overwrites",
]


def expected(op, arguments, keywords):
    if op.name in ("mode", "cumsum") and arguments[0].is_cuda:
        # On a GPU, PyTorch takes any of the most frequent values, and sums halves as halves.
        on_host = op(arguments[0].cpu(), *arguments[1:], **keywords)
        return tree_map(torch.Tensor.cuda, on_host)
    if op.name in ("sort", "argsort"):
        return op(
            *arguments[:1],
            **dict(zip(["dim", "descending"], arguments[1:], strict=False)),
            **keywords | {"stable": True},
        )
    # `where`'s samples put the condition second.
    return getattr(torch, op.name)(*arguments) if op.name == "where" else op(*arguments, **keywords)


def compare(op, sample, dtype):
    arguments, keywords = [sample.input, *sample.args], sample.kwargs
    if op.name == "where":
        arguments[:2] = arguments[1::-1]
    wanted = expected(op, arguments, keywords)
    try:
        found = getattr(ordinate, op.name.removeprefix("linalg."))(*arguments, **keywords)
    except (TypeError, ValueError, NotImplementedError) as error:
        if any(re.search(reason, str(error)) for reason in REFUSED):
            return False
        raise
    assert getattr(found, "_fields", ()) == getattr(wanted, "__match_args__", ())
    found, wanted = tree_leaves(found), tree_leaves(wanted)
    assert [(x.shape, x.dtype) for x in found] == [(x.shape, x.dtype) for x in wanted]

    if op.name in ("topk", "kthvalue", "mode", "median", "nanmedian"):
        # PyTorch leaves open which of equal elements it takes.
        found, wanted = found[:1], wanted[:1]
    elif op.name == "linalg.svd":
        # And the signs of singular vectors.
        found, wanted = found[1], wanted[1]
    elif op.name == "addr" and keywords.get("alpha") == 0:
        # With alpha = 0 we never read the factors, so their NaNs do not spread.
        wanted = [wanted[0].nan_to_num()]
    elif dtype == torch.bfloat16 and (op.name == "addr" or "trunc" in op.variant_test_name):
        # PyTorch rounds these halves after each step, and we round once.
        wanted = [op(*[x.float() for x in arguments], **keywords).bfloat16()]
    loose = {"rtol": 1e-4, "atol": 1e-4} if dtype == torch.float32 else {}
    torch.testing.assert_close(found, wanted, equal_nan=True, **loose)
    return True


@pytest.mark.parametrize("name", OPS)
def test_samples(device, name):
    op, compared = OPS[name], 0
    for dtype in DTYPES:
        if op.supports_dtype(dtype, device):
            for sample in op.sample_inputs(device, dtype):
                compared += compare(op, sample, dtype)
    assert compared or name == "norm nuc"

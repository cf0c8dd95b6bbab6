"""The operations as PyTorch's autograd, tracers and compiler see them.

A plain eager call never comes here.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch.autograd import forward_ad

from .. import _native
from .._compiler import untraced
from . import functions


def is_recorded(tensor: torch.Tensor) -> bool:
    """Whether a tensor that the native functions refused can go through the operators."""
    from torch._subclasses.fake_tensor import FakeTensor
    from torch._subclasses.functional_tensor import FunctionalTensor
    from torch.fx.experimental.proxy_tensor import get_proxy_mode

    # An operator would drop a tangent without a word.
    if forward_ad.unpack_dual(tensor).tangent is not None:  # type: ignore[no-untyped-call]
        return False
    if isinstance(tensor, FakeTensor | FunctionalTensor):
        return True
    if type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__:
        return False
    needs_gradient = tensor.requires_grad and torch.is_grad_enabled()
    return needs_gradient or torch._C._is_tracing() or get_proxy_mode() is not None


def teach_compiler() -> None:
    """Has `torch.compile` trace these functions wherever it meets the native ones."""
    for name in functions.__all__:
        _substitute(getattr(_native, name), getattr(functions, name))


def _substitute(native: Callable[..., Any], traced: Callable[..., Any]) -> None:
    outside = untraced(native)

    # The compiler passes NumPy's arrays and scalars to an operator as tensors, and gets tensors.
    def substitute(input: Any, *arguments: Any, **keywords: Any) -> Any:
        if isinstance(input, torch.Tensor) and not _has_numpy([arguments, *keywords.values()]):
            return traced(input, *arguments, **keywords)
        return outside(input, *arguments, **keywords)

    torch.compiler.substitute_in_graph(native, skip_signature_check=True)(substitute)


def _has_numpy(value: object) -> bool:
    if isinstance(value, list | tuple):
        return any(_has_numpy(each) for each in value)
    return type(value).__module__ == "numpy"

"""The native functions of the same names, in terms of the operators."""

import operator
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .._results import Selected, Sorted, TopK
from . import operators  # noqa: F401
from .gradients import ops

__all__ = [
    "argsort",
    "cumsum",
    "kthvalue",
    "median",
    "mode",
    "nanmedian",
    "nanquantile",
    "quantile",
    "sort",
    "sort_values",
    "topk",
]

_Dims = int | Sequence[int] | None


def topk(
    input: Tensor,
    k: int,
    dim: int = -1,
    largest: bool = True,
    sorted: bool = True,
    *,
    by_magnitude: bool = False,
    starts: Tensor | None = None,
    lengths: Tensor | None = None,
    index_dtype: object = None,
    return_values: bool = True,
    return_indices: bool = True,
    out: Any = None,
) -> Any:
    if not (return_values or return_indices):
        raise ValueError("topk: no output was asked for; ask for values, indices or both")
    windows = (by_magnitude, _tensor("starts", starts), _tensor("lengths", lengths))
    values, indices = ops.topk(input, dim, _dtype(index_dtype), k, largest, sorted, *windows)
    wanted = (values if return_values else None, indices if return_indices else None)
    return TopK(*_deliver_pair(wanted, out))


def sort(
    input: Tensor,
    dim: int = -1,
    descending: bool = False,
    *,
    stable: bool | None = None,
    index_dtype: object = None,
    out: Any = None,
) -> Any:
    return Sorted(*_deliver_pair(ops.sort(input, dim, _dtype(index_dtype), descending), out))


def argsort(
    input: Tensor,
    dim: int = -1,
    descending: bool = False,
    *,
    stable: bool | None = None,
    index_dtype: object = None,
    out: Any = None,
) -> Any:
    return _deliver(ops.argsort(input.detach(), dim, descending, _dtype(index_dtype)), out)


def sort_values(input: Tensor, dim: int = -1, descending: bool = False, *, out: Any = None) -> Any:
    if input.requires_grad and torch.is_grad_enabled():
        return _deliver(sort(input, dim, descending).values, out)
    return _deliver(ops.sort_values(input, dim, descending), out)


def kthvalue(
    input: Tensor, k: int | Tensor, dim: _Dims = -1, keepdim: bool = False, **options: Any
) -> Any:
    return _select("kthvalue", input, k, dim, keepdim, **options)


def median(input: Tensor, dim: _Dims = None, keepdim: bool = False, **options: Any) -> Any:
    return _select("median", input, 0, dim, keepdim, **options)


def nanmedian(input: Tensor, dim: _Dims = None, keepdim: bool = False, **options: Any) -> Any:
    return _select("nanmedian", input, 0, dim, keepdim, **options)


def mode(input: Tensor, dim: int = -1, keepdim: bool = False, **options: Any) -> Any:
    return _select("mode", input, 0, dim, keepdim, **options)


def quantile(
    input: Tensor, q: Any, dim: _Dims = None, keepdim: bool = False, **options: Any
) -> Any:
    return _quantile(False, input, q, dim, keepdim, **options)


def nanquantile(
    input: Tensor, q: Any, dim: _Dims = None, keepdim: bool = False, **options: Any
) -> Any:
    return _quantile(True, input, q, dim, keepdim, **options)


def cumsum(
    input: Tensor, dim: int, *, dtype: object = None, exclusive: bool = False, out: Any = None
) -> Any:
    keeps_dtype = input.is_floating_point() or input.dtype == torch.uint64
    default = input.dtype if keeps_dtype else torch.int64
    return _deliver(ops.cumsum(input, dim, _dtype(dtype, default), exclusive), out)


def _select(
    name: str,
    input: Tensor,
    k: int | Tensor,
    dim: _Dims,
    keepdim: bool,
    *,
    by_magnitude: bool = False,
    starts: Tensor | None = None,
    lengths: Tensor | None = None,
    index_dtype: object = None,
    return_indices: bool = True,
    out: Any = None,
) -> Any:
    if not isinstance(k, int | torch.SymInt | Tensor):
        k = _tensor("k", k) if hasattr(k, "__dlpack__") else operator.index(k)
    ks = (0, k) if isinstance(k, Tensor) else (k, None)
    rank = (name, *ks, by_magnitude, _tensor("starts", starts), _tensor("lengths", lengths))
    if not isinstance(dim, int):
        return _deliver(_reduced(ops.select_values(input, dim, *rank), dim, keepdim), out)
    values, indices = ops.select(input, dim, _dtype(index_dtype), *rank)
    values, indices = _reduced(values, [dim], keepdim), _reduced(indices, [dim], keepdim)
    return Selected(*_deliver_pair((values, indices if return_indices else None), out))


def _quantile(
    skip_nan: bool,
    input: Tensor,
    q: Any,
    dim: _Dims,
    keepdim: bool,
    *,
    interpolation: str = "linear",
    by_magnitude: bool = False,
    out: Any = None,
) -> Any:
    dims = [dim] if isinstance(dim, int) else dim
    if q is None or isinstance(q, str):
        raise TypeError("quantile: `q` must be a float, or a sequence or 1-D array of floats")
    if isinstance(q, int | float | Sequence):
        is_one = isinstance(q, int | float)
        places: tuple[Any, Any] = (list(q) if isinstance(q, Sequence) else [q], None)
    else:
        q = _tensor("q", q)
        if q.requires_grad and torch.is_grad_enabled():
            raise RuntimeError("quantile: `q` needs a gradient, which this does not give")
        is_one, places = q.ndim == 0, ([], q if q.ndim else q.unsqueeze(0))
    values = ops.quantile(input, *places, dims, skip_nan, interpolation, by_magnitude)
    if not keepdim and input.ndim > 0:
        along = range(input.ndim) if dims is None else dims
        values = values.squeeze([1 + each % input.ndim for each in along])
    return _deliver(values.squeeze(0) if is_one else values, out)


def _reduced(kept: Tensor, dims: Sequence[int] | None, keepdim: bool) -> Tensor:
    return kept if keepdim else kept.squeeze() if dims is None else kept.squeeze(list(dims))


def _dtype(dtype: object, default: torch.dtype = torch.int64) -> Any:
    if dtype is None or isinstance(dtype, torch.dtype):
        return default if dtype is None else dtype
    found = getattr(torch, getattr(dtype, "__name__", str(dtype)).removeprefix("torch."), None)
    if not isinstance(found, torch.dtype):
        raise TypeError(f"{dtype} is no dtype; use one such as int32")
    return found


def _tensor(name: str, array: Any) -> Any:
    if array is None or isinstance(array, Tensor):
        return array
    if not hasattr(array, "shape"):
        raise TypeError(f"`{name}` is a {type(array).__name__}; pass a tensor")
    # A tensor cannot have NumPy's negative strides, and a backward pass reads this later.
    return torch.as_tensor(array.copy())


def _deliver(result: Tensor | None, out: Tensor | None) -> Tensor | None:
    if out is None:
        return result
    if result is None or (out.shape, out.dtype) != (result.shape, result.dtype):
        raise ValueError("`out` must have the shape and dtype of a result that was asked for")
    if torch.is_grad_enabled() and (result.requires_grad or out.requires_grad):
        raise RuntimeError("a result that needs a gradient cannot go to `out`; leave `out` out")
    return out.copy_(result)


def _deliver_pair(results: Sequence[Tensor | None], out: Any) -> tuple[Any, Any]:
    values, indices = (None, None) if out is None else out
    return _deliver(results[0], values), _deliver(results[1], indices)

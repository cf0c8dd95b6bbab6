"""`torch.ops.ordinate`: each operator's native call, the shapes of its results and its gradient.

Operators keep the dims that they reduce. Their first argument is the only one with a gradient.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from .. import _native
from . import gradients

_LIBRARY = torch.library.Library("ordinate", "DEF")  # type: ignore[no-untyped-call, unused-ignore]
_Function = Callable[..., Any]


def _define(schema: str, run: _Function, shapes: _Function) -> None:
    name = _LIBRARY.define(schema, tags=torch.Tag.pt2_compliant_tag)  # type: ignore[no-untyped-call]
    _LIBRARY.impl(name, run, "CompositeExplicitAutograd")  # type: ignore[no-untyped-call, unused-ignore]
    torch.library.register_fake(f"ordinate::{name}", shapes, lib=_LIBRARY)


def _differentiate(name: str, gradient: _Function, keep: _Function) -> None:
    """`keep` gives the arguments of `gradient` after the first, from the output and the inputs."""

    def setup(ctx: Any, inputs: Sequence[Any], output: Any) -> None:
        kept = keep(output, *inputs)
        ctx.save_for_backward(*(each if isinstance(each, Tensor) else None for each in kept))
        ctx.others = [None if isinstance(each, Tensor) else each for each in kept]

    def backward(ctx: Any, grad: Tensor, *_: Tensor) -> tuple[Tensor | None, ...]:
        pairs = zip(ctx.saved_tensors, ctx.others, strict=True)
        kept = [other if tensor is None else tensor for tensor, other in pairs]
        return gradient(grad, *kept), *[None] * (len(ctx.needs_input_grad) - 1)

    torch.library.register_autograd(
        f"ordinate::{name}", backward, setup_context=setup, lib=_LIBRARY
    )


def _resized(input: Tensor, dims: Sequence[int] | None, size: int) -> list[int]:
    shape = list(input.shape)
    for dim in range(input.ndim) if dims is None or not shape else dims:
        shape[dim] = size
    return shape


def _pair(input: Tensor, shape: Sequence[int], index_dtype: torch.dtype) -> tuple[Tensor, Tensor]:
    return input.new_empty(shape), input.new_empty(shape, dtype=index_dtype)


def _topk(
    input: Tensor,
    dim: int,
    index_dtype: torch.dtype,
    k: int,
    largest: bool,
    sorted: bool,
    by_magnitude: bool,
    starts: Tensor | None,
    lengths: Tensor | None,
) -> tuple[Tensor, Tensor]:
    options: dict[str, Any] = {"by_magnitude": by_magnitude, "starts": starts, "lengths": lengths}
    values, indices = _native.topk(
        input, k, dim, largest, sorted, index_dtype=index_dtype, **options
    )
    return values, indices


def _topk_shapes(
    input: Tensor, dim: int, index_dtype: torch.dtype, k: int, *_: Any
) -> tuple[Tensor, Tensor]:
    # A scalar cannot hold none of itself.
    return _pair(input, _resized(input, [dim], k) if input.ndim or k else [0], index_dtype)


def _select(
    input: Tensor,
    dim: int | Sequence[int] | None,
    index_dtype: torch.dtype | None,
    name: str,
    k: int,
    k_tensor: Tensor | None,
    by_magnitude: bool,
    starts: Tensor | None,
    lengths: Tensor | None,
) -> Any:
    options: dict[str, Any] = {"dim": dim, "keepdim": True, "index_dtype": index_dtype}
    if name != "mode":
        options.update(by_magnitude=by_magnitude)
    if name == "kthvalue":
        options.update(k=k if k_tensor is None else k_tensor, starts=starts, lengths=lengths)
    return getattr(_native, name)(input, **options)


def _quantile(
    input: Tensor,
    q: Sequence[float],
    q_tensor: Tensor | None,
    dims: Sequence[int] | None,
    skip_nan: bool,
    interpolation: Any,
    by_magnitude: bool,
) -> Tensor:
    function = _native.nanquantile if skip_nan else _native.quantile
    places = q if q_tensor is None else q_tensor
    return function(
        input, places, dims, True, interpolation=interpolation, by_magnitude=by_magnitude
    )


def _quantile_shape(
    input: Tensor, q: Sequence[float], q_tensor: Tensor | None, dims: Sequence[int] | None, *_: Any
) -> Tensor:
    count = len(q) if q_tensor is None else q_tensor.shape[0]
    dtype = input.dtype if input.is_floating_point() else torch.float64
    return input.new_empty([count, *_resized(input, dims, 1)], dtype=dtype)


_WINDOWS = "bool by_magnitude, Tensor? starts, Tensor? lengths"
_RANK = f"str name, SymInt k, Tensor? k_tensor, {_WINDOWS}"

_define(
    "topk(Tensor input, int dim, ScalarType index_dtype, SymInt k, bool largest, bool sorted, "
    f"{_WINDOWS}) -> (Tensor, Tensor)",
    _topk,
    _topk_shapes,
)
_define(
    "sort(Tensor input, int dim, ScalarType index_dtype, bool descending) -> (Tensor, Tensor)",
    lambda input, dim, dtype, descending: _native.sort(input, dim, descending, index_dtype=dtype),
    lambda input, dim, index_dtype, _: _pair(input, input.shape, index_dtype),
)
_define(
    f"select(Tensor input, int dim, ScalarType index_dtype, {_RANK}) -> (Tensor, Tensor)",
    _select,
    lambda input, dim, index_dtype, *_: _pair(input, _resized(input, [dim], 1), index_dtype),
)
for _name in ("topk", "sort", "select"):
    _differentiate(
        _name, gradients.of_taken, lambda output, input, dim, *_: (output[1], input.shape, dim)
    )

_define(
    "argsort(Tensor input, int dim, bool descending, ScalarType index_dtype) -> Tensor",
    lambda input, dim, descending, dtype: _native.argsort(
        input, dim, descending, index_dtype=dtype
    ),
    lambda input, dim, descending, dtype: input.new_empty(input.shape, dtype=dtype),
)
_define(
    "sort_values(Tensor input, int dim, bool descending) -> Tensor",
    _native.sort_values,
    lambda input, *_: input.new_empty(input.shape),
)

_define(
    f"select_values(Tensor input, int[]? dims, {_RANK}) -> Tensor",
    lambda input, dims, *rank: _select(input, dims, None, *rank),
    lambda input, dims, *_: input.new_empty(_resized(input, dims, 1)),
)
_differentiate(
    "select_values", gradients.of_value, lambda output, input, dims, *_: (input, output, dims)
)

_define(
    "quantile(Tensor input, float[] q, Tensor? q_tensor, int[]? dims, bool skip_nan, "
    "str interpolation, bool by_magnitude) -> Tensor",
    _quantile,
    _quantile_shape,
)
_differentiate("quantile", gradients.of_quantile, lambda output, *inputs: inputs)

_define(
    "cumsum(Tensor input, int dim, ScalarType dtype, bool exclusive) -> Tensor",
    lambda input, dim, dtype, exclusive: _native.cumsum(
        input, dim, dtype=dtype, exclusive=exclusive
    ),
    lambda input, dim, dtype, _: input.new_empty(input.shape, dtype=dtype),
)
_differentiate(
    "cumsum", gradients.of_cumsum, lambda output, input, dim, dtype, exclusive: (dim, exclusive)
)

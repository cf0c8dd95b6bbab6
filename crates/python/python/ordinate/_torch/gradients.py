"""The gradients of the operators. Each is linear in `grad`, so it has gradients in turn."""

from collections.abc import Sequence

import torch
from torch import Tensor

ops = torch.ops.ordinate


def of_taken(grad: Tensor, indices: Tensor, shape: Sequence[int], dim: int) -> Tensor:
    """Sends each gradient back to where its element came from."""
    indices = indices.long()
    exists = (indices >= 0) & (indices < (shape[dim] if shape else 1))
    return grad.new_zeros(shape).scatter_add(dim, indices * exists, grad.masked_fill(~exists, 0))


def of_value(grad: Tensor, input: Tensor, value: Tensor, dims: Sequence[int] | None) -> Tensor:
    """Shares each gradient among the elements that equal the result, as PyTorch's median does."""
    equal = (input == value) | (input.isnan() & value.isnan())
    return torch.where(equal, grad / equal.sum(tuple(dims) if dims else None, keepdim=True), 0)


def of_cumsum(grad: Tensor, dim: int, exclusive: bool) -> Tensor:
    sums: Tensor = ops.cumsum(grad.flip(dim), dim, grad.dtype, exclusive)
    return sums.flip(dim)


def of_quantile(
    grad: Tensor,
    input: Tensor,
    q: Sequence[float],
    q_tensor: Tensor | None,
    dims: Sequence[int] | None,
    skip_nan: bool,
    interpolation: str,
    by_magnitude: bool,
) -> Tensor:
    """Splits each gradient between the two elements that its quantile lies between."""
    along = list(range(input.ndim)) if dims is None or input.ndim == 0 else list(dims)
    last = list(range(-len(along), 0))
    moved = input.detach().movedim(along, last)
    rows = moved.flatten(input.ndim - len(along))
    length, nans = rows.shape[-1], rows.isnan().sum(-1, keepdim=True)

    # A quantile of the positions is its own rank, by the very rule that the forward pass used.
    positions = torch.arange(length, dtype=torch.float64, device=input.device)
    if skip_nan:
        positions = torch.where(positions < length - nans, positions, torch.nan)
    ranks = ops.quantile(positions, q, q_tensor, [-1], skip_nan, interpolation, False)
    ranks = ranks.squeeze(-1).movedim(0, -1)
    ranks = torch.where(nans > (length - 1 if skip_nan else 0), length - 1, ranks)

    order = ops.argsort(rows.abs() if by_magnitude else rows, -1, False, torch.int64)
    # A q on the GPU that is out of range has a NaN for its rank, which is no index.
    neighbours = order.gather(-1, torch.cat([ranks.floor(), ranks.ceil()], -1).nan_to_num().long())
    grad = grad.movedim(0, -1).reshape(ranks.shape)
    shares = torch.cat([grad * (1 - ranks.frac()), grad * ranks.frac()], -1).to(grad.dtype)
    result = shares.new_zeros(rows.shape).scatter_add(-1, neighbours, shares)
    result = result * rows.sign() if by_magnitude else result
    return result.reshape(moved.shape).movedim(last, along)

"""Top-k, k-th value, median and quantile of a tensor whose shards lie in several processes.

Every process of the group makes the same call with its own shard, and gets the answer for the
shards joined along `dim` in the order of their ranks. Shards may be of any length along `dim`, or
empty, and agree in all else. With `dim=None` each is flattened, so its shape is free.
"""

import operator
import zlib
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor

from . import _native
from ._results import Selected, TopK

__all__ = ["kthvalue", "median", "quantile", "topk"]

# The pivots that a shard offers per round. Each round cuts its window by this factor.
_PIVOTS = 64


def topk(
    input: Tensor,
    k: int,
    dim: int = -1,
    largest: bool = True,
    sorted: bool = True,
    *,
    by_magnitude: bool = False,
    group: dist.ProcessGroup | None = None,
) -> TopK[Tensor, Tensor]:
    """Returns `ordinate.topk` of the joined shards, with indices into the joined tensor."""
    shards = _Shards("topk", input, dim, group, (k, largest, sorted, by_magnitude))
    shards.check_k(k, least=0)
    counts = [min(k, length) for length in shards.lengths]

    def best(rows: Tensor, count: int) -> TopK[Tensor, Tensor]:
        return _native.topk(rows, count, -1, largest, sorted, by_magnitude=by_magnitude)

    # Equal candidates stay in the order of their positions, so ties fall as in the joined tensor.
    own = best(shards.rows, counts[shards.rank])
    winners = best(shards.join(own.values, counts), k)
    indices = shards.join(own.indices + shards.start, counts).gather(-1, winners.indices)
    return TopK(shards.restore(winners.values, True), shards.restore(indices, True))


def kthvalue(
    input: Tensor,
    k: int,
    dim: int = -1,
    keepdim: bool = False,
    *,
    group: dist.ProcessGroup | None = None,
) -> Selected[Tensor, Tensor]:
    """Returns `ordinate.kthvalue` of the joined shards, with an index into the joined tensor."""
    shards = _Shards("kthvalue", input, dim, group, k)
    shards.check_k(k, least=1)
    values, indices = _Search(shards).find([int(k) - 1], nan_wins=False)
    return Selected(shards.restore(values, keepdim), shards.restore(indices, keepdim))


def median(
    input: Tensor,
    dim: int | None = None,
    keepdim: bool = False,
    *,
    group: dist.ProcessGroup | None = None,
) -> Any:
    """Returns `ordinate.median` of the joined shards: with a `dim`, values and indices."""
    shards = _Shards("median", input, dim, group, None)
    if shards.total == 0 and dim is None and input.is_floating_point():
        return _native.median(input, None, keepdim)
    found = _Search(shards).find([(shards.total - 1) // 2], nan_wins=True)
    values, indices = (shards.restore(each, keepdim) for each in found)
    return values if dim is None else Selected(values, indices)


def quantile(
    input: Tensor,
    q: float | Sequence[float],
    dim: int | None = None,
    keepdim: bool = False,
    *,
    interpolation: Any = "linear",
    group: dist.ProcessGroup | None = None,
) -> Tensor:
    """Returns `ordinate.quantile` of the joined shards."""
    try:
        shares = _native.quantile(torch.tensor([0.0, 1.0], dtype=torch.float64, device="cpu"), q)
    except Exception:
        # Others may have a valid q, and must not be left waiting.
        _Shards("quantile", input, dim, group, None)
        raise
    shards = _Shards("quantile", input, dim, group, (shares.tolist(), interpolation))
    if shares.numel() == 0:
        any_row = shards.restore(input.new_zeros((*shards.rows.shape[:-1], 1)), True)
        return _native.quantile(any_row, [], dim, keepdim, interpolation=interpolation)
    ranks = shares.reshape(-1) * (shards.total - 1)
    ranks = ranks.round() if interpolation == "nearest" else ranks
    around = torch.stack([ranks.floor(), ranks.ceil()], -1).long().flatten().tolist()
    pairs, _ = _Search(shards).find(around, nan_wins=True)
    # A quantile of the two neighbours alone is rounded as that of the whole row is.
    results = [
        _native.quantile(
            pairs[..., 2 * at : 2 * at + 2], part, -1, True, interpolation=interpolation
        )
        for at, part in enumerate(ranks.frac().tolist())
    ]
    results = [shards.restore(result, keepdim) for result in results]
    return torch.stack(results) if shares.ndim else results[0]


class _Shards:
    """This process's rows, along the last dim, and what it knows of the others'."""

    def __init__(
        self,
        op: str,
        input: Tensor,
        dim: int | None,
        group: dist.ProcessGroup | None,
        arguments: object,
    ) -> None:
        if not isinstance(input, Tensor):
            raise TypeError(f"{op}: `input` is a {type(input).__name__}; pass a PyTorch tensor")
        self.op, self.dim, self.ndim, self.group = op, dim, input.ndim, group
        self.rank, self.count = dist.get_rank(group), dist.get_world_size(group)
        has_dim = dim is None or -input.ndim <= dim < input.ndim
        self.rows = input.movedim(dim, -1) if dim is not None and has_dim else input.reshape(-1)

        # All learn of a mistake together, since one that left alone would hang the others.
        call = repr((op, arguments, dim, input.dtype, self.rows.shape[:-1])).encode()
        needs_gradient = input.requires_grad and torch.is_grad_enabled()
        own = [self.rows.shape[-1], zlib.crc32(call), not has_dim, needs_gradient]
        table = torch.stack(self.gather(torch.tensor(own, device=input.device)))
        self.lengths, calls, lack_dim, need_gradients = table.T.tolist()
        if any(lack_dim):
            raise IndexError(f"{op}: the shard of rank {lack_dim.index(1)} has no dim {dim}")
        if any(need_gradients):
            raise RuntimeError(f"{op}: a shard needs a gradient; pass `.detach()`")
        if len(set(calls)) > 1:
            raise ValueError(
                f"{op}: the processes differ in their arguments, their dtypes, or their sizes "
                f"outside `dim`; this one has {input.dtype} of shape {list(input.shape)}"
            )
        starts = [0, *accumulate(self.lengths)]
        self.start, self.total = starts[self.rank], starts[-1]

    def check_k(self, k: int, least: int) -> None:
        if not least <= operator.index(k) <= self.total:
            raise ValueError(f"{self.op}: k = {k}; use a k from {least} to {self.total}")

    def gather(self, own: Tensor) -> list[Tensor]:
        """Everyone's tensor of this shape. It travels as bytes, which every back end takes."""
        gathered = own.new_empty((self.count, *own.shape))
        if own.numel() > 0:
            gathered[self.rank] = own
            parts = list(gathered.view(self.count, -1).view(torch.uint8))
            dist.all_gather(parts, parts[self.rank].clone(), self.group)
        return list(gathered)

    def join(self, own: Tensor, counts: Sequence[int]) -> Tensor:
        """Joins everyone's tensors along the last dim, where they have these sizes."""
        padded = own.new_zeros((*own.shape[:-1], max(counts)))
        padded[..., : own.shape[-1]] = own
        parts = zip(self.gather(padded), counts, strict=True)
        return torch.cat([part[..., :count] for part, count in parts], -1)

    def sum(self, own: Tensor) -> Tensor:
        total = own.clone(memory_format=torch.contiguous_format)
        dist.all_reduce(total, group=self.group)
        return total

    def restore(self, result: Tensor, keepdim: bool) -> Tensor:
        """Puts the last dim of a result back where the input had it, or drops it."""
        if not keepdim:
            return result.squeeze(-1)
        if self.dim is None:
            return result.reshape([1] * self.ndim)
        return result.movedim(-1, self.dim).contiguous()


class _Search:
    """Finds ranks of the joined rows' stable sort, from each shard's own.

    Each shard keeps a window of its sorted row that holds the wanted element, if it has that. In a
    round it offers evenly spaced pivots, all count what precedes each, and the windows shrink.
    """

    def __init__(self, shards: _Shards) -> None:
        if shards.total == 0:
            raise ValueError(f"{shards.op}: the rows are empty, so there is no answer")
        self.shards, self.length = shards, shards.lengths[shards.rank]
        index_dtype = torch.int32 if self.length <= 1 << 31 else torch.int64
        self.values, self.order = _native.sort(shards.rows, index_dtype=index_dtype)
        self.width = min(_PIVOTS, max(shards.lengths))
        self.counts = [self.width if length else 0 for length in shards.lengths]
        self.first_own = sum(self.counts[: shards.rank])

    def find(self, ranks: Sequence[int], nan_wins: bool) -> tuple[Tensor, Tensor]:
        """The elements at these ranks and their indices. With `nan_wins`, a row's first NaN."""
        shards, batch = self.shards, self.values.shape[:-1]
        wanted = torch.tensor(ranks, device=self.values.device).expand(*batch, -1)
        if nan_wins and self.values.is_floating_point():
            nan = self.values.new_full((*batch, 1), torch.nan)
            numbers = shards.sum(_native.searchsorted(self.values, nan))
            wanted = torch.where(numbers < shards.total, numbers, wanted)
        wanted = wanted.unsqueeze(-1)

        low, high = torch.zeros_like(wanted), torch.full_like(wanted, self.length)
        steps = torch.arange(self.counts[shards.rank], device=wanted.device)
        widest = max(shards.lengths)
        while True:
            places = (low + steps * (high - low) // self.width).clamp(max=self.length - 1)
            pivots = shards.join(self.take(self.values, places), self.counts)
            own_ranks = self.count_before(pivots, places)
            joined_ranks = shards.sum(own_ranks)
            if widest <= self.width:
                break
            widest = -(-widest // self.width)
            low = torch.where(joined_ranks <= wanted, own_ranks, low).amax(-1, True).maximum(low)
            high = torch.where(joined_ranks > wanted, own_ranks, high).amin(-1, True).minimum(high)

        # Every element of the last windows was a pivot.
        hit = (joined_ranks == wanted).byte().argmax(-1, keepdim=True)
        indices = shards.join(self.take(self.order, places).long() + shards.start, self.counts)
        return _native.gather(pivots, -1, hit).squeeze(-1), indices.gather(-1, hit).squeeze(-1)

    @staticmethod
    def take(rows: Tensor, places: Tensor) -> Tensor:
        return _native.gather(rows, -1, places.flatten(-2)).view(places.shape)

    def count_before(self, pivots: Tensor, own_places: Tensor) -> Tensor:
        """How many elements here precede each pivot. Equal ones do if it is a later shard's."""

        def search(some: Tensor, right: bool) -> Tensor:
            return _native.searchsorted(self.values, some.flatten(-2), right=right).view(some.shape)

        earlier = search(pivots[..., : self.first_own], right=False)
        later = search(pivots[..., self.first_own + own_places.shape[-1] :], right=True)
        return torch.cat([earlier, own_places, later], -1)

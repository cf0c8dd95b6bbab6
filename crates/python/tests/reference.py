"""Top-k by a plain stable sort."""

import torch


def expected(x, k, dim=-1, largest=True, sorted=True, by_magnitude=False):
    """Values and indices on the CPU, for elements that float64 holds exactly."""
    x = x.cpu()
    keys = x.double().abs() if by_magnitude else x.double()
    indices = keys.sort(dim=dim, descending=largest, stable=True).indices.narrow(dim, 0, k)
    indices = indices if sorted else indices.sort(dim).values
    return bits(x).gather(dim, indices).view(x.dtype), indices


def bits(x):
    return x.view({1: torch.int8, 2: torch.int16, 4: torch.int32, 8: torch.int64}[x.element_size()])


def assert_same(got, wanted):
    for ours, theirs in zip(got, wanted, strict=True):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        assert torch.equal(bits(ours.cpu()), bits(theirs.cpu()))

"""Shards in several processes give the answer of the joined tensor."""

import datetime

import ordinate
import ordinate.distributed
import pytest
import torch
import torch.distributed as dist

LENGTHS = [(5000, 0, 17), (0, 3, 64), (65, 1, 4097), (1, 0, 0)]
DTYPES = [torch.float32, torch.bfloat16, torch.int64, torch.uint8]


def joined(length, dtype):
    """Rows along dim 1, with many ties, both zeros, and NaNs in one of them."""
    x = torch.randint(-20, 20, (2, length, 2)).to(dtype)
    if dtype.is_floating_point:
        x *= torch.randint(0, 2, x.shape) * 2 - 1
        x[0, length // 2 :: 3, 0] = torch.nan
        x[1, :, 1] = torch.randn(length)
    return x


def assert_same_bits(found, wanted):
    if isinstance(wanted, torch.Tensor):
        found, wanted = [found], [wanted]
    for ours, theirs in zip(found, wanted, strict=True):
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        assert torch.equal(ours.flatten().view(torch.uint8), theirs.flatten().view(torch.uint8))


def check(rank, lengths, dtype, device):
    x = joined(sum(lengths), dtype).to(device)
    shard, total = x.split(lengths, 1)[rank], sum(lengths)
    for name, arguments, keywords in [
        ("topk", (0, 1), {}),
        ("topk", (min(total, 30), 1), {"by_magnitude": True}),
        ("topk", (total, -2, False, False), {}),
        ("kthvalue", (1, 1), {}),
        ("kthvalue", (total // 3 + 1, 1, True), {}),
        ("kthvalue", (total, 1), {}),
        ("median", (1,), {}),
        ("quantile", ([0, 0.37, 0.5, 1], 1), {}),
        ("quantile", ([], 1), {}),
        ("quantile", (0.5, 1, True), {"interpolation": "nearest"}),
    ]:
        found = getattr(ordinate.distributed, name)(shard, *arguments, **keywords)
        assert_same_bits(found, getattr(ordinate, name)(x, *arguments, **keywords))
    assert_same_bits(ordinate.distributed.median(shard[1, :, 1]), ordinate.median(x[1, :, 1]))


def work(rank, count, folder, backend, device):
    timeout = datetime.timedelta(seconds=120)
    dist.init_process_group(backend, f"file://{folder}/store", timeout, count, rank)
    torch.manual_seed(0)
    for lengths, dtype in zip(LENGTHS, DTYPES, strict=True):
        for each in (dtype, torch.float64):
            check(rank, [*lengths[: count - 1], sum(lengths[count - 1 :])], each, device)

    # One process's mistake is raised in all, and the group stays usable.
    x = torch.ones(2, device=device)
    if count > 1:
        with pytest.raises(ValueError, match="differ"):
            ordinate.distributed.median(x.double() if rank else x)
    with pytest.raises(ValueError, match="differ" if count > 1 else "from 0 to 1"):
        ordinate.distributed.quantile(x, 0.5 if rank else 50)
    with pytest.raises(TypeError, match="integer"):
        ordinate.distributed.kthvalue(x, 1.5)
    with pytest.raises(TypeError, match="PyTorch tensor"):
        ordinate.distributed.median([1, 2])
    with pytest.raises(RuntimeError, match="gradient"):
        ordinate.distributed.median(x.clone().requires_grad_(rank == 0))
    with pytest.raises(ValueError, match="use a k from 1"):
        ordinate.distributed.kthvalue(x, 2 * count + 1)
    with pytest.raises(ValueError, match="empty"):
        ordinate.distributed.quantile(x[:0], 0.5)
    assert ordinate.distributed.median(x[:0]).isnan()
    dist.destroy_process_group()


@pytest.mark.parametrize("count", [2, 3])
def test_gloo(count, tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    torch.multiprocessing.spawn(work, (count, tmp_path, "gloo", "cpu"), count)


@pytest.mark.gpu
def test_nccl(tmp_path, monkeypatch):
    monkeypatch.setenv("NCCL_SOCKET_IFNAME", "lo")
    work(0, 1, tmp_path, "nccl", "cuda")

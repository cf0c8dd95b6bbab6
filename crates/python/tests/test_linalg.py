"""Products, LU and SVD, against PyTorch."""

import numpy as np
import ordinate
import pytest
import torch
from torch.testing import assert_close


def randn(device, *shape):
    return torch.randn(shape, dtype=torch.float64).to(device)


@pytest.mark.parametrize("size", [3, 40])
@pytest.mark.parametrize("dtype", [torch.float64, torch.bfloat16])
def test_products_are_pytorchs(device, size, dtype):
    batch = torch.randint(-2, 3, (9, size, size)).to(device, dtype)
    matrix, vector = batch[1].T, batch[2, :, 0]
    scales = {"alpha": 2, "beta": -1}
    for name, arguments, options in [
        ("dot", (vector, vector), {}),
        ("mv", (matrix, vector), {}),
        ("mm", (matrix, batch[0]), {}),
        ("bmm", (batch, batch.mT), {}),
        ("matmul", (batch[:2, None], batch), {}),
        ("matmul", (vector, batch), {}),
        ("addmv", (vector, matrix, vector), scales),
        ("addr", (matrix, vector, vector), scales),
        ("addmm", (vector, matrix, matrix), scales),
        ("baddbmm", (matrix, batch, batch), scales),
    ]:
        wanted = getattr(torch, name)(*(x.cpu().double() for x in arguments), **options)
        assert_close(getattr(ordinate, name)(*arguments, **options), wanted.to(device, dtype))


@pytest.mark.parametrize("size", [4, 50])
def test_factors_and_solutions_are_pytorchs(device, size):
    a, b = randn(device, 10, size, size), randn(device, size, size)
    host, side = a.cpu(), b.cpu()
    found, wanted = ordinate.lu_factor_ex(a), torch.linalg.lu_factor_ex(host)
    assert found._fields == ("LU", "pivots", "info")
    assert_close(tuple(found), tuple(wanted), check_device=False)
    for options in [{}, {"left": False}, {"adjoint": True}, {"left": False, "adjoint": True}]:
        solution = ordinate.lu_solve(*ordinate.lu_factor(a), b, **options)
        assert_close(solution.cpu(), torch.linalg.lu_solve(*wanted[:2], side, **options))
    assert_close(ordinate.solve(a, a[:, 0]).cpu(), torch.linalg.solve(host, host[:, 0]))
    assert_close(ordinate.solve(a, b, left=False).cpu(), torch.linalg.solve(host, side, left=False))
    assert_close(ordinate.inv(a).cpu(), torch.linalg.inv(host))
    assert_close(ordinate.det(a).cpu(), torch.linalg.det(host))


@pytest.mark.parametrize("shape", [(9, 3, 5), (2, 40, 12)])
@pytest.mark.parametrize("full_matrices", [False, True])
def test_svd_is_pytorchs(device, shape, full_matrices):
    a, least = randn(device, *shape), min(shape[1:])
    found, wanted = ordinate.svd(a, full_matrices), torch.linalg.svd(a.cpu(), full_matrices)
    assert [x.shape for x in found] == [x.shape for x in wanted]
    assert_close(found.U[..., :least] * found.S[:, None] @ found.Vh[:, :least], a)
    assert_close(ordinate.svdvals(a).cpu(), wanted.S)


def test_failures_raise_or_are_a_status(device):
    a = torch.stack([torch.eye(3), torch.ones(3, 3)]).to(device)
    assert ordinate.inv_ex(a).info.tolist() == [0, 2]
    assert ordinate.solve_ex(a[:1], a[0, 0], check_errors=True).info.tolist() == [0]
    for failing in [ordinate.inv, lambda a: ordinate.lu_factor_ex(a, check_errors=True)]:
        with pytest.raises(ValueError, match=r"matrix \[1\] of the batch is singular"):
            failing(a)
    pivots = torch.tensor([1, 7, 3], dtype=torch.int32, device=device)
    assert ordinate.lu_solve_ex(a[0], pivots, a).info.item() == 2
    a[0, 0, 0] = torch.inf
    assert ordinate.svd_ex(a).info.tolist() == ordinate.svdvals_ex(a).info.tolist() == [1, 0]
    with pytest.raises(ValueError, match="a NaN or an infinity"):
        ordinate.svd(a)


def test_outputs_can_be_given(device):
    a, out = randn(device, 20, 20), randn(device, 20, 40)[:, ::2]
    assert ordinate.mm(a, a, out=out) is out
    assert_close(out, a @ a)
    assert ordinate.lu_factor(a, out=(out, None)).LU is out
    assert_close(out, ordinate.lu_factor(a).LU)
    with pytest.raises(ValueError, match="overlaps"):
        ordinate.mm(a, a, out=a)
    with pytest.raises(ValueError, match="has 1 entries; pass 3"):
        ordinate.svd(a, out=(out,))


def test_numpy_arrays():
    a = np.random.default_rng(0).normal(size=(12, 5, 5))
    np.testing.assert_allclose(ordinate.matmul(a[::-1], a), a[::-1] @ a)
    np.testing.assert_allclose(ordinate.solve(a, a[0, 0]), np.linalg.solve(a, a[0, 0]))


@pytest.mark.gpu
def test_pytorchs_graphs_capture_products_and_factors():
    a = randn("cuda", 3, 64, 64)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        inverse = ordinate.inv_ex(ordinate.bmm(a, a)).inverse
    a.copy_(2 * torch.eye(64))
    graph.replay()
    assert_close(inverse, a / 8)


def test_out_can_be_the_addend(device):
    total, a, b = torch.randn(3, 20, 20, device=device)
    wanted = torch.addmm(total, a, b, beta=2)
    assert ordinate.addmm(total, a, b, beta=2, out=total) is total
    assert_close(total, wanted)


def test_an_infinite_pivot_gives_multipliers_of_zero(device):
    a = torch.tensor([[torch.inf, 1], [1, 1]], device=device)
    assert ordinate.lu_factor_ex(a.expand(1000, 2, 2)).LU[-1].tolist() == [[torch.inf, 1], [0, 1]]


@pytest.mark.parametrize("decades", [0, 37, 44])
def test_large_svd_of_rank_one_or_with_vanishing_columns(decades):
    a = np.random.default_rng(744 if decades == 44 else 0).standard_normal((140, 140))
    a = torch.tensor(a * np.logspace(0, -decades, 140) if decades else a * 0 + 10 / 7).float()
    u, s, vh = ordinate.svd(a)
    assert torch.equal(s, s.sort(descending=True).values)
    assert_close((u * s @ vh / s[0], vh @ vh.T), (a / s[0], torch.eye(140)), rtol=0, atol=1e-5)

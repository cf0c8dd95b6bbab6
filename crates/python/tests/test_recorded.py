"""Gradients, `torch.compile` and CUDA graphs."""

import subprocess
import sys

import numpy as np
import ordinate
import ordinate.numpy
import pytest
import torch

# Each is written once, for `ordinate` or `torch`.
SHARED = {
    "topk": lambda lib, x: lib.topk(x, 3).values,
    "topk down columns": lambda lib, x: lib.topk(x, 2, 0, False).values,
    "sort": lambda lib, x: lib.sort(x, 1, True).values,
    "kthvalue": lambda lib, x: lib.kthvalue(x, 2, 1).values,
    "median": lambda lib, x: lib.median(x, -1, True).values,
    "median of all": lambda lib, x: lib.median(x),
    "nanmedian": lambda lib, x: lib.nanmedian(x.where(x < 1, torch.nan), 1).values,
    "mode": lambda lib, x: lib.mode(x).values,
    "quantile": lambda lib, x: lib.quantile(x, 0.3),
    "quantiles": lambda lib, x: lib.quantile(x, torch.arange(3, device=x.device).to(x) / 2, 1),
    "midpoint": lambda lib, x: lib.quantile(x, 0.3, 0, True, interpolation="midpoint"),
    "nanquantile": lambda lib, x: lib.nanquantile(x.where(x < 1, torch.nan), 0.6, -1),
    "cumsum": lambda lib, x: lib.cumsum(x, 1),
}


def lengths(x):
    return torch.arange(x.shape[1], device=x.device)


OURS = {
    "ragged": lambda x: ordinate.topk(x, 3, lengths=lengths(x), index_dtype=torch.int32).values,
    "k per row": lambda x: ordinate.kthvalue(x, lengths(x), by_magnitude=True).values,
    "sort_values": lambda x: ordinate.sort_values(x, 0),
    "argsort": lambda x: x.gather(1, ordinate.argsort(x, 1)),
    "several dims": lambda x: ordinate.median(x, (0, 2)),
    "magnitudes": lambda x: ordinate.quantile(x, [0.2, 0.9], (2, 0), by_magnitude=True),
    "exclusive": lambda x: ordinate.cumsum(x, 0, exclusive=True),
}
ALL = OURS | {name: lambda x, f=f: f(ordinate, x) for name, f in SHARED.items()}


def sample(device, shape=(3, 6, 7)):
    return torch.randn(shape, dtype=torch.float64, device=device).requires_grad_()


def with_gradient(function, x):
    result = function(x)
    weights = torch.arange(result.numel(), device=x.device).view(result.shape) + 1
    return result, torch.autograd.grad((result * weights).sum(), x)[0]


def everything(x):
    return torch.cat([function(x).flatten() for function in ALL.values()])


@pytest.mark.parametrize("name", SHARED)
def test_gradients_are_pytorchs(device, name):
    x = sample(device)
    torch.testing.assert_close(
        with_gradient(ALL[name], x), with_gradient(lambda x: SHARED[name](torch, x), x)
    )


@pytest.mark.parametrize("name", ALL)
def test_gradients_match_finite_differences(name):
    x = sample("cpu", (2, 4, 4))
    torch.testing.assert_close(ALL[name](x), ALL[name](x.detach()), rtol=0, atol=0)
    assert torch.autograd.gradcheck(ALL[name], x, fast_mode=True)
    assert torch.autograd.gradgradcheck(ALL[name], x, fast_mode=True)


def test_gradients_of_scalars_ties_and_nans():
    one = torch.tensor(2.0, requires_grad=True)
    for function in (ordinate.median, ordinate.sort_values, lambda x: ordinate.quantile(x, 0.5)):
        assert with_gradient(function, one) == (2, 1)
    x = torch.tensor([1.0, 1.0, 5.0, torch.nan], requires_grad=True)
    assert with_gradient(ordinate.nanmedian, x)[1].tolist() == [0.5, 0.5, 0, 0]
    assert with_gradient(lambda x: ordinate.quantile(x, 0), x)[1].tolist() == [0, 0, 0, 1]


def test_other_arguments_are_read_as_without_a_gradient():
    x, lengths = sample("cpu", (2, 3)), np.array([3, 1])[::-1]
    for function in (
        lambda x: ordinate.topk(x, 2, lengths=lengths, index_dtype="torch.int32").values,
        lambda x: ordinate.kthvalue(x, lengths).values,
        lambda x: ordinate.kthvalue(x, np.int64(2)).values,
        lambda x: ordinate.quantile(x, np.array([0.1, 0.7])[::-1]),
    ):
        assert torch.equal(function(x), function(x.detach()))
    for mistake in (
        lambda: ordinate.topk(x, 1, lengths=[1, 1]),
        lambda: ordinate.kthvalue(x, 1.5),
        lambda: ordinate.quantile(x, None),
        lambda: ordinate.cumsum(x, 0, dtype="real"),
    ):
        pytest.raises(TypeError, mistake)
    with pytest.raises(ValueError, match="no output"):
        ordinate.topk(x, 1, return_values=False, return_indices=False)


@pytest.mark.gpu
def test_a_q_out_of_range_on_the_gpu_has_nan_for_its_gradient():
    x, q = sample("cuda", (5,)), torch.tensor([2.0], device="cuda")
    result, gradient = with_gradient(lambda x: ordinate.quantile(x, q), x)
    assert result.isnan().all()
    assert gradient.isnan().any()


def test_numpy_in_a_compiled_function_stays_numpy():
    def mixed(array, tensor):
        return (
            ordinate.topk(array, 1).values,
            ordinate.cumsum(array, 0),
            ordinate.numpy.median(array, 0),
            ordinate.numpy.percentile(array, [10, 60], method="hazen"),
            ordinate.median(tensor, dim=np.int64(0)).indices,
        )

    tensor = sample("cpu", (4, 3)).detach()
    found = torch.compile(mixed, backend="eager")(tensor.numpy(), tensor)
    for ours, wanted in zip(found, mixed(tensor.numpy(), tensor), strict=True):
        assert type(ours) is type(wanted)
        assert np.array_equal(ours, wanted)


@pytest.mark.parametrize("k", [0, 1])
def test_the_compiler_knows_the_shape_of_a_scalars_top(k):
    one = torch.tensor(2.0)
    shape = torch.compile(lambda x: ordinate.topk(x, k).values.shape, backend="eager")(one)
    assert shape == ordinate.topk(one, k).values.shape


@pytest.mark.parametrize("dynamic", [False, True])
def test_compiled_without_a_break(device, dynamic):
    torch.compiler.reset()
    compiled = torch.compile(everything, fullgraph=True, backend="aot_eager", dynamic=dynamic)
    x = sample(device)
    torch.testing.assert_close(with_gradient(compiled, x), with_gradient(everything, x))


def test_the_default_compiler(device):
    def sample_top(x, out):
        ordinate.argsort(x, out=out)
        return ordinate.cumsum(ordinate.topk(x.t(), 2).values, -1) + 1

    x, out = sample(device, (5, 4)).detach(), torch.zeros(5, 4, dtype=torch.int64, device=device)
    found = torch.compile(sample_top, fullgraph=True)(x, out)
    assert torch.equal(out, x.argsort())
    torch.testing.assert_close(found, x.t().topk(2).values.cumsum(-1) + 1)


def test_exported():
    class Model(torch.nn.Module):
        def forward(self, x):
            return everything(x)

    x, y = sample("cpu").detach(), sample("cpu").detach()
    torch.testing.assert_close(torch.export.export(Model(), (x,)).module()(y), everything(y))


@pytest.mark.parametrize("imports", ["ordinate, torch", "torch._dynamo, ordinate"])
def test_the_order_of_imports_does_not_matter(imports):
    program = f"""
import importlib, {imports}
importlib.reload(ordinate)
top = torch.compile(lambda x: ordinate.topk(x, 1).indices, fullgraph=True, backend="eager")
assert top(torch.arange(3)) == 2
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.gpu
def test_forward_and_backward_in_a_cuda_graph():
    x, other, graph = sample("cuda"), sample("cuda"), torch.cuda.CUDAGraph()
    wanted = with_gradient(everything, other)
    with torch.cuda.graph(graph):
        found = with_gradient(everything, x)
    x.detach().copy_(other.detach())
    graph.replay()
    torch.testing.assert_close(found, wanted)

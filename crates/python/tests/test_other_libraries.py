"""CuPy and JAX arrays, and NumPy's bfloat16. They need those packages, CuPy only on a GPU."""

import os

import numpy as np
import ordinate
import ordinate.numpy as onp
import pytest
import torch

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

SAMPLE = np.random.default_rng(0).permutation(240).reshape(4, 60)


@pytest.fixture
def jax():
    import jax

    return jax


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "uint8", "bool"])
def test_jax_arrays_come_back_as_such(jax, device, dtype):
    host = SAMPLE.astype(dtype)
    x = jax.device_put(host, jax.devices(device)[0])
    values, indices = ordinate.sort(x, 0)
    for result in (values, indices, ordinate.median(x), ordinate.topk(x, 0).values):
        assert isinstance(result, jax.Array)
        assert result.devices() == x.devices()
    wanted = np.argsort(host.astype(float), 0, kind="stable")
    assert values.dtype == x.dtype
    assert np.array_equal(indices, wanted)
    assert np.array_equal(values, np.take_along_axis(host, wanted, 0))


def test_what_jax_cannot_do(jax):
    x = jax.numpy.ones(3)
    with pytest.raises(TypeError, match="`input` is being traced"):
        jax.jit(ordinate.median)(x)
    with pytest.raises(TypeError, match="cannot be written"):
        ordinate.sort_values(x, out=x + 1)


def test_numpy_with_bfloat16(jax):
    ordered = ordinate.sort_values(SAMPLE.astype("bfloat16")[:, ::-2])
    assert ordered.dtype == "bfloat16"
    assert np.array_equal(ordered, np.sort(SAMPLE[:, ::-2]))
    holed = np.array([1, np.nan, 3], "bfloat16")
    assert onp.nanmedian(holed) == 2
    assert onp.argsort(holed, descending=True).tolist() == [2, 0, 1]


def test_a_subclass_cannot_widen_its_elements():
    class Misnamed(np.ndarray):
        dtype = "bfloat16"

    with pytest.raises(TypeError, match="has dtype"):
        ordinate.sort(np.zeros(4, "V1").view(Misnamed))


@pytest.mark.gpu
def test_cupy_arrays_use_its_stream_and_its_pool():
    import cupy

    with cupy.cuda.Stream(non_blocking=True):
        x = cupy.random.default_rng(0).random((3, 2_000_000))[::-1, ::-2]
        values, indices = ordinate.sort(x)
        assert type(values) is type(indices) is cupy.ndarray
        wanted = np.argsort(x.get(), kind="stable")
        assert np.array_equal(indices.get(), wanted)
        assert ordinate.sort_values(x, out=values) is values
        assert np.array_equal(values.get(), np.take_along_axis(x.get(), wanted, -1))
        assert ordinate.median(cupy.asarray(SAMPLE)).get() == 119
        with pytest.raises(TypeError, match="`lengths` is of another library"):
            ordinate.topk(x, 1, lengths=torch.tensor(1, device="cuda"))

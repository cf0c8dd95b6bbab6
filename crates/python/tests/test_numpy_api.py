"""`ordinate.numpy` against NumPy itself."""

import inspect
import warnings

import numpy as np
import ordinate
import ordinate.numpy as onp
import pytest

AXES = [None, 0, -1, (0, 2), (2, 1, 0), ()]
DTYPES = ["f2", "f4", ">f8", "u1", "i4", "i8"]


def sample(dtype, holes, shape=(4, 5, 6)):
    rng = np.random.default_rng(0)
    x = (rng.random(shape) * 100).astype(dtype)
    if holes and x.dtype.kind == "f":
        x[rng.random(shape) < 0.1] = np.nan
        x[1, 2] = np.nan
    return x


def both(name, *arguments, **keywords):
    with warnings.catch_warnings(action="ignore"):
        wanted = getattr(np, name)(*arguments, **keywords)
    found = getattr(onp, name)(*arguments, **keywords)
    assert np.shape(found) == np.shape(wanted)
    assert found.dtype == wanted.dtype.newbyteorder("=")
    return found, wanted


@pytest.mark.parametrize("name", onp.__all__)
def test_signatures(name):
    theirs = list(inspect.signature(getattr(np, name)).parameters)
    assert list(inspect.signature(getattr(onp, name)).parameters)[: len(theirs)] == theirs


@pytest.mark.parametrize("name", ["median", "nanmedian"])
@pytest.mark.parametrize("dtype", DTYPES)
def test_medians_are_numpys_to_the_bit(name, dtype):
    for axis in AXES:
        for holes in (False, True):
            x = sample(dtype, holes)
            np.testing.assert_array_equal(*both(name, x, axis, keepdims=holes))


@pytest.mark.parametrize("method", onp._RANKS)
@pytest.mark.parametrize("dtype", DTYPES)
def test_quantiles(method, dtype):
    tolerance = {"f2": 2e-3, "f4": 1e-6}.get(dtype, 1e-13)
    for axis in AXES[:-1]:
        for name, q in [
            ("quantile", 0.3),
            ("quantile", [0, 0.25, 0.5, 0.99, 1]),
            ("nanquantile", 0.5),
            ("nanpercentile", [10, 75]),
            ("percentile", [[1, 50], [60, 100]]),
        ]:
            found, wanted = both(name, sample(dtype, True), q, axis, method=method, keepdims=True)
            np.testing.assert_allclose(found, wanted, rtol=tolerance)


@pytest.mark.parametrize("name", ["quantile", "nanquantile"])
@pytest.mark.parametrize("method", onp._DISCRETE)
def test_a_float32_q_lands_on_numpys_element(name, method):
    for length in (6, 11, 101):
        x, q = np.arange(float(length)), np.linspace(0, 1, 101, dtype=np.float32)
        np.testing.assert_array_equal(*both(name, x, q, method=method))


def test_wide_integers_stay_exact():
    x = 2**62 + np.arange(5)
    assert onp.quantile(x, 0.5, method="lower") == x[2]
    assert int(onp.quantile(x, 1)) == int(onp.quantile(x, True)) == x[4]


@pytest.mark.parametrize("name", ["sort", "argsort"])
@pytest.mark.parametrize("dtype", DTYPES)
def test_sorts(name, dtype):
    for axis in (None, 0, -1):
        np.testing.assert_array_equal(*both(name, sample(dtype, True), axis, kind="stable"))


def test_a_descending_sort_still_ends_in_nans():
    x = [1.0, np.nan, 3.0, 1.0]
    assert onp.argsort(x, descending=True).tolist() == [2, 0, 3, 1]
    np.testing.assert_array_equal(onp.sort(x, descending=True), [3, 1, 1, np.nan])


def test_scalars_lists_empty_arrays_and_out():
    assert type(onp.median([1, 2, 3, 4])) is np.float64
    assert (onp.median([1, 2, 3, 4]), onp.median(7), onp.percentile([1, 2], 25)) == (2.5, 7, 1.25)
    assert np.isnan([onp.median([]), onp.nanquantile([], 0.5)]).all()
    out = np.zeros(2, np.float32)
    assert onp.median([[1, 2], [3, 5]], 1, out) is out
    assert out.tolist() == [1.5, 4]


def test_refusals():
    with pytest.raises(TypeError, match="masked"):
        onp.median(np.ma.array([1, 2], mask=[0, 1]))
    with pytest.raises(TypeError, match="`out` is a list"):
        onp.median([1, 2], out=[0])
    with pytest.raises(TypeError, match="weights"):
        onp.quantile([1, 2], 0.5, method="inverted_cdf", weights=[1, 2])
    with pytest.raises(ValueError, match="from 0 to 100"):
        onp.percentile([1, 2], np.nan)
    with pytest.raises(np.exceptions.AxisError):
        onp.sort([1, 2], 1)


@pytest.mark.parametrize("axis", [0, None])
@pytest.mark.parametrize("name", ["median", "nanmedian", "sort", "argsort", "quantile"])
def test_the_top_level_points_here(name, axis):
    with pytest.raises(TypeError, match="ordinate.numpy"):
        getattr(ordinate, name)(np.ones(2), *[0.5] * (name == "quantile"), axis=axis)

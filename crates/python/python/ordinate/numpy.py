"""Medians, quantiles and sorts with NumPy's signatures and results.

They differ from NumPy's in this: sorts are always stable, the input is never overwritten, nothing
warns, a quantile next to one infinity is that infinity, and `weights` and `order` are refused.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._compiler import untraced

__all__ = [
    "argsort",
    "median",
    "nanmedian",
    "nanpercentile",
    "nanquantile",
    "percentile",
    "quantile",
    "sort",
]

_Array = NDArray[Any]
_Axis = int | Sequence[int] | None


def _plotting(alpha: float, beta: float) -> Callable[[Any, Any], Any]:
    return lambda n, q: n * q + (alpha + q * (1 - alpha - beta)) - 1


def _closest(n: Any, q: Any) -> Any:
    rank = n * q - 1.5
    return np.floor(rank) + ~((rank % 1 == 0) & (np.floor(rank) % 2 == 1))


# Each method's rank among n elements, from 0. Those past the first five are Hyndman and Fan's.
_RANKS: dict[str, Callable[[Any, Any], Any]] = {
    "linear": lambda n, q: (n - 1) * q,
    "lower": lambda n, q: np.floor((n - 1) * q),
    "higher": lambda n, q: np.ceil((n - 1) * q),
    "midpoint": lambda n, q: (np.floor((n - 1) * q) + np.ceil((n - 1) * q)) / 2,
    "nearest": lambda n, q: np.around((n - 1) * q),
    "inverted_cdf": lambda n, q: np.ceil(n * q - 1),
    "averaged_inverted_cdf": lambda n, q: (np.ceil(n * q - 1) + np.floor(n * q)) / 2,
    "closest_observation": _closest,
    "interpolated_inverted_cdf": _plotting(0, 1),
    "hazen": _plotting(1 / 2, 1 / 2),
    "weibull": _plotting(0, 0),
    "median_unbiased": _plotting(1 / 3, 1 / 3),
    "normal_unbiased": _plotting(3 / 8, 3 / 8),
}
_NATIVE = ("linear", "lower", "higher", "midpoint", "nearest")
_DISCRETE = ("lower", "higher", "nearest", "inverted_cdf", "closest_observation")


@untraced
def sort(
    a: ArrayLike,
    axis: int | None = -1,
    kind: str | None = None,
    order: None = None,
    *,
    stable: bool | None = None,
    descending: bool | None = False,
) -> _Array:
    """Returns a sorted copy, as `numpy.sort` does. NaNs come last in both directions."""
    array, axis = _to_sort("sort", a, axis, order)
    # Only the zeros and NaNs of floats can show whether a sort was stable.
    if _is_float(array) and (descending or stable or kind in ("stable", "mergesort")):
        ordered = np.take_along_axis(array, argsort(array, axis, descending=descending), axis)
        return ordered.astype(array.dtype.newbyteorder("="), copy=False)
    return _native.sort_values(array, axis, bool(descending))


@untraced
def argsort(
    a: ArrayLike,
    axis: int | None = -1,
    kind: str | None = None,
    order: None = None,
    *,
    stable: bool | None = None,
    descending: bool | None = False,
) -> _Array:
    """Returns the indices of the stable sort, as `numpy.argsort` does."""
    array, axis = _to_sort("argsort", np.atleast_1d(a), axis, order)
    if descending and _is_float(array):
        return _native.argsort(-array, axis)
    return _native.argsort(array, axis, bool(descending))


def _to_sort(name: str, a: ArrayLike, axis: int | None, order: None) -> tuple[_Array, int]:
    if order is not None:
        raise TypeError(f"{name}: `order` is for records; sort one field, or use numpy.{name}")
    array = _array(name, a)
    return (array.ravel(), 0) if axis is None else (array, normalize_axis_index(axis, array.ndim))


def _array(name: str, a: ArrayLike) -> _Array:
    if isinstance(a, np.ma.MaskedArray):
        raise TypeError(f"{name}: `a` is a masked array; fill it first, with `.filled(value)`")
    return np.asarray(a)


def _is_float(array: _Array) -> bool:
    return array.dtype.kind == "f" or array.dtype.name == "bfloat16"


class _Rows:
    """An array, and the axes that make up a row. Results keep those axes, after one for q."""

    def __init__(self, name: str, a: ArrayLike, axis: _Axis) -> None:
        array = _array(name, a)
        axes = normalize_axis_tuple(range(array.ndim) if axis is None else axis, array.ndim)
        self.kept = tuple(1 if at in axes else size for at, size in enumerate(array.shape))
        self.dropped = tuple(size for at, size in enumerate(array.shape) if at not in axes)
        self.array, self.axes = (array, axes) if axes else (array[..., None], (array.ndim,))
        self.length = math.prod(self.array.shape[at] for at in self.axes)
        self.is_float = _is_float(array)
        self.skips_nan = name.startswith("nan") and self.is_float
        self.dtype = array.dtype.newbyteorder("=")

    def native(self, q: _Array, method: Any) -> _Array:
        function = _native.nanquantile if self.skips_nan else _native.quantile
        return function(self.array, q.tolist(), self.axes, interpolation=method)

    def neighbours(self, q: _Array, method: str) -> tuple[_Array, _Array, _Array]:
        """The two elements around each quantile, and how far along it lies."""
        q = q.reshape(-1, *[1] * len(self.dropped))
        count: Any = self.length
        if self.skips_nan:
            count = np.maximum(count - np.isnan(self.array).sum(self.axes), 1)
        ranks = _RANKS[method](count.astype(q.dtype) if self.skips_nan else count, q)
        ranks = np.clip(ranks.astype(np.float64), 0, count - 1)
        both = np.concatenate([np.floor(ranks), np.ceil(ranks)]).astype(np.int64)
        # Quantiles of integers are f64, which holds those of up to 32 bits.
        if not self.skips_nan and (self.is_float or self.dtype.itemsize < 8):
            distinct, places = np.unique(both.ravel(), return_inverse=True)
            elements = self.native(distinct / max(count - 1, 1), "nearest")[places]
        else:
            rows = np.moveaxis(self.array, self.axes, range(-len(self.axes), 0))
            ordered = _native.sort_values(rows.reshape(*self.dropped, self.length))
            elements = np.take_along_axis(np.moveaxis(ordered, -1, 0), both, 0)
        return elements[: len(q)], elements[len(q) :], ranks % 1

    def deliver(self, values: _Array, q_shape: Sequence[int], keepdims: bool, out: Any) -> Any:
        values = values.reshape((*q_shape, *(self.kept if keepdims else self.dropped)))
        if out is None:
            return values[()]
        if not isinstance(out, np.ndarray):
            raise TypeError(f"`out` is a {type(out).__name__}; pass a NumPy array")
        if out.shape != values.shape:
            raise ValueError(f"`out` has shape {out.shape}, but must have shape {values.shape}")
        np.copyto(out, values)
        return out


def _median(name: str, doc: str) -> Callable[..., Any]:
    def median(
        a: ArrayLike,
        axis: _Axis = None,
        out: _Array | None = None,
        overwrite_input: bool = False,
        keepdims: bool = False,
    ) -> Any:
        rows, half = _Rows(name, a, axis), np.array([0.5])
        if rows.length == 0:
            values = np.full(rows.dropped, np.nan, np.result_type(rows.dtype, 0.5))
        elif rows.dtype.itemsize < 8 or rows.length % 2 == 1 and not rows.skips_nan:
            values = rows.native(half, "midpoint")
        else:
            # The midpoint of two f64 can differ from their mean in the last bit.
            low, high = rows.native(half, "lower"), rows.native(half, "higher")
            with np.errstate(all="ignore"):
                values = np.where(low == high, low, (low + high) / 2)
        return rows.deliver(values, (), keepdims, out)

    return _named(median, name, doc)


def _quantile(name: str, whole: int, doc: str) -> Callable[..., Any]:
    def quantile(
        a: ArrayLike,
        q: ArrayLike,
        axis: _Axis = None,
        out: _Array | None = None,
        overwrite_input: bool = False,
        method: str = "linear",
        keepdims: bool = False,
        *,
        weights: None = None,
    ) -> Any:
        if weights is not None:
            raise TypeError(f"{name}: `weights` cannot be honoured; use numpy.{name}")
        if method not in _RANKS:
            raise ValueError(f"{name}: `method` is {method!r}; use one of {', '.join(_RANKS)}")
        rows, shares = _Rows(name, a, axis), np.true_divide(q, whole)
        if not np.all((shares >= 0) & (shares <= 1)):
            raise ValueError(f"{name}: `q` must be from 0 to {whole}")
        if method == "linear" and whole == 1 and np.asarray(q).dtype.kind in "biu":
            method = "lower"
        weak_or_shares = 0.5 if type(q) in (int, float) else shares.dtype
        dtype = rows.dtype if method in _DISCRETE else np.result_type(rows.dtype, weak_or_shares)
        # NumPy ranks a float32 q in float32, which decides the element that a step lands on.
        is_narrow = shares.dtype == np.float32 and method != "linear"
        shares = np.ravel(shares).astype(np.float32 if is_narrow else np.float64)
        values = _quantiles(rows, shares, method, dtype)
        return rows.deliver(values, np.shape(q), keepdims, out)

    return _named(quantile, name, doc)


def _quantiles(rows: _Rows, q: _Array, method: str, dtype: np.dtype[Any]) -> _Array:
    if rows.length == 0:
        return np.full((len(q), *rows.dropped), np.nan, np.result_type(dtype, 0.5))
    native_dtype = rows.dtype if rows.is_float else np.float64
    if method in _NATIVE and q.dtype == np.float64 and dtype == native_dtype:
        return rows.native(q, method)
    low, high, along = rows.neighbours(q, method)
    if method in _DISCRETE:
        return low.astype(dtype)
    low, high = low.astype(np.float64), high.astype(np.float64)
    with np.errstate(all="ignore"):
        gap = high - low
        between = np.where(along < 0.5, low + gap * along, high - gap * (1 - along))
        between = np.where(np.isinf(gap), low * (1 - along) + high * along, between)
    return np.where(low == high, low, between).astype(dtype)


def _named(function: Callable[..., Any], name: str, doc: str) -> Callable[..., Any]:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"{doc}, as `numpy.{name}` does. `axis` may be a tuple."
    return untraced(function)


median = _median("median", "Returns the middle element, or the mean of the middle two")
nanmedian = _median("nanmedian", "Returns the median of the elements that are not NaN")
quantile = _quantile("quantile", 1, "Returns the quantiles at `q`, from 0 to 1")
nanquantile = _quantile("nanquantile", 1, "Returns quantiles of the elements that are not NaN")
percentile = _quantile("percentile", 100, "Returns the percentiles at `q`, from 0 to 100")
nanpercentile = _quantile("nanpercentile", 100, "Returns percentiles of what is not NaN")

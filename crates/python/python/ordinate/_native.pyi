from typing import Any, Literal, Protocol, TypeVar, overload

from ._results import Sorted, TopK

# Describes a PyTorch tensor and a NumPy array without needing either library.
class _Strided(Protocol):
    @property
    def ndim(self) -> int: ...
    @property
    def dtype(self) -> Any: ...

_Array = TypeVar("_Array", bound=_Strided)

__version__: str

@overload
def topk(
    x: _Array,
    k: int,
    dim: int = -1,
    largest: bool = True,
    sorted: bool = True,
    *,
    by_magnitude: bool = False,
    starts: _Strided | None = None,
    lengths: _Strided | None = None,
    index_dtype: object = None,
    return_values: Literal[True] = True,
    return_indices: Literal[True] = True,
    out: tuple[_Strided | None, _Strided | None] | None = None,
) -> TopK[_Array, _Array]: ...
@overload
def topk(
    x: _Array,
    k: int,
    dim: int = -1,
    largest: bool = True,
    sorted: bool = True,
    *,
    by_magnitude: bool = False,
    starts: _Strided | None = None,
    lengths: _Strided | None = None,
    index_dtype: object = None,
    return_values: bool = True,
    return_indices: bool = True,
    out: tuple[_Strided | None, _Strided | None] | None = None,
) -> TopK[_Array | None, _Array | None]: ...
def sort(
    x: _Array,
    dim: int = -1,
    descending: bool = False,
    *,
    stable: bool | None = None,
    index_dtype: object = None,
    out: tuple[_Strided | None, _Strided | None] | None = None,
) -> Sorted[_Array, _Array]: ...
def argsort(
    x: _Array,
    dim: int = -1,
    descending: bool = False,
    *,
    stable: bool | None = None,
    index_dtype: object = None,
    out: _Strided | None = None,
) -> _Array: ...
def sort_values(
    x: _Array, dim: int = -1, descending: bool = False, *, out: _Strided | None = None
) -> _Array: ...
def set_num_threads(count: int) -> None: ...
def get_num_threads() -> int: ...
def add_nvrtc_directory(directory: str) -> None: ...

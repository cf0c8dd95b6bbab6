from collections.abc import Sequence
from typing import Any, Literal, Protocol, TypeAlias, TypeVar, overload

from ._results import (
    SVD,
    InverseEx,
    LUFactors,
    LUFactorsEx,
    Nonzero,
    Running,
    Selected,
    SingularValuesEx,
    SolutionEx,
    Sorted,
    SVDEx,
    TopK,
    WithStatus,
)

# Describes a PyTorch tensor and a NumPy array without needing either library.
class _Strided(Protocol):
    @property
    def ndim(self) -> int: ...
    @property
    def dtype(self) -> Any: ...

_Array = TypeVar("_Array", bound=_Strided)
_Dims: TypeAlias = int | Sequence[int] | None
_Operand: TypeAlias = _Strided | float
_Pair: TypeAlias = tuple[_Strided | None, _Strided | None]
_Outputs: TypeAlias = tuple[_Strided | None, ...]
_Interpolation: TypeAlias = Literal["linear", "lower", "higher", "midpoint", "nearest"]
_Rounding: TypeAlias = Literal["trunc", "floor"] | None

__version__: str

def dot(
    input: _Array, other: _Strided, *, allow_tf32: bool = False, out: _Strided | None = None
) -> _Array: ...
def mv(
    input: _Array, vec: _Strided, *, allow_tf32: bool = False, out: _Strided | None = None
) -> _Array: ...
def mm(
    input: _Array, mat2: _Strided, *, allow_tf32: bool = False, out: _Strided | None = None
) -> _Array: ...
def bmm(
    input: _Array, mat2: _Strided, *, allow_tf32: bool = False, out: _Strided | None = None
) -> _Array: ...
def matmul(
    input: _Array, other: _Strided, *, allow_tf32: bool = False, out: _Strided | None = None
) -> _Array: ...
def addmv(
    input: _Array,
    mat: _Strided,
    vec: _Strided,
    *,
    beta: float = 1.0,
    alpha: float = 1.0,
    allow_tf32: bool = False,
    out: _Strided | None = None,
) -> _Array: ...
def addr(
    input: _Array,
    vec1: _Strided,
    vec2: _Strided,
    *,
    beta: float = 1.0,
    alpha: float = 1.0,
    allow_tf32: bool = False,
    out: _Strided | None = None,
) -> _Array: ...
def addmm(
    input: _Array,
    mat1: _Strided,
    mat2: _Strided,
    *,
    beta: float = 1.0,
    alpha: float = 1.0,
    allow_tf32: bool = False,
    out: _Strided | None = None,
) -> _Array: ...
def baddbmm(
    input: _Array,
    batch1: _Strided,
    batch2: _Strided,
    *,
    beta: float = 1.0,
    alpha: float = 1.0,
    allow_tf32: bool = False,
    out: _Strided | None = None,
) -> _Array: ...
def lu_factor(
    A: _Array, *, pivot: bool = True, out: _Outputs | None = None
) -> LUFactors[_Array]: ...
def lu_factor_ex(
    A: _Array, *, pivot: bool = True, check_errors: bool = False, out: _Outputs | None = None
) -> LUFactorsEx[_Array]: ...
def lu_solve(
    LU: _Array,
    pivots: _Strided,
    B: _Strided,
    *,
    left: bool = True,
    adjoint: bool = False,
    out: _Strided | None = None,
) -> _Array: ...
def lu_solve_ex(
    LU: _Array,
    pivots: _Strided,
    B: _Strided,
    *,
    left: bool = True,
    adjoint: bool = False,
    out: _Outputs | None = None,
) -> SolutionEx[_Array]: ...
def solve(A: _Array, B: _Strided, *, left: bool = True, out: _Strided | None = None) -> _Array: ...
def solve_ex(
    A: _Array,
    B: _Strided,
    *,
    left: bool = True,
    check_errors: bool = False,
    out: _Outputs | None = None,
) -> SolutionEx[_Array]: ...
def inv(A: _Array, *, out: _Strided | None = None) -> _Array: ...
def inv_ex(
    A: _Array, *, check_errors: bool = False, out: _Outputs | None = None
) -> InverseEx[_Array]: ...
def det(A: _Array, *, out: _Strided | None = None) -> _Array: ...
def svd(A: _Array, full_matrices: bool = True, *, out: _Outputs | None = None) -> SVD[_Array]: ...
def svd_ex(
    A: _Array, full_matrices: bool = True, *, out: _Outputs | None = None
) -> SVDEx[_Array]: ...
def svdvals(A: _Array, *, out: _Strided | None = None) -> _Array: ...
def svdvals_ex(A: _Array, *, out: _Outputs | None = None) -> SingularValuesEx[_Array]: ...
def abs(input: _Array, *, out: _Strided | None = None) -> _Array: ...
def abs_(input: _Array) -> _Array: ...
def acos(input: _Array, *, out: _Strided | None = None) -> _Array: ...
def acos_(input: _Array) -> _Array: ...
def add(
    input: _Array | float, other: _Array | float, *, alpha: float = 1, out: _Strided | None = None
) -> _Array: ...
def add_(input: _Array, other: _Operand, *, alpha: float = 1) -> _Array: ...
def asin(input: _Array, *, out: _Strided | None = None) -> _Array: ...
def asin_(input: _Array) -> _Array: ...
def atan(input: _Array, *, out: _Strided | None = None) -> _Array: ...
def atan2(
    input: _Array | float, other: _Array | float, *, out: _Strided | None = None
) -> _Array: ...
def atan2_(input: _Array, other: _Operand) -> _Array: ...
def atan_(input: _Array) -> _Array: ...
def bitwise_and(
    input: _Array | float, other: _Array | float, *, out: _Strided | None = None
) -> _Array: ...
def bitwise_and_(input: _Array, other: _Operand) -> _Array: ...
def bitwise_not(input: _Array, *, out: _Strided | None = None) -> _Array: ...
def bitwise_not_(input: _Array) -> _Array: ...
def bitwise_or(
    input: _Array | float, other: _Array | float, *, out: _Strided | None = None
) -> _Array: ...
def bitwise_or_(input: _Array, other: _Operand) -> _Array: ...
def bitwise_xor(
    input: _Array | float, other: _Array | float, *, out: _Strided | None = None
) -> _Array: ...
def bitwise_xor_(input: _Array, other: _Operand) -> _Array: ...
def cast(input: _Array, dtype: object, *, out: _Strided | None = None) -> _Array: ...
def ceil(input: _Array, *, out: _Strided | None = None) -> _Array: ...
def ceil_(input: _Array) -> _Array: ...
def clamp(
    input: _Array,
    min: _Operand | None = None,
    max: _Operand | None = None,
    *,
    out: _Strided | None = None,
) -> _Array: ...
def clamp_(input: _Array, min: _Operand | None = None, max: _Operand | None = None) -> _Array: ...
def cos(input: _Array, *, out: _Strided | None = None) -> _Array: ...
def cos_(input: _Array) -> _Array: ...
def cosh(input: _Array, *, out: _Strided | None = None) -> _Array: ...
def cosh_(input: _Array) -> _Array: ...
def div(
    input: _Array | float,
    other: _Array | float,
    *,
    rounding_mode: _Rounding = None,
    out: _Strided | None = None,
) -> _Array: ...
def div_(input: _Array, other: _Operand, *, rounding_mode: _Rounding = None) -> _Array: ...
def eq(input: _Array | float, other: _Array | float, *, out: _Strided | None = None) -> _Array: ...
def exp(input: _Array, *, out: _Strided | None = None) -> _Array: ...
def exp_(input: _Array) -> _Array: ...
def floor(input: _Array, *, out: _Strided | None = None) -> _Array: ...
def floor_(input: _Array) -> _Array: ...
def frac(input: _Array, *, out: _Strided | None = None) -> _Array: ...
def frac_(input: _Array) -> _Array: ...
def ge(input: _Array | float, other: _Array | float, *, out: _Strided | None = None) -> _Array: ...
def gt(input: _Array | float, other: _Array | float, *, out: _Strided | None = None) -> _Array: ...
def isnan(input: _Array, *, out: _Strided | None = None) -> _Array: ...
def le(input: _Array | float, other: _Array | float, *, out: _Strided | None = None) -> _Array: ...
def lerp(
    input: _Array, end: _Operand, weight: _Operand, *, out: _Strided | None = None
) -> _Array: ...
def lerp_(input: _Array, end: _Operand, weight: _Operand) -> _Array: ...
def log(input: _Array, *, out: _Strided | None = None) -> _Array: ...
def log1p(input: _Array, *, out: _Strided | None = None) -> _Array: ...
def log1p_(input: _Array) -> _Array: ...
def log_(input: _Array) -> _Array: ...
def logical_and(
    input: _Array | float, other: _Array | float, *, out: _Strided | None = None
) -> _Array: ...
def logical_and_(input: _Array, other: _Operand) -> _Array: ...
def logical_not(input: _Array, *, out: _Strided | None = None) -> _Array: ...
def logical_not_(input: _Array) -> _Array: ...
def logical_or(
    input: _Array | float, other: _Array | float, *, out: _Strided | None = None
) -> _Array: ...
def logical_or_(input: _Array, other: _Operand) -> _Array: ...
def logical_xor(
    input: _Array | float, other: _Array | float, *, out: _Strided | None = None
) -> _Array: ...
def logical_xor_(input: _Array, other: _Operand) -> _Array: ...
def lt(input: _Array | float, other: _Array | float, *, out: _Strided | None = None) -> _Array: ...
def masked_fill(
    input: _Array, mask: _Operand, value: _Operand, *, out: _Strided | None = None
) -> _Array: ...
def masked_fill_(input: _Array, mask: _Operand, value: _Operand) -> _Array: ...
def maximum(
    input: _Array | float, other: _Array | float, *, out: _Strided | None = None
) -> _Array: ...
def maximum_(input: _Array, other: _Operand) -> _Array: ...
def minimum(
    input: _Array | float, other: _Array | float, *, out: _Strided | None = None
) -> _Array: ...
def minimum_(input: _Array, other: _Operand) -> _Array: ...
def mul(input: _Array | float, other: _Array | float, *, out: _Strided | None = None) -> _Array: ...
def mul_(input: _Array, other: _Operand) -> _Array: ...
def ne(input: _Array | float, other: _Array | float, *, out: _Strided | None = None) -> _Array: ...
def neg(input: _Array, *, out: _Strided | None = None) -> _Array: ...
def neg_(input: _Array) -> _Array: ...
def pow(
    input: _Array | float, exponent: _Array | float, *, out: _Strided | None = None
) -> _Array: ...
def pow_(input: _Array, exponent: _Operand) -> _Array: ...
def reciprocal(input: _Array, *, out: _Strided | None = None) -> _Array: ...
def reciprocal_(input: _Array) -> _Array: ...
def remainder(
    input: _Array | float, other: _Array | float, *, out: _Strided | None = None
) -> _Array: ...
def remainder_(input: _Array, other: _Operand) -> _Array: ...
def round(input: _Array, *, decimals: int = 0, out: _Strided | None = None) -> _Array: ...
def round_(input: _Array, *, decimals: int = 0) -> _Array: ...
def rsqrt(input: _Array, *, out: _Strided | None = None) -> _Array: ...
def rsqrt_(input: _Array) -> _Array: ...
def sigmoid(input: _Array, *, out: _Strided | None = None) -> _Array: ...
def sigmoid_(input: _Array) -> _Array: ...
def sign(input: _Array, *, out: _Strided | None = None) -> _Array: ...
def sign_(input: _Array) -> _Array: ...
def sin(input: _Array, *, out: _Strided | None = None) -> _Array: ...
def sin_(input: _Array) -> _Array: ...
def sinh(input: _Array, *, out: _Strided | None = None) -> _Array: ...
def sinh_(input: _Array) -> _Array: ...
def sqrt(input: _Array, *, out: _Strided | None = None) -> _Array: ...
def sqrt_(input: _Array) -> _Array: ...
def sub(
    input: _Array | float, other: _Array | float, *, alpha: float = 1, out: _Strided | None = None
) -> _Array: ...
def sub_(input: _Array, other: _Operand, *, alpha: float = 1) -> _Array: ...
def tan(input: _Array, *, out: _Strided | None = None) -> _Array: ...
def tan_(input: _Array) -> _Array: ...
def tanh(input: _Array, *, out: _Strided | None = None) -> _Array: ...
def tanh_(input: _Array) -> _Array: ...
def trunc(input: _Array, *, out: _Strided | None = None) -> _Array: ...
def trunc_(input: _Array) -> _Array: ...
def where(
    condition: _Array, input: _Operand, other: _Operand, *, out: _Strided | None = None
) -> _Array: ...
@overload
def topk(
    input: _Array,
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
    out: _Pair | None = None,
) -> TopK[_Array, _Array]: ...
@overload
def topk(
    input: _Array,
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
    out: _Pair | None = None,
) -> TopK[_Array | None, _Array | None]: ...
def contiguous(input: _Array, *, out: _Strided | None = None) -> _Array: ...
def cat(tensors: Sequence[_Array], dim: int = 0, *, out: _Strided | None = None) -> _Array: ...
def stack(tensors: Sequence[_Array], dim: int = 0, *, out: _Strided | None = None) -> _Array: ...
def gather(input: _Array, dim: int, index: _Strided, *, out: _Strided | None = None) -> _Array: ...
def index_select(
    input: _Array, dim: int, index: _Strided, *, out: _Strided | None = None
) -> _Array: ...
def scatter(
    input: _Array,
    dim: int,
    index: _Strided,
    src: _Strided | float | None = None,
    *,
    value: float | None = None,
    reduce: None = None,
    out: _Strided | None = None,
) -> _Array: ...
def scatter_(
    input: _Array,
    dim: int,
    index: _Strided,
    src: _Strided | float | None = None,
    *,
    value: float | None = None,
    reduce: None = None,
) -> _Array: ...
def gather_ex(
    input: _Array, dim: int, index: _Strided, *, out: _Strided | None = None
) -> WithStatus[_Array]: ...
def index_select_ex(
    input: _Array, dim: int, index: _Strided, *, out: _Strided | None = None
) -> WithStatus[_Array]: ...
def scatter_ex(
    input: _Array,
    dim: int,
    index: _Strided,
    src: _Strided | float | None = None,
    *,
    value: float | None = None,
    reduce: None = None,
    out: _Strided | None = None,
) -> WithStatus[_Array]: ...
def scatter_ex_(
    input: _Array,
    dim: int,
    index: _Strided,
    src: _Strided | float | None = None,
    *,
    value: float | None = None,
    reduce: None = None,
) -> WithStatus[_Array]: ...
def searchsorted(
    sorted_sequence: _Array,
    input: _Array | float,
    *,
    out_int32: bool = False,
    right: bool = False,
    side: Literal["left", "right"] | None = None,
    out: _Strided | None = None,
    sorter: _Strided | None = None,
) -> _Array: ...
@overload
def nonzero(
    input: _Array, *, as_tuple: Literal[False] = False, out: _Strided | None = None
) -> _Array: ...
@overload
def nonzero(
    input: _Array, *, as_tuple: Literal[True], out: _Strided | None = None
) -> tuple[_Array, ...]: ...
def nonzero_ex(input: _Array, size: int, *, out: _Strided | None = None) -> Nonzero[_Array]: ...
def bincount(input: _Array, weights: _Strided | None = None, minlength: int = 0) -> _Array: ...
def bincount_ex(
    input: _Array, bins: int, weights: _Strided | None = None, *, out: _Strided | None = None
) -> WithStatus[_Array]: ...
@overload
def kthvalue(
    input: _Array,
    k: int | _Strided,
    dim: int = -1,
    keepdim: bool = False,
    *,
    by_magnitude: bool = False,
    starts: _Strided | None = None,
    lengths: _Strided | None = None,
    index_dtype: object = None,
    return_indices: Literal[True] = True,
    out: _Pair | None = None,
) -> Selected[_Array, _Array]: ...
@overload
def kthvalue(
    input: _Array,
    k: int | _Strided,
    dim: int = -1,
    keepdim: bool = False,
    *,
    by_magnitude: bool = False,
    starts: _Strided | None = None,
    lengths: _Strided | None = None,
    index_dtype: object = None,
    return_indices: bool = True,
    out: _Pair | None = None,
) -> Selected[_Array, _Array | None]: ...
@overload
def kthvalue(
    input: _Array,
    k: int | _Strided,
    dim: Sequence[int] | None,
    keepdim: bool = False,
    *,
    by_magnitude: bool = False,
    starts: _Strided | None = None,
    lengths: _Strided | None = None,
    index_dtype: object = None,
    return_indices: bool = True,
    out: _Strided | None = None,
) -> _Array: ...
@overload
def median(
    input: _Array,
    dim: int,
    keepdim: bool = False,
    *,
    by_magnitude: bool = False,
    index_dtype: object = None,
    return_indices: Literal[True] = True,
    out: _Pair | None = None,
) -> Selected[_Array, _Array]: ...
@overload
def median(
    input: _Array,
    dim: int,
    keepdim: bool = False,
    *,
    by_magnitude: bool = False,
    index_dtype: object = None,
    return_indices: bool = True,
    out: _Pair | None = None,
) -> Selected[_Array, _Array | None]: ...
@overload
def median(
    input: _Array,
    dim: Sequence[int] | None = None,
    keepdim: bool = False,
    *,
    by_magnitude: bool = False,
    index_dtype: object = None,
    return_indices: bool = True,
    out: _Strided | None = None,
) -> _Array: ...
@overload
def nanmedian(
    input: _Array,
    dim: int,
    keepdim: bool = False,
    *,
    by_magnitude: bool = False,
    index_dtype: object = None,
    return_indices: Literal[True] = True,
    out: _Pair | None = None,
) -> Selected[_Array, _Array]: ...
@overload
def nanmedian(
    input: _Array,
    dim: int,
    keepdim: bool = False,
    *,
    by_magnitude: bool = False,
    index_dtype: object = None,
    return_indices: bool = True,
    out: _Pair | None = None,
) -> Selected[_Array, _Array | None]: ...
@overload
def nanmedian(
    input: _Array,
    dim: Sequence[int] | None = None,
    keepdim: bool = False,
    *,
    by_magnitude: bool = False,
    index_dtype: object = None,
    return_indices: bool = True,
    out: _Strided | None = None,
) -> _Array: ...
def quantile(
    input: _Array,
    q: float | Sequence[float] | _Strided,
    dim: int | Sequence[int] | None = None,
    keepdim: bool = False,
    *,
    interpolation: _Interpolation = "linear",
    by_magnitude: bool = False,
    out: _Strided | None = None,
) -> _Array: ...
def nanquantile(
    input: _Array,
    q: float | Sequence[float] | _Strided,
    dim: int | Sequence[int] | None = None,
    keepdim: bool = False,
    *,
    interpolation: _Interpolation = "linear",
    by_magnitude: bool = False,
    out: _Strided | None = None,
) -> _Array: ...
def mode(
    input: _Array,
    dim: int = -1,
    keepdim: bool = False,
    *,
    index_dtype: object = None,
    out: _Pair | None = None,
) -> Selected[_Array, _Array]: ...
def sum(
    input: _Array,
    dim: _Dims = None,
    keepdim: bool = False,
    *,
    dtype: object = None,
    out: _Strided | None = None,
) -> _Array: ...
def nansum(
    input: _Array,
    dim: _Dims = None,
    keepdim: bool = False,
    *,
    dtype: object = None,
    out: _Strided | None = None,
) -> _Array: ...
def prod(
    input: _Array,
    dim: _Dims = None,
    keepdim: bool = False,
    *,
    dtype: object = None,
    out: _Strided | None = None,
) -> _Array: ...
def mean(
    input: _Array,
    dim: _Dims = None,
    keepdim: bool = False,
    *,
    dtype: object = None,
    out: _Strided | None = None,
) -> _Array: ...
def nanmean(
    input: _Array,
    dim: _Dims = None,
    keepdim: bool = False,
    *,
    dtype: object = None,
    out: _Strided | None = None,
) -> _Array: ...
def var(
    input: _Array,
    dim: _Dims = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: float | None = None,
    out: _Strided | None = None,
) -> _Array: ...
def std(
    input: _Array,
    dim: _Dims = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: float | None = None,
    out: _Strided | None = None,
) -> _Array: ...
def norm(
    input: _Array,
    p: float | Literal["fro"] | None = None,
    dim: _Dims = None,
    keepdim: bool = False,
    *,
    dtype: object = None,
    out: _Strided | None = None,
) -> _Array: ...
@overload
def max(input: _Array, other: _Strided, /, *, out: _Strided | None = None) -> _Array: ...
@overload
def max(input: _Array, *, other: _Strided, out: _Strided | None = None) -> _Array: ...
@overload
def max(
    input: _Array,
    dim: int,
    keepdim: bool = False,
    *,
    index_dtype: object = None,
    out: _Pair | None = None,
) -> Selected[_Array, _Array]: ...
@overload
def max(
    input: _Array,
    dim: Sequence[int] | None = None,
    keepdim: bool = False,
    *,
    index_dtype: object = None,
    out: _Strided | None = None,
) -> _Array: ...
@overload
def min(input: _Array, other: _Strided, /, *, out: _Strided | None = None) -> _Array: ...
@overload
def min(input: _Array, *, other: _Strided, out: _Strided | None = None) -> _Array: ...
@overload
def min(
    input: _Array,
    dim: int,
    keepdim: bool = False,
    *,
    index_dtype: object = None,
    out: _Pair | None = None,
) -> Selected[_Array, _Array]: ...
@overload
def min(
    input: _Array,
    dim: Sequence[int] | None = None,
    keepdim: bool = False,
    *,
    index_dtype: object = None,
    out: _Strided | None = None,
) -> _Array: ...
def amax(
    input: _Array, dim: _Dims = None, keepdim: bool = False, *, out: _Strided | None = None
) -> _Array: ...
def amin(
    input: _Array, dim: _Dims = None, keepdim: bool = False, *, out: _Strided | None = None
) -> _Array: ...
def any(
    input: _Array, dim: _Dims = None, keepdim: bool = False, *, out: _Strided | None = None
) -> _Array: ...
def all(
    input: _Array, dim: _Dims = None, keepdim: bool = False, *, out: _Strided | None = None
) -> _Array: ...
def argmax(
    input: _Array,
    dim: _Dims = None,
    keepdim: bool = False,
    *,
    index_dtype: object = None,
    out: _Strided | None = None,
) -> _Array: ...
def argmin(
    input: _Array,
    dim: _Dims = None,
    keepdim: bool = False,
    *,
    index_dtype: object = None,
    out: _Strided | None = None,
) -> _Array: ...
def sort(
    input: _Array,
    dim: int = -1,
    descending: bool = False,
    *,
    stable: bool | None = None,
    index_dtype: object = None,
    out: _Pair | None = None,
) -> Sorted[_Array, _Array]: ...
def argsort(
    input: _Array,
    dim: int = -1,
    descending: bool = False,
    *,
    stable: bool | None = None,
    index_dtype: object = None,
    out: _Strided | None = None,
) -> _Array: ...
def cumsum(
    input: _Array,
    dim: int,
    *,
    exclusive: bool = False,
    dtype: object = None,
    out: _Strided | None = None,
) -> _Array: ...
def cumsum_(input: _Array, dim: int, *, exclusive: bool = False) -> _Array: ...
def cumprod(
    input: _Array,
    dim: int,
    *,
    exclusive: bool = False,
    dtype: object = None,
    out: _Strided | None = None,
) -> _Array: ...
def cumprod_(input: _Array, dim: int, *, exclusive: bool = False) -> _Array: ...
def cummax(
    input: _Array, dim: int, *, index_dtype: object = None, out: _Pair | None = None
) -> Running[_Array, _Array]: ...
def cummax_(input: _Array, dim: int) -> _Array: ...
def cummin(
    input: _Array, dim: int, *, index_dtype: object = None, out: _Pair | None = None
) -> Running[_Array, _Array]: ...
def cummin_(input: _Array, dim: int) -> _Array: ...
def softmax(
    input: _Array, dim: int, dtype: object = None, *, out: _Strided | None = None
) -> _Array: ...
def softmax_(input: _Array, dim: int) -> _Array: ...
def sort_values(
    input: _Array, dim: int = -1, descending: bool = False, *, out: _Strided | None = None
) -> _Array: ...
def set_num_threads(count: int) -> None: ...
def get_num_threads() -> int: ...
def add_nvrtc_directory(directory: str) -> None: ...

"""Selection and sorting for PyTorch tensors and NumPy arrays, on the CPU and NVIDIA GPUs."""

import os
import sys

from . import _compiler, _native
from ._native import (
    __version__,
    argsort,
    bincount,
    bincount_ex,
    cat,
    contiguous,
    cummax,
    cummax_,
    cummin,
    cummin_,
    cumprod,
    cumprod_,
    cumsum,
    cumsum_,
    gather,
    gather_ex,
    get_num_threads,
    index_select,
    index_select_ex,
    kthvalue,
    median,
    mode,
    nanmedian,
    nanquantile,
    nonzero,
    nonzero_ex,
    quantile,
    scatter,
    scatter_,
    scatter_ex,
    scatter_ex_,
    searchsorted,
    set_num_threads,
    softmax,
    softmax_,
    sort,
    sort_values,
    stack,
    topk,
)
from ._results import Nonzero, Running, Selected, Sorted, TopK, WithStatus

__all__ = [
    "Nonzero",
    "Running",
    "Selected",
    "Sorted",
    "TopK",
    "WithStatus",
    "__version__",
    "argsort",
    "bincount",
    "bincount_ex",
    "cat",
    "contiguous",
    "cummax",
    "cummax_",
    "cummin",
    "cummin_",
    "cumprod",
    "cumprod_",
    "cumsum",
    "cumsum_",
    "gather",
    "gather_ex",
    "get_num_threads",
    "index_select",
    "index_select_ex",
    "kthvalue",
    "median",
    "mode",
    "nanmedian",
    "nanquantile",
    "nonzero",
    "nonzero_ex",
    "quantile",
    "scatter",
    "scatter_",
    "scatter_ex",
    "scatter_ex_",
    "searchsorted",
    "set_num_threads",
    "softmax",
    "softmax_",
    "sort",
    "sort_values",
    "stack",
    "topk",
]


def _find_nvrtc_wheels() -> None:
    # Relative entries stand for the working directory, which is no place to load a library from.
    for entry in filter(os.path.isabs, sys.path):
        folder = os.path.join(entry, "nvidia", "cu13", "lib")
        if os.path.isdir(folder):
            _native.add_nvrtc_directory(folder)


_find_nvrtc_wheels()
_compiler.introduce_when_loaded()

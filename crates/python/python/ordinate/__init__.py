"""Selection and sorting for PyTorch tensors and NumPy arrays, on the CPU and NVIDIA GPUs."""

import os
import sys

from . import _native
from ._native import (
    __version__,
    argsort,
    cummax,
    cummax_,
    cummin,
    cummin_,
    cumprod,
    cumprod_,
    cumsum,
    cumsum_,
    get_num_threads,
    kthvalue,
    median,
    mode,
    nanmedian,
    nanquantile,
    quantile,
    set_num_threads,
    softmax,
    softmax_,
    sort,
    sort_values,
    topk,
)
from ._results import Running, Selected, Sorted, TopK

__all__ = [
    "Running",
    "Selected",
    "Sorted",
    "TopK",
    "__version__",
    "argsort",
    "cummax",
    "cummax_",
    "cummin",
    "cummin_",
    "cumprod",
    "cumprod_",
    "cumsum",
    "cumsum_",
    "get_num_threads",
    "kthvalue",
    "median",
    "mode",
    "nanmedian",
    "nanquantile",
    "quantile",
    "set_num_threads",
    "softmax",
    "softmax_",
    "sort",
    "sort_values",
    "topk",
]


def _find_nvrtc_wheels() -> None:
    # Relative entries stand for the working directory, which is no place to load a library from.
    for entry in filter(os.path.isabs, sys.path):
        folder = os.path.join(entry, "nvidia", "cu13", "lib")
        if os.path.isdir(folder):
            _native.add_nvrtc_directory(folder)


_find_nvrtc_wheels()

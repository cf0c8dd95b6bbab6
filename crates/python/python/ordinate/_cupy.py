"""What the native module asks of CuPy."""

from collections.abc import Sequence
from typing import Any

import cupy


def lend(array: Any, argument: str) -> object:
    # DLPack counts strides in elements, and CuPy would round them.
    if any(step % array.itemsize for step in array.strides):
        raise TypeError(f"{argument} has strides that split its elements; copy it first")
    # The work goes to the current stream, so there is nothing to wait for.
    return array.__dlpack__(stream=-1)


def empty(like: Any, shape: Sequence[int], dtype: str) -> Any:
    with like.device:
        return cupy.empty(shape, dtype)


def stream(device: int) -> int:
    return int(cupy.cuda.get_current_stream(device).ptr)


def allocate(device: int, size: int) -> Any:
    with cupy.cuda.Device(device):
        return cupy.cuda.alloc(size)

"""What the native module asks of CuPy."""

from collections.abc import Sequence
from typing import Any

import cupy


def describe(array: Any, argument: str) -> tuple[int, int, Sequence[int], Sequence[int]]:
    """The device, the address, the shape and the strides. DLPack would garble negative ones."""
    if any(step % array.itemsize for step in array.strides):
        raise TypeError(f"{argument} has strides that split its elements; copy it first")
    strides = [step // array.itemsize for step in array.strides]
    return array.device.id, array.data.ptr, array.shape, strides


def empty(like: Any, shape: Sequence[int], dtype: str) -> Any:
    with like.device:
        return cupy.empty(shape, dtype)


def stream(device: int) -> int:
    return int(cupy.cuda.get_current_stream(device).ptr)


def allocate(device: int, size: int) -> Any:
    with cupy.cuda.Device(device):
        return cupy.cuda.alloc(size)

"""What the native module asks of JAX."""

import math
from types import SimpleNamespace
from typing import Any

import jax
import numpy as np


def lend(array: Any, argument: str) -> object:
    if isinstance(array, jax.core.Tracer):
        raise TypeError(f"{argument} is being traced; call this outside jit, grad and vmap")
    if len(array.devices()) != 1:
        raise TypeError(f"{argument} is sharded over several devices; put it on one first")
    return array.block_until_ready().__dlpack__()


def adopt(staged: Any, like: Any) -> Any:
    [device] = like.devices()
    if isinstance(staged, np.ndarray):
        return jax.device_put(staged, device)
    if math.prod(staged.shape) == 0:
        return jax.device_put(np.empty(staged.shape, staged.dtype), device)
    # The interface has no name for bfloat16.
    is_bf16 = staged.dtype == "bfloat16"
    interface = {
        "version": 2,
        "shape": tuple(staged.shape),
        "typestr": np.dtype("uint16" if is_bf16 else staged.dtype).str,
        "data": (staged.address, False),
    }
    # JAX may free a borrowed buffer while its kernels still read it, so it gets a copy.
    copy = jax.numpy.array(SimpleNamespace(__cuda_array_interface__=interface), copy=True)
    return (copy.view(staged.dtype) if is_bf16 else copy).block_until_ready()

"""Top-k for PyTorch tensors and NumPy arrays, on the CPU and NVIDIA GPUs."""

from ._native import __version__, get_num_threads, set_num_threads, topk
from ._results import TopK

__all__ = ["TopK", "__version__", "get_num_threads", "set_num_threads", "topk"]

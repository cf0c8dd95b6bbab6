"""Introduces the operations to `torch.compile` once that is loaded, without loading it."""

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

_COMPILER = "torch._dynamo"


def _introduce() -> None:
    import torch

    # An older PyTorch cannot be used, and importing its compiler must not fail for that.
    if hasattr(torch.Tensor, "__dlpack_c_exchange_api__"):
        from ._torch import teach_compiler

        teach_compiler()


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        _introduce()


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == _COMPILER else None
        if spec is None or not isinstance(spec.loader, SourceFileLoader):
            return None
        spec.loader = _Loader(name, spec.loader.path)
        return spec


def introduce_when_loaded() -> None:
    if _COMPILER in sys.modules:
        _introduce()
    else:
        sys.meta_path.insert(0, _Finder())

"""Introduces the operations to `torch.compile` once that is loaded, without loading it."""

import sys
from collections.abc import Callable, Sequence
from functools import cache, wraps
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import ParamSpec, TypeVar

_COMPILER = "torch._dynamo"
_P = ParamSpec("_P")
_R = TypeVar("_R")


def _call(function: Callable[_P, _R], /, *arguments: _P.args, **keywords: _P.kwargs) -> _R:
    return function(*arguments, **keywords)


def untraced(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """Keeps `torch.compile` out of a function. It would emulate NumPy, with other results."""

    @wraps(function)
    def outside(*arguments: _P.args, **keywords: _P.kwargs) -> _R:
        return _call(function, *arguments, **keywords)

    return outside


def _introduce() -> None:
    global _call
    import torch

    # An older PyTorch cannot be used, and importing its compiler must not fail for that.
    if hasattr(torch.Tensor, "__dlpack_c_exchange_api__"):
        from ._torch import teach_compiler

        _call = torch.compiler.disable(_call, reason="it uses NumPy")  # type: ignore[no-untyped-call]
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


# Reloading the package calls this again, and the compiler refuses a second introduction.
@cache
def introduce_when_loaded() -> None:
    if _COMPILER in sys.modules:
        _introduce()
    else:
        sys.meta_path.insert(0, _Finder())

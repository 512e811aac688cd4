"""Conversions: each op as ONNX nodes."""

from __future__ import annotations

import functools
import importlib
import pkgutil
from collections.abc import Callable
from typing import TypeVar

from graphkit.graph.registry import OPS, Kernel

_K = TypeVar("_K", bound=Kernel)
_CONVERSIONS: dict[str, Kernel] = {}


def converts(*ops: str) -> Callable[[_K], _K]:
    """Register `convert(g, *terms, **attrs)`, which has the signature of the ops' kernel.

    It gives an operand per output, of the dtype that `g.results` asks for, or raises `Inexpressible`.
    """

    def register(convert: _K) -> _K:
        _CONVERSIONS.update(dict.fromkeys((OPS[name].name for name in ops), convert))
        return convert

    return register


@functools.cache
def conversions() -> dict[str, Kernel]:
    package = importlib.import_module(f"{__package__}.conversions")
    for module in pkgutil.iter_modules(package.__path__):
        importlib.import_module(f"{package.__name__}.{module.name}")
    return _CONVERSIONS

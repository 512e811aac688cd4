"""Conversions: each op as ONNX nodes."""

from __future__ import annotations

import functools
import importlib
import pkgutil
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from graphkit.graph.registry import OPS, Kernel

_K = TypeVar("_K", bound=Kernel)
_CONVERSIONS: dict[tuple[str, bool], Kernel] = {}


def converts(*ops: str, of_complex: bool = False) -> Callable[[_K], _K]:
    """Register `convert(g, *terms, **attrs)`, which has the signature of the ops' kernel.

    It gives an operand per output, which is cast to the dtype in `g.results`, or raises `Inexpressible`.
    `of_complex` is for nodes with a complex input or output, whose terms have `parts`.
    """

    def register(convert: _K) -> _K:
        _CONVERSIONS.update({(OPS[name].name, of_complex): convert for name in ops})
        return convert

    return register


def convert_all(table: Mapping[str, Any], of_complex: bool = False) -> None:
    """Each key names one op, or several with spaces between."""
    for names, convert in table.items():
        converts(*names.split(), of_complex=of_complex)(convert)


def same_as(kind: str) -> Kernel:
    return lambda g, *inputs: g.node(kind, *inputs)


@functools.cache
def conversions() -> Mapping[tuple[str, bool], Kernel]:
    package = importlib.import_module(f"{__package__}.conversions")
    for module in pkgutil.iter_modules(package.__path__):
        importlib.import_module(f"{package.__name__}.{module.name}")
    return _CONVERSIONS

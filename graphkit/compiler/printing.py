"""A Function as text, for `graphkit.lower` and for the tests of passes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np

from graphkit.compiler.ir import Cell, Constant, Dim, Function, ListType, Node, Size, Type, Undefined, Value
from graphkit.graph.dtypes import DType

_LONGEST_LITERAL = 8


def show(function: Function) -> str:
    """Values are numbered and sizes named in their order here, so equal programs print alike."""
    return "\n".join(_Printer().function("function", function, ""))


def _attribute(value: object) -> str:
    if isinstance(value, DType):
        return value.name
    return "<function>" if callable(value) else f"{value!r:.60}"


class _Printer:
    def __init__(self) -> None:
        self._values: dict[Value, int] = {}
        self._dims: dict[Dim, int] = {}

    def function(self, name: str, function: Function, indent: str) -> Iterator[str]:
        yield f"{indent}{name}({self._declared(function.params)}):"
        for node in function.nodes:
            yield f"{indent}  {self._node(node)}"
            for label, region in node.regions.items():
                yield from self.function(label, region, indent + "    ")
        yield f"{indent}  return {self._listed(function.results)}".rstrip()

    def _node(self, node: Node) -> str:
        defaults = node.op.attrs or {}
        given = {name: _attribute(value) for name, value in node.attrs.items()}
        attrs = [
            f"{k}={text}" for k, text in given.items() if k not in defaults or text != _attribute(defaults[k])
        ]
        call = f"{node.op.name}({', '.join([*map(self._value, node.inputs), *attrs])})"
        words = [f"{self._declared(node.outputs)} = {call}" if node.outputs else call]
        if node.op.rounds_factors:
            words.append("of bfloat16")
        if node.after:
            words.append(f"after {self._listed(node.after)}")
        if node.token:
            words.append(f"token {self._value(node.token)}")
        if node.device:
            words.append(f"on {node.device}")
        if node.unit:
            words.append(f"in {node.unit[0]}")
        return " ".join(words)

    def _listed(self, values: Iterable[Value]) -> str:
        return ", ".join(map(self._value, values))

    def _declared(self, values: Iterable[Value]) -> str:
        return ", ".join(f"{self._value(value)}: {self._type(value.type)}" for value in values)

    def _value(self, value: Value) -> str:
        if isinstance(value, Cell):
            return f"@{value.name}"
        if isinstance(value, Undefined):
            return "undefined"
        if not isinstance(value, Constant):
            return f"%{self._values.setdefault(value, len(self._values))}"
        if value.array.size > _LONGEST_LITERAL:
            return f"<{self._type(value.type)}>"
        return np.array2string(value.array, separator=", ", formatter={"all": str}).replace("\n", "")

    def _type(self, type: Type) -> str:
        if isinstance(type, ListType):
            element = "?" if type.element is None else self._type(type.element)
            return f"list[{'<=' if type.padded else ''}{self._size(type.length)} of {element}]"
        sizes = "..." if type.shape is None else ",".join(map(self._size, type.shape))
        return f"{type.dtype.name}[{sizes}]"

    def _size(self, size: Size) -> str:
        return f"n{self._dims.setdefault(size, len(self._dims))}" if isinstance(size, Dim) else str(size)

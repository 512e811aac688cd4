"""TensorFlow 1.15's op signatures, as `scripts/record_op_signatures.py` recorded them.

They supply the attributes that inputs imply (T, N, Tidx), and the outputs of ops that graphkit lacks.
"""

from __future__ import annotations

import functools
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from graphkit.graph.dtypes import DType, as_dtype

MOST_OUTPUTS = 1 << 16
"""A limit on counts from a file, since a few bytes could otherwise ask for any number of tensors."""


class Argument(NamedTuple):
    name: str
    type: DType | str  # A dtype, or the attribute that holds one or a list of them.
    repeats: str | None  # For a list: the attribute that holds its length, or "" if `type` is a list.
    is_ref: bool

    @classmethod
    def parse(cls, text: str) -> Argument:
        name, rest = text.split(":")
        count, star, kind = rest.rstrip("&").rpartition("*")
        return cls(
            name, as_dtype(int(kind)) if kind.isdigit() else kind, count if star else None, "&" in rest
        )

    def length(self, attrs: Mapping[str, Any]) -> int | None:
        if self.repeats is None:
            return 1
        if self.repeats:
            return attrs.get(self.repeats)
        return len(attrs[str(self.type)]) if self.type in attrs else None

    def types(self, attrs: Mapping[str, Any]) -> list[DType]:
        found: Any = attrs[self.type] if isinstance(self.type, str) else self.type
        if self.repeats == "":
            return list(found)
        count = attrs[self.repeats] if self.repeats else 1
        if not 0 <= count <= MOST_OUTPUTS:
            raise ValueError(f"The attribute {self.repeats} cannot be {count}")
        return [found] * count


@dataclass(frozen=True)
class Signature:
    inputs: list[Argument]
    outputs: list[Argument]
    kinds: dict[str, str]  # Each attribute's kind, such as "int" or "list(type)".
    defaults: dict[str, Any]

    @functools.cached_property
    def implied(self) -> set[Any]:
        """The attributes that follow from the inputs."""
        return {name for argument in self.inputs for name in (argument.type, argument.repeats)} & set(
            self.kinds
        )

    def input_types(self, attrs: Mapping[str, Any]) -> list[DType]:
        return [dtype for argument in self.inputs for dtype in argument.types(attrs)]

    def output_types(self, attrs: Mapping[str, Any]) -> list[DType]:
        return [dtype for argument in self.outputs for dtype in argument.types(attrs)]

    def with_implied(self, attrs: Mapping[str, Any], inputs: Sequence[DType]) -> dict[str, Any]:
        """The attributes, and those that follow from inputs of these types."""
        bound = dict(attrs)
        _bind(self.inputs, inputs, bound)
        return bound

    def bind(self, attrs: Mapping[str, Any], inputs: Sequence[DType], outputs: Sequence[DType]) -> Any:
        """All of a node's attributes, or None if these inputs and outputs do not fit the signature."""
        bound = dict(attrs)
        if not (_bind(self.inputs, inputs, bound) and _bind(self.outputs, outputs, bound)):
            return None
        bound = self.defaults | bound
        if bound.keys() != self.kinds.keys():
            return None
        fits = self.input_types(bound) == list(inputs) and self.output_types(bound) == list(outputs)
        return bound if fits else None


def _bind(arguments: Sequence[Argument], types: Sequence[DType], attrs: dict[str, Any]) -> bool:
    lengths = [argument.length(attrs) for argument in arguments]
    share = (len(types) - sum(filter(None, lengths))) // max(lengths.count(None), 1)
    if share < 0:
        return False
    start = 0
    for argument, length in zip(arguments, lengths):
        given = types[start : start + (share if length is None else length)]
        start += len(given)
        if argument.repeats:
            attrs.setdefault(argument.repeats, len(given))
        if isinstance(argument.type, str) and (given or argument.repeats == ""):
            attrs.setdefault(argument.type, tuple(given) if argument.repeats == "" else given[0])
    return True


def _default(kind: str, value: Any) -> Any:
    if kind.startswith("list("):
        return tuple(_default(kind[5:-1], item) for item in value)
    if kind == "shape" and value is not None:
        return tuple(None if size < 0 else size for size in value)
    return as_dtype(value) if kind == "type" and value else value


@functools.cache
def _table() -> dict[str, str]:
    lines = Path(__file__).with_name("signatures.txt").read_text().splitlines()
    return dict(line.split("|", 1) for line in lines)


@functools.cache
def _lines() -> dict[str, str]:
    return {name.rstrip("!"): line for name, line in _table().items()}


def op_types() -> list[str]:
    return list(_lines())


def is_stateful(op_type: str) -> bool:
    return f"{op_type}!" in _table()


@functools.cache
def _parsed(line: str) -> Signature:
    inputs, outputs, attributes = (column.split() for column in line.split("|", 2))
    kinds, defaults = {}, {}
    for text in attributes:
        declaration, _, default = text.partition("=")
        name, kinds[name] = declaration.split(":")
        if default:
            defaults[name] = _default(kinds[name], json.loads(default))
    return Signature([*map(Argument.parse, inputs)], [*map(Argument.parse, outputs)], kinds, defaults)


def signature(op_type: str) -> Signature | None:
    line = _lines().get(op_type)
    return None if line is None else _parsed(line)

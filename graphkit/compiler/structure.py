"""Keys that are equal for functions, nodes and constants that compute the same, whatever their names."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Mapping

import numpy as np

from graphkit.compiler.ir import Cell, Constant, Function, Node, Value
from graphkit.graph.dtypes import DType
from graphkit.graph.registry import Spec


def structure(function: Function, opaque: Collection[Constant] = ()) -> Hashable:
    """A key for all that decides what a function computes from its arguments, the `opaque` constants aside.

    Shapes are left out, as those of the arguments decide them.
    """
    numbers: dict[Value, int] = {}

    def of_value(value: Value) -> Hashable:
        if value in numbers:
            return numbers[value]
        numbers[value] = len(numbers)
        if isinstance(value, Constant):
            return value.dtype.name, value.array.shape, value in opaque or of_array(value.array)
        return value.dtype.name, type(value).__name__, isinstance(value, Cell) and value.is_variable

    def of_function(function: Function) -> Hashable:
        params = tuple(map(of_value, function.params))
        nodes = tuple(
            (
                of_operation(node),
                node.unit and node.unit[0],
                tuple(map(of_value, node.inputs)),
                tuple((name, of_function(region)) for name, region in node.regions.items()),
                tuple(map(of_value, node.outputs)),
            )
            for node in function.nodes
        )
        return params, nodes, tuple(map(of_value, function.results))

    return of_function(function)


def of_operation(node: Node) -> Hashable:
    """A key for what a node does to its inputs."""
    attrs = frozen(node.attrs) if node.attrs else ()
    return node.op.name, node.op.rounds_factors, tuple(node.static_inputs), attrs


def of_array(array: np.ndarray) -> Hashable:
    is_repeated = array.size > 1 and not any(array.strides)
    held = array[(0,) * array.ndim + (...,)] if is_repeated else array
    return array.dtype.name, array.shape, tuple(held.flat) if array.dtype.hasobject else held.tobytes()


def as_text(key: Hashable) -> str | None:
    """A key as another process would write it too; None if it holds an object that only equals itself."""
    text = repr(key)
    return None if repr(_Identity(None)) in text else text


class _Identity:
    """An object that only equals itself, and is kept alive so that its address is not used again."""

    def __init__(self, held: object) -> None:
        self.held = held

    def __repr__(self) -> str:
        return "<an object of this process>"

    def __hash__(self) -> int:
        return id(self.held)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Identity) and other.held is self.held


def frozen(value: object) -> Hashable:
    if value is None or isinstance(value, (int, str, bytes)):
        return value
    if isinstance(value, (float, complex, np.generic, np.ndarray)):
        return of_array(np.asarray(value))  # By its bits, as 0.0 equals -0.0 and NaN equals nothing.
    if isinstance(value, DType):
        return value.name
    if isinstance(value, (list, tuple, range)):
        return tuple(map(frozen, value))
    if isinstance(value, Mapping):
        return tuple((name, frozen(item)) for name, item in value.items())
    if isinstance(value, Spec):
        return value.dtype.name, value.shape
    return _Identity(value)

"""Finds what must be known at compile time, and what XLA can never run."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from graphkit.compiler.ir import Constant, Function, Node, Value, is_fixed
from graphkit.compiler.primitives import COND
from graphkit.graph import dtypes
from graphkit.graph.registry import Runs

SMALL = 64
"""An array of up to this many elements is computed at compile time wherever its inputs are known."""


@dataclass
class Staging:
    """What is found for a function and for the regions inside it."""

    # Sizes and axes, and all that they are computed from.
    known: set[Value] = field(default_factory=set)
    # The nodes that compute those, and so run at compile time.
    folds: set[Node] = field(default_factory=set)
    # Per node, the values that must be known to compile it.
    static: dict[Node, list[Value]] = field(default_factory=dict)
    # The nodes that XLA cannot run at any shape, each with the reason.
    host: dict[Node, str] = field(default_factory=dict)


def stage(function: Function) -> Staging:
    staging = Staging()
    _stage(function, staging)
    return staging


def _stage(function: Function, staging: Staging) -> dict[Value, None]:
    """Gives the values that must be known and do not follow from shapes and constants."""
    needed: dict[Value, None] = {}
    for node in reversed(function.nodes):
        static = [node.inputs[i] for i in node.static_inputs] + _stage_regions(node, staging)
        if reason := _obstacle(node):
            staging.host[node] = reason
        wanted = [value for value in node.outputs if value in needed]
        if wanted and node.is_pure and not reason and all(map(_is_index_like, wanted)):
            staging.folds.add(node)
            for value in wanted:
                del needed[value]
            if not node.op.reads_shape_only:
                static = list(node.inputs)
        if static:
            staging.static[node] = static
            staging.known.update(static)
            needed.update({value: None for value in static if not isinstance(value, Constant)})
    return needed


def _stage_regions(node: Node, staging: Staging) -> list[Value]:
    static = []
    for region in node.regions.values():
        for value in _stage(region, staging):
            if value in region.makers or value in region.params or value in node.writes:
                staging.host[node] = f"'{value.name}' is a size, and is computed from data inside it"
            else:
                static.append(value)
        if inner := next((inner for inner in region.nodes if inner in staging.host), None):
            staging.host[node] = f"it holds {inner.op.name} '{inner.origin.name}': {staging.host[inner]}"
    return static


def flags(function: Function, inputs: Sequence[Value]) -> list[Value]:
    """The boolean inputs that decide a branch, such as a fed `training`, alone or with other such inputs."""
    sources = {value: {value} for value in inputs if value.dtype is dtypes.bool}
    found: set[Value] = set()
    for node in function.walk():
        given = [value for value in node.inputs if not isinstance(value, Constant)]
        if given and all(value in sources for value in given):
            combined = set().union(*(sources[value] for value in given))
            if node.op is COND:
                found |= combined
            elif node.is_pure and all(value.type.shape in ((), (1,), None) for value in given):
                sources.update(dict.fromkeys(node.outputs, combined))
    return [value for value in inputs if value in found]


def _is_index_like(value: Value) -> bool:
    """Large float computations are left to XLA, even if a size comes out of them."""
    return not value.dtype.is_floating or is_small(value)


def is_small(value: Value) -> bool:
    shape = value.type.shape
    return value.dtype.kind != "O" and is_fixed(shape) and math.prod(shape) <= SMALL


def _obstacle(node: Node) -> str | None:
    if node.runs is Runs.HOST:
        return f"{node.op.name} runs only in Python"
    # A node with no outputs, such as Assert, can only put a constant string in a message.
    values = [v for v in (*node.inputs, *node.outputs) if node.outputs or not isinstance(v, Constant)]
    for value in values:
        if value.dtype is dtypes.string or value.dtype is dtypes.resource:
            return f"XLA has no {value.dtype.name} type"
    return None

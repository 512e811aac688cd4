"""A native routine for one node's real shapes, as src/executor/routines.cc reads it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from graphkit.backends.native.routine import Call
from graphkit.compiler.ir import Node
from graphkit.compiler.native import Packing
from graphkit.graph.registry import Array, Sizes

_NO_PACKING = Packing("", (), 0, "")


class Plan(NamedTuple):
    """`Call` and `Packing` describe the fields."""

    kernel: str
    parameters: tuple[float, ...]
    operands: tuple[int, ...]
    images: tuple[int, ...]  # Empty unless their channels come first.
    shapes: tuple[Sizes, ...]
    results: tuple[int | np.ndarray, ...]
    gives_image: bool
    has_epilogue: bool
    overwrites: bool
    packs: bool
    multiply_adds: int
    pack_kernel: str
    layout: str
    pack_parameters: tuple[float, ...]
    pack_size: int


def plan(node: Node, call: Call, args: Sequence[Array]) -> Plan | None:
    """None for a routine that needs Python around its kernel."""
    if call.start or call.finish:
        return None
    packing, shapes = call.packing or _NO_PACKING, [x.shape for x in args[: len(node.inputs)]]
    return Plan(
        call.kernel,
        call.parameters,
        call.operands,
        () if call.data_format.endswith("C") else call.images,
        call.shapes,
        call.results or tuple(range(len(call.shapes))),
        call.gives_image,
        call.has_epilogue,
        call.overwrites,
        call.packs,
        node.op.cost(shapes, call.shapes) if node.op.cost else math.prod(call.shapes[0]),
        packing.kernel,
        repr(packing.layout),
        packing.parameters,
        packing.size,
    )

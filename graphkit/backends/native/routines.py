"""Chooses a native routine for a node, by its op, attributes and shapes alone."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from graphkit.backends.native import library, products, random, reductions
from graphkit.backends.native.routine import Call
from graphkit.compiler.ir import Attrs, Constant, Node
from graphkit.compiler.native import Routine
from graphkit.compiler.patterns import shape_of
from graphkit.graph.registry import Array, OpDef

_CHOOSERS = products.CHOOSERS | reductions.CHOOSERS | {"RandomUniform": random.uniform}
"""Each takes a kernel's arguments without `xp`, and reads no values but those of sizes."""


def covers(op: OpDef) -> bool:
    return op.name in _CHOOSERS


def has_epilogue(op: OpDef) -> bool:
    """Whether its routines usually take one."""
    takes_one = op.name in products.CHOOSERS and "BackpropFilter" not in op.name
    return takes_one or op.name in ("MaxPoolGrad", "FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3")


def for_arrays(op: OpDef, args: Sequence[Array], attrs: Attrs) -> Call | None:
    """For arguments that the op's rule has accepted."""
    data = [] if op.state else [x for i, x in enumerate(args) if i not in op.static]
    if any(x.dtype != np.float32 for x in data[:1]) or not all(x.size for x in data[:2]):
        return None
    if op.rounds_factors:
        return products.CHOOSERS[op.name](*args, **attrs, pairs=True) if library.multiplies_pairs() else None
    return _CHOOSERS[op.name](*args, **attrs)


def for_node(node: Node) -> Routine | None:
    """A `native.Library`."""
    if not covers(node.op):
        return None
    blanks = [
        x.array if isinstance(x, Constant) else np.broadcast_to(np.zeros((), x.dtype.numpy), shape_of(x))
        for x in node.inputs
    ]
    call = for_arrays(node.op, blanks, node.attrs)
    return call if call and call.beats_xla else None

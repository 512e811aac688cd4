"""The ops that give a Function its structure, and those that only passes make. No user's graph has the
latter, so they are not in the registry."""

from __future__ import annotations

import copy
import functools
import importlib
from typing import Any

from graphkit.graph import dtypes
from graphkit.graph.registry import OPS, Array, Kernel, OpDef, Runs
from graphkit.ops import rules

importlib.import_module("graphkit.ops")

COND, WHILE, NO_OP, CAST = OPS["Cond"], OPS["While"], OPS["NoOp"], OPS["Cast"]


def _no_kernel(xp: Any) -> None:
    raise AssertionError("The runtime runs this node's region.")


SEGMENT = OpDef("Segment", _no_kernel, rules.no_outputs)
"""Gives the results of its region `body`, which XLA can run as one program."""
PREPARED = OpDef("Prepared", _no_kernel, rules.no_outputs)
"""Gives the results of its region `body`, which the host computes again only when its weights change."""
CHAIN = OpDef("Chain", _no_kernel, rules.no_outputs)
"""Gives the results of its region `body`: a kernel's node and an `epilogue`. It takes that node's inputs, and
then the epilogue's."""
GROUP = OpDef("Group", _no_kernel, rules.no_outputs)
"""Gives the results of its region `body` of elementwise nodes, those of the writes first."""


def _per_channel(xp: Any, red: Array, green: Array, blue: Array, *amounts: Array, op: str) -> Array:
    return xp.unstack(OPS[op].kernel(xp, xp.stack([red, green, blue], -1), *amounts), -1)


PER_CHANNEL = OpDef("PerChannel", _per_channel, lambda red, *others: [red] * 3, elementwise=True)
"""An `op` on the colours of pixels, which takes and gives the three channels apart."""


@functools.cache
def mixed(op: OpDef) -> OpDef:
    """A float32 product or convolution under mixed precision. Passes know it by the same name and traits."""

    def kernel(xp: Any, *inputs: Array, **attrs: Any) -> Array:
        rounded = lambda x: x.astype(dtypes.bfloat16.numpy).astype(x.dtype)
        return op.kernel(xp, *[x if i in op.static else rounded(x) for i, x in enumerate(inputs)], **attrs)

    return _variant(op, "", kernel, rounds_factors=True)


@functools.cache
def lenient(op: OpDef) -> OpDef:
    """An op as its `lenient` trait has it. Under another name, it finds no kernel that would check."""

    def kernel(xp: Any, *inputs: Array, **attrs: Any) -> Array:
        assert op.lenient is not None
        strict = lambda *given: unchecked(op).kernel(xp, *given, **attrs)
        return op.lenient(xp, strict, *inputs, **attrs)

    return _variant(op, "Lenient", kernel, is_lenient=True)


@functools.cache
def unchecked(op: OpDef) -> OpDef:
    """An op whose checks are known to pass."""

    def kernel(xp: Any, *inputs: Array, **attrs: Any) -> Array:
        with xp.unchecked():
            return xp.apply(op, inputs, attrs)

    return _variant(op, "Unchecked", kernel)


def _variant(op: OpDef, prefix: str, kernel: Kernel, **traits: Any) -> OpDef:
    variant = copy.copy(op)
    vars(variant).update(name=prefix + op.name, kernel=kernel, lenient=None, **traits)
    return variant


def _of_namespace(name: str, method: str, **traits: Any) -> OpDef:
    def kernel(xp: Any, *inputs: Array) -> Array:
        return getattr(xp, method)(*inputs)

    return OpDef(name, kernel, rules.unchanged, runs=Runs.XLA, **traits)


ROUNDED = _of_namespace("Rounded", "rounded", elementwise=True, exact=True)
"""Its input, which XLA may not merge with the arithmetic that uses it."""
BARRIER = _of_namespace("Barrier", "barrier", elementwise=True, exact=True)
"""Its input, computed once."""
GUARD = _of_namespace("Guard", "guard", elementwise=True, exact=True)
"""Its first input, or its second if a check has failed."""
IN_BFLOAT16 = OpDef(
    "InBfloat16",
    lambda xp, *inputs, **attrs: xp.in_bfloat16(inputs, **attrs),
    rules.no_outputs,
    runs=Runs.XLA,
    cost=rules.unknown_cost,
)
"""A float32 product or convolution, `op` with `attrs`, whose factors fit in bfloat16."""
POLL = _of_namespace("Poll", "poll", writes=True)
"""Counts one turn of a loop against the run's deadline, and fails once that has passed."""

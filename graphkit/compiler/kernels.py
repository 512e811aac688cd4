"""The checks around a kernel, which are the same in NumPy and under XLA."""

from __future__ import annotations

import traceback
from collections.abc import Sequence
from typing import Any

import numpy as np

from graphkit.compiler.blocks import Instruction
from graphkit.graph import errors, shapes
from graphkit.graph.registry import Spec
from graphkit.graph.tensor import Operation

BAD_ARGUMENTS = (ValueError, TypeError, IndexError, ZeroDivisionError, OverflowError)
"""What rules, NumPy and JAX raise for values and shapes that do not fit."""


def validate(instruction: Instruction, values: Sequence[Any]) -> list[Spec]:
    """Run the node's static rule on the real shapes, and give the outputs' specs."""
    op = instruction.op
    static = instruction.static_inputs
    specs = []
    for i, (tensor, value) in enumerate(zip(op.inputs, values)):
        if value is None or tensor.dtype.kind == "O":
            specs.append(tensor.spec)
        else:
            specs.append(Spec(tensor.dtype, value.shape, np.asarray(value) if i in static else None))
    try:
        return op.op_def.infer(specs, op.attrs)
    except BAD_ARGUMENTS as error:
        given = ", ".join(shapes.show(spec.shape) for spec in specs)
        raise errors.InvalidArgumentError.of(f"{error}, with input shapes: {given}", op) from None


def as_outputs(found: Any, count: int) -> Sequence[Any]:
    """What a kernel returned, as a sequence with an item per output."""
    return [found] if count == 1 and not (type(found) in (tuple, list) and len(found) == 1) else found or ()


def blame(error: Exception, op: Operation) -> Exception:
    """The error to raise for one that came out of a node's kernel, which reports bad input as an OpError."""
    if isinstance(error, errors.OpError):
        error.op = error.op or op
    elif isinstance(error, errors.UnsupportedError):
        error.source = op.source
    elif isinstance(error, MemoryError):
        return errors.ResourceExhaustedError.of(f"Out of memory: {error}", op)
    else:
        details = "".join(traceback.format_exception(error)).rstrip()
        return errors.InternalError.of(f"This is a fault in graphkit, not in the program.\n{details}", op)
    return error

"""Finds dropout that fixed values have switched off, so that its random numbers need not be drawn."""

from __future__ import annotations

import copy
import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from graphkit.graph.backend import Backend
from graphkit.graph.registry import Runs
from graphkit.graph.tensor import Operation, Tensor
from graphkit.interop.function import GraphFunction

_DEEPEST = 8


def _scalar(tensor: Tensor, fixed: Mapping[Tensor, Any], inputs: Any, depth: int = 0) -> Any:
    """A scalar's value, if constants and fixed values alone decide it."""
    op = tensor.op
    if tensor in fixed:
        return fixed[tensor] if fixed[tensor].size == 1 else None
    is_pure = op.op_def.where(op.attrs) is Runs.ANYWHERE and not op.op_def.stateful and not op.regions
    if tensor in inputs or not is_pure or len(op.outputs) != 1 or depth > _DEEPEST:
        return None
    args = [_scalar(x, fixed, inputs, depth + 1) for x in op.inputs]
    if any(value is None for value in args):
        return None
    value = np.asarray(op.op_def.kernel(Backend(), *args, **op.attrs))
    return value if value.size == 1 else None


def _is_inert(tensor: Tensor, low: float, high: float, live: set[Operation], known: Any) -> bool:
    """Whether every use of a tensor gives one result for all its values in [low, high)."""
    for op in (op for op in tensor.consumers() if op in live or op.type == "Identity"):
        others = [known(x) for x in op.inputs if x is not tensor]
        other = None if len(others) != 1 or others[0] is None else others[0].item()
        if op.type == "Floor":
            is_inert = high <= np.floor(low) + 1
        elif other is None:
            is_inert = False
        elif op.type in ("Add", "AddV2"):
            is_inert = _is_inert(op.outputs[0], low + other, high + other, live, known)
        elif op.type == "Mul" and other > 0:
            is_inert = _is_inert(op.outputs[0], low * other, high * other, live, known)
        else:
            is_inert = op.type == "GreaterEqual" and op.inputs[0] is tensor and other <= low
        if not is_inert:
            return False
    return True


def _zeros(xp: Backend, shape: Any, **attrs: Any) -> Any:
    return xp.zeros(shape.tolist(), attrs["dtype"].numpy)


def remove_idle_dropout(function: GraphFunction, fixed: Mapping[Tensor, Any]) -> None:
    """Replace each uniform draw that cannot change the outputs with zeros."""
    instructions = function.instructions()
    live, inputs = {instruction.op for instruction in instructions}, set(function.inputs)
    for instruction in instructions:
        op = instruction.op
        if op.type != "RandomUniform" or op.outputs[0] in function.block.results:
            continue
        if _is_inert(op.outputs[0], 0.0, 1.0, live, lambda tensor: _scalar(tensor, fixed, inputs)):
            instruction.op = copy.copy(op)
            instruction.op.op_def = dataclasses.replace(op.op_def, kernel=_zeros, state=None)

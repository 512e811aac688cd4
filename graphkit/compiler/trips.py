"""Reads a loop's trip count, or a bound on it, off its condition."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from graphkit.compiler.blocks import Instruction
from graphkit.graph.tensor import Tensor

# For `counter OP limit`: the direction in which the counter must move, and whether the limit is included.
_COMPARISONS = {"Less": (1, 0), "LessEqual": (1, 1), "Greater": (-1, 0), "GreaterEqual": (-1, 1)}


def _integer(value: Any) -> int | None:
    known = isinstance(value, (np.ndarray, np.generic)) and value.size == 1 and value.dtype.kind in "iu"
    return value.item() if known else None


def progression(
    loop: Instruction, index: int, initial: Sequence[Any], values: Mapping[Any, Any]
) -> tuple[int | None, int | None]:
    """A loop variable's first value and its step, as far as they are known."""
    body = loop.op.attrs["body"]
    start, following = _integer(initial[index]), _source(body.results[index], values)
    if following is body.params[index]:
        return start, 0
    sign = {"Add": 1, "AddV2": 1, "Sub": -1}.get(following.op.type)
    if sign is None or _source(following.op.inputs[0], values) is not body.params[index]:
        return start, None
    step = _integer(values.get(_source(following.op.inputs[1], values)))
    return start, None if step is None else sign * step


def trip_bound(
    loop: Instruction, initial: Sequence[Any], values: Mapping[Any, Any]
) -> tuple[int | None, bool]:
    """The most turns that the loop can take, if that is known, and whether it takes exactly as many."""
    cond = loop.op.attrs["cond"]

    def course(tensor: Tensor) -> tuple[int | None, int | None]:
        if tensor in cond.params:
            return progression(loop, cond.params.index(tensor), initial, values)
        return _integer(values.get(tensor)), 0

    def turns(test: Tensor) -> int | None:
        if test.op.type not in _COMPARISONS:
            return None
        direction, inclusive = _COMPARISONS[test.op.type]
        (start, step), (limit, drift) = (course(_source(tensor, values)) for tensor in test.op.inputs)
        if start is None or step is None or limit is None or drift is None or direction * (step - drift) <= 0:
            return None
        return max(0, -(-(direction * (limit - start) + inclusive) // (direction * (step - drift))))

    found = [turns(test) for test in _conjuncts(cond.results[0], values)]
    bounds = [bound for bound in found if bound is not None]
    quiet = all(inner.is_pure for inner in loop.blocks["cond"].instructions)
    return min(bounds, default=None), quiet and len(bounds) == len(found)


def _source(tensor: Tensor, values: Mapping[Any, Any]) -> Tensor:
    while tensor.op.type == "Identity" and tensor not in values:
        tensor = tensor.op.inputs[0]
    return tensor


def _conjuncts(tensor: Tensor, values: Mapping[Any, Any]) -> Iterator[Tensor]:
    tensor = _source(tensor, values)
    if tensor.op.type == "LogicalAnd" and tensor.op.region is not None:
        for part in tensor.op.inputs:
            yield from _conjuncts(part, values)
    else:
        yield tensor

"""`switch` and `merge`, for programs that pick one of several results by hand.

Every alternative is computed and `merge` picks the live one, so an alternative may have no side effects.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.composite import Composite
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.errors import UnsupportedError
from graphkit.graph.graph import name_scope
from graphkit.graph.per_graph import PerGraph
from graphkit.graph.tensor import Operation, Tensor
from graphkit.v1.api import export
from graphkit.v1.tensors import arrays
from graphkit.v1.tensors.arrays import identity, to_int32
from graphkit.v1.tensors.control_flow import Assert, switch_case, with_dependencies
from graphkit.v1.tensors.program_order import has_effects
from graphkit.v1.tensors.reductions import argmax, reduce_all, reduce_any

_CONDITIONS: PerGraph[dict[Tensor, Tensor]] = PerGraph(dict)
"""For each output of a `switch`, whether it is live."""
_MERGES: PerGraph[dict[Operation, None]] = PerGraph(dict)

_MODULE = "python.ops.control_flow_ops"


def _gradient_if_live(live: Tensor, op: Any, gradient: Any) -> Tensor:
    dense = convert_to_tensor(gradient)
    return raw.Select(live, dense, raw.ZerosLike(dense))


@export(f"{_MODULE}.switch")
def switch(data: Any, pred: Any, dtype: Any = None, name: str | None = None) -> tuple[Any, ...]:
    """The data twice: live if `pred` is false, and live if it is true."""
    with name_scope(name, "Switch", [data, pred]):
        if isinstance(data, Composite):
            return tuple(map(data.with_parts, zip(*(switch(part, pred) for part in data.parts()))))
        data, pred = convert_to_tensor(data, dtype), convert_to_tensor(pred, dtypes.bool)
        outputs = []
        for live in (~pred, pred):
            outputs.append(raw.Identity(data))
            outputs[-1].op.gradient = partial(_gradient_if_live, live)
            _CONDITIONS.of(data.graph)[outputs[-1]] = live
        return outputs[0], outputs[1]


def _liveness(tensor: Tensor) -> Tensor:
    """Whether all the switches that a tensor comes from lead to it."""
    graph = tensor.graph
    needed: dict[Tensor | None, None] = {}
    conditions, merges = _CONDITIONS.of(graph), _MERGES.of(graph)
    downstream = set(conditions)
    for op in graph.get_operations():
        if op not in merges and not downstream.isdisjoint(op.inputs):
            downstream.update(op.outputs)
    pending, seen = [tensor], set()
    while pending:
        current = pending.pop()
        if current in downstream and current not in seen:
            seen.add(current)
            if has_effects(current.op):
                raise UnsupportedError(
                    f"{current.op.describe()} has side effects between switch and merge; use tf.cond"
                )
            needed[conditions.get(current)] = None
            pending += current.op.inputs
    return reduce_all([True, *(live for live in needed if live is not None)])


@export(f"{_MODULE}.merge")
def merge(inputs: Sequence[Any], name: str | None = None) -> tuple[Any, Tensor]:
    """The first live input, and its position. A run fails if none is live."""
    with name_scope(name, "Merge", inputs) as scope:
        if all(isinstance(item, Composite) for item in inputs):
            parts, indices = zip(*map(merge, zip(*(item.parts() for item in inputs), strict=True)))
            return inputs[0].with_parts(parts), indices[0]
        tensors = [convert_to_tensor(item) for item in inputs]
        live = arrays.stack([_liveness(tensor) for tensor in tensors])
        index = argmax(to_int32(live), output_type=dtypes.int32)
        chosen = switch_case(index, [partial(identity, tensor) for tensor in tensors])
        result = with_dependencies([Assert(reduce_any(live), ["No input of merge is live"])], chosen, scope)
        _MERGES.of(result.graph)[result.op] = None
        return result, index

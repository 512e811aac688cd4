"""Nodes and OpDefs by TensorFlow's name of an op type, for `Graph.create_op` and `Operation.op_def`."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping, Sequence
from typing import Any

from graphkit.graph import nest
from graphkit.graph.build import node
from graphkit.graph.convert import constant
from graphkit.graph.errors import UnsupportedError, user_line
from graphkit.graph.graph import Graph
from graphkit.graph.tensor import Operation, Tensor
from graphkit.graphdef import attributes, signatures
from graphkit.v1 import namespace
from graphkit.v1.internals import op_defs


def create_op(
    graph: Graph,
    op_type: str,
    inputs: Sequence[Tensor],
    name: str | None,
    attrs: Mapping[str, Any] | None,
    compute_device: bool,
) -> Operation:
    if strangers := [x for x in inputs if not isinstance(x, Tensor)]:
        raise TypeError(f"The inputs of a node must be tensors, not {strangers[0]!r} (at {user_line()})")
    described = signatures.signature(op_type)
    if described is None:
        raise ValueError(f"TensorFlow 1.15 has no op {op_type} (at {user_line()})")
    kinds = described.kinds
    given = {key: attributes.read(value, kinds[key]) for key, value in (attrs or {}).items() if key in kinds}
    with graph.as_default(), contextlib.nullcontext() if compute_device else graph.device(None):
        if op_type == "Const":
            return constant(given["value"], given["dtype"], name=name).op
        build = namespace.resolve(f"raw_ops.{op_type}")
        grouped, rest = [], list(inputs)
        for argument in described.inputs:
            count = argument.length(given) or len(inputs) - len(described.inputs) + 1
            if len(rest) < count:
                raise ValueError(f"{op_type} lacks its input '{argument.name}' (at {user_line()})")
            grouped.append(rest[0] if argument.repeats is None else rest[:count])
            del rest[:count]
        if rest:
            raise ValueError(f"{op_type} is given {len(rest)} inputs too many (at {user_line()})")
        keywords = {key: value for key, value in given.items() if key not in described.implied}
        results = nest.flatten(build(*grouped, name=name, **keywords))
        op = getattr(results[0], "op", results[0])
        return op if results in (op.outputs, [op]) else node("IdentityN", results, name or op_type)


def op_def(op_type: str) -> Any:
    if (message := op_defs.get_registered_ops().get(op_type)) is None:
        raise UnsupportedError(f"{op_type} is graphkit's own op, and has no OpDef message")
    return message

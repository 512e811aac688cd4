"""Values that are known, wholly or in part, while the graph is built."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from graphkit.graph import dtypes, errors, evaluation, shapes
from graphkit.graph.per_graph import PerGraph
from graphkit.graph.registry import Runs, Spec, positions
from graphkit.graph.tensor import Operation, Tensor

FOLDED: PerGraph[dict[Tensor, Any]] = PerGraph(dict)

_LARGEST = 4096


def _foldable(op: Operation) -> bool:
    definition = op.op_def
    if definition.stateful or op.regions or definition.where(op.attrs) is not Runs.ANYWHERE:
        return False
    sizes = [shapes.size_of(tensor.spec.shape) for tensor in op.outputs]
    small = all(size is not None and size <= _LARGEST for size in sizes)
    return small and not op.type.startswith("Placeholder")


def _of_shape(op: Operation) -> Any:
    (x,) = op.inputs
    if x.spec.shape is None or x.dtype is dtypes.variant:
        return None
    try:
        return np.array(op.op_def.kernel(evaluation.NUMPY, x.spec, **op.attrs), dtype=object)
    except TypeError:  # Arithmetic on an unknown size.
        return None


def _evaluate(op: Operation, values: list[Any]) -> list[Any] | None:
    partial = [v is None or (v.dtype == object and t.dtype.kind != "S") for t, v in zip(op.inputs, values)]
    if any(partial):
        if op.type == "Cast" and op.inputs[0].dtype.is_integer and op.outputs[0].dtype.is_integer:
            return values
        indexing = positions(op.op_def.constant_if_known, len(values))
        if not op.op_def.moves_data or not op.outputs[0].dtype.is_integer:
            return None
        if any(partial[i] for i in [*positions(op.op_def.static, len(values)), *indexing]):
            return None
        given = [tensor.spec.shape for tensor in op.inputs]
        if op.type == "Pack":  # Its inputs have one shape, which any of them may tell.
            given = [functools.reduce(shapes.merge, given)] * len(given)
        if not all(map(shapes.is_known, given)):
            return None
        values = [np.full(shape or (), None) if v is None else v for shape, v in zip(given, values)]
    try:
        with evaluation.arithmetic():
            return list(evaluation.run_kernel(op.op_def, values, op.attrs, len(op.outputs)))
    except (errors.OpError, ValueError, IndexError):
        return None  # The run reports it, if the node is ever needed.


def _settle(tensor: Tensor, value: Any) -> Any:
    if value is None:
        return None
    value = np.asarray(value)
    if value.dtype == object and any(item is None for item in value.flat):
        return value
    return value.astype(tensor.dtype.numpy)


def _fold(target: Tensor) -> Any:
    """A tensor's value, an object array with None for unknown elements, or None."""
    if target.is_eager:
        return target.known()
    known = FOLDED.of(target.graph)
    pending = [target]
    while pending:
        op = pending[-1].op.built
        if pending[-1] in known:
            pending.pop()
            continue
        found: list[Any] | None = None
        if op.type == "Const" and not op.op_def.missing:
            known[op.outputs[0]] = op.attrs["value"]
            continue
        if (inner := pending[-1].stands_for) is not None:
            if inner in known:
                known[pending[-1]] = known[inner]
            else:
                pending.append(inner)
            continue
        if op.op_def.reads_shape_only:
            found = [_of_shape(op)]
        elif _foldable(op):
            if missing := [tensor for tensor in op.inputs if tensor not in known]:
                pending += missing
                continue
            found = _evaluate(op, [known[tensor] for tensor in op.inputs])
        for i, tensor in enumerate(op.outputs):
            known[tensor] = _settle(tensor, found[i]) if found else None
    return known[target]


def _as_vector(tensor: Tensor) -> list[Any] | None:
    """The elements of a tensor with no known value, if it may be a vector and their number would follow."""
    op, shape = tensor.op, tensor.spec.shape
    if shape not in (None, (None,)):
        return [None] * shape[0] if len(shape) == 1 else None
    if op.type == "Pack":
        return [None] * len(op.inputs)
    if op.type == "ConcatV2":
        parts = [known_spec(part).partial for part in op.inputs[:-1]]
        return None if None in parts else [item for part in parts for item in part]
    return _as_vector(op.inputs[0]) if op.type == "Cast" else None


def known_spec(tensor: Tensor) -> Spec:
    """A tensor's Spec, with as much of its value as is known."""
    value, shape = _fold(tensor), tensor.spec.shape
    if value is None:
        return Spec(tensor.dtype, shape, partial=_as_vector(tensor))
    if value.dtype == object and tensor.dtype.kind != "S":
        return Spec(tensor.dtype, shape, partial=value.tolist())
    return Spec(tensor.dtype, shape, value)


def constant_value(tensor: Any) -> Any:
    """The NumPy value of a tensor, or None if it is not known yet. Anything else is returned as it is."""
    if hasattr(tensor, "_as_graph_element") and not isinstance(tensor, Tensor):
        return None
    if not isinstance(tensor, Tensor):
        return tensor
    value = _fold(tensor)
    if value is None or (value.dtype == object and tensor.dtype.kind != "S"):
        return None
    return value[()]


def needed_value(tensor: Any) -> Any:
    """For a caller that cannot do without the value: an eager one is computed, if it is still pending."""
    if getattr(tensor, "is_eager", False) and (isinstance(tensor, Tensor) or tensor.graph.is_eager):
        return np.asarray(tensor)[()]
    return constant_value(tensor)


def needed_shape(tensor: Tensor) -> shapes.Shape:
    needed_value(tensor)
    return constant_shape(tensor)


def constant_shape(tensor: Tensor) -> shapes.Shape:
    """The shape that a vector of sizes describes; -1 and unknown sizes become None."""
    sizes = known_spec(tensor).partial
    if not isinstance(sizes, list):
        return None
    return tuple(None if size is None or size < 0 else size for size in sizes)

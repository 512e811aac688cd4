"""What is known of a new node's outputs: their types, and values that follow from weights and sizes."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper

from graphkit.backends.onnx.terms import Inexpressible, Maker, Sizes, Term, described, dtype_of
from graphkit.compiler.staging import SMALL
from graphkit.graph.dtypes import DType


def _sliced(x: np.ndarray, *bounds: np.ndarray) -> np.ndarray:
    for start, stop, axis, step in zip(*bounds):
        x = x[(slice(None),) * (axis % x.ndim) + (slice(start, stop, step),)]
    return x


def _cast(x: np.ndarray, to: int) -> np.ndarray | None:
    dtype = dtype_of(to)
    if x.dtype == object:
        return (
            x if dtype.kind == "i" and dtype.size >= 4 and not any(type(n) is bytes for n in x.flat) else None
        )
    return None if dtype.kind == "S" else x.astype(dtype.numpy)


_MOVES: dict[str, Callable[..., Any]] = {
    "Cast": _cast,
    "Concat": lambda *arrays, axis: np.concatenate(arrays, axis),
    "Gather": lambda x, indices, axis=0: np.asarray(np.take(x, indices, axis), x.dtype),
    "Reshape": lambda x, shape, allowzero=0: x.reshape(shape),
    "Slice": _sliced,
    "Squeeze": lambda x, axes=None: x.squeeze(None if axes is None else tuple(axes)),
    "Transpose": lambda x, perm: x.transpose(perm),
    "Unsqueeze": lambda x, axes: np.expand_dims(x, tuple(axes)),
}
"""These also work on `Sizes`."""
_ARITHMETIC: dict[str, Callable[..., Any]] = {
    "Abs": np.abs,
    "Add": np.add,
    "And": np.logical_and,
    "Div": lambda x, y: x / y if x.dtype.kind not in "iu" else (x - np.fmod(x, y)) // y if y.all() else None,
    "Equal": np.equal,
    "Floor": np.floor,
    "Greater": np.greater,
    "GreaterOrEqual": np.greater_equal,
    "Less": np.less,
    "LessOrEqual": np.less_equal,
    "Max": np.maximum,
    "Min": np.minimum,
    "Mul": np.multiply,
    "Neg": np.negative,
    "Not": np.logical_not,
    "Or": np.logical_or,
    "Sub": np.subtract,
    "Where": np.where,
}


def folded(maker: Maker) -> np.ndarray | None:
    """The output, or its `partial` value. It is never much larger than the inputs."""
    kind, inputs, attrs = maker
    if kind == "Shape":
        return None if inputs[0].shape is None else np.array(inputs[0].shape, object)
    if kind not in _MOVES and kind not in _ARITHMETIC:
        return None
    moved = len(inputs) if kind == "Concat" else kind in _MOVES
    arrays = [x.known if i < moved else x.value for i, x in enumerate(inputs)]
    if any(array is None for array in arrays):
        return None
    try:
        with np.errstate(all="ignore"):
            found = (_MOVES.get(kind) or _ARITHMETIC[kind])(*arrays, **attrs)
    except (ValueError, IndexError):
        return None  # In a branch that may never be taken.
    if found is None or np.size(found) > max(SMALL, sum(array.size for array in arrays)):
        return None
    return np.asarray(found)


def _reshaped(shape: Sizes | None, wanted: list[Any]) -> Sizes:
    """ONNX's own rule loses the symbols."""
    rest = None
    if shape is not None and None not in (*shape, *wanted):
        have, want = (Counter(n for n in sizes if isinstance(n, str)) for sizes in (shape, wanted))
        total, given = (math.prod(n for n in sizes if isinstance(n, int)) for sizes in (shape, wanted))
        left = list((have - want).elements())
        if given and not want - have and len(left) <= (total == -given):
            rest = left[0] if left else total // -given
    return tuple(rest if n == -1 else n for n in wanted)


def _shape(type: onnx.TypeProto.Tensor) -> Sizes | None:
    sizes = (n.dim_value if n.HasField("dim_value") else n.dim_param or None for n in type.shape.dim)
    return tuple(sizes) if type.HasField("shape") else None


def inferred(
    schema: onnx.defs.OpSchema, node: onnx.NodeProto, inputs: Sequence[Term]
) -> list[tuple[DType, Sizes | None, bool]]:
    """Each output's dtype and shape, and whether it is a list."""
    types = {x.name: described(x, x.shape).type for x in inputs}
    values: Mapping[str, onnx.TensorProto] = {
        x.name: onnx.numpy_helper.from_array(x.value)
        for x in inputs
        if x.value is not None and x.value.size <= SMALL and x.dtype.kind == "i"
    }
    try:
        opsets = [helper.make_opsetid("", schema.since_version)]
        found = onnx.shape_inference.infer_node_outputs(schema, node, types, dict(values), None, opsets)
    except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError) as error:
        raise Inexpressible(str(error).strip().splitlines()[0]) from None
    results = []
    for name in node.output:
        is_list = found[name].HasField("sequence_type")
        type = (found[name].sequence_type.elem_type if is_list else found[name]).tensor_type
        shape = _shape(type)
        if node.op_type in ("Reshape", "Expand") and (wanted := inputs[1].known) is not None:
            if node.op_type == "Reshape" or inputs[0].shape == ():
                shape = _reshaped(inputs[0].shape, wanted.tolist())
        results.append((dtype_of(type.elem_type), shape, is_list))
    return results

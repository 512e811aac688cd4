"""What Python's operators do to tensors, variables and sparse tensors."""

from __future__ import annotations

from typing import Any

from graphkit.graph.build import raw
from graphkit.graph.composite import SparseTensor
from graphkit.graph.convert import constant, convert_to_tensor, is_symbolic
from graphkit.graph.graph import executing_eagerly, name_scope
from graphkit.graph.tensor import Tensor
from graphkit.v1.tensors import arithmetic, indexing, linalg, math, sparse_math


def _add(x: Tensor, y: Tensor, name: str) -> Tensor:
    return (raw.Add if x.dtype.kind == "S" else raw.AddV2)(x, y, name=name)


_BINARY: dict[str, arithmetic.Binary] = {
    "add": _add,
    "sub": arithmetic.subtract,
    "mul": arithmetic.multiply,
    "div": arithmetic.div,
    "truediv": arithmetic.truediv,
    "floordiv": arithmetic.floordiv,
    "mod": arithmetic.floormod,
    "pow": arithmetic.pow,
    "matmul": linalg.matmul,
    "and": arithmetic.logical_and,
    "or": arithmetic.logical_or,
    "xor": arithmetic.logical_xor,
    "lt": arithmetic.less,
    "le": arithmetic.less_equal,
    "gt": arithmetic.greater,
    "ge": arithmetic.greater_equal,
}
_LABELS = {"lt": "Less", "le": "LessEqual", "gt": "Greater", "ge": "GreaterEqual"}
"""The names of nodes, where they are not those of their operators."""

UNARY = {"neg": raw.Neg, "invert": raw.LogicalNot, "abs": math.abs}
SPARSE = {
    label: sparse_math.with_dense(function, label)
    for label, function in {"mul": raw.Mul, "div": raw.Div, "truediv": arithmetic.truediv}.items()
}
getitem = indexing.getitem


def binary(operator: str, tensor: Any, other: Any, swap: bool) -> Any:
    function, is_plain = _BINARY[operator], type(other) in (float, int)
    is_eager = getattr(tensor, "is_eager", False) and executing_eagerly()
    if is_eager and (is_plain or getattr(other, "is_eager", False)):
        tensor = convert_to_tensor(tensor)  # Most eager operators need nothing else, and no scope.
        other = constant(other, tensor.dtype) if is_plain else convert_to_tensor(other)
        return function(other, tensor, name=None) if swap else function(tensor, other, name=None)
    if isinstance(other, SparseTensor) or hasattr(other, f"__r{operator}__") and _defers(other):
        return NotImplemented
    with name_scope(None, _LABELS.get(operator, operator), [tensor]) as scope:
        tensor = convert_to_tensor(tensor)
        other = convert_to_tensor(
            other, None if is_symbolic(other) else tensor.dtype, "x" if swap else "y", tensor.dtype
        )
        return function(other, tensor, name=scope) if swap else function(tensor, other, name=scope)


def _defers(other: Any) -> bool:
    """Whether an object is no tensor and no data, so that its own reflected operator should be tried."""
    data = hasattr(other, "__array__") or hasattr(other, "__index__") or hasattr(other, "__len__")
    return not (data or isinstance(other, (float, complex)) or is_symbolic(other))

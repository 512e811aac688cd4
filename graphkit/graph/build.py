"""`raw`: builds a node of any primitive op, as in `raw.MatMul(a, b, transpose_b=True, name="y")`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from graphkit.graph import dtypes, shapes
from graphkit.graph.convert import constant, convert_to_tensor, is_symbolic, size_tensor
from graphkit.graph.errors import UnsupportedError
from graphkit.graph.graph import graph_of
from graphkit.graph.registry import OPS, OpDef, positions
from graphkit.graph.tensor import Operation, Tensor


def node(kind: str, inputs: Sequence[Any], name: str | None = None, **attrs: Any) -> Operation:
    """Add a node, converting each input that is not yet a tensor."""
    if kind not in OPS:
        raise UnsupportedError(f"graphkit has no op {kind}")
    definition, graph = OPS[kind], graph_of(inputs)
    for value in inputs:
        if not isinstance(value, Tensor):
            break
    else:
        return graph.add(definition, inputs, attrs, name)
    if graph.is_eager:
        return graph.add(definition, _converted(definition, inputs), attrs)
    with graph.as_default(), graph.name_scope(name or kind) as scope:
        return graph.add(definition, _converted(definition, inputs), attrs, scope)


def _converted(definition: OpDef, inputs: Sequence[Any]) -> list[Any]:
    labels = definition.input_names
    if len(inputs) > len(labels):
        labels += tuple(f"values_{i}" for i in range(len(inputs) - len(labels)))
    tensors = list(inputs)
    if definition.writes and hasattr(tensors[0], "_as_graph_element"):
        tensors[0] = tensors[0]._as_graph_element()
    shared, static = positions(definition.same, len(inputs)), positions(definition.static, len(inputs))
    dtype = dtypes.bool if definition.kinds == "b" and 0 in shared else None
    is_plain = [not is_symbolic(value) for value in inputs]
    for i in sorted(range(len(inputs)), key=is_plain.__getitem__):
        if i in shared:
            tensors[i] = convert_to_tensor(tensors[i], dtype if is_plain[i] else None, labels[i])
            dtype = dtype or tensors[i].dtype
        elif i in static:
            tensors[i] = size_tensor(tensors[i], labels[i])
        else:
            hint = dtypes.bool if definition.kinds == "b" and i == 0 else None
            tensors[i] = convert_to_tensor(tensors[i], name=labels[i], dtype_hint=hint)
    return tensors


class _Raw:
    """Each attribute builds one op, and gives its tensor, its list of tensors, or with none the node.

    Eager execution has no nodes, and gives None.
    """

    def __getattr__(self, kind: str) -> Callable[..., Any]:
        def build(*inputs: Any, name: str | None = None, **attrs: Any) -> Any:
            op = node(kind, inputs, name, **attrs)
            if len(op.outputs) == 1:
                return op.outputs[0]
            return list(op.outputs) or (op if isinstance(op, Operation) else None)

        setattr(self, kind, build)
        return build


raw = _Raw()


def shape_of(x: Tensor) -> Tensor:
    """A tensor's int32 shape, as a constant where it is known."""
    if shapes.is_known(x.spec.shape):
        with x.graph.as_default():
            return constant(x.spec.shape, dtypes.int32, name="Shape")
    return raw.Shape(x)


def zeros_like(x: Tensor) -> Tensor:
    """Zeros that do not wait for `x` if its shape is known."""
    if x.dtype.kind in "SO":
        return raw.ZerosLike(x) if x.dtype.kind == "S" else raw.ListZerosLike(x)
    with x.graph.as_default():
        zeros = raw.Fill(shape_of(x), constant(0, x.dtype), name="zeros")
    zeros.set_shape(x.spec.shape)
    return zeros

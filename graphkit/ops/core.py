"""Constants, placeholders, identities, shapes and checks: the ops that the compiler itself relies on."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

from graphkit.graph import dtypes, errors, shapes
from graphkit.graph.backend import Backend
from graphkit.graph.build import raw
from graphkit.graph.dtypes import DType
from graphkit.graph.registry import ALL, Array, Fails, Runs, Spec, op
from graphkit.graph.shapes import Shape
from graphkit.graph.tensor import Operation, Tensor
from graphkit.ops import rules


def _passed_on(node: Operation, *gradients: Any) -> Any:
    return gradients


@op("Const", lambda *, value, dtype: Spec(dtype, value.shape), grad=None)
def _const(xp: Backend, *, value: np.ndarray, dtype: DType) -> Array:
    return value


@op("Captured", lambda *, dtype: Spec(dtype, ()), grad=None, runs=Runs.HOST)
def _captured(xp: Backend, *, value: object, dtype: DType) -> Array:
    """A dataset, an iterator or a table that was made eagerly, in a graph that uses it."""
    return [value]


@op("Placeholder", rules.declared, grad=None, runs=Runs.HOST)
def _placeholder(xp: Backend, *, dtype: DType, shape: Shape = None) -> Array:
    raise errors.InvalidArgumentError.of(
        f"You must feed a value for placeholder tensor '{xp.node.name}' "
        f"with dtype {dtype.name} and shape {shapes.show(shape)}"
    )


def _default_rule(x: Spec, *, shape: Shape) -> Spec:
    shapes.merge(x.shape, shape)
    return x.like(shape)


@op("PlaceholderWithDefault", _default_rule, grad=_passed_on, sparse_grad=True, moves_data=True)
def _placeholder_with_default(xp: Backend, input: Array, *, shape: Shape) -> Array:
    return input


@op("NoOp", rules.no_outputs, grad=None)
def _no_op(xp: Backend) -> Any:
    return ()


_SAME = {"elementwise": True, "exact": True, "moves_data": True}
op("Identity", rules.unchanged, grad=_passed_on, sparse_grad=True, **_SAME)(lambda xp, input: input)
op("StopGradient", rules.unchanged, grad=None, **_SAME)(lambda xp, input: input)
op(
    "IdentityN", lambda *xs: [x.like(x.shape) for x in xs], grad=_passed_on, sparse_grad=True, moves_data=True
)(lambda xp, *inputs: inputs)


def _refuse_gradient(node: Operation, gradient: Tensor) -> Any:
    raise LookupError(f"Gradient explicitly disabled for {node.describe()}. Reason: {node.attrs['message']}")


@op("PreventGradient", rules.unchanged, grad=_refuse_gradient, **_SAME)
def _prevent_gradient(xp: Backend, input: Array, *, message: str = "") -> Array:
    return input


@op("EnsureShape", lambda x, *, shape: x.like(shapes.merge(x.shape, shape)), grad=_passed_on, moves_data=True)
def _ensure_shape(xp: Backend, input: Array, *, shape: Shape) -> Array:
    return input


@op("Shape", lambda x, *, out_type: Spec(out_type, (x.rank,)), grad=None, reads_shape_only=True)
def _shape(xp: Backend, input: Array, *, out_type: DType = dtypes.int32) -> Array:
    return np.array(input.shape)


@op("Size", lambda x, *, out_type: Spec(out_type, ()), grad=None, reads_shape_only=True)
def _size(xp: Backend, input: Array, *, out_type: DType = dtypes.int32) -> Array:
    return np.array(math.prod(input.shape))


op("Rank", lambda x: Spec(dtypes.int32, ()), grad=None, reads_shape_only=True)(
    lambda xp, input: np.array(len(input.shape))
)


def _fill_rule(dims: Spec, value: Spec) -> Spec:
    value.dims(0, "The value")
    return value.like(rules.requested_shape(dims))


@op(
    "Fill",
    _fill_rule,
    static=[0],
    grad=lambda node, g: [None, rules.unbroadcast(g, node.inputs[1])],
    moves_data=True,
)
def _fill(xp: Backend, dims: Array, value: Array) -> Array:
    return xp.broadcast_to(value, tuple(dims.tolist()))


@op("ZerosLike", rules.unchanged, grad=None, elementwise=True, exact=True)
def _zeros_like(xp: Backend, x: Array) -> Array:
    return np.full(x.shape, b"", object) if x.dtype == object else xp.zeros_like(x)


op("OnesLike", rules.unchanged, grad=None, kinds="biufc", elementwise=True)(lambda xp, x: xp.ones_like(x))


def _cast_grad(node: Operation, g: Tensor) -> Any:
    source = node.inputs[0].dtype
    return [raw.Cast(g, DstT=source) if source.kind in "fc" and g.dtype.kind in "fc" else None]


def _truncated(xp: Backend, x: Array, dtype: Any) -> Array:
    """Floats as int32 or int64, as x86 converts them: NaN and all that is out of range give the lowest."""
    limit = 2.0 ** (np.iinfo(dtype).bits - 1)
    return xp.where(xp.abs(x) < limit, x, -limit).astype(dtype)


def _float_to_integer(xp: Backend, x: Array, dtype: np.dtype[Any]) -> Array:
    """Other integers wrap around from the narrowest of int32 and int64 that holds their range."""
    if x.dtype.itemsize < 4:
        x = x.astype(np.float32)
    if dtype == np.uint64:
        is_high = x >= 2.0**63
        low_bits = _truncated(xp, xp.where(is_high, x - 2.0**63, x), np.int64).astype(dtype)
        return low_bits ^ (is_high.astype(dtype) << np.uint64(63))
    return _truncated(xp, x, np.int32 if np.can_cast(dtype, np.int32) else np.int64).astype(dtype)


@op("Cast", lambda x, *, DstT: Spec(DstT, x.shape), grad=_cast_grad, elementwise=True)
def _cast(xp: Backend, x: Array, *, DstT: DType) -> Array:
    if x.dtype == object or DstT.kind in "SO":
        raise errors.UnimplementedError.of("Cast to or from string is not supported")
    if x.dtype.kind == "c" and not DstT.is_complex:
        x = xp.real(x)
    if DstT.is_integer and x.dtype.kind in "fV":  # NumPy's kind for bfloat16 is V.
        return _float_to_integer(xp, x, DstT.numpy)
    return x.astype(DstT.numpy)


def _add_n_rule(*inputs: Spec) -> Spec:
    return inputs[0].like(functools.reduce(shapes.merge, [x.shape for x in inputs]))


@op(
    "AddN",
    _add_n_rule,
    same=ALL,
    kinds="iufc",
    grad=lambda node, g: [g] * len(node.inputs),
    accumulates=True,
    adds=True,
)
def _add_n(xp: Backend, *inputs: Array) -> Array:
    return functools.reduce(xp.add, inputs)


def _require_broadcast(source: Shape, target: Shape) -> None:
    if (
        shapes.is_known(source)
        and shapes.is_known(target)
        and rules.broadcast_shapes(source, target) != target
    ):
        raise ValueError(f"Cannot broadcast {shapes.show(source)} to {shapes.show(target)}")


def _sum_to_shape_rule(x: Spec, shape: Spec) -> Spec:
    target = rules.requested_shape(shape)
    _require_broadcast(target, x.shape)
    return x.like(target)


@op(
    "SumToShape",
    _sum_to_shape_rule,
    static=[1],
    kinds="iufc",
    grad=lambda n, g: [raw.BroadcastTo(g, raw.Shape(n.inputs[0]))],
    accumulates=True,
    undoes_broadcast=True,
    adds=True,
)
def _sum_to_shape(xp: Backend, x: Array, shape: Array) -> Array:
    """The inverse of broadcasting, for gradients."""
    sizes = tuple(shape.tolist())
    if sizes == x.shape:
        return x
    padded = (1,) * (x.ndim - len(sizes)) + sizes
    axes = tuple(axis for axis, size in enumerate(padded) if size != x.shape[axis])
    return xp.sum(x, axis=axes, dtype=x.dtype).reshape(sizes)


def _broadcast_to_rule(x: Spec, shape: Spec) -> Spec:
    target = rules.requested_shape(shape)
    _require_broadcast(x.shape, target)
    return x.like(target)


@op(
    "BroadcastTo",
    _broadcast_to_rule,
    static=[1],
    grad=lambda n, g: [rules.unbroadcast(g, n.inputs[0])],
    moves_data=True,
)
def _broadcast_to(xp: Backend, input: Array, shape: Array) -> Array:
    return xp.broadcast_to(input, tuple(shape.tolist()))


def _literal(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")


@op("Assert", rules.no_outputs, grad=None, kinds="b", constant_if_known=ALL, stateful=True, fails=Fails([0]))
def _assert(xp: Backend, condition: Array, *data: Array, summarize: int = 3) -> Any:
    pieces, values = [], []
    for item in data:
        flat = item.reshape(-1)
        shown = flat if summarize < 0 else flat[:summarize]
        if isinstance(shown, np.ndarray):
            words = [_literal(x.decode(errors="replace") if isinstance(x, bytes) else str(x)) for x in shown]
        else:
            words = ["{}"] * shown.size
            values += list(shown)
        pieces.append(f"[{' '.join(words)}{'...' * (shown.size < flat.size)}]")
    xp.check(condition, "assertion failed: " + " ".join(pieces), *values)
    return ()


def _check_numerics_grad(node: Operation, g: Tensor) -> Any:
    return [raw.CheckNumerics(g, message=f"The gradient of: {node.attrs['message']}")]


@op("CheckNumerics", rules.unchanged, kinds="f", grad=_check_numerics_grad, fails=Fails())
def _check_numerics(xp: Backend, tensor: Array, *, message: str) -> Array:
    xp.check(~xp.isnan(tensor), f"{_literal(message)} : Tensor had NaN values")
    xp.check(~xp.isinf(tensor), f"{_literal(message)} : Tensor had Inf values")
    return tensor

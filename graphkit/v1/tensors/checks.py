"""Assertions. What is known to fail while the graph is built fails then."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import ml_dtypes
import numpy as np

from graphkit.graph import dtypes, errors, folding
from graphkit.graph.build import raw
from graphkit.graph.composite import SparseTensor
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.dtypes import as_dtype
from graphkit.graph.graph import control_dependencies, get_default_graph, name_scope
from graphkit.graph.tensor import Operation, Tensor
from graphkit.v1.api import export, export_as
from graphkit.v1.tensors import arrays
from graphkit.v1.tensors.modes import require_graph

Assertion = Callable[..., Operation]


def _all(condition: Tensor) -> Tensor:
    return raw.All(raw.Reshape(condition, [-1]), [0])


def require(condition: Tensor, data: Iterable[Any], summarize: int | None = None) -> Operation:
    """An op that fails, showing `data`, unless every element of the condition holds."""
    holds, summarize = _all(condition), 3 if summarize is None else summarize
    known = folding.constant_value(holds)
    if known is not None and not known and not holds.is_eager:
        values = [
            np.ravel(folding.constant_value(item))[: summarize if summarize >= 0 else None] for item in data
        ]
        text = "\n".join(" ".join(map(str, value)) for value in values)
        raise errors.InvalidArgumentError.of(f"{text} (at {errors.user_line()})")
    return raw.Assert(holds, *data, summarize=summarize)


def _shown(data: Any, message: str | None, claim: str, **tensors: Tensor) -> list[Any]:
    if data is None:
        data = [f"Condition {claim} did not hold element-wise:"]
        for label, tensor in tensors.items():
            data += [f"{label} = " if tensor.is_eager else f"{label} ({tensor.name}) = ", tensor]
    return [message, *data] if message else list(data)


def _comparison(public: str, kind: str, symbol: str) -> Assertion:
    def function(
        x: Any, y: Any, data: Any = None, summarize: Any = None, message: Any = None, name: str | None = None
    ) -> Operation:
        with name_scope(name, public, [x, y]):
            if x is y and kind == "Equal":
                return raw.NoOp()
            holds = getattr(raw, kind)(x, y)
            if holds.is_eager:
                dtype = next((item.dtype for item in (x, y) if hasattr(item, "graph")), None)
                x, y = convert_to_tensor(x, dtype), convert_to_tensor(y, dtype)
            else:
                x, y = holds.op.inputs
            return require(holds, _shown(data, message, f"x {symbol} y", x=x, y=y), summarize)

    return export_as(public, function)


def _sign(public: str, kind: str, symbol: str) -> Assertion:
    def function(
        x: Any, data: Any = None, summarize: Any = None, message: Any = None, name: str | None = None
    ) -> Operation:
        with name_scope(name, public, [x]):
            x = convert_to_tensor(x, name="x")
            return require(getattr(raw, kind)(x, 0), _shown(data, message, f"x {symbol} 0", x=x), summarize)

    return export_as(public, function)


assert_equal = _comparison("assert_equal", "Equal", "==")
assert_none_equal = _comparison("assert_none_equal", "NotEqual", "!=")
assert_less = _comparison("assert_less", "Less", "<")
assert_less_equal = _comparison("assert_less_equal", "LessEqual", "<=")
assert_greater = _comparison("assert_greater", "Greater", ">")
assert_greater_equal = _comparison("assert_greater_equal", "GreaterEqual", ">=")
assert_negative = _sign("assert_negative", "Less", "<")
assert_positive = _sign("assert_positive", "Greater", ">")
assert_non_negative = _sign("assert_non_negative", "GreaterEqual", ">=")
assert_non_positive = _sign("assert_non_positive", "LessEqual", "<=")


@export("assert_near")
def assert_near(
    x: Any,
    y: Any,
    rtol: Any = None,
    atol: Any = None,
    data: Any = None,
    summarize: Any = None,
    message: Any = None,
    name: str | None = None,
) -> Operation:
    with name_scope(name, "assert_near", [x, y]):
        x = convert_to_tensor(x, name="x")
        y, real = convert_to_tensor(y, x.dtype, "y"), x.dtype.real_dtype
        default = 10 * ml_dtypes.finfo(real.numpy).eps
        rtol, atol = (convert_to_tensor(default if t is None else t, real) for t in (rtol, atol))
        holds = _all(abs(x - y) < atol + rtol * abs(y))
        shown = _shown(data, message, "|x - y| < atol + rtol * |y|", x=x, y=y)
        return raw.Assert(holds, *shown, summarize=3 if summarize is None else summarize)


def _assert_rank(
    x: Any, ranks: Any, kind: str, claim: str, data: Any, summarize: Any, message: Any
) -> Operation:
    x = x if isinstance(x, SparseTensor) else convert_to_tensor(x, name="x")
    wanted = [convert_to_tensor(rank, name="rank") for rank in ranks]
    for rank in wanted:
        assert_type(rank, dtypes.int32)
        rank.spec.dims(0, "Rank")
    holds = raw.Any(getattr(raw, kind)(arrays.rank(x), wanted), [0])
    text = f"{message or ''}.  Tensor {getattr(x, 'name', '')} must have rank {claim}"
    known = folding.constant_value(holds)
    if known is None:
        return require(holds, data or [text, *wanted, "Received shape: ", arrays.shape(x)], summarize)
    if not known:
        shown = ", ".join(str(arrays.static_int(rank)) for rank in wanted)
        raise ValueError(f"{text}{shown}.  Received rank {x.shape.ndims}, shape {x.shape}")
    return raw.NoOp(name="static_checks_determined_all_ok")


@export("assert_rank")
def assert_rank(
    x: Any, rank: Any, data: Any = None, summarize: Any = None, message: Any = None, name: str | None = None
) -> Operation:
    with name_scope(name, "assert_rank", [x, rank]):
        return _assert_rank(x, [rank], "Equal", "", data, summarize, message)


@export("assert_rank_at_least")
def assert_rank_at_least(
    x: Any, rank: Any, data: Any = None, summarize: Any = None, message: Any = None, name: str | None = None
) -> Operation:
    with name_scope(name, "assert_rank_at_least", [x, rank]):
        return _assert_rank(x, [rank], "GreaterEqual", "at least ", data, summarize, message)


@export("assert_rank_in")
def assert_rank_in(
    x: Any, ranks: Any, data: Any = None, summarize: Any = None, message: Any = None, name: str | None = None
) -> Operation:
    with name_scope(name, "assert_rank_in", [x]):
        return _assert_rank(x, ranks, "Equal", "in ", data, summarize, message)


@export("assert_type")
def assert_type(tensor: Any, tf_type: Any, message: Any = None, name: str | None = None) -> Operation:
    with name_scope(name, "assert_type", [tensor]):
        tensor = tensor if isinstance(tensor, SparseTensor) else convert_to_tensor(tensor, name="tensor")
        if tensor.dtype != tf_type:
            raise TypeError(f"{message or ''}  {tensor} must be of type {as_dtype(tf_type).name}")
        return raw.NoOp(name="statically_determined_correct_type")


@export("assert_integer")
def assert_integer(x: Any, message: Any = None, name: str | None = None) -> Operation:
    with name_scope(name, "assert_integer", [x]):
        x = convert_to_tensor(x, name="x")
        if not x.dtype.is_integer:
            raise TypeError(f"{message or ''}  Expected {x} to be of an integer type")
        return raw.NoOp(name="statically_determined_was_integer")


@export("assert_scalar")
def assert_scalar(tensor: Any, name: str | None = None, message: Any = None) -> Tensor:
    with name_scope(name, "assert_scalar", [tensor]) as scope:
        tensor = convert_to_tensor(tensor, name=scope)
    if tensor.spec.shape != ():
        raise ValueError(
            f"{message or ''}Expected scalar shape for {tensor.name}, saw shape: {tensor.shape}."
        )
    return tensor


@export("assert_proper_iterable")
def assert_proper_iterable(values: Any) -> None:
    if isinstance(values, (Tensor, SparseTensor, np.ndarray, bytes, str)) or not hasattr(values, "__iter__"):
        raise TypeError(f'Expected argument "values" to be a collection of tensors.  Found: {type(values)}')


@export("assert_same_float_dtype")
def assert_same_float_dtype(tensors: Any = None, dtype: Any = None) -> dtypes.DType:
    found = {as_dtype(x.dtype).base_dtype for x in tensors or () if x is not None}
    found |= set() if dtype is None else {as_dtype(dtype)}
    if len(found) > 1 or not all(each.is_floating for each in found):
        raise ValueError(f"Expected one floating point type, got {sorted(each.name for each in found)}.")
    return found.pop() if found else dtypes.float32


@export("debugging.assert_shapes")
def assert_shapes(
    shapes: Any, data: Any = None, summarize: Any = None, message: Any = None, name: str | None = None
) -> Operation:
    """Sizes are numbers, symbols that must agree, or None or "." for any; `...` or "*" may lead."""
    with name_scope(name, "assert_shapes"):
        symbols: dict[Any, Any] = {}
        checks = []
        for x, wanted in shapes.items() if isinstance(shapes, dict) else shapes:
            if wanted is None:
                continue
            if not hasattr(wanted, "__iter__"):
                raise ValueError(f"{message or ''}  A shape must be a sequence of sizes, not {wanted!r}")
            x, sizes = convert_to_tensor(x), list(wanted)
            open_ended = [size is ... or (isinstance(size, str) and size == "*") for size in sizes]
            if any(open_ended[1:]):
                raise ValueError(
                    f"{message or ''}  `...` or `*` is only allowed as the first entry of a shape"
                )
            sizes = sizes[any(open_ended) :]
            if any(open_ended):
                checks.append(assert_rank_at_least(x, len(sizes), data, summarize, message))
            else:
                ranks = [0, 1] if len(sizes) < 2 else [len(sizes)]
                checks.append(assert_rank_in(x, ranks, data, summarize, message))
            with control_dependencies(checks[-1:]):
                actual = raw.ConcatV2([1], arrays.shape(x), 0)  # A scalar counts as one element.
                for axis, size in enumerate(sizes or [1] * (not any(open_ended)), -max(len(sizes), 1)):
                    size = getattr(size, "value", size)
                    if size is None or size == ".":
                        continue
                    is_number = isinstance(size, (int, np.integer)) or str(size).isdigit()
                    expected = int(size) if is_number else symbols.setdefault(size, actual[axis])
                    holds = raw.Equal(actual[axis], expected)
                    text = f"{message or ''}  Dimension {axis} of {x.name} must have the size {size}."
                    if folding.constant_value(holds) == np.False_:
                        raise ValueError(f"{text}  Its shape is {x.shape}")
                    checks.append(require(holds, data or [text, "Its shape is", actual[1:]], summarize))
        with control_dependencies(checks):
            return raw.NoOp()


@export("is_numeric_tensor")
def is_numeric_tensor(tensor: Any) -> bool:
    return isinstance(tensor, Tensor) and tensor.dtype.kind in "iufcq"


def _ordered(kind: str, x: Any, name: str) -> Tensor:
    with name_scope(name, None, [x]):
        x = raw.Reshape(x, [-1])
        return _all(getattr(raw, kind)(x[:-1], x[1:]))


@export("is_non_decreasing")
def is_non_decreasing(x: Any, name: str | None = None) -> Tensor:
    return _ordered("LessEqual", x, name or "is_non_decreasing")


@export("is_strictly_increasing")
def is_strictly_increasing(x: Any, name: str | None = None) -> Tensor:
    return _ordered("Less", x, name or "is_strictly_increasing")


@export("check_numerics")
def check_numerics(tensor: Any, message: str, name: str | None = None) -> Tensor:
    """The same tensor, whose run raises `InvalidArgumentError` with `message` if it holds NaN or Inf."""
    return raw.CheckNumerics(tensor, message=message, name=name)


@export("verify_tensor_all_finite")
def verify_tensor_all_finite(
    t: Any = None, msg: Any = None, name: str | None = None, x: Any = None, message: Any = None
) -> Tensor:
    x, message = arrays.either("x", x, "t", t), arrays.either("message", message, "msg", msg)
    with name_scope(name, "VerifyFinite", [x]):
        x = convert_to_tensor(x, name="x")
        with control_dependencies([check_numerics(x, message)]):
            return raw.Identity(x, name="control_dependency")


@export("add_check_numerics_ops")
def add_check_numerics_ops() -> Operation:
    """An op that checks every floating tensor of the graph, in the order in which they were built."""
    require_graph("tf.add_check_numerics_ops", "tf.check_numerics")
    checks: list[Any] = []
    for node in get_default_graph().get_operations():
        for output in node.outputs:
            if output.dtype.is_floating:
                if node.region is not None:
                    raise ValueError(
                        "tf.add_check_numerics_ops() is not compatible with tf.cond or tf.while_loop"
                    )
                with control_dependencies(checks):
                    checks = [check_numerics(output, output.name)]
    with control_dependencies(checks):
        return raw.NoOp(name="group_deps")

"""Elementwise ops of two operands, with broadcasting: arithmetic, comparisons and logic."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from graphkit.graph import dtypes
from graphkit.graph.backend import Backend
from graphkit.graph.build import raw
from graphkit.graph.registry import ALL, Array, Fails, op
from graphkit.graph.tensor import Operation, Tensor
from graphkit.ops import rules

BinaryGrad = Callable[[Tensor, Tensor, Tensor, Tensor], tuple[Any, Any]]
"""`grad(g, x, y, z)` gives the gradients of x and y for z = f(x, y), before they are summed to shape."""


def binary(name: str, kinds: str, grad: BinaryGrad | None, **fields: Any) -> Callable[..., Any]:
    """Define a broadcasting op of two operands by its kernel."""

    def node_grad(node: Operation, g: Tensor) -> Any:
        assert grad is not None
        x, y = node.inputs
        dx, dy = grad(g, rules.conj(x), rules.conj(y), rules.conj(node.outputs[0]))
        return [None if d is None else rules.unbroadcast(d, a, b) for d, a, b in ((dx, x, y), (dy, y, x))]

    fields |= {"grad": node_grad if grad else None, "elementwise": True}
    return op(name, rules.broadcast, same=ALL, kinds=kinds, **fields)


def _where(condition: Tensor, x: Any, y: Any) -> Tensor:
    return raw.SelectV2(condition, x, y)


def _select_grad(node: Operation, g: Tensor) -> Any:
    condition, x, y = node.inputs
    return [
        None,
        rules.unbroadcast(_where(condition, g, 0), x),
        rules.unbroadcast(_where(condition, 0, g), y),
    ]


@op(
    "SelectV2",
    lambda c, x, y: rules.broadcast(x, y, c),
    same=[1, 2],
    kinds="b",
    grad=_select_grad,
    elementwise=True,
    exact=True,
)
def _select_v2(xp: Backend, condition: Array, t: Array, e: Array) -> Array:
    return xp.where(condition, t, e)


def _chosen(first: Tensor, g: Tensor) -> tuple[Tensor, Tensor]:
    return _where(first, g, 0), _where(first, 0, g)


for _name, _kinds in (("Add", "iufcS"), ("AddV2", "iufc")):
    binary(_name, _kinds, lambda g, x, y, z: (g, g), adds=True)(lambda xp, x, y: xp.add(x, y))
binary("Sub", "iufc", lambda g, x, y, z: (g, -g), adds=True)(lambda xp, x, y: xp.subtract(x, y))
binary("Mul", "iufc", lambda g, x, y, z: (g * y, g * x))(lambda xp, x, y: xp.multiply(x, y))


@binary("Maximum", "iuf", lambda g, x, y, z: _chosen(x >= y, g), exact=True)
def maximum(xp: Backend, x: Array, y: Array) -> Array:
    """`x` unless `y` is greater, so a NaN in `y` is ignored and of two zeros the first is kept."""
    return xp.maximum(x, y) if x.dtype.kind in "iu" else xp.where(x < y, y, x)


@binary("Minimum", "iuf", lambda g, x, y, z: _chosen(x <= y, g), exact=True)
def minimum(xp: Backend, x: Array, y: Array) -> Array:
    """`x` unless `y` is less."""
    return xp.minimum(x, y) if x.dtype.kind in "iu" else xp.where(y < x, y, x)


@binary("SquaredDifference", "ifc", lambda g, x, y, z: (d := 2 * g * rules.conj(x - y), -d))
def _squared_difference(xp: Backend, x: Array, y: Array) -> Array:
    return xp.conj(x - y) * (x - y) if x.dtype.kind == "c" else xp.square(x - y)


@binary("MulNoNan", "fc", lambda g, x, y, z: (raw.MulNoNan(g, y), raw.MulNoNan(x, g)))
def _mul_no_nan(xp: Backend, x: Array, y: Array) -> Array:
    return xp.where(y == 0, xp.zeros_like(y), x * y)


def _quotient(divide: Callable[[Any, Any], Tensor]) -> BinaryGrad:
    return lambda g, x, y, z: (divide(g, y), g * divide(divide(-x, y), y))


@binary("DivNoNan", "fc", _quotient(raw.DivNoNan))
def _div_no_nan(xp: Backend, x: Array, y: Array) -> Array:
    return xp.where(y == 0, xp.zeros_like(y), xp.divide(x, y))


def _is_integer_divisor(xp: Backend, y: Array) -> bool:
    """Whether the divisor is an integer, which must not be zero."""
    if y.dtype.kind in "iu" and not (isinstance(y, np.ndarray) and y.all()):
        xp.check(y != 0, "Integer division by zero")
    return y.dtype.kind in "iu"


_DIVIDES: dict[str, Any] = {
    "constant_if_known": [1],
    "checks": True,
    "fails": Fails([1], lambda xp, x, y: _is_integer_divisor(xp, y), "iu"),
}


def truncated_quotient(xp: Backend, x: Array, y: Array) -> Array:
    """Integers divided towards zero."""
    return xp.floor_divide(x - xp.fmod(x, y), y)


def _divide(xp: Backend, x: Array, y: Array) -> Array:
    return truncated_quotient(xp, x, y) if _is_integer_divisor(xp, y) else xp.divide(x, y)


binary("RealDiv", "iufc", _quotient(raw.RealDiv), **_DIVIDES)(_divide)
binary("Div", "iufc", _quotient(raw.Div), **_DIVIDES)(_divide)
binary("TruncateDiv", "iu", None, **_DIVIDES)(_divide)


@binary("FloorDiv", "iuf", None, **_DIVIDES)
def _floor_div(xp: Backend, x: Array, y: Array) -> Array:
    if not _is_integer_divisor(xp, y):
        return xp.floor(xp.divide(x, y))
    if x.dtype.kind == "u":
        return xp.floor_divide(x, y)
    # For opposite signs TensorFlow takes -(|x| + |y| - 1) / |y| in C's arithmetic, which wraps at the limits.
    promoted = np.promote_types(x.dtype, np.int32)
    size_x, size_y = xp.abs(x).astype(promoted), xp.abs(y).astype(promoted)
    opposite = (x ^ y) < 0
    return truncated_quotient(xp, xp.where(opposite, 1 - size_x - size_y, x), xp.where(opposite, size_y, y))


@binary("FloorMod", "iuf", lambda g, x, y, z: (g, g * -raw.FloorDiv(x, y)), **_DIVIDES)
def _floor_mod(xp: Backend, x: Array, y: Array) -> Array:
    if _is_integer_divisor(xp, y):
        return xp.mod(x, y)
    rest = xp.fmod(x, y)  # A remainder of zero keeps the sign of x, where NumPy's `mod` gives that of y.
    return xp.where((rest != 0) & ((rest < 0) != (y < 0)), rest + y, rest)


def _truncate_mod(xp: Backend, x: Array, y: Array) -> Array:
    _is_integer_divisor(xp, y)
    return xp.fmod(x, y)


for _name in ("TruncateMod", "Mod"):
    binary(_name, "iuf", None, **_DIVIDES)(_truncate_mod)


def _pow_grad(g: Tensor, x: Tensor, y: Tensor, z: Tensor) -> tuple[Any, Any]:
    if x.dtype.is_integer:
        return g * y * x ** (y - 1), None
    has_log = raw.NotEqual(x, 0) if x.dtype.is_complex else x > 0
    return g * y * x ** (y - 1), g * z * raw.Log(_where(has_log, x, 1))


def is_small_power(y: Array) -> bool:
    """Whether the exponent is a constant for which a few products do."""
    return isinstance(y, np.ndarray) and y.ndim == 0 and y.dtype.kind != "c" and y in (1, 2, 3, 4)


def check_exponent(xp: Backend, y: Array) -> None:
    if y.dtype.kind == "i":
        xp.check(y >= 0, "Integers to negative integer powers are not allowed")


_BY_EXPONENT = Fails([1], lambda xp, x, y: check_exponent(xp, y), "i")


@binary("Pow", "ifc", _pow_grad, constant_if_known=[1], checks=True, fails=_BY_EXPONENT)
def _pow(xp: Backend, x: Array, y: Array) -> Array:
    if is_small_power(y):
        return functools.reduce(operator.mul, [x] * int(y))
    check_exponent(xp, y)
    if isinstance(y, np.ndarray) and y.size == 1 and y.dtype.kind == "f" and y == 0.5:
        x = xp.where((x == 0) | xp.isinf(x), xp.abs(x), x)  # NumPy takes a square root, which differs here.
    return xp.power(x, y)


_PREDICATES = {
    "Less": (operator.lt, "iuf"),
    "LessEqual": (operator.le, "iuf"),
    "Greater": (operator.gt, "iuf"),
    "GreaterEqual": (operator.ge, "iuf"),
    "Equal": (operator.eq, "biufcS"),
    "NotEqual": (operator.ne, "biufcS"),
    "LogicalAnd": (operator.and_, "b"),
    "LogicalOr": (operator.or_, "b"),
}


def _predicate(name: str, function: Callable[[Array, Array], Array], kinds: str) -> None:
    rule = rules.giving(dtypes.bool, rules.broadcast)
    op(name, rule, same=ALL, kinds=kinds, grad=None, elementwise=True)(lambda xp, x, y: function(x, y))


for _name, _entry in _PREDICATES.items():
    _predicate(_name, *_entry)

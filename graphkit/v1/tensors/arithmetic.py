"""Arithmetic, comparisons and logic on two tensors, as functions and as operators."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.graph import name_scope
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export, export_as

Binary = Callable[..., Tensor]


def binary(kind: str, *names: str, doc: str) -> Binary:
    """Export the function that builds one op of two operands."""

    def function(x: Any, y: Any, name: str | None = None) -> Tensor:
        return getattr(raw, kind)(x, y, name=name)

    return export_as(names[0], function, *names[1:], doc=f"{doc} Operands broadcast.")


add = binary("Add", "math.add", doc="`x + y` for each element. Strings are joined.")
subtract = binary("Sub", "math.subtract", "python.ops.math_ops.sub", doc="`x - y` for each element.")
multiply = binary(
    "Mul",
    "math.multiply",
    "python.ops.math_ops.mul",
    doc="`x * y` for each element; `matmul` is the matrix product.",
)
maximum = binary("Maximum", "math.maximum", doc="The larger of `x` and `y` for each element.")
minimum = binary("Minimum", "math.minimum", doc="The smaller of `x` and `y` for each element.")
squared_difference = binary(
    "SquaredDifference", "math.squared_difference", doc="`(x - y) ** 2` for each element."
)
multiply_no_nan = binary("MulNoNan", "math.multiply_no_nan", doc="`x * y`, and 0 wherever `y` is 0.")
realdiv = binary("RealDiv", "realdiv", doc="`x / y` for each element, with no cast of integers.")
floor_div = binary("FloorDiv", "floor_div", doc="`x / y` rounded down, for each element.")
truncatediv = binary("TruncateDiv", "truncatediv", doc="Integer `x / y`, rounded toward 0.")
floormod = binary("FloorMod", "math.floormod", doc="The remainder of `x / y`, with the sign of `y`.")
truncatemod = binary("TruncateMod", "truncatemod", doc="The remainder of `x / y`, with the sign of `x`.")
pow = binary("Pow", "math.pow", doc="`x ** y` for each element.")
less = binary("Less", "math.less", doc="`x < y` for each element.")
less_equal = binary("LessEqual", "math.less_equal", doc="`x <= y` for each element.")
greater = binary("Greater", "math.greater", doc="`x > y` for each element.")
greater_equal = binary("GreaterEqual", "math.greater_equal", doc="`x >= y` for each element.")
equal = binary(
    "Equal", "math.equal", doc="Whether elements are equal; `==` on tensors only compares identity."
)
not_equal = binary(
    "NotEqual", "math.not_equal", doc="Whether elements differ; `!=` on tensors only compares identity."
)
logical_and = binary("LogicalAnd", "math.logical_and", doc="`x & y` for each pair of booleans.")
logical_or = binary("LogicalOr", "math.logical_or", doc="`x | y` for each pair of booleans.")


@export("math.logical_xor")
def logical_xor(x: Any, y: Any, name: str = "LogicalXor") -> Tensor:
    return raw.LogicalAnd(raw.LogicalOr(x, y), raw.NotEqual(x, y), name=name)


@export("math.truediv")
def truediv(x: Any, y: Any, name: str | None = None) -> Tensor:
    """Integers are divided as floats wide enough to hold them."""
    with name_scope(name, "truediv", [x, y]) as scope:
        x, y = convert_to_tensor(x, name="x"), convert_to_tensor(y, name="y")
        if x.dtype.is_integer and x.dtype == y.dtype:
            wide = dtypes.float32 if x.dtype.size <= 2 else dtypes.float64
            x, y = raw.Cast(x, DstT=wide), raw.Cast(y, DstT=wide)
        return raw.RealDiv(x, y, name=scope)


@export("math.divide")
def divide(x: Any, y: Any, name: str | None = None) -> Tensor:
    """`x / y` for each element, as in Python 3: the quotient of integers is a float."""
    if name is None:
        return x / y
    x = convert_to_tensor(x)
    return truediv(x, convert_to_tensor(y, x.dtype), name)


@export("div")
def div(x: Any, y: Any, name: str | None = None) -> Tensor:
    """`x / y` for each element, as in Python 2: the quotient of integers is floored."""
    with name_scope(name, "div", [x, y]) as scope:
        x = convert_to_tensor(x, name="x")
        return (raw.FloorDiv if x.dtype.is_integer else raw.RealDiv)(x, y, name=scope)


@export("math.floordiv")
def floordiv(x: Any, y: Any, name: str | None = None) -> Tensor:
    """`x // y` for each element, rounded toward minus infinity."""
    return raw.FloorDiv(x, y, name=name or "floordiv")


@export("math.divide_no_nan")
def div_no_nan(x: Any, y: Any, name: str | None = None) -> Tensor:
    return raw.DivNoNan(x, y, name=name or "div_no_nan")

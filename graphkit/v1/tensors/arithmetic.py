"""Arithmetic, comparisons and logic on two tensors, as functions and as operators."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.composite import SparseTensor
from graphkit.graph.convert import constant, convert_to_tensor, is_symbolic
from graphkit.graph.graph import executing_eagerly, name_scope
from graphkit.graph.tensor import Operand, Tensor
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


def _add_operator(x: Tensor, y: Tensor, name: str) -> Tensor:
    return (raw.Add if x.dtype.kind == "S" else raw.AddV2)(x, y, name=name)


def install_operator(
    operator: str, function: Binary, reflected: bool = True, label: str | None = None
) -> None:
    reflection = f"__r{operator}__"

    def apply(tensor: Any, other: Any, swap: bool) -> Any:
        is_plain = type(other) in (float, int)
        is_eager = getattr(tensor, "is_eager", False) and executing_eagerly()
        if is_eager and (is_plain or getattr(other, "is_eager", False)):
            tensor = convert_to_tensor(tensor)  # Most eager operators need nothing else, and no scope.
            other = constant(other, tensor.dtype) if is_plain else convert_to_tensor(other)
            return function(other, tensor, name=None) if swap else function(tensor, other, name=None)
        if isinstance(other, SparseTensor) or hasattr(other, reflection) and _defers(other):
            return NotImplemented
        with name_scope(None, label or operator, [tensor]) as scope:
            tensor = convert_to_tensor(tensor)
            other = convert_to_tensor(
                other, None if is_symbolic(other) else tensor.dtype, "x" if swap else "y", tensor.dtype
            )
            return function(other, tensor, name=scope) if swap else function(tensor, other, name=scope)

    setattr(Operand, f"__{operator}__", lambda x, y: apply(x, y, False))
    if reflected:
        setattr(Operand, reflection, lambda y, x: apply(y, x, True))


def _defers(other: Any) -> bool:
    """Whether an object is no tensor and no data, so that its own reflected operator should be tried."""
    data = hasattr(other, "__array__") or hasattr(other, "__index__") or hasattr(other, "__len__")
    return not (data or isinstance(other, (float, complex)) or is_symbolic(other))


install_operator("add", _add_operator)
install_operator("sub", subtract)
install_operator("mul", multiply)
install_operator("div", div)
install_operator("truediv", truediv)
install_operator("floordiv", floordiv)
install_operator("mod", floormod)
install_operator("pow", pow)
install_operator("and", logical_and)
install_operator("or", logical_or)
install_operator("xor", logical_xor)
install_operator("lt", less, False, "Less")
install_operator("le", less_equal, False, "LessEqual")
install_operator("gt", greater, False, "Greater")
install_operator("ge", greater_equal, False, "GreaterEqual")
setattr(Operand, "__neg__", lambda x: raw.Neg(x))  # noqa: B010
setattr(Operand, "__invert__", lambda x: raw.LogicalNot(x))  # noqa: B010

"""The values of an ONNX graph, with what is known of each before it runs."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import onnx
from onnx import helper

from graphkit.compiler.staging import SMALL
from graphkit.graph import dtypes, shapes
from graphkit.graph.dtypes import DType
from graphkit.graph.registry import Spec

if TYPE_CHECKING:
    from graphkit.backends.onnx.nodes import Nodes

Sizes = tuple[Any, ...]
"""Each is a number, the name of an input's symbol, or None."""


class Inexpressible(Exception):
    """ONNX cannot hold this use of an op. The message says why."""


class Maker(NamedTuple):
    kind: str
    inputs: Sequence[Any]
    attrs: Mapping[str, Any]


class Write(NamedTuple):
    """An item was put in the list of this name."""

    before: str
    place: Term
    item: Term
    grows: bool


def _operator(kind: str, reflected: bool = False) -> Callable[[Term, Operand], Term]:
    return lambda x, y: x.g.node(kind, *((y, x) if reflected else (x, y)))


@dataclass(frozen=True, eq=False)
class Term:
    """Operators add ONNX's nodes, so `//` and `%` round towards zero. `==` compares the terms themselves."""

    g: Nodes
    name: str
    dtype: DType  # Of a list's elements, as is the shape.
    shape: Sizes | None = None
    value: np.ndarray | None = None
    partial: np.ndarray | None = None  # A few integers, as `Sizes`.
    maker: Maker | None = None
    parts: tuple[Term, Term] | None = None  # All there is of a complex number, which ONNX lacks.
    is_list: bool = False
    is_blank: bool = False  # A list to which nothing has been written.
    length: Term | None = None  # Of a list that has not grown.
    rows: Term | None = None  # A list's elements as one tensor, if it was made from that.
    write: Write | None = None  # What made a list.

    __array_ufunc__ = None
    __add__, __radd__ = _operator("Add"), _operator("Add", True)
    __sub__, __rsub__ = _operator("Sub"), _operator("Sub", True)
    __mul__, __rmul__ = _operator("Mul"), _operator("Mul", True)
    __truediv__, __rtruediv__ = _operator("Div"), _operator("Div", True)
    __floordiv__, __rfloordiv__ = __truediv__, __rtruediv__
    __lt__, __le__ = _operator("Less"), _operator("LessOrEqual")
    __gt__, __ge__ = _operator("Greater"), _operator("GreaterOrEqual")
    __and__, __or__, __xor__ = _operator("And"), _operator("Or"), _operator("Xor")

    def __mod__(self, other: Operand) -> Term:
        return self.g.Mod(self, other, fmod=1) if self.dtype.is_floating else self - self // other * other

    def __neg__(self) -> Term:
        return self.g.Neg(self)

    def __invert__(self) -> Term:
        return self.g.Not(self)

    def __abs__(self) -> Term:
        return self.g.Abs(self)

    def __bool__(self) -> bool:
        raise TypeError("A term has no truth value until the model runs")

    @property
    def dims(self) -> Sizes:
        if self.shape is None:
            raise Inexpressible("the rank of an input is unknown")
        return self.shape

    @property
    def rank(self) -> int:
        return len(self.dims)

    @property
    def constant(self) -> np.ndarray:
        """For what ONNX takes as an attribute."""
        if self.value is None:
            raise Inexpressible("an axis or a size is not constant")
        return self.value

    @property
    def known(self) -> np.ndarray | None:
        """The value, or else that of a few integers as `Sizes`."""
        if self.value is not None or self.partial is not None:
            return self.partial if self.value is None else self.value
        count = shapes.size_of(self.spec.shape)
        is_few = not self.is_list and self.dtype.kind == "i" and count is not None and count <= SMALL
        return np.full(self.dims, None) if is_few else None

    @property
    def symbol(self) -> Any:
        """What is known of a size, as in `Sizes`."""
        return None if self.known is None else self.known.item()

    @property
    def spec(self) -> Spec:
        return Spec(dtypes.variant, ()) if self.is_list else Spec(self.dtype, numbers(self.shape))

    def holds(self, number: float) -> bool:
        """Whether all its elements are known to be this."""
        return self.value is not None and bool(np.all(self.value == number))

    def to(self, dtype: DType) -> Term:
        return self if self.dtype is dtype else self.g.Cast(self, to=element_type(dtype))

    def shaped(self, shape: Sizes | None) -> Term:
        """With what another source knows of its shape."""
        if self.is_list or shape is None or (self.shape is not None and len(self.shape) != len(shape)):
            return self
        pairs = zip(self.shape or shape, shape)
        merged = tuple(a if isinstance(a, int) or (a and not isinstance(b, int)) else b for a, b in pairs)
        parts = self.parts and (self.parts[0].shaped(merged), self.parts[1].shaped(merged))
        return replace(self, shape=merged, parts=parts)


Operand = Term | np.ndarray | np.generic | float | Sequence[Any] | None
"""Python's numbers take the dtype of the operands beside them, or else int64. A sequence of numbers and
terms is joined into a vector. None is an omitted optional input."""
Size = int | Term


def numbers(shape: Sizes | None) -> shapes.Shape:
    return None if shape is None else tuple(n if isinstance(n, int) else None for n in shape)


def either(a: Term, b: Term, name: str) -> Term:
    """A value that may be one or the other."""
    shape = b.shape if a.is_blank else a.shape if b.is_blank else shapes.common(a.shape, b.shape)
    length, is_blank = a.length if a.length is b.length else None, a.is_blank and b.is_blank
    return Term(a.g, name, a.dtype, shape, is_list=a.is_list, is_blank=is_blank, length=length)


def element_type(dtype: DType) -> int:
    if dtype.kind in "cqO":
        raise Inexpressible(f"of type {dtype.name}")
    return helper.np_dtype_to_tensor_dtype(dtype.numpy)


def dtype_of(element: int) -> DType:
    return dtypes.as_dtype(helper.tensor_dtype_to_np_dtype(element))


def described(term: Term, shape: Sizes | None) -> onnx.ValueInfoProto:
    if term.is_list:
        return helper.make_tensor_sequence_value_info(term.name, element_type(term.dtype), None)
    return helper.make_tensor_value_info(term.name, element_type(term.dtype), shape)

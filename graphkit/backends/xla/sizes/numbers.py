"""Open sizes as numbers for rules and kernels, and the arithmetic of a graph on them."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np

from graphkit.backends.xla.sizes.facts import Claim, Facts
from graphkit.backends.xla.symbols import Size, holds_symbols, is_open, is_provable
from graphkit.compiler.ir import Node
from graphkit.graph import dtypes, errors, evaluation
from graphkit.graph.backend import Backend
from graphkit.graph.registry import Array
from graphkit.ops import rules


class Undecided(Exception):
    """The answer to a comparison depends on the sizes."""

    def __init__(self, claim: Claim) -> None:
        super().__init__(str(claim))
        self.claim = claim


def _divided(x: Size, y: Size) -> tuple[Size, Size]:
    """A divisor that may be 0 counts as 1 there, so that the program compiles and reports what is wrong."""
    quotient, rest = divmod(x, y)
    return divmod(x, jax.core.max_dim(y, 1)) if is_open(y) and rest != 0 else (quotient, rest)


def _arithmetic(function: Callable[[Size, Size], Size]) -> tuple[Callable[..., Any], Callable[..., Any]]:
    def method(self: Open, other: object, flipped: bool = False) -> Any:
        if not isinstance(other, (Open, int, np.integer)):
            return NotImplemented
        pair = self.size, plain(other)
        return opened(function(*pair[:: -1 if flipped else 1]), self.facts)

    return method, functools.partialmethod(method, flipped=True)  # type: ignore[return-value]


def _comparison(claim: Callable[[Size, Size], Claim]) -> Callable[..., Any]:
    def method(self: Open, other: object) -> Any:
        if not isinstance(other, (Open, int, np.integer)) and not (
            isinstance(other, float) and other.is_integer()
        ):
            return NotImplemented
        asked = claim(self.size, plain(other))
        if (answer := self.facts.decide(asked)) is None:
            raise Undecided(asked)
        return answer

    return method


class Open:
    """A size that answers only what the facts decide. JAX's own would call `n == 1` false."""

    def __init__(self, size: Size, facts: Facts) -> None:
        self.size, self.facts = size, facts

    __add__, __radd__ = _arithmetic(operator.add)
    __sub__, __rsub__ = _arithmetic(operator.sub)
    __mul__, __rmul__ = _arithmetic(operator.mul)
    __floordiv__, __rfloordiv__ = _arithmetic(lambda x, y: _divided(x, y)[0])
    __mod__, __rmod__ = _arithmetic(lambda x, y: _divided(x, y)[1])
    __eq__ = _comparison(lambda x, y: Claim(x, "==", y))
    __ne__ = _comparison(lambda x, y: Claim(x, "!=", y))
    __ge__ = _comparison(lambda x, y: Claim(x, ">=", y))
    __le__ = _comparison(lambda x, y: Claim(y, ">=", x))
    __gt__ = _comparison(lambda x, y: Claim(x, ">=", y + 1))
    __lt__ = _comparison(lambda x, y: Claim(y, ">=", x + 1))

    def __neg__(self) -> Any:
        return 0 - self

    def __abs__(self) -> Any:
        return larger(self, -self)

    def __bool__(self) -> bool:
        return self != 0

    def __index__(self) -> int:
        raise TypeError(f"it needs a number in place of {self.size}")

    def __hash__(self) -> int:
        return hash(self.size)

    def __repr__(self) -> str:
        return str(self.size)


def opened(size: Size, facts: Facts) -> Any:
    return Open(size, facts) if is_open(size) else size


def plain(size: Any) -> Size:
    return size.size if isinstance(size, Open) else size if is_open(size) else int(size)


def each(function: Callable[..., Any], *arrays: Any) -> np.ndarray:
    """An array of objects, from a function of the elements of some arrays."""
    return np.asarray(np.frompyfunc(function, len(arrays), 1)(*arrays), object)


def all_opened(array: np.ndarray, facts: Facts) -> np.ndarray:
    return each(lambda size: opened(size, facts), array) if holds_symbols(array) else array


def larger(x: Any, y: Any) -> Any:
    facts = next((size.facts for size in (x, y) if isinstance(size, Open)), None)
    found = jax.core.max_dim(plain(x), plain(y))
    return found if facts is None else opened(found, facts)


def _smaller(x: Any, y: Any) -> Any:
    facts = next((size.facts for size in (x, y) if isinstance(size, Open)), None)
    found = jax.core.min_dim(plain(x), plain(y))
    return found if facts is None else opened(found, facts)


def _reduction(combine: Callable[[Any, Any], Any]) -> Callable[..., np.ndarray]:
    def reduce(x: np.ndarray, axis: tuple[int, ...] | None = None, dtype: object = None) -> np.ndarray:
        for along in sorted(range(x.ndim) if axis is None else axis, reverse=True):
            rows = np.moveaxis(x, along, 0)
            x = np.asarray(functools.reduce(functools.partial(each, combine), rows), object)
        return x

    return reduce


class _SizeBackend(Backend):
    """The `xp` on which a reference kernel computes with sizes.

    NumPy applies Python's operators to objects, so most integer kernels work as they are.
    """

    def __init__(self) -> None:
        self.maximum, self.minimum = functools.partial(each, larger), functools.partial(each, _smaller)
        self.max, self.min = _reduction(larger), _reduction(_smaller)
        self.sum, self.prod = _reduction(operator.add), _reduction(operator.mul)


def _division(function: Callable[[Any, Any], Any], truncates: bool = False) -> Callable[..., Array]:
    def divide(x: Any, y: Any) -> Any:
        is_safe = y >= 1 if isinstance(y, Open) else y > 0 or (y < 0 and not truncates)
        if not is_safe or (truncates and x < 0) or not (is_provable(plain(y), 1) or y < 0):
            raise ValueError("The program must do this division")
        return function(x, y)

    return functools.partial(each, divide)


def _summed_axes(*shapes: np.ndarray) -> list[np.ndarray]:
    """An open size is not broadcast, and it makes no difference to sum over an axis of one element."""
    rank = max(map(len, shapes))
    padded = [[1] * (rank - len(sizes)) + list(map(plain, sizes)) for sizes in shapes]
    return [np.flatnonzero([size == 1 for size in sizes]) for sizes in padded]


_ON_SIZES: dict[str, Callable[..., Array]] = {
    "Abs": np.abs,
    "Cast": lambda x: x,  # `computed` converts each element.
    "FloorDiv": _division(operator.floordiv),
    "FloorMod": _division(operator.mod),
    **dict.fromkeys(["Div", "RealDiv", "TruncateDiv"], _division(operator.floordiv, truncates=True)),
    **dict.fromkeys(["Mod", "TruncateMod"], _division(operator.mod, truncates=True)),
    "BroadcastArgs": lambda *shapes: np.array(rules.broadcast_shapes(*map(tuple, shapes)), object),
    "BroadcastGradientArgs": _summed_axes,
}
"""In place of the kernels that choose by their operands' dtype, which an array of objects does not tell."""

_BEYOND_SIZES = (Undecided, TypeError, ValueError, AttributeError, IndexError, errors.OpError)
"""What a kernel that was written for numbers raises when it meets a symbol."""


def computed(node: Node, arrays: Sequence[np.ndarray], facts: Facts) -> list[np.ndarray] | None:
    """The outputs of a node that computes sizes from sizes, or compares them, if the facts tell."""
    kinds, name = (dtypes.int32, dtypes.int64, dtypes.bool), node.op.name
    if not node.outputs or not all(value.dtype in kinds for value in (*node.inputs, *node.outputs)):
        return None
    if name not in _ON_SIZES and any(holds_symbols(arrays[i]) for i in node.static_inputs):
        return None
    given = [all_opened(array, facts) for array in arrays]
    try:
        if name in _ON_SIZES:
            result = _ON_SIZES[name](*[array.astype(object) for array in given])
            found = evaluation.as_outputs(result, len(node.outputs))
        else:
            found = evaluation.run_kernel(node.op, given, node.attrs, len(node.outputs), _SizeBackend())
        return [
            each(bool if value.dtype is dtypes.bool else plain, array)
            for array, value in zip(found, node.outputs)
        ]
    except _BEYOND_SIZES:
        return None
